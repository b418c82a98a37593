"""`prices` as a document."""

from collections.abc import Iterator

from cachecost.amounts import counted, number, rate
from cachecost.catalog.discount import as_percent
from cachecost.render.data import plain
from cachecost.render.document import Block, Heading, Paragraph, Table, View
from cachecost.results.prices import ModelPrices, Prices, PriceSource, Rate

UNIT = "USD per million tokens"


def view(prices: Prices, in_full: bool) -> View:
    records = [
        {"model": model.name, "resolved": model.resolved, **plain(row)}
        for model in prices.models
        for row in model.rates
    ]
    return View(list(_in_full(prices.models[0]) if in_full else _listing(prices.models)), records)


def _rate_cells(row: Rate) -> tuple[str, ...]:
    writes = ", ".join(rate(usd) + ("" if life == "any" else f" ({life})") for life, usd in row.write.items())
    return rate(row.input), rate(row.read), writes or "as input", rate(row.output)


def _listing(models: list[ModelPrices]) -> Iterator[Block]:
    yield Heading(f"Today's prices, in {UNIT}{less_discount(models[0].sources) if models else ''}")
    rows = [
        (model.name, *_rate_cells(row), str(model.sources[0].checked))
        for model in models
        for row in model.rates
        if row.current and row.above_tokens is None
    ]
    yield Table(("model", "input", "read", "write", "output", "checked"), rows, "lrrrrr")
    yield Paragraph("Other models come from genai-prices. `cachecost prices MODEL` shows any of them in full.", "quiet")


def _in_full(model: ModelPrices) -> Iterator[Block]:
    applied = f", with {' and '.join(model.applied)}" if model.applied else ""
    renamed = model.name != model.resolved
    title = f"{model.name} is priced as {model.resolved}" if renamed else f"Prices of {model.name}"
    yield Heading(title + applied)
    dated = any(row.since for row in model.rates)
    rows = [
        (
            (f"{row.since:%Y-%m-%d}" if row.since else "earlier" if dated else "always")
            + (" (now)" if dated and row.current else ""),
            "any" if row.above_tokens is None else f"> {row.above_tokens:,}",
            *_rate_cells(row),
        )
        for row in model.rates
    ]
    yield Table(("since", "prompt", "input", "read", "write", "output"), rows, "llrrrr")
    facts = [
        ("rates", UNIT + less_discount(model.sources)),
        ("lifetime", f"{model.lifetime} by default" if model.lifetime else "none promised (best effort)"),
        ("minimum", "unknown" if model.minimum_tokens is None else f"{number(model.minimum_tokens)} tokens"),
    ]
    if audio := model.audio:
        facts.append(("audio", f"input {rate(audio.input)}, read {rate(audio.read)}, output {rate(audio.output)}"))
    facts += [("images", f"output {rate(model.image_output)}")] if model.image_output else []
    facts += [("writes", "billed unasked")] if model.writes_unasked else []
    facts += [("schedule", model.schedule)] if model.schedule else []
    if factors := [f"{name} x{float(factor):.3g}" for name, factor in model.multipliers.items()]:
        facts.append(("multipliers", ", ".join(factors)))
    yield Table(None, [*facts, *((source.supplies, origin(source)) for source in model.sources)], "ll")


def less_discount(sources: list[PriceSource]) -> str:
    """`, less 15%`, or nothing."""
    return "".join(f", less {as_percent(each.discount_share)}" for each in sources if each.discount_share)


def origin(source: PriceSource, *, with_age: bool = True) -> str:
    """`bundled catalog (a page), checked 2026-12-25, 3 days ago`."""
    where = source.catalog + (f" ({source.source})" if source.source else "")
    if source.discount_share:
        return f"{as_percent(source.discount_share)} off every rate, from {where}"
    if source.age_days is None:
        return f"{where}, of unknown age"
    age = f"{counted(source.age_days, 'day')} ago" if source.age_days else "today"
    return f"{where}, checked {source.checked}" + (f", {age}" if with_age else "")
