"""Ledger formats. A format is a module or object with `NAME`, `COUNTING`, `matches` and `read`, and a line here."""

from collections.abc import Iterator
from typing import Protocol

from cachecost.formats import (
    bedrock_log,
    claude_code,
    codex,
    gemini_cli,
    langfuse,
    litellm,
    llm_logs,
    opencode,
    openrouter,
    pi,
    responses,
    spans,
    tesseract,
    usage_report,
)
from cachecost.formats.agents import amp, claude_telemetry, cline, copilot, databases, logs, qwen, status_line
from cachecost.formats.files import Record
from cachecost.formats.files.sqlite_records import Tables
from cachecost.formats.source import Source
from cachecost.records import Request


class Format(Protocol):
    """`COUNTING` tells the user how the format's input count was read."""

    NAME: str
    COUNTING: str

    def read(self, source: Source) -> Iterator[Request]: ...


class RecordFormat(Format, Protocol):
    """Claims a file by any of its first records."""

    def matches(self, record: Record) -> bool: ...


class DatabaseFormat(Format, Protocol):
    """Claims an SQLite database by its tables."""

    def matches_tables(self, tables: Tables) -> bool: ...


RECORD_FORMATS: tuple[RecordFormat, ...] = (
    bedrock_log,
    claude_code,
    codex,
    gemini_cli,
    langfuse,
    litellm,
    opencode,
    openrouter,
    pi,
    spans,
    tesseract,
    usage_report,
    amp.AMP,
    claude_telemetry,
    cline.CLINE,
    copilot,
    logs.CLINE_CLI,
    logs.CODEX_EXEC,
    logs.DROID,
    logs.GEMINI_HEADLESS,
    logs.KIMI,
    logs.OPENCODE_RUN,
    qwen.QWEN,
    status_line.STATUS_LINE,
)
DATABASE_FORMATS: tuple[DatabaseFormat, ...] = (
    llm_logs,
    opencode,
    pi,
    databases.COPILOT,
    databases.GOOSE,
    databases.HERMES,
)
# Many formats wrap a response, so this one only gets the files that no other claims.
GENERIC_FORMAT: RecordFormat = responses
