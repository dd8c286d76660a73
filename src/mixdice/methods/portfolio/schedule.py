"""Whose turn it is. Each member is owed a share of the evaluations, by how often it has won."""

from dataclasses import dataclass, replace

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import State, Task
from mixdice.methods.local.anneal import evaluations_left
from mixdice.methods.portfolio import stages, tuning
from mixdice.methods.portfolio.statistics import MoveStatistics

MEMBERS = tuple(tuning.WEIGHTS)
ANNEAL, RESTART, MODEL, SURVEY, TABU = range(len(MEMBERS))


@dataclass(frozen=True)
class Schedule(State):
    weights: Array  # of the members, before their success rate; 0 for one that is left out
    success_rate: Array  # the fading share of its turns in which each improved on the best
    credit: Array  # the results that each is owed
    spent: Array  # and those that it has had
    wins: Array
    perturbation: Array  # how far each goes from the best point
    rugged: bool = False  # whether the latest descent from afar was stuck almost at once

    def settle(
        self, task: Task, statistics: MoveStatistics, member: int, count: int, won: bool
    ) -> "Schedule":
        """Books a turn of `count` results."""
        own = np.arange(len(MEMBERS)) == member
        turns = max(1, count / statistics.moves / 2)  # a long one counts as several
        rate = self.success_rate + own * (1 - tuning.FADING**turns) * (won - self.success_rate)
        spent, wins = self.spent + own * count, self.wins + own * won
        booked = replace(self, success_rate=rate, spent=spent, wins=wins)
        cost = max(count, statistics.moves / 5)  # even a turn that ends at once takes thought
        return replace(booked, credit=self.credit + cost * (booked.shares(task, statistics) - own))

    def scale_perturbation(self, member: int, factor: float) -> "Schedule":
        perturbation = self.perturbation.copy()
        perturbation[member] = np.clip(perturbation[member] * factor, 0.5, 8)
        return replace(self, perturbation=perturbation)

    def choose(self, task: Task, statistics: MoveStatistics, new_model: bool) -> int:
        shares = self.shares(task, statistics)
        if self.rugged and shares[SURVEY] and not self.spent[SURVEY]:
            return SURVEY
        if new_model and shares[MODEL]:
            return MODEL
        claims = np.where(shares > 0, self.credit, -np.inf)
        # A long turn, or a long shot, is saved up for.
        claims[[ANNEAL, SURVEY]] -= cooling_length(task, statistics) / 3, statistics.moves / 3
        return int(np.lexsort((shares, claims))[-1])

    def shares(self, task: Task, statistics: MoveStatistics) -> Array:
        shares = self.weights * (tuning.LEAST_SUCCESS + self.success_rate)
        shares[MODEL] *= statistics.model.trusted
        shares[SURVEY] *= tuning.RUGGED_SURVEY if self.rugged else 1
        if stages.is_ample(task, statistics):
            shares[ANNEAL] *= tuning.AMPLE_ANNEAL
        if self.is_collecting(task, statistics):
            shares[RESTART] = tuning.COLLECTING * shares.sum()
        return shares / (shares.sum() or 1)

    def is_collecting(self, task: Task, statistics: MoveStatistics) -> bool:
        """Whether an exact model is within reach, and still lacks the data that restarts give."""
        horizon = task.budget or 4 * task.trials + 20 * statistics.moves
        need, close = statistics.model.need, statistics.model.error < tuning.SMALL_ERROR
        needs = tuning.NEEDS_IF_CLOSE if close else tuning.NEEDS
        wanted = min(needs * max(need, 2 * statistics.moves), tuning.COLLECTING_SHARE * horizon)
        possible = self.weights[MODEL] and self.weights[RESTART] and need < horizon / 4
        return bool(possible and self.spent[RESTART] < wanted)


def cooling_length(task: Task, statistics: MoveStatistics) -> float:
    length = tuning.COOLING_SWEEPS * statistics.moves + tuning.COOLING_SHARE * task.trials
    return min(length, evaluations_left(task, length))


def begin(task: Task, without: tuple[str, ...]) -> Schedule:
    weights = np.array([*tuning.WEIGHTS.values()]) * ~np.isin(MEMBERS, without)
    if task.space.require:  # its moves would be repaired into others
        weights[TABU] = 0
    zeros = np.zeros(len(MEMBERS))
    return Schedule(weights, zeros + 0.5, zeros, zeros, zeros, zeros + 1)
