"""Providers' usage objects. The shape decides how to count, never the model's name."""

import msgspec

from cachecost.errors import BadRowError
from cachecost.formats import anthropic_usage
from cachecost.formats.files import Record
from cachecost.formats.values import count, first, mapping, objects, text, total
from cachecost.records import Request


def usage_shape(usage: Record) -> str | None:
    """Which API's counting a usage object follows. LiteLLM writes Anthropic's keys beside OpenAI's."""
    if usage.keys() & {"prompt_tokens", "input_tokens_details", "cached_input_tokens", "input_token_details"}:
        return "openai"
    if "input_tokens" in usage and usage.keys() & {"cache_read_input_tokens", "cache_creation_input_tokens"}:
        return "anthropic"
    if usage.keys() & {
        "promptTokenCount",
        "prompt_token_count",
        "total_tool_use_tokens",
        "total_cached_tokens",
    }:
        return "gemini"
    if "inputTokens" in usage and any(key.startswith(("cacheReadInputToken", "cacheWriteInputToken")) for key in usage):
        return "bedrock"
    if not any("cache" in key.lower() for key in usage):
        plain = {"inputTokens": "bedrock", "input_tokens": "anthropic", "total_input_tokens": "gemini"}
        return next((shape for key, shape in plain.items() if key in usage), None)
    return "anthropic" if "input_tokens" in usage and "cache_creation" in usage else None


def with_usage(request: Request, usage: Record) -> list[Request]:
    """`request` with the usage's counts; more than one row if it lists several passes."""
    shape = usage_shape(usage)
    if shape is None:
        raise BadRowError("the usage object has no known shape; name its fields with --map")
    if shape == "anthropic":
        try:
            return anthropic_usage.passes(msgspec.convert(usage, anthropic_usage.Usage, strict=False), request)
        except msgspec.ValidationError as error:
            raise BadRowError(str(error).replace("`$", "`usage")) from error
    {"openai": _openai, "gemini": _gemini, "bedrock": _bedrock}[shape](request, usage)
    return [request]


def _openai(request: Request, usage: Record) -> None:
    """OpenAI and all who follow it: reads and writes are inside the input count."""
    details = mapping(usage, "prompt_tokens_details", "input_tokens_details", "input_token_details")
    split = mapping(details, "cache_write_tokens_details", "cache_creation_token_details")
    request.sent_tokens = count(usage, "prompt_tokens", "input_tokens")
    request.cache_read_tokens = _largest(
        count(details, "cached_tokens", "cache_read"),
        count(usage, "prompt_cache_hit_tokens", "cached_input_tokens", "cache_read_input_tokens"),
        count(usage, "num_cached_tokens", "cached_tokens", "cache_read_tokens"),
    )
    request.cache_write_tokens = _largest(
        count(
            details,
            "cache_write_tokens",
            "cache_creation_tokens",
            "cache_creation_input_tokens",
            "cache_creation",
        ),
        count(usage, "cache_write_input_tokens", "cache_creation_input_tokens", "cache_write_tokens"),
    )
    request.cache_write_long_tokens = total(
        count(split, "ttl_12h_tokens", "ephemeral_12h_input_tokens"),
        count(split, "ephemeral_1h_input_tokens"),
    )
    request.output_tokens = count(usage, "completion_tokens", "output_tokens")
    # Gemini's compatible endpoint counts thinking only in the total.
    rest = (count(usage, "total_tokens") or 0) - (request.sent_tokens or 0)
    thinking = rest - (request.output_tokens or 0)
    if thinking > 0 and thinking != request.cache_read_tokens and not request.cache_write_tokens:
        request.output_tokens = rest
    # With the user's own key, OpenRouter's `cost` is only its fee.
    request.recorded_cost_usd = text(usage, "cost_details.upstream_inference_cost" if usage.get("is_byok") else "cost")
    if (ticks := count(usage, "cost_in_usd_ticks")) is not None:
        request.recorded_cost_usd = f"{ticks}e-10"


def _largest(*aliases: int | None) -> int | None:
    """Aliases repeat one count, but a gateway may leave one of them at 0."""
    recorded = [value for value in aliases if value is not None]
    return max(recorded) if recorded else None


def _gemini(request: Request, usage: Record) -> None:
    """Tool results and thoughts are counted apart, and a count of 0 is left out."""
    request.sent_tokens = total(
        count(usage, "promptTokenCount", "prompt_token_count", "total_input_tokens"),
        count(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count", "total_tool_use_tokens"),
    )
    request.cache_read_tokens = (
        count(usage, "cachedContentTokenCount", "cached_content_token_count", "total_cached_tokens") or 0
    )
    request.output_tokens = total(
        count(usage, "candidatesTokenCount", "candidates_token_count", "total_output_tokens"),
        count(usage, "thoughtsTokenCount", "thoughts_token_count", "total_thought_tokens"),
    )
    request.service_tier = text(usage, "serviceTier", "service_tier", "trafficType", "traffic_type")


def _bedrock(request: Request, usage: Record) -> None:
    """Converse: the input count leaves out reads and writes."""
    request.cache_read_tokens = count(usage, "cacheReadInputTokens", "cacheReadInputTokenCount")
    request.cache_write_tokens = count(usage, "cacheWriteInputTokens", "cacheWriteInputTokenCount")
    if (uncached := count(usage, "inputTokens")) is not None:
        request.sent_tokens = total(uncached, request.cache_read_tokens, request.cache_write_tokens)
    if details := objects(usage, "cacheDetails"):
        long = (count(detail, "inputTokens") for detail in details if first(detail, "ttl") in ("1h", "12h"))
        request.cache_write_long_tokens = total(0, *long)
    request.output_tokens = count(usage, "outputTokens")
