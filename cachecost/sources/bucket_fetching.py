"""Fetching objects into the temporary folder: whole and as they were listed, or not at all."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cachecost.errors import CachecostError
from cachecost.records import LedgerFile
from cachecost.sources.bucket_stores import Store, asked, connect, split
from cachecost.sources.buckets import version_of

# A small object's time is nearly all waiting.
_AT_ONCE = 32
_CHUNK_BYTES = 2**20


def fetch(files: Iterable[LedgerFile], *, quiet: bool = False) -> None:
    """Put each object among the files at its `path`, unless it is there. A terminal shows a bar."""
    wanted = list({file.path: file for file in files if file.is_object and not os.path.exists(file.path)}.values())
    if not wanted:
        return
    from concurrent.futures import ThreadPoolExecutor, as_completed

    buckets = {split(file.address)[:2]: file.address for file in wanted}
    stores = {bucket: connect(url, has_answered=True) for bucket, url in buckets.items()}
    failed: list[LedgerFile] = []

    def one(file: LedgerFile) -> int:
        try:
            return 0 if failed else asked(file.label, partial(_copy, stores[split(file.address)[:2]], file))
        except BaseException:
            failed.append(file)
            raise

    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        with _bar(wanted, quiet or not (sys.stderr and sys.stderr.isatty())) as advance:
            for done in as_completed([pool.submit(one, file) for file in wanted]):
                advance(done.result())
    finally:
        pool.shutdown(cancel_futures=True)


def _copy(store: Store, file: LedgerFile) -> int:
    assert file.stamp
    answer, path = store.get(split(file.address)[2]), Path(file.path)
    if len({version_of(answer.meta), file.stamp[-1]} - {0}) < 2:
        # One level at a time: a temporary folder that was removed, as on Ctrl-C, must not come back.
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(exist_ok=True)
        draft = path.with_name(f"{path.name}.part")
        with draft.open("wb") as target:
            target.writelines(answer.stream(_CHUNK_BYTES))
        if draft.stat().st_size == file.size_bytes:
            draft.replace(path)
            return file.size_bytes
    raise CachecostError(f"cannot read {file.label}: it changed or was cut short after it was listed", "Run it again.")


@contextmanager
def _bar(files: list[LedgerFile], quiet: bool) -> Iterator[Callable[[int], None]]:
    if quiet:
        yield lambda size_bytes: None
        return
    from rich.console import Console
    from rich.progress import Progress

    total = sum(file.size_bytes for file in files)
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(f"Fetching {len(files):,} objects, {total / 1e6:,.0f} MB", total=total)
        yield partial(bar.advance, task)
