"""The `cachecost` process."""

import gc
import sys

from cachecost.cli.stopping import stop_on_signals


def run() -> None:
    """Run the command line. Looking for cycles during imports and at exit would take a tenth of a short run."""
    gc.set_threshold(200_000)
    # The thread that drives DuckDB needs the interpreter only for moments, and should not wait long for it.
    sys.setswitchinterval(0.0002)
    stop_on_signals()
    from cachecost.cli.app import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
