"""What a search by Gaussian process does with points: turn them into inputs, and vary them."""

import numpy as np
from numpy.random import Generator

from mixdice.models.arrays import Array
from mixdice.protocol import Task
from mixdice.space import Layout

_FEWEST_ALLOWED = 30  # of a set of candidates; a repair is slow


def to_inputs(task: Task, points: Array) -> Array:
    """Points as a kernel takes them. A variable that is switched off has one fixed value."""
    layout = task.layout
    inputs = np.where(layout.nominal, points, layout.to_unit(points))
    if not task.space.conditions.names:
        return inputs
    return np.where(task.active(points), inputs, np.where(layout.nominal, layout.levels, 0.5))


def mutate(layout: Layout, parents: Array, count: int, rng: Generator) -> Array:
    """Copies of the parents, mostly of the first, with few or many columns changed."""
    points = parents[(len(parents) * rng.random(count) ** 2).astype(int)]
    shape = points.shape
    changed = rng.random(shape) < rng.random((count, 1)) ** 3 * min(1, 20 / len(layout))
    changed[np.arange(count), rng.integers(len(layout), size=count)] = True
    steps = 0.5 * 0.02 ** rng.random((count, 1)) * rng.standard_normal(shape)
    moved = layout.from_unit(
        np.where(layout.nominal, rng.random(shape), layout.to_unit(points) + steps)
    )
    beside = np.clip(points + np.sign(steps), layout.lower, layout.upper)
    return np.where(changed, np.where(layout.discrete & (moved == points), beside, moved), points)


def obeying(task: Task, points: Array, rng: Generator) -> Array:
    """The points that obey `require`, after a repair of some if few do."""
    if not task.space.require:
        return points
    allowed = task.allowed(points)
    broken = points[~allowed][: max(0, _FEWEST_ALLOWED - np.count_nonzero(allowed))]
    return np.vstack([points[allowed], task.repair(broken, rng)])
