"""From what the user asked for to an open ledger."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from cachecost.config import DEFAULT_FILE, Config, combined
from cachecost.errors import CachecostError
from cachecost.formats.columns import FIELDS
from cachecost.formats.detect import format_names
from cachecost.records import LedgerFile, ReadOptions, StagedFile
from cachecost.store.agent_folders import agent_files, usual_places
from cachecost.store.decode import decoding
from cachecost.store.discover import distinct, files_at
from cachecost.store.window import Window, find_zone, make_window

if TYPE_CHECKING:
    from cachecost.store.ledger import Ledger

# Called with (bytes read, bytes in all).
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Query:
    """The options that all commands share, as given."""

    paths: list[str] = field(default_factory=list)
    config: Config = field(default_factory=Config)
    config_file: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    prices: Path | None = None
    days: int | None = None
    since: str | None = None
    until: str | None = None
    timezone: str | None = None
    by: tuple[str, ...] = ()
    where: dict[str, list[str]] = field(default_factory=dict)
    demo: bool = False
    memory_limit: str | None = None
    # Set once the files have been found, as stdin can be read only once.
    files: list[LedgerFile] | None = None

    @cached_property
    def zone(self) -> ZoneInfo:
        return find_zone(self.timezone or ("UTC" if self.demo else self.config.timezone))

    @cached_property
    def now(self) -> datetime:
        if self.demo:
            from cachecost.simulator.demo import LAST_DAY

            return datetime.combine(LAST_DAY, time.max, self.zone)
        return datetime.now(UTC)

    @cached_property
    def window(self) -> Window:
        return make_window(self.days, self.since, self.until, self.zone, self.now)

    @property
    def price_file(self) -> Path | None:
        return self.prices or (Path(self.config.prices) if self.config.prices and not self.demo else None)


@contextmanager
def open_ledger(query: Query, progress: Progress | None = None, *, may_spawn: bool = False) -> Iterator["Ledger"]:
    """Read, de-duplicate and price the ledgers. Temporary files go when the block ends."""
    window = query.window
    with TemporaryDirectory(prefix="cachecost-") as name:
        scratch = Path(name)
        files = find_files(query, scratch)
        with decoding(
            [(file, int.from_bytes(os.urandom(7))) for file in files], scratch, may_spawn=may_spawn
        ) as batches:
            # These imports take a fifth of a second, which the decoding processes put to use.
            from cachecost.catalog.lookup import Catalog
            from cachecost.store.database import Database
            from cachecost.store.ledger import Ledger
            from cachecost.store.segments import write_segments
            from cachecost.store.selection import Selection

            catalog = Catalog(query.price_file)
            decoded, size = [], sum(file.size_bytes for file in files)
            for batch in batches:
                decoded += batch
                if progress:
                    progress(sum(each.file.size_bytes for each in decoded if each.rows_path), size)
        with closing(Database(scratch, query.memory_limit)) as database:
            staged = write_segments(database, decoded, scratch)
            _require_a_ledger(staged)
            yield Ledger(database, staged, catalog, Selection(window, query.by, query.where), query.demo)


def find_files(query: Query, scratch: Path) -> list[LedgerFile]:
    """The files named, else the config's, else the agents' logs."""
    config = query.config
    if query.files:
        return query.files
    if query.demo:
        if query.paths:
            raise CachecostError("--demo brings its own ledger", "Give ledgers or --demo, not both.")
        from cachecost.simulator.demo import demo_file

        return [demo_file(scratch)]
    entries = {os.path.abspath(entry.path): entry for entry in config.entries()}
    wanted = [(path, entries.get(os.path.abspath(path), ReadOptions())) for path in query.paths]
    files = [
        file
        for path, own in wanted or [(entry.path, entry) for entry in config.entries()]
        for file in files_at(path, _checked(combined(config, own, query.reading)), scratch)
    ]
    files = files or agent_files()
    if not files:
        places = [folder for folder, _ in usual_places()]
        raise CachecostError(
            "no ledger was named, and no coding agent's logs were found",
            "Name one, as in `cachecost report usage.jsonl`, or try `cachecost report --demo`.\n"
            f"Looked in {places[0]} and in the usual folders of Codex, Gemini CLI, OpenCode, pi, OpenClaw,"
            " llm and TESSERACT.",
        )
    return distinct(files)


def input_paths(query: Query) -> list[str]:
    """The files that a query reads, so that no output replaces one."""
    paths = [str(query.price_file or ""), str(query.config_file or DEFAULT_FILE)]
    with TemporaryDirectory(prefix="cachecost-") as scratch, suppress(CachecostError):
        named = [path for path in query.paths if path != "-"]
        paths += named
        if named or not query.paths:
            paths += [file.path for file in find_files(replace(query, paths=named), Path(scratch))]
    return paths


def _checked(options: ReadOptions) -> ReadOptions:
    if options.input_format not in (None, *format_names()):
        raise CachecostError(f"unknown input format {options.input_format}", f"Try {', '.join(format_names())}.")
    for name in options.map:
        if name not in FIELDS:
            raise CachecostError(f"cannot map {name}: there is no such field", f"Fields: {', '.join(FIELDS)}")
    return options


def _require_a_ledger(staged: list[StagedFile]) -> None:
    if not any(each.segment for each in staged):
        reasons = [note for each in staged for note in each.notes][:3]
        raise CachecostError(
            f"none of the {len(staged):,} files found is a ledger that cachecost knows",
            "\n".join([*reasons, "Name one of the files to see what it lacks."]),
        )
