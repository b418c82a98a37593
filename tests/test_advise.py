"""`advise`: what it offers to whom, and that its savings come true in the simulator."""

import json
import re
import shlex
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from simulated_habits import Compacting, compacted, pinged
from simulated_transcripts import write_transcripts
from support import row, turn, usd, write_jsonl

from cachecost.analysis.advice.settings import settings
from cachecost.formats.detect import format_names
from cachecost.simulator.cache import play
from cachecost.simulator.ledgers import write_native
from cachecost.simulator.traffic import Workload, plan

# Short conversations, so that no prompt is long enough to compact.
CHATS = Workload(conversations=40, days=2, mean_turns=10, front_tokens=8_000, mean_growth_tokens=600)
PAUSING = replace(CHATS, pause_rate=0.3, mean_pause_seconds=900)
LONG = Workload(conversations=6, days=2, mean_turns=120, compact_at_tokens=900_000)


def items(result: dict) -> dict[str, dict]:
    savings = [each["saved_usd"] for each in result["advice"]]
    assert savings == sorted(savings, reverse=True)
    assert all(each >= result["cost_usd"] / 50 for each in savings)
    assert max(savings, default=0) <= result["combined_saved_usd"] + Decimal("1e-6")
    return {each["action"]: each for each in reversed(result["advice"])}


def reasons(result: dict) -> dict[str, str]:
    return {each["action"]: each["reason"] for each in result["declined"]}


def billed(calls: list) -> Decimal:
    """What the simulated cache charges at Sonnet 5's rates: $2, $0.20 read, $2.50 or $4 written, and $10 output."""
    return sum(
        usd(
            (each.call.sent_tokens - each.read_tokens - each.written_tokens, "2"),
            (each.read_tokens, "0.20"),
            (each.written_tokens, "4" if each.lifetime_seconds == 3600 else "2.50"),
            (each.call.output_tokens, "10"),
        )
        for each in play(calls)
    )


@pytest.fixture
def advised(cli, tmp_path):
    def run(*loads: Workload, seed: int = 1) -> dict:
        return cli("advise", write_native(play(plan(list(loads), seed)), tmp_path / "usage.jsonl"), "--json").json

    return run


@pytest.fixture
def claude_code(cli, tmp_path):
    def run(load: Workload, version: str) -> dict:
        write_transcripts(play(plan([replace(load, client_version=version)], 1)), tmp_path / "claude")
        return cli("advise", tmp_path / "claude", "--json").json

    return run


def test_a_healthy_ledger_is_told_so_and_what_was_weighed(cli, advised):
    result = advised(CHATS)
    assert (result["advice"], result["combined_saved_usd"]) == ([], 0)
    assert reasons(result).keys() >= {"lifetime", "keep_alive", "wrap_up", "add_mark", "cheaper_model", "slower_tier"}
    assert "more" in reasons(result)["lifetime"]
    assert "Nothing needs changing" in cli("advise", "usage.jsonl").out


@pytest.mark.parametrize(
    ("load", "change", "action", "snippet"),
    [
        (PAUSING, {"lifetime_seconds": 3600}, "lifetime", '"ttl": "1h"'),
        (
            replace(CHATS, lifetime_seconds=3600, front_tokens=2_000),
            {"lifetime_seconds": 300},
            "lifetime",
            '"ttl": "5m"',
        ),
        (replace(CHATS, mark="front"), {"mark": "end"}, "add_mark", '"cache_control"'),
        (replace(CHATS, mark="nowhere", conversations=12), {"mark": "end"}, "add_mark", '"cache_control"'),
        (replace(CHATS, moving_front=True, conversations=12), {"moving_front": False}, "move_block", None),
    ],
    ids=["longer", "shorter", "frozen mark", "no mark", "clock"],
)
def test_the_saving_comes_true_when_the_advice_is_applied(advised, load, change, action, snippet):
    item = items(advised(load))[action]
    saved = billed(plan([load], 1)) - billed(plan([replace(load, **change)], 1))
    assert abs(item["saved_usd"] / saved - 1) < 0.05
    assert item["setting"] is None and (snippet is None or snippet in item["snippet"])


def test_pings_come_true_and_overlap_with_a_lifetime_only_once(advised):
    result = advised(PAUSING)
    pings, lifetime = items(result)["keep_alive"], items(result)["lifetime"]
    times = int(pings["steps"][0].partition("up to ")[2].split()[0])
    calls = plan([PAUSING], 1)
    assert abs(pings["saved_usd"] / (billed(calls) - billed(pinged(calls, {300: times}))) - 1) < 0.05
    assert '"max_tokens": 0' in pings["snippet"]
    assert result["combined_saved_usd"] < (pings["saved_usd"] + lifetime["saved_usd"]) * Decimal("0.8")


def test_each_application_gets_its_own_advice(advised):
    result = advised(replace(PAUSING, project="chat"), replace(CHATS, project="docs", mark="front"), CHATS)
    found = items(result)
    assert "chat" in found["lifetime"]["title"] and "shop" not in found["lifetime"]["title"]
    assert found["add_mark"]["segment"] == {"project": "docs"}
    assert "--where project=docs" in found["add_mark"]["verify"]
    assert result["combined_saved_usd"] > max(found["lifetime"]["saved_usd"], found["add_mark"]["saved_usd"])


@pytest.mark.parametrize(
    ("version", "key", "value"),
    [("2.1.250", "promptCacheTtl", "1h"), ("2.1.200", "env.ENABLE_PROMPT_CACHING_1H", "1"), ("2.1.42", None, None)],
)
def test_claude_code_is_offered_only_a_lifetime_setting_that_its_release_has(claude_code, version, key, value):
    result = claude_code(PAUSING, version)
    assert items(result).keys() == ({"lifetime"} if key else set())
    assert "Claude Code" in reasons(result)["keep_alive"]
    if key:
        item = items(result)["lifetime"]
        assert [item["setting"][name] for name in ("file", "key", "value")] == ["~/.claude/settings.json", key, value]
        assert json.loads(item["snippet"]) in ({key: value}, {"env": {"ENABLE_PROMPT_CACHING_1H": "1"}})
    else:
        assert "lacks and 2.1.242 has" in reasons(result)["lifetime"]


def test_an_agents_user_is_told_to_move_no_block_and_place_no_mark(claude_code):
    result = claude_code(replace(CHATS, moving_front=True), "2.1.250")
    assert not items(result).keys() & {"move_block", "add_mark", "keep_alive", "drop_mark"}
    assert "its own" in reasons(result)["move_block"]


def test_a_wrap_up_is_an_estimate_with_the_figure_of_whatif(cli, claude_code):
    item = items(claude_code(LONG, "2.1.250"))["wrap_up"]
    # Claude Code compacts a window of 200,000 tokens at 167,000.
    tokens = item["setting"]["value"] - (200_000 - 167_000)
    assert f"at {tokens:,} tokens" in item["title"]
    assert (item["setting"]["key"], item["estimate"]) == ("autoCompactWindow", True) and tokens >= 100_000
    scenarios = {
        each["name"]: each for each in cli("whatif", "claude", "--wrap-up", tokens, "--json").json["scenarios"]
    }
    assert scenarios[f"wrap-up-{tokens}"]["saved_usd"] == item["saved_usd"]


def test_a_wrap_up_comes_true_at_the_limit_that_is_advised(advised):
    load = replace(LONG, conversations=12)
    item, calls = items(advised(load))["wrap_up"], plan([load], 1)
    limit = int(item["title"].split()[3].replace(",", ""))
    saved = billed(calls) - billed(compacted(calls, Compacting(limit_tokens=limit)))
    assert limit > 100_000 and abs(item["saved_usd"] / saved - 1) < 0.05


def test_the_standard_tier_saves_the_whole_premium(cli):
    rows = [row(model="claude-opus-5", speed="fast", output_tokens=100, request_id=str(index)) for index in range(9)]
    path = write_jsonl("usage.jsonl", rows)
    fast = cli("report", path, "--json").json["totals"]["total_usd"]
    item = items(cli("advise", path, "--json").json)["service_tier"]
    # Opus 5 costs $5 for input and $25 for output at the standard speed.
    assert item["saved_usd"] == fast - 9 * usd((1_000, "5"), (100, "25")) > 0


@pytest.mark.parametrize("bad_day", [7, 14])
def test_a_release_that_breaks_the_cache_is_named_while_it_is_in_use(advised, bad_day):
    bad = replace(CHATS, client_version="2.0", break_rate=0.3, first_day=datetime(2026, 9, bad_day, tzinfo=UTC))
    good = replace(CHATS, first_day=datetime(2026, 9, 21 - bad_day, tzinfo=UTC))
    result = advised(bad, good)
    if bad_day == 7:
        assert items(result) == {} and "no longer in use" in reasons(result)["client_version"]
        return
    calls = plan([bad, good], 1)
    broken = billed(calls)
    for call in calls:
        call.extends = True
    (item,) = result["advice"]
    assert (item["title"], item["segment"]) == ("Go back from release 2.0 to 1.0", {"client_version": "2.0"})
    assert abs(item["saved_usd"] / (broken - billed(calls)) - 1) < 0.05


def test_a_trigger_is_worth_its_misses_less_those_that_come_anyway(cli):
    def conversation(name: str) -> list[dict]:
        """Of ten turns after the first, the fifth follows a change of tools and reads nothing."""
        reads = [0 if index in (0, 5) else 19_000 + 1_000 * index for index in range(11)]
        return [
            turn(20 * index, 20_000 + 1_000 * index, read, conversation_id=name, events="tools_change" * (index == 5))
            for index, read in enumerate(reads)
        ]

    path = write_jsonl("usage.jsonl", [each for name in "abcd" for each in conversation(name)])
    item = items(cli("advise", path, "--json").json)["avoid_trigger"]
    # It misses every time, against one request in ten.
    assert item["saved_usd"] == 4 * usd((24_000, "2.30")) * Decimal("0.9")
    assert item["segment"] == {"trigger": "tools_change"} and item["estimate"]
    assert "4 of 4 changes of tools" in item["evidence"]


def test_writes_that_nothing_reads_are_worth_their_premium(cli):
    rows = [turn(900 * index, 20_000, 0, conversation_id=str(index)) for index in range(10)]
    (item,) = cli("advise", write_jsonl("usage.jsonl", rows), "--json").json["advice"]
    assert (item["action"], item["saved_usd"]) == ("drop_mark", 10 * usd((20_000, "0.50")))


def test_the_month_goes_by_the_latest_30_days(cli):
    times = ["2026-06-01", "2026-09-01", "2026-09-20"]
    rows = [turn(0, 20_000, 0, timestamp=f"{day}T12:00:00Z", conversation_id=day) for day in times]
    result = cli("advise", write_jsonl("usage.jsonl", rows), "--json").json
    assert (result["pace_days"], result["advice"][0]["saved_usd_per_month"]) == (30, 2 * usd((20_000, "0.50")))


def test_a_saving_that_the_latest_30_days_lack_is_said_to_lie_before_them(cli):
    old = [turn(0, 20_000, 0, timestamp=f"2026-06-0{day}T12:00:00Z", conversation_id=str(day)) for day in (1, 2, 3)]
    text = " ".join(cli("advise", write_jsonl("usage.jsonl", [*old, row()])).out.split())
    # 60,000 tokens were written for $0.50 a million more than they cost plain.
    assert "Saves $0.03 (nearly all before the last 30 days, and now $0.00 a month)" in text
    assert "nearly all" not in cli("advise", write_jsonl("usage.jsonl", old)).out


def test_bodies_name_the_block_to_move_and_quote_no_prompt(cli):
    from cachecost.simulator.demo import demo_bodies_file

    path = demo_bodies_file(write_jsonl("logs/none.jsonl", []).parent).path
    layout, run = cli("layout", path, "--json").json, cli("advise", path, "--json")
    item, culprit = items(run.json)["move_block"], layout["culprits"][0]
    assert (item["segment"], item["saved_usd"]) == ({"block": culprit["block"]}, layout["saved_usd"])
    assert culprit["block"] in item["steps"][0] and culprit["excerpt"] not in run.out
    with open(path) as pairs:
        alone = write_jsonl("requests.jsonl", [json.loads(line) | {"response": None} for line in pairs])
    guessed = items(cli("advise", alone, "--json").json)["move_block"]
    assert guessed["segment"] == item["segment"] and guessed["estimate"]


@pytest.mark.parametrize("command", ["report", "misses"])
def test_report_and_misses_end_with_the_first_item(cli, advised, command):
    first = advised(replace(CHATS, mark="front", pause_rate=0.1))["advice"][0]
    for options in ((), ("--format", "markdown")):
        last = " ".join(cli(command, "usage.jsonl", *options).out.split("\n\n")[-1].split())
        assert last.startswith(f"Do first: {first['title']}.") and f"{first['saved_usd']:.2f}" in last


def test_the_command_that_verifies_runs_as_it_stands(cli, tmp_path):
    calls = plan([replace(PAUSING, project="a b; $(c)"), replace(CHATS, mark="front")], 1)
    write_native(play(calls), tmp_path / "-my usage.jsonl")
    for item in cli("advise", "--json", "--timezone", "Asia/Tokyo", "--", "-my usage.jsonl").json["advice"]:
        program, *words = shlex.split(item["verify"])
        assert "Asia/Tokyo" in words
        assert program == "cachecost" and cli(*words, "--json").code == 0


def test_a_ledger_that_cannot_be_advised_on_is_refused(cli, ledger):
    cli("advise", ledger(row(model="nobody-9"))).refused("no request has a price")
    cli("advise", ledger(row(cache_read_tokens=None, cache_write_tokens=None))).refused("no cache counts")


def test_settings_name_formats_that_exist_and_carry_a_source_and_a_date():
    assert {name for agent in settings().agents for name in agent.formats} <= set(format_names())
    assert all(agent.source and agent.checked for agent in settings().agents if agent.settings)


@pytest.mark.parametrize(
    ("folder", "key"), [("claude-code", "autoCompactWindow"), ("codex", "model_auto_compact_token_limit")]
)
def test_real_agents_get_their_own_settings(cli, corpus, folder, key):
    found = items(cli("advise", corpus / "field" / folder, "--json").json)
    assert len(found) >= 2 and not found.keys() & {"keep_alive", "add_mark", "move_block"}
    assert key in [each["setting"]["key"] for each in found.values() if each["setting"]]


def test_real_bodies_name_their_clock(cli, corpus):
    folder = corpus / "layout"
    broken, mended = (
        cli("advise", folder / f"clock-{when}.jsonl.gz", "--prices", folder / "prices.yaml", "--json").json
        for when in ("before", "after")
    )
    assert "Identity" in items(broken)["move_block"]["segment"]["block"] and items(mended) == {}


def test_bodies_with_no_price_name_their_block_without_dollars(cli):
    from cachecost.simulator.demo import demo_bodies_file

    with open(demo_bodies_file(write_jsonl("logs/none.jsonl", []).parent).path) as pairs:
        path = write_jsonl("pairs.jsonl", [re.sub(r"claude-[\w-]+", "nobody-9", line.strip()) for line in pairs])
    run = cli("advise", path, "--json")
    (item,) = run.json["advice"]
    assert item["segment"] == {"block": cli("layout", path, "--json").json["culprits"][0]["block"]}
    assert (item["saved_usd"], run.json["cost_usd"], run.json["combined_saved_usd"]) == (None, None, None)
    assert "without dollars" in cli("advise", path).out and "unpriced_model" in run.notices


def test_no_pause_is_ruled_out_without_times(cli):
    rows = [turn(0, 150_000 + 1_000 * index, 0, timestamp=None) for index in range(4)]
    declined = reasons(cli("advise", write_jsonl("usage.jsonl", rows), "--json").json)
    assert declined["fresh_start"] == "No request has a time to replay it by."
