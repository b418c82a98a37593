"""A history's files as rows, and what ties them to the ledgers at hand."""

import hashlib
import os
from contextlib import suppress
from functools import cache

import msgspec
from msgspec.structs import replace

from cachecost.engine.database import ROW_ID, Database, parquet
from cachecost.engine.graph import Given, Graph
from cachecost.engine.queries import literal
from cachecost.errors import CachecostError
from cachecost.formats.files.streams import open_bytes
from cachecost.labels import without_keys
from cachecost.reading.screening import screen
from cachecost.records import Glance, Note, StagedFile

_HEAD_BYTES = 2**16
# Version 1 lacks these.
_LATER_COLUMNS = (
    "select null::varchar as events, null::varchar as content, null::varchar as reading, null::boolean as withdrawn"
    " where false"
)


def part_contents(database: Database, parts: list[str]) -> str:
    """A query for all that a history's files hold, in the columns of the latest version.

    A path that was stored with a key in it loses that as a live file's does, so that the two still match.
    """
    origins = database.execute(f"select distinct origin from {parquet(parts)} where origin is not null").fetchall()
    keyed = {origin: kept for (origin,) in origins if (kept := without_keys(origin)) != origin}
    mended = f"replace (coalesce(map({literal([*keyed])}, {literal([*keyed.values()])})[origin], origin) as origin)"
    rows = f"select {ROW_ID}, * {mended if keyed else ''} from {parquet(parts)}"
    return (
        "select * replace (make_timestamp(epoch_us(timestamp)) as timestamp, coalesce(withdrawn, false) as withdrawn),"
        f" origin as file_key from ({rows} union all by name {_LATER_COLUMNS})"
    )


def screened_rows(database: Database, parts: list[str], *, keep_tags: bool) -> tuple[str, list[Note]]:
    """(a query for the rows, a note for each stored column that holds more than labels).

    Ids and names are always screened as a ledger's are, or a stored row would not match its line in the log.
    """
    rows = part_contents(database, parts)
    found = screen(database, rows)
    names = {name for by_file in (found.withheld, found.changed) for each in by_file.values() for name in each}
    notes = [Note("withheld", name) for name in sorted({*names, *found.hidden_fields} - {"request_id"})]
    if found.changes_rows:
        return database.table("screened", found.screened(keep_tags=keep_tags))[0], notes
    return f"select * exclude (file_key) from ({rows})", notes


def with_glances(files: list[StagedFile]) -> list[StagedFile]:
    """The files, with a glance at each object among them, while its bytes are at hand."""
    if not any(each.file.is_object for each in files):
        return files
    from cachecost.formats.request_bodies import has_bodies

    return [
        replace(each, glance=Glance(has_bodies(each.file), _content(_head(each)) if _is_mappable(each) else None))
        if each.file.is_object
        else each
        for each in files
    ]


def _is_mappable(staged: StagedFile) -> bool:
    """An agent's requests have ids and take no map, so its thousands of files need not be opened."""
    return bool(staged.columns) or staged.format == "responses"


def readings(files: list[StagedFile]) -> Given:
    """`readings` tell how each file was read and what from, and `same_bytes` where a stored row's file now is."""
    mappable = {each.origin: each for each in files if _is_mappable(each)}

    @cache
    def heads() -> dict[str, bytes | None]:
        """An object has none: it is replaced, and does not grow."""
        return {origin: _head(each) for origin, each in mappable.items() if not each.glance}

    @cache
    def contents() -> dict[str, str | None]:
        return {
            name: each.glance.content if each.glance else _content(heads()[name]) for name, each in mappable.items()
        }

    def how_read(graph: Graph) -> str:
        rows = [
            {"origin": origin, "content": contents().get(origin), "reading": _reading(each)}
            for origin, each in {each.origin: each for each in files}.items()
        ]
        return graph.database.load(dict.fromkeys(("origin", "content", "reading"), "varchar"), rows)

    def same_bytes(graph: Graph) -> str:
        # The tables of one database share its bytes.
        by_content = {contents()[origin]: origin for origin, each in mappable.items() if not each.table}
        rows = []
        for row in graph.rows("stored_contents"):
            head, size = heads().get(row["origin"]), int(row["content"].partition(":")[0])
            start = contents().get(row["origin"]) if head is None else _content(head[:size])
            if live := row["origin"] if start == row["content"] else by_content.get(row["content"]):
                rows.append(row | {"live_origin": live})
        return graph.database.load(dict.fromkeys(("origin", "content", "live_origin"), "varchar"), rows)

    return {"readings": how_read, "same_bytes": same_bytes}


def _head(staged: StagedFile) -> bytes | None:
    """A log's first bytes stay as it grows. Any row of a database can change, so there its times count too."""
    file = staged.file
    with suppress(OSError, CachecostError), open_bytes(file) as stream:
        if staged.container != "sqlite":
            return stream.read(_HEAD_BYTES)
        if file.is_object:
            return f"{file.stamp}".encode() + stream.read(_HEAD_BYTES)
        changed = [os.stat(name).st_mtime_ns for name in (file.path, f"{file.path}-wal") if os.path.exists(name)]
        return f"{file.size_bytes} {changed}".encode() + stream.read(_HEAD_BYTES)
    return None


def _content(head: bytes | None) -> str | None:
    return None if head is None else f"{len(head)}:{hashlib.sha256(head).hexdigest()[:24]}"


def _reading(staged: StagedFile) -> str:
    """A hash of how the rows were read, a colon, and a hash of the filter that chose them."""
    options = staged.file.options
    how = [replace(options, only={}), staged.format, staged.counting.partition(" (")[0], staged.columns]
    parts = (msgspec.json.encode(part, order="sorted") for part in (how, options.only))
    return ":".join(hashlib.sha256(part).hexdigest()[:8] for part in parts)
