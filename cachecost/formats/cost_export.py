"""Dollars by day, with no requests: Anthropic's and OpenAI's cost reports and CSVs, and plain tables of costs."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from cachecost.errors import BadRowError, CachecostError, NotALedgerError
from cachecost.formats import usage_report
from cachecost.formats.columns import normalised, possible_field
from cachecost.formats.files import Record
from cachecost.formats.source import Source
from cachecost.formats.values import cell_text, count, objects, text

# Normalised column names, best first.
_AMOUNT = re.compile(
    r"(total|net|billed)?(amount|costs?|spend|charges?|billed|total|usd|dollars)(value|total)?(in)?(usd|cents)?"
)
_FIRST_AMOUNTS = ("amountvalue", "costusd", "netcost", "netamount", "amount")
_DAYS = ("startingat", "starttime", "usagedateutc", "usagedate", "day", "dayutc", "date", "dateutc", "billingdate")
_MODELS = ("model", "modelpermaslug")
_ITEMS = ("lineitem", "description", "item", "product", "sku", "service")
_EXPORT_MARKS = ({"amountvalue", "starttime"}, {"amount", "startingat"}, {"usagedateutc", "tokentype", "costusd"})
_BLANK = {"", "-", "--", "\u2013", "\u2014", "n/a", "na", "null", "none", "nan"}
_SUM = re.compile(r"((grand|sub|daily)[ -]?)?(totals?|sum)\b.*|all( models)?", re.IGNORECASE)
_NO_TOKENS = re.compile(
    r"(web|file)[ _-]?search|tool[ _]calls|code[ _-]?(execution|interpreter)|session[ _]|storage|^(tax|vat|credits?)\b",
    re.IGNORECASE,
)
# `batch | gpt-5 audio, cached input`, and `Claude Sonnet 4 Usage - Input Tokens`.
_ITEM = re.compile(
    r"(?:.*\| *)?(?P<model>.*?)(?: (?:audio|text|image))?(?:(?:,| usage\b| - )(?P<side>.*))?", re.IGNORECASE
)
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?")
_GROUPED = {".": re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"), ",": re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")}
_MOST_USD = 10**10
_SEARCHED_ROWS = 1000


class CostExportError(NotALedgerError):
    """A file holds a provider's dollars. They restate a ledger's, and no request is missing without them."""


class Charge(Struct, frozen=True):
    """One line. With no `usd` it only shows that the export covers its time.

    `item` names what is no tokens. `side` is "sent", "output" or unknown. Lines of one `page` add up, and lines of
    different pages with one `identity` are copies.
    """

    line: int
    time: str
    end: str | None = None
    usd: Decimal | None = None
    model: str | None = None
    item: str | None = None
    side: str | None = None
    tokens: int | None = None
    identity: str = ""
    page: int = 0


def is_cost_export(source: Source, record: Record) -> bool:
    """Whether a file that starts with this record is a provider's own cost export."""
    if not usage_report.matches(record):
        names = set(map(normalised, record))
        return any(marks <= names for marks in _EXPORT_MARKS)
    results = [each for bucket in islice(source.records(), _SEARCHED_ROWS) for each in objects(bucket, "results")]
    return bool(results) and all("amount" in each for each in results)


def provider_of(source: Source) -> str | None:
    """Whose export this is, of costs or of usage."""
    names = set(map(normalised, next(source.records(), {})))
    if names & {"startingat", "usagedateutc"}:
        return "anthropic"
    return "openai" if "starttime" in names and names & {"results", "amountvalue", "nummodelrequests"} else None


def read(source: Source) -> list[Charge]:
    """The lines, and the days that have none. One that cannot be read stops the run, as it would pass for a gap."""
    lines = [(line, page, _by_name(row)) for line, page, row in _rows(source)]
    names = list(dict.fromkeys(name for _, _, row in lines for name in row))
    day = _first(names, _DAYS) or _of_field(names, "timestamp")
    amounts = [
        name
        for name in names
        if _AMOUNT.fullmatch(name) and (name != "total" or not any("token" in each for each in names))
    ]
    amount = _first(names, _FIRST_AMOUNTS) or next(iter(amounts), "")
    model = _first(names, _MODELS) or _of_field(names, "model")
    if not day:
        return []
    # Anthropic's reports count in cents.
    in_cents = amount.endswith("cents") or (day, amount) == ("startingat", "amount")
    point = _decimal_point([_bare(row[amount]) for _, _, row in lines if amount in row])
    charges = []
    for line, page, row in lines:
        if not row or _SUM.fullmatch(row.get(day, "")):
            continue
        try:
            usd = _dollars(row, amount, point) if amount in row else None
            if amount and usd is None and model in row and not any("token" in name for name in row):
                raise BadRowError(f"the line of {row[model][:40]} has no amount; write 0 if it cost nothing")
            if day in row:
                at = Charge(line, row[day], text(row, "endingat", "endtime", "enddate", "periodend"), page=page)
                charges.append(_charge(at, row, usd.scaleb(-2) if usd and in_cents else usd, model, amount))
            elif usd and not any(map(_SUM.fullmatch, row.values())) and len(row) > 1:
                raise BadRowError("the line has an amount and no day")
        except BadRowError as error:
            raise CachecostError(f"{source.file.label}:{line}: {error}", "Mend the line, or export it again.") from None
    # A day's total repeats its lines, if it has any.
    itemized = {each.time for each in charges if each.model and not _SUM.fullmatch(each.model)}
    return [
        replace(each, model=None) if is_sum else each
        for each in charges
        if not (is_sum := _SUM.fullmatch(each.model or "")) or each.time not in itemized
    ]


def _rows(source: Source) -> Iterator[tuple[int, int, Record]]:
    """(line, page, row), with the results of a time bucket as rows."""
    envelope = None
    for number, (line, record) in enumerate(source.rows(), 1):
        if isinstance(record, BadRowError):
            if source.container == "csv" and str(record).startswith("1 cells"):
                continue
            raise CachecostError(f"{source.file.label}:{line}: {record}", "Mend the line, or export it again.")
        if not isinstance(record.get("results"), list):
            yield line, 0, record
            continue
        if envelope is not source.envelope:
            envelope = source.envelope
            usage_report.note_page(envelope, source)
        times = {name: record.get(name) for name in ("starting_at", "ending_at", "start_time", "end_time")}
        yield from ((line, number, result | times) for result in objects(record, "results") or [{}])


def _by_name(row: Record) -> dict[str, str]:
    """The cells that hold something, by normalised name. `amount: {value}` is `amountvalue`."""
    inner = {f"amount_{name}": each for name, each in row["amount"].items()} if type(row.get("amount")) is dict else {}
    cells = {normalised(name): (cell_text(value) or "").strip() for name, value in (row | inner).items()}
    return {name: cell for name, cell in cells.items() if cell.lower() not in _BLANK}


def _first(names: list[str], wanted: tuple[str, ...]) -> str:
    return next((name for name in wanted if name in names), "")


def _of_field(names: list[str], field: str) -> str:
    return next((name for name in names if possible_field(name) == field), "")


def _bare(cell: str) -> str:
    """An amount without its sign of currency. Accountants put a credit in brackets."""
    cell = re.sub(r"usd|us\$|\$|[\s'\u2019]", "", cell.lower()).replace("\u2212", "-").removeprefix("+")
    return f"-{cell[1:-1]}" if cell[:1] + cell[-1:] == "()" else cell


def _decimal_point(amounts: list[str]) -> str | None:
    """The mark that the file's amounts prove, if any does. `1,234` proves nothing."""
    if any(re.search(r",\d*(e.*)?$", each) and not _GROUPED["."].fullmatch(each) for each in amounts):
        return ","
    return "." if any("." in each for each in amounts) else None


def _dollars(row: dict[str, str], column: str, point: str | None) -> Decimal:
    if (currency := text(row, "amountcurrency", "currency") or "usd").lower() not in ("usd", "$", "us$"):
        raise BadRowError(f"the amount is in {currency[:10]}, and prices are in USD")
    cell = _bare(row[column])
    if point and _GROUPED[point].fullmatch(cell):
        cell = cell.replace("," if point == "." else ".", "")
    cell = cell.replace(",", ".") if point == "," else cell
    if not _NUMBER.fullmatch(cell) or abs(Decimal(cell)) >= _MOST_USD:
        raise BadRowError(f"{row[column][:30]} is no plain amount of dollars, such as 1234.56")
    return Decimal(cell)


def _charge(at: Charge, row: dict[str, str], usd: Decimal | None, model_column: str, amount_column: str) -> Charge:
    if usd is None:
        return at
    described = text(row, model_column, *_ITEMS) or ""
    parts = _ITEM.fullmatch(" ".join(described.split()))
    assert parts
    kind = row.get("costtype", "tokens")
    is_other = not kind.lower().startswith("token") or _NO_TOKENS.search(described)
    side = (row.get("tokentype") or parts["side"] or "").lower()
    counted = row.get("quantityunit") == "tokens" and not is_other
    varying = (amount_column, "quantity", "listpriceusd", "listamount")
    return replace(
        at,
        usd=usd,
        model=None if is_other else parts["model"] or None,
        item=(row.get("costtype") or described).replace("_", " ") if is_other else None,
        side="output" if "output" in side else "sent" if re.search("input|cach", side) else None,
        tokens=count(row, "quantity") if counted else None,
        identity=repr(sorted(pair for pair in row.items() if pair[0] not in varying)),
    )
