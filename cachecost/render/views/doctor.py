"""`doctor` as a document."""

from collections import defaultdict
from collections.abc import Iterator

from cachecost.amounts import counted, money, number
from cachecost.render.data import plain
from cachecost.render.document import Block, Heading, Paragraph, Table, View
from cachecost.render.views.prices import less_discount
from cachecost.results.doctor import Diagnosis, ModelCheck, SourceCheck

MOST_SOURCES = 8


def view(diagnosis: Diagnosis) -> View:
    blocks = [*_sources(diagnosis.sources), *_left_out(diagnosis), *_models(diagnosis.models), *_costs(diagnosis)]
    records = [record | {"columns": _mapping(record["columns"])} for record in plain(diagnosis.sources)]
    return View(blocks, records)


def _mapping(columns: dict[str, str]) -> str:
    """The fields that were read from a column of another name, as `--map` would give them."""
    return ", ".join(f"{field}={column}" for field, column in columns.items() if field != column)


def _sources(sources: list[SourceCheck]) -> Iterator[Block]:
    """A block for each file or, when there are many, for each way of reading them."""
    groups: dict[object, list[SourceCheck]] = defaultdict(list)
    for each in sources:
        way = each.source if len(sources) <= MOST_SOURCES else (each.format, each.counting, each.rows_are)
        groups[way].append(each)
    for files in groups.values():
        first, active = files[0], [each for each in files if each.loaded_rows]
        yield Heading(first.source + (f" and {counted(len(files) - 1, 'more file')}" if files[1:] else ""))
        seen, loaded, duplicate, rejected = (
            number(sum(getattr(each, f"{name}_rows") for each in files))
            for name in ("seen", "loaded", "duplicate", "rejected")
        )
        days = [day for each in files for day in (each.first_day, each.last_day) if day]
        missing = [name for name in active[0].missing if all(name in each.missing for each in active)] if active else []
        renamed = _mapping(first.columns)
        facts = [
            ("format", f"{first.format} ({first.container}{f', table {first.table}' if first.table else ''})"),
            *([("columns", renamed)] if renamed else []),
            ("counting", first.counting),
            ("rows are", f"{first.rows_are.replace('_', ' ')} ({first.rows_are_evidence})"),
            ("rows", f"{seen} seen = {loaded} loaded + {duplicate} duplicate + {rejected} rejected"),
            ("covers", f"{min(days)} to {max(days)}" if days else "no dates"),
        ]
        withheld = sorted({name for each in files for name in each.withheld})
        facts += [(name, ", ".join(items)) for name, items in (("lacks", missing), ("no labels", withheld)) if items]
        yield Table(None, facts, "ll")


def _left_out(diagnosis: Diagnosis) -> Iterator[Block]:
    if diagnosis.rejected:
        yield Heading(f"Rejected rows ({len(diagnosis.rejected):,} of {diagnosis.input.rejected_rows:,})")
        yield Table(None, [(f"{row.source}:{row.line}", row.reason) for row in diagnosis.rejected], "ll")
    if shown := diagnosis.skipped_files[:MOST_SOURCES]:
        yield Heading(f"Skipped files ({len(shown)} of {len(diagnosis.skipped_files):,})")
        yield Table(None, [(reason,) for reason in shown], "l")


def _models(models: list[ModelCheck]) -> Iterator[Block]:
    rows = [
        (
            each.model + (f" ({each.provider})" if each.provider else ""),
            number(each.requests),
            each.resolved or "unpriced",
            next((source.catalog for source in each.sources if source.supplies == "prices"), "")
            + less_discount(each.sources),
        )
        for each in models
    ]
    yield Table(("model", "requests", "priced as", "from"), rows, "lrll")


def _costs(diagnosis: Diagnosis) -> Iterator[Block]:
    if not diagnosis.costs:
        yield Paragraph("No priced request has both a recorded cost and an output count to compare with.", "quiet")
        return
    yield Heading("Recorded cost beside ours, output included")
    rows = [
        (
            each.model,
            money(each.recorded_usd),
            money(each.computed_usd),
            f"{each.agreeing_rows:,} of {each.compared_rows:,}",
        )
        for each in diagnosis.costs
    ]
    yield Table(("model", "recorded", "ours", "rows within 1%"), rows, "lrrr")
    for cost in diagnosis.costs:
        if listed := [each for each in diagnosis.disagreements if each.model == cost.model]:
            differing = cost.compared_rows - cost.agreeing_rows
            yield Heading(f"Rows of {cost.model} that disagree ({len(listed):,} of {differing:,})")
            rows = [
                (
                    each.request_id or (f"{each.timestamp:%Y-%m-%d %H:%M:%S}" if each.timestamp else each.source),
                    f"${each.recorded_usd:.6f}",
                    f"${each.computed_usd:.6f}",
                    "" if each.ratio is None else f"{each.ratio:.2f}",
                )
                for each in listed
            ]
            yield Table(("request", "recorded", "ours", "recorded / ours"), rows, "lrrr")
    if any(cost.agreeing_rows < cost.compared_rows for cost in diagnosis.costs):
        yield Paragraph(
            "A steady ratio points to another price list (a discount, a fee, another host): give yours with --prices."
            " The largest differences are listed; --top N lists more.",
            "quiet",
        )
