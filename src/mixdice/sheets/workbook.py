"""xlsx workbooks."""

import io
import re
import tempfile
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import product
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineWorkbook, CellError

from mixdice.errors import InputError, MixdiceError, StorageError, nearest
from mixdice.sheets import formulas, table, xlsx
from mixdice.sheets.cells import Cell, NoValue, Percentage, is_blank
from mixdice.sheets.records import is_result_word
from mixdice.sheets.table import Header, Row, SheetTable

MAX_UNPACKED_MEGABYTES = 1000
SIGNATURE = b"PK\3\4"

_Range = tuple[tuple[int, int], tuple[int, int]]  # two corners, as row and column from 0

_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_PERCENT_FORMATS = {"9", "10"}  # the built-in 0% and 0.00%
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # in a number format
_BARE_PARTS = re.compile(
    r"\[Content_Types\]\.xml|(xl/)?_rels/.*|docProps/.*"
    r"|xl/(workbook|styles|sharedStrings|theme/theme1|worksheets/sheet1)\.xml"
)
# zipfile takes a damaged header for another compression, a password, or an offset before the start.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError),
    *(CalamineError, ExpatError, ParseError, LookupError),
)


class Worksheet:
    """The one worksheet of a workbook that has the study's columns."""

    def __init__(self, data: bytes, names: list[str], chosen: str | None) -> None:
        with _refusing_damage():
            self._book = _Book(data)
            if chosen is not None and chosen not in self._book.parts:
                hint = nearest(chosen, self._book.parts)
                raise InputError(f"it has no worksheet {chosen!r}. {hint}")
            candidates = list(self._book.parts) if chosen is None else [chosen]
            headers = {name: table.find_header(self._book.top(name), names) for name in candidates}
            self.name = max(headers, key=lambda name: table.likeness(headers[name]))
        complete = [name for name, header in headers.items() if len(header.places) == len(names)]
        if len(complete) > 1:
            raise InputError(
                f"the worksheets {complete[0]!r} and {complete[1]!r} both have the study's "
                "columns. Choose one with --worksheet."
            )
        self._header: Header = headers[self.name]
        self._names, self._used = names, 0

    def read(self, settings: int) -> SheetTable | None:
        """The table, unless the worksheet is empty. The first `settings` names are variables'."""
        with _refusing_damage():
            grid = self._book.grid(self.name)
            merged = self._book.sheet(self.name).merged_cell_ranges
        self._book.loaded.clear()  # frees calamine's copy of the cells
        self._used = next((n for n in range(len(grid), 0, -1) if _has_content(grid[n - 1])), 0)
        if not self._used:
            return None
        found = table.table_under(self._header, grid, self._names)
        _unmerge(found, merged, settings)
        return found

    def appended(self, rows: list[Row], experiments: Container[int]) -> bytes:
        """The workbook with more rows. Those numbered in `experiments` stay readable."""
        table.check_size(rows=self._used + len(rows))
        places = {place for places in self._header.places.values() for place in places}
        top, archive = self._header.at + 1, self._book.archive

        def needed(number: int, place: int) -> bool:
            return number == top or (number in experiments and place in places)

        with _refusing_damage():
            source = xlsx.with_rows(self._book.source(self.name), self._used + 1, rows)
            changed = formulas.refreshed(archive, self.name, source, needed)
            part = self._book.parts[self.name]
            changed |= xlsx.grown_tables(archive, part, top, self._used, len(rows))
            return xlsx.with_parts(archive, changed)


def bare_grid(data: bytes) -> list[Row]:
    """The cells of a workbook; none if it also has formulas, comments, charts or worksheets."""
    with _refusing_damage():
        book = _Book(data)
        name = next(iter(book.parts))
        bare = all(map(_BARE_PARTS.fullmatch, book.archive.namelist()))
        return book.grid(name) if bare and not formulas.present(book.source(name)) else []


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

    try:
        for row in rows:
            sheet.append(list(map(cell, row)))
        book.save(file := io.BytesIO())
    except OSError as error:
        with suppress(Exception):  # left open, its draft would fail again at exit
            sheet.close()
        raise StorageError(
            f"Cannot draft the workbook in {tempfile.gettempdir()}: {error.strerror}. Make room "
            "there, or set TMPDIR to another folder."
        ) from None
    return file.getvalue()


class _Book:
    """calamine gives the cells' values; what it leaves out is looked up in the XML."""

    def __init__(self, data: bytes) -> None:
        self._data, self.archive = data, zipfile.ZipFile(io.BytesIO(data))
        if sum(x.file_size for x in self.archive.infolist()) > MAX_UNPACKED_MEGABYTES * 10**6:
            raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_MEGABYTES:,} MB.")
        # calamine checks no checksum, and would read a damaged label as another.
        if self.archive.testzip() is not None:
            raise zipfile.BadZipFile
        self.parts = xlsx.worksheet_parts(self.archive)
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        self.loaded: dict[str, Any] = {}

    def source(self, name: str) -> bytes:
        return self.archive.read(self.parts[name])

    def top(self, name: str) -> Iterable[Row]:
        """The rows that may hold the header, also of a worksheet too large to read."""
        try:
            return self._values(name, table.HEADER_WITHIN)
        except InputError:
            from openpyxl import load_workbook

            sheet = load_workbook(io.BytesIO(self._data), read_only=True, data_only=True)[name]
            sheet.reset_dimensions()
            rows = sheet.iter_rows(max_row=table.HEADER_WITHIN, values_only=True)
            return [["" if cell is None else cell for cell in row] for row in rows]

    def grid(self, name: str) -> list[Row]:
        grid, source = self._values(name, None), self.source(name)
        if styles := self._percent_styles():
            styled = rb'<(?:\w+:)?c (?=[^>]*?\bs="(?:%b)")[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>'
            for number, place in xlsx.positions(re.compile(styled % b"|".join(styles)), source):
                if type(cell := _reach(grid, number, place)[place]) in (int, float):
                    grid[number - 1][place] = Percentage(cell)
        for number, place in formulas.uncalculated(self.archive, source):
            _reach(grid, number, place)[place] = NoValue.UNCALCULATED
        return grid

    def _values(self, name: str, count: int | None) -> list[Row]:
        cells = self.sheet(name).to_python(False, count, preserve_errors=True)
        return [list(map(_plain, row)) for row in cells]

    def sheet(self, name: str) -> Any:
        if name not in self.loaded:
            _check_extent(self.source(name))
            self.loaded[name] = self._book.get_sheet_by_name(name, load_merged_cells=True)
        return self.loaded[name]

    def _percent_styles(self) -> list[bytes]:
        if "xl/styles.xml" not in self.archive.namelist():
            return []
        styles = xlsx.parse(self.archive, "xl/styles.xml")
        formats = _PERCENT_FORMATS | {
            custom.getAttribute("numFmtId")
            for group in xlsx.find(styles, "numFmts")
            for custom in xlsx.find(group, "numFmt")
            if "%" in _LITERAL.sub("", custom.getAttribute("formatCode"))
        }
        return [
            b"%d" % at
            for group in xlsx.find(styles, "cellXfs")
            for at, style in enumerate(xlsx.find(group, "xf"))
            if style.getAttribute("numFmtId") in formats
        ]


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except MixdiceError:
        raise
    except _DAMAGE:
        raise InputError(
            "it is not an xlsx workbook, or it is damaged or has a password. Save it again from a "
            "spreadsheet, as xlsx without a password, or go back to an earlier copy."
        ) from None


def _check_extent(source: bytes) -> None:
    """calamine fills the whole rectangle, however few cells it holds."""
    lowest = rightmost = (0, 0)
    for cell in _FILLED.finditer(source):
        position = int(cell[2]), xlsx.column_place(cell[1].decode())
        if position[0] > lowest[0]:
            lowest = position
        if position[1] > rightmost[1]:
            rightmost = position
    try:
        table.check_size(lowest[0], lowest[0] * (rightmost[1] + 1))
    except InputError as error:
        cells = " and ".join(dict.fromkeys(xlsx.reference(*x) for x in (lowest, rightmost)))
        raise InputError(f"{error} It reaches to {cells}, where a cell may be stray.") from None


def _unmerge(found: SheetTable, merged: list[_Range], settings: int) -> None:
    """A setting holds for the rows that it is merged over; so does `failed`, but not a number."""
    places = list(found.places.values())
    for (top, left), (bottom, right) in merged:
        first = found.rows.get(top + 1)
        if first is None or left not in places or is_blank(value := first[left]):
            continue
        covered = [place for place in places if left <= place <= right]
        for number, place in product(range(top + 1, bottom + 2), covered):
            if number in found.rows and (number, place) != (top + 1, left):
                holds = place == left and place in places[:settings]
                found.rows[number][place] = (
                    value if holds or is_result_word(value) else NoValue.MERGED
                )


def _reach(grid: list[Row], number: int, place: int) -> Row:
    """A row of the grid, which grows to have that cell."""
    grid += [[] for _ in range(number - len(grid))]
    row = grid[number - 1]
    row += [""] * (place + 1 - len(row))
    return row


def _plain(cell: Any) -> Cell:
    if isinstance(cell, CellError):
        return cell.value
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell


def _has_content(row: Row) -> bool:
    return not all(map(is_blank, row))
