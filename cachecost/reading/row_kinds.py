"""Weighing the signs of what a file's rows are: requests, running totals or sums. `queries/rows/` counts them.

Running totals: for a conversation, a tag's value or the whole file, every count rises five times in a row (four with
reads), output too, by steps as large as a request; or the input is named `cumulative`. Steps past 200,000 tokens are
sums.

Sums: a count of requests; a time named `hour`, `week` or `month`; one row a day with no time and no id; one row a
conversation with a count of turns; or rows that no context window holds.

A shorter rise, or very large rows of one conversation each, leave it open.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from cachecost.engine.database import Row
from cachecost.errors import UndecidedError
from cachecost.formats.columns import INPUT_FIELDS, normalised
from cachecost.formats.registry import GENERIC_FORMAT
from cachecost.reading.decode import Decoded
from cachecost.records import EXPORTED_COLUMNS, NATIVE_COLUMNS, ROWS_ARE, RowsAre

# A few rows may be damaged, and a few more are restarts.
_MOST_STRAY_SHARE, _LEAST_RISING_SHARE = 0.02, 0.7
# By chance, replies grow 3 times in a row once in 24, and 5 times once in 720. Reads that grow too count double.
_OPEN_RISES, _SURE_RISES = 3, 5
# Totals that began before the log did grow by small steps. So do made-up requests, but by even ones.
_SMALL_RISES, _UNEVEN_STEPS = 10, 4
# With fewer outsized rows than this share, only they are sums.
_OUTSIZED_SHARE = 0.01
# Fewer rows than this show any pattern by chance.
_LEAST_ROWS = 3
_NAMES_A_PERIOD = re.compile("(usage|billing)?(hour|week|month|period|bucket).*|startingat")
_NAMES_TURNS = re.compile("(total|num|n)?turns")
# One request may record these too.
_NAMES_ANY_TURNS = re.compile("(total|num|n)?turns|turncount")
_NAMES_A_COUNT = re.compile("count|n|cnt")
_NAMES_A_RUNNING_TOTAL = re.compile("(?i)cumul|^cum_|running")
_KINDS = ("model", "", "*")
_NAMES_A_SUM = re.compile("(total|sum|accumulated).+")
Rising = Literal["no", "may", "open", "yes"]


@dataclass(frozen=True)
class Verdict:
    """`summed` says which rows become sums. With None they stay as their reader gave them."""

    kind: RowsAre
    evidence: str
    summed: Literal["all", "none", "outsized"] | None = None


@dataclass
class Signs:
    """One file's rows of `row_signs` and `row_variety`, and of `step_signs` on so many `tried_rows`."""

    file: Decoded
    rows: Row
    counters: list[Row]
    tried_rows: int = 0

    @property
    def steps(self) -> Row:
        """Those of the counter that breaks least. A tag whose values seldom come back shows nothing."""
        fitting = (row for row in self.counters if row["counter"] in _KINDS or 2 * row["steps"] >= self.tried_rows)

        def fit(row: Row) -> tuple[int, bool, bool]:
            return 2 * row["rises"] - row["moves"], row["counter"] == "model", row["counter"] == ""

        return max(fitting, key=fit, default=defaultdict(int))

    @property
    def only_rises(self) -> bool:
        steps = self.steps
        strays = steps["moves"] - steps["rises"] - steps["restarts"]
        return bool(
            strays <= steps["moves"] * _MOST_STRAY_SHARE and steps["rises"] >= steps["moves"] * _LEAST_RISING_SHARE
        )

    @property
    def daily(self) -> bool:
        """Whether its rows have a day and no time. A request may be stamped 00:00:00, and so may two."""
        rows = self.rows
        dates = rows["has_bare_dates"] or rows["summed_rows"] or rows["dated_rows"] >= _LEAST_ROWS
        return bool(dates and 0 < rows["midnight_rows"] == rows["dated_rows"])

    @property
    def needs_variety(self) -> bool:
        rows = self.rows
        per_conversation = "conversation_id" in self.file.columns and rows["long_rows"] and not self._continues()
        named = self._named_as_sums() or self._column(_NAMES_A_COUNT)
        return is_open(self.file) and bool(self.daily or rows["huge_rows"] or per_conversation or named)

    def _continues(self) -> bool:
        return any(row["counter"] == "" for row in self.counters)

    def rising(self, *, others_do_not: bool = False) -> Rising:
        """Whether the rows are running totals. Those that `may` be show nothing against it, and too little for it."""
        steps, longest = self.steps, self.steps["longest_rise"]
        # Among many conversations some rise by chance, and a provider gives its ids to single requests.
        doubted = others_do_not or 2 * steps["issued_steps"] > steps["steps"]
        if not self.only_rises or (doubted and longest < _SMALL_RISES):
            return "no"
        large = 2 * steps["large_steps"] >= steps["rises"]
        if self.daily:
            return "open" if large and longest >= _SURE_RISES else "no"
        rises = longest * (2 if 2 * steps["read_rises"] >= steps["rises"] else 1)
        outsized = self.rows["outsized_rows"]
        if large or outsized:
            sure = rises >= (_SURE_RISES if large else _SMALL_RISES) and (outsized or steps["rises"] > _OPEN_RISES)
            return "yes" if sure else "open" if rises >= _OPEN_RISES else "may"
        return "open" if rises >= _SMALL_RISES and steps["output_steps"] >= _UNEVEN_STEPS else "may"

    def verdict(self, others: Counter[Rising]) -> Verdict:
        """`others` counts the files of the same shape by how they rise."""
        file, rows = self.file, self.rows
        noted = (Verdict(kind, note.message) for note in file.notes for kind in ROWS_ARE if note.kind == kind)
        said = next(noted, None)
        if given := file.file.options.rows_are:
            summed = given == "sums" or self.daily
            return Verdict(given, "as given", "none" if given == "requests" else "all" if summed else None)
        if file.preset and file.preset.sums:
            return Verdict("sums", file.preset.sums, "all")
        if not is_open(file):
            return said or Verdict("requests", "by its format")
        column = next(file.columns[field] for field in INPUT_FIELDS if field in file.columns) if file.sample else ""
        if _NAMES_A_RUNNING_TOTAL.search(column):
            return Verdict("running_totals", f"{column} says so", "all" if said or self.daily else None)
        rising = self.rising(others_do_not=others["no"] > others["yes"] + others["open"])
        if rising == "yes" or (others["yes"] and rising != "no"):
            evidence = f"every count rises in {self.steps['rises']:,} of {self.steps['moves']:,} steps"
            evidence = evidence if rising == "yes" else "the counts only rise in the files beside it"
            return Verdict("running_totals", evidence, "all" if said else None)
        if rising == "open":
            raise self._undecided("running_totals", "every count rises from one row to the next, output too")
        if reason := said.evidence if said else self._by_name():
            return Verdict("sums", reason, "all")
        if rows["summed_rows"]:
            column = file.columns.get("bucket_requests", "request_kind")
            if column not in (*NATIVE_COLUMNS, *file.file.options.map.values()) and self._numbers_its_rows():
                return Verdict("requests", f"{column} numbers them", "none")
            return Verdict("sums", f"{column} counts their requests", "all" if self.daily else "outsized")
        outsized = f"no context window holds {rows['outsized_rows']:,} of {rows['row_count']:,} rows"
        if rows["outsized_rows"] >= rows["row_count"] * _OUTSIZED_SHARE:
            return Verdict("sums", outsized, "all")
        if reason := self._one_a_day() or self._one_a_conversation():
            return Verdict("sums", reason, "all")
        if rows["outsized_rows"]:
            return Verdict("requests", f"{outsized}, and those are read as sums", "outsized")
        return Verdict("requests", "no sign of sums or running totals")

    def _by_name(self) -> str | None:
        for field, column in self.file.columns.items():
            if field == "timestamp" and _NAMES_A_PERIOD.fullmatch(normalised(column)):
                return f"{column} names a period"
            if field in INPUT_FIELDS and re.match(r"(?i)sum[\W_]", column):
                return f"{column} names a sum"
        return None

    def _numbers_its_rows(self) -> bool:
        counts_up = (row["counted_steps"] >= max(2, row["steps"] * _LEAST_RISING_SHARE) for row in self.counters)
        return any(counts_up) and not self.daily

    def _one_a_day(self) -> str | None:
        """A tag may split the days too, if its values come back. Any other tells single requests apart."""
        rows = self.rows
        hourly = rows["whole_hour_rows"] == rows["row_count"] and rows["times"] >= _LEAST_ROWS
        if hourly and (column := self._column(_NAMES_A_COUNT)):
            return f"whole hours, with {column}"
        if not self.daily or rows["rows_with_ids"] or not (rows["has_bare_dates"] or rows["times"] >= _LEAST_ROWS):
            return None
        by_label = rows["times_by_label"] if 2 * rows["label_sets"] <= rows["row_count"] else 0
        distinct = rows["row_count"] in (rows["times_by_field"], by_label)
        return "one row a day, with no time and no id" if distinct else None

    def _one_a_conversation(self) -> str | None:
        rows, has_ids = self.rows, "conversation_id" in self.file.columns
        if rows["rows_with_ids"] or (has_ids and rows["conversations"] != rows["row_count"]):
            return None
        if column := self._named_as_sums():
            return f"one row a conversation, with {column}"
        if has_ids and rows["long_rows"] and rows["row_count"] >= _LEAST_ROWS:
            raise self._undecided("sums", "each conversation has one row, and some are very large")
        return None

    def _named_as_sums(self) -> str | None:
        columns = self.file.columns
        if "conversation_id" not in columns:
            return self._column(_NAMES_TURNS)
        output = columns.get("output_tokens", "")
        return output if _NAMES_A_SUM.fullmatch(normalised(output)) else self._column(_NAMES_ANY_TURNS)

    def _column(self, named: re.Pattern[str]) -> str | None:
        names = (path[-1] for path in (self.file.sample.paths if self.file.sample else ()))
        unused = (name for name in names if name not in self.file.columns.values())
        return next((name for name in unused if named.fullmatch(normalised(name))), None)

    def _undecided(self, kind: RowsAre, sign: str) -> UndecidedError:
        return UndecidedError(
            f"{self.file.file.label}: cannot tell whether its rows are requests or {kind.replace('_', ' ')}: {sign}",
            f"Give --rows-are requests or --rows-are {kind}.\n"
            "Among other files, give it its own `rows_are` under `ledgers` in cachecost.yaml.",
            (self.file.source_id,),
        )


def verdicts_on(signs: list[Signs]) -> list[Verdict]:
    """The verdict on each of some files that were read together."""
    by_format: dict[str | None, Counter[Rising]] = defaultdict(Counter)
    for each in signs:
        by_format[each.file.format][each.rising()] += is_open(each.file)
    return [each.verdict(by_format[each.file.format]) for each in signs]


def is_open(file: Decoded) -> bool:
    """Whether only its values can tell what a file's rows are. An export says so itself."""
    if file.sample:
        return not file.columns.keys() >= EXPORTED_COLUMNS and not (file.preset and file.preset.sums)
    return file.format == GENERIC_FORMAT.NAME and not any(note.kind in ROWS_ARE for note in file.notes)
