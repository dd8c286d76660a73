"""The trials as the input of a model: a well spread choice of them, on a grid."""

from typing import NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.models.regression import anova
from mixdice.space import Layout, Space, features
from mixdice.space.neighbourhood import count_moves
from mixdice.study.result import Result

_MOST_TRIALS, _MOST_VALUES = 4000, 10_000_000
_GRID = 128
_BEYOND = 0.3


class Design(NamedTuple):
    grids: list[Array]  # for each column, the point at each of its levels
    bases: list[anova.Basis]
    levels: Array  # (trials, columns); -1 where a variable is switched off


def spread_out(result: Result, rows: Array) -> Array:
    """Trials far from each other, so that the crowd around an optimum counts as a few."""
    layout = result.space.layout
    rows = _shortlist(result, rows, max(10, min(_MOST_TRIALS, _MOST_VALUES // len(layout))))
    # About half the distance between neighbours among as many uniform points, squared.
    near = len(layout) / 60 * len(rows) ** (-2 / len(layout))
    least = max(50, 5 * count_moves(layout, 2).sum())
    kept: list[int] = []
    for farthest, gap in features.farthest_first(_coordinates(result, rows)):
        if len(kept) >= least and gap < near and not result.noisy:
            break
        kept.append(farthest)
    return rows[np.sort(kept)]


def _shortlist(result: Result, rows: Array, most: int) -> Array:
    """Early trials, an even choice of all, and those from whenever the search took long steps."""
    if len(rows) <= most:
        return rows
    early = np.geomspace(1, len(rows), most // 2).astype(int) - 1
    evenly = np.linspace(0, len(rows) - 1, most // 4).astype(int)
    steps = np.concatenate(
        [
            abs(np.diff(_coordinates(result, rows[start : start + most + 1]), axis=0)).sum(axis=1)
            for start in range(0, len(rows), most)
        ]
    )
    steps = np.r_[0, steps]
    steps[early] = steps[evenly] = np.inf
    return rows[np.sort(np.argsort(-steps)[:most])]


def _coordinates(result: Result, rows: Array) -> Array:
    return features.coordinates(result.space, result.history.points[rows].astype(float))


def tabulate(space: Space, points: Array) -> Design:
    layout, active = space.layout, space.conditions.mask(points)
    degree = int(np.clip(600 // len(layout), 2, 8))
    grids, bases, levels = [], [], np.full(points.shape, -1)
    for column, (seen, on) in enumerate(zip(points.T, active.T)):
        if layout.nominal[column] or not on.any() or not np.ptp(seen[on]):
            grid, counts = np.unique(seen[on], return_counts=True)
            basis = anova.Basis.indicators(counts)
        else:
            grid, basis = _ordered(layout.select(np.array([column])), seen[on], degree)
        levels[on, column] = np.searchsorted(grid[:-1] / 2 + grid[1:] / 2, seen[on])
        grids.append(grid)
        bases.append(basis)
    return Design(grids, bases, levels)


def _ordered(column: Layout, seen: Array, degree: int) -> tuple[Array, anova.Basis]:
    """A grid over little more than the trials cover: a polynomial says nothing far beyond."""
    half = column.discrete / 2
    low, high = column.to_unit(np.array([seen.min() - half, seen.max() + half]))[:, 0]
    low, high = np.clip([low, high] + _BEYOND * (high - low) * np.array([-1, 1]), 0, 1)
    places = (np.arange(_GRID) + 0.5) / _GRID
    cells = column.from_unit((low + (high - low) * places)[:, None])[:, 0]
    grid, level, counts = np.unique(cells, return_inverse=True, return_counts=True)
    degree = min(degree, len(np.unique(seen)) - 1)
    return grid, anova.Basis.polynomials(
        np.bincount(level, places) / counts, counts / _GRID, degree
    )
