"""The member that models the whole space: `bayes`, on a part of the history."""

from itertools import islice
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Results, Task
from mixdice.methods.auto import tuning
from mixdice.methods.auto.members import Member
from mixdice.methods.bayes.method import Bayes, BayesState
from mixdice.space import features


@dataclass(frozen=True)
class Modelling(Member):
    """The crowds that local searches leave would cost it time, and tell it little."""

    state: BayesState = field(default_factory=BayesState)
    rows: Array = field(default_factory=lambda: np.empty(0, np.intp))  # shown, of those before
    since: int = 0

    def view(self, task: Task) -> Task:
        return task.showing(self.rows, self.since)

    def resumed(self, task: Task, best: int, rng: Generator) -> "Modelling":
        member = Modelling(replace(self.state, count=0))  # it fits its models again
        if task.trials > tuning.MODELLED and task.objectives == 1 and not task.noisy:
            since = min(task.history.pending, default=task.trials)
            member = replace(member, rows=_representatives(task, since), since=since)
        return member.update(task, best, task.results(member.rows[:0]), rng)

    def propose(self, task: Task, shared: int, count: int, rng: Generator) -> Proposal:
        return Bayes().propose(self.view(task), self.state, count, rng)

    def update(self, task: Task, shared: int, results: Results, rng: Generator) -> "Modelling":
        return replace(self, state=Bayes().update(self.view(task), self.state, results, rng))

    def generation_size(self, task: Task) -> int:
        return 1

    def is_over(self, task: Task) -> bool:
        return False


def _representatives(task: Task, until: int) -> Array:
    """Results that lie far apart, and closer together the better they are."""
    known = task.known()
    order = known.order[known.rows[known.order] < until]
    ranked = known[order[np.unique(np.geomspace(1, len(order), 4 * tuning.RECALLED).astype(int)) - 1]] if len(order) else known[order]
    weights = (np.arange(len(ranked)) + 0.05 * len(ranked)) ** -tuning.FOCUS
    spread = features.farthest_first(features.coordinates(task.region, ranked.points), weights=weights)
    return np.sort(ranked.rows[[at for at, _ in islice(spread, tuning.MODELLED)]])
