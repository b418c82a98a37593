"""Langfuse observations, from its API or its exports."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from cachecost.errors import BadRowError
from cachecost.formats.columns import possible_field
from cachecost.formats.files import Record
from cachecost.formats.litellm import with_stand_ins
from cachecost.formats.media import mark_media, note_media
from cachecost.formats.source import Source
from cachecost.formats.usage import usage_shape, with_usage
from cachecost.formats.values import count, mapping, nonzero, text, total
from cachecost.records import Request

NAME = "langfuse"
COUNTING = "usageDetails.input leaves out reads and writes, unless its total or a mapping says otherwise"

_READ = (
    "input_cached_tokens",
    "input_cache_read",
    "cache_read_input_tokens",
    "input_cached_text_tokens",
    "cached_content_token_count",
    "input_cache_read_input_tokens",
    "input_priority_cache_read",
    "input_flex_cache_read",
)
_WRITE = (
    "cache_creation_input_tokens",
    "cache_write_tokens",
    "input_cache_write_tokens",
    "input_cache_creation_tokens",
    "input_cache_creation_input_tokens",
    "input_priority_cache_creation",
    "input_flex_cache_creation",
)
_SHORT = ("input_cache_creation_5m", "input_ephemeral_5m_input_tokens", "cache_creation_ephemeral_5m_input_tokens")
_LONG = ("input_cache_creation_1h", "input_ephemeral_1h_input_tokens", "cache_creation_ephemeral_1h_input_tokens")
_REASONING = (
    "output_reasoning_tokens",
    "output_reasoning",
    "thoughts_token_count",
    "output_priority_reasoning",
    "output_flex_reasoning",
)
# Langfuse does not know these keys of OpenAI's and of spans, so it leaves them inside the input.
_READ_INSIDE = ("prompt_details.cache_read", "cached_tokens", "cached_input_tokens", "cachedInputTokens")
_WRITE_INSIDE = ("cache_write.input_tokens", "prompt_details.cache_write")
_LISTED = {*_READ, *_WRITE, *_SHORT, *_LONG, *_REASONING, *_READ_INSIDE, *_WRITE_INSIDE, "input_cache_creation"}
_COST = ("totalCost", "total_cost", "calculatedTotalCost", "costDetails.total", "cost_details.total")
_TAGS = {
    "name": ("name",),
    "environment": ("environment",),
    "trace_id": ("traceId", "trace_id"),
    # LiteLLM's callback puts its teams and keys into the metadata.
    "team": ("metadata.team", "metadata.user_api_key_team_alias", "metadata.user_api_key_team_id"),
    "key_alias": ("metadata.user_api_key_alias",),
    "user": ("userId", "user_id", "metadata.user_api_key_user_id"),
}
_OTHER_TYPES = ("SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL")


def matches(record: Record) -> bool:
    return record.get("type") in ("GENERATION", *_OTHER_TYPES) and bool(
        record.keys() & {"traceId", "trace_id", "usageDetails", "usage_details"}
    )


def read(source: Source) -> Iterator[Request]:
    # Other mappings are for the home-grown files among the ledgers.
    mapped = {field for field, path in source.file.options.map.items() if path.rpartition(".")[2] == "input"}
    doubts: Counter[bool] = Counter()
    yield from source.each(lambda record: _parse(record, source, "sent_tokens" in mapped, doubts))
    if doubts and doubts[True] >= 0.95 * doubts.total() and not mapped & {"sent_tokens", "uncached_tokens"}:
        source.note(
            "input is at least as large as the cache counts on nearly every row, so it may include them, against"
            " Langfuse's rule. If so, give --map sent_tokens=usageDetails.input."
        )


def _parse(record: Record, source: Source, inside: bool, doubts: Counter[bool]) -> list[Request]:
    """`doubts` counts, of the rows whose cache counts were added to the input, whether they would fit inside it."""
    usage = mapping(record, "usageDetails", "usage_details", "usage")
    kind = str(record.get("type")).upper()
    if kind in _OTHER_TYPES or not any(usage.values()):
        return [source.uncounted()] if kind == "GENERATION" and record.get("level") != "ERROR" else []
    if kind != "GENERATION":
        raise BadRowError("type is not one of Langfuse's kinds of observation")
    tags = {name: value for name, paths in _TAGS.items() if (value := text(record, *paths))}
    request = Request(
        timestamp=nonzero(record, "startTime", "start_time"),
        model=text(record, "model", "providedModelName", "provided_model_name") or source.unnamed_model,
        service_tier=text(record, "modelParameters.service_tier", "model_parameters.service_tier"),
        request_id=text(record, "id"),
        conversation_id=text(record, "sessionId", "session_id"),
        project=text(record, "projectId", "project_id"),
        client_version=text(record, "version", "release"),
        tags=with_stand_ins(tags, text(record, "metadata.user_api_key_team_id")),
    )
    if usage_shape(original := mapping(record, "metadata.usage_object")) == "openai":
        # LiteLLM keeps its own usage, which alone has OpenAI's writes.
        with_usage(request, original)
    elif "input" not in usage and usage_shape(usage) in ("openai", "gemini"):
        # The keys are free-form, so some integrations store the provider's own.
        with_usage(request, usage)
    elif added := _count(request, usage, inside):
        doubts[(request.sent_tokens or 0) >= 2 * added] += 1
    request.recorded_cost_usd = nonzero(record, *_COST)
    return [] if request.sent_tokens == 0 else [note_media(request, source)]


@lru_cache(256)
def _own_names(names: tuple[str, ...], field: str) -> list[str]:
    """The keys are free-form, so those that are not Langfuse's are read as a table's columns are."""
    own = (name for name in names if name not in _LISTED and "." not in name)
    return [name for name in own if possible_field("reasoning_tokens" if name == "reasoning" else name) == field]


def _count(request: Request, usage: Record, inside: bool) -> int:
    """Fill in the counts, and give the cached tokens that were added to the input on Langfuse's word alone."""
    names = tuple(usage)
    reads = count(usage, *_READ, *_own_names(names, "cache_read_tokens"))
    long = count(usage, *_LONG, *_own_names(names, "cache_write_long_tokens"))
    short = count(usage, *_SHORT, *_own_names(names, "cache_write_short_tokens"))
    # Beside the keys for each lifetime, `input_cache_creation` holds only the rest.
    by_lifetime = total(count(usage, "input_cache_creation"), short, long)
    writes = count(usage, *_WRITE, *_own_names(names, "cache_write_tokens")) or by_lifetime
    audio = count(usage, "input_audio_tokens", "input_audio")
    counted = total(count(usage, "input", "input_tokens"), audio)
    if counted is None:
        raise BadRowError("usageDetails has no input count")
    spoken = count(usage, "output_audio_tokens", "output_audio")
    mark_media(request, audio, None, spoken)
    request.cache_read_tokens = count(usage, *_READ_INSIDE) if reads is None else reads
    request.cache_write_tokens = count(usage, *_WRITE_INSIDE, *_WRITE) if writes is None else writes
    request.cache_write_long_tokens = long
    # LangChain counts all of a tier's input but the reads, and all of its output but the reasoning.
    tier = next((name for name in ("priority", "flex") if f"input_{name}" in usage), None)
    output = count(usage, f"output_{tier}", "output", "output_tokens")
    reasoning = count(usage, *_REASONING)
    request.output_tokens = total(output, reasoning, None if tier else spoken)
    if tier:
        request.service_tier, request.sent_tokens = tier, total(count(usage, f"input_{tier}"), reads)
        return 0
    apart = counted + (reads or 0) + (writes or 0)
    # pydantic-ai's name for the reads, which it counts inside the input.
    inside = inside or ("cache_read_tokens" in usage and apart <= 2 * counted)
    whole = count(usage, "total") or 0
    _settle_reasoning(request, usage, reasoning, [whole - sent for sent in (apart, counted)])
    stated = whole - (request.output_tokens or 0)
    # Langfuse adds up a total that is missing, so one that fits its rule proves nothing.
    if inside or (apart > stated >= apart - counted and stated in (counted, counted + (reads or 0))):
        request.sent_tokens = counted if inside else stated
        return 0
    request.sent_tokens = apart
    return apart - counted


def _settle_reasoning(request: Request, usage: Record, added: int | None, totals_less_input: list[int]) -> None:
    """Integrations put reasoning inside the output or beside it, and the total may show which."""
    output = request.output_tokens or 0
    if added:
        if output not in totals_less_input and output - added in totals_less_input and output >= 2 * added:
            request.output_tokens = output - added
    elif own := count(usage, *_own_names(tuple(usage), "reasoning_tokens")):
        # A total that Langfuse added up holds every key, so only a count too large for the output is surely beside it.
        request.output_tokens = output + own if own > output else request.output_tokens
