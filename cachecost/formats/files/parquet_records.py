"""Parquet rows as records. Flat Parquet ledgers only pass through here for a sample."""

import glob
from collections.abc import Iterator

from cachecost.errors import BadRowError, CachecostError
from cachecost.formats.files import Record
from cachecost.formats.files.json_records import decode_line
from cachecost.records import LedgerFile


def parquet_records(file: LedgerFile) -> Iterator[tuple[int, Record | BadRowError]]:
    """(row number, record) for each row."""
    import duckdb

    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("set timezone = 'UTC'")
            rows = database.execute(
                "select to_json(parquet_row) from read_parquet(?, hive_partitioning = false) as parquet_row",
                [glob.escape(file.path)],
            )
            for number, (text,) in enumerate(iter(rows.fetchone, None), 1):
                for record in decode_line(text.encode()):
                    yield number, record
    except (duckdb.Error, UnicodeDecodeError) as error:
        reason = str(error).splitlines()[0]
        raise CachecostError(f"cannot read {file.label}: {reason}", "Check that the file is whole.") from error
