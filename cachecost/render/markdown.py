"""Documents as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator

from cachecost.render.document import Block, Code, Heading, Paragraph, Table
from cachecost.render.safe_text import markdown_text, printable_lines
from cachecost.results.common import Notice


def to_markdown(blocks: Iterable[Block], notices: list[Notice]) -> str:
    """The document, with its notices beneath."""
    return "\n\n".join(map(_block, [*blocks, *notice_blocks(notices)])) + "\n"


def notice_blocks(notices: list[Notice]) -> Iterator[Block]:
    """Notices for a document that will be read away from the terminal. Further lines are data or YAML."""
    if notices:
        yield Heading("Notices")
    for notice in notices:
        first, _, rest = notice.message.partition("\n")
        yield Paragraph(first)
        if rest:
            yield Code(rest)


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"### {markdown_text(block.text)}"
    if isinstance(block, Paragraph):
        return markdown_text(block.text)
    if isinstance(block, Code):
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", block.text)), default=0))
        return f"{fence}\n{printable_lines(block.text)}\n{fence}"
    return _table(block)


def _table(table: Table) -> str:
    rows = [[markdown_text(cell) for cell in row] for row in (table.header or [""] * len(table.align), *table.rows)]
    rows.insert(1, ["---:" if align == "r" else "---" for align in table.align])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
