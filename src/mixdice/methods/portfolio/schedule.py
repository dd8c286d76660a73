"""Whose turn it is. Each member is owed a share of the evaluations, by how often it has won."""

from dataclasses import dataclass, replace

import numpy as np

from mixdice.methods.anneal import evaluations_left
from mixdice.methods.portfolio import stages, tuning
from mixdice.methods.portfolio.knowledge import Knowledge
from mixdice.models.arrays import Array
from mixdice.task import State, Task

MEMBERS = tuple(tuning.WEIGHTS)
ANNEAL, RESTART, MODEL, SURVEY, TABU = range(len(MEMBERS))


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
        rate = 1 - tuning.FADING ** max(
            1, count / knowledge.moves / 2
        )  # a long turn counts as several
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
        shares = self.weights * (tuning.LEAST_SUCCESS + self.luck)
        shares[MODEL] *= knowledge.model.trusted
        shares[SURVEY] *= tuning.RUGGED_SURVEY if self.rugged else 1
        if stages.is_ample(task, knowledge):
            shares[ANNEAL] *= tuning.AMPLE_ANNEAL
        if self.is_collecting(task, knowledge):
            shares[RESTART] = tuning.COLLECTING * shares.sum()
        return shares / (shares.sum() or 1)

    def is_collecting(self, task: Task, knowledge: Knowledge) -> bool:
        """Whether an exact model is within reach, and still lacks the data that restarts give."""
        horizon = task.budget or 4 * task.trials + 20 * knowledge.moves
        need, close = knowledge.model.need, knowledge.model.error < tuning.SMALL_ERROR
        needs = tuning.NEEDS_IF_CLOSE if close else tuning.NEEDS
        wanted = min(needs * max(need, 2 * knowledge.moves), tuning.COLLECTING_SHARE * horizon)
        possible = self.weights[MODEL] and self.weights[RESTART] and need < horizon / 4
        return bool(possible and self.spent[RESTART] < wanted)


def cooling_length(task: Task, knowledge: Knowledge) -> float:
    length = tuning.COOLING_SWEEPS * knowledge.moves + tuning.COOLING_SHARE * task.trials
    return min(length, evaluations_left(task, length))


def begin(task: Task, without: tuple[str, ...]) -> Schedule:
    weights = np.array([*tuning.WEIGHTS.values()]) * ~np.isin(MEMBERS, without)
    if task.space.require:  # its moves would be repaired into others
        weights[TABU] = 0
    zeros = np.zeros(len(MEMBERS))
    return Schedule(weights, zeros + 0.5, zeros, zeros, zeros, zeros + 1)
