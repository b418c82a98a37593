"""`conversation`. Sonnet 5's rates are in `support.row`."""

from support import turn, usd


def growing(name, turns, growth, start=0):
    """Healthy turns behind a 20,000-token opening."""
    sizes = [20_000 + growth * index for index in range(turns)]
    return [
        turn(start + 30 * index, sent, sizes[index - 1] if index else 0, conversation_id=name)
        for index, sent in enumerate(sizes)
    ]


def test_turns_show_gap_tokens_cost_and_cause(cli, ledger):
    path = ledger(turn(0, 50_000, 0), turn(900, 60_000, 20_000, 30_000))
    second = cli("conversation", "c", path, "--json").json["turns"][1]
    assert (second["gap_seconds"], second["cause"], second["uncached_tokens"]) == (900, "expired", 10_000)
    assert second["cost_usd"] == usd((20_000, "0.20"), (30_000, "2.50"), (10_000, "2"))
    # Of 22 cells, a third is read, half is written and a sixth is plain.
    assert "█" * 7 + "▓" * 11 + "░" * 4 in cli("conversation", "c", path).out


def test_no_id_lists_the_dearest_first(cli, ledger):
    result = cli("conversation", ledger(*growing("ab", 2, 10), *growing("ac", 9, 10)), "--top", "1", "--json").json
    assert (result["conversation_count"], [each["conversation_id"] for each in result["conversations"]]) == (2, ["ac"])


def test_prefix_must_name_one_conversation_unless_it_is_a_whole_id(cli, ledger):
    path = ledger(*growing("ab", 2, 10), *growing("abc", 3, 10), turn(0, 9, 0, conversation_id="x%", request_id="r1"))
    cli("conversation", "a", path).refused("2 conversations begin with a", "abc")
    cli("conversation", "%", path).refused("no conversation")
    cli("conversation", "typo.jsonl").refused("no such file")
    for name, whole in (("ab", "ab"), ("x", "x%"), ("r1", "x%")):
        assert cli("conversation", name, path, "--json").json["conversation"]["conversation_id"] == whole


def test_trend_tells_flat_from_climbing(cli, ledger):
    path = ledger(*growing("slow", 10, 100), *growing("long", 100, 2_000), *growing("two", 2, 100))
    trends = [cli("conversation", name, path, "--json").json["trend"] for name in ("slow", "long", "two")]
    assert [trend and trend["direction"] for trend in trends] == ["flat", "climbs", None]
    # The middle of the first three continuing turns read 20,100 tokens and wrote 100.
    assert trends[0]["early_cost_usd"] == usd((20_100, "0.20"), (100, "2.50"))


def test_inferred_chains_have_stable_names(cli, ledger):
    rows = [*growing(None, 40, 1_000), *growing(None, 5, 777, start=10)[1:]]
    listed = [cli("conversation", ledger(*order), "--json").json["conversations"] for order in (rows, rows[::-1])]
    assert listed[0] == listed[1] and listed[0][0]["inferred"]
    run = cli("conversation", listed[0][0]["conversation_id"], "ledger.jsonl", "--json")
    assert len(run.json["turns"]) == 44 and "chains_inferred" in run.notices
