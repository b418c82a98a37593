"""A disposable copy of the clean rows of files that were read before, in the user's cache folder.

Each set of ledgers has a folder with a manifest and immutable row files. A run works on its own copies of the
row files, so parallel runs need no lock. Whatever is missing or damaged is read again from the ledgers.

A file is read again when its size, times, inode or SQLite WAL change. Other reading options, or another version of
the program, cause a rebuild.
"""

import os
import shutil
import time
import zlib
from collections import Counter
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from platformdirs import user_cache_path

from cachecost import __version__
from cachecost.engine.queries import PACKAGE, QUERIES
from cachecost.labels import hashed, without_keys
from cachecost.records import NATIVE, LedgerFile, StagedFile

if TYPE_CHECKING:
    from cachecost.engine.database import Database

_MOST_ROW_FILES = 8
_MOST_SETS = 8
_UNUSED_SECONDS = 30 * 86_400
# The names of what others keep in a set's folder begin so.
MEMO = "memo-"


class _RowFile(Struct):
    """`source_bytes` is the size of all the files whose rows it holds, current or not."""

    checksum: int
    source_bytes: int


class _Manifest(Struct):
    """`spare_since` has the time from which each object of `files` that the latest run did not need has lain unused."""

    program: str = ""
    files: list[StagedFile] = []
    row_files: dict[str, _RowFile] = {}
    spare_since: dict[str, float] = {}


def set_folder(ledgers: list[str]) -> Path:
    name = sha256(b"\0".join(map(os.fsencode, ledgers))).hexdigest()[:24]
    return user_cache_path("cachecost", appauthor=False) / "rows" / name


def unchanged(ledgers: list[str], files: list[LedgerFile]) -> list[StagedFile]:
    """What is known of those of the files that are as they were."""
    return _unchanged(_manifest(set_folder(ledgers), _program()), files)


def _unchanged(stored: _Manifest, files: list[LedgerFile]) -> list[StagedFile]:
    known = {(each.file.place, each.file.options.table): each for each in stored.files}
    found = [(file, kept := _storable(file), known.get((kept.place, file.options.table))) for file in files]
    return [replace(each, file=file) for file, kept, each in found if each and each.file == kept]


def _manifest(folder: Path, program: str) -> _Manifest:
    with suppress(OSError, ValueError):
        manifest = msgspec.json.decode(read_checked(folder / "manifest"), type=_Manifest)
        if manifest.program == program:
            return manifest
    return _Manifest()


def read_checked(path: Path) -> bytes:
    """What `write_checked` wrote, or nothing if it is damaged."""
    content = path.read_bytes()
    return content[4:] if content[:4] == zlib.crc32(content[4:]).to_bytes(4) else b""


def write_checked(path: Path, content: bytes) -> None:
    temporary = path.with_name(uuid4().hex)
    temporary.write_bytes(zlib.crc32(content).to_bytes(4) + content)
    temporary.replace(path)


class RowCache:
    """`kept` holds the files that need no reading, with their row files in `scratch`. `missing` holds the others."""

    def __init__(self, ledgers: list[str], files: list[LedgerFile], scratch: Path) -> None:
        self.folder, self.scratch, self.program = set_folder(ledgers), scratch, _program()
        self.fetched: dict[str, bool] = {}
        self.stored = _manifest(self.folder, self.program)
        same, self.places = _unchanged(self.stored, files), {file.place for file in files}
        whole = {name for name in {each.row_file for each in same} if name is None or self._fetch(name)}
        same = [each for each in same if each.row_file in whole]
        latest = sum(each.file.place not in self.stored.spare_since for each in self.stored.files)
        self.current = len(same) == len(files) == latest and self.places.isdisjoint(self.stored.spare_since)
        self.kept = [self._in_scratch(each) for each in same if self.current or not _judged_with_others(each)]
        done = {(each.file.path, each.file.options.table) for each in self.kept}
        self.missing = [file for file in files if (file.path, file.options.table) not in done]

    def _spare(self) -> list[StagedFile]:
        """The objects that this run's window did not reach. The next one's may."""
        now, since = time.time(), self.stored.spare_since
        spare = [
            each
            for each in self.stored.files
            if each.file.is_object and each.file.place not in self.places and not _judged_with_others(each)
            if now - since.get(each.file.place, now) < _UNUSED_SECONDS
        ]
        names = {each.row_file for each in spare}
        whole = {name for name in names if name is None or self._fetch(name)}
        return [self._in_scratch(each) for each in spare if each.row_file in whole]

    def _in_scratch(self, staged: StagedFile) -> StagedFile:
        return replace(staged, row_file=staged.row_file and os.path.join(self.scratch, staged.row_file))

    def _fetch(self, name: str) -> bool:
        """Each is copied once, as a query may be reading the copy."""
        if name not in self.fetched:
            self.fetched[name] = False
            with suppress(OSError):
                checksum = _copied(self.folder / name, self.scratch / name)
                self.fetched[name] = checksum == self.stored.row_files[name].checksum
        return self.fetched[name]

    def save(self, database: "Database", staged: list[StagedFile]) -> None:
        """Keep these files' rows for the next run. Where that cannot be done, it goes without."""
        with suppress(OSError, UnicodeError):
            if self.current:
                os.utime(self.folder)
            else:
                self._write(self._merged(database, [each for each in staged if each.file.stamp] + self._spare()))

    def _merged(self, database: "Database", files: list[StagedFile]) -> list[StagedFile]:
        """The files, after rewriting as one the row files that are many and small, or mostly out of date."""
        from cachecost.reading.row_files import merge_row_files

        sizes = _source_bytes(files)
        merged = {name for name, size in sizes.items() if 2 * size < self._known(name, size).source_bytes}
        if len(sizes) > _MOST_ROW_FILES:
            merged.update(name for name, _ in sizes.most_common()[_MOST_ROW_FILES // 4 :])
        if not merged:
            return files
        row_file = merge_row_files(database, [each for each in files if each.row_file in merged], self.scratch)
        return [replace(each, row_file=row_file) if each.row_file in merged else each for each in files]

    def _known(self, row_file: str, source_bytes: int) -> _RowFile:
        return self.stored.row_files.get(os.path.basename(row_file), _RowFile(-1, source_bytes))

    def _write(self, files: list[StagedFile]) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.folder.mkdir(exist_ok=True)
        row_files = {}
        for path, size in _source_bytes(files).items():
            name, row_file = os.path.basename(path), self._known(path, size)
            if row_file.checksum < 0:
                row_file = _RowFile(_copied(Path(path), self.folder / name), size)
            row_files[name] = row_file
        places, now = {each.file.place for each in files} - self.places, time.time()
        spare_since = {place: self.stored.spare_since.get(place, now) for place in places}
        named = [
            replace(
                each,
                file=each.file if each.file.place in places else _storable(each.file),
                row_file=each.row_file and os.path.basename(each.row_file),
            )
            for each in files
        ]
        manifest = _Manifest(self.program, named, row_files, spare_since)
        write_checked(self.folder / "manifest", msgspec.json.encode(manifest))
        for entry in self.folder.iterdir():
            is_memo = entry.name.startswith(MEMO) and now - entry.stat().st_mtime < _UNUSED_SECONDS
            if entry.name not in (*row_files, "manifest") and not is_memo:
                entry.unlink()
        sets = sorted(((each.stat().st_mtime, each) for each in self.folder.parent.iterdir()), reverse=True)
        for rank, (used, folder) in enumerate(sets):
            # Rows that another build kept are of no use, and were not held to this one's rule for labels.
            outdated = (folder / "manifest").exists() and not _manifest(folder, self.program).program
            if rank >= _MOST_SETS or sets[0][0] - used > _UNUSED_SECONDS or outdated:
                shutil.rmtree(folder)


def _storable(file: LedgerFile) -> LedgerFile:
    """A filter's value or a path may hold a credential, and a member's or an object's path differs in each run."""
    if file.packed_in or file.is_object:
        packed_in = file.packed_in and _storable(file.packed_in)
        address, inside = without_keys(file.address), without_keys(file.inside)
        file = replace(file, path="", address=address, packed_in=packed_in, inside=inside)
    elif (path := without_keys(file.path)) != file.path:
        file = replace(file, path=path)
    only: dict[str, str | int | bool] = {name: hashed(repr(value)) for name, value in file.options.only.items()}
    return replace(file, options=replace(file.options, only=only)) if only else file


def _judged_with_others(staged: StagedFile) -> bool:
    """Whether a change to another file could change how this one is read. Only tables have `columns`."""
    return bool(staged.proved or (staged.columns and (staged.shared_notes or staged.format != NATIVE)))


def _source_bytes(files: list[StagedFile]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for each in files:
        if each.row_file:
            sizes[each.row_file] += each.file.size_bytes
    return sizes


def _copied(source: Path, target: Path) -> int:
    """Copy a file, and return its checksum."""
    checksum = 0
    with source.open("rb") as read, target.open("wb") as written:
        while block := read.read(2**20):
            checksum = zlib.crc32(block, checksum)
            written.write(block)
    return checksum


def _program() -> str:
    """What tells one build of the readers from another, also between releases."""
    folders = (
        PACKAGE / "formats",
        PACKAGE / "formats/agents",
        PACKAGE / "formats/files",
        PACKAGE / "prefix",
        PACKAGE / "reading",
        PACKAGE / "sources",
        QUERIES / "staging",
        QUERIES / "rows",
        QUERIES / "macros",
        QUERIES,
        QUERIES / "labels",
        PACKAGE,
    )
    statuses = [each.stat() for folder in folders for each in os.scandir(folder) if each.is_file()]
    return f"{__version__} {sum(each.st_size + each.st_mtime_ns for each in statuses)}"
