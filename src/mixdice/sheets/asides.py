"""The rows under a header that are not experiments: units, totals and outdated results."""

import re

from mixdice.errors import InputError
from mixdice.sheets.cells import Cell, folded, is_blank, readings
from mixdice.sheets.records import OUTDATED, is_result_word
from mixdice.sheets.table import Row, SheetTable
from mixdice.space import Space
from mixdice.space.labels import Binary, Labelled

_OUTDATED = re.compile(rf"\s*{OUTDATED}\b", re.IGNORECASE)
_SUMMARY = re.compile(
    r"\s*(?:(?P<total>(?:sub-?|grand )?totals?|summe|gesamt)|(?P<extreme>min(?:imum)?|max(?:imum)?)"
    r"|sum|somme|count|mean|average|avg|median|mittelwert|moyenne"
    r"|sd|std|st(?:d|andard)?\.? ?dev\w*)(?:\s*\(.*\))?[\s.:]*",
    re.IGNORECASE,
)
_UNIT = re.compile(r"1/|[-–—]+$|[^\d#+\-−.,<>~≈?]")  # and not 25 °C, <5 or #DIV/0!
_NO_UNIT = re.compile(r"[-–—]+|\(.*\)|\[.*\]")


def skipped_rows(table: SheetTable, space: Space) -> list[int]:
    """Their numbers."""
    columns = _Columns(table, space)
    found = [
        number
        for number, row in table.rows.items()
        if columns.is_outdated(row) or columns.is_summary(number, row)
    ]
    first = next(iter(table.rows), None)
    if first is not None and first not in found[:1] and columns.is_units(table.rows[first]):
        found.insert(0, first)
    return found


class _Columns:
    def __init__(self, table: SheetTable, space: Space) -> None:
        places = list(table.places.values())
        self._settings, self._results = places[: len(space.layout)], places[len(space.layout) :]
        self._always: list[int] = []  # the settings that every experiment has
        self._labels: dict[int, set[str]] = {}  # of the settings that may be words
        for name, variable in space.variables.items():
            own = places[space.columns[name]]
            labels = variable.labels if isinstance(variable, Labelled) else ()
            words = set(map(folded, labels))
            if isinstance(variable, Binary) or any(type(x) not in (int, float) for x in labels):
                self._labels |= dict.fromkeys(own, words)
            if not variable.when and "" not in words:
                self._always += own

    def is_outdated(self, row: Row) -> bool:
        return any(isinstance(row[at], str) and _OUTDATED.match(row[at]) for at in self._results)

    def is_summary(self, number: int, row: Row) -> bool:
        """Whether it starts with a word such as Total, and is no experiment of that name."""
        place = next(at for at, cell in enumerate(row) if not is_blank(cell))
        word = _SUMMARY.fullmatch(row[place]) if isinstance(row[place], str) else None
        if not word or any(self._is_word(at, row[at]) for at in self._labels):
            return False
        settings = [row[at] for at in self._settings if at != place and not is_blank(row[at])]
        if place in self._settings:
            return not (word["extreme"] and settings)  # someone may have set a dial to max
        if word["total"] or any(is_blank(row[at]) for at in self._always):
            return True
        raise InputError(
            f"row {number} starts with {row[place]!r}, and may sum up other rows. If it does, "
            "clear its settings. If it is an experiment, give it another name."
        )

    def is_units(self, row: Row) -> bool:
        filled = {at: row[at] for at in self._settings + self._results if not is_blank(row[at])}
        return any(at not in self._labels for at in filled) and all(
            self._is_unit(at, cell) for at, cell in filled.items()
        )

    def _is_word(self, place: int, cell: Cell) -> bool:
        """A label that no sum or mean could be."""
        return not is_blank(cell) and folded(cell) in self._labels[place] and not readings(cell)

    def _is_unit(self, place: int, cell: Cell) -> bool:
        if not isinstance(cell, str) or is_result_word(cell):
            return False
        if place in self._labels:
            return folded(cell) not in self._labels[place] and bool(_NO_UNIT.fullmatch(cell))
        return not readings(cell) and bool(_UNIT.match(cell.strip()))
