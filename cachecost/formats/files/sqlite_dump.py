"""A large SQLite table as JSON arrays, one a line, written by SQLite itself. Row by row takes far longer."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

from cachecost.errors import CachecostError
from cachecost.formats.files import Record
from cachecost.formats.files.sqlite_records import open_database, quoted
from cachecost.records import LedgerFile

_CHUNK_ROWS = 8192
_THREADS = 4
# The longest line that DuckDB is asked to read as it stands.
LINE_BYTES = 2**22
# Wider rows hold prompts, which are better left out than copied.
_WIDEST_ROW_CHARACTERS = 4096


def dump_table(file: LedgerFile, table: str, sample: list[Record], path: str) -> list[str]:
    """The table's columns, once its rows are in `path`. Empty where SQLite cannot do it, as for a view or a blob."""
    names = list(sample[0])
    if any(len(str(record)) > _WIDEST_ROW_CHARACTERS for record in sample) or "_rowid_" in map(str.lower, names):
        return []
    # SQLite's JSON keeps 15 digits, one too few for Unix seconds with microseconds.
    real = {name for record in sample for name, value in record.items() if type(value) is float}
    cells = ", ".join(
        f"iif(typeof({column}) = 'real', json(quote({column})), {column})" if name in real else column
        for name, column in zip(names, map(quoted, names), strict=True)
    )
    query = (
        f"select group_concat(json_array({cells}), char(10)) || char(10)"
        f" from {quoted(table)} where _rowid_ between ? and ?"
    )

    def lines(bounds: tuple[int, int]) -> bytes:
        with open_database(file) as database:
            text = str(database.execute(query, bounds).fetchone()[0] or "").encode()
        if len(text) > LINE_BYTES and max(map(len, text.split(b"\n"))) > LINE_BYTES // 2:
            raise CachecostError("a row is too long")
        return text

    with suppress(CachecostError), ThreadPoolExecutor(_THREADS) as pool, open(path, "wb") as target:
        chunks = iter(list(_chunks(file, table)))
        while wave := list(islice(chunks, 4 * _THREADS)):
            target.writelines(pool.map(lines, wave))
        return names if target.tell() else []
    return []


def _chunks(file: LedgerFile, table: str) -> Iterator[tuple[int, int]]:
    """(first, last) row ids, which may be far apart."""
    with open_database(file) as database:
        ends = f"select (select min(_rowid_) from {quoted(table)}), (select max(_rowid_) from {quoted(table)})"
        ahead = f"select _rowid_ from {quoted(table)} where _rowid_ >= ? order by _rowid_ limit 1 offset {_CHUNK_ROWS}"
        first, last = database.execute(ends).fetchone()
        while first is not None:
            (following,) = database.execute(ahead, [first]).fetchone() or (None,)
            yield first, last if following is None else following - 1
            first = following
