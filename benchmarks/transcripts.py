"""`report` beside ccusage on a gigabyte of simulated Claude Code transcripts.

npm install ccusage@20.0.24
python benchmarks/transcripts.py node_modules/.bin/ccusage
"""

import argparse
import multiprocessing
import sys
import tempfile
from pathlib import Path

from harness import CACHECOST, median_seconds, run, sealed, verdict

from cachecost.simulator.cache import play
from cachecost.simulator.traffic import Workload, plan
from cachecost.simulator.transcripts import write_transcripts

PEER_ARGUMENTS = ["claude", "daily", "--offline", "--json", "--mode", "calculate", "--timezone", "UTC"]
WORKLOAD = Workload(
    conversations=2000,
    days=30,
    mean_turns=48,
    mean_growth_tokens=1500,
    compact_at_tokens=180_000,
    pause_rate=0.03,
    break_rate=0.01,
)


def generate(root: Path) -> None:
    write_transcripts(play(plan([WORKLOAD], seed=1)), root, characters_per_token=2.1)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ccusage", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        # In a process of its own, or its memory would count as that of the programs started later.
        with multiprocessing.Pool(1) as pool:
            pool.apply(generate, [home / ".claude"])
        files = sorted(home.rglob("*.jsonl"))
        print(f"{sum(file.stat().st_size for file in files) / 1e6:,.0f} MB in {len(files):,} files")
        environment = sealed(home, CLAUDE_CONFIG_DIR=str(home / ".claude"))
        peer, first = [], []
        for _ in range(arguments.runs):
            peer.append(run([str(arguments.ccusage.absolute()), *PEER_ARGUMENTS], environment))
            first.append(run([*CACHECOST, "report", "--json"], environment))
    theirs, ours = peer[-1].json()["totals"], first[-1].json()["totals"]
    sent = theirs["inputTokens"] + theirs["cacheCreationTokens"] + theirs["cacheReadTokens"]
    if (sent, theirs["cacheReadTokens"]) != (ours["sent_tokens"], ours["cache_read_tokens"]):
        raise SystemExit(f"the tokens disagree: {theirs} and {ours}")
    print(f"{ours['requests']:,} requests; tokens agree")
    print(f"ccusage {median_seconds(peer):.2f} s, first report {median_seconds(first):.2f} s")
    return verdict("first report / ccusage", median_seconds(first) / median_seconds(peer), 1.2)


if __name__ == "__main__":
    sys.exit(not main())
