"""Trials to and from pandas data frames."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas

from mixdice.errors import InputError
from mixdice.goals import Goals
from mixdice.history import STATUSES, History
from mixdice.models.arrays import Array
from mixdice.space import Params, Space
from mixdice.space.variables import Labelled


def to_frame(history: History, rows: Array) -> pandas.DataFrame:
    """Variables, outputs, then status, feasible, error and seconds. An array is one cell."""
    columns = _variable_columns(history, rows)
    extras = [history.extras.get(row, {}) for row in rows.tolist()] if history.extras else []
    outputs: dict[str, Any] = dict(zip(history.goals.names, history.measured[rows].T))
    for name in dict.fromkeys(name for extra in extras for name in extra):
        outputs[name] = [extra.get(name) for extra in extras]
    errors = np.full(len(history), None)
    errors[list(history.errors)] = list(history.errors.values())
    notes = {
        "status": np.array(STATUSES, dtype=object)[history.status[rows]],
        "feasible": history.feasible(rows),
        "error": errors[rows],
        "seconds": history.seconds[rows],
    }
    for name, column in (*outputs.items(), *notes.items()):
        columns[_free_name(name, columns)] = column
    # Left to itself pandas would turn the label None into NaN.
    index = pandas.Index(rows, name="trial")
    for name, column in columns.items():
        if name in history.space.variables and column.dtype == object:
            columns[name] = pandas.Series(column, index, dtype=object)
    return pandas.DataFrame(columns, index=index)


def from_frame(frame: pandas.DataFrame, space: Space, goals: Goals) -> list[Any]:
    """(params, outputs) pairs, or only params if the frame has no column for any output."""
    columns = {name: frame[name].tolist() for name in space.variables if name in frame}
    params: list[Params] = [{} for _ in range(len(frame))]
    for name, column in columns.items():
        variable = space.variables[name]
        for point, value in zip(params, column):
            if not _is_blank(value) or (
                isinstance(variable, Labelled) and variable.find(value) >= 0
            ):
                point[name] = value
            elif isinstance(variable, Labelled) and variable.find(None) >= 0:
                point[name] = None
    names = {name: _free_name(name, space.variables) for name in goals.names}
    if set(frame.columns) <= set(space.variables):
        return params
    if missing := [column for column in names.values() if column not in frame]:
        raise InputError(f"The data frame has no column {missing[0]!r}: only {list(frame)}.")
    outputs = [[None if _is_blank(x) else x for x in frame[name]] for name in names.values()]
    return [(point, dict(zip(names, row))) for point, *row in zip(params, *outputs)]


def _variable_columns(history: History, rows: Array) -> dict[Any, Any]:
    columns = history.space.decode_arrays(history.points[rows])
    outside = np.flatnonzero(np.isin(rows, list(history.outside)))
    for name, column in columns.items():
        if column.ndim > 1 or len(outside):
            column = np.fromiter(column if column.ndim > 1 else column.tolist(), object, len(rows))
            for at in outside:
                column[at] = history.outside[rows[at]].get(name)
            is_number = not isinstance(history.space.variables[name], Labelled)
            columns[name] = (
                pandas.Series(column).infer_objects().to_numpy() if is_number else column
            )
    return columns


def _free_name(name: Any, taken: Iterable[str]) -> Any:
    while name in taken:
        name = f"{name}_"
    return name


def _is_blank(value: Any) -> bool:
    return pandas.isna(value) is True
