"""From points to the user's values, a group of like variables at a time."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.space.variables import Variable


@dataclass(frozen=True)
class _Group:
    names: list[str]
    places: Array  # of the names among all variables
    columns: Array | slice
    convert: Callable[[Array], Array]
    sized: bool


class Decoder:
    def __init__(self, variables: Mapping[str, Variable], columns: Mapping[str, slice]) -> None:
        self._template: dict[str, Any] = dict.fromkeys(variables)
        places = {name: place for place, name in enumerate(variables)}
        alike: dict[Any, list[str]] = defaultdict(list)
        for name, variable in variables.items():
            alike[variable.group if variable.size is None else (name,)].append(name)
        self._groups = []
        for names in alike.values():
            sized = variables[names[0]].size is not None
            self._groups.append(
                _Group(
                    names,
                    np.array([places[name] for name in names]),
                    columns[names[0]] if sized else np.array([columns[n].start for n in names]),
                    variables[names[0]].decoder([variables[name] for name in names]),
                    sized,
                )
            )

    def arrays(self, points: Array) -> dict[str, Array]:
        """One array per variable, batch axis first."""
        arrays = self._template.copy()
        for group in self._groups:
            values = group.convert(points[:, group.columns])
            if group.sized:
                arrays[group.names[0]] = values
            else:
                arrays.update(zip(group.names, values.T))
        return arrays

    def dicts(self, points: Array) -> list[dict[str, Any]]:
        """One dict of plain Python values per point."""
        table = np.empty((len(points), len(self._template)), dtype=object)
        for group in self._groups:
            values = group.convert(points[:, group.columns])
            if group.sized:
                table[:, group.places[0]] = np.fromiter(values, object, len(values))
            else:
                table[:, group.places] = values
        return [dict(zip(self._template, row)) for row in table.tolist()]
