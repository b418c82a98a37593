"""The command that says what to change, and its first item for the end of other commands."""

from dataclasses import replace
from typing import TYPE_CHECKING

from cachecost.cli.options import Format, Ledgers, Output
from cachecost.cli.printing import emit, write
from cachecost.cli.session import ledger_words, opened, option_words, options_of
from cachecost.errors import CachecostError
from cachecost.labels import is_label

if TYPE_CHECKING:
    from cachecost.ledger.ledger import Ledger
    from cachecost.ledger.options import LedgerOptions
    from cachecost.render.document import Block, View
    from cachecost.results.common import Result

# Beyond this many requests the replays would take several times as long as the command that they end.
_MOST_CLOSING_ROWS = 50_000
_READING = "demo prices config history table input_format default_model date_order rows_are timezone map"


def advise(ledgers: Ledgers, output: Output) -> None:
    """Say what to change, and what it is worth.

    Example: cachecost advise --days 30
    """
    from cachecost.analysis.advice import advise as advising
    from cachecost.analysis.bodies.layout import lay_out
    from cachecost.ledger.body_log import bodies_among
    from cachecost.render.views.advice import view

    options, arguments = options_of(ledgers), _arguments(ledgers)
    with bodies_among(options) as (found, log):
        layout = lay_out(log, options.config.layout, False) if log else None
        if log and layout and log.is_everything and (not layout.counted or layout.cost_usd is None):
            result = advising.advise_on_bodies(layout, arguments)
        else:
            with opened(found) as ledger:
                result = advising.advise(ledger, layout, arguments)
    emit(result, view(result), output)


def _arguments(ledgers: Ledgers) -> list[str]:
    """The words that read the same ledgers again, less the window and any credential."""
    given = {name: getattr(ledgers, name) or None for name in _READING.split()}
    for name in ("only", "where"):
        given[name] = [pair for pair in getattr(ledgers, name) or () if is_label(pair.partition("=")[2])]
    return [*ledger_words(ledgers), *option_words(given)]


def emit_with_advice(
    result: "Result", view: "View", output: Output, ledger: "Ledger", options: "LedgerOptions"
) -> None:
    """As `emit`. A document for people ends with the first item of advice, and a terminal does not wait for that."""
    if output.chosen in (Format.MARKDOWN, Format.SLACK):
        view = replace(view, blocks=[*view.blocks, *_closing(ledger, options)])
    emit(result, view, output)
    if output.chosen is Format.TERMINAL and (blocks := _closing(ledger, options)):
        from cachecost.render.terminal import to_terminal

        write("\n" + to_terminal(blocks), output)


def _closing(ledger: "Ledger", options: "LedgerOptions") -> list["Block"]:
    """Nothing where the ledger has no prices, or no single requests with cache counts."""
    from cachecost.analysis.advice.advise import first_item
    from cachecost.analysis.bodies.layout import layout_of
    from cachecost.render.views.advice import POINTER, closing

    # The bodies in a bucket would have to be fetched in every run.
    if any(each.glance and each.glance.has_bodies for each in ledger.files):
        return [POINTER]
    if options.cluster or sum(row["loaded_rows"] for row in ledger.rows("coverage")) > _MOST_CLOSING_ROWS:
        return [POINTER]
    try:
        return [closing(first_item(ledger, layout_of(ledger, options)))]
    except CachecostError:
        return []
