"""The page itself: the answer first, then each section."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from string import Template

from cachecost import __version__
from cachecost.amounts import counted, first_few, period
from cachecost.render.document import Block, Code, Heading, Paragraph, Table
from cachecost.render.markdown import notice_blocks
from cachecost.render.page import advice, answers, bill_chart, money_charts, prompt, request_charts
from cachecost.render.page.figure import Part, clipped
from cachecost.render.page.markup import block, text
from cachecost.render.safe_text import printable_command
from cachecost.render.views import report as report_view
from cachecost.render.views.prices import origin
from cachecost.render.views.triggers import triggers
from cachecost.results.page import Page
from cachecost.results.report import Report

_HERE = Path(__file__).parent
_MOST_LISTED = 20
_ADVICE = "What to change"


def to_html(page: Page, command: str, where: Mapping[str, list[str]]) -> str:
    """The whole file. `command` is what made it, and `where` its filters."""
    report, layout = page.report, page.layout
    only = " and ".join(f"{name} is {' or '.join(values) or 'empty'}" for name, values in where.items())
    scope = (f", only where {only}" if only else "") + (", synthetic demo" if page.input.demo else "")
    span = period(report.window) if report else f"In {counted(layout.requests if layout else 0, 'logged request')}"
    sections: dict[str, Sequence[Part]] = {
        _ADVICE: list(advice.section(page)),
        "The prompt's blocks": list(prompt.strips(layout, advice.prompt_is_advised(page))) if layout else [],
        **(_measured(page, report) if report else {}),
        "About these figures": list(_about(page, command)),
    }
    # Importing plotly would take longer than all the rest, and only its script is needed.
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    return Template((_HERE / "page.html").read_text(encoding="utf-8")).substitute(
        period=text(span + scope),
        answers=answers.cards(page),
        caveats="".join(map(block, _caveats(page))),
        sections="\n".join(_section(title, items) for title, items in sections.items() if items),
        style=(_HERE / "page.css").read_text(encoding="utf-8"),
        plotly=(Path(plotly.origin).parent / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
        script=(_HERE / "page.js").read_text(encoding="utf-8"),
    )


def _caveats(page: Page) -> Iterator[Block]:
    if report := page.report:
        yield from report_view.unpriced(report.pricing, report.totals.unpriced_requests)
        yield from report_view.whole_bill(report.totals)
        yield report_view.footer(report.totals, *report.groups, *report.days)
    else:
        yield Paragraph(report_view.LIST_PRICES, "quiet")


def _measured(page: Page, report: Report) -> dict[str, Sequence[Part]]:
    """The sections that need a ledger's counts."""
    misses = page.misses
    return {
        "Regressions": list(_regressions(page)),
        "Why the bill changed": list(bill_chart.drivers(page.bill)) if page.bill else [],
        "Requests measured": [
            report_view.measured(report.totals),
            *report_view.saving(report.totals, report.pricing),
            *map(_upright, report_view.large_requests(report.large)),
        ],
        "Where the money went": [*money_charts.waterfall(report, misses), *triggers(misses.triggers)] if misses else [],
        "Day by day": [*money_charts.by_day(report, page.regressions)],
        "What reuse depends on": [
            *money_charts.by_group(report),
            *([request_charts.by_size(page.sizes, report.large)] if page.sizes else []),
            *([request_charts.by_gap(page.gaps)] if page.gaps else []),
        ],
        "The dearest conversations": [request_charts.turn_by_turn(*each) for each in page.conversations],
        "Other settings, replayed": [money_charts.scenarios(page.whatif)] if page.whatif else [],
    }


def _regressions(page: Page) -> Iterator[Block]:
    if page.regressions:
        yield from (Paragraph(each.message, "bad") for each in page.regressions[:_MOST_LISTED])
        baseline = f"the days before {page.judged_since}" if page.judged_since else "as many days before the window"
        yield Paragraph(f"Held against {baseline}. A month is counted at the pace since each began.", "quiet")


def _section(title: str, items: Sequence[Part]) -> str:
    anchor = ' id="advice"' if title == _ADVICE else ""
    return f"<section{anchor}><h2>{text(title)}</h2>{''.join(map(block, items))}</section>"


def _upright(item: Block) -> Block:
    """A table of one wide row as a list, which fits a phone."""
    if not isinstance(item, Table) or item.header is None:
        return item
    names = [name if " " in name else f"reuse, {name}" for name in item.header]
    return Table(None, list(zip(names, item.rows[0], strict=True))[1:], "lr")


def _about(page: Page, command: str) -> Iterator[Block]:
    read = page.input
    rows = f"{read.loaded_rows:,} loaded, {read.duplicate_rows:,} duplicate, {read.rejected_rows:,} rejected"
    facts = [("read", f"{counted(read.files, 'file')}; rows: {rows}"), ("made by", f"cachecost {__version__}")]
    if window := page.report and page.report.window:
        days = f"{window.first_day} to {window.last_day}, {window.timezone}"
        facts.insert(0, ("window", days if window.days else "everything; no timestamps"))
    yield Table(None, facts, "fl")
    yield Code(printable_command(command))
    yield from notice_blocks(page.notices[:_MOST_LISTED])
    models = defaultdict(list)
    for name, sources in page.prices:
        for source in sources:
            if source.supplies != "cache rules":
                models[origin(source, with_age=False)].append(clipped(name, 50))
    if models:
        yield Heading("Prices")
        listed = [(first_few(names, 4), source) for source, names in models.items()]
        yield Table(("models", "source"), listed[:_MOST_LISTED], "ll")
