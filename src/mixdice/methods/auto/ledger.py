"""Whose turn it is. Each member is owed a share of the evaluations, by its latest progress."""

from dataclasses import dataclass, replace

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import State, Task
from mixdice.methods.auto import policy, tuning


@dataclass(frozen=True)
class Ledger(State):
    rates: Array  # of each member's latest gains, for an evaluation
    success: Array  # the fading share of its evaluations that gained as fast as anyone's
    credit: Array  # the evaluations that it is owed
    spent: Array
    wasted: Array  # its effort, less a share of that which succeeded

    @staticmethod
    def begin(task: Task) -> "Ledger":
        """After a restart, the costly members do not get their time a second time."""
        zeros = np.zeros(len(tuning.WEIGHTS))
        spent = zeros.copy()
        spent[policy.BAYES] = min(task.evaluations / 2, policy.bayes_life(task))
        spent[policy.LARGE] = task.evaluations - spent[policy.BAYES]
        return Ledger(
            zeros, zeros + tuning.FIRST_SUCCESS, zeros, spent, zeros + task.evaluations / 2
        )

    def settle(
        self,
        task: Task,
        available: Array,
        member: int,
        count: int,
        updates: int,
        gain: float | None,
    ) -> "Ledger":
        """Books a turn of `count` results. The opening has no gain to be judged by."""
        own = np.arange(len(self.rates)) == member
        if gain is None:
            return replace(self, spent=self.spent + own * count, wasted=self.wasted + own * count)
        if gain == np.inf:  # earlier gains were in the violation
            rates, reward = np.zeros(len(own)), 1.0
        else:
            rates = (
                self.rates * available * np.exp(-count / (tuning.RATE_MEMORY + len(task.layout)))
            )
            rate = gain / count
            reward = rate and (rate / max(rate, rates[~own].max())) ** tuning.REWARD_POWER
            rates[member] = max(rate, rates[member] * tuning.RATE_FADING)
        memory = tuning.MEMORY + len(task.layout) + tuning.MEMORY_SHARE * self.spent[member]
        # The time of `bayes` goes by its points, and that of a local search by its steps.
        if member == policy.BAYES:
            waste = count * (1 - tuning.FORGIVEN_BAYES * reward)
        else:
            waste = updates * (1 - tuning.FORGIVEN * policy.worth_of_steps(task) * reward)
        booked = Ledger(
            rates,
            self.success - own * np.expm1(-count / memory) * (reward - self.success),
            self.credit,
            self.spent + own * count,
            self.wasted + own * waste,
        )
        credit = self.credit + count * (booked.shares(task, available | own) - own)
        return replace(booked, credit=credit * available)

    def choose(self, task: Task, available: Array) -> int:
        length, shares = policy.turn_lengths(task).min(), self.shares(task, available)
        owed = self.credit + length * shares
        # An excursion cannot stop before it has measured its slopes.
        owed[policy.NEIGHBOURS :] -= max(policy.count_ordered(task) - length, 0) / 2
        return int(np.where(shares > 0, owed, -np.inf).argmax())

    def shares(self, task: Task, available: Array) -> Array:
        weights = policy.weights(task, self.wasted) if task.is_plain else 1
        shares = available * weights * (tuning.FLOORS + self.success) ** tuning.SHARPNESS
        return shares / (shares.sum() or 1)
