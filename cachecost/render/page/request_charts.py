"""The charts of request sizes, idle gaps and conversations."""

import math
from itertools import groupby

from cachecost.amounts import counted, duration, money, number, percent
from cachecost.render.document import Table
from cachecost.render.page.figure import SHARE, Chart, Json, axis, bars, clipped, hover, points, rules
from cachecost.results.conversation import Summary
from cachecost.results.page import GapBin, SizeBin, TurnBar
from cachecost.results.report import Large

_STYLES = (("circle", "solid"), ("square-open", "dash"), ("diamond", "dot"), ("triangle-up-open", "dashdot"))


def _log_ticks(low: float, high: float) -> Json:
    """Ticks for an axis that is drawn as the logarithm of tokens."""
    steps = (1, 2, 5) if high / low < 120 else (1,)
    values = [step * 10**power for power in range(14) for step in steps if step * 10**power <= high]
    names = [
        f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value >= 1e3 else str(value) for value in values
    ]
    return {"tickvals": list(map(math.log10, values)), "ticktext": names, "range": [math.log10(low), math.log10(high)]}


def _from_to(first: int, last: int) -> str:
    return f"{first:,} to {last:,}" if last > first else f"{first:,}"


def by_size(sizes: list[SizeBin], large: Large) -> Chart:
    spans = [_from_to(each.least_tokens, each.most_tokens) for each in sizes]
    hovers = [
        hover(f"{span} tokens", f"reuse {percent(each.reuse_share)}", counted(each.requests, "request"))
        for each, span in zip(sizes, spans, strict=True)
    ]
    line = max(large.threshold_tokens, 1)
    low, high = min(sizes[0].least_tokens, line) / 1.5, max(sizes[-1].most_tokens, line) * 1.6
    ticks = _log_ticks(low, high)
    x = [math.log10(each.mean_tokens) for each in sizes]
    traces = [points("reuse at that size", "read", hovers, x=x, y=[each.reuse_share for each in sizes])]
    rows = [
        (span, number(each.requests), percent(each.reuse_share), money(each.cost_usd))
        for each, span in zip(sizes, spans, strict=True)
    ]
    lowest = min(sizes, key=lambda each: each.reuse_share)
    reuse = f"lowest, {percent(lowest.reuse_share)}," if len(sizes) > 1 else percent(lowest.reuse_share)
    title = f"Reuse was {reuse} at about {lowest.mean_tokens:,} tokens"
    if large.reuse_p50 is not None:
        shares = large.percentiles
        notes = [hover(f"large requests, {name}", f"reuse {percent(share)}") for name, share in shares.items()]
        # Side by side, as they often lie within a point of each other.
        start, edge = ticks["range"]
        *spots, ticks["range"][1] = (edge + (edge - start) * 0.05 * step for step in range(1, len(shares) + 2))
        name = "large requests: p10, p25, median, p75, p90"
        traces.append(points(name, "ink", notes, "diamond", x=spots, y=list(shares.values()), mode="markers"))
        rows += [(f"large requests, {name}", "", percent(share), "") for name, share in shares.items()]
        title = f"The median large request reused {percent(large.reuse_p50)},"
        title += f" and the worst tenth {percent(large.reuse_p10)} or less"
    return Chart(
        title,
        f"Reuse by the size of the request. A large one sent more than {large.threshold_tokens:,} tokens"
        + ("; the diamonds are their percentiles." if large.reuse_p50 is not None else "."),
        traces,
        {"xaxis": axis("tokens sent", **ticks), "yaxis": axis("reuse", **SHARE)}
        | rules([(math.log10(line), "large")], "muted"),
        Table(("tokens sent", "requests", "reuse", "cost"), rows, "lrrr"),
    )


def _lifetime(seconds: int | None) -> str:
    return f"{duration(seconds)} entries" if seconds else "no promised lifetime"


def _span(gap: GapBin) -> str:
    above = duration(gap.above_seconds)
    return f"{above} to {duration(gap.up_to_seconds)}" if gap.up_to_seconds else f"over {above}"


def _hit_share(gaps: list[GapBin]) -> float:
    return sum(gap.hits for gap in gaps) / sum(gap.turns for gap in gaps)


def by_gap(gaps: list[GapBin]) -> Chart:
    def place(gap: GapBin) -> float:
        return math.log10(max(gap.above_seconds, 3) * (gap.up_to_seconds or 3 * gap.above_seconds)) / 2

    traces = []
    for index, (seconds, grouped) in enumerate(groupby(gaps, lambda gap: gap.lifetime_seconds)):
        own = list(grouped)
        hovers = [
            hover(_lifetime(seconds), f"idle {_span(gap)}", f"{gap.hits:,} of {counted(gap.turns, 'turn')} hit")
            for gap in own
        ]
        style = _STYLES[index % len(_STYLES)]
        shares = [gap.hits / gap.turns for gap in own]
        traces.append(
            points(_lifetime(seconds), "read", hovers, *style, x=list(map(place, own)), y=shares, showlegend=True)
        )
    lifetimes = sorted({gap.lifetime_seconds for gap in gaps if gap.lifetime_seconds})
    limit = "the lifetime" if lifetimes else "10 minutes"
    late = [gap for gap in gaps if gap.above_seconds >= (gap.lifetime_seconds or (math.inf if lifetimes else 600))]
    early = [gap for gap in gaps if gap not in late and (gap.lifetime_seconds or not lifetimes)]
    sides = [
        f"{percent(_hit_share(side))} of turns {word} {limit}"
        for side, word in ((early, "within"), (late, "past"))
        if side
    ]
    ticks = (10, 60, 300, 3600, 43_200)
    reach = max([*map(place, gaps), *map(math.log10, lifetimes)])
    x = {"tickvals": list(map(math.log10, ticks)), "ticktext": list(map(duration, ticks)), "range": [0.5, reach + 0.35]}
    rows = [
        (_lifetime(gap.lifetime_seconds), _span(gap), number(gap.turns), number(gap.hits), percent(_hit_share([gap])))
        for gap in gaps
    ]
    return Chart(
        f"The cache hit on {', and on '.join(sides)}",
        "Hits by the time since the request before. Compactions, switches of model and uncached turns are left out.",
        traces,
        {"xaxis": axis("idle gap", **x), "yaxis": axis("turns that hit", **SHARE)}
        | rules([(math.log10(seconds), duration(seconds)) for seconds in lifetimes], "muted"),
        Table(("lifetime", "idle gap", "turns", "hits", "share"), rows, "lfrrr"),
    )


def turn_by_turn(summary: Summary, turns: list[TurnBar]) -> Chart:
    names = [_from_to(each.first_turn, each.last_turn) for each in turns]
    counts = [(each.cache_read_tokens, each.cache_write_tokens, each.uncached_tokens) for each in turns]
    losses = [(each.cause or "") + (f", lost {money(each.lost_usd)}" if each.lost_usd else "") for each in turns]
    merged = len(turns) < summary.requests
    parts = [f"mean {part}" if merged else part for part in ("read", "written", "plain")]
    cost = "cost of all" if merged else "cost"
    hovers = [
        hover(f"turn {name}", ", ".join(map("{} {:,}".format, parts, tokens)), f"{cost} {money(each.cost_usd)}", loss)
        for each, name, tokens, loss in zip(turns, names, counts, losses, strict=True)
    ]
    x = [each.first_turn for each in turns]
    traces = [
        bars(part, part, hovers, x=x, y=[tokens[index] for tokens in counts])
        for index, part in enumerate(("read", "written", "plain"))
    ]
    if missed := [index for index, loss in enumerate(losses) if loss]:
        lift = max(map(sum, counts)) * 0.05
        heights = [sum(counts[index]) + lift for index in missed]
        notes = [hovers[index] for index in missed]
        traces.append(points("miss", "lost", notes, "x", x=[x[index] for index in missed], y=heights, mode="markers"))
    project = f" in {clipped(summary.project, 60)}" if summary.project else ""
    whole = {"dtick": 1} if len(turns) < 12 else {}
    return Chart(
        f"{counted(summary.requests, 'request')} cost {money(summary.cost_usd, 'an unknown amount')}"
        + f", with {counted(summary.misses, 'miss') if summary.misses else 'no miss'}"
        + (f" and {money(summary.lost_usd)} lost" if summary.misses and summary.lost_usd else "")
        + ("" if summary.total_usd is None else f"; {money(summary.total_usd)} in total, with output"),
        f"Conversation {clipped(summary.conversation_id, 60)}{project}."
        + (" Each bar is the mean of several turns." if merged else ""),
        traces,
        {
            "barmode": "stack",
            "bargap": 0.15 if len(turns) < 80 else 0.0,
            "xaxis": axis("turn", showgrid=False, **whole),
            "yaxis": axis("tokens sent"),
        },
        Table(
            ("turn", *parts, cost, "miss"),
            [
                (name, *map(number, tokens), money(each.cost_usd), loss)
                for each, name, tokens, loss in zip(turns, names, counts, losses, strict=True)
            ],
            "frrrrl",
        ),
        260,
    )
