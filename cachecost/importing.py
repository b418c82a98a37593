"""Adding a ledger's requests to a history."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from cachecost.engine.database import Database, Row
from cachecost.engine.graph import Graph
from cachecost.engine.queries import literal
from cachecost.errors import CachecostError
from cachecost.ledger.ledger import Ledger
from cachecost.reading.history_rows import part_contents, readings, screened_rows
from cachecost.saving import TEMPORARY_NAME, replacing
from cachecost.sources.history import FORMAT_VERSION, SMALL_BYTES, new_part, pinned_parts, sync_folder

_MOST_SMALL_PARTS = 8
_ABANDONED_SECONDS = 86_400


def add_to_history(ledger: Ledger, folder: Path) -> Row:
    """Store the selected requests that the history lacks. Returns the row of `import_counts.sql`."""
    database = ledger.graph.database
    arriving, _ = database.table("arriving", ledger.sql("distinct_requests"))
    if parts := list(map(str, pinned_parts(folder, database.folder))):
        rows, _ = screened_rows(database, parts, keep_tags=False)
        stored = (
            "select * replace (row_id + (1::bigint << 62) as row_id), false as is_export, '' as source, 1 as copies,"
            f" null as problem from ({rows})"
        )
    else:
        stored = (
            "select *, '' as content, '' as reading, false as withdrawn, 1 as copies, null as problem"
            f" {arriving} where false"
        )
    given = {
        "live_rows": arriving,
        "history_rows": stored,
        "selected_requests": ledger.sql("selected_requests"),
        "partial_sums": ledger.sql("partial_sums"),
        "needed_steps": "select true as has_history",
        **readings([each for each in ledger.files if each.row_file and not each.parts]),
    }
    graph = Graph(database, given)
    (counts,) = graph.rows("import_counts")
    if counts["added_requests"] or counts["updated_requests"]:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        _write_part(database, folder, graph.sql("new_rows"))
        # The requests are safe by now, and the next import can try again.
        with suppress(CachecostError, OSError):
            _tidy(database, folder)
    return counts


def _write_part(database: Database, folder: Path, rows: str) -> None:
    content = database.folder / "part.parquet"
    database.execute(
        f"copy ({Graph(database, {'part_rows': rows}).sql('history_part')}) to {literal(content)} (format parquet,"
        f" compression zstd, kv_metadata {{cachecost_history_version: '{FORMAT_VERSION}'}})"
    )
    with replacing(new_part(folder, content)) as temporary:
        shutil.copyfile(content, temporary)
    sync_folder(folder)


def _tidy(database: Database, folder: Path) -> None:
    """Merge small files once there are many, and remove what killed imports left half written."""
    for entry in folder.iterdir():
        if TEMPORARY_NAME.fullmatch(entry.name) and time.time() - entry.stat().st_mtime > _ABANDONED_SECONDS:
            entry.unlink()
    small = [part for part in pinned_parts(folder, database.folder) if part.stat().st_size < SMALL_BYTES]
    if len(small) > _MOST_SMALL_PARTS:
        # Imports side by side may have stored a row twice.
        rows = part_contents(database, list(map(str, small)))
        _write_part(database, folder, f"select distinct * exclude (row_id) from ({rows})")
        for part in small:
            (folder / part.name).unlink(missing_ok=True)
