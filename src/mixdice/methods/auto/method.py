"""The default: one search for every budget, whose members take turns by their progress."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.methods import as_method
from mixdice.methods.auto import policy
from mixdice.methods.auto.findings import Findings
from mixdice.methods.auto.ledger import Ledger
from mixdice.methods.auto.local import Excursion, Refinement
from mixdice.methods.auto.members import MethodMember
from mixdice.methods.auto.modelling import Modelling
from mixdice.methods.auto.policy import BAYES, LARGE, NEIGHBOURS, REFINEMENT, RESTARTS
from mixdice.methods.bayes.method import Bayes
from mixdice.methods.common.best import NOTHING, Best, gap


@dataclass(frozen=True)
class Turn(State):
    member: int
    serial: int  # the first note, by which late results are told apart; 0 in the opening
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

    @property
    def member(self) -> Any:
        """The one whose turn it is."""
        return self.members[self.turn.member]

    def with_member(self, at: int, member: Any) -> "AutoState":
        members = (*self.members[:at], member, *self.members[at + 1 :])
        return AutoState(members, self.ledger, self.turn, self.best, self.updates)


@dataclass(frozen=True)
class Auto(Method[AutoState]):
    """The default. A model, local searches and a method for large budgets take turns."""

    works_by_moves = True

    def resolve(self, task: Task) -> Method[Any]:
        """As half of a composition, it could not tell its own progress from the other half's."""
        large = _large(task)
        return large if task.is_part else self

    def start(self, task: Task, warm: Results, rng: Generator) -> AutoState:
        large = MethodMember(_large(task), since=0 if len(warm) else task.trials)
        members = (
            Modelling(given=task.trials - task.evaluations),
            large,
            Refinement(),
            Excursion(is_near=True),
            Excursion(is_near=False),
        )
        best, opening = NOTHING.after(warm) if len(warm) else NOTHING, policy.opening(task)
        first = BAYES if opening else LARGE
        turn = Turn(
            first, 0, best, opening or float(policy.turn_lengths(task)[LARGE]), task.proposed
        )
        state = AutoState(members, Ledger.begin(task), turn, best)
        return state.with_member(first, state.member.resumed(task, best.row, rng))

    def propose(self, task: Task, state: AutoState, count: int, rng: Generator) -> Proposal:
        points, own = state.member.propose(task, state.best.row, count, rng)
        width = 0 if own is None else own.shape[1]
        notes = np.empty((count, 2 + width))
        notes[:, :2], notes[:, 2:] = (state.turn.serial, width), own
        return Proposal(points, notes)

    def update(self, task: Task, state: AutoState, results: Results, rng: Generator) -> AutoState:
        turn, member = state.turn, state.member
        best = state.best.after(results[results.order[:1]] if len(results) > 1 else results)
        is_own = results.notes[:, 0] == turn.serial
        if len(own := results if is_own.all() else results[is_own]):
            notes = own.notes[:, 2 : 2 + int(own.notes[0, 1])]
            own = Results(own.points, own.scores, own.rows, notes, own.moved)
            member = member.update(task, best.row, own, rng)
        state = AutoState(state.members, state.ledger, turn, best, state.updates + 1)
        state = state.with_member(turn.member, member)
        while _is_turn_over(task, state):
            state = _next_turn(task, state, rng)
        return state

    def generation_size(self, task: Task, state: AutoState) -> int:
        return state.member.generation_size(task)

    def converged(self, task: Task, state: AutoState) -> bool:
        own = state.member
        return state.turn.member == LARGE and own.method.converged(task, own.state)

    def hands_over(self, task: Task, state: AutoState) -> bool:
        own = state.member
        return state.turn.member == LARGE and own.method.hands_over(task, own.state)

    def patience(self, task: Task, state: AutoState) -> int:
        large = state.members[LARGE]
        if large.state is None:
            return super().patience(task, state)
        return large.method.patience(task, large.state)

    def leading(self, state: AutoState) -> Method[Any]:
        spent, large = state.ledger.spent, state.members[LARGE]
        is_ahead = spent[LARGE] > spent[BAYES] or state.members[BAYES].is_unused
        return large.method if is_ahead else Bayes()

    def describe(self, task: Task, state: AutoState) -> Findings | None:
        models = [state.members[at].describe(task) for at in (BAYES, LARGE)]
        return Findings(*models) if any(x is not None for x in models) else None


def _large(task: Task) -> Method[Any]:
    return as_method(policy.for_large_budgets(task)).resolved(task)


def _is_turn_over(task: Task, state: AutoState) -> bool:
    is_due = task.proposed - state.turn.began >= state.turn.length
    return state.member.is_over(task) or (is_due and not state.member.is_busy)


def _next_turn(task: Task, state: AutoState, rng: Generator) -> AutoState:
    turn, best, ended = state.turn, state.best, state.member
    if isinstance(ended, Excursion) and ended.has_won and ended.run:
        state = state.with_member(REFINEMENT, Refinement(ended.run.released(task, rng), best.row))
    available = _available(task, state)
    count = max(task.proposed - turn.began, 1)
    gain = _gain(turn.record, best) if turn.serial else None
    ledger = state.ledger.settle(task, available, turn.member, count, state.updates, gain)
    chosen = ledger.choose(task, available)
    length = float(policy.turn_lengths(task)[chosen])
    if chosen == turn.member and not ended.is_over(task):
        following = Turn(chosen, turn.serial or 1, best, length, task.proposed)
        return AutoState(state.members, ledger, following, best)
    members = state.with_member(turn.member, ended.paused(task)).members
    member = members[chosen]
    if isinstance(member, Excursion):
        member = replace(member, guide=members[REFINEMENT].run)
    following = Turn(chosen, turn.serial + 2, best, length, task.proposed)
    member = member.resumed(task, best.row, rng)
    return AutoState(members, ledger, following, best).with_member(chosen, member)


def _gain(before: Best, after: Best) -> float:
    """It is infinite for the first result that works, and the first that is feasible."""
    if not after.beats(before):
        return 0.0
    is_first = before.row < 0 or (before.score[0] and not after.score[0])
    return np.inf if is_first else gap(before.score, after.score)


def _available(task: Task, state: AutoState) -> Array:
    available, refinement = np.zeros(len(state.members), dtype=bool), state.members[REFINEMENT]
    if not task.is_plain:
        available[BAYES if policy.stays_with_bayes(task) else LARGE] = True
        return available
    available[BAYES], available[LARGE] = policy.can_model(task), True
    if state.best.row >= 0 and policy.has_numbers(task):
        has_begun = refinement.run is not None
        is_done = refinement.is_done_with(task, state.best.row)
        available[REFINEMENT] = not is_done and (has_begun or policy.can_afford_slopes(task))
        available[[NEIGHBOURS, RESTARTS]] = has_begun
    return available
