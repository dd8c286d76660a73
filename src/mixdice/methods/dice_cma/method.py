"""One latent Gaussian over all variables, with a surrogate, local moves and restarts."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator

from mixdice._util.arguments import check_choice
from mixdice.engine import Results, Task
from mixdice.methods.common.describe import Summary
from mixdice.methods.common.phases import Phased, PhasedMethod
from mixdice.methods.dice_cma import summary, tuning
from mixdice.methods.dice_cma.cma_run import CMARun
from mixdice.methods.dice_cma.restarts import RestartState


@dataclass(frozen=True)
class DiceCMA(PhasedMethod[RestartState]):
    """CMA-ES on a Gaussian whose coordinates are cut at thresholds to give the discrete values.

    Args:
        surrogate: Let a model of the results rank samples, for as long as it predicts well.
        local_search: Between runs, try single changes of the best point and search around it.
    """

    surrogate: bool = True
    local_search: bool = True

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_choice(name, value, (True, False))

    @property
    def name(self) -> str:
        return "dice-cma"

    def start(self, task: Task, warm: Results, rng: Generator) -> Phased[RestartState]:
        is_cheap = (task.budget or 0) >= tuning.LARGE_BUDGET
        until = tuning.MODELLED_OF_LARGE if is_cheap else tuning.MODELLED
        until *= self.surrogate and task.objectives == 1
        shared = RestartState.begin(task, warm, until, bool(self.local_search), rng)
        return Phased(shared, shared.last_run)

    def record(self, task: Task, shared: RestartState, results: Results) -> RestartState:
        best = shared.best.after(results[results.order[:1]])
        return shared if best is shared.best else replace(shared, best=best)

    def rejoin(self, task: Task, state: Phased[RestartState], best: Results, rng: Generator) -> Any:
        shared, phase = self.record(task, state.shared, best), state.phase
        if shared is not state.shared and isinstance(phase, CMARun):
            phase = replace(phase, progress=replace(phase.progress, rival=shared.best))
            shared = replace(shared, before_moves=shared.best)
        return Phased(shared, phase, state.serial)

    def next_phase(self, task: Task, shared: RestartState, ended: Any, rng: Generator) -> Any:
        is_run = isinstance(ended, CMARun)
        return shared.after_run(task, ended, rng) if is_run else shared.next_run(task, rng)

    def describe(self, task: Task, state: Phased[RestartState]) -> Summary:
        run = state.phase if isinstance(state.phase, CMARun) else state.shared.last_run
        return summary.describe(task, state.shared.leading(run))
