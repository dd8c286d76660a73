"""From the user's values to points, including values that the space does not hold."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import InputError, located, nearest
from mixdice.space.labels import Labelled
from mixdice.space.space import Space
from mixdice.space.variables import NEAR, Variable


class Encoded(NamedTuple):
    points: Array  # the nearest legal points
    distances: Array  # per column, as a share of its range: 0 if exact, inf for an unknown label

    @property
    def exact(self) -> Array:
        return self.distances.max(axis=1) == 0

    @property
    def near(self) -> Array:
        return self.distances.max(axis=1) <= NEAR


def encode(space: Space, params: Sequence[Mapping[str, Any]], *, strict: bool = True) -> Encoded:
    """Encodes dicts. An unknown label is an error if `strict`."""
    for row in params:
        if not isinstance(row, Mapping):
            raise InputError(f"Expected a dict of variables' values, got {row!r}.")
        for name in row.keys() - space.variables.keys():
            raise InputError(f"{name!r} is not a variable. {nearest(name, space.variables)}")
    shape = len(params), len(space.layout)
    points = np.tile(space.layout.centre, (len(params), 1))
    distances = np.zeros(shape)
    # A switch with a value that the space lacks, such as a retired label, switches nothing on.
    switches = np.zeros(shape)
    # Parents come first, so that `active` sees their values.
    for name in space.conditions.order:
        variable, columns = space.variables[name], space.columns[name]
        rows = np.flatnonzero(space.conditions.active(name, switches))
        with located(f"Variable {name!r}"):
            values = given_values(variable, name, [params[row] for row in rows.tolist()])
            codes, off = variable.encode(values, strict=strict)
        points[rows, columns] = codes.reshape(-1, variable.width)
        distances[rows, columns] = off.reshape(-1, variable.width)
        if name in space.conditions.switches:
            switches[rows, columns.start] = np.where(off, np.nan, codes)
    return Encoded(points, distances)


def translate(old: Space, new: Space, points: Array) -> Encoded:
    """Encodes points of another space. Raises if the two cannot be reconciled."""
    translated = np.tile(new.layout.centre, (len(points), 1))
    distances = np.zeros(translated.shape)
    for name in old.variables.keys() - new.variables.keys():
        # Dropping a variable is sound only where it went with a retired choice.
        if not old.variables[name].when:
            raise InputError(f"its trials have a variable {name!r}, which the space lacks.")
        distances[old.conditions.active(name, points)] = np.inf
    for name in new.conditions.order:
        variable, columns = new.variables[name], new.columns[name]
        active = new.conditions.active(name, translated)
        had = old.conditions.active(name, points) if name in old.variables else active & False
        if (active & ~had & np.isfinite(distances).all(axis=1)).any():
            raise InputError(f"its trials have no value for the variable {name!r}.")
        if name in old.variables:
            codes, off = _translate(
                name, old.variables[name], variable, points[:, old.columns[name]]
            )
            translated[:, columns] = codes
            distances[had, columns] = np.maximum(distances[had, columns], off[had])
            distances[had & ~active, columns] = np.inf
    return Encoded(translated, distances)


def _translate(name: str, old: Variable, new: Variable, codes: Array) -> tuple[Array, Array]:
    if old.size != new.size:
        raise InputError(f"the variable {name!r} had size {old.size}, and now has {new.size}.")
    with located(f"the variable {name!r} changed its kind"):
        if not isinstance(old, Labelled) and not isinstance(new, Labelled):
            return new.encode(old.decode(codes), strict=False)
        used, inverse = np.unique(codes, return_inverse=True)
        levels, off = new.encode(old.decode(used).tolist(), strict=False)
    if isinstance(new, Labelled) and not isinstance(old, Labelled) and np.isinf(off).all():
        raise InputError(f"the variable {name!r} held numbers, and now holds labels.")
    return levels[inverse].reshape(codes.shape), off[inverse].reshape(codes.shape)


def given_values(variable: Variable, name: str, params: Sequence[Mapping[str, Any]]) -> list[Any]:
    """A variable's values in all points, with arrays laid end to end."""
    try:
        values = [point[name] for point in params]
    except KeyError:
        raise InputError("its value is missing.") from None
    if variable.size is None:
        return values
    arrays = [value.tolist() if isinstance(value, np.ndarray) else value for value in values]
    for array in arrays:
        if not isinstance(array, list | tuple) or len(array) != variable.size:
            raise InputError(f"expected {variable.size} values, got {array!r}.")
    return [element for array in arrays for element in array]
