"""Whose turn it is. Each member is owed a share of the evaluations, by how often it has won."""

from dataclasses import dataclass, replace

import numpy as np

from mixdice.methods.anneal import evaluations_left
from mixdice.methods.portfolio import stages
from mixdice.methods.portfolio.knowledge import Knowledge
from mixdice.models.arrays import Array
from mixdice.protocol import State, Task

MEMBERS = ("anneal", "restart", "model", "survey", "tabu")
ANNEAL, RESTART, MODEL, SURVEY, TABU = range(len(MEMBERS))

_WEIGHTS = np.array([4, 1.5, 2, 0.1, 3])  # of the members, in that order
_LEAST_LUCK, _FADING = 0.08, 0.7


@dataclass(frozen=True)
class Schedule(State):
    weights: Array  # of the members, before their luck; 0 for one that is left out
    luck: Array  # the fading share of its turns in which each improved on the best
    credit: Array  # the results that each is owed
    spent: Array  # and those that it has had
    wins: Array
    boldness: Array  # how far each goes from the best point
    rugged: bool = False  # whether the latest descent from afar was stuck almost at once

    def settle(
        self, task: Task, knowledge: Knowledge, member: int, count: int, won: bool
    ) -> "Schedule":
        """Books a turn of `count` results."""
        own = np.arange(len(MEMBERS)) == member
        rate = 1 - _FADING ** max(1, count / knowledge.moves / 2)  # a long turn counts as several
        luck = self.luck + own * rate * (won - self.luck)
        booked = replace(
            self, luck=luck, spent=self.spent + own * count, wins=self.wins + own * won
        )
        cost = max(count, knowledge.moves / 5)  # even a turn that ends at once takes thought
        return replace(booked, credit=self.credit + cost * (booked.shares(task, knowledge) - own))

    def embolden(self, member: int, factor: float) -> "Schedule":
        boldness = self.boldness.copy()
        boldness[member] = np.clip(boldness[member] * factor, 0.5, 8)
        return replace(self, boldness=boldness)

    def choose(self, task: Task, knowledge: Knowledge, new_model: bool) -> int:
        shares = self.shares(task, knowledge)
        if self.rugged and shares[SURVEY] and not self.spent[SURVEY]:
            return SURVEY
        if new_model and shares[MODEL]:
            return MODEL
        claims = np.where(shares > 0, self.credit, -np.inf)
        # A long turn, or a long shot, is saved up for.
        claims[[ANNEAL, SURVEY]] -= cooling_length(task, knowledge) / 3, knowledge.moves / 3
        return int(np.lexsort((shares, claims))[-1])

    def shares(self, task: Task, knowledge: Knowledge) -> Array:
        shares = self.weights * (_LEAST_LUCK + self.luck)
        shares[MODEL] *= knowledge.model.trusted
        shares[SURVEY] *= 200 if self.rugged else 1
        if stages.is_ample(task, knowledge):
            shares[ANNEAL] *= 8  # its evaluations take the least thought
        if self.is_collecting(task, knowledge):
            shares[RESTART] = 4 * shares.sum()
        return shares / (shares.sum() or 1)

    def is_collecting(self, task: Task, knowledge: Knowledge) -> bool:
        """Whether an exact model is within reach, and still lacks the data that restarts give."""
        horizon = task.budget or 4 * len(task.history) + 20 * knowledge.moves
        need, close = knowledge.model.need, knowledge.model.error < 0.08
        wanted = min((2.5 if close else 1.2) * max(need, 2 * knowledge.moves), 0.35 * horizon)
        possible = self.weights[MODEL] and self.weights[RESTART] and need < horizon / 4
        return bool(possible and self.spent[RESTART] < wanted)


def cooling_length(task: Task, knowledge: Knowledge) -> float:
    length = 4 * knowledge.moves + 0.4 * len(task.history)
    return min(length, evaluations_left(task, length))


def begin(task: Task, without: tuple[str, ...]) -> Schedule:
    weights = _WEIGHTS * ~np.isin(MEMBERS, without)
    if task.space.require:  # its moves would be repaired into others
        weights[TABU] = 0
    zeros = np.zeros(len(MEMBERS))
    return Schedule(weights, zeros + 0.5, zeros, zeros, zeros, zeros + 1)
