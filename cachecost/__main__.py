"""The `cachecost` process."""

import gc
import signal
import sys


def run() -> None:
    """Run the command line. Looking for cycles during imports and at exit would take a tenth of a short run."""
    gc.set_threshold(200_000)
    # The thread that drives DuckDB needs the interpreter only for moments, and should not wait long for it.
    sys.setswitchinterval(0.0002)
    # A cancelled job should leave no temporary files and no processes behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from cachecost.cli.app import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
