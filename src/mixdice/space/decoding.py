"""From points to the user's values, a block of like variables at a time."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mixdice.models.arrays import Array
from mixdice.space.variables import Integer, Labelled, Number, Variable


@dataclass(frozen=True)
class _Block:
    names: list[str]
    places: Array  # of the names among all variables
    columns: Array | slice
    convert: Callable[[Array], Array]
    sized: bool


class Decoder:
    def __init__(self, variables: Mapping[str, Variable], columns: Mapping[str, slice]) -> None:
        self._template: dict[str, Any] = dict.fromkeys(variables)
        places = {name: place for place, name in enumerate(variables)}
        groups = defaultdict(list)
        for name, variable in variables.items():
            groups[_kind(variable) if variable.size is None else (name,)].append(name)
        self._blocks = []
        for names in groups.values():
            sized = variables[names[0]].size is not None
            self._blocks.append(
                _Block(
                    names,
                    np.array([places[name] for name in names]),
                    columns[names[0]] if sized else np.array([columns[n].start for n in names]),
                    converter([variables[name] for name in names]),
                    sized,
                )
            )

    def arrays(self, points: Array) -> dict[str, Array]:
        """One array per variable, batch axis first."""
        arrays = self._template.copy()
        for block in self._blocks:
            values = block.convert(points[:, block.columns])
            if block.sized:
                arrays[block.names[0]] = values
            else:
                arrays.update(zip(block.names, values.T))
        return arrays

    def dicts(self, points: Array) -> list[dict[str, Any]]:
        """One dict of plain Python values per point."""
        table = np.empty((len(points), len(self._template)), dtype=object)
        for block in self._blocks:
            values = block.convert(points[:, block.columns])
            if block.sized:
                table[:, block.places[0]] = np.fromiter(values, object, len(values))
            else:
                table[:, block.places] = values
        return [dict(zip(self._template, row)) for row in table.tolist()]


def converter(variables: list[Any]) -> Callable[[Array], Array]:
    """Turns columns of like variables into a new array of their values."""
    first = variables[0]
    if isinstance(first, Labelled):
        labels = [label for variable in variables for label in variable.labels]
        offsets = np.cumsum([0, *(variable.count for variable in variables[:-1])])
        return partial(_look_up, label_array(labels), offsets)
    if not first.count:
        return np.array
    low, step, high, scale = (
        np.array([getattr(variable, name) for variable in variables], dtype=float)
        for name in ("low", "spacing", "high", "decimal_scale")
    )
    if isinstance(first, Integer):
        return partial(_integers, low.astype(np.int64), step.astype(np.int64))
    if first.decimal_scale:
        low, step = np.rint(low * scale), np.rint(step * scale)
    return partial(_grid, low, step, np.maximum(scale, 1), high)


def label_array(labels: list[Any]) -> Array:
    """A plain array where that gives the very labels back, else an array of objects."""
    types = set(map(type, labels))
    if len(types) == 1 and types <= {bool, int, float, str}:
        plain = np.array(labels)
        if type(plain.item(0)) in types and plain.tolist() == labels:
            return plain
    return np.fromiter(labels, object, len(labels))


def _kind(variable: Variable) -> tuple[Any, ...]:
    if isinstance(variable, Labelled):
        return "labels", label_array(list(variable.labels)).dtype.kind
    assert isinstance(variable, Number)
    return type(variable), variable.count > 0, variable.count > 0 and variable.decimal_scale > 0


def _look_up(table: Array, offsets: Array, levels: Array) -> Array:
    return table[levels.astype(np.intp) + offsets]


def _integers(low: Array, step: Array, levels: Array) -> Array:
    return levels.astype(np.int64) * step + low


def _grid(low: Array, step: Array, scale: Array, high: Array, levels: Array) -> Array:
    # Dividing whole numbers gives 0.3, where 3 * 0.1 gives 0.30000000000000004.
    return np.minimum((levels * step + low) / scale, high)
