"""A prompt's blocks: which text to move, from where, and the order before and after."""

from collections.abc import Iterator
from itertools import accumulate, groupby

from cachecost.amounts import counted, money, number, percent
from cachecost.render.document import Code, Heading, Paragraph, Table
from cachecost.render.page.figure import Chart, Group, Part, axis, bars, hover, rows_axis
from cachecost.render.views.bodies import TRUNCATED, gains, is_truncated
from cachecost.results.bodies import Culprit, Layout, LayoutBlock

# A band has the colour of what mostly becomes of its tokens.
_BAND_COLOURS = {"fixed": "read", "occasional": "written", "per_turn": "plain"}
_MOST_CULPRITS = 5
_MOST_PROMPTS = 3
_MOST_BLOCKS = 300
# A longer run of blocks that stay where they are takes one line.
_LONGEST_RUN = 5


def gain(layout: Layout) -> str:
    if layout.predicted_reuse_share <= layout.reuse_share:
        return f"would have saved about {money(layout.saved_usd)}"
    return f"would lift reuse from {percent(layout.reuse_share)} to about {percent(layout.predicted_reuse_share)}"


def doubt(layout: Layout) -> str | None:
    """Why a log that shows no gain may still have one."""
    if is_truncated(layout):
        return TRUNCATED
    return None if layout.requests_with_predecessor else "No request continues another or shares its front."


def unmended(layout: Layout) -> tuple[str, str] | None:
    """(what to do, why) about a change that breaks the cache in any order."""
    for notice in layout.notices:
        if notice.code == "history_rewritten":
            return "Only append to the history", notice.message.replace("`diff`", "`cachecost diff`")
    for block in layout.blocks:
        if block.name.startswith("setting ") and block.change_rate:
            changes = f"It changes on {percent(block.change_rate)} of turns."
            return f'Keep "{block.name}" the same', f"{changes} No order mends that; `cachecost diff` has the cost."
    return None


def moves(layout: Layout, anonymized: bool) -> Iterator[Part]:
    culprits = layout.culprits[:_MOST_CULPRITS]
    moved = {each.name for each in layout.blocks if each.proposed_place > each.place}
    if culprits:
        yield Heading("The text to move" if any(each.block in moved for each in culprits) else "The text that changes")
    yield from map(_culprit, culprits)
    if more := len(layout.culprits) - len(culprits):
        yield Paragraph(f"And {more:,} more, which `cachecost layout` lists.", "quiet")
    if anonymized:
        yield Paragraph("This page quotes no prompt. `cachecost layout` names the blocks.", "quiet")
    prompts = _prompts(layout)
    for prompt in prompts:
        blocks = [each for each in layout.blocks if each.prompt == prompt]
        proposed = sorted(blocks, key=lambda each: each.proposed_place)
        blamed = {each.block for each in layout.culprits} | {each.block for each in layout.holds}
        yield Heading("The order, before and after" + (f", in prompt {prompt}" if prompts[1:] else ""))
        yield Group("orders", [_order("As it is", blocks, blamed, False), _order("Proposed", proposed, blamed, True)])


def _culprit(culprit: Culprit) -> Group:
    place = f", in {culprit.location}" if culprit.location else ""
    effect = (
        f"It changes on {percent(culprit.change_rate)} of turns, and {counted(culprit.hostage_tokens, 'token')}"
        f" behind it are paid for again in an average request."
    )
    excerpt = [Code(culprit.excerpt)] if culprit.excerpt else []
    return Group("culprit", [Paragraph(f'"{culprit.block}"{place}'), *excerpt, Paragraph(effect, "quiet")])


def _prompts(layout: Layout) -> list[int]:
    """Those with the dearest culprits, or else the heaviest."""
    found = [
        block.prompt
        for culprit in layout.culprits[:_MOST_CULPRITS]
        for block in layout.blocks
        if (block.name, block.change_rate) == (culprit.block, culprit.change_rate)
    ]
    return list(dict.fromkeys(found))[:_MOST_PROMPTS] or [each.prompt for each in layout.blocks[:1]]


def _order(title: str, blocks: list[LayoutBlock], blamed: set[str], with_marks: bool) -> Group:
    lines = []
    for stands_out, grouped in groupby(blocks, lambda each: each.name in blamed or each.marked):
        run = list(grouped)
        own = [
            Paragraph(
                each.name + (" (cache mark)" if with_marks and each.marked else ""),
                "moved" if each.name in blamed else "",
            )
            for each in run
        ]
        if len(run) > _LONGEST_RUN and not stands_out:
            own[1:-1] = [Paragraph(counted(len(run) - 2, "more block"), "quiet")]
        lines += own
    return Group("order", [Heading(title), *lines[:_MOST_BLOCKS]])


def strips(layout: Layout, advised: bool) -> Iterator[Chart]:
    shown = _prompts(layout)[:1]
    blocks = [block for block in layout.blocks if block.prompt in shown and block.tokens][:_MOST_BLOCKS]
    if not blocks:
        return
    orders = {"as it is": blocks}
    if any(block.place != block.proposed_place for block in layout.blocks if block.prompt in shown):
        orders["proposed"] = sorted(blocks, key=lambda block: block.proposed_place)
    # A clock of seven tokens must still be seen.
    least = sum(block.tokens for block in blocks) / 35
    placed = []
    for row, order in enumerate(orders.values()):
        widths = [block.tokens if block.band == "fixed" else max(block.tokens, least) for block in order]
        placed += [(row, *each) for each in zip(accumulate(widths, initial=0), widths, order, strict=False)]
    traces = []
    for band, colour in _BAND_COLOURS.items():
        if own := [each for each in placed if each[3].band == band]:
            rows, starts, sizes, _ = map(list, zip(*own, strict=True))
            hovers = [
                hover(block.name, f"{block.tokens:,} tokens", f"changes in {percent(block.change_rate)} of requests")
                for *_, block in own
            ]
            trace = bars(
                band.replace("_", " "), colour, hovers, orientation="h", y=rows, base=starts, x=sizes, showlegend=True
            )
            traces.append(trace | {"marker": {"color": colour, "line": {"color": "card", "width": 1}}})
    title = doubt(layout) or "The prompt's order has nothing to gain"
    if gains(layout):
        title = f"A better layout {gain(layout)}" + ("" if advised else ", which is too little to advise")
    yield Chart(
        title.rstrip("."),
        "A cache holds up to the first block that changed. Small blocks are drawn wider than they are.",
        traces,
        {
            "barmode": "overlay",
            "xaxis": axis("tokens from the start of the prompt"),
            "yaxis": rows_axis(list(orders)),
        },
        Table(
            ("block", "band", "changes", "tokens", "place", "proposed"),
            [
                (
                    block.name,
                    block.band,
                    percent(block.change_rate),
                    *map(number, (block.tokens, block.place, block.proposed_place)),
                )
                for block in blocks
            ],
            "lfrrrr",
        ),
        200,
    )
