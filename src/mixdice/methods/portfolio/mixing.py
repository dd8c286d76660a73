"""Linkage-tree mixing: grafts parts of a local optimum onto the best point."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Results, Task
from mixdice.methods.portfolio import stages
from mixdice.methods.portfolio.stages import Shared, Stage
from mixdice.methods.portfolio.statistics import UNKNOWN, MoveStatistics
from mixdice.models.interactions import linkage


@dataclass(frozen=True)
class Mixing(Stage):
    """A graft is noted with the row of the point that took it, in third place."""

    grafts: Array  # a row of levels for each; UNKNOWN outside it
    queued_at: int
    size: int
    found: int = UNKNOWN

    def is_over(self, task: Task) -> bool:
        return not len(self.grafts)

    def propose(self, task: Task, shared: Shared, count: int, rng: Generator) -> Proposal:
        statistics = shared.statistics
        best, grafts = statistics.best_point(task), self.grafts[task.proposed - self.queued_at :]
        points = np.where(grafts[:count] == UNKNOWN, best, grafts[:count]).astype(float)
        notes = stages.blank_notes(len(points))
        notes[:, 2] = statistics.best
        return stages.fill(task, points, notes, best, count, rng)

    def update(self, task: Task, shared: Shared, results: Results, rng: Generator) -> "Mixing":
        """A graft that helped an earlier best point is tried again on the present one."""
        statistics, hosts = shared.statistics, results.notes[:, 2].astype(int)
        helped = statistics.energies(task, results.rows) < statistics.energies(task, hosts)
        again = helped & (hosts != UNKNOWN) & (results.rows != statistics.best)
        points = results.points[again].astype(np.int32)
        grafts = np.where(points != task.points(hosts[again]), points, UNKNOWN)
        waiting = self.grafts[task.proposed - self.queued_at :]
        return _queue(task, statistics, np.concatenate([grafts, waiting]))


def begin(task: Task, statistics: MoveStatistics, optima: Array) -> Mixing:
    """The donor is the last of these rows; or, if it has nothing to give, the best of the rest.

    Variables belong together if they are linked, or differ from the best in the same optima.
    """
    best, points = statistics.best_point(task), task.points(optima)
    useful = np.flatnonzero((points != best).sum(axis=1) > 2)
    if len(useful) and useful[-1] != len(optima) - 1:
        donor = points[useful[statistics.energies(task, optima[useful]).argmin()]]
    else:
        donor = points[-1]
    differing, model = np.flatnonzero(donor != best), statistics.model
    among = np.ix_(differing, differing)
    similarity = linkage.agreement(points[:, differing], best[differing])
    masks = linkage.clusters(similarity + np.maximum(model.links[among], model.pairs[among]))
    masks = masks[: max(4, len(differing) // 2)]
    grafts = np.full((len(masks), len(best)), UNKNOWN, dtype=np.int32)
    grafts[:, differing] = np.where(masks, donor[differing].astype(np.int32), UNKNOWN)
    return _queue(task, statistics, grafts)


def _queue(task: Task, statistics: MoveStatistics, grafts: Array) -> Mixing:
    return Mixing(grafts, task.proposed, min(len(grafts), stages.batch_size(task, statistics)))
