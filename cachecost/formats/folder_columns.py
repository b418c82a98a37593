"""The columns that a partitioned dataset keeps in the names of its folders, as in `day=2026-09-20/model=o3/`."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from cachecost.formats.columns import possible_field, tags_of
from cachecost.records import UNKNOWN_MODEL, LedgerFile, Request

_PAIR = re.compile(r"(?:^|(?<=[/\\]))([A-Za-z_][\w.-]*)=([^/\\]+)[/\\]")
_FIELDS = ("timestamp", "model", "provider", "service_tier", "speed", "region", "conversation_id", "project")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def folder_columns(file: LedgerFile) -> dict[str, str]:
    pairs = _PAIR.findall(file.place)
    columns = {key: unquote(value) for key, value in pairs if value != _NO_VALUE and value.isprintable()}
    if all(columns.get(name, "").isdecimal() for name in ("year", "month", "day")):
        columns["day"] = f"{columns.pop('year')}-{columns.pop('month'):0>2}-{columns['day']:0>2}"
    return columns


def with_folder_columns(requests: Iterator[Request], file: LedgerFile) -> Iterator[Request]:
    """The requests, with what their file's folders say and they do not."""
    columns = folder_columns(file)
    if not columns:
        return requests
    named = {possible_field(name): value for name, value in columns.items()}
    if not re.match(r"20\d\d-\d\d-", named.get("timestamp", "")):
        named.pop("timestamp", None)
    fields, tags = {field: named[field] for field in _FIELDS if field in named}, tags_of(columns)

    def filled(request: Request) -> Request:
        for field, value in fields.items():
            if getattr(request, field) in (None, UNKNOWN_MODEL):
                setattr(request, field, value)
        request.tags = tags | (request.tags or {}) or None
        return request

    return map(filled, requests)
