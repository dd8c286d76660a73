"""The search for the point that is worth most: mutations of the best, and gradient steps."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.methods.bayes import tuning
from mixdice.methods.bayes.candidates import Batch
from mixdice.models.regression.gp.quasi_newton import descend
from mixdice.space import neighbourhood, sampling

AcquisitionFunction = Callable[[Array], Array]

_STEP = 1e-6  # of the finite differences


class Pool:
    """The admitted points scored so far, best first."""

    def __init__(self, batch: Batch, acquisition: AcquisitionFunction) -> None:
        self._batch, self._acquisition = batch, acquisition
        self.points, self._scores = np.empty((0, len(batch.task.layout))), np.empty(0)

    def add(self, points: Array, rng: Generator) -> Array:
        """Returns those that were admitted, best first."""
        if not len(points):
            return points
        points = self._batch.sift(points, rng)
        own = self._acquisition(self._batch.task.inputs(points))
        scores = np.append(self._scores, own)
        order = np.argsort(-scores, kind="stable")
        self.points, self._scores = np.vstack([self.points, points])[order], scores[order]
        return points[np.argsort(-own)]


def scatter(
    batch: Batch, acquisition: AcquisitionFunction, leaders: Array, count: int, rng: Generator
) -> Pool:
    """Scores all of a small space; or else points near the leaders, and some anywhere."""
    layout, pool = batch.task.layout, Pool(batch, acquisition)
    if layout.combinations <= tuning.SCORED_WHOLE:
        pool.add(rng.permutation(np.vstack(list(sampling.every_point(layout)))), rng)
    else:
        near = neighbourhood.around(
            layout, leaders[: tuning.MAXIMIZER_LEADERS], tuning.MAXIMIZER_NEAR + count, rng
        )
        pool.add(np.vstack([near, layout.sample(tuning.MAXIMIZER_ANYWHERE + count, rng)]), rng)
    return pool


def walk(batch: Batch, acquisition: AcquisitionFunction, best: Array, rng: Generator) -> Pool:
    """Makes a few single changes to the best point, each the one that is then worth most."""
    layout, pool, point = batch.task.layout, Pool(batch, acquisition), best
    for _ in range(1 + rng.integers(tuning.CHANGES)):
        ranked = pool.add(
            neighbourhood.single_changes(layout, point, tuning.MOST_CHANGES_TRIED, rng), rng
        )
        # In a wide space, the best few may be made together.
        together = ranked[: len(layout) // tuning.COLUMNS_PER_CHANGE]
        for before, following in pairwise(together):
            np.copyto(following, before, where=following == point)
        pool.add(together[1:], rng)
        if not len(pool.points) or (pool.points[0] == point).all():
            break
        point = pool.points[0]
    if len(pool.points):
        pool.add(_polish(batch, acquisition, pool.points[0], layout.real, rng), rng)
    return pool


def climb(batch: Batch, acquisition: AcquisitionFunction, pool: Pool, rng: Generator) -> None:
    """Adds better points to the pool."""
    layout = batch.task.layout
    if layout.combinations <= tuning.SCORED_WHOLE or not len(pool.points):
        return
    # The reals follow the rounded levels. Under noise their last digits are worth nothing.
    twice = layout.ordinal.any() and not batch.task.noisy
    for columns in (~layout.nominal, layout.real)[: 1 + twice]:
        for _ in range(tuning.GENERATIONS):
            pool.add(
                neighbourhood.around(layout, pool.points[: tuning.PARENTS], tuning.CHILDREN, rng),
                rng,
            )
        pool.add(_polish(batch, acquisition, pool.points[0], columns, rng), rng)


def _polish(
    batch: Batch, acquisition: AcquisitionFunction, point: Array, columns: Array, rng: Generator
) -> Array:
    """Points on the way to the nearest peak over these columns, with levels taken as reals."""
    task, layout = batch.task, batch.task.layout
    free = rng.permutation(np.flatnonzero(columns & task.active(point[None])[0]))[
        : tuning.MOST_POLISHED
    ]
    if not len(free):
        return np.empty((0, len(layout)))
    start = task.inputs(point[None])[0]
    offsets = np.zeros((len(free) + 1, len(layout)))
    offsets[np.arange(1, len(free) + 1), free] = _STEP

    def cost(x: Array) -> tuple[float, Array]:
        inputs = start.copy()
        inputs[free] = x
        values = acquisition(inputs + offsets)  # one batch gives the value and the gradient
        return -values[0], (values[0] - values[1:]) / _STEP

    lower, upper = layout.to_unit(np.array([layout.lower, layout.upper]))[:, free]
    peak = descend(cost, start[free], (lower, upper), 0.05, tuning.POLISH_CALLS)
    # The peak itself may be known, or break a requirement.
    shares = np.array([1, 0.97, 0.9, 0.75, 0.5, 0.25])[:, None]
    points = np.tile(point, (len(shares), 1))
    points[:, free] = layout.select(free).from_unit(start[free] + shares * (peak - start[free]))
    return points
