"""The charts of days, groups, causes and scenarios."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate

from cachecost.amounts import counted, key_cells, moment, money, number, percent, segment
from cachecost.render.document import Heading, Paragraph, Table
from cachecost.render.page.figure import (
    SHARE,
    Chart,
    Json,
    amount,
    axis,
    bars,
    dollars,
    hover,
    points,
    row_bars,
    rows_axis,
    rows_height,
    rules,
)
from cachecost.render.views import misses as misses_view
from cachecost.render.views import report as report_view
from cachecost.render.views import whatif as whatif_view
from cachecost.results.check import Finding
from cachecost.results.group_order import kept, time_of
from cachecost.results.misses import Misses
from cachecost.results.report import Day, Report
from cachecost.results.whatif import WhatIf

# For a reader who has not seen the manual.
CAUSES = {
    "tail": "a few tokens at the end of the reusable part were not read",
    "compaction": "the conversation was summarized, and began again",
    "model_switch": "the conversation went on under another model",
    "expired": "the conversation stood idle for longer than the cache lasts",
    "concurrent": "a request was sent before its cache entry was ready",
    "not_cached": "the request before did not write its tokens to the cache",
    "prefix_changed": "something early in the prompt changed",
    "unknown": "the ledger does not tell why the cache missed",
}
_MOST_DAYS = 400
_MOST_DAY_TICKS = 5
_MOST_BARS = 15
_MOST_PATTERNS = 8
_MOST_ROWS = 250


def _day_layout(days: list[Day], regressions: list[Finding], y: Json) -> Json:
    """The days used stand side by side, so that a ledger with long gaps still fills its chart."""
    dates = [day.day for day in days]
    onsets = sorted({dates.index(each.onset) for each in regressions if each.onset in dates})
    marks: list[tuple[object, str]] = [(onset, "" if index else "regression") for index, onset in enumerate(onsets)]
    ticks = list(range(len(days)))[:: -(-len(days) // _MOST_DAY_TICKS)]
    form = "{0:%b} {0.day}<br>{0.year}" if dates[0].year < dates[-1].year else "{0:%b} {0.day}"
    names = [form.format(dates[tick]) for tick in ticks]
    pad = max(0.6, (7 - len(days)) / 2)
    x = {
        "tickvals": ticks,
        "ticktext": names,
        "range": [-pad, len(days) - 1 + pad],
        "tickangle": 0,
        "showgrid": False,
        "zeroline": False,
    }
    return {"xaxis": x, "yaxis": y} | rules(marks, "lost")


def by_day(report: Report, regressions: list[Finding]) -> Iterator[Chart]:
    days = report.days[-_MOST_DAYS:]
    if not days:
        return
    x = list(range(len(days)))
    clock = f"Days are in {report.window.timezone}."
    if (days[-1].day - days[0].day).days >= len(days):
        clock += " Those with no requests are left out."
    if len(days) < len(report.days):
        clock += f" These are the last {len(days)}."
    if report.totals.cost_usd is not None:
        hovers = [
            hover(
                str(day.day),
                f"cost {money(day.cost_usd)}",
                f"with no reuse {money(day.no_reuse_cost_usd)}",
                "" if day.total_usd is None else f"total, with output {money(day.total_usd)}",
            )
            for day in days
        ]
        highest = max(usd or 0 for day in days for usd in (day.cost_usd, day.no_reuse_cost_usd))
        whole = ("output", "total") if any(day.total_usd is not None for day in days) else ()
        no_reuse_usd = [amount(day.no_reuse_cost_usd) for day in days]
        dearest = max(days, key=lambda day: day.cost_usd or 0)
        yield Chart(
            f"The dearest day, {dearest.day}, cost {money(dearest.cost_usd)}"
            f" against {money(dearest.no_reuse_cost_usd)} with no reuse",
            f"What the tokens sent cost each day, in front of what they would have cost. {clock}",
            [
                bars("with no reuse", "no-reuse", hovers, x=x, y=no_reuse_usd, width=0.8),
                bars("cost", "cost", hovers, x=x, y=[amount(day.cost_usd) for day in days], width=0.55),
            ],
            _day_layout(days, regressions, axis("USD per day", **dollars(highest))) | {"barmode": "overlay"},
            Table(
                ("day", "requests", "cost", "with no reuse", "saved", *whole),
                [
                    (
                        str(day.day),
                        number(day.requests),
                        *map(money, (day.cost_usd, day.no_reuse_cost_usd, day.saved_usd)),
                        *(money(usd, "-") for usd in (day.output_usd, day.total_usd) if whole),
                    )
                    for day in days
                ],
                "frrrr" + "r" * len(whole),
            ),
        )
    if measured := [day for day in days if day.reuse_share is not None]:
        lowest = min(measured, key=lambda day: day.reuse_share or 0)
        hovers = [
            hover(str(day.day), f"reuse {percent(day.reuse_share)}", f"{day.sent_tokens:,} tokens sent") for day in days
        ]
        onset = min((each.onset for each in regressions if each.onset), default=None)
        yield Chart(
            (f"A regression began on {onset}; reuse was" if onset else "Reuse was")
            + f" {'lowest at ' if len(measured) > 1 else ''}{percent(lowest.reuse_share)} on {lowest.day}",
            f"The share of tokens that the provider had already seen. {clock}",
            [points("reuse", "read", hovers, x=x, y=[day.reuse_share for day in days])],
            _day_layout(days, regressions, axis("reuse", **SHARE)),
            Table(
                ("day", "tokens sent", "already seen", "reuse"),
                [
                    (str(day.day), number(day.sent_tokens), number(day.cache_read_tokens), percent(day.reuse_share))
                    for day in days
                ],
                "frrr",
            ),
        )


def by_group(report: Report) -> Iterator[Chart]:
    groups = kept([group for group in report.groups if group.reuse_share is not None], _MOST_BARS)
    if not groups:
        return
    lowest = min(groups, key=lambda group: group.reuse_share or 0)
    table, *_ = report_view.groups(report.groups, _MOST_ROWS)
    assert isinstance(table, Table)
    counts = " with cache counts" if any(each.reuse_share is None for each in report.groups[: len(groups) + 1]) else ""
    first, order, rest = (
        ("latest", "in time order", "earliest") if time_of(lowest.key) else ("dearest", "dearest first", "cheapest")
    )
    among = f"Of the {len(groups)} {first}{counts}, " if 1 < len(groups) < len(report.groups) else ""
    verb = "reused least:" if len(groups) > 1 else "reused"
    more = len(report.groups) - _MOST_ROWS
    shares = [each.reuse_share for each in groups]
    hovers = [
        hover(segment(each.key), f"reuse {percent(each.reuse_share)}", f"cost {money(each.cost_usd)}")
        for each in groups
    ]
    yield Chart(
        f"{among}{segment(lowest.key)} {verb} {percent(lowest.reuse_share)}",
        f"Reuse by {' and '.join(lowest.key)}, {order}.",
        [row_bars("reuse", "read", hovers, x=shares, text=list(map(percent, shares)))],
        {
            "xaxis": axis("reuse", tickformat=".0%", range=[0, 1.02]),
            "yaxis": rows_axis([", ".join(key_cells(each.key)) for each in groups]),
        },
        table,
        rows_height(len(groups)),
        [Paragraph(f"The table leaves out the {more:,} {rest}.", "quiet")] if more > 0 else [],
    )


def waterfall(report: Report, misses: Misses) -> Iterator[Chart]:
    no_reuse, floor, cost = report.totals.no_reuse_cost_usd, misses.floor_usd, misses.cost_usd
    if no_reuse is None or floor is None or cost is None:
        return
    causes = [(each.cause, each.lost_usd) for each in misses.causes if each.lost_usd]
    starts = accumulate((usd for _, usd in causes), initial=floor)
    steps: list[tuple[str, Decimal | int, Decimal, str]] = [
        ("with no reuse", 0, no_reuse, "no-reuse"),
        ("a perfect cache", no_reuse, floor - no_reuse, "saved" if floor <= no_reuse else "lost"),
        ("floor", 0, floor, "cost"),
        *((name, start, usd, "lost") for (name, usd), start in zip(causes, starts, strict=False)),
        ("their cost", 0, cost, "cost"),
    ]
    shown = [f"+{money(usd)}" if colour == "lost" and usd > 0 else money(usd) for _, _, usd, colour in steps]
    counts = {each.cause: (percent(each.cost_share), number(each.requests)) for each in misses.causes}
    rows = [
        (name, text, *counts.get(name, ("", "")), CAUSES.get(name, ""))
        for (name, *_), text in zip(steps, shown, strict=True)
    ]
    patterns = [
        Paragraph(
            f"{each.pattern} in {segment(each.segment)},"
            f" since {moment(each.first_seen, report.window.timezone, '%Y-%m-%d')},"
            f" lost {money(each.lost_usd, 'an unpriced amount')}. {each.meaning}"
        )
        for each in misses.patterns[:_MOST_PATTERNS]
        if each.lost_usd != 0
    ]
    yield Chart(
        f"Misses added {money(misses.lost_usd)} to a floor of {money(floor)}, led by {causes[0][0]}"
        if causes
        else f"The cost, {money(cost)}, is at its floor",
        "The floor is what the same requests would have cost had every reusable token been read.",
        [
            row_bars(
                "USD",
                [colour for *_, colour in steps],
                [hover(name, text, meaning) for name, text, _, _, meaning in rows],
                base=[float(start) for _, start, _, _ in steps],
                x=[float(usd) for _, _, usd, _ in steps],
                text=shown,
            )
        ],
        {
            "xaxis": axis("USD", **dollars(max(no_reuse, cost)), range=[0, float(max(no_reuse, cost)) * 1.15 or 1]),
            "yaxis": rows_axis([step[0] for step in steps]),
        },
        Table(("", "dollars", "of the cost", "requests", ""), rows, "frrrl"),
        rows_height(len(steps)),
        [*misses_view.remedies(misses.causes), *([Heading("Patterns")] if patterns else []), *patterns],
    )


def scenarios(whatif: WhatIf) -> Chart:
    # What the cache saves as a whole would dwarf the rest.
    drawn = [each for each in whatif.scenarios if each.name != "no-cache" or each.saved_usd >= 0]
    cheaper = sum(each.saved_usd > 0 for each in whatif.scenarios)
    amounts = [float(each.saved_usd) for each in drawn]
    low, high = min(0, *amounts), max(0, *amounts)
    margin = (high - low) * 0.6 or 1
    hovers = [
        hover(
            each.name,
            f"costs {'about ' if each.estimate else ''}{money(each.cost_usd)}",
            f"saves {money(each.saved_usd)}",
        )
        for each in drawn
    ]
    return Chart(
        f"{cheaper} of {counted(len(whatif.scenarios), 'setting')} would have cost less"
        if cheaper
        else "No replayed setting would have cost less",
        f"Each is replayed on all the traffic, which costs {money(whatif.replayed_usd)} with nothing changed. The"
        " advice at the top has those that are worth making, and where."
        " In the table, ~ marks an estimate.",
        [row_bars("saves", ["saved" if usd > 0 else "lost" for usd in amounts], hovers, x=amounts)],
        {
            # Right of zero, where a narrow chart has room beside a loss.
            "annotations": [
                {"x": max(usd, 0), "y": row, "text": money(each.saved_usd), "xanchor": "left", "showarrow": False}
                for row, (each, usd) in enumerate(zip(drawn, amounts, strict=True))
            ],
            "xaxis": axis("USD saved", **dollars(high - low), range=[low, high + margin]),
            "yaxis": rows_axis([each.name for each in drawn]),
        },
        whatif_view.scenarios(whatif),
        rows_height(len(drawn)),
        [Paragraph(f"No {each.name} replay. {each.reason}", "quiet") for each in whatif.declined],
    )
