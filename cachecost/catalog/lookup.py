"""From a logged name to a model, through the three layers of the catalog."""

import re
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from cachecost.catalog.hosts import provider_id
from cachecost.catalog.names import ModelName, bare_model, parse_name
from cachecost.catalog.prices import Model, Origin, Period, with_discount, with_prices, with_rules
from cachecost.catalog.schema import HINT, Entry, Family, Multipliers, PriceFile, read_price_file
from cachecost.errors import CachecostError


@cache
def _bundled() -> PriceFile:
    return read_price_file(Path(__file__).with_name("bundled.yaml"), "bundled catalog", trusted=True)


class Catalog:
    """The user's price file, if any, over the bundled one, over genai-prices."""

    def __init__(self, user_file: Path | None = None) -> None:
        self.bundled = _bundled()
        self.user = read_price_file(user_file, str(user_file)) if user_file else None
        self.discount_share = self.user.discount_share if self.user else Decimal(0)
        self._resolved: dict[ModelName, Model | None] = {}
        self._entries: dict[ModelName, str] = {}

    def listed_names(self) -> list[str]:
        """The models that the YAML files name."""
        files = filter(None, (self.user, self.bundled))
        return list(dict.fromkeys(name for file in files for name, _ in file.models.values()))

    def resolve(self, model: str, provider: str | None = None, region: str | None = None) -> Model | None:
        """The model that a logged name stands for, or None when no layer prices it."""
        name = parse_name(model, provider, region)
        if name not in self._resolved:
            meant = self._meant_by(name)
            found = self._resolve(meant or name)
            if found and self.user and self.discount_share:
                origin = Origin(self.user.label, "discount", None, self.user.checked, self.discount_share)
                found = with_discount(found, origin)
            self._resolved[name] = replace(found, meant=meant) if found and meant else found
        return self._resolved[name]

    def entry_of(self, model: str, provider: str | None = None, region: str | None = None) -> str | None:
        """The entry of the user's file that a logged name takes."""
        self.resolve(model, provider, region)
        name = parse_name(model, provider, region)
        return self._entries.get(self._meant_by(name) or name)

    def unused_entries(self) -> list[str]:
        """The entries of the user's file that no name resolved so far has taken."""
        listed = dict.fromkeys(name for name, _ in self.user.models.values()) if self.user else {}
        return [name for name in listed if name not in self._entries.values()]

    def _meant_by(self, name: ModelName) -> ModelName | None:
        """The model that an alias stands for, on the alias's own host, if its entry has no price of its own."""
        own = _entry(self.user, name) if self.user else None
        if not own or own[1].input is not None or own[0].strip().lower() in _spellings(name):
            return None
        meant = parse_name(own[0], name.provider, name.region)
        return replace(meant, service_tier=meant.service_tier or name.service_tier)

    def _resolve(self, name: ModelName) -> Model | None:
        own = _entry(self.user, name) if self.user else None
        bundled = _entry(self.bundled, name)
        if bundled and not (name.at_list_price or name.host in bundled[1].providers):
            bundled = None
        model = Model(bundled[0] if bundled else name.stem)
        # A known maker's model may have multipliers that only genai-prices lists.
        rates = own and (own[1].input, own[1].read, own[1].write, own[1].output)
        complete = rates and None not in rates and not _families(self.bundled, model, name)
        # Importing genai-prices takes a quarter of a second, so it waits until a name needs it.
        if not complete and not (bundled and bundled[1].input is not None):
            model = self._from_library(name) or model
        model = _laid_over(model, self.bundled, bundled, name)
        if self.user:
            own = own or self.user.models.get(model.name.lower())
            model = _laid_over(model, self.user, own, name)
        if own:
            self._entries[name] = own[0]
        if own and not model.periods:
            raise CachecostError(f"{self.user and self.user.label}: model {own[0]} has no input rate", HINT)
        if own and own[1].input is not None:
            # A negotiated price keeps its provider's batch, speed and region multipliers.
            for family in reversed(_families(self.bundled, model, name)):
                model = replace(model, periods=_with_defaults(model.periods, family))
            if self.user and name.logged in self.user.models:
                model = _without_implied_multipliers(model, name, own[1])
        elif (
            model.periods and name.region_has_own_rates and ("region", name.region) not in model.periods[-1].multipliers
        ):
            return None
        return model if model.periods else None

    def _from_library(self, name: ModelName) -> Model | None:
        from cachecost.catalog import library

        model = library.find_model(name)
        checked = _checked(self.bundled.genai_prices, library.VERSION)
        origin = model and Origin(f"genai-prices {library.VERSION}", "prices", model.provider, checked)
        return replace(model, origins=(origin,)) if model and origin else None


def _checked(releases: dict[str, date], version: str) -> date | None:
    """The last day on which a release of genai-prices was current. A newer one is at least as fresh."""

    def numbers(release: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", release)]

    return max((day for release, day in releases.items() if numbers(release) <= numbers(version)), default=None)


def _without_implied_multipliers(model: Model, name: ModelName, entry: Entry) -> Model:
    """A price given for `us.anthropic.claude-x` or `x:batch` is the regional or batch price already."""
    implied: Multipliers = {}
    if name.region and parse_name(name.logged).region:
        implied["region"] = {name.region: Decimal(1)}
    if name.service_tier:
        implied["service_tier"] = {name.service_tier: Decimal(1)}
    periods = with_prices(model.periods, Entry(multipliers=implied))
    stated = {field: entry.multipliers[field] for field in implied if field in entry.multipliers}
    return replace(model, periods=with_prices(periods, Entry(multipliers=stated)))


def _spellings(name: ModelName) -> tuple[str, ...]:
    return name.logged, name.on_host, name.slug, name.listed, name.stem


def _entry(file: PriceFile, name: ModelName) -> tuple[str, Entry] | None:
    return next((file.models[spelling] for spelling in _spellings(name) if spelling in file.models), None)


def _families(file: PriceFile, model: Model, name: ModelName) -> list[Family]:
    stem = bare_model(name.stem.rpartition("/")[2])
    hosts = (None, name.provider, model.provider)
    return [each for each in file.families if provider_id(each.provider) in hosts and re.search(each.match, stem)]


def _laid_over(model: Model, file: PriceFile, found: tuple[str, Entry] | None, name: ModelName) -> Model:
    """The model after one file: its own entry's prices first, as the families' rules build on them."""
    periods, origins = model.periods, []
    entry = found[1] if found else Entry()
    if found:
        priced = entry.input is not None
        periods = with_prices(periods, entry)
        supplies = "prices" if priced else "corrections"
        origins.append(Origin(file.label, supplies, entry.source, entry.checked or file.checked))
        model = replace(model, name=found[0]) if priced else model
    families = _families(file, model, name)
    for family in reversed(families):
        periods = _with_defaults(_with_write_factors(periods, family), family)
    for family in families:
        model = with_rules(model, family)
        if family.source:
            origins.append(Origin(file.label, "cache rules", family.source, family.checked or file.checked))
    model = with_rules(model, entry)
    # One host's departure from a model's usual rules outranks the model's own entry.
    for family in families:
        model = with_rules(model, family) if family.provider else model
    return replace(model, periods=periods, origins=(*origins, *model.origins))


def _with_defaults(periods: tuple[Period, ...], family: Entry) -> tuple[Period, ...]:
    """The periods with those of the family's multipliers that the model does not state itself."""
    added = with_prices(periods, Entry(multipliers=family.multipliers))
    return tuple(
        replace(own, multipliers=new.multipliers | own.multipliers) for own, new in zip(periods, added, strict=True)
    )


def _with_write_factors(periods: tuple[Period, ...], family: Family) -> tuple[Period, ...]:
    """The periods with write rates by lifetime, where the model has none of its own."""

    def filled(period: Period) -> Period:
        tiers = {
            above: rates
            if rates.lifetimes() or not family.write_factors
            else replace(rates, write={key: rates.input * factor for key, factor in family.write_factors.items()})
            for above, rates in period.tiers.items()
        }
        return replace(period, tiers=tiers)

    return tuple(map(filled, periods))
