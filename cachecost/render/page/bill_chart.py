"""The drivers of the bill, as a waterfall from the window before to this one."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from cachecost.amounts import money, segment
from cachecost.render.document import Paragraph, Table
from cachecost.render.page.figure import Chart, axis, dollars, hover, row_bars, rows_axis, rows_height
from cachecost.render.views import bill as bill_view
from cachecost.results.bill import Bill, Driver
from cachecost.results.common import Period


def _days(window: Period) -> str:
    return str(window.last_day) if window.days == 1 else f"{window.first_day} to {window.last_day}"


def _where(driver: Driver) -> str:
    where = [segment(driver.segment)] if driver.segment else []
    return ", ".join([*where, f"since {driver.since}"] if driver.since else where)


def drivers(bill: Bill) -> Iterator[Chart]:
    if bill.previous is None:
        return
    before, after = (side.total_usd if bill.includes_output else side.cost_usd for side in (bill.previous, bill.totals))
    if before is None or after is None:
        return
    # With the rises first, no step goes below zero.
    moved = sorted(bill_view.notable(bill), key=lambda each: each.usd < 0)
    starts = list(accumulate((each.usd for each in moved), initial=before))
    # (name, dollars, colour, where and when)
    steps = [
        ("the window before", before, "cost", _days(bill.previous_window)),
        *((bill_view.driver_name(each), each.usd, "lost" if each.usd > 0 else "saved", _where(each)) for each in moved),
        ("this window", after, "cost", _days(bill.window)),
    ]
    names, amounts, colours, notes = zip(*steps, strict=True)
    shown = [money(before), *(bill_view.signed(each.usd) for each in moved), money(after)]
    rows = list(zip(names, shown, notes, strict=True))
    # A fall is drawn from its lower end, so that its label stands on the right like the others.
    base = [0.0, *(float(min(ends)) for ends in pairwise(starts)), 0.0]
    lengths = [float(abs(usd)) for usd in amounts]
    highest = float(max(*starts, after))
    subject = "The whole bill" if bill.includes_output else "The cost of the tokens sent"
    yield Chart(
        bill_view.headline(bill).text.rstrip("."),
        f"{subject} for {_days(bill.window)}, against {_days(bill.previous_window)}. The steps add up to the change.",
        [row_bars("USD", list(colours), [hover(*row) for row in rows], base=base, x=lengths, text=shown)],
        {
            "xaxis": axis("USD", **dollars(highest), range=[0, highest * 1.3 or 1]),
            "yaxis": rows_axis(list(names)),
        },
        Table(("", "dollars", "where and when"), rows, "frl"),
        rows_height(len(steps)),
        [Paragraph(each.message, "quiet") for each in bill.notices if each.code == "window_running"],
    )
