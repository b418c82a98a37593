"""Gemini CLI chats: one JSON document in old versions, JSON Lines of messages and updates in new ones."""

from collections.abc import Iterator
from pathlib import Path

from cachecost.errors import BadRowError
from cachecost.formats.files import Record
from cachecost.formats.source import Rows, Source
from cachecost.formats.values import count, mapping, nonzero, objects, text, total
from cachecost.records import Request

NAME = "gemini-cli"
COUNTING = "tokens.input includes reads; tool tokens are added"
_UUID_CHARACTERS = 32


def matches(record: Record) -> bool:
    return ("sessionId" in record and "projectHash" in record) or (record.get("type") == "gemini" and "id" in record)


def read(source: Source) -> Iterator[Request]:
    header: Record = {}

    def messages() -> Rows:
        """Every message ever written: those that were rewound or compressed away were still paid for."""
        for line, record in source.rows():
            if isinstance(record, BadRowError) or "type" in record:
                yield line, record
                continue
            if not header and "sessionId" in record:
                header.update(record, messages=None)
            yield from ((line, message) for message in objects(record, "messages", "$set.messages"))

    return source.each(lambda message: _parse(message, header, source), messages())


def _parse(message: Record, header: Record, source: Source) -> Iterator[Request]:
    tokens = mapping(message, "tokens")
    sent = total(count(tokens, "input"), count(tokens, "tool"))
    if message.get("type") != "gemini" or not tokens or sent == 0:
        return
    session, local_id = text(header, "sessionId"), text(message, "id")
    folder = Path(source.file.path).parent
    # A sub-agent's chat stands in a folder named after its parent.
    parent = folder.name if header.get("kind") == "subagent" and folder.name != "chats" else None
    yield Request(
        timestamp=nonzero(message, "timestamp"),
        model=text(message, "model") or source.unnamed_model,
        sent_tokens=sent,
        cache_read_tokens=count(tokens, "cached"),
        output_tokens=total(count(tokens, "output"), count(tokens, "thoughts")),
        request_id=local_id and (local_id if len(local_id) >= _UUID_CHARACTERS else f"{session}:{local_id}"),
        conversation_id=parent or session,
        thread_id=session if parent else None,
        project=text(header, "projectHash"),
    )
