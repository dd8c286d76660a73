"""What the model missed about each move, the last time that the move was measured."""

from dataclasses import dataclass, replace

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import State, Task
from mixdice.methods.portfolio import tuning
from mixdice.methods.portfolio.statistics import UNKNOWN, MoveStatistics
from mixdice.models.interactions import factors, tabu

_NO_FACTORS = factors.assemble(np.ones(1, dtype=np.int64), [])


@dataclass(frozen=True)
class Residuals(State):
    residuals: Array  # for each slot
    measured_at: Array  # the row of the point that it was measured from, or UNKNOWN
    errors: float  # fading sums: of the errors of expected effects,
    exposure: float  # and of the staleness that should explain them

    @property
    def spread(self) -> float:
        return self.errors / (self.exposure + 1e-9)

    def contexts(self, task: Task, slots: Array | slice) -> Array:
        return task.history.points.take(self.measured_at[slots], axis=0).astype(np.int32)

    def forget(self, slots: Array) -> "Residuals":
        measured_at = self.measured_at.copy()
        measured_at[slots] = UNKNOWN
        return replace(self, measured_at=measured_at)

    def observe(self, task: Task, statistics: MoveStatistics, probes: Array) -> "Residuals":
        """Remembers these probes, and learns from their surprises how fast effects go stale."""
        if not len(probes):
            return self
        points, columns, levels, changes = statistics.measured(task, probes)
        slots = statistics.first[columns] + levels
        then, now = self.contexts(task, slots), points.astype(np.int32)
        stale = tabu.staleness(statistics.model.links, columns, then, now)
        failed = changes == np.inf
        if failed.any():  # a failure is remembered as a step far uphill
            largest = max(abs(changes[~failed]).max(initial=0), np.median(abs(self.residuals)))
            changes = np.where(failed, 3 * largest or 1.0, changes)
        residuals, measured_at = self.residuals.copy(), self.measured_at.copy()
        errors = tabu.remember(
            trusted_factors(statistics),
            statistics.first,
            residuals,
            points,
            columns,
            levels,
            changes,
        )
        measured_at[statistics.first[columns, None] + probes[:, 3:]] = probes[:, :1]
        telling = (self.measured_at[slots] != UNKNOWN) & ~failed
        kept = np.exp(-len(probes) / tuning.ERROR_LIFETIME)
        return Residuals(
            residuals,
            measured_at,
            float(kept * self.errors + abs(errors) @ telling),
            float(kept * self.exposure + np.minimum(stale, np.sqrt(stale)) @ telling),
        )


def recall(task: Task, statistics: MoveStatistics, point: Array) -> Residuals:
    """Remembers each move by the measurement that is least stale at this point."""
    probes, first = statistics.probes, statistics.first
    columns = probes[:, 2].astype(np.int64)
    then = task.history.points.take(probes[:, 0], axis=0).astype(np.int32)
    stale = tabu.staleness(statistics.model.links, columns, then, point[None].astype(np.int32))
    order = np.argsort(-stale, kind="stable")
    freshest = np.full(first[-1], UNKNOWN)
    freshest[first[columns[order], None] + probes[order, 3:]] = np.arange(len(order))[:, None]
    blank = Residuals(np.zeros(first[-1]), np.full(first[-1], UNKNOWN), 0.0, 0.0)
    memory = blank.observe(
        task, statistics, probes[order[np.unique(freshest[freshest != UNKNOWN])]]
    )
    errors = tuning.FIRST_EXPOSURE * statistics.model.spread
    return replace(memory, errors=errors, exposure=tuning.FIRST_EXPOSURE)


def trusted_factors(statistics: MoveStatistics) -> factors.Factors:
    model = statistics.model
    if model.trusted:
        return model.factors
    return (*_NO_FACTORS[:4], np.zeros_like(model.factors[4]), _NO_FACTORS[5])
