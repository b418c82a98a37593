"""The ledger behind `--demo`: four weeks of a small team, with faults worth finding."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from cachecost.records import LedgerFile, ReadOptions
from cachecost.simulator.cache import play
from cachecost.simulator.ledgers import write_native
from cachecost.simulator.pairs import answered, conversations, prose, tool, write_pairs
from cachecost.simulator.traffic import Workload, plan

SEED = 11
LAST_DAY = date(2026, 9, 20)
_FIRST = datetime(2026, 8, 24, tzinfo=UTC)
_RELEASE = datetime(2026, 9, 15, tzinfo=UTC)

# Long agent sessions on the five-minute lifetime, with coffee breaks.
_AGENT = Workload(
    project="coding-agent",
    model="claude-opus-5",
    other_model="claude-sonnet-5",
    client_version="2.3.0",
    conversations=110,
    first_day=_FIRST,
    days=22,
    mean_turns=40,
    front_tokens=24_000,
    mean_growth_tokens=2_200,
    compact_at_tokens=190_000,
    pause_rate=0.05,
    break_rate=0.003,
    switch_rate=0.002,
    sub_agent_rate=0.02,
)
_SUPPORT = Workload(
    project="support-bot",
    client_version="1.8.2",
    conversations=280,
    first_day=_FIRST,
    days=28,
    mean_turns=7,
    front_tokens=9_000,
    mean_growth_tokens=700,
    lifetime_seconds=3600,
    pause_rate=0.08,
)
WORKLOADS = [
    _AGENT,
    # A release that edits the history on one turn in eight.
    replace(_AGENT, client_version="2.4.0", conversations=30, first_day=_RELEASE, days=6, break_rate=0.12),
    _SUPPORT,
    # A client whose cache mark never moves past the system prompt.
    replace(
        _SUPPORT,
        project="research",
        client_version="0.9.1",
        conversations=24,
        mean_turns=14,
        mean_growth_tokens=3_000,
        mark="front",
        pause_rate=0,
    ),
]


def demo_file(folder: Path) -> LedgerFile:
    """Write the demo ledger into a folder."""
    end = datetime.combine(LAST_DAY + timedelta(1), datetime.min.time(), UTC).timestamp()
    path = write_native(play(call for call in plan(WORKLOADS, SEED) if call.seconds < end), folder / "demo.jsonl")
    return LedgerFile(str(path), "demo", path.stat().st_size, True, ReadOptions(), (0, 0))


def _support_prompt(conversation: int, turn: int, time: datetime) -> list[str]:
    """A clock near the top, and notes that grow now and then."""
    sections = {
        "Identity": f"{prose(150, 'identity')}\nCurrent time: {time:%Y-%m-%d %H:%M:%S}",
        "Rules": prose(1_800, "rules"),
        "Customer notes": prose(60 + 36 * (turn // 5), conversation),
        "Product catalogue": prose(3_600, "catalogue"),
    }
    return ["".join(f"## {name}\n{text}\n\n" for name, text in sections.items())]


def demo_bodies_file(folder: Path) -> LedgerFile:
    """Write the demo's log of request bodies into a folder."""
    tools = [tool(name) for name in ("find_order", "issue_refund", "print_label", "merge_accounts", "export_audit")]
    tools += [tool(name, 12) | {"defer_loading": True} for name in ("edit_catalogue", "run_report")]
    path = write_pairs(answered(conversations(_support_prompt, 6, 12, tools)), folder / "demo-bodies.jsonl")
    return LedgerFile(str(path), "demo", path.stat().st_size, True, ReadOptions(), (0, 0))
