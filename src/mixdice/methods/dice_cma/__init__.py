"""One latent Gaussian over all variables, guided by a surrogate, with local moves and restarts."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mixdice.errors import InputError
from mixdice.methods.dice_cma import moves
from mixdice.methods.dice_cma.coding import coding_of
from mixdice.methods.dice_cma.descent import Descent
from mixdice.methods.dice_cma.guide import Guide
from mixdice.methods.dice_cma.latent import FIRST_SCALE, LABEL_SCALE, Latent
from mixdice.methods.dice_cma.progress import Best
from mixdice.models import cma
from mixdice.models.arrays import Array
from mixdice.protocol import Method, Proposal, Results, State, Task

_REHEATS = 2
_HEAT = 1.5
_LEAD = 2.1
_GROWTH = 1.5
_MOVES = 1.2


@dataclass(frozen=True)
class Campaign(State):
    descent: Descent
    best: Best
    crossroads: cma.Gaussian  # of the descent that found the best
    optima: tuple[int, ...] = ()  # the rows at which the latest descents ended
    moves_left: int = 0  # local moves come between descents
    before_moves: Best = Best()
    phase: int = 0  # tells late results of an earlier descent from those of this one
    restarts: int = 0
    polishing: bool = False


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
            if value not in (True, False):
                raise InputError(f"{name} must be True or False, not {value!r}.")

    @property
    def name(self) -> str:
        return "dice-cma"

    def start(self, task: Task, warm: Results, rng: Generator) -> Campaign:
        if len(warm):
            latent, best = _near_the_best(task, warm), Best().after(warm)
        else:
            latent, best = _anywhere(task, 0.4 if task.restarts else 0.05, rng), Best()
        descent = Descent.begin(latent, self._guide(task, latent, warm.rows), Best(), 1.0)
        return Campaign(descent, best, latent.gaussian)

    def generation_size(self, task: Task, state: Campaign) -> int:
        return max(2, len(task.layout) // 2) if state.moves_left else state.descent.size()

    def propose(self, task: Task, state: Campaign, count: int, rng: Generator) -> Proposal:
        notes = np.zeros((count, 2 + len(coding_of(task.layout))))
        notes[:, :2] = state.phase, state.descent.age
        if state.moves_left:
            known = task.results(np.array([state.best.row, *state.optima])).points
            return Proposal(moves.propose(task, known[0], known[1:], count, rng), notes)
        points, notes[:, 2:] = state.descent.propose(task, count, rng)
        return Proposal(points, notes)

    def update(self, task: Task, state: Campaign, results: Results, rng: Generator) -> Campaign:
        ranked = results[results.order]
        best = state.best.after(ranked)
        if state.moves_left:
            left = _move_count(task) if best.beats(state.best) else state.moves_left - len(ranked)
            state = replace(state, best=best, moves_left=max(left, 0))
            return state if state.moves_left else self._descend_again(task, state, rng)
        descent, current = state.descent, ranked.notes[:, 0] == state.phase
        if np.count_nonzero(current) > 1:
            ranked = ranked if current.all() else ranked[current]
            if descent.guide is not None and not self._can_model(task, descent.latent):
                descent = replace(descent, guide=None)
            late = ranked.notes[:, 1] != descent.age
            descent = descent.update(task, ranked, ranked.notes[:, 2:], late, rng)
        state = replace(state, best=best, descent=descent)
        return self._end_descent(task, state, rng) if descent.is_over() else state

    def _end_descent(self, task: Task, state: Campaign, rng: Generator) -> Campaign:
        descent, progress = state.descent, state.descent.progress
        record = progress.best.beats(progress.rival)
        state = replace(state, before_moves=state.best)
        if record and not state.polishing:
            state = replace(state, crossroads=descent.crossroads)
        if progress.best.row < 0 or not self.local_search:
            return self._descend_again(task, state, rng)
        count = _move_count(task) if record else _move_count(task) // 3 + 1
        return replace(state, optima=(*state.optima[-7:], progress.best.row), moves_left=count)

    def _descend_again(self, task: Task, state: Campaign, rng: Generator) -> Campaign:
        coding, effort, rival = coding_of(task.layout), state.descent.effort, state.best
        polishing = state.best.beats(state.before_moves)
        restarts = state.restarts + (not polishing)
        near = polishing or (restarts % (_REHEATS + 1) and self.local_search and rival.row >= 0)
        if not near:
            latent, effort = _anywhere(task, 0.4, rng), min(effort * _GROWTH, 100)
        else:
            mean = coding.encode(task.results(np.array([state.best.row])).points)[0]
            if polishing:
                mean[coding.labels] *= 2
                latent = Latent.around(task, mean, np.full(coding.numbers.stop, 0.003))
            else:
                mean[coding.labels] *= _LEAD * LABEL_SCALE
                old = state.crossroads if rng.random() < 0.5 else state.descent.crossroads
                scales = np.clip(old["scales"][coding.numbers] * _HEAT, 1e-10, FIRST_SCALE)
                latent = Latent.around(task, mean, scales, old["shape"])
        rows = task.known().rows if near and self._can_model(task, latent) else np.empty(0, int)
        descent = Descent.begin(latent, self._guide(task, latent, rows), rival, effort)
        return replace(
            state, descent=descent, phase=state.phase + 1, restarts=restarts, polishing=polishing
        )

    def _guide(self, task: Task, latent: Latent, rows: Array) -> Guide | None:
        return Guide(rows) if self._can_model(task, latent) else None

    def _can_model(self, task: Task, latent: Latent) -> bool:
        """Where evaluations are plentiful they are cheap, and the model's time would dominate."""
        until = 3000 if (task.budget or 0) >= 100_000 else 20_000
        suitable = task.objectives == 1 and latent.gaussian["shape"] is not None
        return self.surrogate and suitable and task.history.evaluations < until


def _move_count(task: Task) -> int:
    return int(_MOVES * moves.neighbours(task.layout).sum()) + 1


def _anywhere(task: Task, reach: float, rng: Generator) -> Latent:
    coding = coding_of(task.layout)
    mean = np.zeros(len(coding))
    mean[coding.numbers] = rng.uniform(0.5 - reach, 0.5 + reach, coding.numbers.stop)
    return Latent.around(task, mean, np.full(coding.numbers.stop, FIRST_SCALE))


def _near_the_best(task: Task, warm: Results) -> Latent:
    coding = coding_of(task.layout)
    codes = coding.encode(warm.points[: min(max(len(warm) // 10, 4), 20)])
    mean, scales = codes[0].copy(), np.full(coding.numbers.stop, FIRST_SCALE / 2)
    mean[coding.labels] *= _LEAD * LABEL_SCALE
    if len(codes) >= 4 and len(scales):
        variances = ((codes[1:] - codes[0])[:, coding.numbers] ** 2).mean(axis=0)
        scales = np.clip(np.sqrt(variances + variances.mean()) / 2, 1e-3, FIRST_SCALE)
    return Latent.around(task, mean, scales)
