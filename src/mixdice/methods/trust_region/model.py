"""The models about a region's centre, and what they suggest: a step, or probes for the slopes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack

from mixdice._util.arrays import Array
from mixdice.engine import Task
from mixdice.methods.trust_region import subproblem, tuning
from mixdice.methods.trust_region.region import Region
from mixdice.methods.trust_region.scales import Merit, in_units, likeliest
from mixdice.methods.trust_region.subproblem import Walls
from mixdice.models.regression import taylor
from mixdice.trials import scoring


class Suggestion(NamedTuple):
    point: Array
    length: float  # as a share of the radius
    gain: float  # in merit
    merit: Merit
    hessian: Array  # of the Lagrangian
    variances: Array  # for the next fit
    is_limited: bool  # by a bounded output or a rule


def outputs_of(task: Task, rows: Array) -> Array:
    """The value, each bounded output, and the margin of each rule."""
    columns = [scoring.value(task.scores(rows)), task.bounded(rows)]
    if task.space.expressions and not task.is_part:
        columns.append(task.space.margins(task.points(rows))[:, : len(task.space.expressions)])
    return scoring.clipped(np.column_stack(columns))


class LocalModel:
    def __init__(self, task: Task, region: Region, pool: Array, variances: Array) -> None:
        self.task, self.region, self.movable = task, region, region.movable
        self.basis = region.basis(self.movable)
        steps, failed = region.steps(task, task.points(pool)), scoring.failed(task.scores(pool))
        squares = (steps * steps).sum(axis=1)
        nearest = np.argsort(squares)
        nearest = nearest[squares[nearest] > 1e-16]
        size = self.basis.shape[1] + 1
        most = max(
            min(tuning.POINTS * size * (size + 1) / 2 + 3, tuning.MOST_POINTS), tuning.SWEEPS * size
        )
        self.pool = np.append(pool[nearest[: 2 * int(most)]], region.centre)
        used = nearest[~failed[nearest]][: int(most)]
        # A step stays nearer to the centre than to any failure.
        near = failed & (squares < 4)
        self._failures = Walls(steps[near], squares[near] / 2)
        self._outputs = outputs_of(task, np.append(region.centre, pool[used]))
        self.design = taylor.Design(steps[used], region.axes(), variances) if len(used) else None
        self._slope_root = (
            1e5 * np.eye(len(self.basis)) if not self.design else self.design.slope_root
        )

    @property
    def doubt(self) -> float:
        """The largest variance of a slope along one of the region's axes."""
        return float(((self.basis.T @ self._slope_root) ** 2).sum(axis=1).max())

    def probes(self, level: float, length: float, most: int, rng: Generator) -> Array:
        """Points in the directions whose slopes have a variance above `level`, worst first."""
        task, region, movable, basis = self.task, self.region, self.movable, self.basis
        inside = basis.T @ self._slope_root
        if np.vdot(inside, inside) < level:
            return np.empty((0, len(task.layout)))
        length /= 1 + (basis.shape[1] / tuning.FINE_PROBES) ** 2
        # Bounds and levels bend the most doubtful directions, but never the variables' own.
        own = np.zeros(basis.T.shape)
        own[:, :-1] = region.whitener[movable]
        least = region.cells[movable] / region.radius
        own *= np.maximum(length / np.linalg.norm(own, axis=1), least)[:, None]
        variances, directions = np.linalg.eigh(inside @ inside.T)
        steps = np.vstack([own, length * (basis @ directions[:, variances > level]).T])
        steps *= np.sign(rng.random((len(steps), 1)) - 0.5)
        points = task.repair(region.points(task, np.vstack([steps, -steps])), rng)
        steps = region.steps(task, points)
        lengths = np.linalg.norm(steps, axis=1)
        usable = (lengths > 0) & (steps[:, -1] == 0) & (task.lookup(points) < 0)
        usable &= (steps @ self._failures.normals.T < self._failures.room).all(axis=1)
        doubts = steps @ self._slope_root * (usable / np.maximum(lengths, length))[:, None]
        if self.design:  # of two opposite probes, the one downhill
            slopes = self.design.slopes(self._outputs[1:, 0] - self._outputs[0, 0])
            doubts[steps @ slopes > 0] *= 0.9
        # Pivoting takes the most doubtful, then the most doubtful given that, and so on.
        covariance = doubts @ doubts.T
        if covariance.diagonal().max() <= level:
            return points[:0]
        _, order, rank, _ = lapack.dpstrf(covariance, tol=level)
        return points[order[: min(rank, most)] - 1]

    def step(self, rng: Generator) -> Suggestion:
        assert self.design
        task, region = self.task, self.region
        model, merit = self._fit(self.design)
        broken = float(merit.violation(np.zeros(len(merit.units))))
        # Aiming a little inside keeps the models' errors from leaving every step outside.
        inset = tuning.INSET * min(broken, 0.3) + 1e-4
        insets = np.minimum(inset, (merit.upper - merit.lower) / 2)
        walls = Walls(*map(np.concatenate, zip(region.bounds(task), self._failures)))
        problem = subproblem.Problem(model, merit.lower + insets, merit.upper - insets, walls)
        step, multipliers = subproblem.solve(problem, np.zeros(len(self.basis)), self.basis)
        price = max(tuning.PRICE * float(np.linalg.norm(multipliers[1:])), tuning.LEAST_PRICE)
        merit = replace(merit, price=price)
        points = region.points(task, step[None])
        if region.cells[self.movable].any():
            points = self._on_levels(problem, merit, step, rng)
        steps = region.steps(task, points)
        gains = price * broken - merit(model.values(steps))
        best = gains.argmax()
        return Suggestion(
            points[best],
            min(float(np.linalg.norm(steps[best])), 1.0),
            float(gains[best]),
            merit,
            model.hessian(multipliers),
            self.design.tuned(merit.rises(self._outputs[1:]) @ multipliers),
            bool(multipliers[1:].any()),
        )

    def _fit(self, design: taylor.Design) -> tuple[taylor.Taylor, Merit]:
        """Each output's unit is about what it changes by within the region."""
        scales, limits = likeliest(design, self._outputs), self.task.limits
        bent = scales(self._outputs)
        model = design.fit(bent[1:] - bent[0])
        changes = model.values(np.vstack([self.basis.T, -self.basis.T]))
        units = np.sqrt((changes * changes).sum(axis=0) / 2) + 1e-14 * np.ptp(bent, axis=0) + 1e-100
        ends = np.zeros((2, len(units)))
        ends[0], ends[:, 1 : 1 + limits.shape[1]] = -np.inf, limits
        ends = in_units(scales(scoring.clipped(ends)) - bent[0], units)
        return model.scaled(1 / units), Merit(scales, bent[0], units, *ends[:, 1:])

    def _on_levels(
        self, problem: subproblem.Problem, merit: Merit, step: Array, rng: Generator
    ) -> Array:
        """The best way to round the step, and no change of level, each with its best reals."""
        task, region = self.task, self.region
        cells = region.cells * self.movable / region.radius
        steps = np.tile(step, (tuning.ROUNDINGS, 1))
        steps[1:, :-1] += (rng.random((len(steps) - 1, len(cells))) - 0.5) * cells @ region.whitener
        points = region.points(task, steps)
        merits = merit(problem.model.values(region.steps(task, points)))
        points = points[np.lexsort((merits, task.lookup(points) >= 0))[:1]]
        if not (reals := self.movable & (region.cells == 0)).any():
            return points
        basis = region.basis(reals)
        origins = np.vstack([region.steps(task, points), np.zeros(len(step))])
        origins = origins[
            : 1 + (points != task.points(region.centre))[:, task.layout.discrete].any()
        ]
        origins -= origins @ basis @ basis.T
        return region.points(
            task, np.array([subproblem.solve(problem, x, basis).step for x in origins])
        )
