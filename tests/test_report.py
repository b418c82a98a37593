"""The report's figures, `--by` and `--where`."""

import random
import statistics
from decimal import Decimal

import pytest
from support import row, usd


def test_share_is_weighted_by_tokens(cli, ledger):
    path = ledger(row(sent_tokens=9_000, cache_read_tokens=9_000), row(sent_tokens=1_000))
    totals = cli("report", path, "--json").json["totals"]
    assert totals["reuse_share"] == Decimal(9_000) / 10_000
    assert totals["near_full_share"] == Decimal(1) / 2
    assert totals["cost_usd"] == usd((9_000, "0.20"), (1_000, "2"))
    assert float(totals["cost_ratio"]) == pytest.approx(10_000 * 2 / (9_000 * 0.20 + 1_000 * 2))


def test_exactly_99_percent_is_near_full_and_one_token_less_is_not(cli, ledger):
    path = ledger(*(row(sent_tokens=100_000, cache_read_tokens=read) for read in (99_000, 98_999)))
    assert cli("report", path, "--json").json["totals"]["near_full_share"] == Decimal("0.5")


def test_output_tokens_and_recorded_cost_stay_out_of_the_cost(cli, ledger):
    path = ledger(row(output_tokens=50_000, recorded_cost_usd=9))
    assert cli("report", path, "--json").json["totals"]["cost_usd"] == usd((1_000, "2"))


def test_write_that_is_never_read_loses_money(cli, ledger):
    path = ledger(row(sent_tokens=1_000_000, cache_write_tokens=1_000_000))
    assert cli("report", path, "--json").json["totals"]["saved_usd"] == Decimal("2.00") - Decimal("2.50")
    assert "lost $0.50" in cli("report", path).out


def test_request_without_cache_counts_is_priced_but_left_out_of_the_shares(cli, ledger):
    unrecorded = row(sent_tokens=5_000, cache_read_tokens=None, cache_write_tokens=None)
    run = cli("report", ledger(row(cache_read_tokens=1_000), unrecorded), "--json")
    totals = run.json["totals"]
    assert (totals["requests"], totals["reuse_share"], totals["near_full_share"]) == (2, 1, 1)
    assert totals["cost_usd"] == usd((1_000, "0.20"), (5_000, "2"))
    assert "cache_not_recorded" in run.notices


def test_ledger_without_cache_counts_shows_not_recorded(cli, ledger):
    path = ledger(row(cache_read_tokens=None, cache_write_tokens=None))
    totals = cli("report", path, "--json").json["totals"]
    assert (totals["cache_read_tokens"], totals["reuse_share"]) == (None, None)
    text = cli("report", path).out
    assert "not recorded" in text and "0.0%" not in text


def test_unread_tokens_are_writes_where_writes_are_billed_unasked(cli, ledger):
    luna = {"model": "gpt-5.6-luna", "cache_write_tokens": None}
    path = ledger(row(sent_tokens=10_000, cache_read_tokens=8_000, **luna), row(sent_tokens=1_023, **luna))
    run = cli("report", path, "--json")
    # The second prompt is under the minimum of 1,024 tokens, so nothing of it was written.
    assert run.json["totals"]["cost_usd"] == usd((8_000, "0.02"), (2_000, "0.25"), (1_023, "0.20"))
    assert run.notices["writes_assumed"].startswith("1 request")


def test_unpriced_requests_count_in_tokens_but_not_in_dollars(cli, ledger):
    totals = cli("report", ledger(row(), row(model="acme-llm-9")), "--json").json["totals"]
    assert (totals["sent_tokens"], totals["unpriced_requests"]) == (2_000, 1)
    assert totals["cost_usd"] == totals["no_reuse_cost_usd"] == usd((1_000, "2"))


def test_large_means_more_than_the_threshold(cli, ledger):
    path = ledger(row(sent_tokens=100_000), row(sent_tokens=100_001), row(sent_tokens=299_999))
    large = cli("report", path, "--json").json["large"]
    assert (large["requests"], large["cost_share"]) == (2, Decimal(400_000) / 500_000)
    assert cli("report", path, "--large", 200_000, "--json").json["large"]["requests"] == 1
    nothing = cli("report", path, "--large", 300_000, "--json").json["large"]
    assert (nothing["requests"], nothing["reuse_p50"]) == (0, None)


@pytest.mark.parametrize(("requests", "step_tokens"), [(2, 1), (7, 1), (500, 1), (500, 50_000)])
def test_percentiles_match_the_statistics_module(cli, ledger, requests, step_tokens):
    chance = random.Random(requests)
    # The wide step gives many equal shares.
    sent = [chance.randrange(150_000, 400_000, step_tokens) for _ in range(requests)]
    pairs = [(tokens, chance.randrange(0, tokens + 1, step_tokens)) for tokens in sent]
    path = ledger(row(), *(row(sent_tokens=tokens, cache_read_tokens=read) for tokens, read in pairs))
    large = cli("report", path, "--json").json["large"]
    cuts = statistics.quantiles([read / tokens for tokens, read in pairs], n=100, method="inclusive")
    for rank in (10, 25, 50, 75, 90):
        assert float(large[f"reuse_p{rank}"]) == pytest.approx(cuts[rank - 1], abs=1e-12)


def test_one_large_request_is_every_percentile(cli, ledger):
    large = cli("report", ledger(row(sent_tokens=200_000, cache_read_tokens=50_000)), "--json").json["large"]
    assert large["reuse_p10"] == large["reuse_p90"] == Decimal("0.25")


@pytest.fixture
def teams(ledger):
    """Sent tokens are powers of two, so a sum names its rows. 2026-08-31 is a Monday."""
    return ledger(
        row(sent_tokens=1, team="red", project="a", timestamp="2026-08-30T12:00:00Z"),
        row(sent_tokens=2, team="red", project="b", timestamp="2026-08-31T12:00:00Z"),
        row(sent_tokens=4, team="it's blue", project="a", timestamp="2026-09-01T12:00:00Z"),
        row(sent_tokens=8, project="b", timestamp="2026-09-01T13:00:00Z"),
    )


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (["team"], {("red",): 1 + 2, ("it's blue",): 4, (None,): 8}),
        (["day"], {("2026-08-30",): 1, ("2026-08-31",): 2, ("2026-09-01",): 4 + 8}),
        (["week"], {("2026-08-24",): 1, ("2026-08-31",): 2 + 4 + 8}),
        (["source"], {("ledger.jsonl",): 15}),
        (
            ["month", "project"],
            {("2026-08", "a"): 1, ("2026-08", "b"): 2, ("2026-09", "a"): 4, ("2026-09", "b"): 8},
        ),
    ],
)
def test_by_groups_on_columns_tags_and_dates(cli, teams, fields, expected):
    groups = cli("report", teams, "--json", *(f"--by={name}" for name in fields)).json["groups"]
    assert {tuple(group["key"][name] for name in fields): group["sent_tokens"] for group in groups} == expected


def test_groups_come_dearest_first(cli, teams):
    groups = cli("report", teams, "--by", "team", "--json").json["groups"]
    assert [group["sent_tokens"] for group in groups] == [8, 4, 3]


@pytest.mark.parametrize(
    ("filters", "sent_tokens"),
    [
        (["team=red"], 1 + 2),
        (["team=it's blue"], 4),
        (["team="], 8),
        (["team=red", "team=it's blue"], 1 + 2 + 4),
        (["team=red", "project=b"], 2),
        (["month=2026-09"], 4 + 8),
    ],
)
def test_where_keeps_any_value_of_every_field(cli, teams, filters, sent_tokens):
    run = cli("report", teams, "--json", *(f"--where={each}" for each in filters))
    assert run.json["totals"]["sent_tokens"] == sent_tokens


def test_unknown_field_lists_the_known_ones(cli, teams):
    cli("report", teams, "--by", "squad").refused("squad", "team")


def test_filter_that_matches_nothing_is_not_a_zero(cli, teams):
    cli("report", teams, "--where", "team=green").refused("team=green", "--by team")
