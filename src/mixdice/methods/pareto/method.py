"""Several objectives: an archive spread along the front, and children screened by a forecast."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.methods.pareto import tuning
from mixdice.methods.pareto.breeding import breed
from mixdice.models import fronts
from mixdice.models.regression.kernel_ridge import KernelRidge
from mixdice.space.neighbourhood import favourites
from mixdice.trials import scoring

_INFEASIBLE_GAP = -1e6  # in widths of the front: behind any feasible candidate


@dataclass(frozen=True)
class ParetoState(State):
    """Rows of the history."""

    archive: Array  # every prefix is spread along the front; infeasible points come last
    recent: Array


@dataclass(frozen=True)
class Pareto(Method[ParetoState]):
    """Breeds from points spread along the front, and evaluates those forecast to fill its gaps."""

    works_by_moves = True

    def start(self, task: Task, warm: Results, rng: Generator) -> ParetoState:
        return ParetoState(_survivors(warm), warm.rows[: tuning.FITTED_RECENT])

    def propose(self, task: Task, state: ParetoState, count: int, rng: Generator) -> Proposal:
        if not len(state.archive):
            return Proposal(task.layout.sample(count, rng))
        archive = task.results(state.archive)
        values = scoring.clipped(archive.objectives)
        frame = fronts.frame(values, archive.feasible)
        front = _Front(task, archive, frame, fronts.scale(values, *frame))
        children = front.children(count, rng)
        if len(archive) < tuning.GENERATION // 4:  # too few to learn from, or to mate
            children[1::2] = task.layout.sample(count // 2, rng)
        elif len(task.layout) <= tuning.MOST_SCREENED_COLUMNS:
            wanted = min(int(tuning.SCREENED_SHARE * count + rng.random()), tuning.MOST_SCREENED)
            fitted = task.results(np.union1d(state.archive[: tuning.FITTED_BEST], state.recent))
            screened = _screen(front, fitted, wanted, rng)
            children[: len(screened)] = screened
        return Proposal(children)

    def update(
        self, task: Task, state: ParetoState, results: Results, rng: Generator
    ) -> ParetoState:
        # Of equal points the newest survives, so the archive drifts across plateaus.
        contenders = task.results(_distinct(results.rows, state.archive))
        recent = _distinct(results.rows, state.recent)[: tuning.FITTED_RECENT]
        return ParetoState(_survivors(contenders), recent)

    def generation_size(self, task: Task, state: ParetoState) -> int:
        return max(tuning.GENERATION, task.width)


@dataclass(frozen=True)
class _Front:
    task: Task
    archive: Results
    frame: tuple[Array, Array]
    values: Array  # the archive's objectives in that frame

    def children(self, count: int, rng: Generator) -> Array:
        parents = favourites(len(self.archive), count, rng)
        return breed(self.task.layout, self.archive.points, self.values, parents, rng)

    def grandchildren(self, points: Array, values: Array, count: int, rng: Generator) -> Array:
        """Children of `points`, whose mates may also come from the archive."""
        parents = rng.integers(len(points), size=count)
        points, values = np.vstack([points, self.archive.points]), np.vstack([values, self.values])
        return breed(self.task.layout, points, values, parents, rng)


class _Screener:
    """Forecasts where candidates would fall, and how much each would add to the front."""

    def __init__(self, front: _Front, fitted: Results) -> None:
        task, self._front = front.task, front
        nominal = task.layout.nominal & (task.layout.levels > 2)
        self._failed = fitted.failed
        good = fitted[~fitted.failed]
        self._forecast = KernelRidge(
            task.inputs(fitted.points),
            nominal,
            scoring.clipped(np.hstack([good.objectives, task.margins(good.rows)])),
            ridge=1e-2 if task.noisy else 1e-6,
            missing=fitted.failed,
        )

    def __call__(self, candidates: Array) -> tuple[Array, Array]:
        front, task = self._front, self._front.task
        outputs, nearest = self._forecast.predict(task.inputs(candidates))
        values = fronts.scale(outputs[:, : task.objectives], *front.frame)
        gaps = fronts.gaps(values, front.values[front.archive.feasible])
        violations = scoring.violation(scoring.of(values, outputs[:, task.objectives :]))
        violations[self._failed[nearest]] = scoring.LARGEST
        return values, np.where(violations > 0, _INFEASIBLE_GAP * (1 + violations), gaps)


def _screen(front: _Front, fitted: Results, count: int, rng: Generator) -> Array:
    """Up to `count` new points, evolved for a few rounds on the forecast alone."""
    task, screener = front.task, _Screener(front, fitted)
    tries = tuning.CANDIDATES_PER_CHILD * max(count, 8)
    points, values, gaps = front.archive.points[:0], front.values[:0], np.empty(0)
    for _ in range(tuning.ROUNDS):
        new = (
            front.grandchildren(points, values, tries, rng)
            if len(points)
            else front.children(tries, rng)
        )
        new = new[(task.lookup(new) < 0) & task.allowed(new)]
        points, values, gaps = map(
            np.concatenate, zip((points, values, gaps), (new, *screener(new)))
        )
        best = fronts.spread(values, count, gaps)
        points, values, gaps = points[best], values[best], gaps[best]
    return points


def _survivors(results: Results) -> Array:
    if len(results) > tuning.MOST_CONTENDERS:
        results = results[results.order[: tuning.MOST_CONTENDERS]]
    violations = scoring.violation(results.scores)
    ranked = violations.argsort(kind="stable")[: np.count_nonzero(~results.failed)]
    if count := np.count_nonzero(violations == 0):
        values = scoring.clipped(results.objectives)[ranked]
        values = fronts.scale(values[:count], *fronts.frame(values, violations[ranked] == 0))
        spread = fronts.spread(values, tuning.ARCHIVE)
        ranked = np.concatenate([ranked[spread], ranked[count:]])
    return results.rows[ranked[: tuning.ARCHIVE]]


def _distinct(*rows: Array) -> Array:
    return np.array(list(dict.fromkeys(np.concatenate(rows).tolist())), dtype=np.intp)
