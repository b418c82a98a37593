"""The files and histories that some options stand for."""

import glob
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from cachecost.addresses import is_address, public
from cachecost.config import DEFAULT_FILE, combined
from cachecost.errors import CachecostError, NoFilesError
from cachecost.ledger.databases import fetch_databases, unknown_address
from cachecost.ledger.entries import Entries
from cachecost.ledger.options import LedgerOptions
from cachecost.records import LedgerFile, ReadOptions
from cachecost.scratch import scratch_folder
from cachecost.sources.agent_folders import AGENTS_LOOKED_FOR, agent_files, usual_places
from cachecost.sources.buckets import is_bucket, objects_at
from cachecost.sources.discover import distinct, files_at
from cachecost.sources.history import PART_NAME, part_names, usual_folder
from cachecost.sources.packed import outermost, unpacked
from cachecost.sources.postgres_marks import Marks
from cachecost.sources.postgres_url import is_database


def ledger_names(options: LedgerOptions) -> list[str]:
    names = options.paths or [entry.path for entry in options.config.entries()]
    return sorted(public(name) if is_address(name) else os.path.abspath(name) for name in names)


def find_inputs(options: LedgerOptions, scratch: Path) -> tuple[list[LedgerFile], list[Path]]:
    """(ledger files, history folders). A history's file stands for its whole folder."""
    found = find_files(options, scratch)
    parts = [file for file in found if PART_NAME.fullmatch(os.path.basename(file.path))]
    part_paths = {file.path for file in parts}
    files = [file for file in found if file.path not in part_paths]
    folders = [Path(file.label if os.path.abspath(file.label) == file.path else file.path).parent for file in parts]
    if options.reads_history and options.history_folder:
        if options.history and not part_names(options.history):
            raise CachecostError(f"there is no history in {options.history_folder}", "`cachecost import` makes one.")
        folders.append(options.history_folder)
    elif options.reads_history and not options.demo and not ledger_names(options):
        folders.append(usual_folder())
    histories = list({folder.resolve(): folder for folder in folders if part_names(folder)}.values())
    if not files and not histories:
        places = [folder for folder, _ in usual_places()]
        raise CachecostError(
            "no ledger was named, and no coding agent's logs were found",
            "Name one, as in `cachecost report usage.jsonl`, or try `cachecost report --demo`.\n"
            f"Looked in {places[0]} and in the other usual folders of {AGENTS_LOOKED_FOR}.",
        )
    return files, histories


def find_files(
    options: LedgerOptions, scratch: Path, *, bodies: bool = False, marks: Marks | None = None
) -> list[LedgerFile]:
    """The files named, else the config's, else the agents' logs. Archives and workbooks give those that they hold.

    Each call fetches any databases, with their prompts only for `bodies`, and less what an import's `marks` rule out.
    """
    return options.files or [
        *unpacked(_saved_files(options, scratch), scratch),
        *fetch_databases(options, _checked, scratch, bodies=bodies, marks=marks),
    ]


def _saved_files(options: LedgerOptions, scratch: Path, *, connects: bool = True) -> list[LedgerFile]:
    config = options.config
    if options.files:
        return list(map(outermost, options.files))
    if options.demo:
        if options.paths:
            raise CachecostError("--demo brings its own ledger", "Give ledgers or --demo, not both.")
        from cachecost.simulator.demo import demo_file

        return [demo_file(scratch)]
    wanted: list[tuple[str, ReadOptions]] = [(path, ReadOptions()) for path in options.paths]
    wanted = wanted or [(entry.path, entry) for entry in config.entries()]
    # Logs come and go. A history is there for the day when they are gone.
    has_history = (
        not options.paths and options.reads_history and options.history_folder and part_names(options.history_folder)
    )
    files = []
    for path, own in wanted:
        if is_database(path):
            continue
        if "://" in path and not is_bucket(path) and not glob.glob(path):
            raise unknown_address(path)
        try:
            reading = _checked(combined(config, own, options.reading))
            if not is_bucket(path):
                files += files_at(path, reading, scratch)
            elif connects:
                files += objects_at(path, reading, options.reach, scratch)
        except NoFilesError:
            if not has_history:
                raise
    only_buckets = connects and wanted and all(is_bucket(path) for path, _ in wanted)
    if only_buckets and not files and not (options.reads_history and options.history_folder):
        raise NoFilesError(f"{wanted[0][0]} holds nothing that is dated in the window", "Try a longer one.")
    if options.paths:
        entries = Entries(config)
        files = [each for file in files for each in _as_configured(file, entries, options)]
    return distinct(files if wanted else agent_files())


def _as_configured(file: LedgerFile, entries: Entries, options: LedgerOptions) -> list[LedgerFile]:
    readings = [_checked(combined(options.config, own, options.reading)) for own in entries.covering(file)]
    return [structs.replace(file, options=reading) for reading in readings] or [file]


def input_paths(options: LedgerOptions) -> list[str]:
    """The files that a command reads, so that no output replaces one."""
    paths = [str(options.price_file or ""), str(options.config_file or DEFAULT_FILE)]
    with scratch_folder() as scratch, suppress(CachecostError):
        named = [path for path in options.paths if path != "-"]
        paths += options.paths
        if named or not options.paths:
            paths += [file.path for file in _saved_files(replace(options, paths=named), scratch, connects=False)]
    folder = options.history_folder or usual_folder()
    return paths + [str(part) for part in folder.glob("history-v*.parquet")]


def _checked(options: ReadOptions) -> ReadOptions:
    if options.input_format is None and not options.map:
        return options
    from cachecost.formats.columns import FIELDS
    from cachecost.formats.detect import format_names

    if options.input_format not in (None, *format_names()):
        raise CachecostError(f"unknown input format {options.input_format}", f"Try {', '.join(format_names())}.")
    for name in options.map:
        if name not in FIELDS:
            raise CachecostError(f"cannot map {name}: there is no such field", f"Fields: {', '.join(FIELDS)}")
    return options
