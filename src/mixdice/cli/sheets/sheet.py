"""A sheet's file: what it records, and how to write more rows like its own."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from mixdice import files
from mixdice.cli.sheets import table, text, workbook
from mixdice.cli.sheets.cells import Numbers
from mixdice.cli.sheets.records import number_cells, read_records, variable_cells
from mixdice.cli.sheets.table import Row
from mixdice.cli.sheets.text import Dialect
from mixdice.errors import InputError
from mixdice.goals import Goals
from mixdice.space import Params, Space

_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


@dataclass(frozen=True)
class SheetOptions:
    encoding: str = "utf-8"
    decimal: str | None = None
    worksheet: str | None = None


class Sheet:
    """The file may be empty, or not exist yet."""

    def __init__(self, path: Path, space: Space, goals: Goals, options: SheetOptions) -> None:
        self.path, self._space = path, space
        self._data = self._read_bytes()
        self._worksheet: workbook.Worksheet | None = None
        self.dialect = replace(dialect_for(path), encoding=options.encoding)
        names = table.column_names(space, goals.names)
        try:
            found = self._read_table(names, options)
            self._table, self._is_new = found or table.empty_table(names), found is None
            cells = number_cells(self._table, space)
            numbers = Numbers(cells, self.dialect.decimal, options.decimal)
            self.records = read_records(self._table, space, goals, numbers)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        self.dialect = replace(self.dialect, decimal=numbers.decimal)

    @property
    def header(self) -> Row:
        return self._table.header

    def row(self, params: Params) -> Row:
        """A point in the sheet's own columns."""
        row = [""] * len(self.header)
        for place, cell in zip(self._table.places.values(), variable_cells(self._space, params)):
            row[place] = cell
        return row

    def append(self, rows: list[Row]) -> None:
        rows = [self.header, *rows] if self._is_new else rows
        if self._worksheet:
            data = self._worksheet.appended(rows)
        elif self._data:
            data = text.appended(self._data, self.dialect, rows)
        else:
            data = file_bytes(self.path, rows, self.dialect)
        if self._read_bytes() != self._data:
            raise InputError(f"{self.path} changed meanwhile, so nothing was added. Try again.")
        files.replace(self.path, data)

    def _read_bytes(self) -> bytes:
        return files.read_bytes(self.path, table.MAX_MEGABYTES) if self.path.exists() else b""

    def _read_table(self, names: list[str], options: SheetOptions) -> table.Table | None:
        if self.path.suffix.lower() in _OTHER_WORKBOOKS:
            raise InputError("only CSV, TSV and xlsx are read. Save it as one of those.")
        if not self._data:
            return None
        if self.path.suffix.lower() in _WORKBOOKS or self._data.startswith(b"PK\3\4"):
            self._worksheet = workbook.Worksheet(self._data, names, options.worksheet)
            return self._worksheet.table
        found, self.dialect = text.read(self._data, names, self.dialect)
        return found


def dialect_for(path: Path | None, like: Dialect | None = None) -> Dialect:
    """The dialect of a new file: that of `like`, but with tabs if its name says so."""
    like = like or Dialect()
    return replace(like, delimiter="\t") if path and path.suffix.lower() == ".tsv" else like


def file_bytes(path: Path, rows: Iterable[Row], dialect: Dialect) -> bytes:
    """A new file of the kind that its name says."""
    if path.suffix.lower() in (*_OTHER_WORKBOOKS, ".xlsm"):
        raise InputError(f"{path} cannot be written. Choose a name in .csv, .tsv or .xlsx.")
    if path.suffix.lower() == ".xlsx":
        return workbook.new(rows)
    return dialect_for(path, dialect).file(rows)
