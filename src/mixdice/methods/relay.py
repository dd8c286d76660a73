"""One method for the first evaluations, and another from its results on."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator

from mixdice.protocol import Method, Proposal, Results, State, Task


@dataclass(frozen=True)
class Leg(State):
    first: bool
    state: Any


@dataclass(frozen=True)
class Relay(Method[Leg]):
    first: Method[Any]
    second: Method[Any]
    after: int  # trials, earlier results included

    @property
    def name(self) -> str:
        return f"{self.first.name}, then {self.second.name} from trial {self.after}"

    def resolve(self, task: Task) -> "Relay":
        return replace(self, first=self.first.resolve(task), second=self.second.resolve(task))

    def start(self, task: Task, warm: Results, rng: Generator) -> Leg:
        first = len(task.history) < self.after
        return Leg(first, (self.first if first else self.second).start(task, warm, rng))

    def propose(self, task: Task, state: Leg, count: int, rng: Generator) -> Proposal:
        return self._runner(state).propose(task, state.state, count, rng)

    def update(self, task: Task, state: Leg, results: Results, rng: Generator) -> Leg:
        return Leg(state.first, self._runner(state).update(task, state.state, results, rng))

    def generation_size(self, task: Task, state: Leg) -> int:
        return self._runner(state).generation_size(task, state.state)

    def converged(self, task: Task, state: Leg) -> bool:
        return self._runner(state).converged(task, state.state)

    def hands_over(self, task: Task, state: Leg) -> bool:
        return state.first and len(task.history) >= self.after

    def patience(self, task: Task, state: Leg) -> int:
        return self._runner(state).patience(task, state.state)

    def describe(self, task: Task, state: Leg) -> Any:
        return self._runner(state).describe(task, state.state)

    def _runner(self, state: Leg) -> Method[Any]:
        return self.first if state.first else self.second
