"""The searches that take turns, behind one interface."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from mixdice.engine import Method, Proposal, Results, Task
from mixdice.methods.common.phases import Phase


class Member(Phase[int]):
    """A phase that can be paused. What the members share is the row of the best result."""

    @abstractmethod
    def resumed(self, task: Task, best: int, rng: Generator) -> Self:
        """Ready to propose, after the others' turns."""

    @property
    def is_busy(self) -> bool:
        """Whether its turn must go on, since what it has spent is about to pay."""
        return False

    def paused(self, task: Task) -> Self:
        return self


@dataclass(frozen=True)
class MethodMember(Member):
    """Any method. It counts proposals as if the others had made none."""

    method: Method[Any]
    since: int  # the first trial that it may start from
    state: Any = None
    skipped: int = 0  # the others' proposals
    paused_at: int = 0  # the count of all proposals

    def resumed(self, task: Task, best: int, rng: Generator) -> "MethodMember":
        if self.state is None:
            return replace(self, state=self.method.start(task, task.leaders(self.since), rng))
        skipped = self.skipped + task.proposed - self.paused_at
        if best < 0:
            return replace(self, skipped=skipped)
        state = self.method.rejoin(
            task.without(skipped), self.state, task.results(np.array([best])), rng
        )
        return replace(self, state=state, skipped=skipped)

    def paused(self, task: Task) -> "MethodMember":
        return replace(self, paused_at=task.proposed)

    def propose(self, task: Task, shared: int, count: int, rng: Generator) -> Proposal:
        return self.method.propose(task.without(self.skipped), self.state, count, rng)

    def update(self, task: Task, shared: int, results: Results, rng: Generator) -> "MethodMember":
        state = self.method.update(task.without(self.skipped), self.state, results, rng)
        return MethodMember(self.method, self.since, state, self.skipped)

    def generation_size(self, task: Task) -> int:
        return self.method.generation_size(task, self.state)

    def is_over(self, task: Task) -> bool:
        return False

    def describe(self, task: Task) -> Any:
        return None if self.state is None else self.method.describe(task, self.state)
