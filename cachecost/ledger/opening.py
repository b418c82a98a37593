"""From what the user asked for to an open ledger."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from cachecost.errors import CachecostError
from cachecost.ledger.inputs import find_inputs, ledger_names
from cachecost.ledger.options import LedgerOptions
from cachecost.reading.row_cache import RowCache
from cachecost.records import LedgerFile, StagedFile
from cachecost.scratch import scratch_folder
from cachecost.sources.bucket_fetching import fetch
from cachecost.sources.buckets import require_earlier_totals
from cachecost.sources.history import staged_history

if TYPE_CHECKING:
    from cachecost.catalog.lookup import Catalog
    from cachecost.engine.graph import Graph
    from cachecost.ledger.ledger import Ledger
    from cachecost.reading.decode import Decoded

# Called with (bytes read, bytes in all).
Progress = Callable[[int, int], None]


@contextmanager
def open_ledger(
    options: LedgerOptions, progress: Progress | None = None, *, may_spawn: bool = False, imports: Iterable[str] = ()
) -> Iterator["Ledger"]:
    """Read the ledgers. Temporary files go when the block ends.

    `imports` are modules that the caller will need. They load while DuckDB works.
    """
    _ = options.window  # A fault in it should show before a long read.
    with scratch_folder() as scratch, ExitStack() as stack:
        files, histories = find_inputs(options, scratch)
        if options.cluster is not None:
            yield stack.enter_context(_on_cluster(options, files, histories, scratch))
            return
        keeps = options.cache and any(file.stamp for file in files)
        cache = RowCache(ledger_names(options), files, scratch) if keeps else None
        wanted = cache.missing if cache else files
        fetch(wanted)
        with _decoding(wanted, scratch, may_spawn) as batches:
            # These imports take a tenth of a second, which the decoding processes put to use.
            from cachecost.engine.database import Database

            database = stack.enter_context(closing(Database(scratch, options.memory_limit)))
            from cachecost.engine.graph import Graph
            from cachecost.reading.history_rows import with_glances
            from cachecost.reading.staging import in_order, stage

            if wanted:
                from cachecost.reading.row_files import write_row_files

            # A fault in the user's price file should show before a long read, too.
            catalog = _catalog(options) if options.price_file else None

            def read() -> list[StagedFile]:
                decoded, size = [], sum(file.size_bytes for file in wanted)
                for batch in batches:
                    decoded += batch
                    if progress:
                        progress(sum(each.file.size_bytes for each in decoded if each.rows_paths), size)
                fresh = with_glances(write_row_files(database, decoded, scratch)) if decoded else []
                return fresh + (cache.kept if cache else [])

            def gather() -> tuple[Graph, list[StagedFile]]:
                stored = [each for folder in histories for each in staged_history(folder, scratch)]
                staged = in_order(reading.result() + stored)
                graph = Graph(database, stage(database, staged, labels_only=options.labels_only))
                graph.rows("price_keys")
                return graph, staged

            reading = database.meanwhile(read)
            gathering = database.meanwhile(gather)
            catalog = catalog or _catalog(options)
            for module in (*imports, "cachecost.ledger.ledger", "cachecost.ledger.pricing"):
                import_module(module)
            live = reading.result()
        if cache:
            cache.save(database, live)
        yield _ledger(*gathering.result(), catalog, options)


def _decoding(
    files: list[LedgerFile], scratch: Path, may_spawn: bool
) -> AbstractContextManager[Iterable[list["Decoded"]]]:
    """With nothing to read, the readers are not even imported."""
    if not files:
        return nullcontext([])
    from cachecost.reading.decode import decoding

    return decoding(files, scratch, may_spawn=may_spawn)


@contextmanager
def _on_cluster(
    options: LedgerOptions, files: list[LedgerFile], histories: list[Path], scratch: Path
) -> Iterator["Ledger"]:
    try:
        from cachecost.cluster.connection import connected
        from cachecost.cluster.partitioning import partition
    except ModuleNotFoundError as error:
        raise CachecostError("--cluster needs Dask", "Install the extra: pip install 'cachecost[cluster]'") from error
    from cachecost.engine.database import Database

    catalog = _catalog(options)
    with (
        closing(Database(scratch, options.memory_limit)) as database,
        connected(options.cluster or "", scratch) as cluster,
    ):
        yield _ledger(*partition(cluster, database, files, histories, options.labels_only), catalog, options)


def _catalog(options: LedgerOptions) -> "Catalog":
    from cachecost.catalog.lookup import Catalog

    return Catalog(options.price_file)


def _ledger(graph: "Graph", files: list[StagedFile], catalog: "Catalog", options: LedgerOptions) -> "Ledger":
    from cachecost.ledger.bucket_bodies import with_object_partings
    from cachecost.ledger.ledger import Ledger
    from cachecost.ledger.partings import partings_from
    from cachecost.ledger.pricing import rates_from
    from cachecost.ledger.selection import Selection

    require_earlier_totals(files, options.reach)
    partings = with_object_partings if any(each.glance for each in files) else partings_from
    graph.given = {**graph.given, **rates_from(catalog), **partings(files, options)}
    selection = Selection(options.window, options.by, options.where)
    return Ledger(graph, files, catalog, selection, options.demo, options.unnamed_config)
