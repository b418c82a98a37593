"""Ledger formats. A format is a module with `NAME`, `COUNTING`, `matches` and `read`, and a line here."""

from collections.abc import Iterator
from typing import Any, Protocol

from cachecost.formats import claude_code, responses, tesseract
from cachecost.formats.source import Source
from cachecost.records import Request


class Format(Protocol):
    """`COUNTING` tells the user how the format's input count was read."""

    NAME: str
    COUNTING: str

    def matches(self, record: Any) -> bool: ...

    def read(self, source: Source) -> Iterator[Request]: ...


# These claim a file by any of its first records.
RECORD_FORMATS: tuple[Format, ...] = (
    claude_code,
    tesseract,
)
# These claim an SQLite database by its tables.
DATABASE_FORMATS: tuple[Format, ...] = ()
# Many formats wrap a response, so this one only gets the files that no other claims.
GENERIC_FORMAT: Format = responses
