"""JSON records: one a line, in an array, or pretty-printed one after another."""

import json
import math
import re
from collections.abc import Callable, Iterator

import msgspec

from cachecost.errors import BadRowError, CutError, ZerosError
from cachecost.formats.files import Record
from cachecost.formats.files.streams import MAX_LINE_BYTES, STRAY_BYTE, numbered_lines, open_text, too_long
from cachecost.formats.files.zeros import ZEROS
from cachecost.records import LedgerFile

UNDECODABLE = (ValueError, RecursionError)
_decode = msgspec.json.Decoder().decode
# What DuckDB's reader accepts in a large file must be accepted here too.
_lenient = json.JSONDecoder(
    parse_constant=lambda word: None if word == "NaN" else word,
    parse_float=lambda number: float(number) if math.isfinite(float(number)) else number,
    strict=False,
).raw_decode
_TRAILING_COMMA = re.compile(r",(?=\s*[}\]])")
# A comment or a Markdown fence, as pasted JSON has them.
ASIDE = r"(?://[^\n\[\]]*\n|```(?:json)?)"
# What a program prints before its result, such as "Loaded cached credentials."
BANNER = re.compile(r"(?:(?!\x00*+[{\[]\r?\n|\s*[{\[]\s*[{\"])[^\n]*\n){1,30}(?=[{\[]\r?\n)")
_BETWEEN_RECORDS = re.compile(rf"(?:[\s,\[\]\x00\ufeff]+|{ASIDE})*+")
_PADDING = re.compile(r"[\s,\x00\x1a\ufeff]*")
_ZERO_RUN = re.compile(f"({ZEROS}+)")
_CHUNK_CHARACTERS = 2**20


def decode_line(line: bytes) -> Iterator[Record | BadRowError]:
    """The records on a line: none if it is blank, several if writers glued them together.

    A byte that is not UTF-8 is spelled out, as in `\\xe4`, so that names which differ stay apart.
    """
    try:
        record = _decode(line)
    except UNDECODABLE:
        # A run that starts in one record's string may end in another's, and must not join the two.
        for text in _ZERO_RUN.split(STRAY_BYTE.sub(_spelled_out, line.decode(errors="surrogateescape"))):
            yield from [ZerosError(len(text))] if text.startswith(ZEROS) else _salvage(text)
    else:
        yield record if isinstance(record, dict) else BadRowError("not a JSON object")


def _spelled_out(stray: re.Match[str]) -> str:
    return rf"\\x{ord(stray[0]) & 0xFF:x}"


def is_utf_8(content: bytes) -> bool:
    try:
        return content.isascii() or bool(content.decode())
    except UnicodeDecodeError:
        return False


def _noting_strays(content: bytes, note: Callable[[str], None]) -> Iterator[Record | BadRowError]:
    for record in decode_line(content):
        if isinstance(record, dict) and not is_utf_8(content):
            note(r"it is not all UTF-8, so a name may show a byte such as \xe4 for a letter. Save it as UTF-8.")
        yield record


def _salvage(text: str, mend: bool = True) -> Iterator[Record | BadRowError]:
    """Records that a strict decoder refuses: with NaN, a cut emoji, NUL padding, a last comma or no line break."""
    end = 0
    while (start := _skip(_PADDING, text, end)) < len(text):
        try:
            value, end = _lenient(text, start)
            record = _decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        except UNDECODABLE as error:
            text, commas = _TRAILING_COMMA.subn("", text[start:]) if mend else (text, 0)
            yield from _salvage(text, mend=False) if commas else [_undecodable(error)]
            return
        if not isinstance(record, dict):
            yield BadRowError("not a JSON object")
            return
        yield record


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _undecodable(error: Exception) -> BadRowError:
    if isinstance(error, RecursionError):
        return BadRowError("nested too deeply (the limit is 500 levels or more)")
    return BadRowError("not valid JSON (cut off or damaged)")


def line_records(
    file: LedgerFile, span: range | None, note: Callable[[str], None]
) -> Iterator[tuple[int, Record | BadRowError]]:
    """(line number, record) for JSON Lines."""
    for number, line in numbered_lines(file, span):
        try:
            record = _decode(line)
        except UNDECODABLE:
            record = None
        if type(record) is dict:
            yield number, record
        else:
            yield from ((number, each) for each in _noting_strays(line, note))


def document_records(file: LedgerFile, note: Callable[[str], None]) -> Iterator[tuple[int, Record | BadRowError]]:
    """(line number, record) for records that span lines. Only one record is held at a time."""
    with open_text(file) as stream:
        text = stream.read(_CHUNK_CHARACTERS)
        start = _skip(BANNER, text, 0)
        line, open_arrays, record_bytes = 1 + text.count("\n", 0, start), 0, 0
        while True:
            begin = _skip(_BETWEEN_RECORDS, text, start)
            line += text.count("\n", start, begin)
            if begin - start >= len(ZEROS) and ZEROS in text[start:begin]:
                yield line, ZerosError(text.count("\0", start, begin), record_bytes)
            open_arrays += text.count("[", start, begin) - text.count("]", start, begin)
            try:
                start = _lenient(text, begin)[1]
            except UNDECODABLE as error:
                if len(text) - begin >= MAX_LINE_BYTES:
                    raise too_long(file, line) from error
                more = stream.read(max(_CHUNK_CHARACTERS, len(text) - begin))
                text, start = text[begin:] + more, 0
                if more and not isinstance(error, RecursionError):
                    continue
                if text:
                    yield line, CutError(f"{_undecodable(error)}; nothing after it could be read")
                elif open_arrays > 0:
                    yield line, CutError()
                return
            for record in _noting_strays(text[begin:start].encode(errors="surrogateescape"), note):
                yield line, record
            line, record_bytes = line + text.count("\n", begin, start), start - begin + 1
