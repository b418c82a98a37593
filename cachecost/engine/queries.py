"""The files in `queries/`, by name. A file's text says which relations, parameters and macros it needs."""

import os
import re
from functools import cache
from pathlib import Path

from msgspec import Struct

from cachecost import counts, labels

PACKAGE = Path(__file__).parent.parent
# A wheel carries the queries inside the package; a checkout keeps them at the top level.
_IN_CHECKOUT = (PACKAGE.parent / "pyproject.toml").is_file() and (PACKAGE.parent / "queries").is_dir()
QUERIES = PACKAGE.parent / "queries" if _IN_CHECKOUT else PACKAGE / "_data" / "queries"
PARAMETER = re.compile(r"\$([a-z_]+)")
# Each begins with a literal, which makes the search several times as quick.
_COMMENT = re.compile(r"\n *--.*")
_READ = re.compile(r"(?:from|join)(?<!\w....)(?<!distinct from)\s+(\w+)\b(?![.(])")
_OPENS_OWN = re.compile(r" as (?:not materialized )?\(\n")
_CALL = re.compile(r"\b(\w+)\(")
_THRESHOLD = re.compile(r"create macro (\w+)\(\) as (.*);")


class Sql(str):
    """A parameter's value that is SQL already."""


def literal(value: object) -> str:
    """A value as SQL text."""
    if isinstance(value, Sql):
        return value
    if value is None:
        return "null"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return f"{value!r}::double"
    text = "'" + str(value).encode(errors="replace").decode().replace("'", "''") + "'"
    return "(" + text.replace("\x00", "' || chr(0) || '") + ")" if "\x00" in text else text


def one_row(values: dict[str, object]) -> str:
    return "select " + ", ".join(f"{literal(value)} as {name}" for name, value in values.items())


class Query(Struct, frozen=True):
    text: str
    reads: tuple[str, ...]
    parameters: frozenset[str]


@cache
def query_files() -> dict[str, str]:
    """The path of each query. Its name is that of its relation."""
    folders = (entry.path for entry in os.scandir(QUERIES) if entry.is_dir() and entry.name != "macros")
    return {entry.name.removesuffix(".sql"): entry.path for folder in folders for entry in os.scandir(folder)}


def _text(path: str | Path) -> str:
    with open(path, encoding="utf-8") as file:
        return _COMMENT.sub("", "\n" + file.read()).lstrip()


@cache
def query(name: str) -> Query:
    text = _text(query_files()[name])
    own = [before.rsplit(None, 1)[-1] for before in _OPENS_OWN.split(text)[:-1]]
    reads = tuple(dict.fromkeys(found for found in _READ.findall(text) if found not in own))
    return Query(text, reads, frozenset(PARAMETER.findall(text)))


@cache
def constants() -> dict[str, str]:
    """The value of each macro that takes no arguments: the thresholds, and the patterns that Python uses too."""
    shared = {f"{name}_pattern": pattern for name, pattern in (labels.PATTERNS | counts.PATTERNS).items()}
    values = {**shared, "longest_label": labels.MAX_LABEL_CHARACTERS, "hidden_value": labels.HIDDEN}
    values |= {"media_tags": list(counts.MEDIA_TAGS), "filled_input_share": Sql(counts.FILLED_INPUT_SHARE)}
    return dict(_THRESHOLD.findall(_text(QUERIES / "thresholds.sql"))) | {
        name: literal(value) for name, value in values.items()
    }


@cache
def macros() -> dict[str, str]:
    """The statement that defines each macro."""
    files = {entry.name.removesuffix(".sql"): _text(entry.path) for entry in os.scandir(QUERIES / "macros")}
    return files | {name: f"create macro {name}() as {value}" for name, value in constants().items()}


def calls(sql: str) -> list[str]:
    """The names of the functions that a statement calls."""
    return list(dict.fromkeys(_CALL.findall(sql)))


def number_list(numbers: list[int]) -> Sql:
    """Written as text, since a list of thousands takes long to parse."""
    return Sql(f"{literal(str(numbers))}::bigint[]")
