"""One local search: steps while the models predict well, and probes or a smaller region if not."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Results, State, Task
from mixdice.methods.common.phases import Phase
from mixdice.methods.trust_region import tuning
from mixdice.methods.trust_region.model import LocalModel, outputs_of
from mixdice.methods.trust_region.region import Region
from mixdice.methods.trust_region.scales import Merit
from mixdice.models.regression import taylor
from mixdice.trials import scoring

_UNMEASURED = 1e4  # the variance of a slope along which no point lies
_SMALLEST_EXTENT, _SMALLEST_GAIN = 1e-11, 1e-7


@dataclass(frozen=True)
class Forecast(State):
    """What the models said of a step."""

    merit: Merit
    gain: float
    length: float  # as a share of the radius
    is_poised: bool  # whether the slopes were well measured
    is_limited: bool


@dataclass(frozen=True)
class LocalRun(Phase[Any]):
    """A planned point's note is 1 more than `proposed`. That of any other is 0."""

    region: Region
    pool: Array  # the rows that are near enough to matter
    variances: Array  # of the model's parts, at a radius of 1
    planned: Array  # a step, or probes; nothing once the run is over
    proposed: int = 0  # the search's count of proposals when they were planned
    forecast: Forecast | None = None  # of the latest step
    steps: int = 0  # since the latest probes, with the one that is planned
    awaited: int = 0  # of the planned points
    arrived: tuple[int, ...] = ()  # the rows that have worked since they were planned

    @staticmethod
    def begin(task: Task, region: Region, pool: Array, rng: Generator) -> "LocalRun":
        variances = taylor.FIRST_VARIANCES / region.radius ** (2 * taylor.ORDERS)
        return LocalRun(region, pool, variances, np.empty(0)).with_plan(task, rng)

    @staticmethod
    def at(
        task: Task, row: int, pool: Array, radius: float, last: "LocalRun | None", rng: Generator
    ) -> "LocalRun":
        """A run from a result. If that lies near where the `last` run was, it keeps its shape."""
        region = Region.around(task, row, radius, rng)
        if last and np.array_equal(last.region.columns, region.columns):
            gap = float(np.linalg.norm(last.region.steps(task, task.points(row)[None])[0, :-1]))
            radius = last.region.radius * max(gap / 2, 1)
            region = last.region.moved(task, row, radius).within(region.extents.max())
        pool = pool[region.steps(task, task.points(pool))[:, -1] == 0]
        return LocalRun.begin(task, region, pool, rng)

    def beside(self, task: Task, row: int, held: int, radius: float, rng: Generator) -> "LocalRun":
        """A run from a neighbour of this one's centre, which begins with what this one knows."""
        region, pool = Region.around(task, row, radius, rng), np.array([row])
        if np.array_equal(self.region.columns, region.columns):
            shaped = self.region.moved(task, row, region.radius)
            gap = float(
                np.linalg.norm(shaped.steps(task, task.points(self.region.centre)[None])[0, :-1])
            )
            if held >= 0 and gap:
                shaped = replace(shaped, radius=shaped.radius * gap * tuning.FOLLOW)
            region, pool = shaped.within(0.5), np.append(self.pool, row)
        return LocalRun.begin(task, replace(region, held=held), pool, rng)

    def released(self, task: Task, rng: Generator) -> "LocalRun":
        """The same run, in which the column that was held may change again."""
        return replace(self, region=replace(self.region, held=-1)).with_plan(task, rng)

    @property
    def is_step(self) -> bool:
        return self.steps > 0

    def generation_size(self, task: Task) -> int:
        return max(self.awaited, 1)

    def is_over(self, task: Task) -> bool:
        return not len(self.planned)

    def lag(self, task: Task, rival: int) -> float:
        """How many steps like the latest it would take to catch up with another result."""
        assert self.forecast
        merits = self._merits(task, np.array([self.region.centre, rival]))
        return float(merits[0] - merits[1]) / self.forecast.gain

    def is_retracing(self, task: Task, rival: int) -> bool:
        """Whether its step leads to about where another result already is."""
        step, other = self.region.steps(task, np.vstack([self.planned[0], task.points(rival)]))
        return self.region.held < 0 and bool(np.linalg.norm(step - other) < np.linalg.norm(step))

    def propose(self, task: Task, shared: Any, count: int, rng: Generator) -> Proposal:
        done, region = task.proposed - self.proposed, self.region
        points = self.planned[done : done + count]
        notes = (np.arange(count) < len(points))[:, None] * (self.proposed + 1.0)
        if missing := count - len(points):  # more workers try other lengths, and a little aside
            steps = rng.standard_normal((missing, len(region.columns) + 1))
            steps *= tuning.ASIDE * rng.random((missing, 1)) / len(region.columns) ** 0.5
            lengths = self.is_step * rng.uniform(0.3, 2.5, (missing, 1))
            steps += lengths * region.steps(task, self.planned[:1])
            points = np.vstack([points, region.points(task, steps)])
        return Proposal(points, notes)

    def update(self, task: Task, shared: Any, results: Results, rng: Generator) -> "LocalRun":
        region, forecast = self.region, self.forecast
        is_planned = results.notes[:, 0] == self.proposed + 1
        pool, arrived = (
            np.union1d(self.pool, results.rows),
            (*self.arrived, *results.rows[~results.failed].tolist()),
        )
        if awaited := self.awaited - np.count_nonzero(is_planned):
            return replace(self, pool=pool, arrived=arrived, awaited=int(awaited))
        rows, factor, is_doubted = np.array([region.centre, *arrived]), 1.0, False
        merits = self._merits(task, rows)
        if forecast and self.is_step:
            own = merits[rows == results.rows[is_planned][0]].min(initial=np.inf)
            ratio = (merits[0] - own) / forecast.gain
            factor = _resized(forecast, ratio)
            is_doubted = ratio <= tuning.POOR or tuning.TINY < forecast.length < tuning.SHORT
        region = region.moved(task, int(rows[merits.argmin()]), factor * region.radius)
        run = replace(self, region=region, pool=pool, arrived=())
        return run.with_plan(task, rng, is_doubted)

    def with_plan(
        self, task: Task, rng: Generator, is_doubted: bool = False, idle: int = 0
    ) -> "LocalRun":
        """`idle` counts the regions in a row in which the models saw nothing to gain."""
        region, over = self.region, replace(self, planned=np.empty(0))
        if idle > 1 or not region.movable.any() or region.extents.max() < _SMALLEST_EXTENT:
            return over
        powers = region.radius ** (2 * taylor.ORDERS)
        local = LocalModel(task, region, self.pool, self.variances * powers)
        run, most = replace(self, pool=local.pool, proposed=task.proposed), local.basis.shape[1]
        if is_doubted and not idle:
            most = max(int(most * min(tuning.PROBED_SHARE + most / tuning.WIDE, 1)), 1)
        if is_doubted or self.is_step or self.forecast is None:
            level, length = (
                (tuning.DOUBT, tuning.PROBE) if is_doubted else (_UNMEASURED, tuning.FIRST_PROBE)
            )
            if self.forecast and self.forecast.is_limited:
                length *= tuning.LIMITED_PROBE
            probes = local.probes(level, length, most, rng)
            # Many probes cost more than a few further steps, each of which corrects the models.
            if len(probes) and not 0 < tuning.PROBES_PER_RETRY * self.steps < len(probes):
                return replace(run, planned=probes, awaited=len(probes), steps=0)
        if local.design is None:
            return over
        step = local.step(rng)
        if (
            step.gain < _SMALLEST_GAIN + step.merit.rounding
            or task.lookup(step.point[None])[0] >= 0
        ):
            smaller = replace(region, radius=region.radius * tuning.IDLE_SHRINKING)
            is_done = not region.cells[region.movable].any()
            return replace(run, region=smaller).with_plan(task, rng, True, idle + is_done)
        rate = tuning.LIMITED_RESHAPING if step.is_limited else tuning.RESHAPING
        return replace(
            run,
            region=region.reshaped(step.hessian, local.basis, rate),
            variances=step.variances / powers,
            planned=step.point[None],
            forecast=Forecast(
                step.merit, step.gain, step.length, local.doubt < tuning.POISED, step.is_limited
            ),
            steps=self.steps + 1,
            awaited=1,
        )

    def _merits(self, task: Task, rows: Array) -> Array:
        if self.forecast is None:
            return np.argsort(scoring.order(task.scores(rows)))
        merit = self.forecast.merit
        return merit(merit.rises(outputs_of(task, rows)))


def _resized(forecast: Forecast, ratio: float) -> float:
    """The factor on the radius, after a step has gained this share of its forecast."""
    if ratio > tuning.GOOD and forecast.length < tuning.TINY:
        return max(forecast.length / tuning.TINY / 2, 0.01)
    if ratio <= tuning.POOR and not forecast.is_poised:
        return 1 - tuning.UNPOISED_LOSS
    factor = tuning.GROWTH if ratio > tuning.GOOD else 1 if ratio > tuning.POOR else 0
    return max(factor * forecast.length, 1 - tuning.MOST_LOSS)
