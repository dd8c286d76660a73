"""The members that make local searches: from the best point, from beside it, and from afar."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Results, Task
from mixdice.methods.auto import tuning
from mixdice.methods.auto.members import Member
from mixdice.methods.trust_region.region import Region
from mixdice.methods.trust_region.run import LocalRun
from mixdice.space import neighbourhood


@dataclass(frozen=True)
class Refinement(Member):
    """Follows the best result down to its optimum, whoever found it."""

    run: LocalRun | None = None
    best: int = -1  # the best result that it knows

    @property
    def is_busy(self) -> bool:
        assert self.run
        steps = tuning.STEPS_AFTER_PROBES * (1 + len(self.run.region.columns) / 50)
        return self.run.forecast is None or 0 < self.run.steps <= steps

    def is_done_with(self, task: Task, best: int) -> bool:
        return best == self.best and self.is_over(task)

    def resumed(self, task: Task, best: int, rng: Generator) -> "Refinement":
        if self.run is not None and best == self.best:
            return Refinement(self.run.with_plan(task, rng), best)
        pool = task.known(task.trials - tuning.RECALLED).rows
        return Refinement(LocalRun.at(task, best, pool, tuning.FIRST_RADIUS, self.run, rng), best)

    def propose(self, task: Task, shared: int, count: int, rng: Generator) -> Proposal:
        assert self.run
        return self.run.propose(task, shared, count, rng)

    def update(self, task: Task, shared: int, results: Results, rng: Generator) -> "Refinement":
        assert self.run
        best = shared if shared in results.rows else self.best
        return Refinement(self.run.update(task, shared, results, rng), best)

    def generation_size(self, task: Task) -> int:
        return self.run.generation_size(task) if self.run else 1

    def is_over(self, task: Task) -> bool:
        return self.run is None or self.run.is_over(task)


@dataclass(frozen=True)
class Excursion(Member):
    """Evaluates another point, and searches from there for as long as it may beat the best.

    The note of such a start is -1, or for a neighbour -2 less the column in which it differs.
    """

    is_near: bool
    guide: LocalRun | None = None  # the search that found the best, whose models it begins with
    run: LocalRun | None = None
    lagging: int = 0  # steps in a row that were too small to catch up
    has_won: bool = False

    def resumed(self, task: Task, best: int, rng: Generator) -> Self:
        run = self.run.with_plan(task, rng) if self.run and not self.has_won else None
        return replace(self, run=None if run is None or run.is_over(task) else run, has_won=False)

    def propose(self, task: Task, shared: int, count: int, rng: Generator) -> Proposal:
        if self.run:
            return self.run.propose(task, shared, count, rng)
        if not self.is_near:
            return Proposal(task.layout.sample(count, rng), np.full((count, 1), -1.0))
        points, columns = _neighbours(task, task.points(shared), count, rng)
        return Proposal(points, -2.0 - columns[:, None])

    def update(self, task: Task, shared: int, results: Results, rng: Generator) -> Self:
        if self.run is None:
            starts = results[(results.notes[:, 0] < 0) & ~results.failed]
            run = self._run_from(task, starts[starts.order[:1]], rng) if len(starts) else None
            run = None if run is None or run.is_over(task) else run
            return replace(self, run=run, lagging=0, has_won=shared in results.rows)
        run = self.run.update(task, shared, results, rng)
        if shared in results.rows and shared >= task.trials - len(results) - task.width:
            return replace(self, run=run, has_won=True)
        is_new_step = run.is_step and run.forecast is not self.run.forecast
        lagging = self._lagging(task, run, shared) if is_new_step else self.lagging
        patience = tuning.NEIGHBOUR_PATIENCE if self.is_near else tuning.RESTART_PATIENCE
        is_over = run.is_over(task) or lagging >= patience
        return replace(self, run=None if is_over else run, lagging=lagging)

    def generation_size(self, task: Task) -> int:
        return self.run.generation_size(task) if self.run else 1

    def is_over(self, task: Task) -> bool:
        return self.has_won

    def _lagging(self, task: Task, run: LocalRun, best: int) -> int:
        """A step that is far too small counts twice."""
        lag, most = (
            run.lag(task, best),
            tuning.NEIGHBOUR_LAG if self.is_near else tuning.RESTART_LAG,
        )
        if lag > most or run.is_retracing(task, best):
            return self.lagging + 1 + (lag > most**2)
        return 0

    def _run_from(self, task: Task, start: Results, rng: Generator) -> LocalRun:
        row, column = int(start.rows[0]), int(-2 - start.notes[0, 0])
        if column < 0 or self.guide is None:
            return LocalRun.begin(
                task, Region.around(task, row, tuning.RESTART_RADIUS, rng), start.rows, rng
            )
        held = column if task.layout.discrete[column] else -1
        return self.guide.beside(task, row, held, tuning.JUMP_RADIUS, rng)


def _neighbours(task: Task, best: Array, count: int, rng: Generator) -> tuple[Array, Array]:
    """Points that differ from the best in one column, and those columns."""
    layout = task.layout
    moves = neighbourhood.count_moves(layout, np.where(layout.real, 1, 2))
    shares = moves * task.active(best[None])[0] + 1e-9
    columns = rng.choice(len(layout), 4 * count + 8, p=shares / shares.sum())
    points, units = np.tile(best, (len(columns), 1)), layout.to_unit(best)[columns]
    # A real goes anywhere, and more often to an end of its range.
    places = np.clip(rng.uniform(-0.2, 1.2, len(columns)), 0, 1)
    places = np.where(abs(places - units) < 0.05, (places + 0.5) % 1, places)
    at = np.arange(len(columns)), columns
    neighbourhood.change(layout, points, at, rng, neighbourhood.near_level, places - units)
    new_first = np.argsort(task.lookup(points) >= 0, kind="stable")[:count]
    return points[new_first], columns[new_first]
