"""Opening a file, compressed or not, and cutting it into lines."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import IO, cast

from cachecost.errors import CachecostError, NotTextError
from cachecost.records import LedgerFile

MAX_LINE_BYTES = 128 * 2**20
BUFFER_BYTES = 2**15
_BLOCK_BYTES = 2**19
# One line often tells a file's format and its keys.
FIRST_BLOCK_BYTES = 2**10
STRAY_BYTE = re.compile("[\udc80-\udcff]")
GZIP, ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_BZIP2, _XZ = re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"), b"\xfd7zXZ\x00"


def too_long(file: LedgerFile, line: int | None = None) -> CachecostError:
    """The refusal for a record past the size limit."""
    return CachecostError(
        f"{file.label}{f':{line}' if line else ''}: a record is longer than the limit of {MAX_LINE_BYTES >> 20} MB",
        "Save the ledger with one request a line.",
    )


def not_text(file: LedgerFile, line: int | None = None) -> NotTextError:
    """The refusal for bytes that are not UTF-8."""
    return NotTextError(
        f"{file.label}{f':{line}' if line else ''} is not UTF-8 text",
        "Save it as UTF-8, which a spreadsheet calls CSV UTF-8.",
    )


@contextmanager
def open_bytes(file: LedgerFile) -> Iterator[io.BufferedReader]:
    """The file's bytes, decompressed."""
    damage: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error)
    try:
        with io.BufferedReader(io.FileIO(file.path), BUFFER_BYTES) as raw:
            magic = raw.peek(10)
            if magic.startswith(ZSTD):
                import zstandard

                damage = (*damage, zstandard.ZstdError)
                yield _buffered(zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True))
            elif magic.startswith(_XZ):
                import lzma

                damage = (*damage, lzma.LZMAError)
                yield _buffered(lzma.LZMAFile(raw))  # noqa: SIM115
            elif _BZIP2.match(magic):
                import bz2

                yield _buffered(bz2.BZ2File(raw))
            else:
                yield _buffered(gzip.GzipFile(fileobj=raw)) if magic.startswith(GZIP) else cast(io.BufferedReader, raw)
    except damage as error:
        reason = getattr(error, "strerror", None) or error
        raise CachecostError(f"cannot read {file.label}: {reason}", "Check that it is whole and readable.") from error


def ends_inside_frame(file: LedgerFile) -> bool:
    """Whether this is a zstd file that was cut off. Its reader would stop there without a word."""
    with open(file.path, "rb") as raw:
        if not raw.peek(4).startswith(ZSTD):
            return False
        import zstandard

        frame = None
        # Damage is for the reader to report.
        with suppress(zstandard.ZstdError):
            rest = b""
            while chunk := rest or raw.read(4096):
                frame = frame if frame and not frame.eof else zstandard.ZstdDecompressor().decompressobj()
                frame.decompress(chunk)
                rest = frame.unused_data
            return not (frame and frame.eof)
    return False


def _buffered(stream: object) -> io.BufferedReader:
    return io.BufferedReader(cast(io.RawIOBase, stream), BUFFER_BYTES)


@contextmanager
def open_text(file: LedgerFile) -> Iterator[IO[str]]:
    """The file's text, with line ends left as they are. `STRAY_BYTE` finds what was not UTF-8."""
    with open_bytes(file) as stream:
        yield io.TextIOWrapper(stream, "utf-8-sig", errors="surrogateescape", newline="")


def line_blocks(file: LedgerFile, span: range | None = None, first_bytes: int = _BLOCK_BYTES) -> Iterator[bytes]:
    """Blocks of the whole lines that start in a `span` of bytes. Only `\\n` ends one: JSON strings may hold U+2028."""
    with open_bytes(file) as stream:
        if span and span.start:
            stream.seek(span.start - 1)
            stream.readline(MAX_LINE_BYTES)
        size, left = first_bytes, span.stop - stream.tell() if span else sys.maxsize
        while left > 0:
            block, rest = stream.read(min(size, left) - 1), stream.readline(MAX_LINE_BYTES)
            if len(rest) >= MAX_LINE_BYTES:
                raise too_long(file)
            if not (block := block + rest):
                return
            yield block
            size, left = _BLOCK_BYTES, left - len(block)


def line_breaks(block: bytes) -> int:
    """Three times as quick as `count`, which does not use memchr."""
    return len(block) - len(block.replace(b"\n", b""))


def numbered_lines(file: LedgerFile, span: range | None = None) -> Iterator[tuple[int, bytes]]:
    before = sum(map(line_breaks, line_blocks(file, range(span.start)))) if span and span.start else 0
    return enumerate(chain.from_iterable(map(io.BytesIO, line_blocks(file, span, FIRST_BLOCK_BYTES))), before + 1)
