"""Response bodies, whole or streamed, as requests. Formats that wrap a body share this."""

from typing import Any

from cachecost.formats.files import Record
from cachecost.formats.files.json_records import decode_line
from cachecost.formats.usage import with_usage
from cachecost.formats.values import mapping, nonzero, text, unpacked
from cachecost.records import Request

USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata", "token_usage")


def whole_body(value: Any) -> Record:
    """A body given as an object, as JSON text, as server-sent events or as a list of stream chunks."""
    value = unpacked(value)
    if isinstance(value, str):
        events = (line[5:].encode() for line in value.split("\n") if line.startswith("data:"))
        value = [record for event in events for record in decode_line(event)]
    if not isinstance(value, list):
        return value if isinstance(value, dict) else {}
    body: Record = {}
    for chunk in value:
        if isinstance(chunk, dict):
            body = merged(body, chunk)
    return body


def merged(body: Record, chunk: Record) -> Record:
    """A stream's body so far, with one more chunk. Counts are cumulative: overlay them, never add."""
    inner = mapping(chunk, "message", "response", "metadata")
    chunk = inner if inner.keys() & {*USAGE_KEYS, "model"} else chunk
    body = body | {key: value for key, value in chunk.items() if value is not None and key not in USAGE_KEYS}
    for key in USAGE_KEYS:
        if counts := mapping(chunk, key):
            body[key] = mapping(body, key) | {name: value for name, value in counts.items() if value is not None}
    return body


def body_requests(body: Record) -> list[Request]:
    """The requests that a response body reports; none if it has no usage, or was not billed."""
    usage = mapping(body, *USAGE_KEYS)
    refused_unbilled = body.get("stop_reason") == "refusal" and body.get("content") == []
    # A batch's own usage is the sum of its results.
    if not usage or refused_unbilled or body.get("object") == "batch":
        return []
    request = Request(
        timestamp=nonzero(body, "created", "created_at", "createTime", "create_time"),
        model=text(body, "model", "modelVersion", "model_version"),
        request_id=text(body, "id", "responseId", "response_id"),
        conversation_id=text(body, "conversation.id"),
        previous_request_id=text(body, "previous_response_id", "previous_interaction_id"),
        cache_diagnosis=text(
            body,
            "diagnostics.cache_miss_reason.type",
            "prompt_cache_diagnostics.reason",
            "prompt_cache_diagnostics.type",
        ),
    )
    if (request.request_id or "").startswith("gen-"):
        request.provider = "openrouter"
    if body.get("object") == "response.compaction":
        request.request_kind = "side"
    requests = with_usage(request, usage)
    for row in requests:
        row.service_tier = row.service_tier or text(body, "service_tier", "serviceTier.type", "serviceTier")
    return requests
