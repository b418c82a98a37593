"""Planned calls as clients with other habits would send them. The turns and the pauses stay the same."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from cachecost.simulator.traffic import Call

PING_SHARE = 0.9
# A summary is asked for this long before the turn that needs it, or after the last one before a pause.
_SUMMARY_SECONDS = 2
# Each turn reads this share of the files that are still to be read again.
_REREAD_SHARE = 0.25


@dataclass(frozen=True, kw_only=True)
class Compacting:
    """When a client compacts, and the mean sizes. A fresh start comes before a main thread's long pause."""

    limit_tokens: float = float("inf")
    fresh_after_seconds: float = float("inf")
    fresh_above_tokens: int = 100_000
    carried_tokens: int = 14_000
    summary_tokens: int = 5_000
    reread_tokens: int = 7_000


def rewritten(calls: list[Call], change: Callable[[Call], Call]) -> list[Call]:
    """The calls, each changed, and continuing the changed one."""
    made: dict[Call | None, Call] = {}
    for call in calls:
        made[call] = change(replace(call, parent=made.get(call.parent)))
    return list(made.values())


def compacted(calls: list[Call], habit: Compacting) -> list[Call]:
    """Calls that were planned with no limit, with compactions and the requests that write their summaries."""
    made: dict[Call, Call] = {}
    # The size of each call's opening, and what its conversation has yet to read again.
    state: dict[Call, tuple[int, int]] = {}
    summaries = []
    for call in calls:
        if call.parent is None:
            made[call], state[call] = call, (call.sent_tokens, 0)
            continue
        parent, (opening, unread) = made[call.parent], state[call.parent]
        reread, gap = int(unread * _REREAD_SHARE), call.seconds - parent.seconds
        sent = parent.sent_tokens + call.sent_tokens - call.parent.sent_tokens + reread
        turn, unread = replace(call, parent=parent, sent_tokens=sent), unread - reread
        summary = None
        if call.thread is None and gap >= habit.fresh_after_seconds and parent.sent_tokens > habit.fresh_above_tokens:
            whole = parent.sent_tokens + parent.output_tokens
            summary = replace(turn, seconds=parent.seconds + _SUMMARY_SECONDS, sent_tokens=whole, extends=True)
        elif sent > habit.limit_tokens and gap > _SUMMARY_SECONDS:
            summary = replace(turn, seconds=call.seconds - _SUMMARY_SECONDS)
        if summary:
            scale = random.Random(call.id).uniform(0.7, 1.3)
            summary.id, summary.role = f"{call.id}-summary", "summary"
            summary.output_tokens = int(habit.summary_tokens * scale)
            summaries.append(summary)
            sent, unread = opening + int(habit.carried_tokens * scale), int(habit.reread_tokens * scale)
            turn = replace(turn, parent=summary, sent_tokens=sent, extends=False, compacted=True)
        made[call], state[call] = turn, (opening, unread)
    return sorted([*made.values(), *summaries], key=lambda call: call.seconds)


def pinged(calls: list[Call], most_pings: dict[int, int]) -> list[Call]:
    """The calls, and the pings of idle main threads: up to so many for each lifetime, after the last turn too."""
    following: dict[str, float] = {}
    pings: list[Call] = []
    for call in reversed(calls):
        if call.thread is None and call.role == "turn" and call.workload.mark != "nowhere":
            until = following.get(call.conversation, float("inf"))
            pings += _pings(call, most_pings.get(call.workload.lifetime_seconds, 0), until)
            following[call.conversation] = call.seconds
    return sorted([*calls, *pings], key=lambda call: call.seconds)


def _pings(call: Call, most: int, until: float) -> Iterator[Call]:
    for number in range(1, most + 1):
        seconds = call.seconds + number * PING_SHARE * call.workload.lifetime_seconds
        if seconds < until:
            ping = replace(call, seconds=seconds, parent=call, extends=True, compacted=False, output_tokens=1)
            yield replace(ping, id=f"{call.id}-ping-{number}", role="ping")
