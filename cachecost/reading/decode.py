"""The work that Python does on each file, on all cores: telling its format and writing its rows as JSON.

Nothing here imports DuckDB, so worker processes start at once.
"""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count, pairwise, repeat
from operator import attrgetter
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from cachecost.errors import CachecostError
from cachecost.formats import litellm, table
from cachecost.formats.detect import FirstRows, detect
from cachecost.formats.exports import preset_of
from cachecost.formats.files import Record
from cachecost.formats.files.csv_headers import layout_of
from cachecost.formats.files.sqlite_dump import dump_table
from cachecost.formats.files.streams import ends_inside_frame
from cachecost.formats.folder_columns import folder_columns, with_folder_columns
from cachecost.formats.nesting import unnested
from cachecost.formats.registry import GENERIC_FORMAT
from cachecost.formats.skipped import skipped
from cachecost.formats.source import Source, WholeFileNeededError
from cachecost.formats.table import Preset, Sample
from cachecost.reading.cells import Cells, in_chunks, plain_csv, plain_json, write_cells
from cachecost.records import LedgerFile, Note, Request
from cachecost.sources.bucket_dates import is_window
from cachecost.sources.names import begins_like_ledger, has_ledger_name

# Writing a column of nulls takes as long as writing one of numbers.
OFTEN_ABSENT = (
    *("provider", "service_tier", "speed", "region", "recorded_cost_usd", "request_id", "conversation_id"),
    *("thread_id", "project", "client_version", "compacted", "previous_request_id", "cache_diagnosis"),
    *("bucket_requests", "events"),
)
_PARALLEL_BYTES = 2**23
_BATCHES_PER_CORE = 16
_encoder = msgspec.json.Encoder()


class Decoded(Struct):
    """What became of a file. It has requests in `rows_paths` or, if it is a table, a `sample` and `cells`."""

    file: LedgerFile
    source_id: int
    format: str | None = None
    counting: str = ""
    container: str = ""
    table: str | None = None
    notes: list[Note] = []
    rows_paths: list[str] = []
    absent: set[str] = set()
    sample: Sample | None = None
    preset: Preset | None = None
    columns: dict[str, str] = {}
    cells: Cells | None = None
    shared_notes: list[Note] = []


Batch = list[tuple[LedgerFile, int]]


@contextmanager
def decoding(ledger_files: list[LedgerFile], folder: Path, *, may_spawn: bool) -> Iterator[Iterator[list[Decoded]]]:
    """Start decoding, and give the batches as they finish. The caller can start DuckDB meanwhile."""
    files = numbered(ledger_files)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    size = sum(file.size_bytes for file, _ in files)
    # Forking is only safe while DuckDB and the cloud client have no threads; spawning re-runs the caller's script.
    can_fork = sys.platform == "linux" and sys.modules.keys().isdisjoint(("duckdb", "obstore"))
    if size < _PARALLEL_BYTES or cores < 2 or not (can_fork or may_spawn):
        yield iter([decode_batch(files, str(folder / "batch"))])
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    large = [each for each in files if _can_be_cut(each[0], size // cores)]
    batches = list(in_batches([each for each in files if each not in large], size // (cores * _BATCHES_PER_CORE)))
    stems = (str(folder / f"batch-{index}") for index in count())
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(cores if large else min(cores, len(batches)), context, initializer=_start_reader)
    try:
        cut = [pool.map(decode_batch, repeat([each]), stems, _spans(each[0].size_bytes, cores)) for each in large]
        joined = (
            _joined(pieces) or pool.submit(decode_batch, [each], next(stems)).result()
            for pieces, each in zip(cut, large, strict=True)
        )
        yield chain(pool.map(decode_batch, batches, stems), joined)
    except BrokenProcessPool as error:
        raise CachecostError("a reading process was killed", "The machine may be out of memory.") from error
    finally:
        # After an error or Ctrl-C, one may be far from the end of its file.
        for reader in set(multiprocessing.active_children()) - others:
            reader.kill()
        pool.shutdown(cancel_futures=True)


def _can_be_cut(file: LedgerFile, share_bytes: int) -> bool:
    """Whether this is a file of JSON lines that is too much for one core."""
    if file.size_bytes < max(share_bytes, _PARALLEL_BYTES):
        return False
    source = Source(file)
    return source.plain and source.container == "jsonl"


def _spans(size_bytes: int, cores: int) -> list[range]:
    """The last has no end, as the file may have grown."""
    starts = [size_bytes * index // cores for index in range(cores)]
    return [range(*ends) for ends in pairwise([*starts, sys.maxsize])]


def _joined(pieces: Iterator[list[Decoded]]) -> list[Decoded]:
    """A file's pieces as one. Empty if it must be read whole."""
    try:
        first, *others = chain.from_iterable(pieces)
    except WholeFileNeededError:
        return []
    for each in others:
        first.rows_paths += each.rows_paths
        first.absent &= each.absent
        if first.cells and each.cells:
            first.cells.names = list(dict.fromkeys([*first.cells.names, *each.cells.names]))
        first.notes += [note for note in each.notes if note not in first.notes]
    return [first]


def _start_reader() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    from multiprocessing import parent_process

    def follow() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=follow, daemon=True).start()


def numbered(files: list[LedgerFile]) -> Batch:
    """The files with ids that no earlier run and no other machine has used."""
    return [(file, int.from_bytes(os.urandom(7))) for file in files]


def in_batches(files: Batch, batch_bytes: int) -> Iterator[Batch]:
    """Largest files first, so that no core is left with a long one at the end."""
    batch: Batch = []
    size = 0
    for item in sorted(files, key=lambda item: -item[0].size_bytes):
        batch.append(item)
        size += item[0].size_bytes
        if size >= batch_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def decode_batch(files: Batch, stem: str, span: range | None = None) -> list[Decoded]:
    """Decode files. All their requests go to one file, and each table's cells to one of its own."""
    with open(f"{stem}.jsonl", "wb", 2**18) as target:
        requests = _RequestFile(target)
        return [
            _decode_or_skip(file, span, source_id, requests, f"{stem}-{source_id}.jsonl") for file, source_id in files
        ]


class _RequestFile:
    """`absent` are the fields that none of its requests has."""

    def __init__(self, target: IO[bytes]) -> None:
        self.target, self.absent = target, {*OFTEN_ABSENT, "tags"}

    def write(self, requests: list[Request], source_id: int) -> None:
        for request in requests:
            request.source_id = source_id
        if self.absent and not _none_has(requests, *self.absent):
            self.absent &= {name for name in self.absent if _none_has(requests, name)}
        self.target.write(_encoder.encode_lines(requests))


def _none_has(requests: list[Request], *fields: str) -> bool:
    values = attrgetter(*fields)
    return list(map(values, requests)).count(values(Request())) == len(requests)


def _decode_or_skip(
    file: LedgerFile, span: range | None, source_id: int, requests: _RequestFile, cells_path: str
) -> Decoded:
    """Only a file that the user named stops the run."""
    if file.note and file.note.kind != "assumed":
        return Decoded(file, source_id, notes=[file.note])
    # In a folder, such a file would not have been found.
    if file.is_object and not (file.named or has_ledger_name(os.path.basename(file.path)) or begins_like_ledger(file)):
        return Decoded(file, source_id)
    source = Source(file)
    try:
        return _decode(source, span, source_id, requests, cells_path)
    except CachecostError as error:
        if file.named:
            raise
        if span:
            raise WholeFileNeededError from error
        cuts = [note for note in source.notes if note.kind == "cut"]
        return Decoded(file, source_id, notes=[] if _is_empty(source) else [skipped(source, error), *cuts])


def _is_empty(source: Source) -> bool:
    """Langfuse exports a window in which nothing happened, too."""
    with suppress(CachecostError):
        if is_window(source.file.label):
            return next(source.rows(), None) is None and not source.notes
    return not source.file.size_bytes


def _decode(source: Source, span: range | None, source_id: int, requests: _RequestFile, cells_path: str) -> Decoded:
    file = source.file
    if not source.plain and ends_inside_frame(file):
        # While Codex compresses a rollout, both forms exist.
        if not file.named and os.path.exists(file.path.removesuffix(".zst")) and file.path.endswith(".zst"):
            return Decoded(file, source_id)
        source.note("it is cut off, and only its whole blocks were read.", "cut")
    found = detect(source)
    decoded = Decoded(file, source_id, container=source.container, table=source.table, notes=source.notes)
    source.span = span
    if isinstance(found, FirstRows):
        from_folders = folder_columns(file)
        first_rows = [from_folders | row for row in found.rows] if from_folders else found.rows
        table.check_paths(file, first_rows)
        decoded.preset = preset_of(first_rows[0])
        decoded.format = decoded.preset.name if decoded.preset else table.NAME
        decoded.sample = table.sample_of(file, first_rows, source.container, decoded.preset)
        decoded.cells = None if found.nested else _as_it_lies(source, found.rows, cells_path)
        if not decoded.cells:
            source.need_whole_file()
            rows = unnested(source.rows()) if found.nested else source.rows()
            decoded.cells = write_cells(file, rows, decoded.sample, cells_path)
        return decoded
    # In these formats no row depends on another.
    if found not in (GENERIC_FORMAT, litellm):
        source.need_whole_file()
    decoded.format, decoded.counting = found.NAME, found.COUNTING
    decoded.rows_paths, decoded.absent = [requests.target.name], requests.absent
    for chunk in in_chunks(with_folder_columns(found.read(source), file)):
        requests.write(chunk, source_id)
    return decoded


def _as_it_lies(source: Source, sample: list[Record], dump_path: str) -> Cells | None:
    """The quick way into a table, if it has one."""
    file = source.file
    if source.container == "parquet":
        return Cells("parquet", file.path)
    if source.container == "json" or not source.plain:
        return None
    if source.container == "sqlite":
        names = dump_table(file, source.table or "", sample, dump_path)
        return Cells("arrays", dump_path, names) if names else None
    return plain_csv(file, layout_of(file)) if source.container == "csv" else plain_json(file, source.span)
