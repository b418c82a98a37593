"""Settling how a table counts and spells: by its column names, else by its values, else by asking."""

import shlex
from dataclasses import dataclass, field

from cachecost.errors import CachecostError
from cachecost.formats.columns import normalised
from cachecost.formats.table import Columns, Sample
from cachecost.records import LedgerFile
from cachecost.store.database import Row
from cachecost.store.table_rows import Tables

_CACHE_FIELDS = (
    "cache_read_tokens",
    "cache_write_tokens",
    "cache_write_short_tokens",
    "cache_write_long_tokens",
)
# Only Anthropic and Bedrock use these names, and both leave the cache out of the input count.
_APART_NAMES = ("cachereadinputtoken", "cachecreationinputtoken", "ephemeral")
_INSIDE_NAMES = ("tokensdetails", "tokendetails", "cachedinputtokens", "inputcachedtokens", "cachedcontent")
# Reads that come within a tenth of this many different input counts, and never pass one, are part of them.
_NEARLY_FULL_SIZES = 10


@dataclass
class Convention:
    """`overrides` are for `Tables.as_raw_rows`. `proved` is set when other rows could change the outcome."""

    counting: str
    overrides: dict[str, str] = field(default_factory=dict)
    date_order: str | None = None
    proved: bool = False
    notes: list[str] = field(default_factory=list)


def settle(tables: Tables, file: LedgerFile, columns: Columns, sample: Sample) -> Convention:
    """How to read the table. Raises when its names and its values both leave that open."""
    stated = next((name for name in ("sent_tokens", "uncached_tokens") if name in columns.fields), None)
    column = columns.name(stated or "input_tokens")
    doubtful = stated != "uncached_tokens" and "sent_tokens" not in file.options.map
    doubtful &= normalised(column) != "senttokens" and any(name in columns.fields for name in _CACHE_FIELDS)
    needs_order = sample.numeric_dates and not file.options.date_order
    evidence: Row = {}
    if doubtful or needs_order:
        tables.as_raw_rows(columns, sample.dots_group_thousands, {} if stated else {"sent_tokens": "input_tokens"})
        (evidence,) = tables.database.rows("staging/table_evidence", dots=sample.dots_group_thousands)
    if doubtful:
        inside, reason = _judge(file, columns, column, evidence, named_inside=stated is not None)
    else:
        inside, reason = (
            stated != "uncached_tokens",
            "as mapped" if stated in file.options.map else "by its name",
        )
    convention = Convention(f"{column} {'includes' if inside else 'leaves out'} the cache ({reason})")
    if not stated:
        convention.overrides = {"sent_tokens" if inside else "uncached_tokens": "input_tokens"}
    elif stated == "sent_tokens" and not inside:
        convention.overrides = {"sent_tokens": "null::varchar", "uncached_tokens": "sent_tokens"}
        convention.notes.append(f"{column} is smaller than the cache counts, so it was read as leaving them out.")
    elif "input_tokens" in columns.fields and (apart := _apart_by_name(columns)) is not None:
        # One table with two providers' rows, each under its own names.
        target = "uncached_tokens" if apart else "sent_tokens"
        convention.overrides = {target: f"coalesce({target}, input_tokens)"}
    if doubtful and not inside and not evidence["rows_reading_more"] and _looks_inside(evidence):
        convention.notes.append(
            f"{column} was read as leaving out the cache, as its name says, but its values look as if they include"
            f" it. If they do, give --map sent_tokens={shlex.quote(column)}."
        )
    convention.date_order = _date_order(file, evidence) if needs_order else file.options.date_order
    convention.proved = bool(evidence)
    return convention


def _apart_by_name(columns: Columns) -> bool | None:
    names = [
        normalised("".join(path)) for name in _CACHE_FIELDS for parts in columns.fields.get(name, []) for path in parts
    ]
    if any(mark in name for name in names for mark in _APART_NAMES):
        return True
    return False if any(mark in name for name in names for mark in _INSIDE_NAMES) else None


def _looks_inside(evidence: Row) -> bool:
    return bool(evidence["nearly_full_sizes"] >= _NEARLY_FULL_SIZES)


def _judge(file: LedgerFile, columns: Columns, column: str, evidence: Row, named_inside: bool) -> tuple[bool, str]:
    """(whether the input count includes the cache, why)."""
    cached, overflowing = evidence["cached_rows"], evidence["overflowing_rows"]
    apart = False if named_inside else _apart_by_name(columns)
    if apart:
        return False, "by the names of the cache columns"
    if not cached:
        return True, "no row has cached tokens"
    # A few overflowing rows are damage, and are rejected. Many are a convention.
    reads_inside = _looks_inside(evidence) and evidence["rows_reading_more"] * 100 <= cached
    many = overflowing * 2 > cached if apart is False else overflowing * 5 >= cached
    if (many and not reads_inside) or evidence["rows_totalled_apart"] * 2 > cached:
        return False, "proved by the data"
    if apart is False and not many:
        return True, "by its name"
    if overflowing * 100 <= cached and (reads_inside or evidence["rows_totalled_inside"] * 2 > cached):
        return True, "proved by the data"
    choices = [
        f"If it does:      --map {shlex.quote(f'sent_tokens={column}')}",
        f"If it does not:  --map {shlex.quote(f'uncached_tokens={column}')}",
    ]
    if overflowing and "cache_write_tokens" in columns.fields:
        with_writes = f"sent_tokens={column}+{columns.name('cache_write_tokens')}"
        choices.append(f"If it includes reads but not writes:  --map {shlex.quote(with_writes)}")
    raise CachecostError(
        f"{file.label}: cannot tell whether {column} includes the cached tokens (OpenAI's count does, Anthropic's"
        " does not)",
        "\n".join(choices),
    )


def _date_order(file: LedgerFile, evidence: Row) -> str:
    day_first, month_first = evidence["day_first_rows"], evidence["month_first_rows"]
    if bool(day_first) == bool(month_first) and evidence["numeric_date"]:
        raise CachecostError(
            f"{file.label}: cannot tell whether the day or the month comes first in {evidence['numeric_date'][:40]}",
            "Give --date-order dmy or --date-order mdy.",
        )
    return "mdy" if month_first else "dmy"
