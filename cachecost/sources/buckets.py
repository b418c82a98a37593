"""From a bucket's address to its objects, as files that are not fetched yet."""

import hashlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from cachecost.addresses import Reach
from cachecost.errors import CachecostError, NoFilesError
from cachecost.labels import without_keys
from cachecost.records import LedgerFile, ReadOptions, StagedFile
from cachecost.sources import bucket_dates as dates
from cachecost.sources.bucket_stores import SCHEMES, Store, StoreError, asked, connect, split
from cachecost.sources.names import SKIPPED_FOLDERS, has_ledger_name, is_aside, is_companion

# What a listing says of an object: its path, size, last_modified and e_tag.
Listed = dict[str, Any]
_LISTINGS_AT_ONCE = 16
_LONGEST_NAME = 120
# So much of a home-grown ledger shows whether its rows are running totals.
_TELLING_BYTES, _TELLING_OBJECTS = 2**20, 100


def is_bucket(name: str) -> bool:
    return "://" in name and split(name)[0] in SCHEMES


def objects_at(url: str, options: ReadOptions, reach: Reach, scratch: Path) -> list[LedgerFile]:
    """The object that an address names, or those under it that may hold requests of the reach."""
    scheme, bucket, key = split(url)
    if not re.fullmatch(r"[\w.-]+", bucket) or "?" in key:
        raise CachecostError(
            f"an address must look like {scheme}://BUCKET/FOLDER, with no key, token or query",
            "Credentials come from the provider's usual variables and files.",
        )
    if options.rows_are == "running_totals":
        reach = Reach()
    store, root = connect(url), f"{scheme}://{bucket}/"
    may_be_object = bool(key) and not key.endswith("/")
    try:
        found, has_others = asked(url, lambda: _under(store, key.strip("/"), reach))
    except StoreError as error:
        # A role may be allowed to read an object, and not to list.
        if not (may_be_object and error.is_about_key and (one := _object(store, url))):
            raise
        return [_file(root, one, options, scratch, named=True)]
    if not found and not has_others:
        if may_be_object and (one := _object(store, url)):
            return [_file(root, one, options, scratch, named=True)]
        raise NoFilesError(f"{url}: no such object or folder", "Check the address. It takes no patterns.")
    wanted = _ledgers(found, key)
    if not wanted and not has_others:
        raise NoFilesError(f"{url} holds no ledger files", "Name an object to see what it lacks.")
    chosen = [wanted[path] for path in dates.within({path: _written(each) for path, each in wanted.items()}, reach)]
    if reach.since and not options.rows_are:
        chosen = asked(url, lambda: _enough_to_judge(store, key, reach, chosen))
    return [_file(root, each, options, scratch, named=False) for each in chosen]


def _ledgers(found: list[Listed], top: str) -> dict[str, Listed]:
    return {each["path"]: each for each in found if each["size"] and _may_be_ledger(each["path"], top)}


def _written(listed: Listed) -> datetime:
    time: datetime = listed["last_modified"]
    return time.astimezone(UTC).replace(tzinfo=None)


def _enough_to_judge(store: Store, top: str, reach: Reach, chosen: list[Listed]) -> list[Listed]:
    """The chosen objects, and the latest before them where their few rows could pass for requests."""
    sizes = [each["size"] for each in chosen if not dates.is_of_gateway(each["path"])]

    def are_few() -> bool:
        return 0 < len(sizes) < _TELLING_OBJECTS and sum(sizes) < _TELLING_BYTES

    if not are_few():
        return chosen
    taken, earlier = {each["path"] for each in chosen}, list[Listed]()
    listed = _ledgers(_under(store, top.strip("/"), Reach(None, reach.until))[0], top)
    others = [each for path, each in listed.items() if path not in taken and not dates.is_of_gateway(path)]
    others.sort(key=lambda each: (dates.day_of(each["path"]) or _written(each), each["path"]))
    while others and are_few():
        earlier.insert(0, others.pop())
        sizes.append(earlier[0]["size"])
    return earlier + chosen


def require_earlier_totals(files: list[StagedFile], reach: Reach) -> None:
    """Raise if running totals turned up, as the total before the window's first may be in an object left out."""
    for each in files if reach.since else ():
        if each.file.is_object and each.noted("running_totals") and not (each.file.named or each.file.options.rows_are):
            raise CachecostError(
                f"{each.name} holds running totals, which need the objects from before the window too",
                "Give --rows-are running_totals, and all are read.",
            )


def version_of(listed: Listed) -> int:
    """A number for an object's entity tag, which listings and downloads quote differently."""
    tag = (listed["e_tag"] or "").removeprefix("W/").strip('"')
    return int.from_bytes(hashlib.sha256(tag.encode()).digest()[:7]) if tag else 0


def _object(store: Store, url: str) -> Listed | None:
    try:
        return dict(asked(url, lambda: store.head(split(url)[2])))
    except StoreError as error:
        if error.is_about_key:
            return None
        raise


def _under(store: Store, top: str, reach: Reach) -> tuple[list[Listed], bool]:
    """(the objects under a folder, whether folders were left out). The folder's own name rules nothing out."""
    if reach == Reach():
        # Page by page, as Ctrl-C is heard only between calls.
        return [each for page in store.list(top or None, chunk_size=1_000) for each in page], False
    from concurrent.futures import ThreadPoolExecutor

    found, has_others, folders = [], False, [top]
    pool = ThreadPoolExecutor(_LISTINGS_AT_ONCE)
    try:
        while folders:
            levels, folders = pool.map(partial(_level, store, reach), folders), []
            for objects, inner, left_out in levels:
                found += objects
                folders += inner
                has_others |= left_out
    finally:
        pool.shutdown(cancel_futures=True)
    return found, has_others


def _level(store: Store, reach: Reach, folder: str) -> tuple[list[Listed], list[str], bool]:
    """(a folder's own objects, its folders that must be listed too, whether it has others)."""
    listing = store.list_with_delimiter(folder or None)
    inner = [each for each in listing["common_prefixes"] if each.rpartition("/")[2] not in SKIPPED_FOLDERS]
    inner = [each for each in inner if not is_aside(f"{each}/")]
    kept, doubtful = dates.sorted_out(inner, reach)
    for each in doubtful:
        first = next(_keys(store, each), "")
        if dates.names_no_day(each, first):
            return listing["objects"], inner, False
        kept += [] if dates.holds_one_day(each, first) else [each]
    return listing["objects"], kept, len(kept) < len(inner)


def _keys(store: Store, folder: str) -> Iterator[str]:
    return (each["path"] for page in store.list(folder, chunk_size=1) for each in page if each["size"])


def _may_be_ledger(key: str, top: str) -> bool:
    *folders, name = key[len(top) :].split("/")
    return (
        SKIPPED_FOLDERS.isdisjoint(folders) and not is_aside(key) and (has_ledger_name(name) or not is_companion(name))
    )


def _file(root: str, listed: Listed, options: ReadOptions, scratch: Path, *, named: bool) -> LedgerFile:
    url, written = root + listed["path"], int(listed["last_modified"].timestamp())
    stamp = (written, version_of(listed))
    path, label = copy_path(url, scratch), without_keys(url)
    return LedgerFile(path, label, listed["size"], named, options, (0, 0), stamp, address=url)


def copy_path(url: str, scratch: Path) -> str:
    """Where an object is put while it is read. Of its key, only the plain letters of its name get into that."""
    name = re.sub(r"[^A-Za-z0-9_.-]|^\.|\.$", "_", url.rpartition("/")[2][-_LONGEST_NAME:])
    return str(scratch / "objects" / hashlib.sha256(url.encode()).hexdigest()[:32] / name)
