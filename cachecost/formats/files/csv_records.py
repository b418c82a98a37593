"""CSV records, as spreadsheets and people save them."""

import ast
import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO
from warnings import catch_warnings

import msgspec

from cachecost.errors import BadRowError, ZerosError
from cachecost.formats.files import Record
from cachecost.formats.files.csv_headers import Header, layout_of
from cachecost.formats.files.streams import MAX_LINE_BYTES, STRAY_BYTE, not_text, open_text, too_long
from cachecost.formats.files.zeros import ZEROS, is_padded
from cachecost.records import LedgerFile

_LONGEST_DICT = 2**16
_COUNT_CELL = re.compile(r"(^|[,;\t|]) ?\d+([,;\t|]|$)")
# `export` puts an apostrophe before text that a spreadsheet would run as a formula.
_GUARDED = re.compile(r"'+[=+\-@\t\r]")


def csv_records(file: LedgerFile) -> Iterator[tuple[int, Record | BadRowError]]:
    """(line number, record) for each row under a header. Empty cells are None."""
    csv.field_size_limit(MAX_LINE_BYTES)
    layout = layout_of(file)
    above, delimiter = layout.above, layout.delimiter
    with open_text(file) as stream:
        ended: list[bool] = []
        lines = _lines(file, stream, above, ended)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t")
        header = Header(file, layout, [name.strip() for name in next(rows)])
        while True:
            line = above + rows.line_num + 1
            try:
                cells = list(map(str.strip, next(rows)))
            except StopIteration:
                return
            except csv.Error as error:
                raise too_long(file, line) from error
            further_lines = above + rows.line_num - line
            # Only a row with an open quote makes the reader look past the last line.
            if ended or (further_lines and _hides_rows(header.names, cells, delimiter)):
                yield line, BadRowError(f"a quote is not closed, which hides this line and {further_lines:,} more")
                hidden = BadRowError(f"hidden by the open quote on line {line:,}")
                yield from ((line + step, hidden) for step in range(1, further_lines + 1))
            elif any(cells) and not header.changes_to(cells, line):
                yield line, header.problem or _record(header.names, cells, further_lines)


def _hides_rows(header: list[str], cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines is really rows, between a stray quote and a later one."""
    inner = [line for cell in cells for line in cell.splitlines()[1:-1] if line]
    shaped = (line.count(delimiter) >= len(header) - 1 and _COUNT_CELL.search(line) for line in inner)
    return len(header) > 2 and bool(inner) and all(shaped)


def _lines(file: LedgerFile, stream: IO[str], above: int, ended: list[bool]) -> Iterator[str]:
    """Those from the header on."""
    for number, line in islice(enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), ""), 1), above, None):
        if len(line) == MAX_LINE_BYTES:
            raise too_long(file)
        if not line.isascii() and STRAY_BYTE.search(line):
            raise not_text(file, number)
        yield line.removeprefix("\ufeff")
    ended.append(True)


def _record(header: list[str], cells: list[str], further_lines: int) -> Record | BadRowError:
    if ZEROS in (joined := "".join(cells)) and not (len(cells) == len(header) and all(map(is_padded, cells))):
        return ZerosError(len(joined))
    if len(cells) != len(header) and (any(cells[len(header) :]) or any(header[len(cells) :])):
        spread = f" over {further_lines + 1} lines (an unclosed quote?)" if further_lines else ""
        return BadRowError(f"{len(cells)} cells{spread} under a header of {len(header)}")
    if "'" in joined:
        cells = [cell[1:] if _GUARDED.match(cell) else _as_json(cell) for cell in cells]
    return {name: cell or None for name, cell in zip(header, cells, strict=False) if name}


def _as_json(cell: str) -> str:
    """pandas writes an object as Python prints it."""
    if cell.startswith("{'") and len(cell) <= _LONGEST_DICT:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), catch_warnings(action="ignore"):
            return msgspec.json.encode(ast.literal_eval(cell)).decode()
    return cell
