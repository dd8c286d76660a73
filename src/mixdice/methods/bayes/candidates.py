"""Which points may be proposed, and the space-filling design that comes before any model."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from mixdice._util.arrays import Array
from mixdice.engine import Task
from mixdice.methods.bayes import tuning
from mixdice.space import Layout, neighbourhood, sampling


class Batch:
    """The points of one proposal so far. `running` are the latest of those and the pending."""

    def __init__(self, task: Task) -> None:
        self.task, self.points = task, np.empty((0, len(task.layout)))
        self.running = task.pending()[-tuning.MOST_RUNNING :]
        self._keys: set[bytes] = set()

    def __len__(self) -> int:
        return len(self.points)

    def admits(self, points: Array) -> Array:
        """Whether each point is allowed, apart from those running, and new or else noisy."""
        admitted = self.task.allowed(points)
        if not self.task.noisy:
            admitted &= self.task.lookup(points) < 0
        if self._keys:
            admitted &= np.array(
                [key not in self._keys for key in self.task.region.keys(points)], bool
            )
        if len(self.running):
            inputs = (self.task.inputs(x) for x in (points, self.running))
            admitted &= cdist(*inputs, "chebyshev").min(axis=1) > tuning.APART
        return admitted

    def sift(self, points: Array, rng: Generator) -> Array:
        """The points that are admitted, after a repair of some if few are allowed."""
        points = self.task.obeying(points, rng)
        return points[self.admits(points)]

    def add(self, ranked: Array, count: int, rng: Generator) -> Array:
        """Adds the first `count` distinct points of those admitted, or any if there are none."""
        distinct = np.array(list(dict(zip(self.task.region.keys(ranked), ranked)).values())[:count])
        added = distinct if len(distinct) else self._last_resort(count, rng)
        self._keys.update(self.task.region.keys(added))
        self.points = np.vstack([self.points, added])
        self.running = np.vstack([self.running, added])[-tuning.MOST_RUNNING :]
        return added

    def _last_resort(self, count: int, rng: Generator) -> Array:
        space = self.task.space
        if not self.task.is_part:
            seen = self.task.history.index.keys() | self._keys
            if len(unseen := sampling.unseen(space, seen, count, self.task.anchor, rng)):
                return unseen
        return self.task.layout.sample(count, rng)


def extend_design(batch: Batch, earlier: Array, size: int, rng: Generator) -> None:
    """Grows the batch to `size` with points that fill the gaps which all others leave."""
    layout = batch.task.layout
    while len(batch) < size:
        if len(earlier) + len(batch) >= tuning.MOST_SPREAD:
            missing = size - len(batch)
            batch.add(batch.sift(layout.sample(missing, rng), rng), missing, rng)
            continue
        taken = layout.to_unit(np.vstack([earlier, batch.points]))
        points = layout.from_unit(_in_gaps(layout, taken, rng))
        points = batch.sift(layout.with_random_blocks(points, rng), rng)
        gaps = abs(layout.to_unit(points)[:, None] - taken)
        gaps = np.where(layout.nominal, gaps > 0, 2 * np.minimum(gaps, 1 - gaps))
        batch.add(points[np.argsort(-(gaps**2).sum(axis=2).min(axis=1, initial=np.inf))], 1, rng)


def design_around(batch: Batch, point: Array, size: int, rng: Generator) -> None:
    """Adds up to `size` points that differ from this one in few or many entries."""
    if size > 0:
        near = neighbourhood.around(batch.task.layout, point[None], 4 * size, rng)
        batch.add(batch.sift(near, rng), size, rng)


def _in_gaps(layout: Layout, taken: Array, rng: Generator) -> Array:
    """Unit points that use only the emptiest slices of each column, as a Latin hypercube does."""
    units = rng.random((tuning.TRIES, len(layout)))
    if not len(taken):
        return np.where(layout.nominal, units, 0.5)
    even = np.where(layout.real | layout.log, np.inf, layout.levels)
    slices = np.where(layout.nominal, even, np.minimum(even, len(taken) + 1)).astype(int)
    for column, count in enumerate(slices):
        used = np.bincount(np.clip(taken[:, column] * count, 0, count - 1).astype(int), None, count)
        emptiest = np.flatnonzero(used == used.min())
        units[:, column] += emptiest[rng.integers(len(emptiest), size=tuning.TRIES)]
    return units / slices
