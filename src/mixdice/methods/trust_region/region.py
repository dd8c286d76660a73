"""The trust region: an ellipsoid about one result, over some of the ordered columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import State, Task
from mixdice.methods.trust_region import tuning
from mixdice.methods.trust_region.subproblem import Walls


@dataclass(frozen=True)
class Region(State):
    """A step is a row in units in which the region is the unit ball.

    Its last entry says whether the point differs from the centre in any other column.
    """

    centre: int  # a row of the history
    columns: Array
    whitener: Array  # from the unit cube to steps, at a radius of 1
    colourer: Array  # its inverse
    radius: float
    cells: Array  # the width of the centre's level in each column; 0 for a real
    held: int = -1  # a column that must keep its level

    @staticmethod
    def around(task: Task, row: int, radius: float, rng: Generator) -> "Region":
        """A ball, whose `radius` is the typical change of each column in a step to its edge."""
        columns = np.flatnonzero(~task.layout.nominal & task.active(task.points(row)[None])[0])
        columns = np.sort(rng.permutation(columns)[: tuning.MOST_COLUMNS])
        eye, radius = np.eye(len(columns)), radius * len(columns) ** 0.5
        return Region(row, columns, eye, eye, radius, _cells(task, row)[columns])

    def moved(self, task: Task, row: int, radius: float) -> "Region":
        cells = _cells(task, row)[self.columns] if self.cells.any() else self.cells
        return replace(self, centre=row, radius=radius, cells=cells)

    def within(self, extent: float) -> "Region":
        """Small enough to reach no further than this along any column."""
        return replace(self, radius=self.radius * min(1, extent / self.extents.max(initial=extent)))

    @cached_property
    def movable(self) -> Array:
        """The reals, and the levels that have a neighbour within reach."""
        return (self.cells < tuning.REACH * self.extents) & (self.columns != self.held)

    @cached_property
    def extents(self) -> Array:
        """How far it reaches along each column, in the unit cube."""
        return self.radius * np.sqrt((self.colourer**2).sum(axis=0))

    def steps(self, task: Task, points: Array) -> Array:
        inputs = task.inputs(np.vstack([task.points(self.centre), points]))
        gaps = inputs[1:] - inputs[0]
        steps = np.empty((len(points), len(self.columns) + 1))
        steps[:, :-1] = gaps[:, self.columns] @ self.whitener / self.radius
        gaps[:, self.columns] = 0
        steps[:, -1] = tuning.OTHER * gaps.any(axis=1)
        return steps

    def points(self, task: Task, steps: Array) -> Array:
        """Legal points, in which all but the movable columns stay exactly as they are."""
        layout, centre, movable = task.layout, task.points(self.centre), self.movable
        units, columns = np.tile(layout.to_unit(centre), (len(steps), 1)), self.columns[movable]
        units[:, columns] += self.radius * steps[:, :-1] @ self.colourer[:, movable]
        # The solver leaves a step a hair short of a bound.
        hair = 1e-6 * self.extents[movable]
        own = units[:, columns]
        units[:, columns] = np.where(own < hair, -1, np.where(own > 1 - hair, 2, own))
        points = np.tile(centre, (len(steps), 1))
        points[:, columns] = layout.from_unit(units)[:, columns]
        return points

    def basis(self, movable: Array) -> Array:
        """Orthonormal columns that span the steps which change only these."""
        basis = np.eye(len(self.columns) + 1, int(movable.sum()))
        if not movable.all():
            basis[:-1] = np.linalg.qr(self.whitener[movable].T)[0]
        return basis

    def axes(self) -> Array:
        """From a step to the columns' own axes, each in units of its step to the edge."""
        axes = np.zeros((len(self.columns) + 1, len(self.columns)))
        axes[:-1] = self.colourer / np.linalg.norm(self.colourer, axis=0)
        return axes

    def bounds(self, task: Task) -> Walls:
        layout, movable, columns = task.layout, self.movable, self.columns[self.movable]
        ends = np.array([layout.lower, task.points(self.centre), layout.upper])
        normals = np.zeros((len(columns), len(self.columns) + 1))
        normals[:, :-1] = self.radius * self.colourer[:, movable].T
        room = np.diff(layout.to_unit(ends)[:, columns], axis=0)
        return Walls(np.vstack([-normals, normals]), room.ravel())

    def reshaped(self, hessian: Array, basis: Array, rate: float) -> "Region":
        """Narrower where the curvature is high, and wider where it is low, at the same volume."""
        curvatures, directions = np.linalg.eigh(basis.T @ hessian @ basis)
        directions = (basis @ directions)[:-1]
        curvatures = abs(curvatures) + tuning.LINEAR
        # No axis grows past the cube.
        lengths = ((self.radius * directions.T @ self.colourer) ** 2).sum(axis=1)
        logs = np.log(curvatures + np.median(curvatures) * (tuning.FLOOR + lengths))
        factors = np.exp(rate / 2 * (logs - logs.mean()))
        whitener = self.whitener + (self.whitener @ directions * (factors - 1)) @ directions.T
        colourer = self.colourer + (directions * (1 / factors - 1)) @ (directions.T @ self.colourer)
        return replace(self, whitener=whitener, colourer=colourer)


def _cells(task: Task, row: int) -> Array:
    layout = task.layout
    low, high = layout.to_unit(task.points(row) + np.outer([-0.5, 0.5], layout.discrete))
    return high - low
