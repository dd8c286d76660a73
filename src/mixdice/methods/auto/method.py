"""The default: one search for every budget, whose members take turns by their progress."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.methods import as_method
from mixdice.methods.auto import tuning
from mixdice.methods.auto.ledger import BAYES, LARGE, NEIGHBOURS, REFINEMENT, RESTARTS, Ledger
from mixdice.methods.auto.local import Excursion, Refinement
from mixdice.methods.auto.members import MethodMember
from mixdice.methods.auto.modelling import Modelling
from mixdice.methods.dice_cma.progress import NOTHING, Best, gap


@dataclass(frozen=True)
class Turn(State):
    member: int
    serial: int  # the first note, by which late results are told apart
    record: Best  # when it began
    length: float
    began: int  # the count of proposals


@dataclass(frozen=True)
class AutoState(State):
    members: tuple[Any, ...]
    ledger: Ledger
    turn: Turn
    best: Best
    updates: int = 0  # in this turn


@dataclass(frozen=True)
class Auto(Method[AutoState]):
    """The default. A model, local searches and a method for large budgets take turns."""

    works_by_moves = True

    def start(self, task: Task, warm: Results, rng: Generator) -> AutoState:
        large = as_method(_for_large_budgets(task)).resolved(task)
        members = Modelling(), MethodMember(large), Refinement(), Excursion(True), Excursion(False)
        best, ledger = NOTHING.after(warm) if len(warm) else NOTHING, Ledger.blank()
        length = max(_opening(task) - task.trials, tuning.TURN)
        state = AutoState(members, ledger, Turn(BAYES, 0, best, length, task.proposed), best)
        return _with_member(state, members[BAYES].resumed(task, best.row, rng))

    def propose(self, task: Task, state: AutoState, count: int, rng: Generator) -> Proposal:
        points, own = state.members[state.turn.member].propose(task, state.best.row, count, rng)
        width = 0 if own is None else own.shape[1]
        notes = np.empty((count, 2 + width))
        notes[:, :2], notes[:, 2:] = (state.turn.serial, width), own
        return Proposal(points, notes)

    def update(self, task: Task, state: AutoState, results: Results, rng: Generator) -> AutoState:
        turn, member = state.turn, state.members[state.turn.member]
        best = state.best.after(results[results.order[:1]])
        is_own = results.notes[:, 0] == turn.serial
        if len(own := results if is_own.all() else results[is_own]):
            notes = own.notes[:, 2 : 2 + int(own.notes[0, 1])]
            member = member.update(task, best.row, replace(own, notes=notes), rng)
        state = _with_member(AutoState(state.members, state.ledger, turn, best, state.updates + 1), member)
        while task.proposed - state.turn.began >= state.turn.length or state.members[state.turn.member].is_over(task):
            state = _next_turn(task, state, rng)
        return state

    def generation_size(self, task: Task, state: AutoState) -> int:
        return state.members[state.turn.member].generation_size(task)

    def patience(self, task: Task, state: AutoState) -> int:
        large = state.members[LARGE]
        return 500 if large.state is None else large.method.patience(task, large.state)


def _with_member(state: AutoState, member: Any, at: int | None = None) -> AutoState:
    at = state.turn.member if at is None else at
    members = (*state.members[:at], member, *state.members[at + 1 :])
    return AutoState(members, state.ledger, state.turn, state.best, state.updates)


def _next_turn(task: Task, state: AutoState, rng: Generator) -> AutoState:
    turn, best, ended = state.turn, state.best, state.members[state.turn.member]
    if isinstance(ended, Excursion) and ended.has_won and ended.run:
        run = replace(ended.run, region=replace(ended.run.region, held=-1))
        state = _with_member(state, Refinement(run.with_plan(task, rng), best.row), REFINEMENT)
    available, gain = _available(task, state), 0.0
    if best.beats(turn.record) and turn.serial:
        gain = np.inf if turn.record.score[0] and not best.score[0] or turn.record.row < 0 else gap(turn.record.score, best.score)
    count = max(task.proposed - turn.began, 1)
    ledger = state.ledger
    if turn.serial:
        ledger = ledger.settle(task, available, turn.member, count, state.updates, gain)
    length = max(tuning.TURN, tuning.TURN_SHARE * task.trials, 2 * task.width)
    chosen = ledger.choose(task, available, length)
    import os
    if os.environ.get("T"): print(task.trials, "BLRNS"[turn.member], count, f"{gain:.2g}", best.score, ledger.success.round(2), ledger.shares(task, available).round(2))
    if chosen == turn.member and not ended.is_over(task):
        return AutoState(state.members, ledger, Turn(chosen, turn.serial or 1, best, length, task.proposed), best)
    state, member = _with_member(state, ended.paused(task)), state.members[chosen]
    if isinstance(member, Excursion):
        member = replace(member, guide=state.members[REFINEMENT].run)
    following = Turn(chosen, turn.serial + 2, best, length, task.proposed)
    return _with_member(AutoState(state.members, ledger, following, best), member.resumed(task, best.row, rng))


def _available(task: Task, state: AutoState) -> Array:
    available, refinement = np.zeros(5, dtype=bool), state.members[REFINEMENT]
    is_plain = task.objectives == 1 and not task.noisy
    available[BAYES], available[LARGE] = is_plain, True
    if is_plain and state.best.row >= 0 and _has_numbers(task):
        available[REFINEMENT] = not refinement.is_done_with(task, state.best.row)
        available[[NEIGHBOURS, RESTARTS]] = refinement.run is not None
    return available


def _opening(task: Task) -> float:
    if task.noisy:
        return tuning.NOISY_OPENING
    if task.objectives > 1:
        return tuning.FRONT_OPENING
    return tuning.OPENING + tuning.OPENING_PER_COLUMN * len(task.layout)


def _has_numbers(task: Task) -> bool:
    layout = task.layout
    return bool(layout.real.any() or (layout.levels[layout.ordinal] > tuning.FEW_LEVELS).any())


def _for_large_budgets(task: Task) -> str:
    if task.objectives > 1:
        return "pareto"
    if task.layout.blocks:
        return "cmaes+anneal"
    return "dice-cma" if _has_numbers(task) else "portfolio"
