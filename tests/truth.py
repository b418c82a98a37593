"""Simulated workloads, and what they truly cost and lost, worked out without the code under test."""

from dataclasses import replace
from decimal import Decimal

from cachecost.simulator.traffic import Workload

# USD per million tokens: input, read, 5m write, 1h write.
RATES = {
    "claude-sonnet-5": ("2", "0.20", "2.50", "4"),
    "claude-opus-5": ("5", "0.50", "6.25", "10"),
    "claude-haiku-4-5": ("1", "0.10", "1.25", "2"),
}
HEALTHY = Workload(
    conversations=120, side_call_rate=0.08, sub_agent_rate=0.04, fork_rate=0.005, compact_at_tokens=10**7
)
TROUBLED = replace(
    HEALTHY,
    conversations=200,
    pause_rate=0.05,
    break_rate=0.02,
    switch_rate=0.005,
    parallel_rate=0.005,
    compact_at_tokens=150_000,
)
FROZEN = Workload(conversations=8, project="frozen", mark="front")


def unread_cost(each) -> Decimal:
    plain, _, short, long = map(Decimal, RATES[each.call.model])
    unwritten = each.call.sent_tokens - each.read_tokens - each.written_tokens
    return (unwritten * plain + each.written_tokens * (long if each.lifetime_seconds == 3600 else short)) / 10**6


def read_cost(each, tokens) -> Decimal:
    return tokens * Decimal(RATES[each.call.model][1]) / 10**6


def bill(played) -> Decimal:
    return sum(unread_cost(each) + read_cost(each, each.read_tokens) for each in played)


def truly_lost(played) -> Decimal:
    return sum(
        unread_cost(each) * each.repaid_tokens / (each.call.sent_tokens - each.read_tokens)
        - read_cost(each, each.repaid_tokens)
        for each in played
        if each.repaid_tokens
    )


def true_misses(played) -> dict[str, str]:
    """Those large enough to be listed."""
    return {
        each.call.id: each.cause
        for each in played
        if each.repaid_tokens >= 1024 and each.repaid_tokens * 20 > each.repaid_tokens + each.read_tokens
    }
