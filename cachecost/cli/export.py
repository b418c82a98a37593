"""The command that writes a report or a ledger to a file."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cachecost.cli.options import By, LargeTokens, Ledgers, Output, option
from cachecost.cli.printing import emit, say
from cachecost.cli.session import opened, option_words, options_of
from cachecost.counts import LARGE_TOKENS
from cachecost.errors import CachecostError

if TYPE_CHECKING:
    from cachecost.ledger.ledger import Ledger
    from cachecost.ledger.options import LedgerOptions
    from cachecost.results.common import Notice
    from cachecost.results.page import Page

_QUOTES = "The page quotes headings and changing lines of your prompts. --anonymize leaves them out."
_PAGE_SUFFIXES = (".html", ".htm")


def export(
    ledgers: Ledgers,
    output: Output,
    path: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="A page (.html), or the requests (.csv, .jsonl, .parquet).")
    ] = Path("report.html"),
    by: By = None,
    large: LargeTokens = LARGE_TOKENS,
    anonymize: Annotated[
        bool, option("--anonymize", None, "Replace project names, paths, ids and tag values, and quote no prompt.")
    ] = False,
    show: Annotated[bool, option("--open", None, "Open the page in a browser.")] = False,
) -> None:
    """Write an HTML report, or the priced requests as a ledger.

    Example: cachecost export --days 14 -o report.html --open
    """
    from cachecost.amounts import counted
    from cachecost.exports.outputs import LEDGER, PAGE
    from cachecost.ledger.inputs import input_paths
    from cachecost.render.document import Paragraph, View
    from cachecost.results.page import Written
    from cachecost.saving import refuse_inputs

    is_page = path.suffix.lower() in _PAGE_SUFFIXES
    options = replace(options_of(ledgers, by or ["model"]), labels_only=True, compares=is_page)
    if not is_page and (show or path.suffix.lower() not in (".csv", ".jsonl", ".parquet")):
        wanted = (
            "--open needs a page: end the name with .html."
            if show
            else "End the name with .html, .csv, .jsonl or .parquet."
        )
        raise CachecostError(f"cannot tell what to write to {path}", wanted)
    if not is_page and (by or large != LARGE_TOKENS):
        raise CachecostError("--by and --large shape a page, and a ledger has every request", "Leave them out.")
    if path.exists():
        refuse_inputs(path, input_paths(options))
        (PAGE if is_page else LEDGER).require(path)
    if is_page:
        from cachecost.render.page.document import to_html

        page, notices, requests = _page(options, anonymize, large)
        where = {name: ["HIDDEN"] for name in options.where} if anonymize else options.where
        command = _bare_command(ledgers, where, by, large) + (" --anonymize" if anonymize else "")
        PAGE.write(path, to_html(page, command, where))
    else:
        with opened(options) as ledger:
            from cachecost.analysis.anonymizing import kept_names
            from cachecost.exports.ledger_export import write_ledger

            notices, requests = _read(ledger)
            ledger = ledger.select(anonymized=anonymize)
            write_ledger(ledger, path)
            notices += kept_names(ledger) if anonymize else []
    result = Written(notices=notices, path=str(path), requests=requests, size_bytes=path.stat().st_size)
    size = f"{result.size_bytes / 1e6:,.1f} MB" if result.size_bytes >= 1e5 else f"{result.size_bytes / 1e3:.1f} kB"
    done = f"Wrote {path}: {counted(result.requests, 'request')}, {size}."
    emit(result, View([Paragraph(done)], [{"path": result.path, "requests": result.requests}]), output)
    if show:
        import webbrowser

        if not webbrowser.open(path.resolve().as_uri()):
            say(f"note: found no browser; open {path} yourself.")


def _read(ledger: "Ledger") -> tuple[list["Notice"], int]:
    """The notices and the number of requests. These are for the user, so they keep the real names."""
    from cachecost.analysis.overview import overview_of

    overview = overview_of(ledger)
    return list(overview.notices), overview.total["requests"] or overview.total["row_count"]


def _page(options: "LedgerOptions", anonymize: bool, large: int) -> tuple["Page", list["Notice"], int]:
    from cachecost.analysis.anonymizing import anonymized_page, without_folders, without_paths
    from cachecost.analysis.page import compose, compose_bodies, page_layout
    from cachecost.ledger.body_log import bodies_among
    from cachecost.results.common import Notice

    with bodies_among(options) as (found, log):
        layout = page_layout(log, anonymize) if log else None
        quotes = [Notice("prompt_quoted", _QUOTES)] if layout and not anonymize else []
        if log and layout and log.is_everything and not layout.counted:
            page = without_paths(compose_bodies(layout, anonymize), [])
            return anonymized_page(page, None) if anonymize else page, layout.notices + quotes, layout.requests
        with opened(found) as ledger:
            notices, requests = _read(ledger)
            ledger = ledger.select(anonymized=anonymize, large_tokens=large)
            page = without_paths(compose(ledger, layout, found), ledger.files)
            return (anonymized_page if anonymize else without_folders)(page, ledger), notices + quotes, requests


def _bare_command(ledgers: Ledgers, where: dict[str, list[str]], by: list[str] | None, large: int) -> str:
    """The command, with only the options that chose the requests and name no file."""
    given = {name: getattr(ledgers, name) or None for name in ("days", "since", "until", "timezone")}
    given["where"] = [f"{name}={value}" for name, values in where.items() for value in values]
    given |= {"by": by, "large": None if large == LARGE_TOKENS else str(large)}
    source = ["--demo"] if ledgers.demo else ["LEDGER"] if ledgers.paths else []
    return shlex.join(["cachecost", "export", *source, *option_words(given)])
