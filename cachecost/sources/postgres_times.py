"""Which rows of a table a window needs, as conditions that an index on its time can serve."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from cachecost.addresses import Reach
from cachecost.sources.postgres_session import literal
from cachecost.sources.postgres_tables import Column, Table

# The table's first and last rows say which days it covers, also when the window is empty. A few, as some are failures.
_END_ROWS = 10
# How far back a conversation's previous request is looked for. Without it, a miss would pass for a first request.
_LONGEST_PAUSE = timedelta(30)
# The Unix times that queries/macros/from_number.sql reads, in seconds.
_FIRST_SECOND, _LAST_SECOND = 9 * 10**8, 5 * 10**9
# Output rises in half the steps of ordinary requests.
_RISING_SHARE = 0.75


@dataclass(frozen=True)
class Clock:
    """The column that dates a table's rows. One of numbers has so many `ticks` in a second."""

    column: Column
    ticks: int | None = None
    conversation: Column | None = None

    def within(self, since: datetime | None, until: datetime | None) -> str:
        sides = ((">=", since), ("<", until))
        return " and ".join(f"{self.column.sql} {sign} {self._value(time)}" for sign, time in sides if time) or "true"

    @property
    def is_undated(self) -> str:
        """Rows with no time, or with one in another unit, are for the reader to judge."""
        time = self.column.sql
        tests = [] if self.column.is_required else [f"{time} is null"]
        if self.ticks:
            tests += [f"{time} < {_FIRST_SECOND * self.ticks}", f"{time} > {_LAST_SECOND * self.ticks}"]
        return " or ".join(tests) or "false"

    def _value(self, time: datetime) -> str:
        if self.ticks:
            ticks = (time - datetime(1970, 1, 1)) * self.ticks // timedelta(seconds=1)
            return str(ticks + 1 if time.microsecond else ticks)
        return literal(time.replace(tzinfo=UTC) if self.column.type == "timestamptz" else time)


def clock_of(column: Column, values: list[object], conversation: Column | None) -> Clock | None:
    """None where the server cannot compare the column with a time, as with text. `values` are its first."""
    if column.type in ("timestamp", "timestamptz", "date"):
        return Clock(column, None, conversation)
    numbers = [value for value in values if isinstance(value, int | float)] if column.category == "N" else []
    units = (ticks for ticks in (1, 10**3, 10**6, 10**9) for each in numbers[:1] if _is_unix_time(each / ticks))
    return next((Clock(column, ticks, conversation) for ticks in units), None)


def _is_unix_time(seconds: float) -> bool:
    return _FIRST_SECOND <= seconds <= _LAST_SECOND


def window_conditions(table: Table, clock: Clock, reach: Reach) -> list[str]:
    """Conditions that no row meets twice, in order: for rows before the reach, in it, after it, and undated."""
    if not (reach.since or reach.until):
        return ["true"]
    time, rows = clock.column.sql, f"from {table.sql} as ledger"
    dated, inside = f"not ({clock.is_undated})", clock.within(reach.since, reach.until)
    ends = [f"(select {time} {rows} where {dated} order by 1 {way} limit {_END_ROWS})" for way in ("asc", "desc")]
    if clock.conversation and reach.since:
        name = clock.conversation.sql
        earlier = clock.within(reach.since - _LONGEST_PAUSE, reach.since)
        continued = f"{name} in (select {name} {rows} where {inside})"
        ends.append(f"(select max({time}) {rows} where {earlier} and {continued} group by {name})")
    kept = f"{time} in ({' union '.join(ends)})"
    before = [f"{clock.within(None, reach.since)} and {kept}"] if reach.since else []
    after = [f"{clock.within(reach.until, None)} and {kept}"] if reach.until else []
    return [*(f"{each} and {dated}" for each in (*before, inside, *after)), clock.is_undated]


def may_be_running(rows: list[tuple[int, int, dict[str, str | None]]]) -> bool:
    """Whether these (input, output, labels), in the order of time, could be running totals of any one counter.

    A window cannot be cut out of those: its first row would count all that went before.
    """
    for name in {None, *(name for _, _, labels in rows for name in labels)}:
        for conversation in (None, "conversation_id"):
            series = defaultdict(list)
            for sent, output, labels in rows:
                series[labels.get(conversation or ""), labels.get(name or "")].append((sent, output))
            steps = [pair for counts in series.values() for pair in pairwise(counts) if pair[0] != pair[1]]
            rises = sum(later[0] >= first[0] and later[1] > first[1] for first, later in steps)
            # A label whose values seldom come back shows nothing.
            if rises and rises >= _RISING_SHARE * len(steps) and (name is None or 4 * len(steps) >= len(rows)):
                return True
    return False
