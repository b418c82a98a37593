"""Plain helpers for the tests. The fixtures are in conftest.py."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "fixtures"

# USD per million tokens. No real catalog knows these models.
ACME_PRICES = """\
models:
  acme-1: {input: 2.00, read: 0.20, write: {5m: 2.50, 1h: 4.00}, output: 8.00, lifetime: 5m}
  acme-2: {input: 1.00, read: 0.50, output: 4.00}
"""


@dataclass(frozen=True)
class Run:
    """One finished run of the program."""

    code: int
    out: str
    err: str

    @property
    def json(self) -> dict:
        """The output of a run that did not fail, with fractions as exact Decimals."""
        assert self.code in (0, 1) or self.out, self.err
        return json.loads(self.out, parse_float=Decimal)

    @property
    def notices(self) -> dict[str, str]:
        """The messages of the JSON notices, by code."""
        messages: dict[str, list[str]] = {}
        for notice in self.json["notices"]:
            messages.setdefault(notice["code"], []).append(notice["message"])
        return {code: "\n".join(texts) for code, texts in messages.items()}

    def refused(self, *phrases: str) -> None:
        """Assert exit 2, an empty stdout, and a message that has each phrase."""
        assert (self.code, self.out) == (2, ""), self
        assert "Traceback" not in self.err and "internal error" not in self.err, self.err
        for phrase in phrases:
            assert phrase in self.err, self.err


def row(**columns) -> dict:
    """A native row, by default 1,000 uncached tokens to Sonnet 5. None leaves a column out.

    Sonnet 5 costs, per million tokens: $2 input, $0.20 read, $2.50 and $4 written for 5m and 1h.
    """
    defaults = {
        "timestamp": "2026-09-20T12:00:00Z",
        "model": "claude-sonnet-5",
        "sent_tokens": 1_000,
        "cache_read_tokens": 0,
        "cache_write_tokens": 0,
    }
    return {name: value for name, value in (defaults | columns).items() if value is not None}


def usd(*terms: tuple[int, str]) -> Decimal:
    """The sum of (tokens, USD per million tokens) terms."""
    return sum((tokens * Decimal(rate) for tokens, rate in terms), Decimal(0)) / 1_000_000


def write(name: str | Path, text: str) -> Path:
    """Write a text file, and any folders above it."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_jsonl(name: str | Path, records: Iterable[dict | str]) -> Path:
    """Write one record a line. A string is written as it is."""
    return write(name, "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in records))


def insert_rows(database: sqlite3.Connection, table: str, rows: list[dict]) -> None:
    """Commit rows to an SQLite table, making it if need be."""
    names = list(dict.fromkeys(name for each in rows for name in each))
    database.execute(f"create table if not exists {table} ({', '.join(names)})")
    database.executemany(
        f"insert into {table} ({', '.join(names)}) values ({', '.join('?' * len(names))})",
        [[each.get(name) for name in names] for each in rows],
    )
    database.commit()


def turn(seconds: float, sent: int, read: int, written: int | None = None, **columns) -> dict:
    """A request of conversation `c`, some seconds after noon. By default it writes all that it did not read."""
    time = datetime(2026, 9, 20, 12, tzinfo=UTC) + timedelta(seconds=seconds)
    defaults = {
        "timestamp": time.isoformat(),
        "conversation_id": "c",
        "sent_tokens": sent,
        "cache_read_tokens": read,
        "cache_write_tokens": sent - read if written is None else written,
    }
    return row(**defaults | columns)


def script(breaks: Iterable[int] = (), first_read: int = 0, **columns) -> list[dict]:
    """A dozen turns from 20,000 tokens up in steps of 1,000, written for 1h. A break reads nothing."""
    reads = [first_read, *(0 if index in breaks else 19_000 + 1_000 * index for index in range(1, 12))]
    turns = [turn(20 * index, 20_000 + 1_000 * index, read) for index, read in enumerate(reads)]
    return [each | {"cache_write_long_tokens": each["cache_write_tokens"]} | columns for each in turns]
