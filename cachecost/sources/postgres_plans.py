"""Which table of a database is the ledger, and how to fetch it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from msgspec.structs import replace

from cachecost.errors import BadRowError, CachecostError, NotALedgerError
from cachecost.formats import litellm
from cachecost.formats import table as flat
from cachecost.formats.columns import INPUT_FIELDS, TOKEN_FIELDS, normalised, possible_field
from cachecost.formats.detect import FirstRows, detect
from cachecost.formats.exports import preset_of
from cachecost.formats.files import Record
from cachecost.formats.registry import GENERIC_FORMAT
from cachecost.formats.source import Source
from cachecost.formats.values import cell_text, count, text
from cachecost.records import LedgerFile, ReadOptions
from cachecost.sources.postgres_columns import SAMPLE_ROWS, asked_paths, is_asked, litellm_cells, table_cells
from cachecost.sources.postgres_session import Session
from cachecost.sources.postgres_tables import Column, Table, denied, listed, named_table, only_table
from cachecost.sources.postgres_times import Clock, clock_of, may_be_running

_LITELLM_TABLE = "LiteLLM_SpendLogs"


@dataclass
class Plan:
    """`cells` and `joins` are SQL. With no `clock`, no window can be cut out of the table."""

    table: Table
    options: ReadOptions
    cells: str
    joins: str = ""
    clock: Clock | None = None
    notes: list[str] = field(default_factory=list)

    def query(self, condition: str = "true") -> str:
        """Rows come in the same order each time, as a file's lines do."""
        keys = [column for column in self.table.readable if column.is_key and (self.clock or column.category == "N")]
        order = ", ".join(column.sql for column in (*([self.clock.column] if self.clock else []), *keys))
        order = f"order by {order}" if order else ""
        # The offset keeps the server from unpacking rows before it has chosen them.
        columns = ", ".join(column.sql for column in self.table.readable)
        chosen = f"select {columns} from {self.table.sql} as ledger where {condition} {order} offset 0"
        return f"select {self.cells} from ({chosen}) as ledger {self.joins} {order}"


class Planner:
    def __init__(self, session: Session, options: ReadOptions, scratch: Path, *, bodies: bool) -> None:
        self.session, self.options, self.scratch, self.bodies = session, options, scratch, bodies

    def plan(self, tables: list[Table]) -> Plan:
        """For the table named, else LiteLLM's, else the one that reads as a ledger."""
        if self.options.table:
            return self._plan(named_table(self.session, tables, self.options.table))
        mapped = [
            {normalised(column.partition("+")[0]), normalised(re.split(r"[.+]", column)[0])}
            for column in self.options.map.values()
            if column
        ]
        whole = [table for table in tables if not table.is_part]
        # A mapping that fits no table is meant for the files beside the database.
        fitting = [table for table in whole if all(each & _by_name(table.columns).keys() for each in mapped)]
        if gateways := list(filter(self._is_litellm, fitting or whole)):
            gateways = [table for table in gateways if table.readable] or gateways
            table = only_table(self.session, [each for each in gateways if each.name == _LITELLM_TABLE] or gateways)
            plan = self._plan(table)
            if others := [each for each in gateways if each != table and not each.is_view]:
                plan.notes.append(f"other tables look like it, and were not read: {listed(others)}.")
            return plan
        # A table with token columns of its own outranks one that only mentions tokens inside some JSON, and views
        # mostly restate tables.
        readable = [table for table in fitting if table.readable and (mapped or _may_be_ledger(table))]
        failures = []
        for rank in sorted(set(map(_rank, readable))):
            plans = []
            for table in (table for table in readable if _rank(table) == rank):
                try:
                    plans.append(self._plan(table))
                except NotALedgerError as error:
                    failures += [error] if _has_counts(table) else []
            if plans:
                only_table(self.session, [plan.table for plan in plans])
                return plans[0]
        if failures:
            raise failures[0]
        if closed := [table for table in whole if not table.readable and _has_counts(table)]:
            raise denied(self.session, closed[0], closed[0].columns)
        raise CachecostError(
            f"{self.session.label} has no table with requests and token counts. Its tables: {listed(tables)}",
            "Check the database and any ?schema=, or try --table NAME with --map sent_tokens=COLUMN.",
        )

    def _is_litellm(self, table: Table) -> bool:
        names = [column.name for column in table.columns]
        return self.options.input_format in (None, litellm.NAME) and litellm.is_spend_log(names)

    def _plan(self, table: Table) -> Plan:
        if not table.readable:
            raise denied(self.session, table, table.columns)
        closed = [column for column in table.columns if not column.is_readable]
        is_litellm = self._is_litellm(table)
        matters = litellm.changes_counts if is_litellm else _changes_counts
        if needed := [column for column in closed if matters(column.name) or is_asked(column.name, self.options)]:
            raise denied(self.session, table, needed)
        options = replace(self.options, table=table.label)
        plan = self._litellm_plan(table, options) if is_litellm else self._table_plan(table, options)
        paths = (*litellm.BODY_PATHS, *litellm.LABEL_PATHS) if self.bodies else litellm.LABEL_PATHS
        if missed := [column.name for column in closed if column.name in paths or not is_litellm]:
            plan.notes.append(f"this role may not read {', '.join(missed)}.")
        if table.hides_rows:
            plan.notes.append("row-level security may hide rows from this role, and those are not counted.")
        return plan

    def _litellm_plan(self, table: Table, options: ReadOptions) -> Plan:
        columns = _by_name(table.readable)
        if absent := [path for path in asked_paths(replace(options, map={})) if _root(path) not in columns]:
            raise CachecostError(f"{self.session.label}:{table.label} has no column {absent[0]}", "Check --only.")
        cells, joins = litellm_cells(table, options, bodies=self.bodies)
        clock = clock_of(columns["starttime"], [], columns.get("sessionid"))
        return Plan(table, replace(options, input_format=litellm.NAME), cells, joins, clock)

    def _table_plan(self, table: Table, options: ReadOptions) -> Plan:
        """The first rows are read as a file's would be. Raises if they are no ledger's."""
        plan = Plan(table, options, table_cells(self.session, table, options, bodies=self.bodies))
        path, label = self.scratch / uuid4().hex, f"{self.session.label}:{table.label}"
        with path.open("wb") as target:
            if not self.session.copy(f"select {plan.cells} from {table.sql} as ledger limit {SAMPLE_ROWS}", target):
                raise no_rows(self.session, table)
        source = Source(LedgerFile(str(path), label, path.stat().st_size, True, options, (0, 0)))
        try:
            found = detect(source)
        except NotALedgerError:
            if self.bodies and self.options.table:
                return plan
            raise
        if options.rows_are != "running_totals":
            if isinstance(found, FirstRows) and not found.nested:
                self._date_table(plan, source.file, found.rows)
            elif found is GENERIC_FORMAT:
                plan.clock = _clock_of_responses(table, source)
        return plan

    def _date_table(self, plan: Plan, file: LedgerFile, rows: list[Record]) -> None:
        columns: dict[flat.ColumnPath, Column] = {(column.name,): column for column in plan.table.readable}
        preset = preset_of(rows[0])
        try:
            fields = flat.map_columns(file, list(rows[0]), flat.sample_of(file, rows, "jsonl", preset), preset).fields
        except CachecostError:
            # Later rows may have what these lack. If not, reading them says so.
            return
        firsts = {name: tries[0][0] for name, tries in fields.items() if len(tries[0]) == 1}
        if not (time := columns.get(firsts.get("timestamp", ()))):
            return
        clock = clock_of(time, [row[time.name] for row in rows], columns.get(firsts.get("conversation_id", ())))
        paths = {name: ".".join(tries[0][0]) for name, tries in fields.items()}
        sent = next(paths[name] for name in INPUT_FIELDS if name in paths)
        if not clock or (plan.options.rows_are is None and _are_running(rows, time, sent, paths)):
            return
        if fields["timestamp"][1:]:
            # Which of several times counts must not depend on the rows that a window happens to hold.
            if not time.is_required and self.session.rows(
                f"select from {plan.table.sql} as ledger where {time.sql} is null limit 1"
            ):
                return
            plan.options = replace(plan.options, map=plan.options.map | {"timestamp": time.name})
        plan.clock = clock


def no_rows(session: Session, table: Table) -> NotALedgerError:
    hint = "Row-level security may hide them from this role." if table.hides_rows else "Check that the gateway logs."
    return NotALedgerError(f"{session.label}: the table {table.label} has no rows", hint)


def _root(path: str) -> str:
    return normalised(path.partition(".")[0])


def _by_name(columns: list[Column]) -> dict[str, Column]:
    return {normalised(column.name): column for column in columns}


def _has_counts(table: Table) -> bool:
    return flat.matches({column.name: 0 for column in table.columns})


def _may_be_ledger(table: Table) -> bool:
    """Other tables are not even sampled."""
    holders = (column for column in table.readable if column.is_json or flat.may_hold_usage(column.name))
    return _has_counts(table) or (not table.is_view and any(holders))


def _rank(table: Table) -> tuple[bool, bool]:
    return table.is_view, not _has_counts(table)


def _changes_counts(name: str) -> bool:
    return possible_field(name) in (*TOKEN_FIELDS, "bucket_requests") and "token" in name.lower()


def _are_running(rows: list[Record], time: Column, sent: str, paths: dict[str, str]) -> bool:
    counted = []
    for row in sorted((row for row in rows if row[time.name] is not None), key=lambda row: row[time.name]):
        labels = {name: cell_text(value) for name, value in row.items() if isinstance(value, str)}
        labels["conversation_id"] = text(row, paths.get("conversation_id", ""))
        with suppress(BadRowError):
            counted.append((count(row, sent) or 0, count(row, paths.get("output_tokens", "")) or 0, labels))
    return bool(re.search("(?i)cum|running", sent)) or may_be_running(counted)


def _clock_of_responses(table: Table, source: Source) -> Clock | None:
    """A response has a time of its own, so a column counts only if it dated each of the first rows."""
    rows = {line: row for line, row in source.rows() if isinstance(row, dict)}
    requests = [each for each in GENERIC_FORMAT.read(source) if not each.problem]

    def column_of(name: str) -> Column | None:
        given = [(rows[each.line], value) for each in requests if (value := cell_text(getattr(each, name)))]
        fitting = (each for each in table.readable if all(text(row, each.name) == value for row, value in given))
        return next(fitting, None) if given else None

    counted = [
        (each.sent_tokens or 0, each.output_tokens or 0, {"model": each.model, "conversation_id": each.conversation_id})
        for each in sorted(requests, key=lambda each: str(each.timestamp))
    ]
    if not (time := column_of("timestamp")) or may_be_running(counted):
        return None
    return clock_of(time, [row[time.name] for row in rows.values()], column_of("conversation_id"))
