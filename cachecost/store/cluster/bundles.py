"""Tables on their way between tasks, as Parquet in memory. Dask moves and spills them."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from cachecost.errors import CachecostError
from cachecost.formats.files.sqlite_records import quoted
from cachecost.resources import read_query
from cachecost.store.database import PARQUET_OPTIONS, Database, file_list, literal

# Parquet would store DuckDB's widest integers, which its sums are, as floats.
_WIDE, _WIDE_STORED = "HUGEINT", "DECIMAL(38,0)"


@dataclass(frozen=True, repr=False)
class Bundle:
    """Parquet files by table. `lineage` is a checksum of the ledger rows that they were made from."""

    tables: dict[str, list[bytes]]
    lineage: int

    def __sizeof__(self) -> int:
        return sum(len(content) for files in self.tables.values() for content in files)


def common_lineage(bundles: Iterable[Bundle], *others: int) -> int:
    """Raises if some were made before a ledger changed, and some after."""
    first, *rest = {*(bundle.lineage for bundle in bundles), *others}
    if rest:
        raise CachecostError(
            "a worker was lost, and the ledgers that it had read have changed since",
            "Run it again, or leave out the files that are still being written.",
        )
    return first


def pooled(bundles: list[Bundle]) -> Bundle:
    """One bundle with all their rows."""
    return Bundle(_by_table(bundles), common_lineage(bundles))


def _by_table(bundles: Iterable[Bundle]) -> dict[str, list[bytes]]:
    tables: dict[str, list[bytes]] = defaultdict(list)
    for bundle in bundles:
        for name, files in bundle.tables.items():
            tables[name] += files
    return dict(tables)


def pack(database: Database, names: Iterable[str], lineage: int) -> Bundle:
    """The tables or views of these names."""
    return Bundle({name: [_written(database, _recast(database, name, _WIDE, _WIDE_STORED))] for name in names}, lineage)


def split(
    database: Database, query: str, parameters: Mapping[str, object], name: str, count: int, lineage: int
) -> list[Bundle]:
    """A query's rows as `count` tables called `name`, shared out by its column `partition_key`."""
    folder, rows = database.folder / uuid4().hex, f"from ({read_query(query)})"
    database.execute(
        f"copy (select * replace (partition_key % {count} as partition_key) {rows})"
        f" to {literal(folder)} ({PARQUET_OPTIONS}, partition_by partition_key)",
        parameters,
    )
    empty = _written(database, f"select * exclude (partition_key) {rows} limit 0", parameters)
    shares = (glob.glob(f"{glob.escape(str(folder))}/partition_key={index}/*") for index in range(count))
    return [Bundle({name: [Path(file).read_bytes() for file in files] or [empty]}, lineage) for files in shares]


def unpack(database: Database, bundles: Iterable[Bundle], *, kind: str = "view") -> None:
    """Define each name in the bundles, as a view or a table over all their rows."""
    for name, files in _by_table(bundles).items():
        paths = [database.folder / f"{uuid4().hex}.parquet" for _ in files]
        for path, content in zip(paths, files, strict=True):
            path.write_bytes(content)
        reader = f"read_parquet({file_list(list(map(str, paths)))}, union_by_name = true, hive_partitioning = false)"
        database.execute(f"create or replace {kind} {name} as {_recast(database, reader, _WIDE_STORED, _WIDE)}")


def _recast(database: Database, source: str, old: str, new: str) -> str:
    names = [
        quoted(row["column_name"]) for row in database.fetch(f"describe from {source}") if row["column_type"] == old
    ]
    casts = ", ".join(f"{name}::{new} as {name}" for name in names)
    return f"select * {f'replace ({casts})' if casts else ''} from {source}"


def _written(database: Database, query: str, parameters: Mapping[str, object] | None = None) -> bytes:
    path = database.folder / f"{uuid4().hex}.parquet"
    database.execute(f"copy ({query}) to {literal(path)} ({PARQUET_OPTIONS})", parameters)
    return path.read_bytes()
