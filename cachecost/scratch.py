"""Temporary files and folders, known by name so that a process which is told to stop can remove them at once."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from uuid import uuid4

_in_use: set[Path] = set()


@contextmanager
def disposable(path: Path) -> Iterator[Path]:
    """A name whose file or folder is gone when the block ends."""
    _in_use.add(path)
    try:
        yield path
    finally:
        _remove(path)
        _in_use.discard(path)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A new, private folder."""
    with disposable(Path(gettempdir(), f"cachecost-{uuid4().hex}")) as folder:
        folder.mkdir(mode=0o700)
        yield folder


def remove_all() -> None:
    """Each is renamed first, so that threads and processes which are still at work can add nothing to it."""
    for path in list(_in_use):
        with suppress(OSError):
            _remove(path.rename(f"{path}.old"))


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
