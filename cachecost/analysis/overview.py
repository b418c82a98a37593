"""What every analysis first needs to know: the window, what was read, the totals and the caveats."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

from cachecost.amounts import counted
from cachecost.analysis.config_notices import config_notices
from cachecost.analysis.notices import input_notices, pricing_notices, pricing_of, rejected_rows
from cachecost.analysis.pace import Pace, pace_of
from cachecost.engine.database import Row
from cachecost.errors import CachecostError
from cachecost.ledger.ledger import Ledger
from cachecost.results.common import GroupKey, Input, Notice, Period, Pricing

T = TypeVar("T", bound=msgspec.Struct)


@dataclass(frozen=True)
class Overview:
    """`total`, `groups` and `days` are rows of `totals.sql`; the rest, of the queries so named."""

    window: Period
    input: Input
    pricing: Pricing
    notices: list[Notice]
    total: Row
    groups: list[Row]
    days: list[Row]
    caveats: list[Row]
    coverage: list[Row]
    # The first and last day of the whole ledger.
    covered: tuple[date | None, date | None]

    @property
    def pace(self) -> Pace | None:
        """The days that monthly figures go by. None without timestamps."""
        return pace_of((self.window.first_day, self.window.last_day), self.covered)

    def monthly(
        self, usd: Decimal | None, onset: date | None, usd_since: Callable[[date], Decimal | None] | None = None
    ) -> Decimal | None:
        """An amount since `onset`, as a month's. `usd_since` gives its part from a later day on.

        Without that, the amount is spread over the days as the tokens sent are.
        """
        pace = pace_of((onset, self.window.last_day), (self.window.first_day, self.window.last_day), self.covered)
        if not (usd and onset and pace):
            return None
        if usd_since:
            return pace.per_month([(pace.first_day, usd_since(pace.first_day) if onset < pace.first_day else usd)])
        sent = {row["day"]: row["sent_tokens"] for row in self.days if row["day"] >= onset}
        whole = sum(sent.values()) or 1
        return pace.per_month((day, usd * tokens / whole) for day, tokens in sent.items())


def build(kind: type[T], row: Row, /, **given: Any) -> T:
    """A result from the row's columns of the same names."""
    return kind(**{name: row[name] for name in kind.__struct_fields__ if name in row and name not in given}, **given)


def group_key(ledger: Ledger, row: Row) -> GroupKey:
    return dict(zip(ledger.selection.by, row["group_key"], strict=True))


def intake(ledger: Ledger) -> tuple[list[Row], Input, list[Notice]]:
    """The rows of `coverage.sql`, what was read, and how. Raises when no request is selected."""
    coverage = ledger.rows("coverage")
    counts = ledger.rows("source_counts")
    seen, rejected = (sum(row[name] for row in counts) for name in ("seen_rows", "rejected_rows"))
    loaded = sum(row["loaded_rows"] for row in coverage)
    files = sum(bool(each.row_file) for each in ledger.files)
    read = Input(files, seen, loaded, seen - rejected - loaded, rejected, ledger.demo)
    _require_requests(ledger, coverage, read)
    return coverage, read, [*config_notices(ledger), *input_notices(ledger, read, coverage)]


def overview_of(ledger: Ledger) -> Overview:
    """The overview of the selected requests. Raises when there are none."""
    coverage, read, notices = intake(ledger)
    totals = ledger.rows("totals")
    caveats = ledger.rows("caveats")
    days = [row for row in totals if row["level"] == "day" and row["day"]]
    window = ledger.selection.window
    first, last = window.days(
        extreme(min, coverage, "first_selected_time"), extreme(max, coverage, "last_selected_time")
    )
    period = Period(
        first, last, (last - first).days + 1 if first and last else None, len(days) or None, window.zone.key
    )
    earliest, latest = extreme(min, coverage, "first_time"), extreme(max, coverage, "last_time")
    return Overview(
        window=period,
        input=read,
        pricing=pricing_of(ledger.catalog, caveats),
        notices=[*notices, *pricing_notices(ledger.catalog, caveats)],
        total=totals[0],
        groups=[row for row in totals if row["level"] == "group"],
        days=days,
        caveats=caveats,
        coverage=coverage,
        covered=(earliest and window.day_of(earliest), latest and window.day_of(latest)),
    )


def require_prices(cost_usd: Decimal | None, notices: list[Notice]) -> Decimal:
    if cost_usd is None:
        unpriced = [notice.message for notice in notices if notice.code == "unpriced_model"]
        raise CachecostError("no request has a price, so there are no costs to compare", "\n".join(unpriced))
    return cost_usd


def extreme(pick: Any, coverage: list[Row], name: str) -> Any:
    return pick((row[name] for row in coverage if row[name]), default=None)


def _require_requests(ledger: Ledger, coverage: list[Row], read: Input) -> None:
    if read.rejected_rows and not read.loaded_rows:
        examples = "\n".join(map(str, rejected_rows(ledger, 3)))
        raise CachecostError(f"no request could be read: all {read.seen_rows:,} rows were rejected", examples)
    if not read.loaded_rows:
        filtered = any(each.file.options.only for each in ledger.files)
        raise CachecostError(
            f"no request with token counts was found in {counted(read.files, 'file')}",
            "No row passed the --only filter." if filtered else "Name a ledger that has usage, or try --demo.",
        )
    window = ledger.selection.window
    if not any(row["rows_in_window"] for row in coverage):
        first, last = extreme(min, coverage, "first_time"), extreme(max, coverage, "last_time")
        start, end = window.days(None, None)
        asked = " ".join(f"{word} {day}" for word, day in (("from", start), ("to", end)) if day)
        raise CachecostError(
            f"no requests {asked} ({window.zone.key})",
            f"The ledger covers {window.day_of(first)} to {window.day_of(last)}."
            f" Try --until {window.day_of(last)}, or leave out the window options."
            if first
            else "No request has a timestamp. Leave out the window options, or give --map timestamp=COLUMN.",
        )
    if not any(row["selected_rows"] for row in coverage):
        filters = ledger.selection.where
        wanted = " and ".join(f"{name}={' or '.join(values)}" for name, values in filters.items())
        raise CachecostError(
            f"no request has {wanted}", f"See the values with `cachecost report --by {next(iter(filters))}`."
        )
