"""What comes after a CMA run: a local search, and then which run."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mixdice.engine import Results, State, Task
from mixdice.methods.common.best import NOTHING, Best, gap
from mixdice.methods.common.warm_start import FIRST_SCALE, around_the_best
from mixdice.methods.dice_cma import one_change, tuning
from mixdice.methods.dice_cma.cma_run import COLD, REFITTED, REHEATED, RESUMED, CMARun
from mixdice.methods.dice_cma.coding import coding_of
from mixdice.methods.dice_cma.latent import Latent
from mixdice.methods.dice_cma.one_change import OneChange
from mixdice.methods.dice_cma.progress import Progress
from mixdice.methods.dice_cma.screening import SurrogateState
from mixdice.models.distributions import cma


@dataclass(frozen=True)
class RestartState(State):
    last_run: CMARun  # the latest that has ended; until then the first, as it began
    best: Best
    restart_gaussian: cma.Gaussian  # of the run that found the best
    leader: cma.Gaussian  # and where it ended
    local_search: bool
    restarts: int = 0
    heat: float = tuning.FIRST_HEAT  # a factor on the scales of a restart
    set_aside: CMARun | None = None  # it holds the best point, and has only polish left to do
    optima: tuple[int, ...] = ()  # the rows at which the latest runs ended
    before_moves: Best = NOTHING

    @staticmethod
    def begin(
        task: Task, warm: Results, until: int, local_search: bool, rng: Generator
    ) -> "RestartState":
        if len(warm):
            coding = coding_of(task.layout)
            scales = around_the_best(warm, lambda x: coding.encode(x)[:, coding.numbers])[1]
            latent, best = Latent.around(task, warm.points[0], scales), NOTHING.after(warm)
        else:
            reach = tuning.REACH if task.restarts else tuning.FIRST_REACH
            latent, best = Latent.anywhere(task, reach, rng), NOTHING
        gaussian, can_model = latent.gaussian, _can_model(task, latent, until)
        surrogate = SurrogateState.recalling(task, latent, warm) if can_model else None
        run = CMARun(COLD, until, latent, surrogate, Progress(NOTHING), 1.0, gaussian, gaussian)
        return RestartState(run, best, gaussian, gaussian, local_search)

    def leading(self, run: CMARun) -> cma.Gaussian:
        """The Gaussian of the run that found the best, which may be this one."""
        return run.latent.gaussian if run.progress.best.beats(run.progress.rival) else self.leader

    def after_run(
        self, task: Task, run: CMARun, rng: Generator
    ) -> tuple["RestartState", CMARun | OneChange]:
        progress = run.progress
        state = replace(self, last_run=run, before_moves=self.best, leader=self.leading(run))
        if run.paused and progress.best.row == self.best.row:
            waiting = replace(run, kind=RESUMED, polish=1, over=False, paused=False)
            state = replace(state, set_aside=waiting)
        record = progress.best.beats(progress.rival)
        if record and run.kind in (COLD, REHEATED):
            state = replace(state, restart_gaussian=run.restart_gaussian)
        elif run.kind == REHEATED:
            heat = self.heat * tuning.HEAT_STEP ** (1 if progress.may_equal(progress.rival) else -1)
            state = replace(state, heat=min(max(heat, 1 / tuning.MOST_HEAT), tuning.MOST_HEAT))
        if progress.best.row < 0 or not self.local_search:
            return state.next_run(task, rng)
        optima = (*self.optima, progress.best.row)[-tuning.OPTIMA :]
        count = math.ceil(one_change.patience(task.layout) / (1 if record else 3))
        return replace(state, optima=optima), OneChange(optima, self.best, count)

    def next_run(self, task: Task, rng: Generator) -> tuple["RestartState", CMARun]:
        state, best, waiting = self, self.best, self.set_aside
        factor = self.last_run.population_factor
        if task.noisy and best.row >= 0:
            factor = min(2 * factor, tuning.MOST_POPULATION_FACTOR)
            return self, self._run(task, REHEATED, self._widened(task), factor)
        if best.beats(self.before_moves):
            run = self._run(task, REFITTED, self._refitted(task), factor)
            return self, run.with_fixed_levels(task, best, gap(self.before_moves.score, best.score))
        # A run that was set aside resumes once another has failed to beat it.
        if waiting is not None and not waiting.progress.may_equal(best):
            state = replace(self, set_aside=None)
        elif waiting is not None and waiting.progress != self.last_run.progress:
            return replace(self, set_aside=None), waiting
        state = replace(state, restarts=self.restarts + 1)
        if state.restarts % (tuning.REHEATS + 1) and self.local_search and best.row >= 0:
            return state, state._run(task, REHEATED, self._reheated(task, rng), factor)
        may_grow = factor < tuning.MOST_POPULATION_FACTOR
        factor = factor * tuning.POPULATION_GROWTH if may_grow else 1.0
        return state, state._run(task, COLD, Latent.anywhere(task, tuning.REACH, rng), factor)

    def _reheated(self, task: Task, rng: Generator) -> Latent:
        old = self.restart_gaussian if rng.random() < 0.5 else self.last_run.restart_gaussian
        scales = np.minimum(old["scales"][coding_of(task.layout).numbers] * self.heat, FIRST_SCALE)
        latent = Latent.around(task, self.best.point(task), scales, old["shape"])
        has_levels = task.layout.discrete.any()
        return latent.with_margins(task, tuning.REHEATED_CELLS) if has_levels else latent

    def _refitted(self, task: Task) -> Latent:
        """Narrow, with the proportions that the reals had."""
        coding = coding_of(task.layout)
        reals, scales = self.leader["scales"][coding.reals], np.ones(coding.numbers.stop)
        scales[coding.reals] = np.maximum(reals / reals.max(initial=0), 1e-3)
        point, shape = self.best.point(task), self.leader["shape"]
        return Latent.around(task, point, tuning.REFITTED_SCALE * scales, shape)

    def _widened(self, task: Task) -> Latent:
        """Under noise, the mean knows more than any one result does."""
        coding, old = coding_of(task.layout), self.last_run.latent.gaussian
        scales = np.sqrt(old["scales"] * self.last_run.first["scales"])[coding.numbers]
        moved = self.best.beats(self.before_moves)
        centre = self.best.point(task) if moved else coding.decode(old["mean"][None])[0]
        return Latent.around(task, centre, scales, old["shape"])

    def _run(self, task: Task, kind: str, latent: Latent, factor: float) -> CMARun:
        until, surrogate, gaussian = self.last_run.modelled_until, None, latent.gaussian
        if _can_model(task, latent, until):
            # Every other cold start forgets the past, whose model may lead to the same optimum.
            forgets = kind == COLD and self.restarts % 2 == 0
            known = task.known(task.trials - (0 if forgets else tuning.RECALLED))
            surrogate = SurrogateState.recalling(task, latent, known[known.order])
        return CMARun(
            kind, until, latent, surrogate, Progress(self.best), factor, gaussian, gaussian
        )


def _can_model(task: Task, latent: Latent, until: int) -> bool:
    return latent.gaussian["shape"] is not None and task.evaluations < until
