"""The files of `--invoice` as lines by UTC day: dollars from a cost export, tokens from a usage export."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from cachecost.amounts import counted, first_few
from cachecost.analysis.overview import intake
from cachecost.engine.database import Row
from cachecost.errors import CachecostError, NotALedgerError
from cachecost.formats import cost_export
from cachecost.formats.cost_export import Charge
from cachecost.formats.detect import detect
from cachecost.formats.source import Source
from cachecost.ledger.inputs import find_files
from cachecost.ledger.opening import open_ledger
from cachecost.ledger.options import LedgerOptions
from cachecost.reading.times import times_of
from cachecost.records import UNKNOWN_MODEL, LedgerFile, ReadOptions
from cachecost.results.common import EXAMPLES, Notice
from cachecost.sources.bucket_fetching import fetch
from cachecost.sources.packed import outermost

_HINT = "Give the provider's usage or cost export, or a table with the columns day, model and cost_usd."
_HALF_CENT = Decimal("0.005")
# Some exports end a day at 23:59:59.
_WHOLE_DAY = timedelta(hours=23, minutes=59)
_LOCAL_MIDNIGHT = re.compile(r"[T ]00:00(:00(\.0+)?)? ?[+-](?!00:?00|00$)\d\d")


@dataclass
class Export:
    """`lines` have the columns of `model_days.sql`, and an `origin`: cost or usage. `days` include the idle ones."""

    lines: list[Row] = field(default_factory=list)
    days: set[date] = field(default_factory=set)
    providers: set[str | None] = field(default_factory=set)
    notices: list[Notice] = field(default_factory=list)


def invoice_files(paths: list[str], options: LedgerOptions, scratch: Path) -> list[LedgerFile]:
    """The ledger's mappings and filters are not for these."""
    files = find_files(LedgerOptions(paths, reading=ReadOptions(date_order=options.reading.date_order)), scratch)
    fetch(files)
    return files


def without_invoice(options: LedgerOptions, invoice: list[LedgerFile], scratch: Path) -> LedgerOptions:
    """The options with the ledger's files found, less those of the invoice that lie among them."""
    theirs = {outermost(file).path for file in invoice} | {outermost(file).identity for file in invoice} - {(0, 0)}
    found = find_files(options, scratch)
    ours = [file for file in found if theirs.isdisjoint((outermost(file).path, outermost(file).identity))]
    if found and not ours:
        raise CachecostError(
            "the invoice is the only ledger", "Name your own logs: cachecost bill LEDGER --invoice FILE"
        )
    return replace(options, files=ours)


def read_invoice(files: list[LedgerFile], options: LedgerOptions, scratch: Path) -> Export:
    export, with_tokens, sources = Export(), [], []
    pages: dict[str, dict[tuple[str, int], list[Row]]] = defaultdict(lambda: defaultdict(list))
    partial: set[date] = set()
    for file in files:
        source = Source(file)
        try:
            charges = cost_export.read(source)
        except NotALedgerError:
            charges = []
        has_dollars, has_tokens = any(each.usd is not None for each in charges), _has_tokens(file)
        if not has_dollars and not has_tokens:
            if file.named or len(files) == 1:
                raise CachecostError(f"{file.label} is no invoice: it has no days with costs or token counts", _HINT)
            export.notices.append(Notice("invoice_incomplete", f"Found no costs or usage in {file.label}."))
            continue
        times = _times(charges, file, scratch)
        export.days |= _span(times[each.time].date() for each in charges)
        partial |= _partial_days(charges, times)
        export.providers.add(cost_export.provider_of(Source(file)))
        rounding = _rounding_usd(charges)
        for each in (each for each in charges if each.usd is not None):
            pages[each.identity][file.place, each.page].append(_line(each, times[each.time].date(), rounding))
        with_tokens += [file] if has_tokens else []
        sources.append(source)
    # The later of two downloads has more of the last day.
    export.lines += [row for copies in pages.values() for row in max(copies.values(), key=_usd)]
    if repeated := sum(len({place for place, _ in copies}) - 1 for copies in pages.values()):
        message = f"{counted(repeated, 'line')} of the invoice repeated those of another file, and counted once."
        export.notices.append(Notice("overlap", message))
    held = tuple(note.message for source in sources for note in source.notes if note.kind == "page")
    export.notices += [
        Notice("invoice_incomplete", f"{source.file.label}: {note.message}")
        for source in sources
        for note in source.notes
        if note.kind == "cut" and not note.message.endswith(held)
    ]
    if with_tokens:
        _add_usage(export, with_tokens, options)
    if partial:
        export.days -= partial
        export.lines = [row for row in export.lines if row["day"] not in partial]
        names = first_few([str(day) for day in sorted(partial)], EXAMPLES)
        export.notices.append(Notice("invoice_days", f"The invoice has only a part of {names}: not compared."))
    if not export.days:
        raise CachecostError("the invoice has no days", _HINT)
    return export


def _partial_days(charges: list[Charge], times: dict[str, datetime]) -> set[date]:
    """The days with a short bucket among daily ones, as in a report that was asked for from an hour on."""
    lengths = {(times[each.time].date(), times[each.end] - times[each.time]) for each in charges if each.end in times}
    whole = {day for day, length in lengths if length >= _WHOLE_DAY}
    return {day for day, _ in lengths} - whole if whole else set()


def _has_tokens(file: LedgerFile) -> bool:
    try:
        detect(Source(file))
    except NotALedgerError:
        return False
    return True


def _add_usage(export: Export, files: list[LedgerFile], options: LedgerOptions) -> None:
    """A usage export is a ledger of its own, at the same prices. Beside dollars, its tokens are only evidence."""
    own = LedgerOptions(files=files, prices=options.price_file, timezone="UTC", cache=False, reads_history=False)
    has_dollars = bool(export.lines)
    try:
        with open_ledger(own) as usage:
            _, _, notices = intake(usage)
            rows = usage.rows("model_days")
    except CachecostError as error:
        if not has_dollars:
            raise CachecostError(f"--invoice: {error.message}", _HINT) from error
        return
    export.notices += [each for each in notices if each.code == "rejected_rows" and not has_dollars]
    for source in {row["source"] for row in rows}:
        export.days |= _span(row["day"] for row in rows if row["source"] == source)
    export.lines += [
        row | {"origin": "usage", "item": None, "model": None if row["model"] == UNKNOWN_MODEL else row["model"]}
        for row in rows
    ]


def _usd(lines: list[Row]) -> Decimal:
    return sum((line["usd"] for line in lines), Decimal(0))


def _span(days: Iterable[date]) -> set[date]:
    known = sorted(days)
    return {known[0] + timedelta(step) for step in range((known[-1] - known[0]).days + 1)} if known else set()


def _rounding_usd(charges: list[Charge]) -> Decimal:
    """How far a line may be from the truth, by the finest digit in the file."""
    return min(
        [_HALF_CENT, *(Decimal(5).scaleb(int(each.usd.as_tuple().exponent) - 1) for each in charges if each.usd)]
    )


def _line(charge: Charge, day: date, rounding_usd: Decimal) -> Row:
    is_sent, side = charge.side == "sent", charge.side
    tokens = charge.tokens if side else None
    return {
        "origin": "cost",
        "day": day,
        "model": charge.model,
        "item": charge.item,
        "usd": charge.usd,
        "sent_usd": charge.usd if is_sent else Decimal(0) if side else None,
        "sent_tokens": 0 if tokens and not is_sent else tokens,
        "output_tokens": 0 if tokens and is_sent else tokens,
        "rounding_usd": rounding_usd,
    }


def _times(charges: list[Charge], file: LedgerFile, scratch: Path) -> dict[str, datetime]:
    """The time of each cell. Raises unless every line lies within one day."""
    cells = {cell for each in charges for cell in (each.time, each.end) if cell}
    order = file.options.date_order
    times = times_of(cells, order, scratch)
    if len(times) < len(cells) and not order:
        day_first, month_first = (times_of(cells, each, scratch) for each in ("dmy", "mdy"))
        if day_first != month_first and len(day_first) == len(month_first):
            cell = min(cell for cell in cells if day_first.get(cell) != month_first.get(cell))
            raise CachecostError(
                f"{file.label}: {cell} may have its day or its month first", "Give --date-order dmy or mdy."
            )
        times = max(day_first, month_first, key=len)
    if charges and all(_LOCAL_MIDNIGHT.search(each.time) for each in charges):
        raise CachecostError(
            f"{file.label}: its days are not UTC's, as {charges[0].time[:30]} shows", "Export the costs by UTC day."
        )
    for each in charges:
        where = f"{file.label}:{each.line}"
        if each.time not in times:
            raise CachecostError(f"{where}: {each.time[:30]} is no date", "Write days as 2026-09-20.")
        start = times[each.time]
        if len(each.time) == len("2026-09") or times.get(each.end or "", start) - start > timedelta(1):
            raise CachecostError(f"{where}: the line covers more than a day", "Export the costs day by day.")
    return times
