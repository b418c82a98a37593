"""One file as a stream of records, in whichever container it was saved."""

import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal

from cachecost.errors import BadRowError, CachecostError, CutError, ZerosError
from cachecost.formats.files import Record
from cachecost.formats.files.json_records import ASIDE, BANNER, decode_line, document_records, line_records
from cachecost.formats.files.streams import BUFFER_BYTES, not_text, open_bytes
from cachecost.formats.files.zeros import further_lost_rows
from cachecost.formats.values import cell_text, dig, text
from cachecost.records import UNKNOWN_MODEL, LedgerFile, Note, NoteKind, Request

Container = Literal["jsonl", "json", "csv", "parquet", "sqlite", "unreadable"]
Rows = Iterable[tuple[int, Record | BadRowError]]
Parse = Callable[[Record], Iterable[Request]]

ENVELOPE_KEYS = ("data", "rows", "requests", "records", "items", "logs", "events", "logEvents", "calls", "entries")
_RECORD_KEYS = frozenset(("model", "model_name", "sent_tokens", "usage", "response", "type"))
# What `--map` may change in a known format. Counts and prices are the format's own, as a mapping of those is meant
# for the home-grown files beside it.
_LABELS = ("project", "client_version", "conversation_id")
# NUL may pad a text, but does not stand among its first letters.
_OPENING_BYTES = 16
_ASIDES = re.compile(rf"^(?:{ASIDE}\s*)+")
_OPENS_ARRAY = re.compile(r"\[\s*(\{|\]|$)")


class WholeFileNeededError(Exception):
    """A piece of a file cannot be read without the rest."""


class Source:
    """A file being read, or a `span` of its bytes. `plain` stays true while its lines are its records.

    A file that cannot be opened raises at once if the user named it, and else when its rows are asked for.
    """

    def __init__(self, file: LedgerFile) -> None:
        self.file = file
        self.span: range | None = None
        self.table = file.options.table
        self.notes: list[Note] = [file.note] if file.note else []
        self.line = 0
        # The envelope that the latest rows came in.
        self.envelope: Record = {}
        self.unnamed_model = file.options.default_model or UNKNOWN_MODEL
        self.container: Container = "unreadable"
        self.plain, self._failure = True, None
        try:
            with open_bytes(file) as stream:
                head, plain = stream.peek(BUFFER_BYTES), isinstance(stream.raw, io.FileIO)
            container = _container(file, head)
            if container in ("sqlite", "parquet") and not plain:
                raise CachecostError(f"{file.label} is a compressed {container} file", "Decompress it first.")
            self.container, self.plain = container, plain
        except CachecostError as error:
            if file.named:
                raise
            self._failure = error

    def note(self, message: str, kind: NoteKind = "assumed") -> None:
        """Enter something about this file in the account, once."""
        if Note(kind, message) not in self.notes:
            self.notes.append(Note(kind, message))

    def need_whole_file(self) -> None:
        if self.span:
            raise WholeFileNeededError

    def uncounted(self) -> Request:
        """The row for a request that was answered, and logged without its counts."""
        self.note("some requests have no token counts, and were left out.")
        return Request(problem="no token counts", copies=0)

    def rows(self) -> Iterator[tuple[int, Record | BadRowError]]:
        """(line or row number, record), with API envelopes such as `{"data": [...]}` opened."""
        zeros = []
        for row in self._stored_rows():
            line, record = row
            if type(record) is dict and "model" in record:
                yield row
                continue
            if isinstance(record, ZerosError):
                zeros.append(row)
            elif isinstance(record, CutError):
                self.note(f"it is cut off or damaged at line {line:,}, and nothing after that was read.", "cut")
                if not record.args:
                    continue
            inner = None if isinstance(record, BadRowError) else _enveloped(record)
            if inner is None:
                yield line, record
            else:
                self.plain, self.envelope = False, record if isinstance(record, dict) else {}
                for item in inner:
                    yield line, item if isinstance(item, dict) else BadRowError("not a JSON object")
        # They come last, as a file's format is told from its first rows.
        yield from further_lost_rows(self.file, zeros)

    def records(self) -> Iterator[Record]:
        """The rows that could be read."""
        return (record for _, record in self.rows() if isinstance(record, dict))

    def _stored_rows(self) -> Rows:
        if self._failure:
            raise self._failure
        # Each reader is imported on use: most runs need one.
        if self.container == "csv":
            from cachecost.formats.files.csv_records import csv_records

            return csv_records(self.file)
        if self.container == "sqlite":
            from cachecost.formats.files.sqlite_records import query_records, quoted

            return query_records(self.file, f"select * from {quoted(self.table or '')}")
        if self.container == "parquet":
            from cachecost.formats.files.parquet_records import parquet_records

            return parquet_records(self.file)
        if self.container == "json":
            return document_records(self.file, self.note)
        return line_records(self.file, self.span, self.note)

    def each(self, parse: Parse, rows: Rows | None = None, *, maps_itself: bool = False) -> Iterator[Request]:
        """The requests that `parse` finds in each record. A bad record becomes one rejected row.

        A mapped label replaces the format's own wherever the record has it, unless `parse` `maps_itself`.
        """
        labels = [] if maps_itself else [pair for pair in self.file.options.map.items() if pair[0] in _LABELS]
        only = {column: cell_text(value) for column, value in self.file.options.only.items()}
        for line, record in self.rows() if rows is None else rows:
            self.line = line
            try:
                if isinstance(record, BadRowError):
                    raise record
                if only and any(cell_text(dig(record, column)) != value for column, value in only.items()):
                    continue
                requests = list(parse(record))
                for field, path in labels:
                    for request in requests if (value := text(record, path)) else ():
                        setattr(request, field, value)
            except BadRowError as error:
                requests = [Request(problem=str(error))]
            for request in requests:
                request.line = request.line or line
                yield request


def _container(file: LedgerFile, head: bytes) -> Container:
    if head.startswith(b"SQLite format 3\x00"):
        return "sqlite"
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith(b'{"') and head.partition(b"\n")[0].rstrip().endswith(b"}"):
        return "jsonl"
    if b"\0" in head[:_OPENING_BYTES].strip(b"\0"):
        raise not_text(file)
    opening = head[:BUFFER_BYTES].decode("utf-8-sig", errors="replace").lstrip("\x00 \t\r\n")
    opening = _ASIDES.sub("", opening)
    if _OPENS_ARRAY.match(opening):
        return "json"
    start = 0
    for _ in range(50):
        end = opening.find("\n", start)
        line = opening[start:end] if end >= 0 else opening[start:]
        whole_record = line.startswith("{") and (
            (end < 0 and len(head) >= BUFFER_BYTES // 2) or isinstance(next(decode_line(line.encode()), None), dict)
        )
        if whole_record or not opening:
            return "jsonl"
        if end < 0:
            break
        start = end + 1
    return "json" if opening.startswith("{") or BANNER.match(opening) else "csv"


def may_be_envelope(names: Collection[str]) -> bool:
    """Whether an object with these keys may hold the records, and not be one."""
    return len(names) <= 6 and _RECORD_KEYS.isdisjoint(names) and any(key in names for key in ENVELOPE_KEYS)


def _enveloped(record: Record) -> list[object] | None:
    if not may_be_envelope(record):
        return None
    return next((record[key] for key in ENVELOPE_KEYS if isinstance(record.get(key), list)), None)
