"""Gemini CLI chats: one JSON document in old versions, JSON Lines of messages and updates in new ones.

Copies share the message id. A request is dated by the input that prompted it. A compaction is inferred when old
replies leave the history.
"""

from collections.abc import Iterator
from pathlib import Path

from cachecost.errors import BadRowError
from cachecost.formats.events import Since
from cachecost.formats.files import Record
from cachecost.formats.source import Rows, Source
from cachecost.formats.values import count, input_count, mapping, nonzero, objects, text, total
from cachecost.records import Request

NAME = "gemini-cli"
COUNTING = "tokens.input includes reads; tool tokens are added"
_UUID_CHARACTERS = 32
_CANCELLED = "Request cancelled."


def matches(record: Record) -> bool:
    return ("sessionId" in record and "projectHash" in record) or (record.get("type") == "gemini" and "id" in record)


def read(source: Source) -> Iterator[Request]:
    chat = _Chat(source)
    return source.each(chat.parse, chat.messages())


class _Chat:
    """A message is written again whenever it changes. Only its first copy shows what came before it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.header: Record = {}
        # The messages that the next prompt holds, each with whether it is a reply.
        self.history: dict[str | None, bool] = {}
        self.input_at: str | None = None
        self.compacted = False
        self.since = Since()
        self.notices: set[str | None] = set()
        # For each reply: when it was asked for, the reply before it, and any compression or events between.
        self.contexts: dict[str | None, tuple[str | None, str | None, bool, str | None]] = {}

    def messages(self) -> Rows:
        """Every message ever written: those that were rewound or compressed away were still paid for."""
        for line, record in self.source.rows():
            if isinstance(record, BadRowError) or "type" in record:
                yield line, record
                continue
            if "projectHash" in record and record.get("sessionId") != self.header.get("sessionId"):
                self.header, self.history, self.contexts = record | {"messages": None}, {}, {}
            if target := text(record, "$rewindTo"):
                while target in self.history:
                    self.history.popitem()
            if listed := objects(record, "messages", "$set.messages"):
                # Compression has no marker of its own: it restates the list without the older replies.
                kept = {text(message, "id") for message in listed}
                if any(is_reply and name not in kept for name, is_reply in self.history.items()):
                    self.compacted = True
                self.history = {name: is_reply for name, is_reply in self.history.items() if name in kept}
                yield from ((line, message) for message in listed)

    def parse(self, message: Record) -> Iterator[Request]:
        kind, local_id, written_at = message.get("type"), text(message, "id"), nonzero(message, "timestamp")
        if kind != "gemini":
            if kind == "user" and local_id not in self.history:
                self.input_at, self.history[local_id] = written_at, False
                self.since = self.since.after(*_input_events(objects(message, "content")))
            elif kind == "info" and message.get("content") == _CANCELLED and local_id not in self.notices:
                self.notices.add(local_id)
                self.since = self.since.after("interrupt")
            return
        if local_id is None or local_id not in self.contexts:
            previous = next((name for name in reversed(self.history) if self.history[name]), None)
            self.contexts[local_id] = (self.input_at or written_at, previous, self.compacted, self.since.events())
            self.input_at, self.history[local_id] = None, False
        # Old versions keep a tool's result inside the reply that called it, so the next request left then.
        calls = objects(message, "toolCalls") if local_id == next(reversed(self.history), None) else []
        if calls:
            self.input_at = nonzero(calls[-1], "timestamp")
        tokens = mapping(message, "tokens")
        sent = total(input_count(tokens, "input"), count(tokens, "tool"))
        if not sent:
            return
        if self.history.get(local_id) is False:
            self.history[local_id], self.compacted, self.since = True, False, Since()
        if any(call.get("name") == "activate_skill" for call in calls):
            self.since = self.since.after("command")
        sent_at, previous, compacted, events = self.contexts[local_id]
        session, folder = text(self.header, "sessionId"), Path(self.source.file.path).parent
        # A sub-agent's chat stands in a folder named after its parent.
        parent = folder.name if self.header.get("kind") == "subagent" and folder.name != "chats" else None
        yield Request(
            timestamp=sent_at,
            model=text(message, "model") or self.source.unnamed_model,
            sent_tokens=sent,
            cache_read_tokens=count(tokens, "cached"),
            output_tokens=total(count(tokens, "output"), count(tokens, "thoughts")),
            request_id=self._request_id(local_id),
            conversation_id=parent or session,
            thread_id=session if parent else None,
            project=text(self.header, "projectHash"),
            compacted=compacted or None,
            previous_request_id=self._request_id(previous),
            events=events if previous else None,
        )

    def _request_id(self, local_id: str | None) -> str | None:
        if local_id is None or len(local_id) >= _UUID_CHARACTERS:
            return local_id
        return f"{text(self.header, 'sessionId')}:{local_id}"


def _input_events(parts: list[Record]) -> Iterator[str]:
    """New versions record a tool's result as a message of the user."""
    if not any("functionResponse" in part for part in parts):
        yield "new_turn"
    if any((text(part, "inlineData.mimeType") or "").startswith("image/") for part in parts):
        yield "image"
