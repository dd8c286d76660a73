"""Trials to and from pandas data frames. An array has a column for each element: `ribs[0]`."""

from typing import Any

import numpy as np
import pandas

from mixdice._util.arrays import Array
from mixdice.errors import InputError
from mixdice.space import Params, Space, Variable
from mixdice.space.labels import Labelled
from mixdice.space.space import free_name
from mixdice.trials.goals import Goals
from mixdice.trials.history import OUTDATED, STATUSES, History

_ABSENT = object()


def to_frame(history: History, rows: Array) -> pandas.DataFrame:
    """Variables, outputs, then status, feasible, error and seconds; `_` ends a name in use."""
    index = pandas.Index(rows, name="trial")
    # Left to itself pandas would turn the label None into NaN.
    columns: dict[Any, Any] = {
        name: pandas.Series(column, index, dtype=object) if column.dtype == object else column
        for name, column in zip(history.space.column_names, _variable_columns(history, rows))
    }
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
        columns[free_name(name, columns)] = column
    return pandas.DataFrame(columns, index=index)


def from_frame(frame: pandas.DataFrame, space: Space, goals: Goals) -> list[Any]:
    """(params, outputs) pairs, or only params if the frame has nothing but variables."""
    if (status := free_name("status", space.variables)) in frame:
        frame = frame[~frame[status].isin([STATUSES[OUTDATED]])]
    params: list[Params] = [{} for _ in range(len(frame))]
    column_names = space.column_names
    for name, variable in space.variables.items():
        elements = column_names[space.columns[name]]
        if name in frame:
            values = [_value(variable, cell) for cell in frame[name].tolist()]
        elif all(element in frame for element in elements):
            cells = frame[elements].to_numpy(dtype=object).tolist()
            values = [[_value(variable, cell) for cell in row] for row in cells]
        else:
            continue
        for point, value in zip(params, values):
            if value is not _ABSENT and not (isinstance(value, list) and _ABSENT in value):
                point[name] = value
    if set(frame.columns) <= {*space.variables, *column_names}:
        return params
    names = {name: free_name(name, column_names) for name in goals.names}
    if missing := [column for column in names.values() if column not in frame]:
        raise InputError(f"The data frame has no column {missing[0]!r}: only {list(frame)}.")
    outputs = [[None if _is_blank(x) else x for x in frame[name]] for name in names.values()]
    return [(point, dict(zip(names, row))) for point, *row in zip(params, *outputs)]


def _value(variable: Variable, cell: Any) -> Any:
    """A blank cell is the label None or NaN if there is one, else a variable switched off."""
    if not _is_blank(cell):
        return cell
    if not isinstance(variable, Labelled):
        return _ABSENT
    return next((blank for blank in (None, np.nan) if variable.find(blank) >= 0), _ABSENT)


def _variable_columns(history: History, rows: Array) -> list[Array]:
    outside = np.flatnonzero(np.isin(rows, list(history.outside)))
    columns = []
    for name, values in history.space.decode_arrays(history.points[rows]).items():
        variable = history.space.variables[name]
        if len(outside):
            values = values.astype(object)
            for at in outside:
                values[at] = history.outside[rows[at]].get(name)
        for column in values.reshape(len(rows), variable.width).T:
            is_number = len(outside) and not isinstance(variable, Labelled)
            columns.append(pandas.to_numeric(column) if is_number else column)
    return columns


def _is_blank(value: Any) -> bool:
    return pandas.isna(value) is True
