"""The runs of NUL bytes that a crash leaves in a file. Each counts as the rows that it has room for."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat

from cachecost.errors import BadRowError, ZerosError
from cachecost.formats.files.streams import line_blocks
from cachecost.records import LedgerFile

# No record fits in fewer, so those are only padding.
ZEROS = "\0" * 32
_SAMPLE_BLOCKS = 8
_WIDEST_PADDED_CELL = 256


def is_padded(cell: str) -> bool:
    """Whether any run in a cell only fills it to a fixed width, as some databases export text."""
    return ZEROS not in cell or (len(cell) <= _WIDEST_PADDED_CELL and ZEROS not in cell.rstrip("\0"))


def further_lost_rows(file: LedgerFile, rows: Iterable[tuple[int, object]]) -> Iterator[tuple[int, BadRowError]]:
    """(line number, error) for the rows that each run among `rows` stands for, beyond the one that it is."""
    runs = [(line, each) for line, each in rows if isinstance(each, ZerosError)]
    # A log that was rotated by truncation, while its writer kept its place, begins so. Those rows are in another file.
    if runs and runs[0][0] == 1 and next(line_blocks(file)).startswith(b"\0"):
        del runs[0]
    line_bytes = _mean_line_bytes(file) if runs else 0
    for line, run in runs:
        if row_bytes := run.record_bytes or line_bytes:
            yield from repeat((line, BadRowError(str(run))), round(run.size_bytes / row_bytes) - 1)


def _mean_line_bytes(file: LedgerFile) -> float:
    blocks = islice(line_blocks(file), _SAMPLE_BLOCKS)
    sizes = [len(text) for block in blocks for text in block.replace(b"\0", b"").splitlines(True) if text.strip()]
    return sum(sizes) / max(len(sizes), 1)
