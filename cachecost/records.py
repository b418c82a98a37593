"""The rows that every ledger format is read into, and the options that steer reading."""

from typing import Literal, get_args

from msgspec import Struct

from cachecost.labels import without_keys

UNKNOWN_MODEL = "unknown"
# The format of a table with cachecost's own columns.
NATIVE = "native"
PLACEHOLDERS = "many replies were logged before they ended, so their output counts are too low."

# keep_alive: a ping that only renews the cache. side: a billed pass that continues no conversation.
# bucket: the sum of many requests. replayed: known only from a fork's copy, which bears the fork's time.
RequestKind = Literal["keep_alive", "side", "bucket", "replayed"]
RowsAre = Literal["requests", "running_totals", "sums"]
ROWS_ARE: tuple[RowsAre, ...] = get_args(RowsAre)
NoteKind = Literal["assumed", "cut", "withheld", "no_usage", "skipped", "page", RowsAre]


class Request(Struct, omit_defaults=True, gc=False):
    """One request in the native columns. None means not recorded.

    Values are checked and timestamps parsed in `queries/staging/clean_rows.sql`, for all formats alike.
    """

    timestamp: str | float | None = None
    model: str | None = None
    provider: str | None = None
    service_tier: str | None = None
    speed: str | None = None
    region: str | None = None
    sent_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_long_tokens: int | None = None
    output_tokens: int | None = None
    recorded_cost_usd: str | float | None = None
    request_id: str | None = None
    conversation_id: str | None = None
    thread_id: str | None = None
    project: str | None = None
    client_version: str | None = None
    compacted: bool | None = None
    previous_request_id: str | None = None
    cache_diagnosis: str | None = None
    request_kind: RequestKind | None = None
    bucket_requests: int | None = None
    # The names of what happened since the request before it, separated by commas.
    events: str | None = None
    tags: dict[str, str] | None = None
    # Book-keeping: where the row stood, how many rows were folded into it, and why it was rejected.
    # A `problem` with no `copies` is a request that was logged without its counts.
    source_id: int = 0
    line: int = 0
    copies: int = 1
    problem: str | None = None


NATIVE_COLUMNS = Request.__struct_fields__[: Request.__struct_fields__.index("tags")]
NATIVE_TYPES = (
    dict.fromkeys(NATIVE_COLUMNS, "varchar")
    | {name: "bigint" for name in NATIVE_COLUMNS if name.endswith(("_tokens", "_requests"))}
    | {"timestamp": "timestamp", "recorded_cost_usd": "decimal(18, 10)", "compacted": "boolean"}
    | {"tags": "map(varchar, varchar)"}
)
# An export of any release has these.
EXPORTED_COLUMNS = frozenset(NATIVE_COLUMNS) - {"events"}
# What `export` adds. They are worked out afresh when such a file is read.
DERIVED_COLUMNS = ("cost_usd", "no_reuse_cost_usd", "cause", "repaid_tokens", "lost_usd", "output_usd", "total_usd")


class ReadOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to read a ledger whose shape does not say it all."""

    table: str | None = None
    input_format: str | None = None
    map: dict[str, str] = {}
    only: dict[str, str | int | bool] = {}
    default_model: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    rows_are: RowsAre | None = None


class LedgerFile(Struct, frozen=True, omit_defaults=True):
    """A file to read. `named` is false when it was found in a folder or by a glob.

    `stamp` differs after any change to the file. It is None for a pipe, and so soon after a change that
    another could follow within the same tick of the clock.

    An archive's member or a workbook's sheet has a temporary `path`, and is `inside` the file `packed_in`.
    `note` is what showed while it was looked for. Unless it is "assumed", there is nothing to read.

    `label` may be shown: it has no credential.
    An object in a bucket has an `address`, and is at its temporary `path` only once it has been fetched.
    """

    path: str
    label: str
    size_bytes: int
    named: bool
    options: ReadOptions
    identity: tuple[int, int]
    stamp: tuple[int, ...] | None = None
    packed_in: "LedgerFile | None" = None
    inside: str = ""
    note: "Note | None" = None
    address: str = ""

    @property
    def is_object(self) -> bool:
        return bool(self.address)

    @property
    def place(self) -> str:
        """The same in each run, and from any working folder."""
        if self.packed_in:
            return self.packed_in.place + self.inside
        return self.path.encode(errors="replace").decode() if any(self.identity) else self.label


class Note(Struct, frozen=True):
    """An entry in the account of what a reader left unread or assumed, in a file as a whole.

    Single rows that could not be read stay among the others, each with its `problem`.

    requests, running_totals, sums: what its rows are, with the evidence as `message`.
    assumed: the file was read on an assumption.
    cut: an unknown part is missing. withheld: the column named by `message` holds more than labels.
    no_usage: the file was skipped, and holds something else. skipped: it looks like a ledger, with `rows_by_day`
    likely requests; those with no date stand under "".
    page: it is the page of a report that `message` names, which another file's `cut` note may ask for.
    """

    kind: NoteKind
    message: str
    rows_by_day: dict[str, int] = {}


class Glance(Struct, frozen=True):
    """What later steps ask of an object's bytes, which are not kept. `content` is a history's trace of them."""

    has_bodies: bool
    content: str | None


class StagedFile(Struct, omit_defaults=True):
    """A file whose rows stand in `row_file` under `source_id`. With no `format`, it was no ledger.

    Where the values of all the files read with it settled how it is read, `proved` spells out the outcome.
    A history is one staged file, whose rows stand in its `parts`.
    """

    file: LedgerFile
    source_id: int
    row_file: str | None
    format: str | None
    counting: str
    container: str
    table: str | None
    notes: list[Note]
    proved: str
    columns: dict[str, str] = {}
    parts: list[str] = []
    # Those of `notes` that hold for all the files read with it.
    shared_notes: list[Note] = []
    # Where DuckDB read the file itself, the line of its first row.
    first_line: int = 0
    # The origins whose rows have a day and no time. They keep that day in every zone.
    daily_origins: list[str] = []
    glance: Glance | None = None

    def noted(self, *kinds: NoteKind) -> list[str]:
        return [note.message for note in self.notes if note.kind in kinds]

    @property
    def is_export(self) -> bool:
        """Whether it has the native columns, as `export` writes them."""
        return self.columns.keys() >= EXPORTED_COLUMNS

    @property
    def name(self) -> str:
        """The value of the `source` field."""
        return f"{self.file.label}:{self.table}" if self.file.options.table and self.table else self.file.label

    @property
    def origin(self) -> str:
        """The same from any working folder, and fit to be kept."""
        return without_keys(f"{self.file.place}:{self.table}" if self.table else self.file.place)
