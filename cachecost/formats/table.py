"""Flat ledgers, native or home-grown: which column holds which field. DuckDB reads the rows."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from cachecost.errors import CachecostError, NotALedgerError
from cachecost.formats.columns import (
    INPUT_FIELDS,
    TAG_OBJECTS,
    TOKEN_FIELDS,
    field_of,
    may_be_tag,
    normalised,
)
from cachecost.formats.files import Record
from cachecost.formats.values import dig, unpacked
from cachecost.records import NATIVE_COLUMNS, LedgerFile

NAME = "table"
MAX_COLUMNS = 1000

# A column, then the keys inside it.
ColumnPath = tuple[str, ...]
_NESTED_FIELDS = (*TOKEN_FIELDS, "model", "conversation_id")
_USAGE_OBJECT = re.compile(r"usage|token|cache|response|metadata|metrics|stats|attributes")
_DOT_GROUPED = re.compile(r"[1-9]\d{0,2}(\.\d{3})*\.(?!000)\d{3}|[1-9]\d{0,2}(\.\d{3}){2,}")
_NUMERIC_DATE = re.compile(r"\s*\d\d?[/.-]\d\d?[/.-]\d\d")


class Preset(Struct, frozen=True):
    """A vendor's flat export. It is known by the normalised column names in `marks`."""

    name: str
    marks: frozenset[str]
    columns: dict[str, str]
    provider: str


class Sample(Struct):
    """What the first rows show: paths that hold values, and how numbers and dates are spelled."""

    paths: list[ColumnPath]
    dots_group_thousands: bool
    numeric_dates: bool


class Columns(Struct):
    """For each field, the columns to try in turn. Each try is a sum of paths, nearly always of one."""

    fields: dict[str, list[list[ColumnPath]]]
    tags: list[ColumnPath]
    only: list[tuple[ColumnPath, str | int | bool]]

    def name(self, field: str) -> str:
        """The first column of a field, as `--map` would name it."""
        return "+".join(".".join(path) for path in self.fields[field][0])


def matches(record: Record) -> bool:
    return any((_field_at(path) or ("",))[0] in INPUT_FIELDS for path in _paths(record))


def sample_of(records: list[Record], from_csv: bool) -> Sample:
    """What a mapping needs to know of the first rows."""
    paths = list(dict.fromkeys(path for record in records for path in _paths(record)))
    counts = [path[0] for path in paths if from_csv and "tok" in path[0].lower()]
    times = [path[0] for path in paths if len(path) == 1]
    return Sample(
        paths,
        any(_DOT_GROUPED.fullmatch(str(record.get(name))) for record in records for name in counts),
        any(_NUMERIC_DATE.match(str(record.get(name))[:12]) for record in records[:50] for name in times),
    )


def _paths(record: Record, above: ColumnPath = ()) -> Iterator[ColumnPath]:
    for name, value in record.items():
        inner = unpacked(value) if not isinstance(value, int | float) else value
        if isinstance(inner, dict) and len(above) < 3:
            if above or name in TAG_OBJECTS or _USAGE_OBJECT.search(name.lower()):
                yield from _paths(inner, (*above, name))
        elif not isinstance(inner, dict | list):
            yield (*above, name)


def _field_at(path: ColumnPath) -> tuple[str, int] | None:
    if len(path) == 1:
        return field_of(path[0])
    found = field_of(path[-1]) or field_of("_".join(path[-2:]))
    return (found[0], found[1] + 100 * len(path)) if found and found[0] in _NESTED_FIELDS else None


def map_columns(file: LedgerFile, names: list[str], sample: Sample, preset: Preset | None) -> Columns:
    """The fields of a table with these top-level columns: as mapped by the user, else by their names."""
    if len(names) > MAX_COLUMNS:
        raise CachecostError(f"{file.label} has more than {MAX_COLUMNS:,} different columns", "Keep fewer of them.")
    nested = [path for path in sample.paths if len(path) > 1]
    holders = {path[0] for path in nested}
    paths = [(name,) for name in names if name not in holders] + nested
    fields = {field: [_mapped(file, names, column)] for field, column in file.options.map.items()}
    spelled = {normalised(name): name for name in names}
    for field, column in preset.columns.items() if preset else ():
        if normalised(column) in spelled:
            fields.setdefault(field, [[(spelled[normalised(column)],)]])
    claimed = {path for tries in fields.values() for path in tries[0]}
    settled = set(fields) | (set(INPUT_FIELDS) if set(fields) & set(INPUT_FIELDS) else set())
    for _, field, path in sorted((found[1], found[0], path) for path in paths if (found := _field_at(path))):
        if field not in settled and path not in claimed and not preset:
            fields.setdefault(field, []).append([path])
    _tidy(fields, file)
    _require(file, fields, paths)
    used = {path for tries in fields.values() for summed in tries[:1] for path in summed}
    tags = [
        path
        for path in paths
        if path not in used and may_be_tag(path[-1]) and (len(path) == 1 or (len(path) == 2 and path[0] in TAG_OBJECTS))
    ]
    only = [(_mapped(file, names, column)[0], value) for column, value in file.options.only.items()]
    return Columns(fields, [path for path in tags if ".".join(path) not in NATIVE_COLUMNS], only)


def _tidy(fields: dict[str, list[list[ColumnPath]]], file: LedgerFile) -> None:
    """Settle the names that mean something else in company."""
    times = {normalised(tries[0][-1]): tries[0] for tries in fields.get("timestamp", [])}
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
    if "model" not in fields and not file.options.default_model:
        raise CachecostError(
            f"{file.label} has no column for the model. Its columns: {_listed(names)}",
            "Try --map model=COLUMN, or --default-model NAME if all rows used one model.",
        )


def no_token_column(file: LedgerFile, names: Iterable[str]) -> NotALedgerError:
    """The error for a table in which no prompt size could be found."""
    listed = _listed(names)
    return NotALedgerError(
        f"{file.label} is not a ledger that cachecost knows: "
        + (f"no token counts among {listed}" if listed else "it holds no records"),
        "If a column holds the size of the whole prompt, try --map sent_tokens=COLUMN --map cache_read_tokens=COLUMN.",
    )


def _listed(names: Iterable[str]) -> str:
    shown = [name[:40] for name in dict.fromkeys(names)]
    return ", ".join(shown[:30]) + (", ..." if len(shown) > 30 else "")


def check_paths(file: LedgerFile, records: list[Record]) -> None:
    """Refuse a mapped dotted path that leads nowhere in the first rows: it would read as "not recorded"."""
    for column in (*file.options.map.values(), *file.options.only):
        dotted = "." in column and "+" not in column
        if dotted and records and not any(column in record or dig(record, column) is not None for record in records):
            names = (".".join(path) for record in records for path in _paths(record))
            raise CachecostError(f"{file.label} has no value at {column}", f"It has: {_listed(names)}")
