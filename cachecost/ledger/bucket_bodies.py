"""The request bodies in a bucket. No body is kept, so what they show is, and as few as will do are fetched again."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import msgspec

from cachecost.engine.database import Row
from cachecost.engine.graph import Given, Graph
from cachecost.engine.queries import PACKAGE
from cachecost.ledger.inputs import ledger_names
from cachecost.ledger.options import LedgerOptions
from cachecost.ledger.partings import COLUMNS, FORMATS_WITH_BODIES
from cachecost.reading.row_cache import MEMO, read_checked, set_folder, unchanged, write_checked
from cachecost.records import LedgerFile, StagedFile
from cachecost.sources.bucket_dates import day_of
from cachecost.sources.bucket_fetching import fetch


def body_logs(files: list[StagedFile]) -> list[LedgerFile]:
    """The files that may hold request bodies."""
    return [each.file for each in files if each.format in FORMATS_WITH_BODIES and not _lacks_bodies(each)]


def _lacks_bodies(staged: StagedFile) -> bool:
    return bool(staged.glance and not staged.glance.has_bodies)


def fetched_for_bodies(files: list[LedgerFile], options: LedgerOptions) -> list[LedgerFile]:
    """The files, at hand, less the objects that an earlier run found to hold no bodies."""
    if options.cache and (objects := [file for file in files if file.is_object]):
        without = {each.file.path for each in unchanged(ledger_names(options), objects) if _lacks_bodies(each)}
        files = [file for file in files if file.path not in without]
    fetch(files)
    return files


def with_object_partings(files: list[StagedFile], options: LedgerOptions) -> Given:
    """As `partings_from`, for files of which some are objects."""

    def load(graph: Graph) -> str:
        from cachecost.ledger.body_sizes import partings

        logs, scratch = body_logs(files), graph.database.folder
        rows = partings([file for file in logs if not file.is_object], options, scratch)
        rows += _object_partings([file for file in logs if file.is_object], options, scratch)
        return graph.database.load(COLUMNS, rows)

    return {"partings": load}


def _object_partings(objects: list[LedgerFile], options: LedgerOptions, scratch: Path) -> list[Row]:
    """The rows of `partings`. A dated folder's bodies are held against their own day's and the day's before.

    So a new day needs two days fetched, and not the window, and its rows are the same whenever they are worked out.
    """
    from cachecost.ledger.body_sizes import partings

    # These rows are kept, so they name a place in the request and never a heading of its prompt.
    options = replace(options, labels_only=True)
    by_day = defaultdict(list)
    for file in objects:
        by_day[f"{date:%Y-%m-%d}" if (date := day_of(file.address)) else ""].append(file)
    before = {later: by_day[earlier] for earlier, later in pairwise(sorted(filter(None, by_day)))}
    walks = {day: sorted(before.get(day, []) + own, key=lambda file: file.label) for day, own in by_day.items()}
    memos = _Memos(options)
    found = {day: memos.get(day, files) for day, files in walks.items()}
    stale = [day for day, rows in found.items() if rows is None]
    fetch(file for day in stale for file in walks[day])
    for day in stale:
        labels = {file.label for file in by_day[day]}
        found[day] = rows = [row for row in partings(walks[day], options, scratch) if row["source"] in labels]
        memos.put(day, walks[day], rows)
    return [row for rows in found.values() for row in rows or ()]


class _Memos:
    """Each day's rows, in the row cache, with a hash of all that they were worked out from."""

    def __init__(self, options: LedgerOptions) -> None:
        self.folder = set_folder(ledger_names(options)) if options.cache else None
        prices = options.price_file.read_bytes() if options.price_file else b""
        program = [file for name in ("ledger", "catalog", "prefix", "formats") for file in _files(PACKAGE / name)]
        self.settings = sha256(repr(program).encode() + prices).digest()

    def _key(self, files: list[LedgerFile]) -> bytes:
        versions = [(file.label, file.size_bytes, file.stamp, file.options) for file in files]
        return sha256(self.settings + msgspec.json.encode(versions)).digest()

    def get(self, day: str, files: list[LedgerFile]) -> list[Row] | None:
        if self.folder:
            with suppress(OSError, ValueError):
                path, key = self.folder / f"{MEMO}{day}", self._key(files)
                if (content := read_checked(path)).startswith(key):
                    os.utime(path)
                    return list(msgspec.json.decode(content.removeprefix(key)))
        return None

    def put(self, day: str, files: list[LedgerFile], rows: list[Row]) -> None:
        if self.folder:
            with suppress(OSError):
                write_checked(self.folder / f"{MEMO}{day}", self._key(files) + msgspec.json.encode(rows))


def _files(folder: Path) -> list[tuple[int, int]]:
    statuses = (path.stat() for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    return [(each.st_size, each.st_mtime_ns) for each in statuses]
