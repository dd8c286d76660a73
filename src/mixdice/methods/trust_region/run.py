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
    number: int  # among the run's steps, from 1


@dataclass(frozen=True)
class LocalRun(Phase[Any]):
    """A point's note is the number of its step, or 0 if it is a probe."""

    region: Region
    pool: Array  # the rows that are near enough to matter
    variances: Array  # of the model's parts, at a radius of 1
    planned: Array  # a step, or probes; nothing once the run is over
    proposed: int = 0  # the search's count of proposals when they were planned
    forecast: Forecast | None = None  # of the latest step
    is_step: bool = False
    accuracy: float = 0.5  # the fading share of the steps that gained about what was forecast

    @staticmethod
    def begin(task: Task, region: Region, pool: Array, rng: Generator) -> "LocalRun":
        variances = taylor.FIRST_VARIANCES / region.radius ** (2 * taylor.ORDERS)
        return LocalRun(region, pool, variances, np.empty(0)).with_plan(task, rng)

    def generation_size(self, task: Task) -> int:
        return len(self.planned)

    def is_over(self, task: Task) -> bool:
        return not len(self.planned)

    def lag(self, task: Task, rival: int) -> float:
        """How many steps like the latest it would take to catch up with another result."""
        if self.forecast is None:
            return 0.0
        merits = self._merits(task, np.array([self.region.centre, rival]))
        return float(merits[0] - merits[1]) / self.forecast.gain

    def propose(self, task: Task, shared: Any, count: int, rng: Generator) -> Proposal:
        done, region = task.proposed - self.proposed, self.region
        points, notes = self.planned[done : done + count], np.zeros((count, 1))
        if self.forecast and self.is_step and not done:
            notes[0] = self.forecast.number
        if missing := count - len(points):  # more workers try other lengths, and a little aside
            steps = rng.standard_normal((missing, len(region.columns) + 1))
            steps *= tuning.ASIDE * rng.random((missing, 1)) / len(region.columns) ** 0.5
            lengths = self.is_step * rng.uniform(0.3, 2.5, (missing, 1))
            steps += lengths * region.steps(task, self.planned[:1])
            points = np.vstack([points, region.points(task, steps)])
        return Proposal(points, notes)

    def update(self, task: Task, shared: Any, results: Results, rng: Generator) -> "LocalRun":
        region, forecast, worked = self.region, self.forecast, ~results.failed
        rows = np.append(region.centre, results.rows[worked])
        merits, factor, is_doubted, accuracy = self._merits(task, rows), 1.0, False, self.accuracy
        if forecast and (is_own := results.notes[:, 0] == forecast.number).any():
            ratio = (merits[0] - merits[1:][is_own[worked]].min(initial=np.inf)) / forecast.gain
            factor = _resized(forecast, ratio)
            is_doubted = ratio <= tuning.POOR or forecast.length < tuning.SHORT
            accuracy += 0.15 * ((ratio > tuning.POOR) - accuracy)
        region = region.moved(task, int(rows[merits.argmin()]), factor * region.radius)
        pool = np.union1d(self.pool, results.rows)
        return replace(self, region=region, pool=pool, accuracy=accuracy).with_plan(task, rng, is_doubted)

    def with_plan(self, task: Task, rng: Generator, is_doubted: bool = False, idle: int = 0) -> "LocalRun":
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
            level, length = (tuning.DOUBT, tuning.PROBE) if is_doubted else (_UNMEASURED, tuning.FIRST_PROBE)
            if self.forecast and self.forecast.is_limited: length *= tuning.LIMITED_PROBE
            probes = local.probes(level, length, most, rng)
            if len(probes):
                return replace(run, planned=probes, is_step=False)
        if local.design is None:
            return over
        step = local.step(rng)
        if step.gain < _SMALLEST_GAIN + step.merit.rounding or task.lookup(step.point[None])[0] >= 0:
            smaller = replace(region, radius=region.radius * tuning.IDLE_SHRINKING)
            is_done = not region.cells[region.movable].any()
            return replace(run, region=smaller).with_plan(task, rng, True, idle + is_done)
        rate = tuning.LIMITED_RESHAPING if step.is_limited else tuning.RESHAPING
        number = self.forecast.number + 1 if self.forecast else 1
        return replace(
            run,
            region=region.reshaped(step.hessian, local.basis, rate),
            variances=step.variances / powers,
            planned=step.point[None],
            forecast=Forecast(step.merit, step.gain, step.length, local.doubt < tuning.POISED, step.is_limited, number),
            is_step=True,
        )

    def _merits(self, task: Task, rows: Array) -> Array:
        if self.forecast is None:
            return np.argsort(scoring.order(task.scores(rows)))
        merit = self.forecast.merit
        return merit(merit.rises(outputs_of(task, rows)))


def _resized(forecast: Forecast, ratio: float) -> float:
    """The factor on the radius, after a step has gained this share of its forecast."""
    if ratio <= tuning.POOR and not forecast.is_poised:
        return 1 - tuning.UNPOISED_LOSS
    factor = tuning.GROWTH if ratio > tuning.GOOD else 1 if ratio > tuning.POOR else 0
    return max(factor * forecast.length, 1 - tuning.MOST_LOSS)
