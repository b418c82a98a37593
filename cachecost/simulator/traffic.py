"""What simulated clients send, before any cache sees it."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

DAY_SECONDS = 86_400


@dataclass(frozen=True, kw_only=True)
class Workload:
    """One kind of client. Rates are chances per turn; the defaults are healthy and never idle."""

    conversations: int = 100
    first_day: datetime = datetime(2026, 9, 7, tzinfo=UTC)
    days: int = 7
    model: str = "claude-sonnet-5"
    project: str = "shop"
    client_version: str = "1.0"
    lifetime_seconds: int = 300
    service_tier: str | None = None
    mean_turns: float = 20
    front_tokens: int = 18_000
    mean_growth_tokens: int = 2_500
    # The mean size of a first message, where that is a document rather than a turn like any other.
    opening_tokens: int | None = None
    compact_at_tokens: int = 400_000
    mean_gap_seconds: float = 25
    pause_rate: float = 0
    mean_pause_seconds: float = 1_200
    # Things that clients do.
    break_rate: float = 0
    switch_rate: float = 0
    other_model: str = "claude-opus-5"
    side_call_rate: float = 0
    sub_agent_rate: float = 0
    fork_rate: float = 0
    parallel_rate: float = 0
    # Where the cache mark goes: "end" of the prompt, on the shared "front" only, or "nowhere".
    mark: str = "end"
    # With a clock in the first line, not even the front is shared.
    moving_front: bool = False
    # The chance that a request lands on a machine that holds nothing.
    scatter_rate: float = 0


@dataclass(eq=False, slots=True)
class Call:
    """One request. `parent` is the request it continues; `extends` says whether that prompt is its prefix."""

    workload: Workload
    seconds: float
    conversation: str
    thread: str | None
    model: str
    front: object
    front_tokens: int
    sent_tokens: int
    output_tokens: int
    parent: "Call | None" = None
    extends: bool = True
    compacted: bool = False
    scattered: bool = False
    id: str = ""
    # A "ping" only renews its parent's entry. A "summary" is never continued, so it marks the front alone.
    role: str = "turn"


@dataclass
class _Thread:
    workload: Workload
    chance: random.Random
    conversation: str
    calls: list[Call] = field(default_factory=list)

    def amount(self, mean: float) -> float:
        """A positive, right-skewed amount with this mean."""
        return self.chance.lognormvariate(math.log(mean) - 0.32, 0.8)

    def happens(self, rate: float) -> bool:
        return rate > 0 and self.chance.random() < rate

    def opening(self, seconds: float, thread: str | None, role: str, front_tokens: int) -> Call:
        load = self.workload
        front = object() if load.moving_front else (load.project, role)
        sent = front_tokens + 50 + int(self.amount(load.opening_tokens or load.mean_growth_tokens))
        return self.added(
            Call(load, seconds, self.conversation, thread, load.model, front, front_tokens, sent, self.output())
        )

    def following(self, parent: Call, seconds: float) -> Call:
        load = self.workload
        sent = parent.sent_tokens + parent.output_tokens + 10 + int(self.amount(load.mean_growth_tokens * 0.85))
        front = object() if load.moving_front else parent.front
        call = replace(parent, seconds=seconds, front=front, sent_tokens=sent, output_tokens=self.output())
        call.parent, call.extends, call.compacted = parent, not load.moving_front, False
        return self.added(call)

    def output(self) -> int:
        return 1 + int(self.amount(self.workload.mean_growth_tokens * 0.15))

    def added(self, call: Call) -> Call:
        call.scattered = self.happens(self.workload.scatter_rate)
        call.id = f"{self.conversation}-{len(self.calls):04d}"
        self.calls.append(call)
        return call

    def gap(self) -> float:
        """Seconds from one request's start to the next one's. Without a pause it is under four minutes."""
        busy = min(230, 4 + self.amount(self.workload.mean_gap_seconds))
        pause = self.amount(self.workload.mean_pause_seconds)
        return busy + pause if self.happens(self.workload.pause_rate) else busy


def plan(workloads: list[Workload], seed: int) -> list[Call]:
    """All the workloads' calls, in time order."""
    chance = random.Random(seed)
    calls = [call for load in workloads for _ in range(load.conversations) for call in _conversation(load, chance)]
    return sorted(calls, key=lambda call: call.seconds)


def _conversation(load: Workload, chance: random.Random) -> Iterator[Call]:
    thread = _Thread(load, chance, f"{chance.getrandbits(48):012x}")
    # Conversations begin in working hours.
    seconds = load.first_day.timestamp() + chance.randrange(load.days) * DAY_SECONDS + chance.uniform(7, 17) * 3600
    line = [thread.opening(seconds, None, "main", load.front_tokens)]
    for _ in range(round(thread.amount(load.mean_turns - 1)) if load.mean_turns > 1 else 0):
        last = line[-1]
        seconds = _aside(thread, last, seconds) + thread.gap()
        if len(line) > 4 and thread.happens(load.fork_rate):
            del line[-chance.randint(1, 3) :]
        call = thread.following(line[-1], seconds)
        if call.sent_tokens > load.compact_at_tokens:
            call.sent_tokens = call.front_tokens + int(thread.amount(6_000))
            call.extends, call.compacted = False, True
            line.clear()
        elif thread.happens(load.switch_rate):
            call.model = load.other_model if call.model == load.model else load.model
        elif thread.happens(load.break_rate):
            call.extends = False
        line.append(call)
        if thread.happens(load.parallel_rate):
            # A second request that needs the entry which the first is still writing.
            call.sent_tokens += call.sent_tokens // 8
            seconds += chance.uniform(0.02, 0.6)
            line.append(thread.following(call, seconds))
    yield from thread.calls


def _aside(thread: _Thread, last: Call, seconds: float) -> float:
    """Side calls and sub-agents after a turn. Returns the time at which the main thread goes on."""
    load = thread.workload
    if thread.happens(load.side_call_rate):
        sent = 300 + int(thread.amount(900))
        model = thread.chance.choice([last.model, "claude-haiku-4-5"])
        unmarked = replace(load, mark="nowhere")
        thread.added(Call(unmarked, seconds + 3, thread.conversation, None, model, object(), 0, sent, 12))
    if thread.happens(load.sub_agent_rate):
        call = thread.opening(seconds + 5, f"agent-{len(thread.calls)}", "sub-agent", load.front_tokens // 2)
        for _ in range(thread.chance.randint(2, 6)):
            call = thread.following(call, call.seconds + 4 + min(20, thread.amount(6)))
        return call.seconds
    return seconds
