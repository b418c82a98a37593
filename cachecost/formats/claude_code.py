"""Claude Code's transcripts and headless output. Most bytes ever read pass here, so lines decode into structs.

Copies share the message id. A request is dated by the input that prompted it. Compactions are marked.
"""

import io
import os
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw, Struct

from cachecost.errors import BadRowError
from cachecost.formats import claude_events
from cachecost.formats.agents import claude_results, qwen
from cachecost.formats.anthropic_usage import Usage, passes
from cachecost.formats.claude_events import NOTHING, STARTED, TOOL_EVENTS, Aside, Block, after_aside, is_plain_result
from cachecost.formats.events import Since
from cachecost.formats.files import Record
from cachecost.formats.files.json_records import UNDECODABLE, decode_line
from cachecost.formats.files.streams import line_blocks
from cachecost.formats.files.zeros import further_lost_rows
from cachecost.formats.source import Rows, Source
from cachecost.formats.values import dig, mapping
from cachecost.records import PLACEHOLDERS, Request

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
    stop_reason: Any = ""


class _OwnMessage(_Message, gc=False):
    content: list[Block] | str | None = None


class _Nested(Struct, gc=False):
    type: str | None = None
    timestamp: str | None = None
    message: _Message | None = None


class _Progress(Aside, gc=False):
    agentId: str | None = None
    message: _Nested | str | None = None


class _Line(Struct, gc=False):
    """A key is looked for from the last one's place on, so the usual ones come first, in their usual order."""

    parentUuid: str | None = None
    isSidechain: bool | None = None
    cwd: str | None = None
    sessionId: str | None = None
    version: str | None = None
    gitBranch: str | None = None
    agentId: str | None = None
    type: str | None = None
    message: _OwnMessage | str | None = None
    attachment: Aside | None = None
    requestId: str | None = None
    uuid: str | None = None
    timestamp: str | float | None = None
    subtype: str | None = None
    logicalParentUuid: str | None = None
    costUSD: float | None = None
    isCompactSummary: bool | None = None
    data: _Progress | str | None = None
    content: Raw = NOTHING
    effort: Any = None
    permissionMode: Any = None
    thinkingMetadata: Any = None
    # The names that `--output-format stream-json` uses.
    session_id: str | None = None
    parent_tool_use_id: str | None = None


# What a line hands on to its children in the transcript's tree:
# (the last request above it, when the prompt last grew, whether it was compacted since, unnamed thread, events).
_Context = tuple[str | None, str | float | None, bool, str | None, Since]
_NO_EVENTS = Since()
_decode_lines = msgspec.json.Decoder(_Line, strict=False).decode_lines
_billing = attrgetter(
    "sent_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "cache_write_long_tokens",
    "model",
    "service_tier",
    "speed",
    "region",
    "recorded_cost_usd",
)
_HELD_ROWS = 4096
# Some versions log a reply with the count of its stream's first event, a few tokens, and never its last. A user's
# interruptions leave the same, but not on this many replies, or this share of them.
_PLACEHOLDER_TOKENS, _FEWEST_PLACEHOLDERS, _PLACEHOLDER_SHARE = 30, 5, 0.2


def matches(record: Record) -> bool:
    kind = record.get("type")
    if "sessionId" in record and ("uuid" in record or "parentUuid" in record):
        return kind in ("user", "assistant", "system", "progress", "attachment") and not qwen.matches(record)
    if kind == "result":
        return claude_results.matches(record)
    if kind == "assistant":
        return "usage" in mapping(record, "message")
    return kind in ("queue-operation", "file-history-snapshot") or (kind == "summary" and "leafUuid" in record)


def read(source: Source) -> Iterator[Request]:
    transcript = _Transcript(source)
    return chain(transcript.requests(), transcript.unlisted())


class _Transcript:
    """Follows the transcript's tree, and folds the lines of one response into one row."""

    def __init__(self, source: Source) -> None:
        self.source = source
        name = os.path.basename(source.file.path).partition(".")[0]
        self.file_agent = name.removeprefix("agent-") if name.startswith("agent-") else None
        self.rows: list[Request] = []
        self.last: Request | None = None
        self.last_usage: Usage | None = None
        self.sent_times: dict[tuple[str | None, str], str | float | None] = {}
        self.has_results = False
        self.replies: set[str | None] = set()
        self.counted_replies: set[str | None] = set()

    def unlisted(self) -> Iterator[Request]:
        """What headless output knows only as sums. It is rare, so the lines are read again and not held."""
        if self.has_results:
            yield from claude_results.unlisted(self.source, _Transcript(self.source).requests())

    def requests(self) -> Iterator[Request]:
        tree: dict[str | None, _Context] = {}
        for number, line in chain.from_iterable(_blocks(self.source, self.rows)):
            context = tree.get(line.parentUuid or line.logicalParentUuid) or (None, None, False, line.uuid, _NO_EVENTS)
            previous, grew_at, compacted, root, since = context
            kind, message = line.type, line.message
            if kind == "assistant":
                if type(message) is _OwnMessage:
                    if line.effort and line.effort != since.settings.get("effort"):
                        since = since.setting("effort", line.effort, "effort_change")
                        context = (previous, grew_at, compacted, root, since)
                    if self._add(number, line, message, context):
                        # A response's own calls come before the next request, whichever of its lines has them.
                        if since.names and message.id != previous:
                            since = since.cleared()
                        previous, grew_at, compacted = message.id, None, False
                    for block in message.content if type(message.content) is list else ():
                        if block.name in TOOL_EVENTS:
                            since = since.after(TOOL_EVENTS[block.name])
                    context = (previous, grew_at, compacted, root, since)
            elif kind == "user":
                if type(message) is _OwnMessage and not is_plain_result(message.content):
                    since = _after_prompt(since, line, message)
                context = (previous, line.timestamp, compacted or bool(line.isCompactSummary), root, since)
            elif kind == "system":
                # After an error the request is sent again.
                grew_at = line.timestamp if line.subtype == "api_error" else grew_at
                since = since.after(*claude_events.system_events(line.subtype, line.content))
                context = (previous, grew_at, compacted or line.subtype == "compact_boundary", root, since)
            elif kind == "result":
                self.has_results = True
            elif type(line.data) is _Progress and type(nested := line.data.message) is _Nested and nested.message:
                # Some versions also show a sub-agent's messages inside its parent's progress lines.
                line.agentId, line.timestamp = line.data.agentId or "sub-agent", nested.timestamp
                self._add(number, line, nested.message, (None, None, False, None, _NO_EVENTS))
            elif line.attachment:
                context = (previous, grew_at, compacted, root, after_aside(since, line.attachment, compacted))
            elif type(line.data) is _Progress and line.data.hookEvent == STARTED:
                context = (previous, grew_at, compacted, root, after_aside(since, line.data, compacted))
            if line.uuid:
                tree[line.uuid] = context
            if len(self.rows) > _HELD_ROWS:
                yield from self.rows
                self.rows.clear()
                self.last = None
        yield from self.rows
        placeholders = len(self.replies) - len(self.counted_replies)
        if placeholders >= max(_FEWEST_PLACEHOLDERS, len(self.replies) * _PLACEHOLDER_SHARE) and not self.has_results:
            self.source.note(PLACEHOLDERS)

    def _add(self, number: int, line: _Line, message: _Message, context: _Context) -> bool:
        """Whether the message reports a request. A gateway may write an all-zero line first."""
        usage, last = message.usage, self.last
        if usage is None or message.model == "<synthetic>":
            return False
        request_id = message.id or line.requestId
        self.replies.add(request_id)
        if message.stop_reason is not None or (usage.output_tokens or 0) > _PLACEHOLDER_TOKENS:
            self.counted_replies.add(request_id)
        if last and request_id and request_id == last.request_id and usage == self.last_usage:
            last.copies += 1
            return True
        previous, grew_at, compacted, root, since = context
        # All lines of one response get one time, by which they are known for copies even if their counts grew.
        sent_at = grew_at or (last.timestamp if last and previous == request_id == last.request_id else line.timestamp)
        if line.requestId:
            sent_at = self.sent_times.setdefault((request_id, line.requestId), sent_at)
        reason = message.diagnostics and message.diagnostics.cache_miss_reason
        request = Request(
            timestamp=sent_at,
            model=message.model,
            recorded_cost_usd=line.costUSD,
            request_id=request_id,
            conversation_id=line.sessionId or line.session_id,
            thread_id=line.agentId
            or line.parent_tool_use_id
            or (self.file_agent or root if line.isSidechain else None),
            project=line.cwd,
            client_version=line.version,
            compacted=compacted or None,
            previous_request_id=previous if previous != request_id else None,
            cache_diagnosis=reason.type if reason else None,
            events=since.events() if since.names and previous and previous != request_id else None,
            tags={"git_branch": line.gitBranch} if line.gitBranch else None,
            line=number,
        )
        try:
            rows = passes(usage, request)
        except BadRowError as error:
            rows = [Request(line=number, problem=str(error))]
        if len(rows) == 1 and rows[0].sent_tokens == 0:
            return False
        if last and request_id and request_id == last.request_id and _only_streamed_further(last, rows):
            last.output_tokens = max(last.output_tokens or 0, request.output_tokens or 0)
            last.cache_diagnosis = last.cache_diagnosis or request.cache_diagnosis
            last.copies += 1
        else:
            self.rows += rows
            self.last = rows[0] if len(rows) == 1 else None
        self.last_usage = usage
        return True


def _after_prompt(since: Since, line: _Line, message: _OwnMessage) -> Since:
    """A conversation that goes on under another session's id was resumed."""
    if not line.isCompactSummary:
        since = since.after(*claude_events.user_events(message.content))
    if line.thinkingMetadata:
        since = since.setting("thinking", claude_events.thinking_setting(line.thinkingMetadata), "effort_change")
    return since.setting("mode", line.permissionMode, "mode_change").setting("session", line.sessionId, "resume")


def _only_streamed_further(last: Request, rows: list[Request]) -> bool:
    return len(rows) == 1 and _billing(last) == _billing(rows[0])


def _blocks(source: Source, rejected: list[Request]) -> Iterator[Iterator[tuple[int, _Line]]]:
    """Runs of (line number, line). Whole blocks decode in one call; one with a fault is decoded line by line."""
    if source.container != "jsonl":
        yield _converted(source.rows(), rejected)
        return
    first = 1
    for block in line_blocks(source.file):
        try:
            lines = _decode_lines(block)
        except UNDECODABLE:
            numbered = enumerate(io.BytesIO(block), first)
            rows = [(number, each) for number, raw in numbered for each in decode_line(raw)]
            yield _converted([*rows, *further_lost_rows(source.file, rows)], rejected)
            first += block.count(b"\n")
        else:
            yield enumerate(lines, first)
            first += len(lines)


def _converted(rows: Rows, rejected: list[Request]) -> Iterator[tuple[int, _Line]]:
    """Odd types only matter on a line that reports usage."""
    for number, record in rows:
        if isinstance(record, BadRowError):
            rejected.append(Request(line=number, problem=str(record)))
            continue
        if record.get("type") not in ("assistant", "progress"):
            record = record | {"message": {"content": dig(record, "message.content")}, "data": None}
        try:
            yield number, msgspec.convert(claude_events.convertible(record), _Line, strict=False)
        except msgspec.ValidationError as error:
            if record.get("type") == "assistant":
                rejected.append(Request(line=number, problem=str(error).replace("`$.", "`")))
