"""What a name resolves to, and at which rates."""

from datetime import UTC, date, datetime

from cachecost.analysis.notices import price_yaml
from cachecost.catalog.lookup import Catalog
from cachecost.catalog.prices import BEGINNING, Model, period_at
from cachecost.catalog.rate_table import PriceKey, applied_factors
from cachecost.catalog.schema import Schedule
from cachecost.errors import CachecostError
from cachecost.results.prices import ModelPrices, Prices, PriceSource, Rate


def describe_prices(catalog: Catalog, name: str | None, provider: str | None) -> Prices:
    """One model in full, or with no name every model that the YAML files list."""
    models = []
    for each in [name] if name else catalog.listed_names():
        model = catalog.resolve(each, provider)
        if model is None and name:
            raise CachecostError(
                f"no price is known for {name}",
                f"Fill this in and give it with --prices FILE:\n{price_yaml([name])}",
            )
        if model:
            models.append(_described(PriceKey(each, provider), model))
    return Prices(models=models)


def price_sources(model: Model) -> list[PriceSource]:
    """Where a model's figures come from, and how old they are."""
    today = date.today()
    return [
        PriceSource(
            o.catalog,
            o.supplies,
            o.source,
            o.checked,
            max(0, (today - o.checked).days) if o.checked else None,
        )
        for o in model.origins
    ]


def _described(key: PriceKey, model: Model) -> ModelPrices:
    current = period_at(model.periods, datetime.now(UTC).replace(tzinfo=None))
    # Neighbouring periods may differ only in their multipliers or schedule.
    distinct = [
        p
        for before, p in zip((None, *model.periods), model.periods, strict=False)
        if not before or before.tiers != p.tiers
    ]
    rates = []
    for period in distinct:
        for above, listed in sorted(period.tiers.items()):
            for factor in applied_factors(key, model, period).values():
                listed = listed.times(factor)
            rates.append(
                Rate(
                    since=None if period.since == BEGINNING else period.since.replace(tzinfo=UTC),
                    above_tokens=None if above < 0 else above,
                    current=period is period_at(tuple(distinct), current.since),
                    input=listed.input,
                    read=listed.read,
                    write={lifetime or "any": rate for lifetime, rate in listed.write.items()},
                    output=listed.output,
                )
            )
    return ModelPrices(
        name=key.model,
        resolved=model.name,
        rates=rates,
        applied=["=".join(name) for name, factor in applied_factors(key, model, current).items() if factor.input != 1],
        multipliers={
            "=".join(name): factor.input for name, factor in sorted(current.multipliers.items()) if factor.input != 1
        },
        schedule=_schedule(current.schedule) if current.schedule else None,
        lifetime=model.lifetime,
        minimum_tokens=model.minimum_tokens,
        writes_unasked=bool(model.writes_unasked),
        sources=price_sources(model),
    )


def _schedule(schedule: Schedule) -> str:
    days = " on working days" if schedule.weekends_off_peak else ""
    return f"these rates hold {' and '.join(schedule.peak)} UTC{days}; otherwise x{schedule.off_peak:.3g}"
