"""`anatomy`, `diff` and `layout` on a gigabyte of simulated pairs, and on a tenth of it.

python benchmarks/bodies.py
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

from harness import CACHECOST, run, sealed, verdict

from cachecost.simulator.pairs import answered, conversations, prose, tool, write_pairs

RULES = "".join(f"## Part {number}\n{prose(300, number)}\n" for number in range(8))


def generate(path: Path, count: int) -> None:
    tools = [tool(f"tool_{number}") for number in range(10)]
    pairs = conversations(
        lambda conversation, turn, time: [f"Now: {time}\n{RULES}"], count, 40, tools, message_words=50
    )
    write_pairs(answered(pairs), path)


def main() -> bool:
    met = []
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        small, large = home / "small.jsonl", home / "large.jsonl"
        with multiprocessing.Pool(2) as pool:
            pool.starmap(generate, [(small, 58), (large, 580)])
        print(f"{large.stat().st_size / 1e6:,.0f} MB, {580 * 40:,} pairs, each with a break")
        for command in ("anatomy", "diff", "layout"):
            tenth, whole = (run([*CACHECOST, command, str(path), "--json"], sealed(home)) for path in (small, large))
            met += [
                verdict(command, whole.seconds, 60, " s"),
                verdict("  memory", whole.peak_megabytes, 1000, " MB"),
                verdict("  time / time for a tenth", whole.seconds / tenth.seconds, 12),
            ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
