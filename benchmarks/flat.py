"""`report` and `misses` on flat ledgers of up to ten million rows, with no cache to start from. Needs 5 GB of disk.

python benchmarks/flat.py
"""

import shutil
import sys
import tempfile
from pathlib import Path

from flat_ledgers import SHAPES, write
from harness import CACHECOST, median_seconds, run, sealed, verdict

MILLION = 1_000_000
LIMIT = ["--memory-limit", "1GB"]


def main() -> bool:
    met = []
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)

        def first(command: str, ledger: tuple, *options: str):
            shutil.rmtree(home / ".cache", ignore_errors=True)
            done = run([*CACHECOST, command, str(ledger[0]), "--json", *options], sealed(home))
            if command == "report" and done.json()["totals"]["sent_tokens"] != ledger[1]:
                raise SystemExit(f"the ledger sent {ledger[1]} tokens, but the report says {done.json()['totals']}")
            return done

        for suffix, command, limit in ((".db", "report", 4), (".jsonl", "report", 3), (".jsonl", "misses", 10)):
            ledger = write(home, MILLION, suffix=suffix)
            seconds = median_seconds([first(command, ledger) for _ in range(5)])
            met.append(verdict(f"{command}, 1M rows in {suffix}", seconds, limit, " s"))
        for shape, suffix in (("conversations", ".csv"), ("responses", ".jsonl")):
            ledger = write(home, MILLION, shape, suffix)
            seconds = median_seconds([first("report", ledger) for _ in range(3)])
            print(f"report, 1M rows of {shape} in {suffix}, decoded in Python: {seconds:.1f} s")
        for shape in SHAPES:
            ledger = write(home, MILLION, shape)
            small = median_seconds([first("report", ledger) for _ in range(5)])
            ledger = write(home, 10 * MILLION, shape)
            roomy = median_seconds([first("report", ledger) for _ in range(3)])
            large = first("report", ledger, *LIMIT)
            print(f"{shape}: 1M rows {small:.1f} s; 10M rows {roomy:.1f} s")
            print(f"  within 1GB {large.seconds:.1f} s, {large.peak_megabytes:.0f} MB")
            met.append(verdict("  10M rows / 1M rows", roomy / small, 12))
            met.append(verdict("  the same within 1GB", large.seconds / small, 12))
            if shape == "conversations":
                misses = run([*CACHECOST, "misses", str(ledger[0]), "--json", *LIMIT], sealed(home))
                met.append(verdict("  report, then misses, 10M rows", large.seconds + misses.seconds, 45, " s"))
                met.append(verdict("  misses first, 10M rows", first("misses", ledger, *LIMIT).seconds, 45, " s"))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
