"""Keeping freed memory for reuse while a ledger is read."""

import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def keep_freed_memory() -> None:
    """Stop glibc from handing each block's buffer back to the kernel.

    Faulting those pages in again takes a third of a long read on a virtual machine.
    """
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            for setting, megabytes in ((_M_TRIM_THRESHOLD, 64), (_M_TOP_PAD, 8), (_M_MMAP_THRESHOLD, 32)):
                mallopt(setting, megabytes << 20)
