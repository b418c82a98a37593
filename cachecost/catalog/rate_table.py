"""A model's prices flattened to rows that SQL can join: exactly one row fits any request."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import reduce
from itertools import pairwise

from msgspec import Struct

from cachecost.catalog.names import parse_name
from cachecost.catalog.prices import ANY_LIFETIME, Factor, Model, Period, Rates
from cachecost.catalog.schema import seconds

END = datetime(9000, 1, 1)
NO_LIMIT = 2**62
SLOTS_A_DAY = 48
STANDARD = {None, "", "standard", "default", "auto", "on_demand", "global", "not_available", "unspecified"}
_SYNONYMS = {
    "on_demand_priority": "priority",
    "on_demand_flex": "flex",
    "batches": "batch",
    # A batch that must complete sooner than in a day costs more.
    "batch_24h": "batch",
    "2h": "batch_2h",
    "8h": "batch_8h",
    "datazone": "data_zone",
    "datazonestandard": "data_zone",
}


class PriceKey(Struct, frozen=True):
    """What a request logged that sets its price."""

    model: str
    provider: str | None = None
    service_tier: str | None = None
    speed: str | None = None
    region: str | None = None


class RateRow(Struct, frozen=True):
    """Rates in USD per million tokens, for `since <= time < until` and `above < sent <= up_to`.

    `week_slots` has a character for each half hour from Monday 00:00 UTC, "1" where the row holds.
    `undated` marks the row for requests with no time: today's, at peak. A surcharge is a rate's ratio to that
    of the shortest prompts.
    """

    since: datetime
    until: datetime
    above_tokens: int
    up_to_tokens: int
    week_slots: str | None
    undated: bool
    input_rate: Decimal
    read_rate: Decimal
    write_short_rate: Decimal
    write_long_rate: Decimal
    output_rate: Decimal | None
    audio_input_rate: Decimal | None
    audio_read_rate: Decimal | None
    audio_output_rate: Decimal | None
    image_output_rate: Decimal | None
    input_surcharge: float
    output_surcharge: float
    read_rate_known: bool
    short_seconds: int | None
    long_seconds: int | None
    writes_long_by_default: bool


def _modifiers(key: PriceKey, model: Model) -> list[tuple[str, str]]:
    """The key's departures from the model's listed price, as the catalog's multipliers name them."""
    name = model.meant or parse_name(key.model, key.provider, key.region)
    # Bedrock's entries in genai-prices are regional or global already.
    region = None if model.provider == "aws" and not name.region_has_own_rates else name.region
    given = {"service_tier": name.service_tier or key.service_tier, "speed": key.speed, "region": region}
    return [(field, value) for field, raw in given.items() if (value := _plain(raw)) and value not in STANDARD]


def _plain(value: str | None) -> str:
    value = (value or "").strip().lower()
    return _SYNONYMS.get(value, value)


def applied_factors(key: PriceKey, model: Model, period: Period) -> dict[tuple[str, str], Factor]:
    """The multipliers that a request with this key pays in a period."""
    factors = {item: period.multipliers[item] for item in _modifiers(key, model) if item in period.multipliers}
    # OpenAI's fast mode is one thing, which a ledger may record as a tier and as a speed.
    if {("service_tier", "priority"), ("service_tier", "fast")} & factors.keys():
        factors.pop(("speed", "fast"), None)
    return factors


def tier_rates(key: PriceKey, model: Model, period: Period, above: int) -> Rates:
    """One tier's rates, with the key's multipliers."""
    return reduce(Rates.times, applied_factors(key, model, period).values(), period.tiers[above])


def unknown_modifiers(key: PriceKey, model: Model) -> list[tuple[str, str]]:
    """The modifiers that the catalog has no multiplier for. They are priced as standard."""
    return [item for item in _modifiers(key, model) if item not in model.periods[-1].multipliers]


def rate_rows(key: PriceKey, model: Model, now: datetime) -> Iterator[RateRow]:
    """Every rate that a request with this key can have."""
    ends = [period.since for period in model.periods[1:]] + [END]
    for period, end in zip(model.periods, ends, strict=True):
        for above, up_to in pairwise([*sorted(period.tiers), NO_LIMIT]):
            tier = tier_rates(key, model, period, above)
            lifetimes = tier.lifetimes()
            offered = sorted({seconds(name) for name in (*lifetimes, model.lifetime) if name})
            for index, (since, until, slots, factor) in enumerate(_stretches(period, end)):
                rates = tier.times(Factor.uniform(factor))
                by_seconds = {seconds(name): rates.write[name] for name in lifetimes}
                plain_write = rates.write.get(ANY_LIFETIME, rates.input)
                short_rate = by_seconds.get(offered[0], plain_write) if offered else plain_write
                yield RateRow(
                    since=since,
                    until=until,
                    above_tokens=above,
                    up_to_tokens=up_to,
                    week_slots=slots,
                    undated=period.since <= now < end and index == 0,
                    input_rate=rates.input,
                    read_rate=rates.input if rates.read is None else rates.read,
                    write_short_rate=short_rate,
                    write_long_rate=by_seconds.get(offered[-1], short_rate) if offered else short_rate,
                    output_rate=rates.output,
                    audio_input_rate=rates.audio.input if rates.audio else None,
                    audio_read_rate=rates.audio.read if rates.audio else None,
                    audio_output_rate=rates.audio.output if rates.audio else None,
                    image_output_rate=rates.image_output,
                    input_surcharge=_ratio(period.tiers[above].input, period.tiers[-1].input),
                    output_surcharge=_ratio(period.tiers[above].output, period.tiers[-1].output),
                    read_rate_known=rates.read is not None,
                    short_seconds=offered[0] if model.lifetime else None,
                    long_seconds=offered[-1] if model.lifetime and len(offered) > 1 else None,
                    writes_long_by_default=bool(model.lifetime and seconds(model.lifetime) > offered[0]),
                )


def _ratio(rate: Decimal | None, base: Decimal | None) -> float:
    return float(rate / base) if rate and base else 1.0


def _stretches(period: Period, end: datetime) -> Iterator[tuple[datetime, datetime, str | None, Decimal]]:
    """(since, until, week slots, factor) covering the period, a peak stretch first."""
    schedule = period.schedule
    if schedule is None:
        yield period.since, end, None, Decimal(1)
        return
    day = ["0"] * SLOTS_A_DAY
    for hours in schedule.peak:
        first, last = (int(clock[:2]) * 2 + int(clock[3:]) // 30 for clock in hours.split("-"))
        for slot in range(first, last if last > first else last + SLOTS_A_DAY):
            day[slot % SLOTS_A_DAY] = "1"
    peak = "".join(day) * 5 + ("0" * SLOTS_A_DAY if schedule.weekends_off_peak else "".join(day)) * 2
    off_peak = peak.translate(str.maketrans("01", "10"))
    since = period.since
    for holiday in sorted({datetime.combine(day, time()) for day in schedule.holidays} | {end}):
        if since <= holiday <= end:
            yield since, holiday, peak, Decimal(1)
            yield since, holiday, off_peak, schedule.off_peak
            since = min(end, holiday + timedelta(days=1))
            yield holiday, since, None, schedule.off_peak
