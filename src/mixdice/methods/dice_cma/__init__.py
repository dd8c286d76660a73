"""One latent Gaussian over all variables, guided by a surrogate, with local moves and restarts."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mixdice.errors import check_choice
from mixdice.methods.dice_cma import moves, summary
from mixdice.methods.dice_cma.campaign import Campaign
from mixdice.methods.dice_cma.coding import coding_of
from mixdice.methods.eda_summary import Summary
from mixdice.protocol import Method, Proposal, Results, Task

_MODELLED = 20_000  # evaluations for which the surrogate is used
# A budget this large means that evaluations are cheap, and the surrogate's time would dominate.
_LARGE_BUDGET, _MODELLED_OF_LARGE = 100_000, 2000


@dataclass(frozen=True)
class DiceCMA(Method[Campaign]):
    """CMA-ES on a Gaussian whose coordinates are cut at thresholds to give the discrete values.

    surrogate: Let a model of the results rank samples, for as long as it predicts well.
    local_search: Between descents, try single changes of the best point and search around it.
    """

    surrogate: bool = True
    local_search: bool = True

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_choice(name, value, (True, False))

    @property
    def name(self) -> str:
        return "dice-cma"

    def start(self, task: Task, warm: Results, rng: Generator) -> Campaign:
        until = _MODELLED_OF_LARGE if (task.budget or 0) >= _LARGE_BUDGET else _MODELLED
        until *= self.surrogate and task.objectives == 1
        return Campaign.begin(task, warm, until, bool(self.local_search), rng)

    def generation_size(self, task: Task, state: Campaign) -> int:
        return max(2, len(task.layout) // 2) if state.moves_left else state.descent.size(task)

    def propose(self, task: Task, state: Campaign, count: int, rng: Generator) -> Proposal:
        """A point's notes are its descent's number and age, and its sample."""
        notes = np.zeros((count, 2 + len(coding_of(task.layout))))
        notes[:, :2] = state.number, state.descent.age
        if state.moves_left:
            optima = task.results(np.array(state.optima)).points
            return Proposal(moves.propose(task, state.best.point(task), optima, count, rng), notes)
        points, notes[:, 2:] = state.descent.propose(task, count, rng)
        return Proposal(points, notes)

    def update(self, task: Task, state: Campaign, results: Results, rng: Generator) -> Campaign:
        ranked = results[results.order]
        if state.moves_left:
            return state.after_moves(task, ranked, rng)
        descent, current = state.descent, ranked.notes[:, 0] == state.number
        if np.count_nonzero(current) > 1:
            own = ranked if current.all() else ranked[current]
            late = own.notes[:, 1] != descent.age
            descent = descent.update(task, own, own.notes[:, 2:], late, rng)
        return state.after_generation(task, descent, state.best.after(ranked), rng)

    def describe(self, task: Task, state: Campaign) -> Summary:
        return summary.describe(task, state.leading)
