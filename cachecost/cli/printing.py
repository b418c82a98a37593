"""Printing results and messages."""

import os
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

from cachecost.cli.options import Format, Output
from cachecost.labels import without_keys
from cachecost.render.safe_text import printable_lines

if TYPE_CHECKING:
    from cachecost.render.document import View
    from cachecost.results.common import Result

# GitHub's runner obeys lines of these shapes, whoever printed them.
_WORKFLOW_COMMAND = re.compile(r"^(\s*:)(?=:)|(##)(?=\[)", re.MULTILINE)


def emit(result: "Result", view: "View", output: Output) -> None:
    """The result on stdout, and its notices on stderr."""
    if output.chosen is Format.TERMINAL:
        from cachecost.render.terminal import to_terminal

        text = to_terminal(view.blocks)
    elif output.chosen is Format.MARKDOWN:
        from cachecost.render.markdown import to_markdown

        text = to_markdown(view.blocks, result.notices)
    elif output.chosen is Format.PROMETHEUS:
        from cachecost.render.prometheus import to_prometheus

        text = to_prometheus(result)
    elif output.chosen is Format.SLACK:
        from cachecost.render.slack import to_slack

        text = to_slack(view.blocks, result.notices)
    else:
        from cachecost.render.data import to_csv, to_json

        text = to_json(result) if output.chosen is Format.JSON else to_csv(view.records)
    emit_pieces(result, [text], output)


def emit_pieces(result: "Result", pieces: Iterable[str], output: Output) -> None:
    """As `emit`, for a result that is already text."""
    for text in pieces:
        if not write(text, output):
            break
    for notice in result.notices:
        say(f"note: {notice.message}")


def write(text: str, output: Output) -> bool:
    """A piece of a result on stdout. False once nobody reads it."""
    return show(_defused(text, output.chosen in (Format.JSON, Format.SLACK)), sys.stdout)


def say(message: str) -> None:
    """A message on stderr."""
    show(_defused(printable_lines(without_keys(message)), False) + "\n", sys.stderr)


def show(text: str, stream: TextIO) -> bool:
    """Print, and return whether anyone still reads."""
    try:
        print(text, end="", file=stream, flush=True)
    except BrokenPipeError:
        # The reader has seen enough, as with `| head`. The exit code stays that of the result.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return False
    return True


def _defused(text: str, is_json: bool) -> str:
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return text
    return text.replace("##[", "##\\u005b") if is_json else _WORKFLOW_COMMAND.sub(r"\1\2 ", text)
