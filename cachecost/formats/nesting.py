"""Records that hold several rows, in lists or under the names of models and days, as the rows of a table.

A level that restates those beneath it, or beside it, is left out.

Rows inherit the time and ids above them. Lists that may overlap are refused. In a folder, such a file is skipped
unless it has dates, as agents keep tallies beside their logs.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations

from msgspec import Struct

from cachecost.errors import BadRowError
from cachecost.formats import table
from cachecost.formats.columns import INPUT_FIELDS, TOKEN_FIELDS, likely_field, possible_field
from cachecost.formats.files import Record
from cachecost.formats.source import Rows
from cachecost.formats.values import count

_MOST_LEVELS, _MOST_PARTS = 8, 50
_MODEL = re.compile(r"(?i)(^|[/.])(claude|gpt|o\d|gemini|deepseek|llama|mistral|qwen|grok|kimi|glm|opus|sonnet|haiku)")
_DAY = re.compile(r"20\d\d-\d\d")
_KEYED_BY = {"model": "model", "session": "conversation_id", "conversation": "conversation_id", "project": "project"}
_FIELD_NAME = re.compile(r"[A-Za-z_]+(\d+[a-z]*)?")
_TOTAL = re.compile(r"total|summary|overall|aggregate", re.IGNORECASE)
_BY_MODEL = re.compile(r"(?i)model_?(usage|breakdown)|(by|per)_?model")
_SETTINGS = re.compile(r"(?i)limit|pric|quota|budget|config|^(max|rates?$|costs?$)")
_PERIOD = re.compile(r"(?i)today|yesterday|day|week|month|last|latest|recent|current|all")
# What belongs to a level as a whole, and not to each row beneath it.
_NOT_INHERITED = (*TOKEN_FIELDS, "bucket_requests", "recorded_cost_usd", "request_id")


class Part(Struct):
    """The rows of one part of a record. `sums` if they were split by model or by day."""

    rows: list[Record]
    sums: bool = False

    def size(self) -> int:
        return sum(map(_size, self.rows))

    def detail(self) -> tuple[bool, bool, int]:
        fields = {field for row in self.rows[:1] for field in _fields(row).values()}
        return "model" in fields, "timestamp" in fields, len(self.rows)


def unnested(rows: Rows) -> Rows:
    """Each record's rows, under its line."""
    for line, record in rows:
        try:
            if isinstance(record, BadRowError):
                raise record
            yield from ((line, row) for row in rows_in(record).rows)
        except BadRowError as error:
            yield line, error


def rows_in(record: Record) -> Part:
    """The rows with token counts in a record: itself, or those beneath it. Raises if they may overlap."""
    return _part("", record, _MOST_LEVELS)


def _level(record: Record, levels: int) -> Part:
    parts = {name: part for name, value in record.items() if (part := _part(name, value, levels - 1)).rows}
    totals = {name for name in parts if _TOTAL.search(name)} if len(parts) > 1 else set()
    own = Part([record] if table.matches({name: record[name] for name in record.keys() - totals}) else [])
    # An object of counts, such as `usage`, is a part of the record's own row.
    parts = {name: part for name, part in parts.items() if not (own.rows and part.rows[0] is record[name])}
    if not parts:
        return own
    if own.rows:
        size, together = own.size(), _joined(list(parts.values()))
        best = together if together.size() == size else max(parts.values(), key=Part.detail)
        restated = best.size() == size and (len(best.rows) > 1 or best.detail() > own.detail())
        # A run's own counts may leave out the other models that it called.
        is_fuller = best.size() > size and any(_BY_MODEL.search(name) and parts[name] is best for name in parts)
        if not restated and not (best.sums and (is_fuller or not own.detail()[0])):
            return own
    else:
        best = _without_totals(parts)
    rows = []
    inherited = {name: value for name, value in record.items() if name not in parts and not isinstance(value, list)}
    fields = _fields(inherited)
    for row in best.rows:
        taken = {*_NOT_INHERITED, *_fields(row).values()}
        rows.append({name: value for name, value in inherited.items() if fields.get(name) not in taken} | row)
    return Part(rows, best.sums)


def _part(name: str, value: object, levels: int) -> Part:
    if not levels or not isinstance(value, dict | list) or _SETTINGS.search(name):
        return Part([])
    if isinstance(value, list):
        parts = [_level(item, levels) for item in value if isinstance(item, dict)]
        return _joined(parts, sums="model" in name.lower() and not re.search("call|request|response", name.lower()))
    if not (field := _field_of_keys(name, value)):
        return _level(value, levels)
    parts = []
    for key, item in value.items():
        part = Part([]) if _TOTAL.match(key) else _part("", item, levels - 1)
        parts.append(Part([_with_key(row, field, key) for row in part.rows], part.sums))
    return _joined(parts, sums=field in ("model", "timestamp"))


def _joined(parts: list[Part], *, sums: bool = False) -> Part:
    return Part([row for part in parts for row in part.rows], sums or any(part.sums for part in parts))


def _with_key(item: Record, field: str, key: str) -> Record:
    return item if field in _fields(item).values() else {field: key} | item


def _field_of_keys(name: str, value: Record) -> str | None:
    """What the keys of an object stand for, if they are data and not the names of fields."""
    if not value or not all(isinstance(item, dict | list) for item in value.values()):
        return None
    for field, pattern in (("model", _MODEL), ("timestamp", _DAY)):
        if any(map(pattern.search, value)):
            return field
    names_many = re.search("^(by|per)[_A-Z]|[a-z]s$", name) and not table.may_hold_usage(name)
    if (all(map(_FIELD_NAME.fullmatch, value)) and not names_many) or any(map(table.may_hold_usage, value)):
        return None
    return next((field for word, field in _KEYED_BY.items() if word in name.lower()), name or "key")


def _without_totals(parts: dict[str, Part]) -> Part:
    """One part for parts that stand side by side."""
    sizes = {name: part.size() for name, part in parts.items()}
    others = {name: part for name, part in parts.items() if not _TOTAL.search(name)} or parts
    if len(others) > 1 and _are_other_calls(others):
        return _joined(list(others.values()))
    if len({sizes[name] for name in others}) == 1:
        size = sizes[next(iter(others))]
        return max((part for name, part in parts.items() if sizes[name] == size), key=Part.detail)
    # Sums add up only if a total shows it.
    together = _joined(list(others.values()))
    if together.size() in (sizes[name] for name in parts.keys() - others.keys()):
        return together
    raise BadRowError(f"{' and '.join(name[:40] for name in list(others)[:3])} hold counts that may overlap")


def _are_other_calls(parts: dict[str, Part]) -> bool:
    """Whether the parts hold calls that are alike in kind, and none holds all of another's."""
    kinds = {part.detail()[:2] for part in parts.values()}
    if (
        len(kinds) > 1
        or len(parts) > _MOST_PARTS
        or any(part.sums or _PERIOD.search(name) for name, part in parts.items())
    ):
        return False
    rows = [set(map(str, part.rows)) for part in parts.values()]
    names = {frozenset(part.rows[0]) for part in parts.values()}
    return not any(one <= other for one, other in permutations(rows, 2)) and (
        len(names) == 1 or kinds != {(False, False)}
    )


def _fields(record: Record) -> dict[str, str]:
    """The field that each key means. An object of counts means `sent_tokens`."""
    fields = {name: possible_field(name) for name in record}
    return fields | {name: "sent_tokens" for name, value in record.items() if table.matches({name: value})}


def _size(row: Record) -> int:
    return sum(_counts(row))


def _counts(row: Record) -> Iterator[int]:
    """A row's input and read counts, under whichever names."""
    seen = set()
    for path in table.paths_in(row):
        field = (table.field_at(path) or (likely_field(path[-1]),))[0]
        if field in (*INPUT_FIELDS, "cache_read_tokens") and field not in seen:
            seen.add(field)
            with suppress(BadRowError):
                yield count(row, ".".join(path)) or 0
