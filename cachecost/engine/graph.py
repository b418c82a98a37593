"""Running a query after those that it reads, each of them once."""

import threading
from collections.abc import Callable, Mapping

from msgspec import Struct

from cachecost.engine import steps
from cachecost.engine.database import Database, Row
from cachecost.engine.queries import PARAMETER, literal, query

# The relations that no file defines: each a query, or a function that makes one when it is first read.
Given = Mapping[str, str | Callable[["Graph"], str]]
# (name, value as SQL) of the arguments that a relation depends on.
Arguments = tuple[tuple[str, str], ...]


class _Built(Struct, frozen=True):
    sql: str
    rows: int | None = None


class Graph:
    """The queries over some given relations. What depends on an argument is kept for that argument's value alone."""

    def __init__(self, database: Database, given: Given) -> None:
        self.database, self.given = database, given
        self._built: dict[tuple[str, Arguments], _Built] = {}
        self._fetched: dict[tuple[str, Arguments], list[Row]] = {}
        self._locks: dict[tuple[str, Arguments], threading.Lock] = {}

    def rows(self, name: str, /, **arguments: object) -> list[Row]:
        """A relation's rows, in its query's order."""
        return [dict(row) for row in self._rows(name, _written(arguments))]

    def sql(self, name: str, /, **arguments: object) -> str:
        """A query for a relation, once all that it reads is there."""
        return self._relation(name, _written(arguments)).sql

    def tables(self) -> dict[str, str]:
        """The tables built so far that depend on no argument."""
        built = self._built.items()
        return {name: each.sql for (name, arguments), each in built if not arguments and each.rows is not None}

    def _rows(self, name: str, arguments: Arguments) -> list[Row]:
        key = name, needed(name, arguments)
        if key not in self._fetched:
            self._fetched[key] = self.database.fetch(self._relation(*key).sql)
        return self._fetched[key]

    def _relation(self, name: str, arguments: Arguments) -> _Built:
        key = name, needed(name, arguments)
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._built:
                self._built[key] = self._build(*key)
        return self._built[key]

    def _build(self, name: str, arguments: Arguments) -> _Built:
        if name in self.given or not steps.is_query(name):
            source = dict(arguments).get(name) or self.given[name]
            return _Built(source(self) if callable(source) else source)
        if name in steps.SKIPPED and not self._has(steps.SKIPPED[name][0], arguments):
            return self._relation(steps.SKIPPED[name][1], arguments)
        statement = self._statement(name, arguments)
        if steps.step(name).file in steps.STREAMED:
            return _Built(statement)
        if name in steps.ON_DISK and self.database.memory_limit:
            return _Built(*self.database.file(name, statement))
        built = _Built(*self.database.table(name, statement))
        while name in steps.REPEATED and self.database.fetch(f"{built.sql} where moved limit 1"):
            again = self._statement(name, arguments, {steps.REPEATED[name]: built.sql})
            before, built = built, _Built(*self.database.table(name, again))
            self.database.drop(before.sql)
        return built

    def _has(self, need: str, arguments: Arguments) -> bool:
        if need.startswith("$"):
            return dict(arguments)[need[1:]] == literal(True)
        name, _, column = need.partition(".")
        if column:
            return bool(self._rows(name, arguments)[0][column])
        built = self._relation(name, arguments)
        return bool(self.database.fetch(f"from ({built.sql}) limit 1") if built.rows is None else built.rows)

    def _statement(self, name: str, arguments: Arguments, replaced: Mapping[str, str] = {}) -> str:
        """A query's text with its parameters written in, under a `with` that defines each name that it reads."""
        use = steps.step(name)
        file, values = query(use.file), dict(arguments) | dict(_written(use.parameters))
        text = PARAMETER.sub(lambda found: values[found[1]], file.text)
        sources = (
            (each, replaced.get(each) or self._relation(use.reading.get(each, each), arguments).sql)
            for each in file.reads
        )
        defined = ", ".join(f"{each} as not materialized ({sql})" for each, sql in sources)
        if not defined:
            return text
        return f"with {defined}, {text.removeprefix('with ')}" if text.startswith("with ") else f"with {defined} {text}"


def _written(arguments: Mapping[str, object]) -> Arguments:
    return tuple(sorted((name, literal(value)) for name, value in arguments.items()))


def needed(name: str, arguments: Arguments) -> Arguments:
    return tuple(pair for pair in arguments if pair[0] in steps.depends_on(name))
