"""From the paths that the user gave, or none, to the files to read."""

import glob
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cachecost.errors import CachecostError, NoFilesError
from cachecost.labels import without_keys
from cachecost.records import LedgerFile, Note, NoteKind, ReadOptions
from cachecost.sources.names import SKIPPED_FOLDERS, begins_like_ledger, has_ledger_name, is_aside, is_companion


def files_at(name: str, options: ReadOptions, scratch: Path) -> list[LedgerFile]:
    """The files that a path, folder, glob or `-` stands for."""
    path = os.path.expanduser(name)
    if name == "-" or (os.path.exists(path) and not os.path.isdir(path) and not os.path.isfile(path)):
        return [_spooled(name, options, scratch)]
    if os.path.isfile(path):
        return [ledger_file(path, options, named=True)]
    matches = [path] if os.path.isdir(path) else sorted(glob.glob(path, recursive=True))
    if not matches:
        raise NoFilesError(f"{name}: no such file or folder", "Check the path, or try `cachecost report --demo`.")
    files = [file for match in matches for file in files_under(match, options)]
    if not files:
        raise NoFilesError(
            f"{name} holds no ledger files",
            "cachecost looks for JSON, CSV, Parquet, SQLite, workbooks and archives. Name a file to see what it lacks.",
        )
    return files


def log_at(path: str, options: ReadOptions) -> LedgerFile | None:
    """The file, if it is one and is named like a ledger."""
    with suppress(OSError):
        if has_ledger_name(os.path.basename(path)) and stat.S_ISREG((status := os.stat(path)).st_mode):
            return ledger_file(path, options, named=False, status=status)
    return None


def files_under(top: str, options: ReadOptions) -> Iterator[LedgerFile]:
    """The files under a folder that could be ledgers, and the places there that cannot be looked into."""
    if not os.path.isdir(top):
        yield from _found(top, options)
        return
    failures: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=failures.append):
        folders[:] = sorted(set(folders) - SKIPPED_FOLDERS)
        for name in sorted(names):
            yield from _found(os.path.join(folder, name), options)
        for link in filter(os.path.islink, (os.path.join(folder, name) for name in folders)):
            if not Path(link).resolve().is_relative_to(Path(top).resolve()):
                yield _unseen(link, options, "is a link to another folder. Name it too, if it holds ledgers.")
    for error in failures:
        yield _unseen(error.filename, options, f"cannot be listed: {error.strerror}. Check its permissions.", "cut")


def _found(path: str, options: ReadOptions) -> Iterator[LedgerFile]:
    if is_aside(path):
        return
    name = os.path.basename(path)
    is_expected = has_ledger_name(name)
    if (is_expected or not is_companion(name)) and os.path.isfile(path):
        file = ledger_file(path, options, named=False)
        if is_expected or begins_like_ledger(file):
            yield file
    elif is_expected and not os.path.exists(path):
        yield _unseen(path, options, "leads to no file. Restore it, or remove the link.", "cut")


def _unseen(path: str, options: ReadOptions, reason: str, kind: NoteKind = "skipped") -> LedgerFile:
    """With "cut", an unknown part of the input is missing."""
    label = label_of(path)
    note = Note(kind, f"it {reason}" if kind == "cut" else f"{label} {reason}")
    return LedgerFile(os.path.abspath(path), label, 0, False, options, (0, 0), note=note)


def label_of(path: str | Path) -> str:
    """A path as it may be shown."""
    return without_keys(os.path.normpath(path).encode(errors="replace").decode())


def ledger_file(path: str, options: ReadOptions, *, named: bool, status: os.stat_result | None = None) -> LedgerFile:
    """A file, as it is now."""
    status = status or os.stat(path)
    label, identity = label_of(path), (status.st_dev, status.st_ino)
    return LedgerFile(os.path.abspath(path), label, status.st_size, named, options, identity, _stamp(path, status))


def _stamp(path: str, status: os.stat_result) -> tuple[int, ...] | None:
    statuses = [status]
    # SQLite keeps its newest rows in a file of their own.
    if not path.endswith(".jsonl"):
        with suppress(OSError):
            statuses.append(os.stat(f"{os.path.realpath(path)}-wal"))
    stamp: tuple[int, ...] = ()
    for each in statuses:
        tick_ns = 20_000_000 if each.st_ctime_ns % 10**9 else 2 * 10**9
        if time.time_ns() - each.st_ctime_ns < tick_ns:
            return None
        stamp += (each.st_size, each.st_mtime_ns, each.st_ctime_ns)
    return stamp


def distinct(files: list[LedgerFile]) -> list[LedgerFile]:
    """Each file once, under whichever names it was reached; a database once for each table."""
    by_identity: dict[object, LedgerFile] = {}
    for file in sorted(files, key=lambda file: not file.named):
        by_identity.setdefault((file.identity if file.identity[1] else file.path, file.options.table), file)
    return sorted(by_identity.values(), key=lambda file: file.label)


def _spooled(name: str, options: ReadOptions, scratch: Path) -> LedgerFile:
    """A pipe's content as a file, as formats are told by looking ahead."""
    if name != "-" and not stat.S_ISFIFO(os.stat(name).st_mode) and name != "/dev/stdin":
        raise CachecostError(f"{name} is a device or socket, not a ledger", "Give a file, a folder or `-`.")
    copy = scratch / f"pipe-{len(list(scratch.glob('pipe-*')))}"
    with (
        copy.open("wb") as target,
        open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as pipe,
    ):
        shutil.copyfileobj(pipe, target)
    return LedgerFile(str(copy), "stdin" if name == "-" else name, copy.stat().st_size, True, options, (0, 0))
