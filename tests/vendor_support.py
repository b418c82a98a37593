"""Helpers for the tests of vendors' formats. All their records are synthetic."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from support import FIXTURES, insert_rows

NOON, NOON_SECONDS = "2026-09-20T12:00:00Z", 1_789_905_600
SONNET = "claude-sonnet-5"
_SUMS = ("requests", "sent_tokens", "cache_read_tokens")


def sums(run) -> tuple:
    """(requests, sent, read) of a report that rejected no row."""
    assert run.json["input"]["rejected_rows"] == 0, run.out
    return tuple(run.json["totals"][name] for name in _SUMS)


def fields(cli, path, *names: str) -> list[tuple]:
    """The named fields of each request, as text, in the order of their sizes."""
    run = cli("report", path, "--json", *(f"--by={name}" for name in (*names, "sent_tokens")))
    groups = sorted(run.json["groups"], key=lambda group: int(group["key"]["sent_tokens"]))
    return [tuple(group["key"][name] for name in names) for group in groups]


def database(name: str, **tables: list[dict]) -> Path:
    """An SQLite file. Objects in its cells become JSON text."""
    with closing(sqlite3.connect(name)) as connection:
        for table, rows in tables.items():
            cells = [{key: json.dumps(v) if isinstance(v, dict) else v for key, v in row.items()} for row in rows]
            insert_rows(connection, table, cells)
    return Path(name)


def copied_sample(name: str, target: Path, suffix: str = ".db") -> Path:
    """A fixture's sample, with its SQL scripts run into databases."""
    shutil.copytree(FIXTURES / name / "sample", target, dirs_exist_ok=True)
    for script in list(target.rglob("*.sql")):
        with closing(sqlite3.connect(script.with_suffix(suffix))) as connection:
            connection.executescript(script.read_text(encoding="utf-8"))
        script.unlink()
    return target


def otlp(*spans: dict) -> dict:
    """An OTLP document."""
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def span(span_id: str, attributes: dict, parent: str = "") -> dict:
    """An OTLP span of a call to Sonnet. As in real files, 64-bit numbers are text."""
    listed = [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in ({"gen_ai.request.model": SONNET} | attributes).items()
    ]
    start = f"{NOON_SECONDS}000000000"
    return {"traceId": "t", "spanId": span_id, "parentSpanId": parent, "startTimeUnixNano": start, "attributes": listed}
