"""Documents as terminal text."""

from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from cachecost.render.document import Block, Code, Heading, Paragraph, Table
from cachecost.render.safe_text import printable, printable_lines

_TONES = {"good": "green", "bad": "red", "quiet": "dim", "": ""}
_PROSE_WIDTH = 100
_NARROWEST_TEXT = 8
_ASCII_BARS = str.maketrans("█▉▊▋▌▍▎▏▓░", "#####   +.")


def to_terminal(blocks: Iterable[Block]) -> str:
    """The document, fitted to stdout. Text objects are never read as Rich markup."""
    console = Console(highlight=False, markup=False, emoji=False)
    with console.capture() as captured:
        previous = None
        for block in blocks:
            if previous and not isinstance(previous, Heading) and not isinstance(block, Code):
                console.print()
            _print(console, block)
            previous = block
    text = captured.get().translate(_ASCII_BARS) if console.options.ascii_only else captured.get()
    return "".join(line.rstrip(" ") + "\n" for line in text.splitlines())


def _print(console: Console, block: Block) -> None:
    if isinstance(block, Heading):
        console.print(Text(printable(block.text), "bold"))
    elif isinstance(block, Paragraph):
        console.print(Text(printable(block.text), _TONES[block.tone]), width=min(console.width, _PROSE_WIDTH))
    elif isinstance(block, Code):
        console.print(Text("  " + printable_lines(block.text).replace("\n", "\n  ")), soft_wrap=True)
    else:
        console.print(_table(block, console.width), crop=False)


def _table(block: Table, width: int) -> RichTable:
    """Names fold onto further lines when space is short; figures are never cut."""
    rows = [[printable(cell) for cell in row] for row in block.rows]
    header = [printable(name) for name in block.header or [""] * len(block.align)]
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    foldable = [index for index, align in enumerate(block.align) if align == "l"]
    gap = 2 if block.header else 3
    while foldable and sum(widths) + gap * (len(widths) - 1) > width:
        widest = max(foldable, key=lambda index: widths[index])
        if widths[widest] <= _NARROWEST_TEXT:
            break
        widths[widest] = min(widths[widest] - 1, width)
    table = RichTable(
        box=None,
        show_header=block.header is not None,
        header_style="dim",
        pad_edge=False,
        padding=(0, gap, 0, 0),
        width=sum(widths) + gap * (len(widths) - 1),
    )
    for name, align, size in zip(header, block.align, widths, strict=True):
        style = "cyan" if align == "b" else ""
        table.add_column(
            Text(name), justify="right" if align == "r" else "left", width=size, overflow="fold", style=style
        )
    for row in rows:
        table.add_row(*map(Text, row))
    return table
