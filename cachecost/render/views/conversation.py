"""`conversation` as a document."""

import re
from collections import Counter
from collections.abc import Iterator

from cachecost.amounts import UNKNOWN, counted, duration, moment, money, number, percent, stacked_bar
from cachecost.render.data import plain
from cachecost.render.document import Block, Heading, Paragraph, Table, View
from cachecost.render.views.report import footer, title, unpriced
from cachecost.results.conversation import Conversation, Conversations, Summary, Trend, Turn

_BAR_CELLS = 22
_LONGEST_UNFOLDED_ID = 18
_FOLDERS = re.compile(r"^(/|~|[A-Za-z]:).*[/\\](?=[^/\\])")
_VERDICTS = {"flat": ("stays about flat", "good"), "climbs": ("climbs", "bad"), "falls": ("falls", "good")}


def listing(result: Conversations) -> View:
    listed = result.conversations
    whole = any(each.total_usd is not None for each in listed)
    short = all(len(each.short_id) <= _LONGEST_UNFOLDED_ID for each in listed)
    columns = [
        ("id", "f" if short else "l", [each.short_id for each in listed]),
        ("project", "l", _projects(listed)),
        ("began", "r", [moment(each.first_seen, result.window.timezone) for each in listed]),
        ("length", "r", [_length(each) for each in listed]),
        ("turns", "r", [number(each.requests) for each in listed]),
        ("total" if whole else "cost", "r", [_dollars(each) if whole else money(each.cost_usd) for each in listed]),
        ("lost", "r", [money(each.lost_usd, "-") for each in listed]),
    ]
    names, aligns, cells = zip(*(column for column in columns if set(column[2]) != {UNKNOWN}), strict=True)
    blocks: list[Block] = [
        title(result.window, result.input),
        *unpriced(result.pricing),
        Paragraph(f"The dearest of {counted(result.conversation_count, 'conversation')}:"),
        Table(names, list(zip(*cells, strict=True)), "".join(aligns)),
        Paragraph("`cachecost conversation ID` shows one turn by turn. The start of an id will do.", "quiet"),
        footer(*listed),
    ]
    return View(blocks, plain(result.conversations))


def _projects(listed: list[Summary]) -> list[str]:
    """A folder goes by its own name, unless another has it too."""
    names = {each.project: _FOLDERS.sub("", each.project) for each in listed if each.project}
    uses = Counter(names.values())
    return [
        UNKNOWN if not each.project else names[each.project] if uses[names[each.project]] == 1 else each.project
        for each in listed
    ]


def _length(summary: Summary) -> str:
    first, last = summary.first_seen, summary.last_seen
    return duration((last - first).total_seconds() if first and last else None)


def _dollars(summary: Summary) -> str:
    """The total or, where the output is unknown, what it is at least."""
    if summary.total_usd is None and summary.cost_usd is not None:
        return f">{money(summary.cost_usd)}"
    return money(summary.total_usd)


def view(result: Conversation) -> View:
    summary = result.conversation
    began = f", from {moment(summary.first_seen, result.window.timezone)}" if summary.first_seen else ""
    project = f" in {summary.project}" if summary.project else ""
    total = ["total"] if summary.total_usd is not None else []
    demo = ", synthetic demo" if result.input.demo else ""
    whole = f" With {money(summary.output_usd)} of output, the total is {money(summary.total_usd)}." if total else ""
    blocks: list[Block] = [
        Heading(f"Conversation {summary.conversation_id}{project}{began}{demo}"),
        *unpriced(result.pricing),
        Paragraph(
            f"{counted(summary.requests, 'request')} cost {money(summary.cost_usd, 'an unknown amount')}, with"
            f" {percent(summary.reuse_share, 'unrecorded')} reuse."
            + (f" {counted(summary.misses, 'miss')} lost {money(summary.lost_usd)}." if summary.misses else "")
            + whole
        ),
        Table(
            ("turn", "gap", "█ read ▓ written ░ plain", "sent", "cost", *total, "cause"),
            list(_rows(result.turns, summary.largest_sent_tokens, bool(total))),
            "rrbrrrl" if total else "rrbrrl",
        ),
        _trend(result.trend),
        footer(summary),
    ]
    return View(blocks, plain(result.turns))


def _rows(turns: list[Turn], largest_tokens: int, with_total: bool) -> Iterator[tuple[str, ...]]:
    for turn in turns:
        parts = (turn.cache_read_tokens or 0, turn.cache_write_tokens, turn.uncached_tokens)
        notes = [f"{turn.cause} {money(turn.lost_usd, '')}"] if turn.cause not in (None, "tail") else []
        notes += [f"block {turn.block}"] if turn.block else []
        yield (
            number(turn.turn),
            duration(turn.gap_seconds),
            stacked_bar(parts, largest_tokens, _BAR_CELLS),
            number(turn.sent_tokens),
            money(turn.cost_usd),
            *([money(turn.total_usd, UNKNOWN)] if with_total else []),
            ", ".join([*notes, "sub-agent"] if turn.thread_id else notes),
        )


def _trend(trend: Trend | None) -> Paragraph:
    if trend is None:
        return Paragraph("There are too few priced turns to say whether the cost per turn climbs.", "quiet")
    words, tone = _VERDICTS[trend.direction]
    return Paragraph(
        f"Cost per turn {words}: from {money(trend.early_cost_usd)} in the first third to {money(trend.late_cost_usd)}"
        f" in the last, as the prompt goes from {trend.early_sent_tokens:,} to {trend.late_sent_tokens:,} tokens.",
        tone,
    )
