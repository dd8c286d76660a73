"""xlsx workbooks."""

import io
import re
import zipfile
from collections.abc import Iterable
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from mixdice.cli.sheets import table, xlsx
from mixdice.cli.sheets.cells import Cell, is_blank
from mixdice.cli.sheets.table import Row, Table
from mixdice.errors import InputError, nearest

MAX_UNPACKED_MEGABYTES = 1000

_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_UNCALCULATED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?\br="([A-Z]+)(\d+)"[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


class Worksheet:
    """The one worksheet of a workbook that has the study's columns."""

    def __init__(self, data: bytes, names: list[str], chosen: str | None) -> None:
        self._data = data
        try:
            grids = _grids(data, chosen)
        except (CalamineError, zipfile.BadZipFile, KeyError):
            raise InputError(
                "it is not an xlsx workbook, or it is damaged or has a password."
            ) from None
        headers = {name: table.find_header(grid, names) for name, grid in grids.items()}
        complete = [name for name, header in headers.items() if len(header.places) == len(names)]
        if len(complete) > 1:
            raise InputError(
                f"the worksheets {complete[0]!r} and {complete[1]!r} both have the study's "
                "columns. Choose one with --worksheet."
            )
        self.name = max(headers, key=lambda name: table.likeness(headers[name]))
        grid = grids[self.name]
        self._used = next((n for n in range(len(grid), 0, -1) if _has_content(grid[n - 1])), 0)
        self.table: Table | None = None
        if self._used:
            self.table = table.table_under(headers[self.name], grid, names)

    def appended(self, rows: list[Row]) -> bytes:
        table.check_size(rows=self._used + len(rows))
        return xlsx.with_rows(self._data, self.name, self._used + 1, rows)


def new(rows: Iterable[Row]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Experiments")

    def cell(value: Any) -> Any:
        # Left to itself openpyxl makes a formula of "=1", and drops a number's 17th digit.
        kind, text = xlsx.stored(value)
        typed = WriteOnlyCell(sheet, text)
        typed.data_type = kind
        return typed if text else None

    for row in rows:
        sheet.append(list(map(cell, row)))
    book.save(file := io.BytesIO())
    return file.getvalue()


def _grids(data: bytes, chosen: str | None) -> dict[str, list[Row]]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
        raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_MEGABYTES:,} MB.")
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    parts = xlsx.worksheet_parts(archive)
    if chosen is not None and chosen not in parts:
        raise InputError(f"it has no worksheet {chosen!r}. {nearest(chosen, parts)}")
    names = list(parts) if chosen is None else [chosen]
    return {name: _grid(book, name, archive.read(parts[name])) for name in names}


def _grid(book: CalamineWorkbook, name: str, source: bytes) -> list[Row]:
    # calamine fills the whole rectangle, however few cells it holds.
    height = width = 0
    for letters, number in _FILLED.findall(source):
        height, width = (
            max(height, int(number)),
            max(width, xlsx.column_place(letters.decode()) + 1),
        )
    table.check_size(height, height * width)
    cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
        skip_empty_area=False, preserve_errors=True
    )
    grid = [list(map(_plain, row)) for row in cells]
    # Such a cell would pass for empty, and its row for pending.
    for letters, number in _UNCALCULATED.findall(source):
        grid += [[] for _ in range(int(number) - len(grid))]
        row, place = grid[int(number) - 1], xlsx.column_place(letters.decode())
        row += [""] * (place + 1 - len(row))
        row[place] = "a formula that no spreadsheet has calculated"
    return grid


def _plain(cell: Any) -> Cell:
    if isinstance(cell, CellError):
        return cell.value
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell


def _has_content(row: Row) -> bool:
    return not all(map(is_blank, row))
