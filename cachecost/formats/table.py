"""Flat ledgers, native or home-grown: which column holds which field. DuckDB reads the rows.

A name that `columns.py` lacks is read word by word, if the first rows hold counts there. Of two times, the one that
differs between rows is taken, else the start.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from cachecost.counts import PATTERNS
from cachecost.errors import CachecostError, NotALedgerError
from cachecost.formats.columns import (
    INPUT_FIELDS,
    TAG_OBJECTS,
    TOKEN_FIELDS,
    field_of,
    likely_field,
    normalised,
    possible_field,
)
from cachecost.formats.files import Record
from cachecost.formats.values import dig, unpacked
from cachecost.labels import is_column_name, may_name_labels
from cachecost.records import DERIVED_COLUMNS, EXPORTED_COLUMNS, NATIVE_COLUMNS, LedgerFile

NAME = "table"
MAX_COLUMNS = 1000
# The keys inside an object can be ids, of which there is no end.
MAX_TAGS = 200

# A column, then the keys inside it.
ColumnPath = tuple[str, ...]
_NESTED_FIELDS = (*TOKEN_FIELDS, "model", "conversation_id")
_USAGE_OBJECT = re.compile(
    r"usage|token|cache|response|metadata|metrics|stats|attributes"
    r"|^(extras?|data|payload|fields|properties|other|details|raw(_?data)?)$"
)
_DOT_GROUPED = re.compile(PATTERNS["dotted_count"])
_DOT_DECIMAL = re.compile(r"(0|\d{4,})\.\d+")
_COUNT = re.compile("|".join(pattern for name, pattern in PATTERNS.items() if name != "no_count"))
_NO_VALUE = re.compile(PATTERNS["no_count"])
_DATE = re.compile(r"20\d\d[-/]\d\d.*|1[6-9]\d{8}(\d{3}|\.\d+)?|\d\d?[-/.]\d\d?[-/.]\d\d.*|.*[A-Z][a-z]{2}.* 20\d\d.*")
# A few cells may be damaged, or say "Total".
_LEAST_FITTING_SHARE = 0.6
_LIKELY_RANK = 1000
_NUMERIC_DATE = re.compile(r"\s*\d\d?[/.-]\d\d?[/.-]\d\d")


class Preset(Struct, frozen=True):
    """A vendor's flat export. It is known by the normalised column names in `marks`.

    `overrides` are those of a `TablePlan`, with `$dots` for its `dots_group_thousands`.
    `sums` says what a row sums, if it is no request.
    """

    name: str
    marks: frozenset[str]
    columns: dict[str, str]
    overrides: dict[str, str] = {}
    sums: str = ""


class Sample(Struct):
    """What the first rows show: paths that hold values, columns that hold more, and how values are spelled.

    `dots_group_thousands` is None unless the counts show what their dots mean. `likely` are the paths whose values
    fit the field that their unusual name suggests, and `coarse_times` those that many rows share.
    """

    paths: list[ColumnPath]
    containers: list[str]
    dots_group_thousands: bool | None
    numeric_dates: bool
    likely: list[ColumnPath]
    coarse_times: list[ColumnPath]

    def fields(self) -> dict[ColumnPath, tuple[str, int]]:
        """(field, rank) for each path that may be one."""
        found = {path: (_likely_field(path) or "", _likely_rank(path)) for path in self.likely}
        return found | {path: known for path in self.paths if (known := field_at(path))}


class Columns(Struct, frozen=True):
    """For each field, the columns to try in turn. Each try is a sum of paths, nearly always of one.

    `withheld` are the columns that their names rule out as tags.
    """

    fields: dict[str, list[list[ColumnPath]]]
    tags: list[ColumnPath]
    only: list[tuple[ColumnPath, str | int | bool]]
    withheld: list[str]

    def name(self, field: str) -> str:
        """The first column of a field, as `--map` would name it."""
        return "+".join(".".join(path) for path in self.fields[field][0])


class TablePlan(Struct, frozen=True):
    """All that is needed to read a table's rows. `overrides` holds SQL for fields, in terms of the other fields."""

    columns: Columns
    dots_group_thousands: bool | None
    overrides: dict[str, str] = {}
    date_order: str | None = None


def matches(record: Record) -> bool:
    """Whether the record has an input count. A name such as `input` needs another count beside it."""
    paths = list(paths_in(record))
    known = {found[0] for path in paths if (found := field_at(path))}
    if not known.isdisjoint(INPUT_FIELDS):
        return True
    likely = {path: _likely_field(path) for path in _likely_paths(paths, [record])}
    inputs = [path for path, field in likely.items() if field in INPUT_FIELDS]
    has_company = len({*known, *likely.values()}.intersection(TOKEN_FIELDS)) > 1
    return any(has_company or (_says_tokens(path) and not path[1:]) for path in inputs)


def _likely_field(path: ColumnPath) -> str | None:
    if not path[1:]:
        return likely_field(path[0])
    names = (".".join(path), ".".join(path[1:])) if may_hold_usage(path[0]) else (".".join(path),)
    return next((field for field in map(likely_field, names) if field in (*TOKEN_FIELDS, "bucket_requests")), None)


def _likely_rank(path: ColumnPath) -> int:
    """A start goes before an end, and a plain name before a long one."""
    name = "".join(path).lower()
    return _LIKELY_RANK + len(name) + (0 if re.search("start|creat", name) else 100)


def _likely_paths(paths: list[ColumnPath], records: list[Record]) -> Iterator[ColumnPath]:
    for path in paths:
        if not field_at(path) and (field := _likely_field(path)):
            cells = _cells_at(path, records)
            fitting = set(filter((_DATE if field == "timestamp" else _COUNT).fullmatch, cells))
            is_flag = normalised(path[-1]) in ("cache", "cached") and cells <= {"0", "1"}
            if len(fitting) >= len(cells) * _LEAST_FITTING_SHARE and (fitting or _says_tokens(path)) and not is_flag:
                yield path


def _says_tokens(path: ColumnPath) -> bool:
    return "token" in "".join(path).lower()


def _cells_at(path: ColumnPath, records: list[Record]) -> set[str]:
    """The different values that are recorded there."""
    values = (record.get(path[0]) if len(path) == 1 else dig(record, ".".join(path)) for record in records)
    return {cell for value in values if not _NO_VALUE.fullmatch(cell := str(value)[:100].strip())}


def has_cache_counts(record: Record) -> bool:
    """Whether a cache count stands anywhere that a table's fields are looked for."""
    paths = [path for path in paths_in(record) if "cach" in "".join(path).lower()]
    known = (found[0] for path in paths if (found := field_at(path)))
    likely = (_likely_field(path) or "" for path in _likely_paths(paths, [record]))
    return any(field.startswith("cache_") for field in chain(known, likely))


def sample_of(file: LedgerFile, records: list[Record], container: str, preset: Preset | None) -> Sample:
    """What a mapping needs to know of the first rows."""
    paths = list(dict.fromkeys(path for record in records for path in paths_in(record)))
    flat = [path[0] for path in paths if len(path) == 1]
    likely = list(_likely_paths(paths, records))
    times = [path for path in paths if (field_at(path) or ("",))[0] == "timestamp"]
    variety = {path: len(_cells_at(path, records)) for path in times} if times[1:] else {}
    return Sample(
        paths,
        list({name for record in records for name, value in record.items() if _is_container(value)}),
        # Parquet's decimals are written with their places.
        dots_in(file, flat, records, preset) if container == "csv" else False if container == "parquet" else None,
        any(_NUMERIC_DATE.match(str(record.get(name))[:12]) for record in records[:50] for name in flat),
        likely,
        [path for path, number in variety.items() if 0 < 2 * number <= max(variety.values())],
    )


def pooled(samples: list[Sample]) -> Sample:
    """What the first rows of several files show."""
    return Sample(
        list(dict.fromkeys(path for each in samples for path in each.paths)),
        list({name for each in samples for name in each.containers}),
        max((each.dots_group_thousands for each in samples if each.dots_group_thousands is not None), default=None),
        any(each.numeric_dates for each in samples),
        list(dict.fromkeys(path for each in samples for path in each.likely)),
        list(dict.fromkeys(path for each in samples for path in each.coarse_times)),
    )


def dots_in(file: LedgerFile, names: list[str], records: Iterable[Record], preset: Preset | None) -> bool | None:
    """Whether the dots in a CSV file's counts group thousands. None if no count shows it."""
    columns = (preset.columns if preset else {}) | file.options.map
    mapped = {normalised(column) for field, column in columns.items() if field in TOKEN_FIELDS}
    counted = [name for name in names if normalised(name) in mapped or possible_field(name) in TOKEN_FIELDS]
    counts = {cell for record in records for name in counted if "." in (cell := str(record.get(name)))}
    return False if any(map(_DOT_DECIMAL.fullmatch, counts)) else any(map(_DOT_GROUPED.fullmatch, counts)) or None


def _is_container(value: object) -> bool:
    return isinstance(unpacked(value), dict | list)


@lru_cache(4096)
def may_hold_usage(name: str) -> bool:
    """Whether an object in a column of this name is searched for counts and tags."""
    return name in TAG_OBJECTS or bool(_USAGE_OBJECT.search(name.lower()))


def paths_in(record: Record, above: ColumnPath = ()) -> Iterator[ColumnPath]:
    """The paths to the values that could be fields or tags."""
    for name, value in record.items():
        inner = unpacked(value)
        if not isinstance(inner, dict | list):
            yield (*above, name)
        elif isinstance(inner, dict) and len(above) < 3:
            if above or may_hold_usage(name):
                yield from paths_in(inner, (*above, name))
            else:
                yield from ((name, key) for key in inner if _joined_field(name, key) and not _is_container(inner[key]))


def _joined_field(name: str, key: str) -> tuple[str, int] | None:
    """`session.id` means `session_id`. MongoDB's exports wrap a value, as in `{"$date": ...}`."""
    return field_of(name if key.startswith("$") else f"{name}_{key}")


def field_at(path: ColumnPath) -> tuple[str, int] | None:
    """(field, rank) for a path. Shallower paths rank first."""
    if len(path) == 1:
        return field_of(path[0])
    found = len(path) == 2 and _joined_field(*path)
    if not found:
        found = field_of(".".join(path)) or (path[0] in TAG_OBJECTS and field_of(path[-1]))
        if not found or found[0] not in _NESTED_FIELDS:
            return None
    return found[0], found[1] + 200 * len(path)


def map_columns(file: LedgerFile, names: list[str], sample: Sample, preset: Preset | None) -> Columns:
    """The fields of a table with these top-level columns: as mapped by the user, else by their names."""
    if len(names) > MAX_COLUMNS:
        raise CachecostError(f"{file.label} has more than {MAX_COLUMNS:,} different columns", "Keep fewer of them.")
    nested = [path for path in sample.paths if len(path) > 1]
    holders = {*sample.containers, *(path[0] for path in nested)} - {path[0] for path in sample.paths if not path[1:]}
    # In a file with every native column, as `export` writes it, no other name stands in for one.
    exported = {*names} >= EXPORTED_COLUMNS
    left_out = {*holders, *(DERIVED_COLUMNS if exported else ())} - {"events"}
    paths = [(name,) for name in names if name not in left_out] + nested
    fields = {field: [_mapped(file, names, column)] for field, column in file.options.map.items() if column}
    spelled = {normalised(name): name for name in names}
    for field, column in preset.columns.items() if preset else ():
        if parts := [(spelled[name],) for name in map(normalised, column.split("+")) if name in spelled]:
            fields.setdefault(field, [[*parts]])
    claimed = {path for tries in fields.values() for path in tries[0] if len(tries[0]) == 1}
    settled = {*fields, *file.options.map} | (set(INPUT_FIELDS) if set(fields) & set(INPUT_FIELDS) else set())
    # A column may first appear late.
    late = [path for path in paths if _says_tokens(path) and _likely_field(path) and path not in sample.paths]
    found = replace(sample, paths=paths, likely=sample.likely + late).fields()
    # A conversation's start, or the time of a nightly copy, is the same in many rows.
    ranked = (
        (rank + _LIKELY_RANK // 2 if rank and path in sample.coarse_times else rank, path != (field,), field, path)
        for path, (field, rank) in found.items()
        if path[0] not in left_out or path[1:]
    )
    plain = {field for path, (field, _) in found.items() if not _is_total(path)}
    for rank, _, field, path in sorted(ranked):
        # Beside a request's own count, a total may be a running one.
        if _is_total(path) and field in ("input_tokens", "output_tokens", "cache_read_tokens") and field in plain:
            continue
        rivals = INPUT_FIELDS if field in INPUT_FIELDS else (field,)
        if field in settled or path in claimed or (rank >= _LIKELY_RANK and fields.keys() & rivals):
            continue
        if not preset and (path == (field,) or not exported):
            fields.setdefault(field, []).append([path])
    _tidy(fields, file)
    _require(file, fields, paths)
    used = {path for tries in fields.values() for summed in tries[:1] for path in summed}
    others: list[ColumnPath] = [
        path
        for path in paths
        if path not in used and (len(path) == 1 or (len(path) == 2 and path[0] in TAG_OBJECTS))
        if ".".join(path) not in NATIVE_COLUMNS
    ]
    tags = [path for path in others if may_name_labels(path[-1])]
    withheld = [".".join(path) for path in others if not may_name_labels(path[-1])]
    only = [(_mapped(file, names, column)[0], value) for column, value in file.options.only.items()]
    return Columns(fields, tags[:MAX_TAGS], only, withheld)


def _is_total(path: ColumnPath) -> bool:
    return path[0].lower().startswith("total")


def _tidy(fields: dict[str, list[list[ColumnPath]]], file: LedgerFile) -> None:
    """Settle the names that mean something else in company."""
    times = {normalised(tries[0][-1]).removesuffix("utc"): tries[0] for tries in fields.get("timestamp", [])}
    if set(times) == {"date", "time"} and "timestamp" not in file.options.map:
        fields["timestamp"] = [[times["date"], times["time"]]]
    # With no other id, a `thread_id` is the conversation.
    if "thread_id" in fields and "conversation_id" not in fields and "thread_id" not in file.options.map:
        fields["conversation_id"] = fields.pop("thread_id")


def _mapped(file: LedgerFile, names: list[str], column: str) -> list[ColumnPath]:
    """`a`, `usage.a` or `a+b` as paths."""
    by_spelling = {normalised(name): name for name in names} | {name: name for name in names}
    if column in names:
        return [(column,)]
    if "+" in column:
        return [path for part in column.split("+") for path in _mapped(file, names, part.strip())]
    root, *inside = column.split(".")
    if whole := by_spelling.get(normalised(column)):
        return [(whole,)]
    if inside and (found := by_spelling.get(root) or by_spelling.get(normalised(root))):
        return [(found, *inside)]
    raise CachecostError(f"{file.label} has no column {column}", f"Its columns: {_listed(names)}")


def _require(file: LedgerFile, fields: dict[str, list[list[ColumnPath]]], paths: list[ColumnPath]) -> None:
    names = [".".join(path) for path in paths]
    if not set(fields) & set(INPUT_FIELDS):
        raise no_token_column(file, names)
    guessed = not any(field_at(path) for field in INPUT_FIELDS for tries in fields.get(field, []) for path in tries)
    if guessed and not file.named and "timestamp" not in fields and not file.options.map:
        raise NotALedgerError(f"{file.label} has no times, and may list prices or limits", "Name it to read it.")
    if "model" not in fields and not file.options.default_model:
        raise NotALedgerError(
            f"{file.label} has no column for the model. Its columns: {_listed(names)}",
            "Try --map model=COLUMN, or --default-model NAME if all rows used one model.",
        )


def no_token_column(file: LedgerFile, names: Iterable[str]) -> NotALedgerError:
    """The error for a table in which no prompt size could be found."""
    names = list(names)
    if {"request", "response"} <= set(names):
        return NotALedgerError(
            f"{file.label} has requests, but no response with token counts",
            "Try `cachecost diff`, `layout` or `check`, which need none. For counts, record without --offline.",
        )
    listed = _listed(names)
    if not listed:
        reason = "it holds no rows that read as JSON, or as CSV under a header, in UTF-8"
        return NotALedgerError(f"{file.label} is not a ledger: {reason if file.size_bytes else 'it is empty'}")
    return NotALedgerError(
        f"{file.label} is not a ledger that cachecost knows: no token counts among {listed}",
        "If a column holds the size of the whole prompt, try --map sent_tokens=COLUMN --map cache_read_tokens=COLUMN.",
    )


def _listed(names: Iterable[str]) -> str:
    shown = [name[:40] for name in dict.fromkeys(names) if is_column_name(name)]
    return ", ".join(shown[:30]) + (", ..." if len(shown) > 30 else "")


def check_paths(file: LedgerFile, records: list[Record]) -> None:
    """Refuse a mapped dotted path that leads nowhere in the first rows: it would read as "not recorded"."""
    for column in (*file.options.map.values(), *file.options.only):
        dotted = "." in column and "+" not in column
        if dotted and records and not any(column in record or dig(record, column) is not None for record in records):
            names = (".".join(path) for record in records for path in paths_in(record))
            raise CachecostError(f"{file.label} has no value at {column}", f"It has: {_listed(names)}")
