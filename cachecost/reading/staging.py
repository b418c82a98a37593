"""Staged files as the relations that the queries start from. Rows stay in their files, so memory does not grow."""

from msgspec.structs import replace

from cachecost.engine.database import ROW_ID, Database, parquet
from cachecost.engine.graph import Given, Graph
from cachecost.engine.queries import literal, one_row
from cachecost.errors import CachecostError
from cachecost.reading.history_rows import readings, screened_rows
from cachecost.records import NATIVE_TYPES, StagedFile


def in_order(staged: list[StagedFile]) -> list[StagedFile]:
    """The files by name, however they were read. Raises if none is a ledger."""
    staged = sorted(_with_pages_joined(staged), key=lambda each: each.name)
    if not any(each.row_file for each in staged):
        reasons = [note.message for each in staged for note in each.notes][:3]
        raise CachecostError(
            f"none of the {len(staged):,} files found can be read as a ledger",
            "\n".join([*reasons, "Name one of the files to see what it lacks."]),
        )
    return staged


def _with_pages_joined(files: list[StagedFile]) -> list[StagedFile]:
    """The files, less the notes that ask for a page which one of them holds."""
    if not (pages := tuple(page for each in files for page in each.noted("page"))):
        return files
    return [replace(each, notes=[note for note in each.notes if not note.message.endswith(pages)]) for each in files]


def stage(database: Database, files: list[StagedFile], *, labels_only: bool) -> Given:
    """`stored_rows`, and what `about` gives. A row's `origin` is the path of the file that first held it.

    Only a history's rows have an `occurrence`. Unless `labels_only`, they keep whatever tags were stored.
    """
    live = [each for each in files if each.row_file and not each.parts]
    selects = [_live_rows(database, live)] if live else []
    for number, history in enumerate((each for each in files if each.parts), 1):
        rows, history.notes = screened_rows(database, history.parts, keep_tags=not labels_only)
        history.daily_origins = [row["origin"] for row in Graph(database, {"kept_rows": rows}).rows("daily_origins")]
        selects.append(
            f"select * replace (row_id + ({number}::bigint << 48) as row_id), {literal(history.name)} as source,"
            f" if(withdrawn, 0, 1) as copies, null::varchar as problem, false as is_export from ({rows})"
        )
    return {"stored_rows": " union all by name ".join(selects), **about(files)}


def about(files: list[StagedFile]) -> Given:
    """What the queries need to know of the files themselves."""
    live = [each for each in files if each.row_file and not each.parts]
    facts: dict[str, object] = {
        "has_history": any(each.parts for each in files),
        "has_several": len(live) > 1,
        "has_export": any(each.is_export for each in live),
    }
    return {"file_facts": one_row(facts), **readings(live)}


def _live_rows(database: Database, files: list[StagedFile]) -> str:
    """A row file may lack some columns, and may still hold rows of files that are gone.

    Where DuckDB read a file itself, its rows have no `line`, and stand in the order of its lines.
    """
    reader = parquet(sorted({each.row_file or "" for each in files}))
    firsts = f"select source_id, min(file_row_number) from {reader} where line is null group by source_id"
    first_positions = dict(database.execute(firsts).fetchall()) if any(each.first_line for each in files) else {}
    sources = database.load(
        dict.fromkeys(("source", "format", "origin"), "varchar")
        | {"source_id": "bigint", "is_export": "boolean", "line_offset": "bigint"},
        [
            {"source_id": each.source_id, "source": each.name, "format": each.format, "origin": each.origin}
            | {"is_export": each.is_export, "line_offset": each.first_line - first_positions.get(each.source_id, 0)}
            for each in files
        ],
    )
    present = database.types(f"from {reader}")
    natives = (name if name in present else f"null::{kind} as {name}" for name, kind in NATIVE_TYPES.items())
    return f"""
        select
            {ROW_ID}, {", ".join(natives)}, source, format, origin, is_export, copies, problem,
            null::bigint as occurrence, null::varchar as content, null::varchar as reading, false as withdrawn,
            coalesce(line, file_row_number + line_offset) as line
        from {reader}
        inner join ({sources}) using (source_id)"""
