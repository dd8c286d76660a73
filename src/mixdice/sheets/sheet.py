"""A sheet's file: what it records, and how to write more rows like its own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from mixdice._util import files
from mixdice.errors import InputError
from mixdice.sheets import locks, outputs, percentages, table, text, workbook
from mixdice.sheets.asides import skipped_rows
from mixdice.sheets.cells import Numbers, folded, is_blank
from mixdice.sheets.records import PENDING, number_cells, read_records, variable_cells
from mixdice.sheets.table import Row
from mixdice.sheets.text import Dialect
from mixdice.space import Params, Space
from mixdice.trials.goals import Goals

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
        self.dialect = _dialect_for(path, Dialect(encoding=options.encoding))
        names = table.column_names(space, goals.names)
        with self._naming_place():
            found = self._read_table(names, options)
            self._table, self._is_new = found or table.empty_table(names), found is None
            self.skipped = skipped_rows(self._table, space)
            for number in self.skipped:
                del self._table.rows[number]
            cells = number_cells(self._table, space)
            numbers = Numbers(cells, self.dialect.decimal, options.decimal)
            percentages.refuse_doubtful(self._table, space, goals, numbers)
            self.records = read_records(self._table, space, goals, numbers)
        self.header = self._table.header
        self.dialect = replace(self.dialect, decimal=numbers.decimal)

    @property
    def listed(self) -> set[int]:
        """The rows that say `pending` in words, and have no result at all."""
        results = list(self._table.places.values())[len(self._space.layout) :]
        rows = {x.row: self._table.rows[x.row] for x in self.records if x.outcome is None}
        return {
            number
            for number, row in rows.items()
            if {folded(row[at]) for at in results if not is_blank(row[at])} == {PENDING}
        }

    def is_batch(self, path: Path) -> bool:
        """Whether a file has nothing but settings in this sheet's columns."""
        settings = list(self._table.places.values())[: len(self._space.layout)]
        return outputs.is_batch(path, self.header, settings, self.dialect.encoding)

    def row(self, params: Params) -> Row:
        """A point in the sheet's own columns."""
        row = [""] * len(self.header)
        for place, cell in zip(self._table.places.values(), variable_cells(self._space, params)):
            row[place] = cell
        return row

    def append(self, rows: list[Row]) -> None:
        rows = [self.header, *rows] if self._is_new else rows
        if self._worksheet:
            with self._naming_place():
                data = self._worksheet.appended(rows, self._table.rows)
        elif self._data:
            data = text.appended(self._data, self.dialect, rows)
        else:
            data = file_bytes(self.path, rows, self.dialect)
        if self._read_bytes() != self._data:
            raise InputError(f"{self.path} changed meanwhile, so nothing was added. Try again.")
        locks.refuse_open(self.path)
        files.replace(self.path, data)

    @contextmanager
    def _naming_place(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            worksheet = f", worksheet {self._worksheet.name!r}" if self._worksheet else ""
            raise InputError(f"{self.path}{worksheet}: {error}") from None

    def _read_bytes(self) -> bytes:
        return files.read_bytes(self.path, table.MAX_MEGABYTES) if self.path.exists() else b""

    def _read_table(self, names: list[str], options: SheetOptions) -> table.SheetTable | None:
        if self.path.suffix.lower() in _OTHER_WORKBOOKS:
            raise InputError("only CSV, TSV and xlsx are read. Save it as one of those.")
        if not self._data:
            return None
        if self.path.suffix.lower() in _WORKBOOKS or self._data.startswith(workbook.SIGNATURE):
            self._worksheet = workbook.Worksheet(self._data, names, options.worksheet)
            return self._worksheet.read(len(self._space.layout))
        found, self.dialect = text.read(self._data, names, self.dialect)
        return found


def _dialect_for(path: Path, like: Dialect) -> Dialect:
    """The dialect of a new file: that of `like`, but with tabs if its name says so."""
    return replace(like, delimiter="\t") if path.suffix.lower() == ".tsv" else like


def file_bytes(path: Path, rows: Iterable[Row], dialect: Dialect) -> bytes:
    """A new file of the kind that its name says."""
    if path.suffix.lower() in (*_OTHER_WORKBOOKS, ".xlsm"):
        raise InputError(f"{path} cannot be written. Choose a name in .csv, .tsv or .xlsx.")
    if path.suffix.lower() == ".xlsx":
        return workbook.new(rows)
    return _dialect_for(path, dialect).file(rows)
