"""How right `misses` and `whatif` are on simulated traffic, where the truth is known by mechanism.

python benchmarks/accuracy.py
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import CACHECOST, run, sealed, verdict

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from truth import FROZEN, HEALTHY, TROUBLED, bill, true_misses, truly_lost

from cachecost.simulator.cache import play
from cachecost.simulator.ledgers import write_native
from cachecost.simulator.traffic import plan


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(101, 101 + parser.parse_args().seeds)
    right = misses = false_misses = 0
    errors: dict[str, list[float]] = {name: [] for name in ("ids", "no ids", "crowded", "1h", "5m")}
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)

        def result(command, played, without=(), *options):
            path = write_native(played, home / "ledger.jsonl", without)
            return run([*CACHECOST, command, str(path), "--json", *options], sealed(home)).json()

        def error(name, found, true):
            errors[name].append(abs(found / float(true) - 1) * 100)

        for seed in seeds:
            calls = plan([TROUBLED, FROZEN], seed)
            played, long_lived = list(play(calls)), list(play(calls, 3600))
            explained = result("misses", played, (), "--top", "100k")
            truth, found = true_misses(played), {miss["request_id"]: miss["cause"] for miss in explained["misses"]}
            right += sum(truth[name] == found.get(name) for name in truth)
            misses += len(truth.keys() | found.keys())
            error("ids", explained["lost_usd"], truly_lost(played))
            false_misses += len(result("misses", play(plan([HEALTHY], seed)), (), "--top", "100k")["misses"])
            crowd = list(play(plan([replace(TROUBLED, conversations=1500, days=1)], seed)))
            for case, traffic in (("no ids", played), ("crowded", crowd)):
                lost = result("misses", traffic, ("conversation_id", "thread_id", "compacted"))["lost_usd"]
                error(case, lost, truly_lost(traffic))
            for lifetime, logged, real in (("1h", played, long_lived), ("5m", long_lived, played)):
                costs = {each["name"]: each["cost_usd"] for each in result("whatif", logged)["scenarios"]}
                error(lifetime, costs[f"lifetime-{lifetime}"], bill(real))
    print(f"{len(seeds)} seeds, {misses:,} misses; errors are the worst seed's")
    met = [
        verdict("misses with the right cause", 100 * right / misses, 98, "%", at_least=True),
        verdict("misses found in healthy traffic", false_misses, 0),
        verdict("error in dollars lost", max(errors["ids"]), 0.5, "%"),
        verdict("  with no conversation ids", max(errors["no ids"]), 15, "%"),
        verdict("  with no ids, 1,500 conversations in a day", max(errors["crowded"]), 15, "%"),
        verdict("error in a replay of 5m traffic at 1h", max(errors["1h"]), 3, "%"),
        verdict("error in a replay of 1h traffic at 5m", max(errors["5m"]), 3, "%"),
    ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
