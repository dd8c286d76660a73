"""From a table's rows to points and results, and from points to rows."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mixdice.errors import InputError, located
from mixdice.sheets.cells import Cell, Labels, NoValue, Numbers, folded, is_blank
from mixdice.sheets.table import SheetTable
from mixdice.space import Integer, Params, Space, Variable
from mixdice.space.labels import Labelled
from mixdice.trials.goals import Failure, Goals

FAILED, PENDING, OUTDATED = "failed", "pending", "outdated"

_FAILURE = re.compile(r"(fail(ed|ure)?|crash(ed)?|error|nan)\b")
_INFINITIES = {sign + x: float(sign + x) for sign in ("", "+", "-") for x in ("inf", "infinity")}
_NO_EXPERIMENT = " If the row is not an experiment, start it with Total or delete it."


class Record(NamedTuple):
    row: int
    params: Params
    outcome: dict[str, float] | Failure | None  # None while it is pending


def number_cells(table: SheetTable, space: Space) -> Iterator[Cell]:
    """The cells that show how the sheet writes numbers."""
    words = {
        column
        for name, variable in space.variables.items()
        if isinstance(variable, Labelled) and any(isinstance(x, str) for x in variable.labels)
        for column in list(table.places)[space.columns[name]]
    }
    return (cell for name in table.places if name not in words for cell in table.column(name))


def read_records(table: SheetTable, space: Space, goals: Goals, numbers: Numbers) -> list[Record]:
    everywhere = np.arange(len(table.rows))
    outputs = [
        _read_column(table, column, everywhere, partial(_result, numbers))
        for column in list(table.places)[len(space.layout) :]
    ]
    outcomes = (_outcome(goals, values) for values in zip(*outputs))
    return list(map(Record, table.rows, _read_params(table, space, numbers), outcomes))


def is_result_word(cell: Cell) -> bool:
    word = folded(cell).lstrip("'")
    return bool(_FAILURE.match(word)) or word == PENDING or word in _INFINITIES


def variable_cells(space: Space, params: Params) -> list[Any]:
    """A cell for each of the variables' columns; blank where one is switched off."""
    cells: list[Any] = []
    for name, variable in space.variables.items():
        if name not in params:
            cells += [""] * variable.width
        elif variable.size is None:
            cells.append(params[name])
        else:
            cells += params[name].tolist() if hasattr(params[name], "tolist") else params[name]
    return cells


def _read_params(table: SheetTable, space: Space, numbers: Numbers) -> list[Params]:
    params: list[Params] = [{} for _ in table.rows]
    points = np.zeros((len(params), len(space.layout)))
    names = space.column_names
    # Parents first: the cell of a variable that is switched off is not read at all.
    for name in space.conditions.order:
        variable, columns = space.variables[name], space.columns[name]
        rows = np.flatnonzero(space.conditions.active(name, points))
        read = _reader(name, variable, numbers)
        values = [_read_column(table, column, rows, read) for column in names[columns]]
        if name in space.conditions.switches:
            codes, off = variable.encode(values[0], strict=True)
            points[rows, columns.start] = np.where(off, np.nan, codes)
        for row, *elements in zip(rows.tolist(), *values):
            params[row][name] = elements if variable.size else elements[0]
    return params


def _read_column(table: SheetTable, name: str, rows: Any, read: Callable[[Cell], Any]) -> list[Any]:
    cells, values = table.column(name), []
    for row in rows.tolist():
        try:
            values.append(read(cells[row]))
        except InputError as error:
            number = list(table.rows)[row]
            filled = sum(not is_blank(table.rows[number][at]) for at in table.places.values())
            hint = _NO_EXPERIMENT if 2 * filled <= len(table.places) else ""
            raise InputError(f"row {number}, column {name!r}: {error}{hint}") from None
    return values


def _reader(name: str, variable: Variable, numbers: Numbers) -> Callable[[Cell], Any]:
    if not isinstance(variable, Labelled):
        return partial(_setting, numbers, isinstance(variable, Integer))
    with located(f"variable {name!r}"):
        return Labels(variable, numbers).read


def _setting(numbers: Numbers, whole: bool, cell: Cell) -> float:
    value = numbers.read(cell)
    if not abs(value) <= 1e300 or (whole and not value.is_integer()):
        raise InputError(f"{cell!r} is not a {'whole' if whole else 'finite'} number. Correct it.")
    return int(value) if whole else value


def _result(numbers: Numbers, cell: Cell) -> float | Failure | None:
    if is_blank(cell):
        return None
    try:
        return numbers.read(cell)
    except InputError as error:
        word = folded(cell).lstrip("'")
        if is_result_word(cell):
            return Failure(cell.strip()) if _FAILURE.match(word) else _INFINITIES.get(word)
        if isinstance(cell, NoValue):
            raise
        advice = f" If there is none, write {FAILED!r}, or leave it blank while it is pending."
        raise InputError(f"{error}{advice * ('--decimal' not in str(error))}") from None


def _outcome(goals: Goals, values: tuple[Any, ...]) -> dict[str, float] | Failure | None:
    for value in values:
        if isinstance(value, Failure):
            return value
    return None if None in values else dict(zip(goals.names, values))
