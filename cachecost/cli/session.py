"""What commands do before and after their analysis: open the ledgers, and print the result."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from cachecost.addresses import public
from cachecost.cli.allocator import keep_freed_memory
from cachecost.cli.options import ClusterLedgers, Ledgers
from cachecost.errors import CachecostError
from cachecost.labels import without_keys

if TYPE_CHECKING:
    from cachecost.ledger.ledger import Ledger
    from cachecost.ledger.options import LedgerOptions

_LONG_READ_BYTES = 50 * 2**20


def ledger_words(ledgers: Ledgers) -> list[str]:
    """The ledgers as a suggested command names them: with no credential, and none looking like an option."""
    names = (f"./{path}" if path[1:] and path[0] == "-" else public(path) for path in ledgers.paths or ())
    return list(map(without_keys, names))


def option_words(given: dict[str, Any]) -> Iterator[str]:
    """Options, by the names of their parameters, as a suggested command has them. A list repeats its option."""
    for name, value in given.items():
        flag = f"--{name.replace('_', '-')}"
        for each in value if isinstance(value, list) else [value]:
            if each not in (None, False):
                yield from [flag] if each is True else [flag, without_keys(str(each))]


def options_of(ledgers: Ledgers, by: Sequence[str] | None = None) -> "LedgerOptions":
    """The shared options, checked and joined with the config file."""
    from cachecost.config import read_config
    from cachecost.ledger.options import LedgerOptions
    from cachecost.records import ReadOptions

    where: dict[str, list[str]] = {}
    for name, value in _pairs("--where", ledgers.where):
        where.setdefault(name, []).append(without_keys(value) if name == "source" else value)
    reading = ReadOptions(
        table=ledgers.table,
        input_format=ledgers.input_format,
        map=dict(_pairs("--map", ledgers.map)),
        only=dict(_pairs("--only", ledgers.only)),
        default_model=ledgers.default_model,
        date_order=ledgers.date_order.value if ledgers.date_order else None,
        rows_are=ledgers.rows_are.value if ledgers.rows_are else None,
    )
    return LedgerOptions(
        paths=ledgers.paths or [],
        config=read_config(ledgers.config),
        config_file=ledgers.config,
        reading=reading,
        prices=ledgers.prices,
        days=ledgers.days,
        since=ledgers.since,
        until=ledgers.until,
        timezone=ledgers.timezone,
        by=tuple(dict.fromkeys(by or ())),
        where=where,
        demo=ledgers.demo,
        memory_limit=ledgers.memory_limit,
        cache=not ledgers.no_cache,
        history=ledgers.history and ledgers.history.expanduser(),
        cluster=ledgers.cluster if isinstance(ledgers, ClusterLedgers) else None,
    )


def _pairs(flag: str, given: list[str] | None) -> Iterator[tuple[str, str]]:
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise CachecostError(f"{flag} {pair} is not of the form NAME=VALUE", f"See --help for {flag}.")
        yield name.strip(), value.strip()


@contextmanager
def opened(options: "LedgerOptions", *imports: str) -> Iterator["Ledger"]:
    """The open ledger. A long read shows a bar if stderr is a terminal."""
    from cachecost.ledger.opening import open_ledger

    keep_freed_memory()
    with ExitStack() as stack:
        with ExitStack() as bar_stack:
            bars: list[Any] = []

            def show(done_bytes: int, all_bytes: int) -> None:
                if all_bytes < _LONG_READ_BYTES or not sys.stderr.isatty():
                    return
                from rich.console import Console
                from rich.progress import Progress

                if not bars:
                    bars.append(bar_stack.enter_context(Progress(console=Console(stderr=True), transient=True)))
                    bars[0].add_task(f"Reading {all_bytes / 1e6:,.0f} MB", total=None)
                if done_bytes:
                    bars[0].update(bars[0].task_ids[0], completed=done_bytes, total=all_bytes)

            ledger = stack.enter_context(open_ledger(options, show, may_spawn=True, imports=imports))
        yield ledger
