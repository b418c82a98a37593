"""The usage objects of providers and frameworks. The shape decides how to count, never the model's name."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import msgspec

from cachecost.counts import MAX_TOKENS
from cachecost.errors import BadRowError
from cachecost.formats import anthropic_usage
from cachecost.formats.columns import possible_field
from cachecost.formats.files import Record
from cachecost.formats.media import mark_media
from cachecost.formats.values import count, first, mapping, objects, text, total, unpacked
from cachecost.records import Request

# Keys that only a framework's usage has. All of these count the cache inside the input.
FRAMEWORK_KEYS = frozenset(
    ("input_token_details", "inputTokenDetails", "inputTokensDetails", "cache_audio_read_tokens")
)
_DETAILS = (
    *("prompt_tokens_details", "input_tokens_details", "input_token_details"),
    *("promptTokensDetails", "inputTokensDetails", "inputTokenDetails"),
)
_ANY_DETAILS = (*_DETAILS, "details", "inputTokensDetails.0", "extra")
# For each count: its names in the usage object, and in its details.
_OPENAI_NAMES = {
    "sent": ("prompt_tokens input_tokens promptTokens inputTokens request_tokens", ""),
    "output": ("completion_tokens output_tokens completionTokens outputTokens response_tokens", ""),
    "read": (
        "prompt_cache_hit_tokens cached_input_tokens cache_read_input_tokens num_cached_tokens cached_tokens"
        " cache_read_tokens cachedInputTokens",
        "cached_tokens cache_read cache_read_input_tokens cachedTokens cacheReadTokens cached_content_tokens"
        " priority_cache_read flex_cache_read",
    ),
    "written": (
        "cache_write_input_tokens cache_creation_input_tokens cache_write_tokens cache_creation",
        "cache_write_tokens cache_creation_tokens cache_creation_input_tokens cache_creation cacheWriteTokens"
        " priority_cache_creation flex_cache_creation",
    ),
    "short": ("", "ephemeral_5m_input_tokens"),
    "long": ("cache_write_1h_tokens", "ephemeral_1h_input_tokens"),
    # New API writes this for every model, so its 0 says nothing.
    "long_if_any": ("claude_cache_creation_1_h_tokens", ""),
    "audio": ("input_audio_tokens", "audio_tokens audio audioTokens"),
    # LangChain names the tier by giving it a count.
    "priority": ("", "priority"),
    "flex": ("", "flex"),
}
_KNOWN_NAMES = {
    *(name for pair in _OPENAI_NAMES.values() for names in pair for name in names.split()),
    *("prompt_cache_miss_tokens", "cache_audio_read_tokens", "cacheDetails"),
    *(f"cache{kind}InputToken{ending}" for kind in ("Read", "Write") for ending in ("s", "Count")),
}
_BY_FIELD = {
    "cache_read_tokens": "read",
    "cache_write_tokens": "written",
    "cache_write_short_tokens": "short",
    "cache_write_long_tokens": "long",
}
_OUTPUT_DETAILS = (
    *("completion_tokens_details", "output_token_details", "output_tokens_details", "completionTokensDetails"),
)
# The lists that split the input, the reads and the output.
_GEMINI_MODALITIES = (
    "promptTokensDetails prompt_tokens_details input_tokens_by_modality",
    "cacheTokensDetails cache_tokens_details cached_tokens_by_modality",
    "candidatesTokensDetails candidates_tokens_details output_tokens_by_modality",
)
_REASONING = (
    *("reasoning_tokens", "reasoningTokens", "thinking_tokens", "thoughts_tokens"),
    *("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens"),
)
_REASONING_KEYS = frozenset(path for path in _REASONING if "." not in path)
_REASONING_ROOTS = frozenset((*_REASONING, *(path.partition(".")[0] for path in _REASONING)))


def usage_shape(usage: Record) -> str | None:
    """Which API's counting a usage object follows. LiteLLM writes Anthropic's keys beside OpenAI's."""
    return _shape(tuple(usage))


@lru_cache(256)
def _shape(names: tuple[str, ...]) -> str | None:
    keys = set(names)
    inclusive = {"prompt_tokens", "input_tokens_details", "cached_input_tokens", *FRAMEWORK_KEYS}
    is_pydantic = "details" in keys and keys & {"cache_read_tokens", "cache_write_tokens", "request_tokens"}
    if keys & inclusive or is_pydantic or keys >= {"promptTokens", "promptTokensDetails"}:
        return "openai"
    if "input_tokens" in keys and keys & {"cache_read_input_tokens", "cache_creation_input_tokens"}:
        return "anthropic"
    if keys & {"promptTokenCount", "prompt_token_count", "total_tool_use_tokens", "total_cached_tokens"}:
        return "gemini"
    if "inputTokens" in keys and any(key.startswith(("cacheReadInputToken", "cacheWriteInputToken")) for key in keys):
        return "bedrock"
    if not any("cache" in key.lower() for key in keys):
        plain = {"inputTokens": "bedrock", "input_tokens": "anthropic", "total_input_tokens": "gemini"}
        return next((shape for key, shape in plain.items() if key in keys), None)
    return "anthropic" if keys >= {"input_tokens", "cache_creation"} else None


@lru_cache(256)
def is_unmistakable(names: tuple[str, ...]) -> bool:
    """Whether an object with these keys is a provider's or a framework's usage, whatever it stands under."""
    shape, cached = _shape(names), {name for name in names if "cach" in name.lower()}
    if shape == "gemini":
        return "totalTokenCount" in names or "total_token_count" in names
    return shape is not None and cached <= _KNOWN_NAMES and bool(cached or set(names) & set(_DETAILS))


def with_usage(request: Request, usage: Record, refusals: Sequence[str | None] = ()) -> list[Request]:
    """`request` with the usage's counts; more than one row if it lists several passes."""
    shape = _shape(tuple(usage))
    if shape is None:
        raise BadRowError("the usage object has no known shape; name its fields with --map")
    if shape == "anthropic":
        rows = anthropic_usage.passes(_typed(usage), request, refusals)
        if not _REASONING_KEYS.isdisjoint(usage):
            _add_own_reasoning(rows[0], usage)
        return rows
    (_openai if shape == "openai" else _gemini if shape == "gemini" else _bedrock)(request, usage)
    return [request]


def _typed(usage: Record) -> anthropic_usage.Usage:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(usage, anthropic_usage.Usage, strict=False)
    # A spreadsheet may have written the counts.
    own, split = (
        {name: count(holder, name) for name in holder if name.endswith("put_tokens")}
        for holder in (usage, mapping(usage, "cache_creation"))
    )
    try:
        return msgspec.convert(usage | own | {"cache_creation": split or None}, anthropic_usage.Usage, strict=False)
    except msgspec.ValidationError as error:
        raise BadRowError(str(error).replace("`$", "`usage")) from error


def window_tier(window: str | None) -> str | None:
    """The service tier of a completion window. A day is the ordinary batch."""
    return "batch" if window == "24h" else f"batch_{window}" if re.fullmatch(r"\d+[mhd]", window or "") else None


def _openai(request: Request, usage: Record) -> None:
    """OpenAI and all who follow it: reads and writes are inside the input count."""
    details = usage.get(_DETAILS[0])
    if not details or type(details) is not dict:
        details = mapping(usage, *_ANY_DETAILS)
    counts: dict[str, int] = {}
    for field, in_details, name in _openai_names(tuple(usage), tuple(details)):
        holder = details if in_details else usage
        if type(value := holder[name]) is not int or not 0 <= value <= MAX_TOKENS:
            if name == "cache_creation" and type(value) is dict:
                counts |= _by_lifetime(value)
                continue
            value = count(holder, name)
        # Aliases repeat one count, but a gateway may leave one of them at 0.
        if value is not None and (field not in counts or (field in ("read", "written") and value > counts[field])):
            counts[field] = value
    request.sent_tokens, request.output_tokens = counts.pop("sent", None), counts.pop("output", None)
    request.cache_read_tokens, request.cache_write_tokens = counts.pop("read", None), counts.pop("written", None)
    if "audio" in counts:
        _add_audio(request, counts.pop("audio"), usage, details)
    if counts and (any(counts.values()) or "long" in counts):
        _add_rare_counts(request, counts)
    if split := details.get("cache_write_tokens_details") or details.get("cache_creation_token_details"):
        half_day = count(unpacked(split), "ttl_12h_tokens", "ephemeral_12h_input_tokens")
        request.cache_write_long_tokens = total(half_day, count(unpacked(split), "ephemeral_1h_input_tokens"))
    if ("total_tokens" in usage or "totalTokens" in usage) and (stated := count(usage, "total_tokens", "totalTokens")):
        if (rest := stated - (request.sent_tokens or 0) - (request.output_tokens or 0)) > 0:
            _place_rest(request, rest, count(usage, *_REASONING))
    elif not _REASONING_ROOTS.isdisjoint(usage):
        _add_own_reasoning(request, usage)
    if "cost" in usage or "cost_details" in usage:
        # With the user's own key, OpenRouter's `cost` is only its fee.
        path = "cost_details.upstream_inference_cost" if usage.get("is_byok") else "cost"
        request.recorded_cost_usd = text(usage, "cost.total_cost", path)
    if "cost_in_usd_ticks" in usage and (ticks := count(usage, "cost_in_usd_ticks")) is not None:
        request.recorded_cost_usd = f"{ticks}e-10"


def _by_lifetime(split: Record) -> dict[str, int]:
    """Anthropic's split of the writes, which gateways pass on inside OpenAI's usage."""
    names = {"short": "ephemeral_5m_input_tokens", "long": "ephemeral_1h_input_tokens"}
    return {field: tokens for field, name in names.items() if (tokens := count(split, name)) is not None}


def _add_rare_counts(request: Request, counts: dict[str, int]) -> None:
    if long := counts.get("long_if_any"):
        counts["long"] = long
    if (split := total(counts.get("short"), counts.get("long"))) is not None:
        # LangChain sets the writes to 0 when it knows their lifetimes.
        request.cache_write_tokens = max(split, request.cache_write_tokens or 0)
        request.cache_write_long_tokens = counts.get("long")
    request.service_tier = next((tier for tier in ("priority", "flex") if tier in counts), request.service_tier)


def _add_audio(request: Request, sent: int, usage: Record, details: Record) -> None:
    """Where a usage object counts audio at all, it has a count for the input."""
    read = output = None
    if sent:
        read = count(usage, "cache_audio_read_tokens") or count(details, "cached_tokens_details.audio_tokens")
    if of_reply := mapping(usage, *_OUTPUT_DETAILS):
        output = count(of_reply, "audio_tokens", "audio", "audioTokens")
    mark_media(request, sent, read, output if of_reply else count(usage, "output_audio_tokens"))


def add_reasoning(request: Request, reasoning: int | None, whole: int | None) -> None:
    """Add reasoning that stands beside the output count: the total shows that, or else its being the larger."""
    output = request.output_tokens or 0
    if reasoning and (whole == (request.sent_tokens or 0) + output + reasoning if whole else reasoning > output):
        request.output_tokens = output + reasoning


def _add_own_reasoning(request: Request, usage: Record) -> None:
    add_reasoning(request, count(usage, *_REASONING), count(usage, "total_tokens", "totalTokens"))


def _place_rest(request: Request, rest: int, reasoning: int | None) -> None:
    """Tokens that only the total holds: the cache, if the input left it out, or else Gemini's thinking."""
    if request.sent_tokens is None:
        return
    cached = total(request.cache_read_tokens, request.cache_write_tokens) or 0
    if reasoning and rest in (reasoning, reasoning + cached):
        request.sent_tokens += rest - reasoning
        request.output_tokens = (request.output_tokens or 0) + reasoning
    elif rest == cached:
        request.sent_tokens += rest
    elif not request.cache_write_tokens:
        request.output_tokens = (request.output_tokens or 0) + rest


@lru_cache(256)
def _openai_names(own: tuple[str, ...], in_details: tuple[str, ...]) -> list[tuple[str, bool, str]]:
    """(field, whether it stands in the details, name) of the counts among these keys."""
    known = [
        (field, inner, name)
        for field, aliases in _OPENAI_NAMES.items()
        for inner, names, keys in zip((False, True), aliases, (own, in_details), strict=True)
        for name in names.split()
        if name in keys
    ]
    named = {name for _, _, name in known}
    return known + [
        (field, inner, name)
        for inner, keys in ((False, own), (True, in_details))
        for name in keys
        if name not in named and (field := _cache_count(name))
    ]


def _cache_count(name: str) -> str | None:
    """Which of the cache's counts a name means, read as a table's column is."""
    return _BY_FIELD.get(possible_field(name)) if "token" in name.lower() else None


def shows_cache(usage: Record) -> bool:
    """Whether a usage object counts the cache under a provider's names, which tell if the input includes it."""
    shape = usage_shape(usage)
    if shape == "openai":
        # Loggers put these beside `prompt_tokens` whichever way their provider counts.
        known = _KNOWN_NAMES - ({"cache_read_tokens", "cache_write_tokens"} if "prompt_tokens" in usage else set())
        usage = {name: value for name, value in usage.items() if name in known or not _cache_count(name)}
    elif shape == "anthropic" and "cache_creation_input_tokens" not in usage and "written" in map(_cache_count, usage):
        return False
    return "cach" in str(usage).lower()


def counted_apart(usage: Record) -> tuple[int, int]:
    """(the cache's counts, the input count) where that should leave them out, and else zeros."""
    with suppress(BadRowError):
        if usage_shape(usage) in ("anthropic", "bedrock"):
            rest = count(usage, "input_tokens", "inputTokens") or 0
            return (with_usage(Request(), usage)[0].sent_tokens or 0) - rest, rest
    return 0, 0


def _gemini(request: Request, usage: Record) -> None:
    """Tool results and thoughts are counted apart, and a count of 0 is left out."""
    request.sent_tokens = total(
        count(usage, "promptTokenCount", "prompt_token_count", "total_input_tokens"),
        count(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count", "total_tool_use_tokens"),
    )
    request.cache_read_tokens = (
        count(usage, "cachedContentTokenCount", "cached_content_token_count", "total_cached_tokens") or 0
    )
    reply = count(usage, "candidatesTokenCount", "candidates_token_count", "total_output_tokens")
    thoughts = count(usage, "thoughtsTokenCount", "thoughts_token_count", "total_thought_tokens")
    # Some models count their thoughts inside the reply too, which the total shows.
    is_inside = (
        thoughts and thoughts <= (reply or 0) and usage.get("totalTokenCount") == total(request.sent_tokens, reply)
    )
    request.output_tokens = reply if is_inside else total(reply, thoughts)
    if tier := text(usage, "serviceTier", "service_tier", "trafficType", "traffic_type"):
        request.service_tier = tier
        # Only Vertex names a kind of traffic, and its rates are not always the Gemini API's.
        request.provider = request.provider or ("vertex_ai" if tier.startswith("ON_DEMAND") else None)
    sent, read, output = (_by_modality(usage, names) for names in _GEMINI_MODALITIES)
    mark_media(request, sent.get("AUDIO"), read.get("AUDIO"), output.get("AUDIO"), output.get("IMAGE"))


def _by_modality(usage: Record, names: str) -> dict[str, int | None]:
    parts = objects(usage, *names.split())
    return {str(part.get("modality")).upper(): count(part, "tokenCount", "token_count", "tokens") for part in parts}


def _bedrock(request: Request, usage: Record) -> None:
    """Converse: the input count leaves out reads and writes."""
    request.cache_read_tokens = count(usage, "cacheReadInputTokens", "cacheReadInputTokenCount")
    request.cache_write_tokens = count(
        usage, "cacheWriteInputTokens", "cacheWriteInputTokenCount", "cacheCreationInputTokens"
    )
    if (uncached := count(usage, "inputTokens")) is not None:
        request.sent_tokens = total(uncached, request.cache_read_tokens, request.cache_write_tokens)
    if details := objects(usage, "cacheDetails"):
        long = (count(detail, "inputTokens") for detail in details if first(detail, "ttl") in ("1h", "12h"))
        request.cache_write_long_tokens = total(0, *long)
    request.output_tokens = count(usage, "outputTokens")
    _add_own_reasoning(request, usage)
