"""Archives and workbooks as the files that they hold."""

import hashlib
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from msgspec.structs import replace

from cachecost.errors import CachecostError, NoFilesError
from cachecost.formats.files.streams import BUFFER_BYTES, open_bytes
from cachecost.labels import without_keys
from cachecost.records import LedgerFile
from cachecost.sources.archives import Allowance, Packing, is_zipped_workbook, packing_of, unpack
from cachecost.sources.bucket_fetching import fetch
from cachecost.sources.discover import files_under
from cachecost.sources.names import SKIPPED_FOLDERS, has_other_name, has_packed_name

MOST_LEVELS = 3
# Agents keep thousands of these, which the row cache spares from being opened.
_NEVER_PACKED = (".jsonl", ".json", ".jsonl.zst", ".jsonl.gz", ".json.gz")


def unpacked(files: list[LedgerFile], scratch: Path) -> list[LedgerFile]:
    """The files, with each archive and workbook replaced by what it holds."""
    fetch(file for file in files if has_packed_name(file.label))
    found = [each for file in files for each in contents(file, scratch)]
    return _without_copies(found) if any(file.packed_in for file in found) else found


def contents(file: LedgerFile, scratch: Path, allowance: Allowance | None = None, level: int = 1) -> list[LedgerFile]:
    """The ledger files inside this one, or itself."""
    if not (packing := _packing(file)):
        return [file]
    allowance = allowance or Allowance(file)
    try:
        if level > MOST_LEVELS:
            raise CachecostError(f"{file.label} is packed more than {MOST_LEVELS} levels deep", "Unpack it first.")
        members = _members(file, packing, Path(mkdtemp(dir=scratch)), allowance)
    except CachecostError as error:
        if file.named:
            raise
        from cachecost.formats.skipped import unopened

        return [replace(file, note=unopened(file, error))]
    if file.named and not members:
        raise NoFilesError(f"{file.label} holds no ledger files", "Name an archive or a workbook that has usage.")
    return [each for member in members for each in contents(member, scratch, allowance, level + 1)]


def outermost(file: LedgerFile) -> LedgerFile:
    """The file that the user has."""
    return outermost(file.packed_in) if file.packed_in else file


def _packing(file: LedgerFile) -> Packing | None:
    if file.note or (not file.named and file.path.endswith(_NEVER_PACKED)):
        return None
    # To look inside every object would be to fetch it in every run.
    if file.is_object and not has_packed_name(file.label):
        return None
    # Damage is for the reader to report.
    with suppress(CachecostError), open_bytes(file) as stream:
        return packing_of(stream.peek(BUFFER_BYTES))
    return None


def _members(file: LedgerFile, packing: Packing, folder: Path, allowance: Allowance) -> list[LedgerFile]:
    if packing == "foreign":
        raise CachecostError(
            f"{file.label} is packed in a way that cachecost does not read", "Unpack it, or save it as Parquet or CSV."
        )
    if packing == "workbook" or (packing == "zip" and is_zipped_workbook(file, allowance)):
        from cachecost.sources.workbooks import sheets_of

        return sheets_of(file, folder)
    unpack(file, packing, folder, allowance, _is_wanted)
    members = []
    for member in files_under(str(folder), file.options):
        inside = "/" + Path(member.path).relative_to(folder).as_posix().encode(errors="replace").decode()
        label = file.label + without_keys(inside)
        members.append(replace(member, label=label, stamp=file.stamp, packed_in=file, inside=inside))
    return [replace(member, identity=(0, 0)) for member in members]


def _is_wanted(parts: list[str]) -> bool:
    """More than the ledgers, as a reader may look at a file beside its own."""
    return SKIPPED_FOLDERS.isdisjoint(parts[:-1]) and not has_other_name(parts[-1])


def _without_copies(files: list[LedgerFile]) -> list[LedgerFile]:
    """Less each member that also lies unpacked, or in another archive, with the same name and bytes."""
    alike = defaultdict(list)
    for file in files:
        # Folders such as `model=x` are part of what a file says.
        *folders, name = file.label.replace(os.sep, "/").split("/")
        alike[name, file.size_bytes, file.options.table, *(each for each in folders if "=" in each)].append(file)
    copies = set()
    for group in (group for group in alike.values() if group[1:] and any(file.packed_in for file in group)):
        holders: dict[bytes, str] = {}
        fetch(group)
        for file in sorted(group, key=_holder):
            with suppress(OSError), open(file.path, "rb") as stream:
                if holders.setdefault(hashlib.file_digest(stream, "sha256").digest(), _holder(file)) != _holder(file):
                    copies.add(file.path)
    return [file for file in files if file.path not in copies]


def _holder(file: LedgerFile) -> str:
    return file.packed_in.place if file.packed_in else ""
