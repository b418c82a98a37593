"""A change's saving as `replays` predicts it, and as the simulator gives it when the change is really made."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from simulated_habits import Compacting, compacted, pinged, rewritten
from truth import read_cost, unread_cost

from cachecost.analysis.replays import Changes, FreshStart, saving
from cachecost.ledger.opening import open_ledger
from cachecost.ledger.options import LedgerOptions
from cachecost.simulator.cache import play
from cachecost.simulator.ledgers import write_native
from cachecost.simulator.traffic import Workload, plan

OUTPUT_RATES = {"claude-sonnet-5": 10, "claude-opus-5": 25, "claude-haiku-4-5": 5}
PRICES = "models: {claude-sonnet-5: {multipliers: {service_tier: {priority: 2}}}}"
MENDED = "cause = 'prefix_changed'"


@dataclass(frozen=True)
class Client:
    """Some agents leave the requests for summaries out of their logs, and are billed for them all the same."""

    workload: Workload
    habit: Compacting
    logs_summaries: bool = True


_AGENT = Workload(
    conversations=100,
    mean_turns=60,
    compact_at_tokens=10**9,
    pause_rate=0.06,
    mean_pause_seconds=1_800,
    break_rate=0.01,
    sub_agent_rate=0.03,
    side_call_rate=0.03,
)
CLIENTS = {
    # It never compacts, so the replay has only the typical sizes, which are the simulated ones too.
    "roomy": Client(_AGENT, Compacting()),
    # These compact by themselves, with other sizes, which the replay must learn.
    "compacting": Client(
        replace(_AGENT, lifetime_seconds=3600, break_rate=0.03, service_tier="priority", mean_pause_seconds=3_000),
        Compacting(limit_tokens=200_000, carried_tokens=9_000, summary_tokens=7_000, reread_tokens=0),
    ),
    # It pays for the long lifetime, and seldom pauses.
    "steady": Client(replace(_AGENT, lifetime_seconds=3600, pause_rate=0.005), Compacting(limit_tokens=200_000)),
    "unlogged": Client(
        replace(
            _AGENT, pause_rate=0.12, front_tokens=30_000, mean_growth_tokens=1_500, mean_turns=90, conversations=70
        ),
        Compacting(limit_tokens=180_000, carried_tokens=20_000, reread_tokens=12_000),
        logs_summaries=False,
    ),
}


def changes_for(client: Client) -> dict[str, Changes]:
    other = 3600 if client.workload.lifetime_seconds == 300 else 300
    return {
        "other lifetime": Changes(main_seconds=other, sub_agent_seconds=other),
        "other lifetime, main threads": Changes(main_seconds=other),
        "pings": Changes(keep_alive=True),
        "wrap-up at 100k": Changes(wrap_up_tokens=100_000),
        "wrap-up at 150k": Changes(wrap_up_tokens=150_000),
        "fresh start": Changes(fresh_start=FreshStart()),
        "breaks mended": Changes(mended=MENDED),
        "1h and wrap-up": Changes(main_seconds=3600, wrap_up_tokens=120_000),
        "all together": Changes(
            main_seconds=300,
            sub_agent_seconds=300,
            keep_alive=True,
            wrap_up_tokens=140_000,
            fresh_start=FreshStart(),
            standard_tier=True,
            mended=MENDED,
        ),
    }


def error_share(predicted: Decimal, true: Decimal, bill: Decimal) -> float:
    """The error as a share of the saving. A saving under 2% of the bill is not worth advising, and counts as 2%."""
    return float(abs(predicted - true) / max(abs(true), bill / 50))


def _played(client: Client, calls, changes: Changes, pings: dict[int, int]):
    def changed(call):
        load = call.workload
        seconds = (changes.sub_agent_seconds if call.thread else changes.main_seconds) or load.lifetime_seconds
        load = replace(
            load, lifetime_seconds=seconds, service_tier=None if changes.standard_tier else load.service_tier
        )
        return replace(call, workload=load, extends=call.extends or changes.mended is not None)

    habit = replace(client.habit, limit_tokens=changes.wrap_up_tokens or client.habit.limit_tokens)
    if changes.fresh_start:
        seconds = changes.main_seconds or client.workload.lifetime_seconds
        survived = seconds * (1 + 0.9 * pings.get(seconds, 0))
        habit = replace(habit, fresh_after_seconds=max(changes.fresh_start.after_seconds, survived))
    return list(play(pinged(compacted(rewritten(calls, changed), habit), pings)))


def _whole_bill(played) -> Decimal:
    def usd(each):
        output = Decimal(each.call.output_tokens * OUTPUT_RATES[each.call.model]) / 10**6
        doubled = each.call.workload.service_tier == "priority" and each.call.model == "claude-sonnet-5"
        return (unread_cost(each) + read_cost(each, each.read_tokens) + output) * (2 if doubled else 1)

    return sum(map(usd, played))


@contextmanager
def trial(client: Client, seed: int, folder: Path) -> Iterator:
    """A function from changes to (predicted saving, true saving, the bill before)."""
    calls = plan([client.workload], seed)
    before = _played(client, calls, Changes(), {})
    logged = [each for each in before if client.logs_summaries or each.call.role != "summary"]
    path, prices, bill = write_native(logged, folder / "ledger.jsonl"), folder / "prices.yaml", _whole_bill(before)
    prices.write_text(PRICES)
    options = LedgerOptions([str(path)], prices=prices, timezone="UTC", cache=False, reads_history=False)
    with open_ledger(options) as ledger:

        def compare(changes: Changes) -> tuple[Decimal, Decimal, Decimal]:
            found = saving(ledger, changes)
            pings = {each.lifetime_seconds: each.pings for each in found.pings}
            return found.saved_usd, bill - _whole_bill(_played(client, calls, changes, pings)), bill

        yield compare
