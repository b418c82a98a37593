"""A chart as Plotly's JSON, with its title and its table. Colours are named by meaning, and set in `page.css`."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from cachecost.render.document import Block, Table
from cachecost.render.safe_text import printable

Json = dict[str, Any]
SHARE = {"tickformat": ".0%", "range": [-0.04, 1.06]}


@dataclass(frozen=True)
class Chart:
    """`title` states the finding, and `caption` says how to read the chart."""

    title: str
    caption: str
    traces: list[Json]
    layout: Json
    table: Table
    height: int = 300
    after: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class Group:
    """Parts that `page.css` sets together, as the class `kind`."""

    kind: str
    parts: "Sequence[Part]"


Part = Block | Chart | Group


def clipped(text: str, most: int) -> str:
    """The text on one line, without its middle if it is long."""
    return printable(text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}")


def label(text: str, most: int = 80) -> str:
    """Plotly reads tags and entities in its labels."""
    return html.escape(clipped(text, most), quote=False)


def hover(*lines: str) -> str:
    return "<br>".join(label(line) for line in lines if line)


def amount(usd: Decimal | None) -> float | None:
    return None if usd is None else float(usd)


def bars(name: str, colour: str | list[str], hovers: list[str], **rest: Any) -> Json:
    trace: Json = {"type": "bar", "name": name, "marker": {"color": colour}, "hovertext": hovers, "hoverinfo": "text"}
    inside = ["ink" if each == "no-reuse" else "card" for each in colour] if isinstance(colour, list) else "card"
    if "text" in rest:
        longest = max(map(abs, rest["x"]))
        trace |= {
            "textposition": ["inside" if abs(x) * 2 > longest else "outside" for x in rest["x"]],
            "cliponaxis": False,
        }
    return trace | {"insidetextfont": {"color": inside}, "textangle": 0} | rest


def row_bars(name: str, colour: str | list[str], hovers: list[str], **rest: Any) -> Json:
    """A bar for each row of a `rows_axis`."""
    return bars(name, colour, hovers, orientation="h", y=list(range(len(hovers))), **rest)


def points(name: str, colour: str, hovers: list[str], symbol: str = "circle", dash: str = "solid", **rest: Any) -> Json:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "line": {"color": colour, "width": 2, "dash": dash},
        "marker": {"color": colour, "size": 7, "symbol": symbol},
        "hovertext": hovers,
        "hoverinfo": "text",
        "cliponaxis": False,
    } | rest


def axis(title: str, **rest: Any) -> Json:
    return {"title": {"text": title}} | rest


def dollars(span_usd: Decimal | float) -> Json:
    """An axis of dollars, with cents where its ticks need them."""
    form = "$,.2f" if 0.1 <= span_usd < 10 else "$,"
    return {"tickformat": form, "rangemode": "tozero", "nticks": 5, "tickangle": 0}


def rows_axis(names: list[str]) -> Json:
    """An axis of rows, the first at the top. Positions keep apart the names that look alike when clipped."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [label(name, 24) for name in names],
        "range": [len(names) - 0.4, -0.6],
        "showgrid": False,
        "zeroline": False,
        "ticklabelstandoff": 6,
    }


def rows_height(rows: int) -> int:
    return 84 + 28 * rows


def rules(marks: list[tuple[object, str]], colour: str) -> Json:
    """The layout for labelled vertical lines."""
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": colour, "dash": "dash", "width": 1.5}}
    note = {"yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False, "font": {"color": colour, "size": 12}}
    return {
        "shapes": [line | {"x0": x, "x1": x} for x, _ in marks],
        "annotations": [note | {"x": x, "text": label(text, 30)} for x, text in marks if text],
    }
