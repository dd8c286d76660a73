"""A search as a series of phases over one history, such as a CMA run and then a local search."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.random import Generator

from mixdice.engine import Method, Proposal, Results, State, Task

S = TypeVar("S")  # what the phases of a method share


class Phase(State, Generic[S]):
    """A frozen state with its own way to propose and to learn."""

    @abstractmethod
    def propose(self, task: Task, shared: S, count: int, rng: Generator) -> Proposal:
        """All phases that follow each other directly give notes of one width."""

    @abstractmethod
    def update(self, task: Task, shared: S, results: Results, rng: Generator) -> Self:
        """Gets only results of its own proposals, and perhaps none."""

    @abstractmethod
    def generation_size(self, task: Task) -> int: ...

    @abstractmethod
    def is_over(self, task: Task) -> bool: ...


@dataclass(frozen=True)
class Phased(State, Generic[S]):
    shared: S
    phase: Any
    serial: int = 0  # of the phase: the last note, by which late results are told apart


class PhasedMethod(Method[Phased[S]]):
    """`start` gives the first phase, and `next_phase` each further one."""

    def record(self, task: Task, shared: S, results: Results) -> S:
        """Learns from all results, also from those of earlier phases that came late.

        Args:
            task: The problem.
            shared: What the phases share.
            results: The latest results.
        """
        return shared

    def next_phase(
        self, task: Task, shared: S, ended: Any, rng: Generator
    ) -> tuple[S, Phase[S]] | None:
        """What the phases now share, and the next one. None leaves it to a warm `start`.

        Args:
            task: The problem.
            shared: What the phases share.
            ended: The phase that is over.
            rng: The source of all randomness.
        """
        return None

    def propose(self, task: Task, state: Phased[S], count: int, rng: Generator) -> Proposal:
        points, own = state.phase.propose(task, state.shared, count, rng)
        serial = np.full((count, 1), float(state.serial))
        return Proposal(points, serial if own is None else np.concatenate([own, serial], axis=1))

    def update(self, task: Task, state: Phased[S], results: Results, rng: Generator) -> Phased[S]:
        serial, is_own = state.serial, results.notes[:, -1] == state.serial
        results = replace(results, notes=results.notes[:, :-1])
        shared = self.record(task, state.shared, results)
        phase = state.phase.update(task, shared, results if is_own.all() else results[is_own], rng)
        while phase.is_over(task) and (following := self.next_phase(task, shared, phase, rng)):
            (shared, phase), serial = following, serial + 1
        return Phased(shared, phase, serial)

    def generation_size(self, task: Task, state: Phased[S]) -> int:
        return state.phase.generation_size(task)

    def hands_over(self, task: Task, state: Phased[S]) -> bool:
        return state.phase.is_over(task)
