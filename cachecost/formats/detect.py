"""Recognising a file's format by its shape."""

from itertools import islice

from msgspec import Struct

from cachecost.counts import FILLED_INPUT_SHARE
from cachecost.errors import BadRowError, CachecostError, NotALedgerError, OwnOutputError
from cachecost.formats import cost_export, table
from cachecost.formats.bodies import USAGE_KEYS
from cachecost.formats.columns import TOKEN_FIELDS, normalised
from cachecost.formats.cost_export import CostExportError
from cachecost.formats.exports import PRESETS, preset_of
from cachecost.formats.files import Record
from cachecost.formats.frameworks import restated
from cachecost.formats.nesting import Part, rows_in
from cachecost.formats.registry import DATABASE_FORMATS, GENERIC_FORMAT, RECORD_FORMATS, Format
from cachecost.formats.source import Source
from cachecost.formats.usage import counted_apart, shows_cache
from cachecost.formats.values import dig, mapping
from cachecost.formats.wrappers import find_body, names_a_framework
from cachecost.records import NATIVE

SAMPLE_ROWS = 1000
SEARCHED_ROWS = 20_000
_SEARCHED_INSIDE = 200
_FEWEST_FULL = 5
# What `report` and `conversation` give as CSV, any result as JSON, and a baseline.
_OWN_OUTPUTS = (
    {"reuse_share", "near_full_share", "no_reuse_cost_usd"},
    {"largest_sent_tokens", "reuse_share", "lost_usd"},
    {"schema_version", "notices"},
    {"cachecost_baseline"},
)
_TABLE_NAMES = (table.NAME, NATIVE, *(preset.name for preset in PRESETS))


class FirstRows(Struct):
    """A table's first rows. If `nested`, they were taken from inside its records."""

    rows: list[Record]
    nested: bool = False


def format_names() -> list[str]:
    """What `--input-format` accepts."""
    return sorted({*_TABLE_NAMES, *(each.NAME for each in (*RECORD_FORMATS, *DATABASE_FORMATS, GENERIC_FORMAT))})


def detect(source: Source) -> Format | FirstRows:
    """The file's format or, for a table, its first rows."""
    wanted = source.file.options.input_format
    if source.container == "sqlite":
        return _detect_database(source)
    for each in (*RECORD_FORMATS, GENERIC_FORMAT):
        if wanted == each.NAME:
            return each
    return _detect_records(source)


def _detect_records(source: Source, *, as_table: bool = False) -> Format | FirstRows:
    options = source.file.options
    as_table = as_table or options.input_format in _TABLE_NAMES or any(field in TOKEN_FIELDS for field in options.map)
    insists = options.input_format or "bucket_requests" in options.map
    sample: list[Record] = []
    parts: list[Part | None] = []
    names: dict[str, None] = {}
    apart: list[tuple[int, int]] = []
    responses = tabular = 0
    cache_in_response = of_framework = False
    for number, (_, record) in enumerate(islice(source.rows(), SEARCHED_ROWS)):
        if not isinstance(record, dict):
            continue
        if not insists and any(marks <= record.keys() for marks in _OWN_OUTPUTS):
            raise OwnOutputError(
                f"{source.file.label} is a result that cachecost gave, not a ledger", "Name the logs that it came from."
            )
        if not number and not insists and cost_export.is_cost_export(source, record):
            raise CostExportError(
                f"{source.file.label} is a provider's cost export: it has dollars, and no requests",
                "Hold a ledger against it with `cachecost bill LEDGER --invoice FILE`.",
            )
        # A mapping on the command line is for the home-grown files among the ledgers.
        claims = [] if options.input_format else [each for each in RECORD_FORMATS if each.matches(record)]
        if len(claims) > 1:
            raise CachecostError(
                f"{source.file.label} could be {' or '.join(each.NAME for each in claims)}",
                f"Choose with --input-format {claims[0].NAME} or --input-format {claims[1].NAME}.",
            )
        if claims:
            return claims[0]
        if number < _SEARCHED_INSIDE and source.container in ("json", "jsonl") and not responses:
            parts.append(_inside(source, record))
        if not as_table and not tabular and _is_response(record):
            responses += 1
            cache_in_response = cache_in_response or _shows_cache(record)
            usage = mapping(find_body(record), *USAGE_KEYS)
            of_framework = of_framework or names_a_framework(tuple(usage))
            apart.append(counted_apart(usage))
            if responses >= (20 if cache_in_response else SAMPLE_ROWS):
                break
        elif as_table or tabular or table.matches(record) or preset_of(record):
            tabular += 1
            sample.append({name: _short(value) for name, value in record.items()})
            if tabular == SAMPLE_ROWS:
                break
        elif len(names) < 100:
            names |= dict.fromkeys([*record, *map(".".join, table.paths_in(record))])
    if _may_hold_cache(apart):
        return _detect_records(source, as_table=True)
    # Usage with no cache counts fits any provider's shape, so it leaves the choice to the rows that have them.
    fits_responses = responses and (cache_in_response or not any(map(table.has_cache_counts, sample)))
    nests = [part for part in parts if part]
    if fits_responses and (of_framework or not any(part.sums for part in nests)):
        return GENERIC_FORMAT
    if nests:
        return _nested(source, nests)
    if not sample and not names and (cut := [note.message for note in source.notes if note.kind == "cut"]):
        raise NotALedgerError(f"{source.file.label} is not a ledger: {cut[0]}", "Mend its JSON.")
    if not sample:
        raise table.no_token_column(source.file, names)
    return FirstRows(sample)


def _inside(source: Source, record: Record) -> Part | None:
    """The rows inside a record, unless it is one itself."""
    mapped = (column for field, column in source.file.options.map.items() if field in TOKEN_FIELDS)
    if not any(isinstance(value, dict | list) for value in record.values()) or any(
        dig(record, column.partition("+")[0]) is not None for column in mapped
    ):
        return None
    try:
        part = rows_in(record)
    except BadRowError as error:
        if _is_response(record):
            return None
        raise NotALedgerError(f"{source.file.label}: {error}", "Save the one to read as a file of its own.") from None
    return part if part.rows and part.rows[0] is not record else None


def _may_hold_cache(apart: list[tuple[int, int]]) -> bool:
    """Whether cache counts of many sizes just fill inputs that should leave them out. A table's reader settles that."""
    full = {cached for cached, rest in apart if cached >= rest * FILLED_INPUT_SHARE}
    return len(full) >= _FEWEST_FULL and all(cached <= rest for cached, rest in apart)


def _nested(source: Source, nests: list[Part]) -> FirstRows:
    rows = [row for part in nests for row in part.rows][:SAMPLE_ROWS]
    # Tools keep such tallies beside their logs.
    if not source.file.named and not any(part.detail()[1] for part in nests):
        raise NotALedgerError(
            f"{source.file.label} holds counts with no dates, which may restate other files", "Name it to read it."
        )
    if any(part.sums for part in nests):
        source.note("each row is one model's or one day's share of a total", "sums")
    return FirstRows([{name: _short(value) for name, value in row.items()} for row in rows], nested=True)


def _is_response(record: Record) -> bool:
    """A cache count in no provider's place is the logger's own, and only a table's reader settles how it counts."""
    return GENERIC_FORMAT.matches(record) and (_shows_cache(record) or not table.has_cache_counts(record))


def _shows_cache(record: Record) -> bool:
    body = find_body(record)
    usage = restated(body, mapping(body, *USAGE_KEYS))
    return "cach" in str(usage).lower() and ("choices" in body or shows_cache(usage))


def _short(value: object) -> object:
    """A sample needs names and numbers; it would otherwise hold a thousand prompts."""
    if isinstance(value, list):
        return value[:2]
    return value[:100] if isinstance(value, str) and value[:1] not in "{[" else value


def _detect_database(source: Source) -> Format | FirstRows:
    from cachecost.formats.files.sqlite_records import list_tables

    file = source.file
    tables = list_tables(file)
    wanted = file.options.input_format
    for each in DATABASE_FORMATS:
        if wanted in (None, each.NAME) and not source.table and each.matches_tables(tables):
            return each
    if source.table:
        spelled = {name.lower(): name for name in (*list_tables(file, "view"), *tables)}
        if source.table.lower() not in spelled:
            raise CachecostError(f"{file.label} has no table {source.table}", f"Its tables: {', '.join(tables)}")
        source.table = spelled[source.table.lower()]
        return _detect_records(source)
    fitting = {}
    for name, columns in tables.items():
        source.table = name
        known = set(map(normalised, columns))
        mapped = (column.partition("+")[0] for column in file.options.map.values() if column)
        if all({normalised(column), normalised(column.partition(".")[0])} & known for column in mapped):
            try:
                fitting[name] = _detect_records(source)
            except NotALedgerError:
                continue
    if not fitting:
        raise NotALedgerError(
            f"{file.label} has no table with requests and token counts. Its tables: {', '.join(tables) or 'none'}",
            "Try --table NAME with --map sent_tokens=COLUMN.",
        )
    # A table with token columns of its own outranks one that only mentions tokens inside some JSON.
    own = {name: found for name, found in fitting.items() if table.matches(dict.fromkeys(tables[name], 0))}
    fitting = own or fitting
    if len(fitting) > 1:
        raise CachecostError(
            f"{file.label} has several tables that could be the ledger: {', '.join(fitting)}",
            f"Choose one, as in --table {next(iter(fitting))}.",
        )
    ((source.table, found),) = fitting.items()
    return found
