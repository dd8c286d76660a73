"""Variables that exist only while others have certain values (`when=`)."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import InputError, located, nearest
from mixdice.space.labels import Labelled
from mixdice.space.variables import Variable

_MOST_VALUES = 1_000_000


class Conditions:
    def __init__(self, variables: Mapping[str, Variable], columns: Mapping[str, slice]) -> None:
        self._columns = columns
        self._parents: dict[str, dict[str, Array]] = {}
        for name, variable in variables.items():
            for parent, values in (variable.when or {}).items():
                with located(f"Variable {name!r}, when {parent!r}"):
                    levels = _levels(variables, parent, values)
                self._parents.setdefault(name, {})[parent] = levels
        try:
            graph = {name: list(self._parents.get(name, ())) for name in variables}
            self.order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            raise InputError(f"Conditions form a circle: {' -> '.join(error.args[1])}.") from None
        self.names = list(self._parents)
        self.switches = {parent for parents in self._parents.values() for parent in parents}

    def active(self, name: str, points: Array) -> Array:
        """For each point, whether the variable exists there."""
        active = np.ones(len(points), dtype=bool)
        for parent, levels in self._parents.get(name, {}).items():
            active &= (points[:, self._columns[parent]] == levels).any(axis=1)
            active &= self.active(parent, points)
        return active

    def mask(self, points: Array) -> Array:
        """For each point and column, whether it exists there."""
        mask = np.ones(points.shape, dtype=bool)
        for name in self.names:
            mask[:, self._columns[name]] = self.active(name, points)[:, None]
        return mask


def _levels(variables: Mapping[str, Variable], name: str, values: Any) -> Array:
    if name not in variables:
        raise InputError(f"there is no such variable. {nearest(name, variables)}")
    parent = variables[name]
    if not parent.count or parent.size is not None:
        raise InputError("a condition needs a single variable with levels, not a real or an array.")
    is_label = isinstance(parent, Labelled) and parent.find(values) >= 0
    several = isinstance(values, list) or (isinstance(values, tuple | set | range) and not is_label)
    values = list(islice(values, _MOST_VALUES + 1)) if several else [values]
    if not values:
        raise InputError("the list of values is empty.")
    if len(values) > _MOST_VALUES:
        raise InputError(f"a condition lists at most {_MOST_VALUES:,} values.")
    levels, off = parent.encode(values, strict=True)
    if off.any():
        raise InputError(f"it never has the value {values[int(off.argmax())]!r}.")
    return levels
