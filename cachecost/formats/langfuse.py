"""Langfuse observations, from its API or its exports."""

from collections.abc import Iterator

from cachecost.formats.files import Record
from cachecost.formats.source import Source
from cachecost.formats.values import count, mapping, nonzero, text, total
from cachecost.records import Request

NAME = "langfuse"
COUNTING = "usageDetails.input leaves out reads and writes, unless mapped to sent_tokens"

_READ = (
    "input_cached_tokens",
    "input_cache_read",
    "cache_read_input_tokens",
    "input_cached_text_tokens",
    "cached_content_token_count",
)
_WRITE = ("cache_creation_input_tokens", "cache_write_tokens", "input_cache_write_tokens")
_REASONING = ("output_reasoning_tokens", "output_reasoning", "thoughts_token_count")
_TYPES = ("GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN")


def matches(record: Record) -> bool:
    return record.get("type") in _TYPES and bool(
        record.keys() & {"traceId", "trace_id", "usageDetails", "usage_details"}
    )


def read(source: Source) -> Iterator[Request]:
    mapped = source.file.options.map
    cached = could_be_inside = 0
    for request in source.each(lambda record: _parse(record, source, inside="sent_tokens" in mapped)):
        if tokens := (request.cache_read_tokens or 0) + (request.cache_write_tokens or 0):
            cached += 1
            could_be_inside += (request.sent_tokens or 0) - tokens >= tokens
        yield request
    if cached and could_be_inside >= 0.95 * cached and not mapped.keys() & {"sent_tokens", "uncached_tokens"}:
        source.note(
            "input is at least as large as the cache counts on nearly every row, so it may include them, against"
            " Langfuse's rule. If so, give --map sent_tokens=usageDetails.input."
        )


def _parse(record: Record, source: Source, inside: bool) -> Iterator[Request]:
    usage = mapping(record, "usageDetails", "usage_details", "usage")
    if record.get("type") != "GENERATION" or not usage:
        return
    reads, long = count(usage, *_READ), count(usage, "input_cache_creation_1h")
    # Beside the keys for each lifetime, `input_cache_creation` holds only the rest.
    by_lifetime = total(count(usage, "input_cache_creation", "input_cache_creation_5m"), long)
    if "input_cache_creation" in usage:
        by_lifetime = total(by_lifetime, count(usage, "input_cache_creation_5m"))
    writes = count(usage, *_WRITE) or by_lifetime
    counted = total(count(usage, "input", "input_tokens"), count(usage, "input_audio_tokens"))
    sent = counted if inside else total(counted, reads, writes)
    if not sent:
        return
    yield Request(
        timestamp=nonzero(record, "startTime", "start_time"),
        model=text(record, "model", "providedModelName", "provided_model_name") or source.unnamed_model,
        sent_tokens=sent,
        # Langfuse does not know these two keys, so it leaves them inside the input.
        cache_read_tokens=count(usage, "prompt_details.cache_read") if reads is None else reads,
        cache_write_tokens=count(usage, "cache_write.input_tokens", *_WRITE) if writes is None else writes,
        cache_write_long_tokens=long,
        output_tokens=total(count(usage, "output", "output_tokens"), count(usage, *_REASONING)),
        recorded_cost_usd=nonzero(record, "totalCost", "total_cost", "costDetails.total", "cost_details.total"),
        request_id=text(record, "id"),
        conversation_id=text(record, "sessionId", "session_id"),
        project=text(record, "projectId", "project_id"),
        client_version=text(record, "version", "release"),
        tags={
            name: value
            for name, paths in {
                "name": ["name"],
                "environment": ["environment"],
                "trace_id": ["traceId", "trace_id"],
            }.items()
            if (value := text(record, *paths))
        },
    )
