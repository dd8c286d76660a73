"""CSV and TSV files."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from types import SimpleNamespace

from mixdice.errors import InputError
from mixdice.sheets import table
from mixdice.sheets.cells import is_blank, readings, written
from mixdice.sheets.table import Header, Row, SheetTable

_DELIMITERS = ",;\t|"
_BOM = "\ufeff"
_END = "\uffff"  # a last line of our own, which only a quote left open can swallow


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    decimal: str = "."
    newline: str = "\n"
    encoding: str = "utf-8"
    start: str = ""  # a byte-order mark, if the file has one

    def text(self, rows: Iterable[Row]) -> str:
        lines: list[str] = []
        sink = SimpleNamespace(write=lines.append)
        # The writer quotes only the line breaks that are in its own line end.
        writer = csv.writer(sink, delimiter=self.delimiter, lineterminator="\r\n")
        writer.writerows([written(value, self.decimal) for value in row] for row in rows)
        return "".join(line[:-2] + self.newline for line in lines)

    def file(self, rows: Iterable[Row], after: str = "") -> bytes:
        """The bytes of a file with these rows, below the text `after`."""
        gap = self.newline if after and not after.endswith(("\r", "\n")) else ""
        try:
            return (self.start + after + gap + self.text(rows)).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{error.object[error.start]!r} cannot be written in {self.encoding}. "
                "Save the sheet as CSV UTF-8."
            ) from None


def decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise InputError(
            f"it is not {encoding.upper()} text. Name its encoding with --encoding (Excel on "
            "Windows often writes cp1252 or utf-16), or save it as CSV UTF-8."
        ) from None


def read(data: bytes, names: list[str], blank: Dialect) -> tuple[SheetTable | None, Dialect]:
    """The table, unless the file has none yet, and the way it is written."""
    whole = decode(data, blank.encoding)
    text = whole.removeprefix(_BOM)
    if not text.strip():
        return None, blank
    table.check_size(rows=max(text.count("\n"), text.count("\r")))
    delimiter, header = _delimiter(text, names)
    if not header.places and "\0" in text:
        raise InputError("it is not UTF-8 text. Name its encoding with --encoding.")
    table.check_size(cells=text.count(delimiter))
    grid = _grid(text, delimiter)
    found = table.table_under(header, grid, names)
    _refuse_long_rows(found, delimiter)
    if '"' in text:
        _refuse_swallowed_rows(grid, delimiter)
    newline = re.search(r"\r\n?|\n", text)
    return found, replace(
        blank,
        delimiter=delimiter,
        decimal="," if delimiter == ";" else ".",
        newline=newline[0] if newline else "\n",
        start=_BOM * whole.startswith(_BOM),
    )


def bare_grid(data: bytes, names: list[str], encoding: str) -> list[Row]:
    """Every row, whatever it holds."""
    text = decode(data, encoding).removeprefix(_BOM)
    return [row for row in _grid(text, _delimiter(text, names)[0]) if row]


def appended(data: bytes, dialect: Dialect, rows: list[Row]) -> bytes:
    return dialect.file(rows, after=decode(data, dialect.encoding).removeprefix(dialect.start))


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _delimiter(text: str, names: list[str]) -> tuple[str, Header]:
    """The one that yields the known names."""
    headers = dict.fromkeys(_DELIMITERS, Header(0, [], {}))
    for delimiter in _DELIMITERS:
        with suppress(csv.Error):
            headers[delimiter] = table.find_header(_rows(text, delimiter), names)
    return max(headers.items(), key=lambda item: table.likeness(item[1]))


def _grid(text: str, delimiter: str) -> list[Row]:
    grid: list[Row] = []
    try:
        grid.extend(_rows(f"{text}\n{_END}", delimiter))
        if grid.pop() == [_END]:
            return grid
        cause = ""
    except csv.Error:
        cause = f", or a cell of more than {csv.field_size_limit():,} characters"
    raise InputError(f'row {len(grid) + 1} has a quote (") that is never closed{cause}. Remove it.')


def _refuse_long_rows(found: SheetTable, delimiter: str) -> None:
    """Their cells may have slipped into other columns, as an unquoted 1,5 makes them."""
    width = len(found.header)
    long_rows = {number: row for number, row in found.rows.items() if len(row) > width}
    padded = len(long_rows) == len(found.rows)
    for number, row in long_rows.items():
        last = max(place for place, cell in enumerate(row) if not is_blank(cell))
        slipped = delimiter == "," and last == width - 1 and not padded
        if last >= width or slipped:
            raise InputError(
                f"row {number} has {len(row)} cells, and the header {width}. Put quotes around a "
                f"value or note that contains {delimiter!r}."
            )


def _refuse_swallowed_rows(grid: list[Row], delimiter: str) -> None:
    """Ditto marks in two rows make one long note of the rows between."""
    for number, row in enumerate(grid, 1):
        for place, cell in enumerate(row):
            parts = cell.rpartition("\n")[2].split(delimiter) if "\n" in cell else ()
            if len(parts) == place + 1 > 2 and any(map(readings, parts)):
                raise InputError(
                    f'row {number} has a quote (") that closes only in a later row. '
                    "Remove it; for a ditto mark, write the value itself."
                )
