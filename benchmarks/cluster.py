"""`report --cluster local` beside plain `report`, on ledgers of eight files. Needs 5 GB of disk.

python benchmarks/cluster.py
"""

import argparse
import tempfile
from pathlib import Path

from flat_ledgers import write
from harness import CACHECOST, run, sealed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000, 10_000_000])
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as name:
            ledger, _ = write(Path(name), rows, files=8)
            command, environment = [*CACHECOST, "report", str(ledger), "--json", "--no-cache"], sealed(Path(name))
            alone, spread = run(command, environment), run([*command, "--cluster", "local"], environment)
        if alone.json() != spread.json():
            raise SystemExit(f"the results differ on {rows:,} rows")
        print(
            f"{rows:>11,} rows: one process {alone.seconds:6.1f} s, cluster {spread.seconds:6.1f} s,"
            f" ratio {spread.seconds / alone.seconds:.1f}; results equal",
            flush=True,
        )


if __name__ == "__main__":
    main()
