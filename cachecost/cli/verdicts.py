"""Handing a verdict to people and to CI."""

import os
import shlex
import sys
from dataclasses import fields
from pathlib import Path

import typer
from msgspec.structs import replace

from cachecost.cli.options import Format, Ledgers, Output
from cachecost.cli.printing import emit, say, show
from cachecost.cli.session import ledger_words, option_words
from cachecost.errors import CachecostError
from cachecost.exports.outputs import BASELINE, JUNIT
from cachecost.labels import shown
from cachecost.ledger.inputs import input_paths
from cachecost.ledger.options import LedgerOptions
from cachecost.render.ci import annotations, job_summary, to_junit
from cachecost.render.views.bill import sentence
from cachecost.render.views.check import comparison, view
from cachecost.results.check import EXIT_CODES, Check, Comparison, Finding
from cachecost.results.common import Notice
from cachecost.saving import refuse_inputs


def protect(options: LedgerOptions, junit: Path | None, saved: Path | None = None, baseline: str | None = None) -> None:
    """Refuse outputs that would replace an input or a file of another kind, before any work is done."""
    if junit and junit.exists():
        refuse_inputs(junit, [*input_paths(options), baseline, saved])
    if junit:
        JUNIT.require(junit)
    if saved and junit and saved.resolve() == junit.resolve():
        raise CachecostError("--junit and --save-baseline name one file", "Give each its own.")
    if saved:
        BASELINE.require(saved)


def conclude(result: Check, ledgers: Ledgers, output: Output, junit: Path | None, saved: Path | None = None) -> None:
    """Print the result, write it where CI looks, and exit with the verdict's code."""
    last_day = result.window.last_day if result.window else None
    findings = [
        replace(each, message=_message(each), command=_command(ledgers, each, last_day)) for each in result.findings
    ]
    notices = result.notices
    if saved:
        done = f"Saved the baseline to {saved}." if result.verdict == "pass" else f"{saved} is only written on a pass."
        notices = [*notices, Notice("baseline", done)]
    result = replace(result, findings=findings, notices=notices)
    document = comparison(result) if isinstance(result, Comparison) else view(result)
    emit(result, document, output)
    for test in result.tests:
        if test.verdict == "inconclusive":
            say(f"cannot judge: {test.message}")
    if junit:
        JUNIT.write(junit, to_junit(result))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "ab") as target:
            target.write(job_summary(result, document.blocks, os.fstat(target.fileno()).st_size))
    if os.environ.get("GITHUB_ACTIONS") == "true":
        # GitHub reads both streams, and other formats are for programs.
        show(
            "".join(f"{line}\n" for line in annotations(result)),
            sys.stdout if output.chosen is Format.TERMINAL else sys.stderr,
        )
    raise typer.Exit(EXIT_CODES[result.verdict])


def _message(finding: Finding) -> str:
    return f"{finding.message} Largest driver: {sentence(finding.driver)}." if finding.driver else finding.message


def _command(ledgers: Ledgers, finding: Finding, last_day: object) -> str:
    """The command that lists a finding's requests: the one that it names, else `misses`."""
    where = [each for each in ledgers.where or () if each.partition("=")[0].strip() not in finding.segment]
    given = {each.name: getattr(ledgers, each.name) for each in fields(ledgers) if each.name != "paths"}
    given["where"] = [*where, *(f"{name}={value or ''}" for name, value in finding.segment.items())]
    pairs = (each.partition("=") for each in ledgers.only or ())
    given["only"] = [f"{name}={shown(name, value)}" for name, _, value in pairs]
    if finding.command:
        given.pop("cluster", None)
    # `bill` needs the whole window, to find the one before it.
    if finding.onset and not finding.driver:
        given |= {"days": None, "since": finding.onset, "until": last_day}
    return shlex.join(["cachecost", finding.command or "misses", *ledger_words(ledgers), *option_words(given)])
