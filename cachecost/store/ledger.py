"""A set of staged files as priced, selected requests."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property
from itertools import islice
from secrets import token_hex

from cachecost.catalog.lookup import Catalog
from cachecost.formats.files.streams import numbered_lines
from cachecost.records import StagedFile
from cachecost.results.common import RejectedRow
from cachecost.store.chains import chain, find_roots
from cachecost.store.database import Database, Row, T, literal
from cachecost.store.pricing import load_rates, price_key
from cachecost.store.selection import Selection, needs_tags, select


class Ledger:
    """What analyses work on.

    A query over requests goes through `gather`, and must give rows that can be summed or ranked again:
    then it gives the same answer when the requests are split by conversation.
    """

    def __init__(
        self,
        database: Database,
        files: list[StagedFile],
        catalog: Catalog,
        selection: Selection,
        demo: bool = False,
    ) -> None:
        self.database, self.files, self.catalog, self.demo = database, files, catalog, demo
        self._chained = self._named = self._anonymous = False
        self._price()
        self.select(selection)

    def _price(self) -> None:
        keys = {row["price_key"]: price_key(row) for row in self.database.rows("staging/price_keys")}
        load_rates(self.database, self.catalog, keys)
        self.database.define("usd", "repaid_usd")
        self.database.view("models/priced_requests")

    def select(self, selection: Selection) -> None:
        """Choose the requests that `selected_requests` holds, and their groups."""
        self.selection = selection
        tags = self.tags if needs_tags([*selection.by, *selection.where]) else []
        select(self.database, selection, tags, self._anonymous)

    def anonymize(self) -> None:
        """From here on, replace projects, paths, ids and tag values. Chains and filters go by the real ones."""
        self.database.execute(f"create or replace macro salt() as {literal(token_hex())}")
        self.database.define("alias_of")
        self.chain()
        self._anonymous = True
        self.select(self.selection)

    def meanwhile(self, work: Callable[[], T]) -> Future[T]:
        """Start `work` beside the next queries. Until it is done, only it may chain, and nothing may select."""
        return self.database.meanwhile(work)

    def chain(self) -> None:
        """Define `explained_requests`: all of `labelled_requests`, each with its repaid tokens and their cause."""
        if not self._chained:
            chain(self.database)
            self.database.view("models/explained_requests")
            self.database.define("pattern_sum")
            self.database.view("misses/pattern_limits")
            self._chained = True

    def name_chains(self) -> None:
        """Define `conversation_requests`, in which inferred chains have names as well."""
        if not self._named:
            self.chain()
            find_roots(self.database)
            self.database.view("models/conversation_requests")
            self._named = True

    def judge(self) -> None:
        """Define `judged_requests`, for the gate."""
        self.name_chains()
        self.database.define("segments_of", "signal_sum")
        self.database.view("models/judged_requests")

    def gather(self, query: str, **parameters: object) -> None:
        """Run a query over the requests, and keep the result as a table named after its file."""
        self.database.table(query, **parameters)

    def gathered(self, query: str, **parameters: object) -> list[Row]:
        """The rows of a query over the requests."""
        return self.database.rows(query, **parameters)

    @cached_property
    def tags(self) -> list[str]:
        return sorted({row["name"] for row in self.gathered("reports/tag_names")})

    @cached_property
    def source_counts(self) -> list[Row]:
        """Rows seen and rejected, by file."""
        return self.database.rows("staging/source_counts")

    def rejected_rows(self, most: int) -> list[RejectedRow]:
        """The first rejected rows, each with its true line number."""
        files = {each.name: each for each in self.files}
        rejected = []
        for row in self.database.rows("staging/rejected_rows", rows=most):
            line, staged = row["line"], files[row["source"]]
            if row["line_is_position"] and staged.container == "jsonl":
                filled = (number for number, text in numbered_lines(staged.file) if not text.isspace())
                line = next(islice(filled, line - 1, None), line)
            rejected.append(RejectedRow(row["source"], line, row["problem"]))
        return sorted(rejected, key=lambda row: (row.source, row.line))
