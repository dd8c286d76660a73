"""The (1+1) evolutionary algorithm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice.errors import check_choice, positive_number
from mixdice.methods.columns import named_values
from mixdice.models import mutation
from mixdice.models.arrays import Array
from mixdice.protocol import Method, Proposal, Results, State, Task


@dataclass(frozen=True)
class EAState(State):
    parent: Array
    score: list[float]


@dataclass(frozen=True)
class EA(Method[EAState]):
    """Changes a few variables of the best point so far, and keeps the child unless it is worse.

    kappa: How many variables change, on average: by default 1, and 0.3 in a composition, whose
        continuous method needs most points to keep their levels.
    circular: Move to the next or previous level on a circle, whatever the kind of variable.
    """

    kappa: float | None = None
    circular: bool = False

    def __post_init__(self) -> None:
        if self.kappa is not None:
            positive_number("kappa", self.kappa)
        check_choice("circular", self.circular, (True, False))

    def resolve(self, task: Task) -> "EA":
        if task.layout.real.any():
            raise self.refuse("cannot search reals without a step", "cmaes+ea")
        return self

    def start(self, task: Task, warm: Results, rng: Generator) -> EAState:
        # In a composition an earlier score owes too much to the partner's variables to be a bar.
        if len(warm) and task.columns is None:
            return EAState(warm.points[0], warm.scores[0].tolist())
        parent = warm.points[0] if len(warm) else task.layout.sample(1, rng)[0]
        return EAState(parent, [np.inf] * (1 + task.objectives))

    def propose(self, task: Task, state: EAState, count: int, rng: Generator) -> Proposal:
        layout = task.layout
        n = len(layout)
        points = state.parent[None].repeat(count, axis=0)
        alone = task.columns is None
        changes = rng.random((count, n)) < (self.kappa or (1.0 if alone else 0.3)) / n
        if alone and not task.noisy:
            # Alone, an unchanged child would only repeat its parent.
            idle = np.flatnonzero(~changes.any(axis=1))
            changes[idle, rng.integers(n, size=len(idle))] = True
        columns = changes.nonzero()[1]
        if len(columns):
            old, levels = state.parent[columns], layout.levels[columns]
            points[changes] = (
                mutation.shifted_levels(old, levels, rng)
                if self.circular
                else mutation.other_levels(old, levels, layout.nominal[columns], rng)
            )
        return Proposal(points)

    def update(self, task: Task, state: EAState, results: Results, rng: Generator) -> EAState:
        for at, score in enumerate(results.scores.tolist()):
            if not _beats(state.score, score):
                state = EAState(results.points[at], score)
        return state

    def describe(self, task: Task, state: EAState) -> dict[str, Any]:
        return {"parent": named_values(task, state.parent)}


def _beats(first: list[float], second: list[float]) -> bool:
    """`ranking.better` for one pair, which numpy would make the slowest part of a step."""
    return first < second and (first[0] < second[0] or all(map(float.__le__, first, second)))
