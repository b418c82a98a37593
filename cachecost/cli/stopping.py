"""Ctrl-C and SIGTERM.

No exception is raised: compiled libraries swallow some, and abort on one that comes while they load. All that
is stored can stand a kill, and reading processes end with their parent, so only temporary files need care.
"""

import os
import signal
import sys
from types import FrameType

from cachecost.scratch import remove_all

_SHOW_CURSOR = b"\x1b[?25h\n"


def stop_on_signals() -> None:
    """From here on, either signal ends the process at once, with 128 plus its number."""
    # Python's helper process would warn of the semaphores that it then clears up.
    sys.warnoptions.append("ignore:resource_tracker")
    for number in (signal.SIGINT, signal.SIGTERM):
        # A shell starts background jobs deaf to Ctrl-C.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)


def _stop(number: int, _: FrameType | None) -> None:
    try:
        remove_all()
        if os.isatty(2):
            os.write(2, _SHOW_CURSOR)
    finally:
        os._exit(128 + number)
