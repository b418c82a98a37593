"""Large flat ledgers for the benchmarks: one simulated month, repeated by other users at other times."""

import multiprocessing
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from cachecost.simulator.cache import play
from cachecost.simulator.ledgers import write_native
from cachecost.simulator.traffic import Workload, plan

SEED_ROWS = 100_000
_MONTH = Workload(conversations=5300, days=30, pause_rate=0.03, break_rate=0.01)
SHAPES = ("conversations", "one conversation", "no ids")
# A turn every second. It is compacted every 1,000 turns, and every hundredth reads only the shared front.
_GIANT = """
    select
        strftime(timestamp '2026-06-01' + to_seconds(turn), '%Y-%m-%dT%H:%M:%S.%gZ') as timestamp,
        'claude-sonnet-5' as model,
        20000 + turn % 1000 * 150 as sent_tokens,
        if(turn % 100 = 0, 18000, sent_tokens - 150) as cache_read_tokens,
        sent_tokens - cache_read_tokens as cache_write_tokens,
        100 as output_tokens,
        'request-' || turn as request_id,
        'giant' as conversation_id
    from range({rows}) as turns (turn)"""

_RESPONSES = """
    select
        timestamp, model, request_id as id, conversation_id as session_id, project,
        {
            prompt_tokens: sent_tokens,
            completion_tokens: output_tokens,
            prompt_tokens_details: {cached_tokens: cache_read_tokens, cache_write_tokens: cache_write_tokens}
        } as usage
    from ledger"""


def write(folder: Path, rows: int, shape: str = "conversations", suffix: str = ".jsonl", files: int = 1) -> tuple:
    """(path, tokens sent). It runs in a process of its own, whose memory no later program inherits."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_write, [folder, rows, shape, suffix, files])


def _write(folder: Path, rows: int, shape: str, suffix: str, files: int) -> tuple:
    import duckdb

    seed, target = folder / "seed.jsonl", folder / f"ledger{suffix if files == 1 else ''}"
    if not seed.exists():
        write_native(list(play(plan([_MONTH], seed=1)))[:SEED_ROWS], seed)
    database = duckdb.connect()
    database.execute("set timezone = 'UTC'")
    database.execute("create table seed as from read_json(?, sample_size = -1)", [str(seed)])
    database.execute(f"""
        create view ledger as
        select
            * exclude (copy) replace (
                strftime(timestamp::timestamp + to_seconds(copy * 7919), '%Y-%m-%dT%H:%M:%S.%gZ') as timestamp,
                sent_tokens + copy as sent_tokens,
                if(cache_read_tokens > 0, cache_read_tokens + copy, 0) as cache_read_tokens,
                if(cache_read_tokens > 0, cache_write_tokens, cache_write_tokens + copy) as cache_write_tokens,
                request_id || '-' || copy as request_id,
                {"null::varchar" if shape == "no ids" else "conversation_id || '-' || copy"} as conversation_id
            )
        from range({rows // SEED_ROWS}) as copies (copy), seed""")
    if shape == "one conversation":
        database.execute(f"create or replace view ledger as {_GIANT.format(rows=rows)}")
    if suffix == ".db":
        target.unlink(missing_ok=True)
        cursor = database.execute("from ledger")
        names = [column[0] for column in cursor.description]
        with closing(sqlite3.connect(target)) as sqlite, sqlite:
            sqlite.execute(f"create table requests ({', '.join(names)})")
            sqlite.executemany(
                f"insert into requests values ({', '.join('?' * len(names))})", iter(cursor.fetchone, None)
            )
    elif shape == "responses":
        database.execute(f"copy ({_RESPONSES}) to '{target}'")
    elif files == 1:
        database.execute(f"copy ledger to '{target}'")
    else:
        database.execute(
            f"copy (select *, hash(request_id) % {files} as server from ledger) to '{target}'"
            " (format json, partition_by server, overwrite)"
        )
    # Or the disk would still be busy with the ledger during the first timed run.
    os.sync()
    return target, database.execute("select sum(sent_tokens) from ledger").fetchone()[0]
