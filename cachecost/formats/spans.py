"""Traces: which of their spans are calls to a model, each once.

Only the innermost span with usage counts, even if its parent is in another file. It inherits its conversation and
agent within a file. The input count includes the cache, except in Claude Code's spans, or if cached tokens usually
exceed it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from cachecost.errors import BadRowError
from cachecost.formats.agents.declared import cached
from cachecost.formats.files import Record
from cachecost.formats.media import note_media
from cachecost.formats.source import Rows, Source
from cachecost.formats.span_counts import SENT, counted, is_free_refusal
from cachecost.formats.span_records import SPAN_ID, holds_spans, spans_in
from cachecost.formats.span_twins import Call, SpanKey, moment, without_twins
from cachecost.formats.values import nonzero, text
from cachecost.records import Request

NAME = "spans"
COUNTING = "the input count includes reads and writes; only innermost spans count"

_START = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "startTime.0", "timestamp")
_END = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
_PARENT_ID = ("parentSpanId", "parent_span_id", "parent_id", "parentId", "parentSpanContext.spanId")
_CONVERSATION = (
    *("gen_ai.conversation.id", "session.id"),
    *("ai.telemetry.metadata.sessionId", "ai.telemetry.metadata.conversationId"),
)
_CALL_KINDS = re.compile(r"(chat|generate_content|text_completion|LLM)$|ai\.\w+(Text|Object)\.do")
_RUN_KINDS = re.compile(r"(invoke_agent|invoke_workflow|agent_step|AGENT|CHAIN|agent run|ai\.\w+(Text|Object))$")
_STATUS = ("status.code", "status.status_code", "status_code")
_FAILED = re.compile("^2$|ERROR")
_MAX_DEPTH = 100

matches = holds_spans


def read(source: Source) -> Iterator[Request]:
    """A parent may stand anywhere in the file, so calls are held until its end."""

    def spans() -> Rows:
        for line, record in source.rows():
            if isinstance(record, dict):
                yield from ((line, span) for span in spans_in(record))
            else:
                yield line, record

    traces = _Traces(source)
    yield from source.each(traces.add, spans())
    yield from traces.requests()


class _Traces:
    def __init__(self, source: Source) -> None:
        self.source = source
        # Every span of the file, with its parent if it has one.
        self.parents: dict[SpanKey, SpanKey | None] = {}
        self.calls: list[Call] = []
        self.conversations: dict[SpanKey, str] = {}
        self.agents: dict[SpanKey, str] = {}
        self.agent_names: dict[SpanKey, str] = {}
        self.uncounted: dict[SpanKey, int] = {}
        self.free: set[SpanKey] = set()

    def add(self, span: Record) -> list[Request]:
        values, trace = span["attributes"], text(span, "traceId", "trace_id", "context.trace_id")
        key = (trace, text(span, *SPAN_ID) or f"#{len(self.calls)}")
        self.parents[key] = (trace, parent) if (parent := text(span, *_PARENT_ID)) else None
        for known, names in (
            (self.conversations, _CONVERSATION),
            (self.agents, ("gen_ai.agent.id", "gen_ai.agent.name", "agent_id")),
            (self.agent_names, ("gen_ai.agent.name",)),
        ):
            if value := text(values, *names):
                known[key] = value
        name, started_at = text(span, "name"), nonzero(span, *_START)
        kinds = ("gen_ai.operation.name", "openinference.span.kind", "ai.operationId")
        kind = text(values, *kinds) or text(span, "span_kind") or name or ""
        found = None if kind in ("embeddings", "EMBEDDING") else counted(name, values, started_at)
        if not found:
            if _CALL_KINDS.match(kind) and not _FAILED.search(text(span, *_STATUS) or ""):
                self.uncounted[key] = self.source.line
            return []
        if not started_at and not text(span, *SPAN_ID):
            raise BadRowError("neither a span id nor a start time (a row of totals?)")
        request, is_exact = found
        request.line = self.source.line
        if _RUN_KINDS.match(kind):
            request.request_kind, request.request_id = "bucket", None
        if is_free_refusal(values, request):
            self.free.add(key)
        # With no scope, the vocabulary tells one library from another.
        library = text(span, "instrumentation") or next((each[:3] for each in SENT if each in values), None)
        # Before version 6, the AI SDK logs reads only for streams.
        knows_reads = "ai.usage.promptTokens" not in values
        times = moment(started_at), moment(text(span, *_END))
        self.calls.append(Call(key, library, request, is_exact, knows_reads, *times))
        return []

    def requests(self) -> Iterator[Request]:
        outer: set[SpanKey] = set()
        for call in self.calls:
            key = self.parents[call.key]
            while key and key not in outer:
                outer.add(key)
                key = self.parents.get(key)
        # Two instrumentations may trace one call, one inside the other, and only one of them with counts.
        with_counts = {call.key for call in self.calls}
        for key, line in self.uncounted.items():
            if key not in outer and self.parents[key] not in with_counts:
                yield replace(self.source.uncounted(), line=line)
        calls = [call for call in self.calls if call.key not in outer]
        _settle(calls, self.source)
        for call in calls:
            self._place(call)
        calls = [call for call in without_twins(calls) if call.key not in self.free]
        if calls and all(call.request.request_kind == "bucket" for call in calls):
            self.source.note("its spans are whole runs, with none of their calls", "sums")
        for call in calls:
            request, (trace, span) = call.request, call.key
            request.model = request.model or self.source.unnamed_model
            request.request_id = request.request_id or (None if str(span)[0] == "#" else f"{trace}:{span}")
            yield note_media(request, self.source)

    def _place(self, call: Call) -> None:
        """Often only an agent's span names the conversation. `enclosing_spans.sql` follows parents in other files."""
        line, request = [call.key], call.request
        while len(line) < _MAX_DEPTH and (parent := self.parents.get(line[-1])):
            line.append(parent)
        request.conversation_id, request.thread_id, agent = (
            next((known[key] for key in line if key in known), None)
            for known in (self.conversations, self.agents, self.agent_names)
        )
        absent = None if line[-1] in self.parents else "{}:{}".format(*line[-1])
        tags = {name: value for name, value in (("agent", agent), ("parent_span", absent)) if value}
        request.tags = (request.tags or {}) | tags or None


def _settle(calls: list[Call], source: Source) -> None:
    """Apply what each instrumentation's other spans show of how it counts."""
    alike: dict[object, list[Call]] = defaultdict(list)
    for call in calls:
        alike[call.instrumentation, call.request.provider].append(call)
    for group in alike.values():
        overflowing = sum(cached(each.request) > (each.request.sent_tokens or 0) for each in group)
        active = [each for each in group if cached(each.request)]
        doubtful = sum(not each.is_exact for each in active)
        for call in group:
            request = call.request
            if overflowing * 2 > doubtful and not call.is_exact:
                source.note("its cache counts exceed its input counts, so these were read as leaving the cache out.")
                request.sent_tokens = (request.sent_tokens or 0) + cached(request)
            if request.cache_read_tokens is None and not call.knows_reads:
                source.note("some spans of the AI SDK have no cache reads. Version 6 logs them.")
            elif request.cache_read_tokens is None and active:
                # Some instrumentations leave out a count of zero.
                request.cache_read_tokens = 0
