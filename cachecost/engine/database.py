"""DuckDB, set up to work offline."""

import glob
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar

import duckdb
import msgspec

from cachecost.engine.queries import calls, literal, macros
from cachecost.errors import CachecostError

T = TypeVar("T")
Row = dict[str, Any]
# Dictionaries for ids would take longer to build than they save. A core reads one row group at a time.
PARQUET_OPTIONS = (
    "format parquet, compression uncompressed, dictionary_size_limit 4096, write_bloom_filter false,"
    " row_group_size 49152"
)
# The bits from 48 up tell histories and a cluster's batches apart.
ROW_ID = "(file_index::bigint << 34) + file_row_number as row_id"
_MOST_THREADS = 4
_QUICK_PARQUET = "compression uncompressed, dictionary_size_limit 16, write_bloom_filter false, preserve_order false"
_SESSION_SETTINGS = "set timezone = 'UTC'; set enable_progress_bar = false; set parquet_metadata_cache = true"


def file_list(paths: list[str]) -> str:
    """Paths as an SQL list. DuckDB would read `g[1].jsonl` as a pattern."""
    return literal([glob.escape(path) for path in paths])


def parquet(paths: list[str]) -> str:
    return f"read_parquet({file_list(paths)}, union_by_name = true, hive_partitioning = false)"


def cannot_write(reason: str) -> CachecostError:
    return CachecostError(f"cannot write a temporary file: {reason}", "Point TMPDIR at a disk with more room.")


class Database:
    """An in-memory database that spills into `folder`."""

    def __init__(self, folder: Path, memory_limit: str | None = None, threads: int | None = None) -> None:
        self.folder, self.memory_limit = folder, memory_limit
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(folder / "spill"),
            **({"threads": threads} if threads else {}),
        }
        self._helper = ThreadPoolExecutor(1)
        self._root = self.meanwhile(lambda: duckdb.connect(config=config))
        self._connections: dict[int, duckdb.DuckDBPyConnection] = {}
        self._closed = False
        self._serial = count()
        self._undefined = macros() | {"salt": f"create macro salt() as {literal(token_hex())}"}
        self._defining = threading.RLock()
        if memory_limit:
            try:
                self.execute(f"set memory_limit = {literal(memory_limit)}")
            except duckdb.Error as error:
                raise CachecostError(f"--memory-limit {memory_limit} is not a size", "Try 1GB or 500MB.") from error

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """This thread's own connection."""
        if self._closed:
            raise CachecostError("the ledger is closed")
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = self._root.result().cursor()
            self._connections[thread].execute(_SESSION_SETTINGS)
        return self._connections[thread]

    def meanwhile(self, work: Callable[[], T]) -> Future[T]:
        """Start `work` in another thread. Planning a query keeps only one core busy."""
        return self._helper.submit(work)

    @contextmanager
    def threads(self) -> Iterator[ThreadPoolExecutor]:
        """A thread for each core, for queries that do not depend on each other. Under a memory limit, one."""
        pool = ThreadPoolExecutor(1 if self.memory_limit else min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            yield pool
        except BaseException:
            for connection in list(self._connections.values()):
                connection.interrupt()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def execute(self, sql: str, parameters: Mapping[str, object] | None = None) -> duckdb.DuckDBPyConnection:
        self.define_macros(sql)
        try:
            return self.connection.execute(sql, parameters or None)
        except duckdb.OutOfMemoryException as error:
            raise CachecostError(
                f"out of memory or of disk space: {str(error).splitlines()[0]}",
                "Raise --memory-limit, or point TMPDIR at a disk with more room.",
            ) from error

    def define_macros(self, sql: str) -> None:
        """Define those that a statement calls, once each."""
        with self._defining:
            for name in calls(sql):
                if definition := self._undefined.pop(name, None):
                    self.execute(definition)

    def fetch(self, sql: str, parameters: Mapping[str, object] | None = None) -> list[Row]:
        cursor = self.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def table(self, name: str, sql: str, parameters: Mapping[str, object] | None = None) -> tuple[str, int]:
        """Keep a query's result. Returns a query for it, and the number of its rows."""
        table = f"{name}_{next(self._serial)}"
        return f"from memory.{table}", self.execute(f"create table memory.{table} as {sql}", parameters).fetchall()[0][
            0
        ]

    def drop(self, table_query: str) -> None:
        self.execute(f"drop table {table_query.removeprefix('from ')}")

    def file(self, name: str, sql: str) -> tuple[str, int]:
        """As `table`, but on disk."""
        path = str(self.folder / f"{name}_{next(self._serial)}.parquet")
        try:
            rows = self.execute(f"copy ({sql}) to {literal(path)} ({_QUICK_PARQUET})").fetchall()[0][0]
        except duckdb.IOException as error:
            raise cannot_write(str(error).splitlines()[0][:200]) from error
        return f"from {parquet([path])}", rows

    def load(self, columns: Mapping[str, str], rows: list[Row]) -> str:
        """A query for some rows from Python. One JSON parameter is much faster than a parameter for each value."""
        given = {"rows": msgspec.json.encode(rows).decode(), "shape": msgspec.json.encode([columns]).decode()}
        return self.table("loaded", "select unnest(from_json($rows, $shape), recursive := true)", given)[0]

    def types(self, sql: str) -> dict[str, str]:
        """The type of each of a query's columns."""
        return {row["column_name"]: row["column_type"] for row in self.fetch(f"describe {sql}")}

    def close(self) -> None:
        self._closed = True
        for connection in list(self._connections.values()):
            connection.interrupt()
        self._helper.shutdown()
        for connection in (*self._connections.values(), self._root.result()):
            connection.close()
