"""`anatomy`, `diff` and `layout` as documents."""

from collections.abc import Iterator

from cachecost.amounts import bar, counted, money, number, percent
from cachecost.render.data import plain, records_of
from cachecost.render.document import Block, Code, Heading, Paragraph, Table, View
from cachecost.render.safe_text import printable
from cachecost.render.views.report import LIST_PRICES
from cachecost.results.bodies import Anatomy, Break, Diff, Identity, Layout, LayoutBlock

TRUNCATED = "The bodies are truncated, so what another order would gain is not known."
_MOST_ROWS = 10
_MOST_BLOCKS = 40
_REMEDIES = {
    "clock": "Send the clock behind the last message, or send only the date.",
    "sliding_window": "A sliding window changes the history's start on each turn. Drop many messages at once, rarely.",
    "signed_link": "The same link was signed anew. Keep its first signature for the conversation, or upload the file.",
    "replaced_passages": "Move the section as a whole behind the last message.",
    "dropped_tool": "Keep the list of tools whole, and restrict the choice in another way.",
    "added_tool": "Send the tool from the start, or defer it.",
    "cache_key": "Keep one cache key for all requests that share a prefix.",
}


def _more(count: int, most: int = _MOST_ROWS) -> Iterator[Paragraph]:
    if count > most:
        yield Paragraph(f"And {count - most:,} more; --json lists them.", "quiet")


def anatomy(result: Anatomy) -> View:
    total = max(result.tokens, 1)
    rows = [
        (
            block.name,
            number(block.characters or None),
            number(block.tokens),
            bar(block.tokens / total, 12),
            money(block.warm_usd, "-"),
            money(block.cold_usd, "-"),
        )
        for block in result.blocks
    ]
    characters = number(sum(block.characters for block in result.blocks))
    rows.append(("all", characters, number(result.tokens), "", money(result.warm_usd), money(result.cold_usd)))
    rate = "fitted to this log's counts" if result.calibrated else "the default, as the log has no counts to fit"
    blocks: list[Block] = [
        Heading(f"{result.source}:{result.line}, a request to {result.model}"),
        Table(("block", "characters", "tokens", "", "warm", "cold"), rows, "lrrbrr"),
        Paragraph(
            f"Prose is estimated at {result.chars_per_token:.2f} characters a token, {rate}. The total is"
            + (" the provider's count." if result.counted else " an estimate.")
            + " Warm is read from the cache; cold is not.",
            "quiet",
        ),
        *_tools(result),
        Paragraph(LIST_PRICES, "quiet"),
    ]
    return View(blocks, plain(result.blocks))


def _tools(result: Anatomy) -> Iterator[Block]:
    tools = result.tools
    if tools.characters:
        counts = f"{tools.full_definitions:,} in full, {tools.deferred_definitions:,} deferred"
        yield Heading(f"Tools: {counts}, {counted(tools.groups, 'group')}")
        facts = [
            ("the whole list, in characters", tools.characters),
            ("the part that is charged for", tools.charged_characters),
            ("its tokens", tools.tokens),
            ("tokens per full definition", tools.tokens_per_full_definition),
            ("tokens if every tool went in full", tools.tokens_if_all_full),
        ]
        yield Table(None, [(name, number(value)) for name, value in facts], "lr")
    if unused := result.unused_tools:
        saved = sum(tool.saved_usd or 0 for tool in unused)
        yield Heading(
            f"{counted(len(unused), 'tool')} went in full and never got called"
            + (f"; deferring would have saved {money(saved)}" if saved else "")
        )
        rows = [(tool.name, number(tool.requests), number(tool.tokens), money(tool.saved_usd)) for tool in unused]
        yield Table(("tool", "requests", "tokens spared", "saves"), rows[:_MOST_ROWS], "lrrr")
        yield from _more(len(unused))


def _break(found: Break, note: str) -> Iterator[Block]:
    yield Heading(f"{found.source}:{found.line}: {found.culprit} in {found.block}")
    place = f"At {found.path}, offset {found.offset:,}, against line {found.previous_line:,}." if found.path else ""
    yield Paragraph(f"{place} {note}".strip())
    if found.before is not None:
        yield Code(f"- {printable(found.before)}\n+ {printable(found.after or '')}")
    if note and found.culprit in _REMEDIES and not found.contradicted:
        yield Paragraph(_REMEDIES[found.culprit], "quiet")


def is_truncated(result: Diff | Layout) -> bool:
    return any(notice.code == "truncated_bodies" for notice in result.notices)


def diff(result: Diff) -> View:
    blocks: list[Block] = [
        Paragraph(
            f"{counted(result.break_count, 'break')} in {counted(result.pairs, 'request')} with a predecessor"
            + (", as far as the truncated bodies show." if is_truncated(result) else "."),
            "bad" if result.break_count or is_truncated(result) else "good",
        )
    ]
    if result.groups:
        rows = [
            (group.block, group.culprit, number(group.breaks), number(group.repaid_tokens), money(group.lost_usd))
            for group in result.groups[:_MOST_ROWS]
        ]
        blocks.append(Table(("block", "culprit", "breaks", "tokens repaid", "lost"), rows, "lfrrr"))
        blocks += _more(len(result.groups))
    # The first break of each of the dearest groups stands for the rest.
    firsts = {(each.line, each.culprit): each for each in reversed(result.breaks)}
    for group in result.groups[:5]:
        if found := firsts.get((group.first_line, group.culprit)):
            lost = f", {money(found.lost_usd)}" if found.lost_usd else ""
            cost = f"It repaid {found.repaid_tokens:,} tokens{lost}."
            blocks += _break(found, "The provider's counts contradict this: it hit." if found.contradicted else cost)
    if result.marks:
        marks = [
            (
                each.kind,
                f"{each.message} {counted(each.requests, 'request')}, from {each.source}:{each.line}"
                + (f" at {each.path}." if each.path else "."),
            )
            for each in result.marks
        ]
        blocks += [Heading("Cache marks"), Table(None, marks, "fl")]
    return View([*blocks, *_agreement(result)], records_of(result.breaks, Break))


def _agreement(result: Diff) -> Iterator[Block]:
    if result.agreement_share is not None:
        pairs = counted(result.checked_pairs, "pair")
        yield Paragraph(f"The provider's counts agree with {percent(result.agreement_share)} of {pairs}.")
    if result.contradictions:
        rows = [
            (f"{each.source}:{each.line}", each.predicted, number(each.cached_tokens), number(each.cache_read_tokens))
            for each in result.contradictions[:_MOST_ROWS]
        ]
        yield Table(("contradicted", "predicted", "was cached", "was read"), rows, "lrrr")
        yield from _more(len(result.contradictions))


def identity(result: Identity) -> View:
    same = Paragraph(f"Identical: both send the same {counted(result.requests, 'prompt')}, byte for byte.", "good")
    blocks = [block for found in result.breaks for block in (Paragraph("Not identical.", "bad"), *_break(found, ""))]
    return View(blocks or [same], records_of(result.breaks, Break))


def gains(result: Layout) -> bool:
    return result.predicted_reuse_share > result.reuse_share or bool(result.saved_usd)


def _verdict(result: Layout) -> Paragraph:
    if gains(result):
        return Paragraph(f"The proposed order would have saved {money(result.saved_usd, 'tokens')}.", "good")
    if is_truncated(result):
        return Paragraph(TRUNCATED)
    if result.requests_with_predecessor:
        return Paragraph("There is nothing to gain from another order.", "good")
    return Paragraph("No request continues another or shares its front, so what changes is not known.")


def layout(result: Layout) -> View:
    figures = [
        ("reuse", percent(result.reuse_share), percent(result.predicted_reuse_share)),
        ("cost", money(result.cost_usd), money(result.predicted_cost_usd)),
    ]
    blocks: list[Block] = [
        Heading(f"The layout of {counted(result.requests, 'request')}"),
        Table(("", "as it is" if result.counted else "as it is (replayed)", "predicted"), figures, "lrr"),
        _verdict(result),
    ]
    if result.culprits:
        rows = [
            (
                each.block + (f": {each.excerpt}" if each.excerpt else ""),
                number(each.tokens),
                number(each.hostage_tokens),
                money(each.lost_usd),
            )
            for each in result.culprits[:_MOST_ROWS]
        ]
        blocks += [Table(("culprit", "tokens", "holds hostage", "lost"), rows, "lrrr"), *_more(len(result.culprits))]
    if result.holds:
        held = [(each.block, money(each.saved_usd)) for each in result.holds]
        blocks += [
            Table(("read once a conversation", "saves besides"), held, "lr"),
            Paragraph("A held block goes stale: the model sees its changes only in the next conversation.", "quiet"),
        ]
    prompts = sorted({block.prompt for block in result.blocks})
    for prompt in prompts[:3]:
        title = ("Proposed order" if gains(result) else "Blocks") + (f" of prompt {prompt}" if prompts[1:] else "")
        blocks += [Heading(title), *_order(result.blocks, prompt)]
    if result.heaviest:
        heavy = [(each.name, number(each.tokens), money(each.most_saved_usd)) for each in result.heaviest]
        blocks.append(Table(("heaviest stable block", "tokens", "on demand saves at most"), heavy, "lrr"))
    if result.violations:
        broken = [(f"{each.source}:{each.line}", each.kind, each.message) for each in result.violations[:_MOST_ROWS]]
        blocks += [Heading("The floor and the budget"), Table(None, broken, "lfl"), *_more(result.violation_count)]
    return View([*blocks, Paragraph(LIST_PRICES, "quiet")], plain(result.blocks))


def _order(blocks: list[LayoutBlock], prompt: int) -> Iterator[Block]:
    """Fixed tools are many and all alike, so they share a row."""
    own = sorted((block for block in blocks if block.prompt == prompt), key=lambda block: block.proposed_place)
    tools = [block for block in own if block.name.startswith("tool ") and block.band == "fixed"]
    rows = []
    for block in own:
        shared = tools if block in tools else [block]
        if block is shared[-1]:
            name = counted(len(shared), "tool") if len(shared) > 1 else block.name
            tokens = number(sum(each.tokens for each in shared))
            mark = "cache mark" if block.marked else ""
            rows.append((name, block.band, percent(block.change_rate), tokens, number(shared[0].place), mark))
    yield Table(("block", "band", "changes", "tokens", "now at", ""), rows[:_MOST_BLOCKS], "lfrrrf")
    yield from _more(len(rows), _MOST_BLOCKS)
