"""A workbook's sheets as CSV files, which are then read like any other."""

import csv
import shlex
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from cachecost.errors import CachecostError
from cachecost.formats.columns import INPUT_FIELDS
from cachecost.formats.files.csv_headers import fields_in, layout_of
from cachecost.records import LedgerFile, Note


def sheets_of(file: LedgerFile, folder: Path) -> list[LedgerFile]:
    """The sheet that `--table` names, or else those that hold requests."""
    sheets = _saved_sheets(file, folder)
    if wanted := file.options.table:
        if not (chosen := [sheet for name, sheet in sheets.items() if name.lower() == wanted.lower()]):
            raise CachecostError(f"{file.label} has no sheet {wanted}", f"Its sheets: {', '.join(sheets)}")
        return [replace(chosen[0], named=file.named)]
    fields = {name: found for name, sheet in sheets.items() if (found := _fields(sheet)).keys() & {*INPUT_FIELDS}}
    timed = {name: found for name, found in fields.items() if "timestamp" in found} or fields
    # A sheet for each month has the same columns. One that sums another by day names its time differently.
    headings = {str([sorted(each.get(field, ())) for field in ("timestamp", *INPUT_FIELDS)]) for each in timed.values()}
    if len(headings) > 1:
        raise CachecostError(
            f"{file.label} has sheets with different columns, and one may restate another: {', '.join(timed)}",
            f"Choose one, as in --table {shlex.quote(next(iter(timed)))}. The config's `ledgers` can list several.",
        )
    if untimed := [name for name in fields if name not in timed]:
        timed_rows = sum(_row_count(sheets[name]) for name in timed)
        if longer := [name for name in untimed if _row_count(sheets[name]) > timed_rows]:
            raise CachecostError(
                f"{file.label} has a sheet with no time that is too long to be a summary of the others: {longer[0]}",
                f"Choose one, as in --table {shlex.quote(longer[0])}. The config's `ledgers` can list several.",
            )
        summaries = ", ".join(untimed)
        first = next(iter(timed))
        note = Note("assumed", f"sheets with no time were left out as summaries: {summaries}. --table SHEET reads one.")
        sheets[first] = replace(sheets[first], note=note)
    others = [sheet for name, sheet in sheets.items() if name not in fields and sheet.size_bytes]
    ledgers = [sheets[name] for name in timed] or ([others.pop()] if len(others) == 1 else [])
    return [*(replace(sheet, named=file.named) for sheet in ledgers), *others]


def _fields(sheet: LedgerFile) -> dict[str, set[str]]:
    with suppress(CachecostError):
        return fields_in(sheet, layout_of(sheet).fullest)
    return {}


def _row_count(sheet: LedgerFile) -> int:
    with open(sheet.path, "rb") as lines:
        return sum(1 for line in lines if line.strip(b",\r\n"))


def _saved_sheets(file: LedgerFile, folder: Path) -> dict[str, LedgerFile]:
    sheets = {}
    for number, (name, rows) in enumerate(_sheets(file)):
        path = folder / f"{number}.csv"
        with path.open("w", encoding="utf-8", newline="") as target:
            csv.writer(target).writerows(rows)
        options, size_bytes = replace(file.options, table=None), path.stat().st_size
        label = f"{file.label}:{name}"
        sheets[name] = LedgerFile(str(path), label, size_bytes, False, options, (0, 0), file.stamp, file, f":{name}")
    return sheets


def _sheets(file: LedgerFile) -> Iterator[tuple[str, list[list[object]]]]:
    try:
        with open(file.path, "rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet:
                    yield about.name, _rows(workbook.get_sheet_by_name(about.name))
    except (KeyboardInterrupt, GeneratorExit):
        raise
    # A panic in the library's Rust is no `Exception`.
    except BaseException as error:
        raise CachecostError(
            f"cannot read the workbook {file.label}: {str(error)[:200]}", "Save it again with no password, or as CSV."
        ) from error


def _rows(sheet: CalamineSheet) -> list[list[object]]:
    """Each on the line of its number, with its cells as a program would have logged them."""
    if not sheet.start:
        return []
    rows: list[list[Any]] = [[] for _ in range(sheet.start[0])]
    rows += sheet.to_python()
    # The library gives a time at midnight as a date.
    timed = {at for row in rows for at, cell in enumerate(row) if type(cell) is datetime}
    for row in rows:
        row[:] = [_written(cell, at in timed, row) for at, cell in enumerate(row)]
    # A name that is merged down several rows holds for each. A count does not.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        at = left - sheet.start[1]
        if top < len(rows) and 0 <= at < len(rows[top]) and isinstance(rows[top][at], str):
            for row in rows[top + 1 : bottom + 1]:
                row[at] = rows[top][at]
    return rows


def _written(cell: object, is_timed: bool, row: list[Any]) -> object:
    if isinstance(cell, float):
        # A spreadsheet has 15 digits. With zeros for the rest, a long id shows that it was rounded.
        return int(cell if cell < 2**53 else Decimal(f"{cell:.15g}")) if cell.is_integer() else cell
    if isinstance(cell, str):
        if "\n" not in cell and "\r" not in cell:
            return cell
        # A heading is only wrapped. A value of several lines must not come to look like a label.
        is_heading = all(isinstance(each, str) and not each.isdigit() for each in row)
        return (" " if is_heading else "\v").join(cell.strip().splitlines())
    if isinstance(cell, date):
        return (datetime.combine(cell, time()) if is_timed and type(cell) is date else cell).isoformat()
    return str(cell).lower() if isinstance(cell, bool) else cell
