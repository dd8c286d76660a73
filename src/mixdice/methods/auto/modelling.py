"""The member that models the whole space: `bayes`, on a part of the history."""

from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Results, Task
from mixdice.methods.auto import policy, tuning
from mixdice.methods.auto.members import Member
from mixdice.methods.bayes.method import Bayes, BayesState
from mixdice.methods.bayes.model import Model
from mixdice.space import features


@dataclass(frozen=True)
class Modelling(Member):
    """The crowds that local searches leave would cost it time, and tell it little."""

    given: int  # the first trials, which came with their results; it leaves none of them out
    state: BayesState | None = None
    rows: Array = field(default_factory=lambda: np.empty(0, np.intp))  # shown, of those before
    since: int = 0

    @property
    def is_unused(self) -> bool:
        return self.state is None

    def resumed(self, task: Task, best: int, rng: Generator) -> "Modelling":
        member = self._thinned(task)
        return member.update(task, best, task.results(member.rows[:0]), rng)

    def propose(self, task: Task, shared: int, count: int, rng: Generator) -> Proposal:
        assert self.state
        return Bayes().propose(self._view(task), self.state, count, rng)

    def update(self, task: Task, shared: int, results: Results, rng: Generator) -> "Modelling":
        assert self.state
        return replace(self, state=Bayes().update(self._view(task), self.state, results, rng))

    def generation_size(self, task: Task) -> int:
        return 1

    def is_over(self, task: Task) -> bool:
        return False

    def describe(self, task: Task) -> Model | None:
        if not policy.can_model(task):
            return None
        member = self._thinned(task)
        assert member.state
        return Bayes().describe(member._view(task), member.state)

    def _view(self, task: Task) -> Task:
        return task.showing(self.rows, self.since)

    def _thinned(self, task: Task) -> "Modelling":
        state = self.state or BayesState()
        if task.trials <= self.given + tuning.MODELLED or not task.is_plain:
            return replace(self, state=state)
        since = max(min(task.history.pending, default=task.trials), self.given)
        known = task.known()
        rows = np.append(
            known.rows[known.rows < self.given],
            _representatives(task, known[(self.given <= known.rows) & (known.rows < since)]),
        )
        return Modelling(self.given, replace(state, count=0), rows, since)  # so it fits again


def _representatives(task: Task, known: Results) -> Array:
    """The rows of results that lie far apart, and closer together the better they are."""
    if len(known) <= tuning.MODELLED:
        return known.rows
    ranks = np.unique(np.geomspace(1, len(known), 4 * tuning.RECALLED).astype(int)) - 1
    ranked = known[known.order[ranks]]
    weights = (np.arange(len(ranked)) + 0.05 * len(ranked)) ** -tuning.FOCUS
    spread = features.farthest_first(
        features.coordinates(task.region, ranked.points), weights=weights
    )
    return np.sort(ranked.rows[[at for at, _ in islice(spread, tuning.MODELLED)]])
