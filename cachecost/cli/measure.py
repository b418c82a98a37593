"""The commands that measure a ledger."""

from typing import Annotated

from typer import Argument, Option

from cachecost.cli.advise import emit_with_advice
from cachecost.cli.options import By, ClusterLedgers, Format, LargeTokens, Ledgers, Output, Settings, TeamOutput, option
from cachecost.cli.printing import emit
from cachecost.cli.session import opened, options_of
from cachecost.counts import LARGE_TOKENS


def report(ledgers: ClusterLedgers, output: TeamOutput, by: By = None, large: LargeTokens = LARGE_TOKENS) -> None:
    """Show what the cache saved.

    Example: cachecost report --days 14
    """
    renderer = "terminal" if output.chosen is Format.TERMINAL else "data"
    options = options_of(ledgers, by or ["model"])
    with opened(options, "cachecost.analysis.report", f"cachecost.render.{renderer}") as ledger:
        from cachecost.analysis.report import summarize
        from cachecost.render.views.report import view

        result = summarize(ledger.select(large_tokens=large))
        emit_with_advice(result, view(result), output, ledger, options)


def doctor(
    ledgers: Ledgers,
    output: Output,
    top: Annotated[int, Option("--top", metavar="N", min=0, help="List at most N rows of each kind.")] = 50,
) -> None:
    """Show how the ledgers were read and priced. Recorded costs are checked too.

    Example: cachecost doctor usage.csv
    """
    with opened(options_of(ledgers)) as ledger:
        from cachecost.analysis.doctor import examine
        from cachecost.render.views.doctor import view

        result = examine(ledger, top)
    emit(result, view(result), output)


def prices(
    settings: Settings,
    output: Output,
    model: Annotated[str | None, Argument(metavar="MODEL", help="A name as your ledger has it.")] = None,
    provider: Annotated[str | None, option("--provider", "NAME", "Who served it, as in openrouter.")] = None,
) -> None:
    """Show a model's rates, their source and their age.

    Example: cachecost prices us.anthropic.claude-sonnet-4-6
    """
    from cachecost.analysis.prices import describe_prices
    from cachecost.catalog.lookup import Catalog
    from cachecost.render.views.prices import view

    price_file = options_of(Ledgers(prices=settings.prices, config=settings.config)).price_file
    result = describe_prices(Catalog(price_file), model, provider)
    emit(result, view(result, in_full=bool(model)), output)
