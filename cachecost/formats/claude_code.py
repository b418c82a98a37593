"""Claude Code transcripts. Most bytes ever read pass through here, so lines decode into typed structs."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from cachecost.errors import BadRowError
from cachecost.formats.anthropic_usage import Usage, passes
from cachecost.formats.files import Record
from cachecost.formats.files.json_records import UNDECODABLE, decode_line
from cachecost.formats.files.streams import numbered_lines
from cachecost.formats.source import Source
from cachecost.formats.values import mapping
from cachecost.records import Request

NAME = "claude-code"
COUNTING = "input_tokens leaves out reads and writes"


class _Reason(Struct, gc=False):
    type: str | None = None


class _Diagnostics(Struct, gc=False):
    cache_miss_reason: _Reason | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    diagnostics: _Diagnostics | None = None


class _Nested(Struct, gc=False):
    type: str | None = None
    timestamp: str | None = None
    message: _Message | None = None


class _Progress(Struct, gc=False):
    agentId: str | None = None
    message: _Nested | str | None = None


class _Line(Struct, gc=False):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    parentUuid: str | None = None
    logicalParentUuid: str | None = None
    timestamp: str | float | None = None
    sessionId: str | None = None
    isSidechain: bool | None = None
    agentId: str | None = None
    version: str | None = None
    cwd: str | None = None
    gitBranch: str | None = None
    requestId: str | None = None
    costUSD: float | None = None
    isCompactSummary: bool | None = None
    message: _Message | str | None = None
    data: _Progress | str | None = None
    # The names that `--output-format stream-json` uses.
    session_id: str | None = None
    parent_tool_use_id: str | None = None


# What a line hands on to its children in the transcript's tree:
# (the last request above it, when the prompt last grew, whether it was compacted since, unnamed thread).
_Context = tuple[str | None, str | float | None, bool, str | None]
_decode = msgspec.json.Decoder(_Line, strict=False).decode


def matches(record: Record) -> bool:
    kind = record.get("type")
    if "sessionId" in record and ("uuid" in record or "parentUuid" in record):
        return kind in ("user", "assistant", "system", "progress", "attachment")
    if kind == "assistant":
        return "usage" in mapping(record, "message")
    return kind in ("queue-operation", "file-history-snapshot") or (
        kind == "summary" and "leafUuid" in record
    )


def read(source: Source) -> Iterator[Request]:
    tree: dict[str | None, _Context] = {}
    file_agent = Path(source.file.path).name.partition(".")[0]
    held: list[Request] = []
    held_id = held_usage = None
    for number, line in _lines(source):
        if isinstance(line, BadRowError):
            yield Request(line=number, problem=str(line))
            continue
        previous, grew_at, compacted, thread = tree.get(line.parentUuid or line.logicalParentUuid) or (
            None,
            None,
            False,
            file_agent[6:] if file_agent.startswith("agent-") else line.uuid,
        )
        message, sent_at = line.message, grew_at or line.timestamp
        if line.type == "assistant" and isinstance(message, _Message):
            thread_id = line.agentId or line.parent_tool_use_id or (thread if line.isSidechain else None)
            context = (message.id if message.model != "<synthetic>" else previous, None, False, thread)
        else:
            nested = line.data.message if isinstance(line.data, _Progress) else None
            marks_compaction = line.subtype == "compact_boundary" or bool(line.isCompactSummary)
            grew_at = line.timestamp if line.type == "user" or line.subtype == "api_error" else grew_at
            context = (previous, grew_at, compacted or marks_compaction, thread)
            message = None
            if (
                isinstance(nested, _Nested)
                and isinstance(line.data, _Progress)
                and nested.type == "assistant"
            ):
                # Some versions also show a sub-agent's messages inside its parent's progress lines.
                message, sent_at, previous, compacted = nested.message, nested.timestamp, None, False
                thread_id = line.data.agentId or "sub-agent"
        if line.uuid:
            tree[line.uuid] = context
        if message is None or message.usage is None or message.model == "<synthetic>":
            continue
        request_id = message.id or line.requestId
        repeats = bool(held) and request_id is not None and request_id == held_id
        if repeats and message.usage == held_usage:
            held[0].copies += 1
            continue
        reason = message.diagnostics and message.diagnostics.cache_miss_reason
        request = Request(
            timestamp=sent_at,
            model=message.model,
            recorded_cost_usd=line.costUSD,
            request_id=request_id,
            conversation_id=line.sessionId or line.session_id,
            thread_id=thread_id,
            project=line.cwd,
            client_version=line.version,
            compacted=compacted or None,
            previous_request_id=previous if previous != request_id else None,
            cache_diagnosis=reason.type if reason else None,
            tags={"git_branch": line.gitBranch} if line.gitBranch else None,
            line=number,
        )
        try:
            rows = passes(message.usage, request)
        except BadRowError as error:
            yield Request(line=number, problem=str(error))
            continue
        # A gateway may write an all-zero line first.
        if len(rows) == 1 and not request.sent_tokens and not rows[0].sent_tokens:
            if line.uuid and line.type == "assistant":
                tree[line.uuid] = (previous, grew_at, compacted, thread)
            continue
        if repeats and len(held) == len(rows) == 1 and held[0].sent_tokens == rows[0].sent_tokens:
            # The same response, streamed further: only the output has grown.
            held[0].output_tokens = max(held[0].output_tokens or 0, rows[0].output_tokens or 0)
            held[0].copies += 1
        else:
            yield from held
            held = rows
        held_id, held_usage = request_id, message.usage
    yield from held


def _lines(source: Source) -> Iterator[tuple[int, _Line | BadRowError]]:
    if source.container != "jsonl":
        for number, record in source.rows():
            yield from _converted(number, record)
        return
    for number, raw in numbered_lines(source.file):
        try:
            yield number, _decode(raw)
        except UNDECODABLE:
            for record in decode_line(raw):
                yield from _converted(number, record)


def _converted(number: int, record: Record | BadRowError) -> Iterator[tuple[int, _Line | BadRowError]]:
    """A record that the typed decoder refused. Odd types only matter on a line that reports usage."""
    if isinstance(record, BadRowError):
        yield number, record
        return
    if record.get("type") not in ("assistant", "progress"):
        record = record | {"message": None, "data": None}
    try:
        yield number, msgspec.convert(record, _Line, strict=False)
    except msgspec.ValidationError as error:
        if record.get("type") == "assistant":
            yield number, BadRowError(str(error).replace("`$.", "`"))
