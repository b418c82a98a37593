"""SQLite tables, opened so that the file is never changed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cachecost.errors import CachecostError
from cachecost.formats.files import Record
from cachecost.records import LedgerFile

if TYPE_CHECKING:
    import sqlite3

Tables = dict[str, list[str]]
_WAL_VERSION_OFFSET = 18


def quoted(name: str) -> str:
    """A name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def open_database(file: LedgerFile) -> Iterator["sqlite3.Connection"]:
    """A read-only connection that sees the rows still in a live write-ahead log."""
    import sqlite3

    path = Path(file.path).resolve()
    with path.open("rb") as stream:
        uses_wal = stream.read(_WAL_VERSION_OFFSET + 1)[-1] == 2
    # With no log beside it, `mode=ro` would create one, or fail in a read-only folder.
    mode = "immutable=1" if uses_wal and not Path(f"{path}-wal").exists() else "mode=ro"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            database.text_factory = lambda raw: raw.decode(errors="replace")
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise CachecostError(f"cannot read {file.label}: {error}", "Check it with `PRAGMA quick_check`.") from error


def list_tables(file: LedgerFile, kind: str = "table") -> Tables:
    """Each table (or each view), with its columns."""
    with open_database(file) as database:
        names = database.execute(
            "select name from sqlite_master where type = ? and name not like 'sqlite!_%' escape '!'"
            " and sql not like 'create virtual%' order by name",
            [kind],
        ).fetchall()
        return {name: [row[1] for row in database.execute(f"pragma table_info({quoted(name)})")] for (name,) in names}


def query_records(file: LedgerFile, query: str) -> Iterator[tuple[int, Record]]:
    """(row number, record) for each row of a query."""
    with open_database(file) as database:
        rows = database.execute(query)
        names = [column[0] for column in rows.description]
        for number, row in enumerate(rows, 1):
            yield number, dict(zip(names, row, strict=True))
