"""Whose turn it is. Each member is owed a share of the evaluations, by its latest progress."""

from dataclasses import dataclass, replace

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import State, Task
from mixdice.methods.auto import tuning

BAYES, LARGE, REFINEMENT, NEIGHBOURS, RESTARTS = range(5)


@dataclass(frozen=True)
class Ledger(State):
    rates: Array  # of each member's latest gains, for an evaluation
    success: Array  # the fading share of its evaluations that gained as fast as anyone's
    credit: Array  # the evaluations that it is owed
    spent: Array
    wasted: Array  # its updates, less the share that gained

    @staticmethod
    def blank() -> "Ledger":
        zeros = np.zeros(5)
        return Ledger(zeros, zeros + 0.5, zeros, zeros, zeros)

    def settle(
        self, task: Task, available: Array, member: int, count: int, updates: int, gain: float
    ) -> "Ledger":
        """Books a turn of `count` results. An infinite gain is the first feasible result."""
        own = np.arange(len(self.rates)) == member
        rate = gain / count if gain < np.inf else 0.0
        rates = self.rates * available * (gain < np.inf)
        reward = 1.0 if gain == np.inf else rate and (rate / max(rate, rates[~own].max())) ** tuning.REWARD_POWER
        rates[member] = max(rate, rates[member] * tuning.RATE_FADING)
        weight = -np.expm1(-count / (tuning.MEMORY + len(task.layout) + self.spent[member] / 5))
        booked = Ledger(
            rates,
            self.success + own * weight * (reward - self.success),
            self.credit,
            self.spent + own * count,
            self.wasted + own * updates * (1 - 0.8 * reward),
        )
        credit = self.credit + count * (booked.shares(task, available | own) - own)
        return replace(booked, credit=credit * available)

    def choose(self, task: Task, available: Array, length: float) -> int:
        shares = self.shares(task, available)
        return int(np.where(available, self.credit + length * shares, -np.inf).argmax())

    def shares(self, task: Task, available: Array) -> Array:
        t = tuning
        weights = np.array([t.W_BAYES, t.W_LARGE, t.W_REFINE, t.W_NEIGHBOUR, t.W_RESTART])
        floors = np.array([t.F_BAYES, t.F_LARGE, t.F_REFINE, t.F_NEIGHBOUR, t.F_RESTART])
        shares = weights * (floors + self.success) * available
        patience = 1 / (1 + (task.budget or 0) / t.CHEAP) ** 0.5 * (1 + task.evaluations / 20_000)
        shares[BAYES] /= 1 + (self.spent[BAYES] / t.BAYES_LIFE / patience) ** 8
        shares[REFINEMENT:] /= 1 + (self.wasted[REFINEMENT:].sum() / t.LOCAL_LIFE / patience) ** 8
        shares[[LARGE, NEIGHBOURS, RESTARTS]] /= 1 + (t.LARGE_FROM * np.array([1, .5, .5]) / (task.trials + 1)) ** 3
        return shares / (shares.sum() or 1)
