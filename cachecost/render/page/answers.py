"""The three cards of the first screen: what was saved, what is still lost, and what to do first."""

from dataclasses import dataclass

from cachecost.amounts import counted, money, percent
from cachecost.render.page.markup import prose, text
from cachecost.render.page.money_charts import CAUSES
from cachecost.render.page.prompt import doubt, gain, unmended
from cachecost.render.views import advice as advice_view
from cachecost.render.views.bodies import gains
from cachecost.render.views.report import proviso
from cachecost.results.bodies import Layout
from cachecost.results.misses import Misses
from cachecost.results.page import Page
from cachecost.results.report import Report

_LOST = "Still lost to misses"
_FIRST = "Do first"
_NO_PRICE = "No request has a known price."
_LONGEST_TITLE = 110


@dataclass(frozen=True)
class _Card:
    """`link` is the text of a link to the advice."""

    name: str
    answer: str
    detail: str
    tone: str = ""
    link: str = ""


def cards(page: Page) -> str:
    if page.report:
        found = [_saved(page.report), _lost(page.report, page.misses)]
    else:
        assert page.layout
        found = [_replayed(page.layout), _lost_to_order(page.layout)]
    return "".join(map(_card, [*found, _first(page)]))


def _card(card: _Card) -> str:
    link = f' <a href="#advice">{text(card.link)}</a>' if card.link else ""
    return (
        f'<div class="card {card.tone}"><h2>{text(card.name)}</h2>'
        f"<strong>{text(card.answer, _LONGEST_TITLE)}</strong><p>{prose(card.detail)}{link}</p></div>"
    )


def _lack(report: Report) -> str:
    if report.totals.reuse_share is None:
        return "No cache counts are recorded."
    return _NO_PRICE if report.totals.cost_usd is None else "The ledger holds totals only."


def _saved(report: Report) -> _Card:
    totals = report.totals
    if totals.reuse_share is None:
        return _Card("The cache saved", "unknown", _lack(report))
    if totals.saved_usd is None:
        return _Card("The cache served", percent(totals.reuse_share), f"That is of the tokens sent. {_NO_PRICE}")
    detail = (
        f"The requests cost {money(totals.cost_usd)}, against {money(totals.no_reuse_cost_usd)} with no reuse"
        f"{proviso(report.pricing)}. The provider had already seen {percent(totals.reuse_share)} of the tokens."
    )
    if totals.saved_usd < 0:
        return _Card("The cache cost", money(-totals.saved_usd), detail, "lost")
    return _Card("The cache saved", money(totals.saved_usd), detail, "saved")


def _lost(report: Report, misses: Misses | None) -> _Card:
    lost, cost, nothing = report.lost, report.totals.cost_usd, "The cache read all that there was to reuse."
    if lost and cost and lost.largest_cause:
        detail = f"That is {percent(lost.lost_usd / cost)} of the cost. The largest cause is {lost.largest_cause},"
        detail += f" at {money(lost.largest_cause_usd)}: {CAUSES[lost.largest_cause]}."
        return _Card(_LOST, money(lost.lost_usd), detail, "lost")
    if lost:
        return _Card(_LOST, money(0), nothing)
    if not misses:
        return _Card(_LOST, "unknown", _lack(report))
    if not (tokens := sum(each.repaid_tokens for each in misses.causes)):
        return _Card(_LOST, "0 tokens", nothing)
    largest = max(misses.causes, key=lambda each: each.repaid_tokens).cause
    detail = f"They were paid for again. The largest cause is {largest}: {CAUSES[largest]}."
    return _Card(_LOST, counted(tokens, "token"), detail, "lost")


def _replayed(layout: Layout) -> _Card:
    cost = _NO_PRICE if layout.cost_usd is None else f"They cost about {money(layout.cost_usd)}."
    detail = f"That is of the tokens sent, replayed: responses are missing from the log. {cost}"
    return _Card("The cache would serve", percent(layout.reuse_share), detail)


def _lost_to_order(layout: Layout) -> _Card:
    name = "Still lost to the prompt's layout"
    if gains(layout):
        share = percent(layout.predicted_reuse_share - layout.reuse_share)
        amount = f"about {money(layout.saved_usd)}" if layout.saved_usd else f"{share} of the tokens"
        return _Card(name, amount, f"A better one {gain(layout)}.", "lost")
    if reason := doubt(layout):
        return _Card(name, "unknown", reason)
    return _Card(name, "nothing", "No other order would have reused more.")


def _first(page: Page) -> _Card:
    advice, layout = page.advice, page.layout
    if advice and advice.advice:
        item, more = advice.advice[0], len(advice.advice) - 1
        worth = advice_view.worth(item.saved_usd, item.saved_usd_per_month, item.estimate)
        link = "See how" + (f", and {counted(more, 'more change')}" if more else "")
        lost = page.report.lost if page.report else None
        is_beyond = lost and (item.saved_usd or 0) > lost.lost_usd
        beyond = " That is more than misses lost, as it cuts other costs too." if is_beyond else ""
        return _Card(_FIRST, item.title, f"Saves {worth}.{beyond}", "action", link)
    if layout and not advice and gains(layout):
        title = f'Move "{layout.culprits[0].block}"' if layout.culprits else "Mark what stays the same for caching"
        return _Card(_FIRST, title, f"That {gain(layout)}.", "action", "See where")
    if layout and not page.report and (reason := doubt(layout)):
        return _Card(_FIRST, "unknown", reason)
    if layout and not page.report and (found := unmended(layout)):
        return _Card(_FIRST, *found, "action")
    if advice:
        answer, _, reason = (said := advice_view.no_advice(advice)).text.partition(": ")
        tone = "action saved" if said.tone == "good" else "action"
        return _Card(_FIRST, answer, reason[:1].upper() + reason[1:], tone, "See what was weighed")
    if page.report and (page.report.totals.reuse_share is None or not page.misses):
        return _Card(_FIRST, "Log each request's cache counts", f"{_lack(page.report)} Advice needs them.", "action")
    return _Card(_FIRST, "Give the models' prices", "Advice goes by dollars: add --prices FILE.", "action")
