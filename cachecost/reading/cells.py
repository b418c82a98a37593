"""The two ways from a table's file to DuckDB. A plain file is read where it lies. Any other is written out again by
Python, which is the careful way, and the one that says what a file means.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from cachecost.errors import BadRowError
from cachecost.formats import table
from cachecost.formats.columns import known_column, normalised
from cachecost.formats.files import Record
from cachecost.formats.files.csv_headers import Layout, ends_like_header, header_words
from cachecost.formats.files.json_records import UNDECODABLE, is_utf_8
from cachecost.formats.files.streams import FIRST_BLOCK_BYTES, line_blocks, line_breaks, numbered_lines
from cachecost.formats.source import ENVELOPE_KEYS, Rows, may_be_envelope
from cachecost.formats.values import unpacked
from cachecost.labels import MAX_LABEL_CHARACTERS
from cachecost.records import LedgerFile

T = TypeVar("T")
_LONG_CHARACTERS = 5 * MAX_LABEL_CHARACTERS
_BLOCK_BYTES = 2**18
_GUARDED = re.compile(rb"'[=+\-@\t\r]")
_decode_objects = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode_lines
_encode_lines = msgspec.json.Encoder().encode_lines


class Cells(Struct):
    """Where DuckDB finds a table's rows, and their columns if those are known before it has looked.

    objects: the file's own JSON lines. csv: its own `lines`, as `layout` has them. parquet: the file itself.
    arrays: SQLite's dump of it. careful: objects from `write_cells`.
    """

    kind: str
    path: str
    names: list[str] = []
    layout: Layout | None = None
    lines: int = 0

    @property
    def first_line(self) -> int:
        """Rows from the careful way carry their own lines."""
        return 0 if self.kind == "careful" else self.layout.above + 2 if self.layout else 1


@lru_cache(4096)
def key_of(name: str) -> str:
    """A column's key in a careful file. DuckDB would take `Model` and `model` for one, and cannot spell every name."""
    return "x" + name.encode(errors="replace").hex()


def plain_json(file: LedgerFile, span: range | None) -> Cells | None:
    """The file as it lies, if each of its lines is one row. A key that stands twice makes DuckDB give up later."""
    names: dict[str, bool] = {}
    decode_known, is_even, block = _decoder_of(()), True, b""
    for block in line_blocks(file, span, FIRST_BLOCK_BYTES):
        if not is_even or not is_utf_8(block):
            return None
        try:
            try:
                rows = decode_known(block)
            except msgspec.ValidationError:
                rows = _decode_objects(block)
                names |= {key: len(value) > _LONG_CHARACTERS for row in rows for key, value in row.items()}
                if len(names) > table.MAX_COLUMNS or any(map(may_be_envelope, rows)):
                    return None
                # In rows that are no envelopes, `events` is the native column.
                own = (pair for pair in names.items() if pair[0] == "events" or pair[0] not in ENVELOPE_KEYS)
                decode_known = _decoder_of(tuple(own))
        except UNDECODABLE:
            return None
        is_even = len(rows) == line_breaks(block)
    # Blank lines may only end the file.
    last_lines = block.count(b"\n") if span and span.stop < file.size_bytes else block.rstrip().count(b"\n") + 1
    if (block and len(rows) != last_lines) or not all(name and name.isprintable() for name in names):
        return None
    return Cells("objects", file.path, list(names))


@lru_cache(64)
def _decoder_of(names: tuple[tuple[str, bool], ...]) -> Callable[[bytes], list[Any]]:
    """From (key, whether its values are long). It fails on any other key. Short values decode sooner than as Raw."""
    keys = {f"f{index}": name for index, (name, _) in enumerate(names)}
    fields = [(field, msgspec.Raw if is_long else Any, None) for field, (_, is_long) in zip(keys, names, strict=True)]
    row = msgspec.defstruct("Row", fields, rename=keys, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(row).decode_lines


def plain_csv(file: LedgerFile, layout: Layout) -> Cells | None:
    """The file as it lies, unless it has a sign of anything that only Python reads rightly.

    Whether each of its lines is one row shows once DuckDB has counted them.
    """
    if layout.header != layout.fullest:
        return None
    with open(file.path, "rb") as stream:
        for _ in range(layout.above + 1):
            if b"\r" in stream.readline(_BLOCK_BYTES).rstrip():
                return None
        lines, ending = 0, b""
        while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
            if (
                (b"'" in block and (b"{'" in block or _GUARDED.search(block)))
                or (b'"' in block and b' "' in block)
                or (not block.isascii() and (b"\xef\xbb\xbf" in block or not is_utf_8(block)))
                or b"\0" in block
            ):
                return None
            lines, ending = lines + line_breaks(block), block
    last_breaks = ending[len(ending.rstrip()) :].count(b"\n")
    return Cells("csv", file.path, layout.header, layout, lines - last_breaks + 1)


def has_filler_rows(file: LedgerFile, cells: Cells) -> bool:
    """Whether a line below the header of a CSV file looks empty, or like a header."""
    assert cells.layout
    mark = re.escape(cells.layout.delimiter.encode())
    empty = re.compile(rb'[\s"]*%b[\s"]*%b|\s' % (mark, mark))
    lines = (line for number, line in numbered_lines(file) if number >= cells.first_line)
    words = header_words(file)
    return any(
        empty.match(line) or (words.search(line.lower()) and ends_like_header(file, line.decode(errors="replace")))
        for line in lines
    )


def write_cells(file: LedgerFile, rows: Rows, sample: table.Sample, path: str) -> Cells:
    """Write a table's rows as JSON Lines that DuckDB is sure to accept, less the long values."""
    mapped = (part for column in (*file.options.map.values(), *file.options.only) for part in column.split("+"))
    holders = {inner[0] for inner in sample.paths if len(inner) > 1}
    needed = {normalised(name) for name in (*holders, *(column.partition(".")[0] for column in mapped))}
    shapes: dict[tuple[str, ...], list[str]] = {}

    def short(name: str, value: object) -> object:
        """A bulky value stays if it is, or may hold, a field that the first rows did not show."""
        value = value.decode(errors="replace") if isinstance(value, bytes) else value
        if (
            normalised(name) in needed
            or known_column(name)
            or (isinstance(value, str) and len(value) <= _LONG_CHARACTERS)
        ):
            return value
        return value if table.may_hold_usage(name) and isinstance(unpacked(value), dict) else "[...]"

    def cells(rows: Rows) -> Iterator[Record]:
        for line, record in rows:
            if isinstance(record, BadRowError):
                yield {"line": line, "problem": str(record)}
                continue
            for name, value in record.items():
                kind = type(value)
                if len(value) > _LONG_CHARACTERS if kind is str else kind in (dict, list, bytes):
                    record[name] = short(name, value)
            shape = tuple(record)
            keys = shapes.get(shape) or shapes.setdefault(shape, list(map(key_of, shape)))
            yield dict(zip(keys, record.values(), strict=True), line=line)

    with open(path, "wb") as target:
        target.writelines(map(_encode_lines, in_chunks(cells(rows))))
    return Cells("careful", path, list(dict.fromkeys(name for shape in shapes for name in shape)))


def in_chunks(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, 2048)), [])
