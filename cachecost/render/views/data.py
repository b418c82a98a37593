"""The views of `import` and `sql`."""

from datetime import datetime
from decimal import Decimal

from cachecost.amounts import counted
from cachecost.render.data import as_text
from cachecost.render.document import Paragraph, Table, View
from cachecost.results.data import Answer, Imported

_MOST_TAGS = 20


def imported(result: Imported) -> View:
    counts = {name: getattr(result, f"{name}_requests") for name in ("added", "updated", "known")}
    text = f"Added {counted(counts['added'], 'request')} to the history in {result.history}."
    text += f" Updated {counts['updated']:,} that had changed since." * bool(counts["updated"])
    text += f" It already held {counts['known']:,}." * bool(counts["known"])
    more = f" and {len(result.tags) - _MOST_TAGS:,} more" * (len(result.tags) > _MOST_TAGS)
    text += f" Tags are stored too: {', '.join(result.tags[:_MOST_TAGS])}{more}." * bool(
        result.tags and counts["added"]
    )
    record = {"history": result.history, "requests": result.requests}
    return View([Paragraph(text)], [record | {f"{name}_requests": count for name, count in counts.items()}])


def answer(result: Answer) -> View:
    """Values are shown in full: only the query knows what they mean."""
    names = [column.name for column in result.columns]
    numeric = [any(type(row[name]) in (int, float, Decimal) for row in result.rows) for name in names]
    cells = [[_cell(row[name]) for name in names] for row in result.rows]
    count = counted(result.row_count, "row")
    if len(cells) < result.row_count:
        count = f"The first {len(cells):,} of {count}. --format csv or json gives them all."
    table = Table(names, cells, "".join("r" if each else "f" for each in numeric))
    return View([table, Paragraph(count, "quiet")], [])


def _cell(value: object) -> str:
    return value.isoformat(" ") if isinstance(value, datetime) else as_text(value)
