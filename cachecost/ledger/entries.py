"""Which of the config's entries holds for a file that the command line led to."""

import glob
import os
from pathlib import Path

from cachecost.config import Config, LedgerEntry
from cachecost.records import LedgerFile, ReadOptions
from cachecost.sources.buckets import is_bucket


class Entries:
    """Those that say how to read something, each with the paths that it stands for."""

    def __init__(self, config: Config) -> None:
        self._entries = [
            (entry, {each for match in _matches(entry.path) for each in _spellings(match)})
            for entry in config.entries()
            if entry != LedgerEntry(path=entry.path) and entry.path != "-"
        ]
        self._of_buckets = [entry for entry, _ in self._entries if is_bucket(entry.path)]
        self._of_stdin = [entry for entry in config.entries() if entry.path == "-"]

    def covering(self, file: LedgerFile) -> list[ReadOptions]:
        """The entries that name the file itself, or else the first whose folder or glob holds it."""
        if file.is_object:
            found = [entry for entry in self._of_buckets if f"{file.address}/".startswith(f"{entry.path.rstrip('/')}/")]
            return [*([entry for entry in found if entry.path == file.address] or found[:1])]
        if not any(file.identity):
            return [*self._of_stdin]
        paths = _spellings(file.path) if self._entries else set()
        above = {*paths, *(parent for path in paths for parent in path.parents)}
        found = [entry for entry, matches in self._entries if not above.isdisjoint(matches)]
        return [*([entry for entry in found if os.path.isfile(entry.path)] or found[:1])]


def _matches(name: str) -> list[str]:
    return [name] if os.path.exists(name) else glob.glob(name, recursive=True)


def _spellings(path: str) -> set[Path]:
    return {Path(os.path.abspath(path)), Path(os.path.realpath(path))}
