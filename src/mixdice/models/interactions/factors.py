"""A sum of small tables over discrete variables, and compiled searches on it.

Arrays with an entry for each level of each variable are flat: variable `j` owns the slots from
`first[j]` up to `first[j + 1]`.
"""

from collections.abc import Callable, Sequence
from pickle import UnpicklingError
from typing import Any, TypeVar

import numpy as np
from numba import njit, types

from mixdice._util.arrays import Array

# members, strides, offsets, cells, starts, touching: see `assemble`
Factors = tuple[Array, Array, Array, Array, Array, Array]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(*signature: Any, **options: Any) -> Callable[[_Function], _Function]:
    """numba's `njit`, cached on disk where that works, and with the function's own type."""

    def compile(function: _Function) -> _Function:
        try:
            # Without a signature it would be compiled and saved at some later call, unguarded.
            return njit(*signature, cache=bool(signature), **options)(function)
        except (RuntimeError, OSError, EOFError, UnpicklingError):
            # No folder can be written, the disk is full, or a cached file was cut short.
            return njit(*signature, **options)(function)

    return compile


def given(kind: types.Type, dimensions: int = 1) -> types.Array:
    """An argument that is only read. Declaring it saves compiling once more for frozen arrays."""
    return types.Array(kind, dimensions, "C", readonly=True)


INTS, FLOATS = given(types.int64), given(types.float64)
FACTORS = types.Tuple((given(types.int64, 2), given(types.int64, 2), INTS, FLOATS, INTS, INTS))


def assemble(levels: Array, groups: Sequence[tuple[Array, Array]]) -> Factors:
    """From (members, tables) with a row for each factor; tables are flat, in C order.

    Members are padded with -1. `touching[starts[j]:starts[j + 1]]` are the factors with `j`.
    """
    order = max((members.shape[1] for members, _ in groups), default=1)
    padded = [
        np.pad(members, ((0, 0), (0, order - members.shape[1])), constant_values=-1)
        for members, _ in groups
    ]
    members = np.concatenate([np.empty((0, order), dtype=np.int64), *padded])
    sizes = np.where(members < 0, 1, levels[members])
    spans = np.cumprod(sizes[:, ::-1], axis=1)[:, ::-1]
    factors, places = np.nonzero(members >= 0)
    variables = members[factors, places]
    return (
        members,
        np.ascontiguousarray(spans // sizes),
        np.cumsum(spans[:, 0]) - spans[:, 0],
        np.concatenate([np.empty(0), *(tables.ravel() for _, tables in groups)]),
        np.append(0, np.cumsum(np.bincount(variables, minlength=len(levels)))),
        factors[np.argsort(variables, kind="stable")],
    )


def shared_sizes(factors: Factors, levels: Array) -> Array:
    """For each pair of variables, the root mean square of the tables that have both."""
    members, _, offsets, cells, _, _ = factors
    sizes = np.zeros((len(levels) + 1, len(levels) + 1))  # the last is for the padding
    if len(members):
        squares = np.add.reduceat(cells**2, offsets) / np.diff(offsets, append=len(cells))
        np.add.at(sizes, (members[:, :, None], members[:, None]), squares[:, None, None])
    np.fill_diagonal(sizes, 0)
    return np.sqrt(sizes[:-1, :-1])


@compiled(inline="always")
def _cell(members: Array, strides: Array, offsets: Array, factor: int, point: Array) -> int:
    cell = offsets[factor]
    for place in range(members.shape[1]):
        if members[factor, place] >= 0:
            cell += strides[factor, place] * point[members[factor, place]]
    return cell


@compiled((FACTORS, INTS, types.int64, types.int64))
def effect(factors: Factors, point: Array, column: int, level: int) -> float:
    """How much the sum changes if one variable goes to another level."""
    members, strides, offsets, cells, starts, touching = factors
    change = 0.0
    for factor in touching[starts[column] : starts[column + 1]]:
        cell = _cell(members, strides, offsets, factor, point)
        for place in range(members.shape[1]):
            if members[factor, place] == column:
                step = strides[factor, place] * (level - point[column])
                change += cells[cell + step] - cells[cell]
    return change


@compiled((FACTORS, INTS, INTS))
def energies(factors: Factors, first: Array, point: Array) -> Array:
    """For each slot, the sum with that one variable at that level, up to a constant of its own."""
    members, strides, offsets, cells, _, _ = factors
    slots = np.zeros(first[-1])
    for factor in range(len(members)):
        cell = _cell(members, strides, offsets, factor, point)
        for place in range(members.shape[1]):
            column, stride = members[factor, place], strides[factor, place]
            if column >= 0:
                for level in range(first[column + 1] - first[column]):
                    slots[first[column] + level] += cells[cell + stride * (level - point[column])]
    return slots


@compiled((FACTORS, INTS, types.int64[::1], types.float64[::1], types.int64, types.int64))
def move(factors: Factors, first: Array, point: Array, slots: Array, moved: int, to: int) -> None:
    """Sets `point[moved] = to`, and brings its `energies` up to date."""
    members, strides, offsets, cells, starts, touching = factors
    for factor in touching[starts[moved] : starts[moved + 1]]:
        cell, shift = _cell(members, strides, offsets, factor, point), 0
        for place in range(members.shape[1]):
            if members[factor, place] == moved:
                shift = strides[factor, place] * (to - point[moved])
        for place in range(members.shape[1]):
            column, stride = members[factor, place], strides[factor, place]
            if column >= 0 and column != moved:
                for level in range(first[column + 1] - first[column]):
                    old = cell + stride * (level - point[column])
                    slots[first[column] + level] += cells[old + shift] - cells[old]
    point[moved] = to


@compiled((FACTORS, INTS, types.int64[::1], FLOATS, types.int64))
def _anneal(factors: Factors, first: Array, point: Array, temperatures: Array, seed: int) -> float:
    """A Metropolis sweep at each temperature. Moves `point`, and gives the change of the sum."""
    np.random.seed(seed)  # noqa: NPY002 (numba has a generator of its own)
    slots, starts = energies(factors, first, point), factors[4]
    total = 0.0
    for temperature in temperatures:
        for column in range(len(point)):
            if starts[column] == starts[column + 1]:
                continue
            levels = first[column + 1] - first[column]
            for step in range(1, levels):
                level = (point[column] + step) % levels
                change = slots[first[column] + level] - slots[first[column] + point[column]]
                if change > 12 * temperature:
                    continue
                if change <= temperature * np.random.exponential():  # noqa: NPY002
                    move(factors, first, point, slots, column, level)
                    total += change
                    break
    return total


def minimize(
    factors: Factors, first: Array, start: Array, lengths: Sequence[int], rng: np.random.Generator
) -> Array:
    """The ends of annealings of these many sweeps, lowest first.

    Their temperatures come from the costs of leaving the minimum that is nearest `start`.
    """
    quench, start = np.zeros(8), start.copy()
    _anneal(factors, first, start, quench, 0)
    slots = energies(factors, first, start)
    costs = slots - np.repeat(slots[first[:-1] + start], np.diff(first))
    costs = np.minimum.reduceat(np.where(costs > 1e-3 * costs.max(), costs, np.inf), first[:-1])
    costs = costs[np.isfinite(costs)]
    if not len(costs):
        return start[None]
    low, high = np.quantile(costs, [0.15, 0.6])
    points, changes = np.tile(start, (len(lengths), 1)), []
    for point, length in zip(points, lengths):
        cooling = np.geomspace(high * rng.uniform(0.5, 1.5), low / 5, length)
        temperatures = np.concatenate([[5 * high] * 2, cooling, quench])
        changes.append(_anneal(factors, first, point, temperatures, int(rng.integers(2**31))))
    return points[np.argsort(changes)]
