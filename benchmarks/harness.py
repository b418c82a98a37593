"""What the benchmarks share: a sealed environment, timed runs, and lines that compare with a target."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

CACHECOST = [sys.executable, "-m", "cachecost"]


@dataclass
class Run:
    seconds: float
    peak_megabytes: float
    output: bytes

    def json(self):
        return json.loads(self.output)


def sealed(home: Path, **variables: str) -> dict[str, str]:
    """An environment in which no program can find this machine's own logs or caches."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC", "TMPDIR": tempfile.gettempdir(), **variables}


def run(command: list[str], environment: dict[str, str], codes: tuple[int, ...] = (0,)) -> Run:
    """Wall time, and the peak memory of the largest process."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=environment, cwd=environment["HOME"], stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if os.waitstatus_to_exitcode(status) not in codes:
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read().decode()}")
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def whole_megabytes(command: list[str], environment: dict[str, str]) -> float:
    """The peak of the resident memory of a program and its children together, sampled every 10 ms."""
    peak_bytes = 0
    with psutil.Popen(command, env=environment, cwd=environment["HOME"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = (process, *process.children(recursive=True))
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in family))
            time.sleep(0.01)
    return peak_bytes / 2**20


def median_seconds(runs: list[Run]) -> float:
    return statistics.median(each.seconds for each in runs)


def verdict(name: str, value: float, limit: float, unit: str = "", *, at_least: bool = False) -> bool:
    """Print a figure beside its target, and return whether it was met."""
    met = value >= limit if at_least else value <= limit
    target = f"{'>=' if at_least else '<='} {limit:g}{unit}"
    print(f"{name:<58}{value:>9.2f}{unit:<3} target {target}  {'ok' if met else 'MISSED'}", flush=True)
    return met
