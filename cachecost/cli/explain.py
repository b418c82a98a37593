"""The commands that account for a ledger's losses."""

import glob
import os
from dataclasses import replace
from typing import Annotated

from cachecost.addresses import is_address
from cachecost.cli.advise import emit_with_advice
from cachecost.cli.options import By, ClusterLedgers, Ledgers, Output, TeamOutput, count_option, option
from cachecost.cli.printing import emit
from cachecost.cli.session import opened, options_of


def misses(
    ledgers: ClusterLedgers,
    output: TeamOutput,
    by: By = None,
    top: Annotated[int, count_option("--top", "List the N dearest misses.")] = 10,
) -> None:
    """Show why the cache missed, and at what cost.

    Example: cachecost misses --days 14 --by project
    """
    options = options_of(ledgers, by)
    with opened(options) as ledger:
        from cachecost.analysis.misses import explain
        from cachecost.render.views.misses import view

        result = explain(ledger, top)
        emit_with_advice(result, view(result), output, ledger, options)


def conversation(
    ledgers: Ledgers,
    output: Output,
    name: Annotated[str | None, option("--id", "ID", "The id, when it looks like a file's name.")] = None,
    top: Annotated[int, count_option("--top", "With no id, list N conversations.")] = 20,
) -> None:
    """Show a conversation turn by turn. With no ID, list the dearest.

    The ID comes before the ledgers. Its start will do, or the id of one of its requests.

    Example: cachecost conversation 3f2a usage.jsonl
    """
    paths = list(ledgers.paths or [])
    if name is None and (name := next((each for each in paths if not _names_ledger(each)), None)):
        paths.remove(name)
    with opened(options_of(replace(ledgers, paths=paths))) as ledger:
        from cachecost.analysis.conversation import follow, list_conversations
        from cachecost.render.views.conversation import listing, view

        if name:
            one = follow(ledger, name)
            emit(one, view(one), output)
        else:
            many = list_conversations(ledger, top)
            emit(many, listing(many), output)


def _names_ledger(argument: str) -> bool:
    path = os.path.expanduser(argument)
    suffixes = (".jsonl", ".json", ".csv", ".parquet", ".db", ".sqlite", ".gz", ".zst", os.sep)
    return (
        argument == "-"
        or is_address(argument)
        or path.endswith(suffixes)
        or os.path.exists(path)
        or bool(next(glob.iglob(path), None))
    )


def whatif(
    ledgers: Ledgers,
    output: Output,
    model: Annotated[list[str] | None, option("--model", "NAME", "Also replay on this model. Repeatable.")] = None,
    wrap_up: Annotated[
        list[int] | None, count_option("--wrap-up", "Also replay with compaction at N tokens. Repeatable.", 1000)
    ] = None,
) -> None:
    """Replay the traffic with other settings. It names the change that saves most.

    Example: cachecost whatif --days 14 --wrap-up 150k
    """
    with opened(options_of(ledgers)) as ledger:
        from cachecost.analysis.whatif import replay
        from cachecost.render.views.whatif import view

        result = replay(ledger, model or (), wrap_up or ())
    emit(result, view(result), output)
