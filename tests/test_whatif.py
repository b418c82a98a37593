"""`whatif` by hand. Sonnet 5's rates are in `support.row`; the simulator's checks are with those of `misses`."""

import pytest
from support import ACME_PRICES, turn, usd, write

COFFEE_BREAK = [turn(0, 100_000, 0), turn(600, 101_000, 0)]


@pytest.fixture
def whatif(cli, ledger):
    def run(*rows, options=()):
        result = cli("whatif", ledger(*rows), "--json", *options).json
        assert result["replayed_usd"] == result["actual_usd"]
        assert all(each["cost_usd"] + each["saved_usd"] == result["actual_usd"] for each in result["scenarios"])
        return result | {"costs": {each["name"]: each["cost_usd"] for each in result["scenarios"]}}

    return run


def test_usual_scenarios(whatif):
    result = whatif(*COFFEE_BREAK)
    assert result["costs"] == {
        "lifetime-5m": usd((201_000, "2.50")),
        "lifetime-1h": usd((101_000, "4"), (100_000, "0.20")),
        # Pings at 270 s and 540 s bridge the break. Two more follow the last request in vain.
        "keep-alive": usd((101_000, "2.50"), (100_000, "0.20"), (2 * 100_000, "0.20"), (2 * 101_000, "0.20")),
        "no-defects": usd((201_000, "2.50")),
        "no-cache": usd((201_000, "2")),
    }
    assert (result["best"], result["keep_alive"][0]["pings"]) == ("keep-alive", 2)
    best = result["scenarios"][2]
    assert best["estimate"] and best["saved_usd_per_month"] == 30 * best["saved_usd"]


def test_pings_after_conversations_that_never_resume_can_outweigh_the_gain(whatif):
    # Two pings save $0.23 on the break, and cost $0.04 in each of eight idle spells.
    ended = [turn(index, 100_000, 0, conversation_id=f"ended-{index}") for index in range(6)]
    result = whatif(*COFFEE_BREAK, *ended)
    assert (result["keep_alive"][0]["pings"], result["costs"]["keep-alive"]) == (0, result["actual_usd"])


@pytest.mark.parametrize(("other_seconds", "read"), [(500, 20_000), (100, 0)], ids=["kept warm", "left cold"])
def test_shared_front_survives_only_where_other_traffic_uses_it(whatif, other_seconds, read):
    def long(*counts, **columns):
        made = turn(*counts, **columns)
        return made | {"cache_write_long_tokens": made["cache_write_tokens"]}

    rows = [
        long(0, 50_000, 0),
        long(other_seconds - 90, 21_000, 20_000, conversation_id="d"),
        long(600, 51_000, 50_000),
    ]
    other_read = 20_000 if other_seconds - 90 <= 300 else 0
    reads = read + other_read
    assert whatif(*rows)["costs"]["lifetime-5m"] == usd((122_000 - reads, "2.50"), (reads, "0.20"))


def test_each_application_keeps_only_its_own_front_warm(whatif):
    def ask(seconds, front, read):
        return turn(
            seconds, 30_000, read, front - read, conversation_id=str(seconds), cache_write_long_tokens=front - read
        )

    busy = [ask(seconds, 5_000, 5_000 if seconds else 0) for seconds in range(0, 2_000, 200)]
    rare = [ask(10, 20_000, 0), ask(910, 20_000, 20_000), ask(1_810, 20_000, 20_000)]
    plain = 10 * 25_000 + 3 * 10_000
    cost = usd((plain, "2"), (5_000 + 3 * 20_000, "2.50"), (9 * 5_000, "0.20"))
    assert whatif(*busy, *rare)["costs"]["lifetime-5m"] == cost


def test_parallel_requests_share_the_entry_that_a_longer_life_saves(whatif):
    cost = usd((100_000 + 1_000 + 1_010, "4"), (2 * 100_000, "0.20"))
    assert whatif(*COFFEE_BREAK, turn(600.5, 101_010, 0))["costs"]["lifetime-1h"] == cost


def test_expiry_too_small_to_list_is_saved_as_well(whatif):
    rows = [turn(0, 20_500, 20_000), turn(600, 21_000, 20_000)]
    assert whatif(*rows)["costs"]["lifetime-1h"] == usd((1_000, "4"), (40_500, "0.20"))


def test_breaks_in_another_conversation_do_not_discount_a_saving(whatif):
    healthy = [turn(0, 99_000, 0), turn(20, 100_000, 99_000), turn(600, 101_000, 0)]
    broken = [turn(seconds, 30_000, 0, conversation_id="d") for seconds in (30, 60)]
    assert whatif(*healthy, *broken)["costs"]["lifetime-1h"] == usd((161_000, "4"), (199_000, "0.20"))


def test_main_threads_and_sub_agents_are_replayed_apart(whatif):
    costs = whatif(*COFFEE_BREAK, turn(10, 30_000, 0, thread_id="a"))["costs"]
    assert costs["lifetime-1h-main"] == usd((101_000, "4"), (100_000, "0.20"), (30_000, "2.50"))
    assert costs["lifetime-1h-sub-agents"] == usd((201_000, "2.50"), (30_000, "4"))


def test_mended_defects_read_their_predecessor(whatif):
    costs = whatif(turn(0, 100_000, 0), turn(30, 101_000, 0))["costs"]
    assert costs["no-defects"] == usd((101_000, "2.50"), (100_000, "0.20"))


def test_another_model_is_priced_by_its_own_rules(whatif):
    options = ["--prices", write("prices.yaml", ACME_PRICES), "--model", "acme-2", "--model", "gpt-6.1-sol"]
    costs = whatif(*COFFEE_BREAK, turn(630, 102_000, 101_000), options=options)["costs"]
    # acme-2 has no write premium and no promised lifetime; gpt-6.1-sol's 30 minutes bridge the break.
    assert costs["model-acme-2"] == usd((202_000, "1"), (101_000, "0.50"))
    assert costs["model-gpt-6.1-sol"] == usd((102_000, "2.50"), (201_000, "0.10"))


def test_wrapping_up_pays_for_the_summary_and_shortens_later_turns(whatif):
    rows = [turn(0, 20_000, 0), turn(30, 90_000, 20_000), turn(60, 110_000, 90_000), turn(90, 120_000, 110_000)]
    # At 100,000 the prompt falls by 70,000: to its opening and a summary of 10,000. The summary reads 90,000.
    written, read = 20_000 + 70_000 + 40_000 + 10_000, 20_000 + 90_000 + 40_000
    result = whatif(*rows, options=["--wrap-up", "100k", "--wrap-up", "21,000"])
    assert result["costs"]["wrap-up-100000"] == usd((written, "2.50"), (read, "0.20"))
    assert [each["name"] for each in result["declined"]] == ["wrap-up-21000"]


def test_no_lifetime_is_replayed_where_none_is_promised(whatif):
    result = whatif(*(each | {"model": "gpt-5.4", "cache_write_tokens": None} for each in COFFEE_BREAK))
    assert list(result["costs"]) == ["no-defects", "no-cache"] and result["best"] is None
    assert all("promises no lifetime" in each["reason"] for each in result["declined"])


def test_unknown_model_and_unpriced_ledger_are_refused(cli, ledger):
    cli("whatif", ledger(*COFFEE_BREAK), "--model", "acme-9").refused("no price is known for acme-9")
    cli("whatif", ledger(turn(0, 5_000, 0, model="acme-9"))).refused("no request has a price", "acme-9")


def test_terminal_ends_with_the_best_change_per_month(cli, ledger):
    # $0.23 is saved and four pings cost $0.0804, on one day.
    assert "keep-alive, which saves about $4.49 a month" in cli("whatif", ledger(*COFFEE_BREAK)).out.split("\n\n")[-1]
