"""What a name resolves to, and at which rates."""

from datetime import UTC, date, datetime
from itertools import groupby

from msgspec.structs import asdict

from cachecost.analysis.notices import price_yaml
from cachecost.catalog.lookup import Catalog
from cachecost.catalog.prices import BEGINNING, Model, period_at
from cachecost.catalog.rate_table import PriceKey, applied_factors, tier_rates
from cachecost.catalog.schema import Schedule
from cachecost.errors import CachecostError
from cachecost.results.prices import AudioRate, ModelPrices, Prices, PriceSource, Rate


def describe_prices(catalog: Catalog, name: str | None, provider: str | None) -> Prices:
    """One model in full, or with no name every model that the YAML files list."""
    if name:
        return Prices(models=[_described(PriceKey(name, provider), priced_model(catalog, name, provider))])
    listed = {each: catalog.resolve(each, provider) for each in catalog.listed_names()}
    return Prices(models=[_described(PriceKey(each, provider), model) for each, model in listed.items() if model])


def priced_model(catalog: Catalog, name: str, provider: str | None = None) -> Model:
    """The model that the user named. Raises if it has no price."""
    if model := catalog.resolve(name, provider):
        return model
    hint = f"Fill this in and give it with --prices FILE:\n{price_yaml([name])}"
    raise CachecostError(f"no price is known for {name}", hint)


def price_sources(model: Model) -> list[PriceSource]:
    """Where a model's figures come from, and how old they are."""
    today = date.today()
    return [
        PriceSource(**asdict(origin), age_days=max(0, (today - origin.checked).days) if origin.checked else None)
        for origin in model.origins
    ]


def _described(key: PriceKey, model: Model) -> ModelPrices:
    current = period_at(model.periods, datetime.now(UTC).replace(tzinfo=None))
    # Neighbouring periods may differ only in their multipliers or schedule.
    distinct = tuple(next(alike) for _, alike in groupby(model.periods, lambda period: period.tiers))
    rates = []
    for period in distinct:
        for above in sorted(period.tiers):
            listed = tier_rates(key, model, period, above)
            rates.append(
                Rate(
                    since=None if period.since == BEGINNING else period.since.replace(tzinfo=UTC),
                    above_tokens=None if above < 0 else above,
                    current=period is period_at(distinct, current.since),
                    input=listed.input,
                    read=listed.read,
                    write={lifetime or "any": rate for lifetime, rate in listed.write.items()},
                    output=listed.output,
                )
            )
    today = tier_rates(key, model, current, -1)
    return ModelPrices(
        name=key.model,
        resolved=model.name,
        rates=rates,
        audio=AudioRate(audio.input, audio.read, audio.output) if (audio := today.audio) else None,
        image_output=today.image_output,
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
