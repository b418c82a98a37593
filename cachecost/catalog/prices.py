"""A model's prices through time, and the laying of one catalog entry over another."""

from datetime import UTC, date, datetime
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from cachecost.catalog.names import ModelName
from cachecost.catalog.schema import Entry, RateFields, Schedule, Terms, seconds

BEGINNING = datetime(1970, 1, 1)
ANY_LIFETIME = ""
_DEFAULT_MINIMUM_TOKENS = 1024


class Factor(Struct, frozen=True):
    """A multiplier. Writes follow the input rate; some providers treat reads and output apart."""

    input: Decimal
    read: Decimal
    output: Decimal

    @classmethod
    def uniform(cls, value: Decimal) -> "Factor":
        return cls(value, value, value)


class Rates(Struct, frozen=True):
    """USD per million tokens. No `read` means no discount is known; no `write` means no premium."""

    input: Decimal
    read: Decimal | None = None
    write: dict[str, Decimal] = {}
    output: Decimal | None = None
    audio: "Rates | None" = None
    image_output: Decimal | None = None

    def times(self, factor: Factor) -> "Rates":
        return Rates(
            self.input * factor.input,
            None if self.read is None else self.read * factor.read,
            {lifetime: rate * factor.input for lifetime, rate in self.write.items()},
            None if self.output is None else self.output * factor.output,
            self.audio and self.audio.times(factor),
            self.image_output and self.image_output * factor.output,
        )

    def lifetimes(self) -> list[str]:
        """The lifetimes that have a write rate, shortest first."""
        return sorted(filter(None, self.write), key=seconds)


class Period(Struct, frozen=True):
    """Prices from `since` on. `tiers` maps a prompt length to the rates above it; -1 is the base."""

    since: datetime
    tiers: dict[int, Rates]
    multipliers: dict[tuple[str, str], Factor] = {}
    schedule: Schedule | None = None


class Origin(Struct, frozen=True):
    """One layer that a model's prices or rules came from."""

    catalog: str
    supplies: str
    source: str | None
    checked: date | None
    discount_share: Decimal | None = None


class Model(Struct, frozen=True):
    """What a name resolved to. No `lifetime` means a best-effort cache."""

    name: str
    provider: str | None = None
    periods: tuple[Period, ...] = ()
    lifetime: str | None = None
    minimum_tokens: int | None = None
    block_tokens: int | None = None
    writes_unasked: bool | None = None
    reads_need_writes: bool | None = None
    defaults: dict[str, str] = {}
    origins: tuple[Origin, ...] = ()
    # The name that the logged one is an alias of.
    meant: ModelName | None = None

    @property
    def assumed_minimum_tokens(self) -> int:
        return _DEFAULT_MINIMUM_TOKENS if self.minimum_tokens is None else self.minimum_tokens


def period_at(periods: tuple[Period, ...], moment: datetime) -> Period:
    """The period in force at a moment (UTC)."""
    return [period for period in periods if period.since <= moment][-1]


def with_discount(model: Model, origin: Origin) -> Model:
    """The model with the origin's discount off every rate. Multipliers and schedules then apply to what is left."""
    paid = Factor.uniform(1 - (origin.discount_share or Decimal(0)))
    periods = tuple(
        replace(period, tiers={above: rates.times(paid) for above, rates in period.tiers.items()})
        for period in model.periods
    )
    return replace(model, periods=periods, origins=(*model.origins, origin))


def with_rules(model: Model, entry: Entry) -> Model:
    """The model with the cache rules that the entry states."""
    return replace(
        model,
        lifetime=entry.lifetime or model.lifetime,
        minimum_tokens=model.minimum_tokens if entry.minimum_tokens is None else entry.minimum_tokens,
        block_tokens=model.block_tokens if entry.block_tokens is None else entry.block_tokens,
        writes_unasked=model.writes_unasked if entry.writes_unasked is None else entry.writes_unasked,
        reads_need_writes=model.reads_need_writes if entry.reads_need_writes is None else entry.reads_need_writes,
        defaults=dict([*model.defaults.items(), *entry.defaults.items()]),
    )


def with_prices(periods: tuple[Period, ...], entry: Entry) -> tuple[Period, ...]:
    """The periods with the entry laid over them.

    An entry with an `input` rate starts afresh: the dates, tiers and schedule beneath it belong to another
    price. Without one, it only amends the fields that it names.
    """
    if entry.input is not None:
        beneath = periods[-1] if periods else Period(BEGINNING, {-1: Rates(entry.input)})
        periods = (Period(BEGINNING, {-1: beneath.tiers[-1]}, beneath.multipliers),)
    if not periods:
        return ()
    periods = tuple(_amended(period, entry) for period in periods)
    for since, change in sorted(((_utc(change.since), change) for change in entry.changes), key=lambda c: c[0]):
        earlier = [period for period in periods if period.since < since]
        later = [replace(period_at(periods, since), since=since), *(p for p in periods if p.since > since)]
        periods = (*earlier, *(_amended(period, change) for period in later))
    return periods


def _utc(moment: datetime) -> datetime:
    return max(BEGINNING, moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)


def _amended(period: Period, terms: Terms) -> Period:
    base = _overlaid(period.tiers[-1], terms)
    if terms.tiers is None:
        tiers = {**period.tiers, -1: base}
    else:
        tiers = {-1: base} | {tier.above: _overlaid(base, tier) for tier in terms.tiers}
    multipliers = period.multipliers | {
        (name, value.lower()): Factor.uniform(factor)
        for name, factors in terms.multipliers.items()
        for value, factor in factors.items()
    }
    return Period(period.since, tiers, multipliers, terms.schedule or period.schedule)


def _overlaid(rates: Rates, given: RateFields) -> Rates:
    """Reads, writes and audio input keep their ratio to the input rate unless they are given."""
    if given.input is not None and rates.input:
        ratio = given.input / rates.input
        rates = rates.times(Factor(ratio, ratio, Decimal(1)))
    write = {ANY_LIFETIME: given.write} if isinstance(given.write, Decimal) else rates.write | (given.write or {})
    return Rates(
        rates.input if given.input is None else given.input,
        rates.read if given.read is None else given.read,
        write,
        rates.output if given.output is None else given.output,
        Rates(given.audio.input, given.audio.read, {}, given.audio.output) if given.audio else rates.audio,
        rates.image_output if given.image_output is None else given.image_output,
    )
