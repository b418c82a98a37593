"""`whatif` as a document."""

from cachecost.amounts import counted, money
from cachecost.render.data import plain
from cachecost.render.document import Block, Paragraph, Table, View
from cachecost.render.views.report import proviso, title, unpriced
from cachecost.results.whatif import WhatIf

_DOLLARS = "Dollars are list prices. A cost is for the tokens sent; a saving also counts the output that changes."


def view(result: WhatIf) -> View:
    bills = [
        ("what they cost", money(result.actual_usd)),
        ("replayed with nothing changed", money(result.replayed_usd)),
    ]
    if result.total_usd is not None:
        bills.append(("with output", money(result.total_usd)))
    legend = "~ marks an estimate. " if any(each.estimate for each in result.scenarios) else ""
    blocks: list[Block] = [
        title(result.window, result.input),
        *unpriced(result.pricing, result.unpriced_requests),
        Table(None, bills, "lr"),
        scenarios(result),
        *(Paragraph(f"No {each.name} replay. {each.reason}") for each in result.declined),
        Paragraph(legend + _DOLLARS, "quiet"),
        Paragraph(best_change(result), "good"),
        Paragraph("`cachecost advise` says which of these are in your hands, and names the settings.", "quiet"),
    ]
    return View(blocks, plain(result.scenarios))


def scenarios(result: WhatIf) -> Table:
    rows = [
        (each.name, ("~" if each.estimate else "") + money(each.cost_usd), money(each.saved_usd), each.description)
        for each in result.scenarios
    ]
    return Table(("scenario", "cost", "saves", ""), rows, "lrrl")


def best_change(result: WhatIf) -> str:
    """The one change that saves most, as a sentence."""
    best = next((each for each in result.scenarios if each.name == result.best), None)
    if best is None:
        return "None of these changes would have saved anything."
    monthly, days = best.saved_usd_per_month, result.pace_days
    if monthly is None or days is None:
        amount = money(best.saved_usd)
    elif days == result.window.days:
        amount = f"{money(monthly)} a month"
    else:
        pace = f"at the pace of the latest {counted(days, 'day')}"
        amount = f"{money(best.saved_usd)}, or {money(monthly)} a month {pace}"
    amount += proviso(result.pricing)
    return f"Best change: {best.name}, which saves {'about ' if best.estimate else ''}{amount}. {best.description}"
