"""The history's folder: immutable Parquet files, each whole before it gets its name.

There is no lock and no index. A request may stand in several files, and readers count it once. So imports
can run side by side and be killed at any point.

The files are `history-v2-*.parquet` (`v1` from 0.1.0); newer versions are refused. They hold the native columns,
`tags`, each row's source (`format`, `origin`, `line`, `occurrence`), and hashes of the file's start (`content`) and
of its options (`reading`). A `withdrawn` row cancels its earlier self.

Each import adds one file. Imports remove half-written files after a day, and merge small ones once there are more
than 8.
"""

import os
import re
import shutil
import zlib
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from platformdirs import user_data_path

from cachecost.errors import CachecostError
from cachecost.records import LedgerFile, ReadOptions, StagedFile
from cachecost.sources.discover import label_of

FORMAT = "history"
FORMAT_VERSION = 2
# Only smaller files are ever merged, and so deleted.
SMALL_BYTES = 16 * 2**20
# The last eight digits are the CRC-32 of the content, as Parquet would not notice a changed byte.
PART_NAME = re.compile(r"history-v(\d+)-[0-9a-f]{32}\.parquet")


def usual_folder() -> Path:
    return user_data_path("cachecost", appauthor=False) / "history"


def new_part(folder: Path, content: Path) -> Path:
    """The name that a file with this content takes in the history."""
    return folder / f"history-v{FORMAT_VERSION}-{uuid4().hex[:24]}{_checksum(content)}.parquet"


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"


def _whole(part: Path) -> Path:
    if not part.stem.endswith(_checksum(part)):
        raise CachecostError(
            f"the history's file {part.name} is damaged",
            "Restore it from a backup, or move it out of the history's folder to go on without it.",
        )
    return part


def part_names(folder: Path) -> list[str]:
    """The history's files. Raises if a later release wrote one."""
    found = list(filter(None, map(PART_NAME.fullmatch, sorted(os.listdir(folder))))) if folder.exists() else []
    if (version := max((int(each[1]) for each in found), default=0)) > FORMAT_VERSION:
        raise CachecostError(
            f"the history in {folder} has format version {version}, and this cachecost reads up to {FORMAT_VERSION}",
            "Upgrade cachecost. The history was left as it is.",
        )
    return [each[0] for each in found]


def pinned_parts(folder: Path, scratch: Path) -> list[Path]:
    """The history as it is now, safe from merges: small files are copied into `scratch`. Raises on damage."""
    copies = scratch / uuid4().hex
    copies.mkdir()
    while True:
        names = part_names(folder)
        try:
            parts = [
                Path(shutil.copy(part, copies)) if part.stat().st_size < SMALL_BYTES else part
                for part in (folder.absolute() / name for name in names)
            ]
        except FileNotFoundError:
            if part_names(folder) == names:
                raise
            continue
        # A listing made during a merge can miss both the old files and the new one.
        if part_names(folder) == names:
            return list(map(_whole, parts))


def staged_history(folder: Path, scratch: Path, name: str | None = None) -> list[StagedFile]:
    """The history as one staged file, or none if it is empty. It goes by `name`, or else by its folder."""
    parts = [str(part) for part in pinned_parts(folder, scratch)]
    label = label_of(name or folder)
    file = LedgerFile(str(folder.absolute()), label, sum(map(os.path.getsize, parts)), False, ReadOptions(), (0, 0))
    counting = "sent_tokens includes the cache"
    return [StagedFile(file, 0, parts[0], FORMAT, counting, "parquet", None, [], "", parts=parts)] if parts else []


def sync_folder(folder: Path) -> None:
    """Make the names in a folder last through a power cut, where the system can."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
