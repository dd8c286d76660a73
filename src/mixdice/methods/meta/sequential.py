"""One method for the first evaluations, and another from its results on."""

import math
from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator

from mixdice.engine import Method, Proposal, Results, Task
from mixdice.methods.common.phases import Phase, Phased, PhasedMethod


@dataclass(frozen=True)
class MethodPhase(Phase[None]):
    """Any method as a phase, which lasts `until` there are so many trials."""

    method: Method[Any]
    state: Any
    until: float

    def propose(self, task: Task, shared: None, count: int, rng: Generator) -> Proposal:
        return self.method.propose(task, self.state, count, rng)

    def update(self, task: Task, shared: None, results: Results, rng: Generator) -> "MethodPhase":
        return replace(self, state=self.method.update(task, self.state, results, rng))

    def generation_size(self, task: Task) -> int:
        return self.method.generation_size(task, self.state)

    def is_over(self, task: Task) -> bool:
        return task.trials >= self.until


@dataclass(frozen=True)
class Sequential(PhasedMethod[None]):
    first: Method[Any]
    second: Method[Any]
    after: int  # trials, earlier results included
    works_by_moves = True  # each answers for itself

    @property
    def name(self) -> str:
        return f"{self.first.name}, then {self.second.name} from trial {self.after}"

    def resolve(self, task: Task) -> "Sequential":
        return replace(self, first=self.first.resolved(task), second=self.second.resolved(task))

    def start(self, task: Task, warm: Results, rng: Generator) -> Phased[None]:
        is_early = task.trials < self.after
        method, until = (self.first, self.after) if is_early else (self.second, math.inf)
        return Phased(None, MethodPhase(method, method.start(task, warm, rng), until))

    def converged(self, task: Task, state: Phased[None]) -> bool:
        return state.phase.method.converged(task, state.phase.state)

    def patience(self, task: Task, state: Phased[None]) -> int:
        return state.phase.method.patience(task, state.phase.state)

    def describe(self, task: Task, state: Phased[None]) -> Any:
        return state.phase.method.describe(task, state.phase.state)
