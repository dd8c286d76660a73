"""A survey from afar, for landscapes so rough that single moves say nothing of their trend."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Results, Task
from mixdice.methods.portfolio import stages
from mixdice.methods.portfolio.stages import Shared, Stage
from mixdice.methods.portfolio.statistics import UNKNOWN, MoveStatistics

_MOST_ROWS = 2000


@dataclass(frozen=True)
class RankRegression(Stage):
    rows: Array  # of uniform points, those of earlier surveys included
    size: int
    found: int = UNKNOWN

    def is_over(self, task: Task) -> bool:
        return self.size <= 0

    def propose(self, task: Task, shared: Shared, count: int, rng: Generator) -> Proposal:
        return Proposal(task.layout.sample(count, rng), stages.blank_notes(count))

    def update(
        self, task: Task, shared: Shared, results: Results, rng: Generator
    ) -> "RankRegression":
        return RankRegression(
            np.append(self.rows, results.rows)[-_MOST_ROWS:], self.size - len(results)
        )

    def estimate(self, task: Task, statistics: MoveStatistics) -> Array:
        """The best level of each variable, by ridge regression of the points' ranks."""
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import lsqr

        first, known = statistics.first, task.results(self.rows)
        slots, ranks = first[:-1] + known.points.astype(int), np.argsort(known.order)
        starts = np.arange(0, slots.size + 1, slots.shape[1])
        design = csr_array((np.ones(slots.size), slots.ravel(), starts), (len(slots), first[-1]))
        ridge = np.sqrt(0.3 * slots.shape[1])
        weights = lsqr(design, ranks - ranks.mean(), damp=ridge, iter_lim=15)[0]
        return np.lexsort((weights, statistics.owners))[first[:-1]] - first[:-1]
