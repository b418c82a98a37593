"""What a logged model name says: the model itself, and who served it where."""

import re

from msgspec import Struct

from cachecost.catalog.hosts import PROVIDER_IDS, SLUG_OWNERS, charges_list_price, names_a_host, provider_id

_AWS_REGION = r"[a-z]{2}(?:-gov)?-[a-z]+-\d"
_ROUTING_PREFIX = re.compile(
    rf"^(?:arn:aws[^:/]*:bedrock:(?P<place>{_AWS_REGION})?[^/]*|(?:projects/.*/)?publishers/[^/]+/models"
    r"|litellm_proxy|converse|converse_like|invoke|responses|models|mantle)/"
)
# What LiteLLM puts between a host's prefix and the model.
_PLACES = {"aws": re.compile(_AWS_REGION), "azure": re.compile(r"us|eu|apac|us-gov|global|global-standard")}
_BEDROCK_ID = re.compile(
    r"(?:(?P<scope>global|us|eu|apac|au|jp|ca|in|us-gov)\.)?"
    r"(?P<id>(?:anthropic|amazon|openai|meta|mistral|deepseek|moonshotai|minimax|xai|zai|qwen|google|writer|nvidia)"
    r"\.(?P<model>[a-z].*?)(?:-v\d(?::\d+)?)?)"
)
# On Bedrock these cost the same in every commercial region. Other models' listed rates hold in three of the US only.
_SAME_IN_ALL_REGIONS = re.compile(r"claude-|gpt-\d|grok-|kimi-k3|glm-5\.3")
_LISTED_REGIONS = {"us", "global", "us-east-1", "us-east-2", "us-west-2"}
_NO_REGION = {"", "global", "standard", "default", "not_available", "unspecified", "global-standard", "globalstandard"}
_DATE_SUFFIX = re.compile(r"(?:[-@]20\d\d-?[01]\d-?[0-3]\d|[-@]latest|@default)$")
# Cursor, OpenRouter and relays put the effort or a routing wish into the name. Neither changes these models' rates.
_WITH_SETTINGS = re.compile(
    r"(?:claude-|gpt-[5-9]|gemini-[3-9]).*?"
    r"((?:[-:(](?:thinking|minimal|low|medium|high|xhigh)\)?|:(?:beta|online|nitro|floor|exacto))+)"
)
_CLAUDE = re.compile(r"claude-(?:(?P<a>[a-z]+)-(?P<av>\d(?:[.-]\d)?)|(?P<bv>\d(?:[.-]\d)?)-(?P<b>[a-z]+))(?:-v2)?")


class ModelName(Struct, frozen=True):
    """`listed` is the name as its provider lists it; `stem` is the bare model, without date or vendor.

    `host` is the provider, unless that is only a relay. `profile` is a Bedrock id's kind, global or regional.
    `region` is the key of a multiplier; with `region_has_own_rates`, no price holds without that multiplier.
    """

    logged: str
    listed: str
    slug: str
    stem: str
    provider: str | None
    host: str | None
    profile: str | None
    region: str | None
    region_has_own_rates: bool
    service_tier: str | None
    may_be_openrouter: bool

    @property
    def at_list_price(self) -> bool:
        return charges_list_price(self.host, self.stem)

    @property
    def on_host(self) -> str:
        """The key of a price for this model on this provider alone."""
        return f"{self.provider}/{self.listed}" if self.provider else self.listed


def parse_name(model: str, provider: str | None = None, region: str | None = None) -> ModelName:
    """The parts of a name. Only known decorations are removed, so a near name never becomes a known one."""
    logged = model.strip().lower()
    name = re.sub(r"\s*\[\d+[mk]\]$", "", logged)
    tier = "batch" if name.endswith(":batch") else None
    stated = provider_id(provider)
    # pydantic-ai and LangChain write `host:model`.
    prefix, colon, rest = name.partition(":")
    name = f"{prefix}/{rest}" if colon and prefix in PROVIDER_IDS else name
    name, slug, provider, place = _unprefixed(name.removesuffix(":batch"), stated)
    if settings := _WITH_SETTINGS.fullmatch(name):
        name, slug = name.removesuffix(settings[1]), slug.removesuffix(settings[1])
    stem, scope, profile = name, None, None
    if bedrock := _BEDROCK_ID.fullmatch(name):
        provider, name, stem, scope = "aws", bedrock["id"], bedrock["model"], bedrock["scope"]
        profile = "global" if scope == "global" else "regional"
    elif re.search(r"\w@", name):
        provider = "vertex"
    stem = bare_model(stem)
    host = provider if names_a_host(provider, stem) else None
    region, own_rates = (place or region or "").strip().lower(), bool(place)
    if host == "aws":
        region, own_rates = _bedrock_region(stem, scope, profile, region)
    elif region in _NO_REGION:
        region, own_rates = "", False
    elif host == "vertex":
        region = "regional"
    only_a_slug = not names_a_host(stated, stem) and slug.partition("/")[0] in SLUG_OWNERS and logged.count("/") == 1
    routed = "/" in slug and (host is None or only_a_slug)
    return ModelName(logged, name, slug, stem, provider, host, profile, region or None, own_rates, tier, routed)


def _unprefixed(name: str, provider: str | None) -> tuple[str, str, str | None, str | None]:
    """The name without its routes; the same with its owner, if any; the outermost host; and the place."""
    slug, place = name, None
    while True:
        prefix, slash, rest = name.partition("/")
        if route := _ROUTING_PREFIX.match(name):
            name = slug = name[route.end() :]
            place = route["place"] or place
        elif not slash:
            return name, slug, provider, place
        elif provider == "aws" and prefix == "claude_platform":
            # Anthropic runs this itself, at its own rates.
            name, slug, provider = rest, rest, "anthropic"
        elif provider in _PLACES and _PLACES[provider].fullmatch(prefix):
            name, slug, place = rest, rest, prefix
        elif prefix in PROVIDER_IDS:
            name, slug = rest, name
            provider = provider if names_a_host(provider) else PROVIDER_IDS[prefix]
        else:
            return name, name, provider, place


def _bedrock_region(stem: str, scope: str | None, profile: str | None, place: str) -> tuple[str, bool]:
    """The region's multiplier, and whether the region has rates of its own. `place` is where the call was made."""
    place = "" if place in _NO_REGION else place
    if "us-gov" in (scope, place[:6]):
        return "us-gov", True
    source = place or scope
    if source and source not in _LISTED_REGIONS and not _SAME_IN_ALL_REGIONS.match(stem):
        return source, True
    return profile or ("regional" if place else ""), False


def is_known_provider(provider: str) -> bool:
    return provider.strip().lower() in PROVIDER_IDS


def bare_model(name: str) -> str:
    """The name without its date, and Claude's many spellings as one: `claude-sonnet-4-6`."""
    name = _DATE_SUFFIX.sub("", name)
    if claude := _CLAUDE.fullmatch(name):
        version = (claude["av"] or claude["bv"]).replace(".", "-").removesuffix("-0")
        return f"claude-{claude['a'] or claude['b']}-{version}"
    return name
