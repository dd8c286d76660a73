"""Reals and ordered levels as unbounded coordinates, for the evolution strategies.

A sample is mirrored into the unit cube, and slows down near its faces: an optimum on a bound
becomes a smooth minimum, and there is no plateau outside to get lost on.
"""

from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Method, Results, Task
from mixdice.methods.common.describe import column_names, named_values
from mixdice.methods.common.warm_start import FIRST_SCALE, around_the_best
from mixdice.space import Layout

SMALLEST_SCALE = 1e-14  # in the unit cube, where doubles are 1e-16 apart
LARGEST_SCALE = 0.5  # wider, and the mirrored samples are uniform wherever the mean is
_BRAKE = 0.05  # the mirrors stand this far outside the faces
_PERIOD = 2 * (1 + 2 * _BRAKE)


def check_order(method: Method[Any], layout: Layout) -> None:
    if (layout.levels[layout.nominal] > 1).any():
        raise method.refuse("cannot search categorical or binary variables", f"{method.name}+umda")


def to_points(layout: Layout, samples: Array) -> Array:
    if samples.min() < _BRAKE or samples.max() > 1 - _BRAKE:
        folded = _mirror(samples)
        low, high = np.maximum(_BRAKE - folded, 0), np.maximum(folded - (1 - _BRAKE), 0)
        samples = folded + (low * low - high * high) / (4 * _BRAKE)
    return layout.from_unit(samples)


def to_samples(layout: Layout, points: Array) -> Array:
    """The inverse of `to_points`, between the nearest mirrors."""
    unit = np.clip(layout.to_unit(points), 0, 1)
    depth = np.minimum(unit, 1 - unit)
    depth = np.where(depth < _BRAKE, 2 * np.sqrt(_BRAKE * depth) - _BRAKE, depth)
    return np.where(unit < 0.5, depth, 1 - depth)


def orientation(samples: Array) -> Array:
    """-1 where a sample lies in a mirror image of the cube, else 1."""
    return np.where((samples + _BRAKE) % _PERIOD > _PERIOD / 2, -1.0, 1.0)


def first_guess(task: Task, warm: Results, rng: Generator) -> tuple[Array, Array]:
    """A mean and scales: around the best earlier results, else the centre, later anywhere."""
    n = len(task.layout)
    if not len(warm):
        mean = rng.uniform(0.1, 0.9, n) if task.restarts else np.full(n, 0.5)
        return mean, np.full(n, FIRST_SCALE)
    return around_the_best(warm, partial(to_samples, task.layout))


def least_scales(task: Task, mean: Array) -> Array | float:
    """The scales at which every discrete column still reaches its next level now and then."""
    layout = task.layout
    if not layout.discrete.any():
        return 0.0
    level = to_points(layout, mean)
    edges = to_samples(layout, np.array([level - 0.5, level + 0.5]))
    gaps = np.abs(edges - _mirror(mean))
    gaps[np.array([level == layout.lower, level == layout.upper])] = np.inf
    quantile = -NormalDist().inv_cdf(straying_chance(task) / 2)
    return np.where(layout.levels > 1, gaps.min(axis=0) / quantile, 0.0)


def straying_chance(task: Task) -> float:
    """How often a discrete column may leave its level, if 73% of the points are to keep all.

    Those points let the reals converge (Hamano et al. 2025).
    """
    return 1 - 0.73 ** (1 / np.count_nonzero(task.space.layout.discrete))


def is_resolved(layout: Layout, scales: Array) -> bool:
    """Whether there are reals, and no digit of them is left to find."""
    reals = scales[layout.real]
    return bool(len(reals) and reals.max() < SMALLEST_SCALE)


def describe(task: Task, mean: Array, scales: Array) -> dict[str, Any]:
    """The centre in the user's units, and each standard deviation as a share of the range."""
    return {
        "centre": named_values(task, to_points(task.layout, mean)),
        "spread": dict(zip(column_names(task), scales.tolist())),
    }


def _mirror(samples: Array) -> Array:
    # Written so that a sample between the nearest mirrors keeps every digit.
    near = samples - _PERIOD * np.floor((samples + _BRAKE) / _PERIOD)
    return np.minimum(near, 2 * (1 + _BRAKE) - near)
