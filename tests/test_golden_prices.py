"""Costs worked out from the providers' price lists, as (tokens, USD per million tokens) terms."""

from decimal import Decimal

import pytest
from support import row, usd


def request(model, *, plain=0, read=0, short=0, long=0, at="2026-12-15T12:00:00Z", **columns):
    return row(
        timestamp=at,
        model=model,
        sent_tokens=plain + read + short + long,
        cache_read_tokens=read,
        cache_write_tokens=short + long,
        cache_write_long_tokens=long,
        **columns,
    )


def openai_response(model, input_tokens, at="2026-12-15T12:00:00Z", **details):
    usage = {"input_tokens": input_tokens, "input_tokens_details": details, "output_tokens": 500}
    return {"timestamp": at, "response": {"id": "resp_1", "model": model, "usage": usage}}


OPUS = {"plain": 500, "read": 100_000, "short": 4_000}
OPUS_USD = usd((500, "4"), (100_000, "0.20"), (4_000, "5"))
BATCH = {"plain": 2_000, "read": 80_000, "long": 18_000, "service_tier": "batch"}
BATCH_USD = usd((2_000, "4"), (80_000, "0.20"), (18_000, "8")) / 2
SONNET = {"plain": 1_000, "read": 200_000, "short": 4_000}
LUNA = {"cached_tokens": 90_000, "cache_write_tokens": 10_000}
DEEPSEEK = {"plain": 10_000, "read": 90_000}
PEAK = (usd((10_000, "1.32"), (90_000, "0.044")), usd((100_000, "1.32")))
OFF_PEAK = (usd((10_000, "0.66"), (90_000, "0.022")), usd((100_000, "0.66")))

# name: (rows, cost, cost with no reuse)
CASES = {
    "five-minute write": ([request("claude-opus-5-5", **OPUS)], OPUS_USD, usd((104_500, "4"))),
    "both lifetimes": (
        [request("claude-sonnet-4-6", plain=1_000, read=50_000, short=4_000, long=20_000)],
        usd((1_000, "3"), (50_000, "0.30"), (4_000, "3.75"), (20_000, "6")),
        usd((75_000, "3")),
    ),
    "at the length threshold": (
        [request("claude-haiku-5-5", plain=1_000, read=95_000, short=4_000)],
        usd((1_000, "0.10"), (95_000, "0.01"), (4_000, "0.125")),
        usd((100_000, "0.10")),
    ),
    "one token over the threshold": (
        [request("claude-haiku-5-5", plain=1_001, read=95_000, short=4_000)],
        usd((1_001, "0.50"), (95_000, "0.05"), (4_000, "0.625")),
        usd((100_001, "0.50")),
    ),
    "batch": ([request("claude-opus-5-5", **BATCH)], BATCH_USD, usd((100_000, "4")) / 2),
    "batch before genai-prices recorded it": (
        [request("claude-opus-5-5", at="2026-10-01T12:00:00Z", **BATCH)],
        BATCH_USD,
        usd((100_000, "4")) / 2,
    ),
    "before a read price was cut": (
        [request("claude-sonnet-5-5", at="2026-10-05T12:00:00Z", **SONNET)],
        usd((1_000, "2"), (200_000, "0.20"), (4_000, "2.50")),
        usd((205_000, "2")),
    ),
    "after a read price was cut": (
        [request("claude-sonnet-5-5", at="2026-10-09T12:00:00Z", **SONNET)],
        usd((1_000, "2"), (200_000, "0.10"), (4_000, "2.50")),
        usd((205_000, "2")),
    ),
    "input count that includes reads": (
        [openai_response("gpt-5.5", 100_000, cached_tokens=90_112)],
        usd((9_888, "5"), (90_112, "0.50")),
        usd((100_000, "5")),
    ),
    "reads count towards the long tier": (
        [openai_response("gpt-5.5", 300_000, cached_tokens=280_064)],
        usd((19_936, "10"), (280_064, "1")),
        usd((300_000, "10")),
    ),
    "twelve-hour write loses money": (
        [
            openai_response(
                "gpt-6.1-sol",
                60_000,
                cached_tokens=30_000,
                cache_write_tokens=28_000,
                cache_write_tokens_details={"ttl_30m_tokens": 8_000, "ttl_12h_tokens": 20_000},
            )
        ],
        usd((2_000, "2"), (30_000, "0.10"), (8_000, "2.50"), (20_000, "5")),
        usd((60_000, "2")),
    ),
    "before a base price was cut": (
        [openai_response("gpt-5.6-luna", 100_000, "2026-07-28T12:00:00Z", **LUNA)],
        usd((90_000, "0.10"), (10_000, "1.25")),
        usd((100_000, "1")),
    ),
    "after a base price was cut": (
        [openai_response("gpt-5.6-luna", 100_000, "2026-08-01T12:00:00Z", **LUNA)],
        usd((90_000, "0.02"), (10_000, "0.25")),
        usd((100_000, "0.20")),
    ),
    "one-hour write read once loses money": (
        [request("claude-opus-5", long=100_000), request("claude-opus-5", read=100_000)],
        usd((100_000, "10"), (100_000, "0.50")),
        usd((200_000, "5")),
    ),
    "fast and regional multiply": (
        [request("claude-opus-5-5", speed="fast", region="us", **OPUS)],
        OPUS_USD * 2 * Decimal("1.1"),
        usd((104_500, "4")) * 2 * Decimal("1.1"),
    ),
    "peak hour on a Tuesday": ([request("deepseek-v4-pro", at="2026-12-15T02:00:00Z", **DEEPSEEK)], *PEAK),
    "same hour on a Saturday": (
        [request("deepseek-v4-pro", at="2026-12-19T02:00:00Z", **DEEPSEEK)],
        *OFF_PEAK,
    ),
    "last second of the peak": ([request("deepseek-v4-pro", at="2026-12-15T03:59:59Z", **DEEPSEEK)], *PEAK),
    "first second after the peak": (
        [request("deepseek-v4-pro", at="2026-12-15T04:00:00Z", **DEEPSEEK)],
        *OFF_PEAK,
    ),
    "peak hour on a public holiday": (
        [request("deepseek-v4-pro", at="2026-10-01T02:00:00Z", **DEEPSEEK)],
        *OFF_PEAK,
    ),
    "before there was a peak": (
        [request("deepseek-v4-pro", at="2026-08-11T02:00:00Z", **DEEPSEEK)],
        usd((10_000, "0.435"), (90_000, "0.003625")),
        usd((100_000, "0.435")),
    ),
    "long tier that starts at its threshold": (
        [request("grok-4.6", plain=100_000, read=100_000)],
        usd((100_000, "4"), (100_000, "1")),
        usd((200_000, "4")),
    ),
    "long tier before it was withdrawn": (
        [request("claude-opus-4-6", at="2026-03-12T12:00:00Z", plain=1_000, read=200_000, short=1_000)],
        usd((1_000, "10"), (200_000, "1"), (1_000, "12.50")),
        usd((202_000, "10")),
    ),
    "priority logged as a tier and as a speed": (
        [request("gpt-6.1-sol", plain=1_000, read=9_000, service_tier="priority", speed="fast")],
        usd((1_000, "2"), (9_000, "0.10")) * 2,
        usd((10_000, "2")) * 2,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_cost_is_exact(cli, ledger, name):
    rows, cost_usd, no_reuse_cost_usd = CASES[name]
    totals = cli("report", ledger(*rows), "--json").json["totals"]
    assert totals["cost_usd"] == cost_usd
    assert totals["no_reuse_cost_usd"] == no_reuse_cost_usd
    assert totals["saved_usd"] == no_reuse_cost_usd - cost_usd


def test_unknown_model_is_unpriced_but_its_tokens_count(cli, ledger):
    run = cli("report", ledger(request("acme-llm-9", plain=10_000, read=40_000)), "--json")
    totals = run.json["totals"]
    assert (totals["cost_usd"], totals["no_reuse_cost_usd"], totals["saved_usd"]) == (None, None, None)
    assert (totals["unpriced_requests"], totals["sent_tokens"]) == (1, 50_000)
    assert totals["reuse_share"] == Decimal("0.8")
    assert "acme-llm-9" in run.notices["unpriced_model"]


def test_many_tiny_costs_add_up_without_rounding(cli, ledger):
    rows = [request("deepseek-v4-pro", at="2026-08-11T02:00:00Z", read=1)] * 1_001
    assert cli("report", ledger(*rows), "--json").json["totals"]["cost_usd"] == usd((1_001, "0.003625"))
