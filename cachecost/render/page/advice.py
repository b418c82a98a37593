"""The section that says what to change: each item of `advise`, the text to move, and what was declined."""

from collections.abc import Iterator

from cachecost.render.document import Heading, Paragraph, Table
from cachecost.render.page import prompt
from cachecost.render.page.figure import Group, Part
from cachecost.render.views import advice as advice_view
from cachecost.render.views.bodies import gains
from cachecost.results.page import Page

_COMMANDS = "Each saving is replayed by itself. Give each command the ledgers and prices that this page was made from"


def section(page: Page) -> Iterator[Part]:
    advice, layout = page.advice, page.layout
    # Without counts, only the layout is weighed, so having no advice does not prove that all is well.
    unsettled = layout and not page.report and (prompt.doubt(layout) or prompt.unmended(layout))
    if advice and (advice.advice or not unsettled):
        yield advice_view.headline(advice)
    if advice and advice.advice:
        for number, item in enumerate(advice.advice, 1):
            yield Group("item", list(advice_view.item_blocks(number, item)))
        yield Paragraph(_COMMANDS + (", and real names for the stand-ins." if page.anonymized else "."), "quiet")
    if layout and prompt_is_advised(page):
        yield from prompt.moves(layout, page.anonymized)
    if advice:
        yield Heading("Weighed and declined")
        yield Table(None, [(each.action, each.reason) for each in advice.declined], "fl")


def prompt_is_advised(page: Page) -> bool:
    """Without prices there is no advice, and any gain counts."""
    if not page.layout or not (gains(page.layout) or page.layout.holds):
        return False
    return not page.advice or any(
        "block" in each.segment or (each.action == "add_mark" and page.layout.saved_usd) for each in page.advice.advice
    )
