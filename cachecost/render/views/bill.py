"""`bill` as a document."""

from collections.abc import Iterator
from decimal import Decimal

from cachecost.amounts import key_cells, money, number, percent, segment
from cachecost.render.data import records_of
from cachecost.render.document import Block, Paragraph, Table, View
from cachecost.render.views.invoice import invoice_blocks
from cachecost.render.views.report import LIST_PRICES, MOST_GROUPS, WHOLE_BILL, title, unpriced
from cachecost.results.bill import Bill, Driver, GroupChange
from cachecost.results.group_order import kept, time_of
from cachecost.results.invoice import Gap
from cachecost.results.report import Totals

# What a driver is called when it raised the bill, and when it lowered it.
_NAMES = {
    "requests": ("more requests", "fewer requests"),
    "prompt_size": ("longer prompts", "shorter prompts"),
    "output_size": ("longer replies", "shorter replies"),
    "model_mix": ("dearer models", "cheaper models"),
    "price": ("higher prices", "lower prices"),
    "misses": ("more misses", "fewer misses"),
}
_NOTABLE_UNPRICED_SHARE = 0.01
_HALF_A_CENT = Decimal("0.005")


def view(bill: Bill) -> View:
    blocks: list[Block] = [
        title(bill.window, bill.input),
        *unpriced(bill.pricing, bill.totals.unpriced_requests),
        _sides(bill),
        headline(bill),
        *drivers(bill),
        *_groups(bill.groups if bill.previous else []),
        Paragraph(WHOLE_BILL if bill.includes_output else LIST_PRICES, "quiet"),
        _month(bill),
        *(invoice_blocks(bill.invoice) if bill.invoice else ()),
    ]
    return View(blocks, records_of(bill.invoice.gaps, Gap) if bill.invoice else records_of(bill.drivers, Driver))


def _sides(bill: Bill) -> Table:
    def column(totals: Totals) -> list[str]:
        return [
            *map(number, (totals.requests, totals.sent_tokens, totals.output_tokens)),
            percent(totals.reuse_share),
            money(totals.cost_usd),
            money(totals.output_usd, "unknown"),
            money(totals.total_usd, "unknown"),
        ]

    names = ("requests", "tokens sent", "output tokens", "reuse", "cost of tokens sent", "cost of output", "total")
    part = " (part)" if any(each.code == "window_running" for each in bill.notices) else ""
    sides = [(bill.previous_window, bill.previous), (bill.window, bill.totals)]
    shown = {
        f"to {window.last_day}{part}" if totals is bill.previous else "this window": totals for window, totals in sides
    }
    columns = {name: column(totals) for name, totals in shown.items() if totals}
    return Table(("", *columns), list(zip(names, *columns.values(), strict=True)), "l" + "r" * len(columns))


def signed(usd: Decimal | None) -> str:
    return "+" + money(usd) if usd and usd > 0 else money(usd, "-")


def driver_name(driver: Driver) -> str:
    raised, lowered = _NAMES[driver.driver]
    name = lowered if driver.usd < 0 else raised
    return name.replace("requests", driver.unit) if driver.unit == "priced requests" else name


def notable(bill: Bill) -> list[Driver]:
    """Those that would not show as nothing beside the largest."""
    least = min(_HALF_A_CENT, abs(bill.drivers[0].usd) / 100) if bill.drivers else 0
    return [each for each in bill.drivers if abs(each.usd) > max(least, Decimal("1e-8"))]


def headline(bill: Bill) -> Paragraph:
    subject = "The bill" if bill.includes_output else "The cost of the tokens sent"
    if caveat := _left_out(bill):
        subject = f"The priced part of {subject.lower()}"
    if bill.change_usd is None or bill.previous is None:
        lack, days = "priced request" if bill.previous else "request", bill.previous_window
        return Paragraph(f"There is no {lack} from {days.first_day} to {days.last_day} to compare with.")
    caveat += "".join(f" {each.message}" for each in bill.notices if each.code == "short_ledger")
    if not (moved := notable(bill)):
        return Paragraph(f"{subject} did not change.{caveat}")
    before = bill.previous.total_usd if bill.includes_output else bill.previous.cost_usd
    share = f" ({percent(abs(bill.change_usd) / before)})" if before else ""
    verb = "rose" if bill.change_usd > 0 else "fell"
    change = f"{verb} by {money(abs(bill.change_usd))}{share}" if bill.change_usd else "stayed the same"
    tone = "" if not bill.change_usd else "bad" if bill.change_usd > 0 else "good"
    # A rise is not explained by a fall, however large.
    cause = next((each for each in moved if each.usd * bill.change_usd > 0), moved[0])
    against = "" if cause is moved[0] else f" Against it: {driver_name(moved[0])}, {signed(moved[0].usd)}."
    return Paragraph(f"{subject} {change}.{caveat} Largest driver: {sentence(cause)}.{against}", "" if caveat else tone)


def _left_out(bill: Bill) -> str:
    """A move to a model with no price would else pass for a smaller bill."""
    sides = [bill.previous, bill.totals] if bill.previous else []
    if not any(side.unpriced_requests > (side.requests or 0) * _NOTABLE_UNPRICED_SHARE for side in sides):
        return ""
    before, after = (side.unpriced_requests for side in sides)
    return f" The whole is unknown: unpriced requests numbered {before:,} before, and {after:,} now."


def sentence(driver: Driver) -> str:
    """`longer replies, +$40.44, in team=search, since 2026-09-17`."""
    since = [f"since {driver.since}"] if driver.since else []
    return ", ".join([driver_name(driver), signed(driver.usd), *_place(driver), *since])


def drivers(bill: Bill) -> Iterator[Table]:
    rows = [
        (driver_name(each), signed(each.usd), str(each.since or ""), "; ".join([*_measure(each), *_place(each)]))
        for each in notable(bill)
    ]
    if rows:
        yield Table(("driver", "change", "since", "by how much, and where"), rows, "frfl")


def _place(driver: Driver) -> list[str]:
    return [f"in {segment(driver.segment)}"] if driver.segment else []


def _measure(driver: Driver) -> Iterator[str]:
    before, after = driver.before, driver.after
    if before is None or after is None:
        return
    # An average over unlike traffic can move against the dollars.
    falls = driver.driver == "misses"
    if driver.driver != "model_mix" and (after - before) * float(driver.usd) * (-1 if falls else 1) <= 0:
        return
    if driver.driver == "price":
        yield f"{after:.2f} times the rates"
    elif driver.driver == "model_mix" and "model" in driver.segment:
        yield f"from {percent(before)} to {percent(after)} of requests"
    elif falls or driver.unit == "output share":
        yield f"{driver.unit} from {percent(before)} to {percent(after)}"
    elif driver.driver != "model_mix":
        yield f"from {number(before)} to {number(after)} {driver.unit}"


def _groups(rows: list[GroupChange]) -> Iterator[Block]:
    fields = list(rows[0].key) if rows else []
    if len(rows) > 1 and time_of(rows[0].key):
        # A day lies in one window, and did not change from nothing.
        spans = [
            (*key_cells(row.key), *("" if usd == 0 else money(usd, "-") for usd in (row.previous_usd, row.total_usd)))
            for row in kept(rows, MOST_GROUPS)
        ]
        yield Table((*fields, "before", "now"), spans, "l" * len(fields) + "rr")
    elif len(rows) > 1:
        cells = [
            (*key_cells(row.key), money(row.previous_usd, "-"), money(row.total_usd, "-"), signed(row.change_usd))
            for row in kept(rows, MOST_GROUPS)
        ]
        yield Table((*fields, "before", "now", "change"), cells, "l" * len(fields) + "rrr")
    if len(rows) > MOST_GROUPS:
        yield Paragraph(f"And {len(rows) - MOST_GROUPS:,} more; --json lists them all.", "quiet")


def _month(bill: Bill) -> Paragraph:
    month = bill.month
    days = "the last day" if month.pace_days == 1 else f"the last {month.pace_days} days"
    without = "" if bill.includes_output else ", without output"
    if any(side.unpriced_requests for side in (bill.totals, bill.previous) if side):
        without += " or unpriced requests" if without else ", without unpriced requests"
    return Paragraph(
        f"{month.first_day:%B %Y} so far{without}: {money(month.so_far_usd, 'unknown')}. At the pace of"
        f" {days}, a month costs {money(month.pace_usd, 'an unknown amount')}."
    )
