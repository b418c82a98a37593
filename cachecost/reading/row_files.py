"""Decoded files as row files: Parquet files of clean rows, which is all that later steps read."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import duckdb
import msgspec
from msgspec.structs import replace

from cachecost.engine.database import PARQUET_OPTIONS, Database, cannot_write, file_list, parquet
from cachecost.engine.graph import Graph
from cachecost.engine.queries import literal, number_list
from cachecost.errors import CachecostError, NotALedgerError, UndecidedError
from cachecost.formats.columns import FIELDS
from cachecost.formats.skipped import skipped
from cachecost.formats.source import Source
from cachecost.formats.table import (
    NAME,
    Columns,
    Sample,
    TablePlan,
    dots_in,
    map_columns,
    may_hold_usage,
    pooled,
)
from cachecost.labels import is_column_name
from cachecost.reading.cells import has_filler_rows
from cachecost.reading.conventions import settle
from cachecost.reading.decode import OFTEN_ABSENT, Decoded
from cachecost.reading.recounting import recount
from cachecost.reading.screening import screen
from cachecost.reading.table_rows import Tables, take_care
from cachecost.records import NATIVE, NATIVE_COLUMNS, NATIVE_TYPES, Note, StagedFile

_UNREADABLE = (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.NotImplementedException)
_REQUEST_COLUMNS = dict.fromkeys((*NATIVE_COLUMNS, "problem"), "varchar") | {
    "tags": "map(varchar, varchar)",
    "source_id": "bigint",
    "line": "bigint",
    "copies": "integer",
}


def write_row_files(
    database: Database, decoded: list[Decoded], folder: Path, *, has_all: bool = True
) -> list[StagedFile]:
    """Write the files' rows under `folder`. Tables with the same columns are judged and read together.

    A file that was met in a folder and cannot be read is skipped. Unless it `has_all` the files, others may settle it.
    """
    groups: dict[object, list[Decoded]] = defaultdict(list)
    for each in decoded:
        fields = each.sample and frozenset(each.sample.fields())
        options = msgspec.json.encode(each.file.options)
        shape = each.sample and (each.format, each.container)
        groups[each.format is None, fields, shape, options].append(each)
    staged: list[StagedFile] = []
    for files in groups.values():
        while files:
            # The names sort alike in each run, and so give the same row ids.
            row_file = str(folder / f"{len(staged):07}-{uuid4().hex}.parquet")
            try:
                staged += _written(database, files, row_file) if files[0].format else [_staged(each) for each in files]
                break
            except (NotALedgerError, UndecidedError) as error:
                undecided = error.source_ids if isinstance(error, UndecidedError) else None
                at_fault = [each for each in files if not undecided or each.source_id in undecided]
                if (undecided is not None and not has_all) or any(each.file.named for each in at_fault):
                    raise
                staged += [_skipped(each, error, at_fault[0].file.label) for each in at_fault]
                files = [each for each in files if each not in at_fault]
    return staged


def _written(database: Database, files: list[Decoded], row_file: str) -> list[StagedFile]:
    try:
        proved = (_write_table if files[0].sample else _write_requests)(database, files, row_file)
        daily, running = recount(database, files, row_file)
    except (*_UNREADABLE, duckdb.IOException) as error:
        reason = str(error).splitlines()[0][:200]
        if "write" in reason.partition('"')[0].lower():
            raise cannot_write(reason) from error
        raise CachecostError(f"cannot read {files[0].file.label}: {reason}", "Check that it is whole.") from error
    # A running total depends on the one before it, in whichever file that stands.
    together = f"{proved}{hash(frozenset(running))}"
    staged = [_staged(each, row_file, together if each.source_id in running else proved) for each in files]
    return [replace(each, daily_origins=[each.origin]) if each.source_id in daily else each for each in staged]


def _staged(file: Decoded, row_file: str | None = None, proved: str = "") -> StagedFile:
    return StagedFile(
        *(file.file, file.source_id, row_file, file.format, file.counting, file.container, file.table),
        notes=file.notes + file.shared_notes,
        proved=proved,
        columns=file.columns,
        shared_notes=file.shared_notes,
        first_line=file.cells.first_line if file.cells else 0,
    )


def _skipped(file: Decoded, error: CachecostError, named: str) -> StagedFile:
    source = Source(file.file)
    source.table = file.table
    own = CachecostError(error.message.replace(named, file.file.label, 1), error.hint)
    return _staged(Decoded(file.file, file.source_id, notes=[skipped(source, own)]), proved="skipped")


def merge_row_files(database: Database, files: list[StagedFile], folder: Path) -> str:
    """A new row file that holds only these files' rows."""
    row_file = str(folder / f"{uuid4().hex}.parquet")
    rows = f"from {parquet(sorted({each.row_file or '' for each in files}))} where {_from_sources(files)}"
    database.execute(f"copy ({rows}) to {literal(row_file)} ({PARQUET_OPTIONS})")
    return row_file


def _from_sources(files: list[Decoded] | list[StagedFile]) -> str:
    return f"source_id in (select unnest({number_list([each.source_id for each in files])}))"


def _write_requests(database: Database, files: list[Decoded], row_file: str) -> str:
    paths = sorted({path for each in files for path in each.rows_paths})
    absent = sorted(set.intersection(*(each.absent for each in files)))
    columns = ", ".join(f"{name}: {literal(kind)}" for name, kind in _REQUEST_COLUMNS.items() if name not in absent)
    nulls = [*absent, "uncached_tokens", "cache_write_short_tokens"]
    rows = f"""
        select
            * replace (coalesce(copies, 1) as copies, coalesce(line, 0) as line),
            {", ".join(f"null::{_REQUEST_COLUMNS.get(name, 'varchar')} as {name}" for name in nulls)}
        from read_json(
            {file_list(paths)}, format = 'newline_delimited', hive_partitioning = false, columns = {{{columns}}},
            maximum_object_size = 2000000
        )
        where {_from_sources(files)}"""
    _copy(database, files, row_file, rows, files[0].file.options.date_order, None, absent)
    return ""


def _write_table(database: Database, files: list[Decoded], row_file: str) -> str:
    """DuckDB may find only halfway that a file is not plain."""
    try:
        proved = _write_rows(Tables(database, files), row_file)
        if not (odd := list(_odd_csv_files(database, files, row_file))):
            return proved
    except (*_UNREADABLE, UnicodeDecodeError):
        odd = files
    for each in odd:
        take_care(database, each)
    return _write_rows(Tables(database, files), row_file)


def _odd_csv_files(database: Database, files: list[Decoded], row_file: str) -> Iterator[Decoded]:
    """Those to read again: their rows are not their lines, or late rows show what the dots in counts mean."""
    if files[0].container != "csv":
        return
    counts = "count(*), count(problem) > 0 or min(copies) = 0, bool_or(problem like '% whole number %')"
    query = f"select source_id, ({counts}) from {parquet([row_file])} group by source_id"
    found = dict(database.execute(query).fetchall())
    for each in files:
        assert each.cells and each.sample
        rows, has_unused, has_bad_counts = found.get(each.source_id, (0, False, False))
        dots = each.sample.dots_group_thousands
        if has_bad_counts and dots is None:
            each.sample.dots_group_thousands = dots_in(
                each.file, each.cells.names, Source(each.file).records(), each.preset
            )
        if each.sample.dots_group_thousands != dots or (
            each.cells.kind == "csv"
            and (rows != each.cells.lines or (has_unused and has_filler_rows(each.file, each.cells)))
        ):
            yield each


def _write_rows(tables: Tables, row_file: str) -> str:
    database, files = tables.database, tables.files
    sample = pooled([each.sample for each in files if each.sample])
    file = files[0].file
    flat = {path[0] for path in sample.paths if len(path) == 1}.difference(sample.containers)
    for name in tables.names:
        if name not in flat and may_hold_usage(name):
            sample.paths = list(dict.fromkeys([*sample.paths, *tables.nested_paths(name)]))
    columns = map_columns(file, tables.names, sample, files[0].preset)
    convention = settle(tables, file, columns, sample)
    if files[0].preset:
        dots = literal(sample.dots_group_thousands)
        convention.overrides |= {field: sql.replace("$dots", dots) for field, sql in files[0].preset.overrides.items()}
    notes = [*(Note("assumed", message) for message in convention.notes), *_overlooked(columns, sample)]
    plan = TablePlan(columns, sample.dots_group_thousands, convention.overrides, convention.date_order)
    absent = [name for name in OFTEN_ABSENT if name not in (*columns.fields, *convention.overrides)]
    if not columns.tags:
        absent.append("tags")
    _copy(database, files, row_file, tables.raw_rows(plan), plan.date_order, plan.dots_group_thousands, absent)
    read_from = {field: columns.name(field) for field in FIELDS if field in columns.fields}
    native = any(read_from.get(field) == field for field in ("sent_tokens", "uncached_tokens"))
    for each in files:
        each.counting, each.columns = convention.counting, read_from
        each.format = NATIVE if native and each.format == NAME else each.format
        each.notes += _withheld(columns.withheld)
    files[0].shared_notes = notes
    outcome = convention.overrides, convention.date_order, sample.dots_group_thousands
    return str(outcome) if convention.proved or sample.dots_group_thousands is not None else ""


def _overlooked(columns: Columns, sample: Sample) -> Iterator[Note]:
    """Notes on unused columns that look as if they matter, and on how numbers were read."""
    used = {path for tries in columns.fields.values() for summed in tries for path in summed}
    names = [".".join(path) for path in dict.fromkeys([*columns.tags, *sample.paths]) if path not in used]
    unused = [name for name in names if "cach" in name.lower() and not re.search("cost|usd|price", name.lower())]
    writes = [name for name in unused if re.search("writ|creat", name.lower())]
    for kind, found in (("read", [name for name in unused if name not in writes]), ("write", writes)):
        if found and not any(field.startswith(f"cache_{kind}") for field in columns.fields):
            yield Note(
                "assumed",
                f"no column was taken for cache {kind}s. If {' or '.join(found[:5])} holds them, give"
                f" --map cache_{kind}_tokens=COLUMN.",
            )
    if sample.dots_group_thousands:
        yield Note("assumed", "dots in token counts were read as grouping thousands: 12.000 is twelve thousand.")


def _withheld(names: list[str]) -> list[Note]:
    return [Note("withheld", name) for name in names if is_column_name(name)]


def _copy(
    database: Database,
    files: list[Decoded],
    row_file: str,
    raw_rows: str,
    date_order: str | None,
    dots: bool | None,
    absent: list[str],
) -> None:
    """Write rows as a row file. Most have only labels, and the others are written once more."""

    def write(rows: str, path: str) -> None:
        wanted = f"* exclude ({', '.join(absent)})" if absent else "*"
        database.execute(f"copy (select {wanted} from ({rows})) to {literal(path)} ({PARQUET_OPTIONS})")

    model, draft = files[0].file.options.default_model, f"{row_file}.draft"
    graph = Graph(database, {"raw_rows": raw_rows})
    write(graph.sql("clean_rows", default_model=model, date_order=date_order, dots=dots), draft)
    nulls = "".join(f", null::{NATIVE_TYPES[name]} as {name}" for name in absent)
    rows = f"select *, source_id::varchar as file_key{nulls} from {parquet([draft])}"
    found = screen(database, rows, has_tags="tags" not in absent)
    if found.changes_rows:
        write(found.screened(), row_file)
        os.remove(draft)
    else:
        os.replace(draft, row_file)
    for each in files:
        each.notes = [note for note in each.notes if note.kind != "withheld"]
        each.notes += _withheld(sorted(found.withheld[str(each.source_id)]))
