"""From segments to the `requests` view. Rows stay in their Parquet files, so memory does not grow with them."""

from itertools import islice

from cachecost.formats.files.streams import numbered_lines
from cachecost.records import NATIVE_TYPES, StagedFile
from cachecost.results.common import RejectedRow
from cachecost.store.database import Database, file_list, literal

# The bits from 48 up tell histories and a cluster's batches apart.
ROW_ID = "(file_index::bigint << 34) + file_row_number as row_id"


def stage(database: Database, files: list[StagedFile]) -> None:
    """Define `requests`: the files' valid rows, each request once."""
    define_stored_rows(database, files)
    deduplicate(database, any(each.parts for each in files))
    define_requests(database, has_gateway_sessions(database, files))


def define_stored_rows(database: Database, files: list[StagedFile]) -> None:
    """Define `stored_rows`. `origin` is the path of the file that first held a row."""
    read = [each for each in files if each.segment and not each.parts]
    selects = [_segment_rows(database, read)] if read else []
    for number, history in enumerate((each for each in files if each.parts), 1):
        selects.append(
            f"select * replace (row_id + ({number}::bigint << 48) as row_id), {literal(history.name)} as source,"
            " 1 as copies, null::varchar as problem, true as line_is_position"
            f" from ({history_rows(history.parts)})"
        )
    database.execute(f"create view stored_rows as {' union all by name '.join(selects)}")


def _segment_rows(database: Database, files: list[StagedFile]) -> str:
    """A segment may lack some columns, and may still hold rows of files that are gone."""
    database.load(
        "sources",
        {"source_id": "bigint", "source": "varchar", "format": "varchar", "origin": "varchar"},
        [
            {"source_id": each.source_id, "source": each.name, "format": each.format, "origin": each.origin}
            for each in files
        ],
    )
    paths = file_list(sorted({each.segment or "" for each in files}))
    segments = f"read_parquet({paths}, union_by_name = true, hive_partitioning = false)"
    present = {row["column_name"] for row in database.fetch(f"describe from {segments}")}
    natives = (name if name in present else f"null::{kind} as {name}" for name, kind in NATIVE_TYPES.items())
    return f"""
        select
            {ROW_ID}, {", ".join(natives)}, source, format, origin, null::bigint as occurrence, copies, problem,
            segments.line is null as line_is_position, coalesce(segments.line, file_row_number) as line
        from {segments} as segments
        inner join sources using (source_id)"""


def history_rows(parts: list[str]) -> str:
    """A query for the rows of a history's files."""
    return (
        f"select {ROW_ID}, * replace (make_timestamp(epoch_us(timestamp)) as timestamp)"
        f" from read_parquet({file_list(parts)}, hive_partitioning = false)"
    )


def deduplicate(database: Database, has_history: bool) -> None:
    """Define `distinct_requests` over `stored_rows`."""
    valid = "select * exclude (problem, copies) from stored_rows where problem is null and copies > 0"
    if has_history:
        database.define("identity_of")
        database.execute(f"create view candidate_rows as {valid}")
        database.table("staging/identities")
        database.table("staging/restated_rows")
        database.execute("drop table identities; drop view candidate_rows")
        valid += " and row_id not in (from restated_rows)"
    database.execute(f"create view valid_rows as {valid}")
    if database.table("staging/repeated_ids"):
        database.table("staging/copies")
        database.view("staging/distinct_requests")
    else:
        database.execute("create view distinct_requests as from valid_rows")


def has_gateway_sessions(database: Database, files: list[StagedFile]) -> bool:
    if any(each.parts for each in files):
        return bool(database.fetch("select 1 from stored_rows where format = 'litellm' limit 1"))
    return any(each.format == "litellm" for each in files)


def define_requests(database: Database, gateway_sessions: bool) -> None:
    """Define `requests` over `distinct_requests`."""
    if gateway_sessions:
        database.table("staging/lone_sessions")
        database.view("staging/requests_in_sessions", "requests")
    else:
        database.execute("create view requests as from distinct_requests")


def first_rejected(database: Database, staged: list[StagedFile], most: int) -> list[RejectedRow]:
    """The first rejected rows of `stored_rows`, each with its true line number."""
    files = {each.name: each for each in staged}
    rejected = []
    for row in database.rows("staging/rejected_rows", rows=most):
        line, source = row["line"], files[row["source"]]
        if row["line_is_position"] and source.container == "jsonl":
            filled = (number for number, text in numbered_lines(source.file) if not text.isspace())
            line = next(islice(filled, line - 1, None), line)
        rejected.append(RejectedRow(row["source"], line, row["problem"]))
    return sorted(rejected, key=lambda row: (row.source, row.line))
