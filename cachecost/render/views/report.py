"""`report` as a document."""

from collections.abc import Iterator

from cachecost.amounts import bar, counted, key_cells, money, number, percent, period
from cachecost.render.data import plain
from cachecost.render.document import Block, Heading, Paragraph, Table, View
from cachecost.results.check import Side
from cachecost.results.common import GroupKey, Input, Period, Pricing
from cachecost.results.conversation import Summary
from cachecost.results.group_order import kept, time_of
from cachecost.results.report import Day, Group, Large, Lost, Report, Totals

NOT_RECORDED = "not recorded"
LIST_PRICES = "Dollars are list prices for the tokens sent; output tokens are left out."
WHOLE_BILL = "Dollars are at list prices or those of --prices. A cost is for the tokens sent; a total adds the output."
MOST_GROUPS = 40
MOST_DAYS = 31
_NOTABLE_SHARE = 0.01


def view(report: Report) -> View:
    blocks: list[Block] = [
        title(report.window, report.input),
        *unpriced(report.pricing, report.totals.unpriced_requests),
        measured(report.totals),
        *saving(report.totals, report.pricing),
        *whole_bill(report.totals),
        *lost(report.lost),
        *_unmeasured(report),
        *large_requests(report.large),
        *groups(report.groups),
        *_days(report.days),
        footer(report.totals, *report.groups, *report.days),
    ]
    return View(blocks, plain(report.groups))


def title(window: Period, read: Input) -> Heading:
    return Heading(period(window) + (", synthetic demo" if read.demo else ""))


def measured(totals: Totals) -> Table:
    """The seven lines."""
    rows = [
        ("requests measured", number(totals.requests, NOT_RECORDED)),
        ("tokens sent", number(totals.sent_tokens)),
        ("tokens the provider had already seen", number(totals.cache_read_tokens, NOT_RECORDED)),
        ("that share", percent(totals.reuse_share, NOT_RECORDED)),
        ("requests that reused 99% or more", percent(totals.near_full_share, NOT_RECORDED)),
        ("what they cost", money(totals.cost_usd)),
        ("what they would have cost with no reuse", money(totals.no_reuse_cost_usd)),
    ]
    return Table(None, rows, "lr")


def saving(totals: Totals, pricing: Pricing) -> Iterator[Paragraph]:
    saved = totals.saved_usd
    if saved is not None and totals.reuse_share is not None:
        if saved < 0:
            yield Paragraph(
                f"The cache lost {money(-saved)}{proviso(pricing)}: its writes cost more than its reads saved.", "bad"
            )
        elif saved == 0:
            yield Paragraph("The cache saved nothing.")
        else:
            ratio = totals.cost_ratio
            times = f"{ratio:.{1 if ratio >= 1.1 else 2}f} times less, " if ratio else ""
            yield Paragraph(f"With the cache: {times}{money(saved)} not spent{proviso(pricing)}.", "good")


def whole_bill(totals: Totals) -> Iterator[Paragraph]:
    if totals.total_usd is not None:
        replies = f"{money(totals.output_usd)} for {counted(totals.output_tokens or 0, 'token')} of output"
        yield Paragraph(f"The whole bill: {money(totals.total_usd)}, with {replies}. See `cachecost bill`.")
    elif totals.cost_usd is not None:
        lack = "this ledger has no output counts" if totals.output_tokens is None else "too much output has no price"
        yield Paragraph(f"The whole bill is unknown: {lack}.")


def lost(loss: Lost | None) -> Iterator[Paragraph]:
    if loss and loss.largest_cause:
        largest = f"{loss.largest_cause} {money(loss.largest_cause_usd)}"
        yield Paragraph(f"Lost to misses: {money(loss.lost_usd)}, led by {largest}. See `cachecost misses`.")
    elif loss:
        yield Paragraph("Lost to misses: nothing.")


def _unmeasured(report: Report) -> Iterator[Paragraph]:
    if report.totals.reuse_share is not None and any(each.code == "cache_not_recorded" for each in report.notices):
        yield Paragraph("The shares leave out requests that recorded no cache counts.", "quiet")


def unpriced(pricing: Pricing, requests: int | None = None) -> Iterator[Paragraph]:
    """What the dollars leave out or guess at. It stands before them."""
    if pricing.unpriced_share:
        which = counted(requests, "unpriced request") if requests else "requests with no known price"
        yield Paragraph(f"Dollars leave out {which}, with {percent(pricing.unpriced_share)} of the tokens sent.", "bad")
    if share := pricing.unknown_tier_share:
        text = f"{percent(share)} of the tokens sent have an unknown tier, speed or region, and are priced as standard."
        yield Paragraph(text, "bad")


def proviso(pricing: Pricing) -> str:
    """The words that go with a headline in dollars, if these do not hold for much of the traffic."""
    parts = (
        (pricing.unpriced_share, "{} of the tokens are unpriced, and left out"),
        (pricing.unknown_tier_share, "{} of the tokens are of an unknown tier"),
    )
    said = [text.format(percent(share)) for share, text in parts if share >= _NOTABLE_SHARE]
    return f" ({'; '.join(said)})" if said else ""


def large_requests(large: Large) -> Iterator[Block]:
    threshold = f"more than {large.threshold_tokens:,} tokens"
    if large.requests is None:
        yield Paragraph("This ledger holds totals only, so it cannot give figures for single requests.")
    elif large.requests == 0:
        yield Paragraph(f"No request sent {threshold}.")
    else:
        cost = f", at {percent(large.cost_share)} of the cost" if large.cost_share is not None else ""
        yield Heading(f"{counted(large.requests, 'request')} sent {threshold}{cost}")
        if large.reuse_p50 is not None:
            cells = ("their reuse", *map(percent, large.percentiles.values()), percent(large.near_full_share))
            yield Table(("", *large.percentiles, "reused 99% or more"), [cells], "lrrrrrr")


def groups(rows: list[Group], most: int = MOST_GROUPS) -> Iterator[Block]:
    fields = list(rows[0].key)
    whole = any(row.total_usd is not None for row in rows)
    cells = [
        (
            *key_cells(row.key),
            number(row.requests),
            number(row.sent_tokens),
            percent(row.reuse_share),
            money(row.cost_usd),
            money(row.saved_usd, "-"),
            *([money(row.total_usd, "-")] if whole else []),
        )
        for row in kept(rows, most)
    ]
    figures = ("requests", "tokens sent", "reuse", "cost", "saved", *(["total"] if whole else []))
    yield Table((*fields, *figures), cells, "l" * len(fields) + "r" * len(figures))
    yield from left_off(len(rows) - most, rows[0].key)


def left_off(groups: int, key: GroupKey) -> Iterator[Paragraph]:
    """The line under a list that `kept` has cut by so many groups."""
    if groups > 0:
        which = "earlier" if time_of(key) else "more"
        yield Paragraph(f"And {groups:,} {which}; --format csv lists them all.", "quiet")


def footer(*shown: Totals | Summary | Side) -> Paragraph:
    """What the dollars stand for, in a document that shows these."""
    return Paragraph(WHOLE_BILL if any(each.total_usd is not None for each in shown) else LIST_PRICES, "quiet")


def _days(days: list[Day]) -> Iterator[Block]:
    if len(days) > 1:
        whole = any(day.total_usd is not None for day in days)
        rows = [
            (
                str(day.day),
                percent(day.reuse_share),
                bar(day.reuse_share, 24),
                number(day.requests),
                money(day.cost_usd),
                *([money(day.total_usd, "-")] if whole else []),
            )
            for day in days[-MOST_DAYS:]
        ]
        figures = ("requests", "cost", *(["total"] if whole else []))
        yield Table(("day", "reuse", "", *figures), rows, "lrb" + "r" * len(figures))
    if len(days) > MOST_DAYS:
        yield Paragraph(f"These are the last {MOST_DAYS} days used; --json has them all.", "quiet")
