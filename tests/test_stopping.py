"""A run that is told to stop ends then and there, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import Run, row, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")

# Runs cachecost, and signals it at the first event of some kind whose subject has some text in it. As compiled
# libraries do, it swallows any interrupt.
STOPPER = """
import contextlib, multiprocessing, os, runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
number, wanted, subject = [sys.argv.pop(1) for _ in range(3)]
waiting = [os.getpid()]
def hook(event, arguments):
    if event == wanted and subject in str(arguments[0]) and os.getpid() in waiting:
        waiting.clear()
        print(len(multiprocessing.active_children()), "readers", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(int(number))
sys.addaudithook(hook)
runpy.run_module("cachecost", run_name="__main__")
"""


def stopped(number: int, event: str, subject: str, *arguments) -> Run:
    """A child that lived on would keep the pipes open, and so run into the time limit."""
    Path("temporary").mkdir()
    done = subprocess.run(
        [sys.executable, "-c", STOPPER, str(int(number)), event, subject, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"TMPDIR": os.path.abspath("temporary")},
        timeout=120,
    )
    return Run(done.returncode, done.stdout, done.stderr)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
@pytest.mark.parametrize("moment", [("import", "typer"), ("import", "duckdb"), ("os.rename", ".cachecost-")])
def test_a_stop_leaves_no_file(ledger, number, code, moment):
    assert stopped(number, *moment, "export", ledger(row()), "-o", "out/all.csv") == Run(code, "0 readers\n", "")
    assert not [*Path("temporary").iterdir(), *Path().glob("out/*")]


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores")
@pytest.mark.parametrize(("name", "code"), [("SIGTERM", 143), ("SIGKILL", -9)])
def test_reading_processes_end_with_the_program(name, code):
    for index in range(2):
        write(f"logs/{index}.csv", "model,sent_tokens\n" + "claude-sonnet-5,1000\n" * 400_000)
    run = stopped(getattr(signal, name), "import", "duckdb", "report", "logs")
    assert (run.code, run.out) == (code, "2 readers\n")
    assert name == "SIGKILL" or not os.listdir("temporary")
