"""The tasks that read files and bring each conversation's requests together.

Each returns a `Shares`: what the coordinator needs to know, and one bundle for each partition.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from cachecost.cluster.bundles import Bundle, common_lineage, given_by, pack, pooled, split
from cachecost.cluster.job import Job, workspace
from cachecost.engine.database import Database, Row
from cachecost.engine.graph import Given, Graph
from cachecost.errors import CachecostError, UndecidedError
from cachecost.reading.decode import Batch, decode_batch
from cachecost.reading.history_rows import with_glances
from cachecost.reading.row_files import write_row_files
from cachecost.reading.staging import about, stage
from cachecost.records import StagedFile
from cachecost.results.common import EXAMPLES
from cachecost.sources.bucket_fetching import fetch
from cachecost.sources.buckets import copy_path
from cachecost.sources.history import staged_history
from cachecost.sources.packed import contents, outermost

# What the coordinator reads of the rows as they were stored, and of their merging.
OF_BATCHES = ("source_counts", "rejected_rows", "unread_rows")
OF_MERGING = ("copy_facts", "restated_sums")
Shares = tuple[Any, list[Bundle]]
_MOVES = {"home": "ubigint", "new_home": "ubigint"}


@dataclass(frozen=True)
class Reading:
    """What a batch held. `undecided` is set when its rows alone do not tell how to read a table."""

    files: list[StagedFile] = field(default_factory=list)
    checksum: int = 0
    has_pointers: bool = False
    row_facts: Row = field(default_factory=dict)
    undecided: UndecidedError | None = None


def read_files(job: Job, number: int, batch: Batch, has_all: bool = False) -> Shares:
    """A `Reading`, and the files' `stored_rows` shared out by request. A last bundle has `OF_BATCHES`."""
    with workspace(job) as database:
        try:
            decoded = decode_batch(_at_hand(batch, database.folder), str(database.folder / "batch"))
            files = with_glances(write_row_files(database, decoded, database.folder, has_all=has_all))
        except UndecidedError as error:
            return Reading(undecided=error), []
        shares = _by_request(job, database, number, files)
    given = {source_id: file for file, source_id in batch}
    for each in files:
        each.file = given[each.source_id]
    return shares


def _at_hand(batch: Batch, scratch: Path) -> Batch:
    """A worker that cannot see the coordinator's temporary files fetches objects and unpacks archives itself."""
    unseen = (
        outermost(file) for file, _ in batch if (file.size_bytes or file.is_object) and not os.path.exists(file.path)
    )
    outer = [
        replace(file, path=copy_path(file.address, scratch)) if file.is_object else file
        for file in {(file.path, file.options.table): file for file in unseen}.values()
    ]
    fetch(outer, quiet=True)
    own: dict[str, str] = {}
    for file in outer:
        _require(file.path)
        own |= {each.place: each.path for each in contents(file, scratch)}
    return [(replace(file, path=own.get(file.place, file.path)), source_id) for file, source_id in batch]


def read_history(job: Job, number: int, folder: Path, label: str) -> Shares:
    """As `read_files`, for a history."""
    _require(str(folder))
    with workspace(job) as database:
        return _by_request(job, database, number, staged_history(folder, database.folder, label))


def _require(path: str) -> None:
    if not os.path.exists(path):
        raise CachecostError(
            f"a worker cannot find {path}",
            "Ledgers must be on shared storage, under the same path on every machine. So stdin and --demo need"
            " --cluster local.",
        )


def _by_request(job: Job, database: Database, number: int, files: list[StagedFile]) -> Shares:
    if not any(each.row_file for each in files):
        return Reading(files), []
    graph = Graph(database, stage(database, files, labels_only=job.labels_only))
    reading = Reading(files, row_facts=graph.rows("row_facts")[0], **graph.rows("batch_facts")[0])
    shares = split(database, graph.sql("by_request", batch=number), "stored_rows", job.partitions, reading.checksum)
    return reading, [*shares, pack(database, {name: graph.sql(name, rows=EXAMPLES) for name in OF_BATCHES}, 0)]


def merge_copies(job: Job, bundles: list[Bundle], files: list[StagedFile], needed_steps: str, shares: int) -> Shares:
    """A bundle of `OF_MERGING`, and the `counted_requests` shared out by home. Each batch gave so many `shares`."""
    lineage = sum(each.lineage for each in bundles) // shares
    with workspace(job) as database:
        stored = given_by(pooled([Bundle(each.tables, 0) for each in bundles]).tables)
        graph = Graph(database, {**stored, **about(files), "needed_steps": needed_steps})
        found = pack(database, {name: graph.sql(name) for name in OF_MERGING}, 0)
        return found, _by_home(job, database, {"requests": graph.sql("counted_requests")}, lineage)


def drop_lone_sessions(job: Job, bundles: list[Bundle], needed_steps: str) -> Shares:
    """The `requests`, shared out afresh once the session ids that a gateway made up are gone."""
    with workspace(job) as database:
        given = given_by({"counted_requests": pooled(bundles).tables["requests"]})
        return None, _by_home(job, database, {**given, "needed_steps": needed_steps}, common_lineage(bundles))


def move_homes(job: Job, requests: Bundle, moves: list[Row]) -> list[Bundle]:
    """The `requests`, shared out afresh so that homes which continue one another are together."""
    with workspace(job) as database:
        return _by_home(job, database, given_by(requests.tables), requests.lineage, moves)


def _by_home(job: Job, database: Database, given: Given, lineage: int, moves: Sequence[Row] = ()) -> list[Bundle]:
    graph = Graph(database, {**given, "moves": database.load(_MOVES, list(moves))})
    return split(database, graph.sql("by_home"), "requests", job.partitions, lineage)
