"""OpenRouter's generation records. Its responses are OpenAI's shape, and its CSV is a flat table."""

from collections.abc import Iterator

from cachecost.formats.files import Record
from cachecost.formats.source import Source
from cachecost.formats.values import count, mapping, nonzero, text
from cachecost.records import Request

NAME = "openrouter"
COUNTING = "native_tokens_prompt includes reads"


def _generation(record: Record) -> Record:
    return mapping(record, "data") or record


def matches(record: Record) -> bool:
    return "native_tokens_prompt" in _generation(record)


def read(source: Source) -> Iterator[Request]:
    return source.each(_parse)


def _parse(record: Record) -> Iterator[Request]:
    generation = _generation(record)
    # `tokens_prompt` is OpenRouter's own estimate, which the cached count is not part of.
    yield Request(
        timestamp=nonzero(generation, "created_at"),
        model=text(generation, "model"),
        provider="openrouter",
        service_tier=text(generation, "service_tier"),
        sent_tokens=count(generation, "native_tokens_prompt"),
        cache_read_tokens=count(generation, "native_tokens_cached"),
        output_tokens=count(generation, "native_tokens_completion"),
        recorded_cost_usd=text(generation, "total_cost"),
        request_id=text(generation, "id"),
        conversation_id=text(generation, "session_id"),
        tags={"provider_name": name} if (name := text(generation, "provider_name")) else None,
    )
