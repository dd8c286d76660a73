"""What comes after a descent: local moves, and then which descent."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mixdice.methods.dice_cma import moves
from mixdice.methods.dice_cma.coding import coding_of
from mixdice.methods.dice_cma.descent import Descent
from mixdice.methods.dice_cma.guide import Guide
from mixdice.methods.dice_cma.latent import FIRST_SCALE, Latent
from mixdice.methods.dice_cma.progress import NOTHING, Best, gap
from mixdice.models import cma
from mixdice.protocol import Results, State, Task

# The kinds of descent: from anywhere; around the best; narrow, after a local move has improved on
# the best; and one that had been set aside.
COLD, REHEATED, REFITTED, RESUMED = "cold", "reheated", "refitted", "resumed"
_REHEATS = 2  # for each cold start
_GROWTH, _MOST_EFFORT = 1.5, 100  # at each cold start
_FIRST_HEAT, _HOTTER, _MOST_HEAT = 1.5, 1.5, 50
_REHEATED_CELLS = 0.35
_REFITTED_SCALE = 0.01
_OPTIMA, _RECALLED = 8, 10_000  # how many of the latest optima and results are remembered
_FIRST_REACH, _REACH = 0.05, 0.4  # of a cold start's mean from the centre


@dataclass(frozen=True)
class Campaign(State):
    descent: Descent
    best: Best
    crossroads: cma.Gaussian  # of the descent that found the best
    leader: cma.Gaussian  # and where it ended
    modelled_until: int  # evaluations
    local_search: bool
    kind: str = COLD
    number: int = 0  # of the descent: tells late results of earlier ones from its own
    restarts: int = 0
    heat: float = _FIRST_HEAT  # a factor on the scales of the crossroads
    set_aside: Descent | None = None  # it holds the best point, and has only polish left to do
    optima: tuple[int, ...] = ()  # the rows at which the latest descents ended
    moves_left: int = 0
    before_moves: Best = NOTHING

    @staticmethod
    def begin(
        task: Task, warm: Results, modelled_until: int, local_search: bool, rng: Generator
    ) -> "Campaign":
        if len(warm):
            latent, best = _near_the_best(task, warm), NOTHING.after(warm)
        else:
            reach = _REACH if task.restarts else _FIRST_REACH
            latent, best = Latent.anywhere(task, reach, rng), NOTHING
        guide, gaussian = None, latent.gaussian
        if _can_model(task, latent, modelled_until):
            guide = Guide.recalling(task, latent, warm)
        descent = Descent.begin(latent, guide, NOTHING, 1.0)
        return Campaign(descent, best, gaussian, gaussian, modelled_until, local_search)

    def after_moves(self, task: Task, ranked: Results, rng: Generator) -> "Campaign":
        best, left = self.best.after(ranked), max(self.moves_left - len(ranked), 0)
        if best.beats(self.best):
            left = moves.patience(task.layout)
        state = replace(self, best=best, moves_left=left)
        return state if state.moves_left else state._next_descent(task, rng)

    def after_generation(
        self, task: Task, descent: Descent, best: Best, rng: Generator
    ) -> "Campaign":
        if descent.guide is not None and task.history.evaluations >= self.modelled_until:
            descent = replace(descent, guide=None)
        state = replace(self, descent=descent, best=best)
        if descent.is_over(task) or (self.kind in (COLD, REHEATED) and descent.is_retracing(task)):
            return state._end_descent(task, rng)
        if not state._has_polished_enough(task):
            return state
        if descent.progress.best.row == best.row:
            state = replace(state, set_aside=replace(descent, polish=1))
        return state._end_descent(task, rng)

    @property
    def leading(self) -> cma.Gaussian:
        """The Gaussian of the descent that found the best, as it last was."""
        progress = self.descent.progress
        return self.descent.latent.gaussian if progress.best.beats(progress.rival) else self.leader

    def _has_polished_enough(self, task: Task) -> bool:
        """Better discrete values may be worth far more, until the budget nears its end."""
        used, budget = task.history.evaluations, task.budget or math.inf
        allowance = 50 + min(used / 4, budget / (10 if self.kind == RESUMED else 40))
        return self.descent.polish > allowance and used < 0.85 * budget

    def _end_descent(self, task: Task, rng: Generator) -> "Campaign":
        descent, progress = self.descent, self.descent.progress
        state = replace(self, before_moves=self.best, leader=self.leading)
        record = progress.best.beats(progress.rival)
        if record and self.kind in (COLD, REHEATED):
            state = replace(state, crossroads=descent.crossroads)
        elif self.kind == REHEATED:
            factor = _HOTTER if progress.may_equal(progress.rival) else 1 / _HOTTER
            state = replace(state, heat=min(max(self.heat * factor, 1 / _MOST_HEAT), _MOST_HEAT))
        if progress.best.row < 0 or not self.local_search:
            return state._next_descent(task, rng)
        count = math.ceil(moves.patience(task.layout) / (1 if record else 3))
        return replace(state, optima=(*self.optima, progress.best.row)[-_OPTIMA:], moves_left=count)

    def _next_descent(self, task: Task, rng: Generator) -> "Campaign":
        state, best, waiting = replace(self, number=self.number + 1), self.best, self.set_aside
        if task.noisy and best.row >= 0:
            effort = min(2 * self.descent.effort, _MOST_EFFORT)
            return state._descend(task, REHEATED, self._widened(task), effort)
        if best.beats(self.before_moves):
            state = state._descend(task, REFITTED, self._refitted(task), self.descent.effort)
            stakes = gap(self.before_moves.score, best.score)
            return replace(state, descent=state.descent.closed(task, best, stakes))
        # A descent that was set aside resumes once another has failed to beat it.
        if waiting is not None and not waiting.progress.may_equal(best):
            state = replace(state, set_aside=None)
        elif waiting is not None and waiting.progress != self.descent.progress:
            return replace(state, descent=waiting, set_aside=None, kind=RESUMED)
        state = replace(state, restarts=self.restarts + 1)
        if state.restarts % (_REHEATS + 1) and self.local_search and best.row >= 0:
            return state._descend(task, REHEATED, self._reheated(task, rng), self.descent.effort)
        effort = self.descent.effort * _GROWTH if self.descent.effort < _MOST_EFFORT else 1.0
        return state._descend(task, COLD, Latent.anywhere(task, _REACH, rng), effort)

    def _reheated(self, task: Task, rng: Generator) -> Latent:
        old = self.crossroads if rng.random() < 0.5 else self.descent.crossroads
        scales = np.minimum(old["scales"][coding_of(task.layout).numbers] * self.heat, FIRST_SCALE)
        latent = Latent.around(task, self.best.point(task), scales, old["shape"])
        return latent.with_margins(task, _REHEATED_CELLS) if task.layout.discrete.any() else latent

    def _refitted(self, task: Task) -> Latent:
        """Narrow, with the proportions that the reals had."""
        coding = coding_of(task.layout)
        reals, scales = self.leader["scales"][coding.reals], np.ones(coding.numbers.stop)
        scales[coding.reals] = np.maximum(reals / reals.max(initial=0), 1e-3)
        point, shape = self.best.point(task), self.leader["shape"]
        return Latent.around(task, point, _REFITTED_SCALE * scales, shape)

    def _widened(self, task: Task) -> Latent:
        """Under noise, the mean knows more than any one result does."""
        coding, old = coding_of(task.layout), self.descent.latent.gaussian
        scales = np.sqrt(old["scales"] * self.descent.first_scales)[coding.numbers]
        moved = self.best.beats(self.before_moves)
        centre = self.best.point(task) if moved else coding.decode(old["mean"][None])[0]
        return Latent.around(task, centre, scales, old["shape"])

    def _descend(self, task: Task, kind: str, latent: Latent, effort: float) -> "Campaign":
        guide = None
        if _can_model(task, latent, self.modelled_until):
            # Every other cold start forgets the past, whose model may lead to the same optimum.
            forgets = kind == COLD and self.restarts % 2 == 0
            known = task.known(len(task.history) - (0 if forgets else _RECALLED))
            guide = Guide.recalling(task, latent, known[known.order])
        return replace(self, descent=Descent.begin(latent, guide, self.best, effort), kind=kind)


def _can_model(task: Task, latent: Latent, until: int) -> bool:
    return latent.gaussian["shape"] is not None and task.history.evaluations < until


def _near_the_best(task: Task, warm: Results) -> Latent:
    coding = coding_of(task.layout)
    codes = coding.encode(warm.points[: min(max(len(warm) // 10, 4), 20)])[:, coding.numbers]
    if len(codes) < 4 or not codes.size:
        return Latent.around(task, warm.points[0], FIRST_SCALE / 2)
    variances = ((codes[1:] - codes[0]) ** 2).mean(axis=0)
    scales = np.clip(np.sqrt(variances + variances.mean()) / 2, 1e-3, FIRST_SCALE)
    return Latent.around(task, warm.points[0], scales)
