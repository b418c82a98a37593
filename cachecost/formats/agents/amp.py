"""Amp's threads: one document each, with usage on its replies and, in some versions, a ledger beside them."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from cachecost.formats.agents.declared import ANY, Agent, Entry, Usage, marked
from cachecost.formats.files import Record
from cachecost.formats.values import mapping, objects, text


def _calls(thread: Record) -> Iterator[Record]:
    """Each reply with the ledger's event for it, which has no cache counts. Other events are calls such as titles."""
    # An event names its reply or, failing that, has the same counts.
    events: dict[object, list[Record]] = defaultdict(list)
    for event in objects(thread, "usageLedger.events"):
        events[text(event, "toMessageId") or (text(event, "tokens.input"), text(event, "tokens.output"))].append(event)
    asked_at = None
    for number, message in enumerate(objects(thread, "messages")):
        asked_at = text(message, "meta.sentAt") or asked_at
        if usage := mapping(message, "usage"):
            own = events[text(message, "messageId")] or events[text(usage, "inputTokens"), text(usage, "outputTokens")]
            event = own.pop(0) if own else {}
            # Replies with no time of their own need another id than the time.
            dated = text(usage, "timestamp") or text(event, "timestamp")
            own_id = None if dated else f"{text(thread, 'id')}:{number}"
            yield message | {"event": event, "asked_at": asked_at, "id": own_id, "$": thread}
    yield from ({"event": event, "$": thread} for rest in events.values() for event in rest)


_is_thread = marked({"usageLedger": ANY}, {"v": ANY, "created": ANY})
_FIELDS = {
    "timestamp": "usage.timestamp event.timestamp timestamp asked_at $.created",
    "model": "usage.model event.model model",
    "request_id": "id",
    "conversation_id": "$.id",
}
_USAGE = Usage(
    at="usage",
    input="inputTokens",
    includes_cache=False,
    read="cacheReadInputTokens",
    write="cacheCreationInputTokens",
    output="outputTokens",
)
AMP = Agent(
    NAME="amp",
    COUNTING="usage.inputTokens leaves out reads and writes",
    matches=lambda record: "messages" in record and (str(record.get("id")).startswith("T-") or _is_thread(record)),
    opened=_calls,
    entries=(
        Entry(usage=_USAGE, fields=_FIELDS),
        Entry(usage=replace(_USAGE, at="event.tokens", input="input", output="output"), fields=_FIELDS, kind="side"),
    ),
)
