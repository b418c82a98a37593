"""DuckDB, set up to work offline, and the running of the files in `queries/`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from cachecost.errors import CachecostError
from cachecost.resources import read_query

Row = dict[str, Any]


def literal(value: object) -> str:
    """A value as SQL text, for the few statements that are assembled or cannot take parameters."""
    if value is None:
        return "null"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, int):
        return str(value)
    text = str(value).encode(errors="replace").decode()
    return "'" + text.replace("'", "''").replace("\x00", "' || chr(0) || '") + "'"


class Database:
    """An in-memory database that spills into `folder`."""

    def __init__(self, folder: Path, memory_limit: str | None = None) -> None:
        self.folder = folder
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": str(folder / "spill"),
            }
        )
        self.execute("set timezone = 'UTC'; set enable_progress_bar = false")
        if memory_limit:
            try:
                self.execute(f"set memory_limit = {literal(memory_limit)}")
            except duckdb.Error as error:
                raise CachecostError(f"--memory-limit {memory_limit} is not a size", "Try 1GB or 500MB.") from error
        self._macros: set[str] = set()

    def execute(self, sql: str, parameters: Mapping[str, object] | None = None) -> duckdb.DuckDBPyConnection:
        try:
            return self.connection.execute(sql, parameters or None)
        except duckdb.OutOfMemoryException as error:
            raise CachecostError(
                f"out of memory or of disk space: {str(error).splitlines()[0]}",
                "Raise --memory-limit, or point TMPDIR at a disk with more room.",
            ) from error

    def define(self, *macros: str) -> None:
        """Load macros from `queries/macros/`, once each."""
        for name in macros:
            if name not in self._macros:
                self.execute(read_query(f"macros/{name}"))
                self._macros.add(name)

    def fetch(self, sql: str, parameters: Mapping[str, object] | None = None) -> list[Row]:
        cursor = self.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def rows(self, query: str, **parameters: object) -> list[Row]:
        """The result of a query file."""
        return self.fetch(read_query(query), parameters)

    def rows_after(self, steps: Mapping[str, str], query: str, /, **parameters: object) -> list[Row]:
        """The result of a query file, where each step's query stands in for the table of its name."""
        defined = ", ".join(f"{name} as ({read_query(step)})" for name, step in steps.items())
        return self.fetch(f"with {defined} from ({read_query(query)})", parameters)

    def table(self, query: str, name: str | None = None, /, **parameters: object) -> None:
        """Keep a query's result as a table, by default named after its file."""
        self.execute(f"create or replace table {name or Path(query).name} as {read_query(query)}", parameters)

    def append(self, query: str, table: str, /, **parameters: object) -> None:
        """Add a query's result to a table."""
        self.execute(f"insert into {table} {read_query(query)}", parameters)

    def view(self, query: str, name: str | None = None) -> None:
        """Make a query a view, by default named after its file."""
        self.execute(f"create or replace view {name or Path(query).name} as {read_query(query)}")

    def load(self, table: str, columns: Mapping[str, str], rows: list[Row]) -> None:
        """Make a table of Python rows. One JSON parameter is much faster than a parameter for each value."""
        self.execute(
            f"create or replace table {table} as select unnest(from_json($rows, $shape), recursive := true)",
            {"rows": msgspec.json.encode(rows).decode(), "shape": msgspec.json.encode([columns]).decode()},
        )

    def close(self) -> None:
        self.connection.close()
