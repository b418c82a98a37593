"""Adding a ledger's requests to a history."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from cachecost.errors import CachecostError
from cachecost.resources import read_query
from cachecost.store.database import Database, Row, literal
from cachecost.store.history import FORMAT_VERSION, SMALL_BYTES, new_part, pinned_parts, sync_folder
from cachecost.store.ledger import Ledger
from cachecost.store.saving import TEMPORARY_NAME, replacing
from cachecost.store.staging import history_rows

_MOST_SMALL_PARTS = 8
_ABANDONED_SECONDS = 86_400


def add_to_history(ledger: Ledger, folder: Path) -> tuple[Row, Path | None]:
    """Store the selected requests that the history lacks. Returns the row of `history/counts.sql`, and the new file.

    That file is not merged with others if it has doubtful requests, so that deleting it undoes the import.
    """
    database = ledger.database
    database.define("identity_of")
    parts = pinned_parts(folder, database.folder)
    _define_history(database, parts)
    database.execute("create view candidate_rows as from distinct_requests")
    database.view("staging/identities")
    database.table("history/arrivals")
    (counts,) = database.rows("history/counts")
    if not counts["added_requests"] and not counts["updated_requests"]:
        return counts, None
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    database.view("history/new_rows", "part_rows")
    part = _write_part(database, folder)
    if not counts["doubtful_requests"]:
        # The requests are safe by now, and the next import can try again.
        with suppress(CachecostError, OSError):
            _tidy(database, folder)
    return counts, part


def _define_history(database: Database, parts: list[Path]) -> None:
    rows = history_rows(list(map(str, parts))) if parts else "from distinct_requests where false"
    database.execute(f"create or replace view history_rows as {rows}")


def _write_part(database: Database, folder: Path) -> Path:
    content = database.folder / "part.parquet"
    database.execute(
        f"copy ({read_query('history/part')}) to {literal(content)} (format parquet, compression zstd,"
        f" kv_metadata {{cachecost_history_version: '{FORMAT_VERSION}'}})"
    )
    part = new_part(folder, content)
    with replacing(part) as temporary:
        shutil.copyfile(content, temporary)
    sync_folder(folder)
    return part


def _tidy(database: Database, folder: Path) -> None:
    """Merge small files once there are many, and remove what killed imports left half written."""
    for entry in folder.iterdir():
        if TEMPORARY_NAME.fullmatch(entry.name) and time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS:
            entry.unlink()
    small = [part for part in pinned_parts(folder, database.folder) if part.stat().st_size < SMALL_BYTES]
    if len(small) > _MOST_SMALL_PARTS:
        _define_history(database, small)
        database.view("history/merged_rows", "part_rows")
        _write_part(database, folder)
        for part in small:
            (folder / part.name).unlink(missing_ok=True)
