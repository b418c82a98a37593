"""Decoded files as segments: Parquet files of clean rows, which is all that later steps read."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import duckdb
import msgspec

from cachecost.errors import CachecostError
from cachecost.formats.columns import FIELDS, normalised
from cachecost.formats.table import NAME, NATIVE, Columns, Sample, field_at, map_columns, may_hold_usage
from cachecost.records import NATIVE_COLUMNS, StagedFile
from cachecost.resources import read_query
from cachecost.store.conventions import settle
from cachecost.store.database import Database, literal
from cachecost.store.decode import Decoded
from cachecost.store.table_rows import Tables, file_list

# Dictionaries for ids and counts would take longer to build than they save.
PARQUET_OPTIONS = "format parquet, compression lz4, dictionary_size_limit 2000, write_bloom_filter false"
_REQUEST_COUNTS = {"requests", "numrequests", "requestcount", "totalrequests", "apirequests", "calls", "apicalls"}
_REQUEST_COLUMNS = dict.fromkeys((*NATIVE_COLUMNS, "problem"), "varchar") | {
    "tags": "map(varchar, varchar)",
    "source_id": "bigint",
    "line": "bigint",
    "copies": "integer",
}


def write_segments(database: Database, decoded: list[Decoded], folder: Path) -> list[StagedFile]:
    """Write the files' rows under `folder`. Tables with the same columns are judged and read together."""
    groups: dict[object, list[Decoded]] = defaultdict(list)
    for each in decoded:
        fields = each.sample and frozenset(path for path in each.sample.paths if field_at(path))
        options = msgspec.json.encode(each.file.options)
        groups[each.format is None, fields, each.sample and (each.format, each.container), options].append(each)
    if any(each.format for each in decoded):
        database.define("to_text", "to_count", "from_number", "from_spelling", "to_time")
    staged = []
    for files in groups.values():
        segment = str(folder / f"{uuid4().hex}.parquet") if files[0].format else None
        try:
            proved = bool(segment) and (_write_table if files[0].sample else _write_requests)(database, files, segment)
        except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException) as error:
            reason = str(error).splitlines()[0][:200]
            raise CachecostError(f"cannot read {files[0].file.label}: {reason}", "Check that it is whole.") from error
        staged += [
            StagedFile(
                e.file, e.source_id, segment, e.format, e.counting, e.container, e.table, e.notes, proved, e.columns
            )
            for e in files
        ]
    return staged


def _write_requests(database: Database, files: list[Decoded], segment: str | None) -> bool:
    paths = sorted({each.rows_path or "" for each in files})
    columns = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in _REQUEST_COLUMNS.items())
    ids = literal([each.source_id for each in files])
    database.execute(f"""
        create or replace view raw_rows as
        select
            * replace (coalesce(copies, 1) as copies, coalesce(line, 0) as line),
            null::varchar as uncached_tokens,
            null::varchar as cache_write_short_tokens
        from read_json(
            {file_list(paths)}, format = 'newline_delimited', hive_partitioning = false, columns = {{{columns}}},
            maximum_object_size = 2000000
        )
        where source_id in (select unnest({ids}))""")
    options = files[0].file.options
    _copy(database, segment, options.default_model, options.date_order, dots=False)
    return False


def _write_table(database: Database, files: list[Decoded], segment: str | None) -> bool:
    samples = [each.sample for each in files if each.sample]
    sample = Sample(
        list(dict.fromkeys(path for each in samples for path in each.paths)),
        list({name for each in samples for name in each.containers}),
        any(each.dots_group_thousands for each in samples),
        any(each.numeric_dates for each in samples),
    )
    file = files[0].file
    tables = Tables(database, files)
    flat = {path[0] for path in sample.paths if len(path) == 1}.difference(sample.containers)
    for name in tables.names:
        if name not in flat and may_hold_usage(name):
            sample.paths = list(dict.fromkeys([*sample.paths, *tables.nested_paths(name)]))
    columns = map_columns(file, tables.names, sample, files[0].preset)
    convention = settle(tables, file, columns, sample)
    if files[0].preset:
        convention.overrides["provider"] = literal(files[0].preset.provider)
    convention.notes += _overlooked(columns, sample)
    if not file.options.only and any(normalised(name) == "parentspanid" for name in tables.names):
        convention.notes.append(
            "its rows are spans, and parent spans may repeat their children's tokens. Keep only the model calls,"
            " as in --only operation_name=chat."
        )
    tables.as_raw_rows(columns, sample.dots_group_thousands, convention.overrides)
    _copy(database, segment, file.options.default_model, convention.date_order, dots=sample.dots_group_thousands)
    read_from = {field: columns.name(field) for field in FIELDS if field in columns.fields}
    native = any(read_from.get(field) == field for field in ("sent_tokens", "uncached_tokens"))
    for each in files:
        each.counting, each.columns = convention.counting, read_from
        each.format = NATIVE if native and each.format == NAME else each.format
    files[0].notes = files[0].notes + convention.notes
    return convention.proved or sample.dots_group_thousands


def _overlooked(columns: Columns, sample: Sample) -> Iterator[str]:
    """Notes on unused columns that look as if they matter, and on how numbers were read."""
    used = {path for tries in columns.fields.values() for summed in tries for path in summed}
    names = [".".join(path) for path in dict.fromkeys([*columns.tags, *sample.paths]) if path not in used]
    unused = [name for name in names if "cach" in name.lower() and not re.search("cost|usd|price", name.lower())]
    writes = [name for name in unused if re.search("writ|creat", name.lower())]
    for kind, found in (("read", [name for name in unused if name not in writes]), ("write", writes)):
        if found and not any(field.startswith(f"cache_{kind}") for field in columns.fields):
            yield (
                f"no column was taken for cache {kind}s. If {' or '.join(found[:5])} holds them, give"
                f" --map cache_{kind}_tokens=COLUMN."
            )
    if sums := [
        name for name in names if normalised(name) in _REQUEST_COUNTS and "bucket_requests" not in columns.fields
    ]:
        yield f"each row was read as one request. If rows are sums, give --map bucket_requests={shlex.quote(sums[0])}."
    if sample.dots_group_thousands:
        yield "dots in token counts were read as grouping thousands: 12.000 is twelve thousand."


def _copy(database: Database, segment: str | None, model: str | None, date_order: str | None, dots: bool) -> None:
    database.execute(
        f"copy ({read_query('staging/clean_rows')}) to {literal(segment)} ({PARQUET_OPTIONS})",
        {"default_model": model, "date_order": date_order, "dots": dots},
    )
