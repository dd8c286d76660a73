"""Changes of one variable of the best point, which find what a narrow Gaussian no longer tries."""

import numpy as np
from numpy.random import Generator

from mixdice.models.arrays import Array
from mixdice.models.mutation import other_levels
from mixdice.protocol import Task
from mixdice.space import Layout


def patience(layout: Layout) -> int:
    """How many moves in a row may fail."""
    return int(1.2 * _neighbours(layout).sum()) + 1


def propose(task: Task, best: Array, optima: Array, count: int, rng: Generator) -> Array:
    """`optima` are the points at which earlier descents ended."""
    layout, rows = task.layout, np.arange(4 * count)
    shares = _neighbours(layout) + 1e-9
    columns = rng.choice(len(layout), len(rows), p=shares / shares.sum())
    points = np.tile(best, (len(rows), 1))
    real = layout.real[columns]
    unit = layout.to_unit(points[real])
    at = np.arange(len(unit)), columns[real]
    unit[at] = _jumps(layout, layout.to_unit(best), layout.to_unit(optima), columns[real], rng)
    points[rows[real], columns[real]] = layout.from_unit(unit)[at]
    changed = columns[~real]
    points[rows[~real], changed] = other_levels(
        best[changed], layout.levels[changed], layout.nominal[changed], rng
    )
    return points[np.argsort(task.lookup(points) >= 0, kind="stable")[:count]]


def _neighbours(layout: Layout) -> Array:
    """For each column, how many moves are worth a try."""
    return np.where(layout.nominal, layout.levels - 1, np.where(layout.real, 3, 2))


def _jumps(layout: Layout, best: Array, optima: Array, columns: Array, rng: Generator) -> Array:
    """New places in the unit interval. The steps between local optima tend to lead to others."""
    count = len(columns)
    kind, size, anywhere = rng.random((3, count))
    signs = rng.choice([-1.0, 1.0], count)
    lenders = np.where(kind < 0.5, columns, rng.permutation(columns))
    steps = optima[rng.integers(len(optima), size=count), lenders] - best[lenders]
    steps = np.where(kind < 0.35, steps, signs * steps)
    steps = np.where(np.abs(steps) > 1e-3, steps, signs * 0.03 * (0.5 / 0.03) ** size)
    places = best[columns] + steps
    return np.where((places < 0) | (places > 1), anywhere, places)
