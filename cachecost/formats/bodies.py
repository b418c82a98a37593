"""Response bodies, whole or streamed, as requests. Formats that wrap a body share this."""

from functools import lru_cache
from typing import Any

from cachecost.formats.anthropic_usage import is_billed
from cachecost.formats.files import Record
from cachecost.formats.files.json_records import decode_line
from cachecost.formats.frameworks import BODY_MARKS, provider_name, restated, run_requests
from cachecost.formats.usage import with_usage
from cachecost.formats.values import mapping, objects, text, unpacked
from cachecost.records import Request

# (field, path), best last.
Paths = list[tuple[str, str]]
USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata", "token_usage")
_FIELDS = {
    "timestamp": ("created", "created_at", "createTime", "create_time", "response.timestamp", "timestamp"),
    "model": (
        *("model", "modelVersion", "model_version", "model_name", "response.modelId", "model.modelId", "modelId"),
        *("response_metadata.model_name", "response_metadata.model", "response_metadata.model_id"),
    ),
    "provider": ("provider_name", "model.provider", "response_metadata.model_provider"),
    "request_id": (
        *("provider_response_id", "vendor_id", "response_metadata.id", "id", "responseId", "response_id"),
        "response.id",
    ),
    "conversation_id": ("conversation.id", "conversation_id"),
    "previous_request_id": ("previous_response_id", "previous_interaction_id"),
    "service_tier": (
        "service_tier",
        "serviceTier.type",
        "serviceTier",
        "response_metadata.service_tier",
        "providerMetadata.openai.serviceTier",
    ),
    "cache_diagnosis": (
        "diagnostics.cache_miss_reason.type",
        "prompt_cache_diagnostics.reason",
        "prompt_cache_diagnostics.type",
    ),
}


def whole_body(value: Any) -> Record:
    """A body given as an object, as JSON text, as server-sent events or as a list of stream chunks."""
    value = unpacked(value)
    if isinstance(value, str):
        value = events_in(value)
    if not isinstance(value, list):
        return value if isinstance(value, dict) else {}
    body: Record = {}
    for chunk in value:
        if isinstance(chunk, dict):
            body = merged(body, chunk)
    return body


def events_in(stream: str) -> list[Record]:
    """The JSON objects among server-sent events."""
    events = (line[5:].encode() for line in stream.split("\n") if line.startswith("data:"))
    return [record for event in events for record in decode_line(event) if isinstance(record, dict)]


def merged(body: Record, chunk: Record) -> Record:
    """A stream's body so far, with one more chunk. Counts are cumulative: overlay them, never add."""
    inner = mapping(chunk, "message", "response", "metadata")
    chunk = inner if inner.keys() & {*USAGE_KEYS, "model"} else chunk
    if chunk.get("type") == "message_delta":
        chunk = chunk | mapping(chunk, "delta")
    elif (block := mapping(chunk, "content_block")).get("type") == "fallback":
        chunk = {"content": [*objects(body, "content"), block]}
    body = body | {key: value for key, value in chunk.items() if value is not None and key not in USAGE_KEYS}
    for key in USAGE_KEYS:
        if counts := mapping(chunk, key):
            body[key] = mapping(body, key) | {name: value for name, value in counts.items() if value is not None}
    return body


def body_requests(body: Record) -> list[Request]:
    """The requests that a response body reports; none if it has no usage, or was not billed."""
    return with_counts(body, mapping(body, *USAGE_KEYS), filled(Request(), body, body_paths(tuple(body))))


@lru_cache(256)
def body_paths(names: tuple[str, ...]) -> Paths:
    """Where a body with these keys may have each field."""
    pairs = ((field, path) for field, paths in _FIELDS.items() for path in reversed(paths))
    # Only the AI SDK has an object for the model, and `with_counts` looks into it.
    roots = set(names) - {"model"}
    return [(field, path) for field, path in pairs if path in names or path.partition(".")[0] in roots]


def filled(request: Request, record: Record, paths: Paths) -> Request:
    """`request` with what the record has at these paths. Loggers write 0 for a time that they do not know."""
    for field, path in paths:
        value = record.get(path)
        if type(value) is not str:
            value = text(record, path)
        if value and (field != "timestamp" or value.strip("0.")):
            setattr(request, field, value)
    return request


def with_counts(body: Record, usage: Record, request: Request) -> list[Request]:
    """`request` with the counts of the body's usage."""
    # A batch's own usage is the sum of its results.
    kind = body.get("object")
    if not usage or kind == "batch":
        return []
    if kind == "response.compaction":
        request.request_kind = "side"
    if request.request_id and request.request_id[:4] == "gen-":
        request.provider = request.provider or "openrouter"
    if "prompt_tokens" in usage and "requests" not in usage:
        return with_usage(request, usage)
    if "inputTokens" in usage or not BODY_MARKS.isdisjoint(body):
        request.model = request.model or text(body, "model.modelId")
        usage, request.provider = restated(body, usage), provider_name(request.provider or text(body, "model.provider"))
    if "requests" in usage:
        return run_requests(request, usage)
    if "iterations" not in usage and body.get("stop_reason") != "refusal":
        return with_usage(request, usage)
    refusals = [
        text(block, "trigger.category") for block in objects(body, "content") if block.get("type") == "fallback"
    ]
    rows = with_usage(request, usage, refusals)
    if body.get("stop_reason") != "refusal" or any(block.get("text") for block in objects(body, "content")):
        return rows
    billed = is_billed(text(body, "stop_details.category"), rows[0].output_tokens, request.timestamp)
    return rows if billed else rows[1:]
