"""The (1+1) evolutionary algorithm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arguments import check_choice, positive_number
from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.methods.common.describe import named_values
from mixdice.space import neighbourhood
from mixdice.space.neighbourhood import near_level, next_level
from mixdice.trials import scoring


@dataclass(frozen=True)
class EAState(State):
    parent: Array
    score: list[float]


@dataclass(frozen=True)
class EA(Method[EAState]):
    """Changes a few variables of the best point so far, and keeps the child unless it is worse.

    Args:
        kappa: How many variables change, on average: by default 1, and 0.3 in a composition, whose
            continuous method needs most points to keep their levels.
        circular: Move to the next or previous level on a circle, whatever the kind of variable.
    """

    kappa: float | None = None
    circular: bool = False
    works_by_moves = True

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
        if len(warm) and not task.is_part:
            return EAState(warm.points[0], warm.scores[0].tolist())
        parent = warm.points[0] if len(warm) else task.layout.sample(1, rng)[0]
        return EAState(parent, [np.inf] * (1 + task.objectives))

    def propose(self, task: Task, state: EAState, count: int, rng: Generator) -> Proposal:
        layout, points = task.layout, state.parent[None].repeat(count, axis=0)
        kappa = self.kappa or (0.3 if task.is_part else 1.0)
        if task.is_part or task.noisy:
            at = (rng.random(points.shape) < kappa / len(layout)).nonzero()
        else:  # an unchanged child would only repeat its parent
            at = neighbourhood.scattered(count, layout, kappa, rng)
        if len(at[0]):
            neighbourhood.change(
                layout, points, at, rng, next_level if self.circular else near_level
            )
        return Proposal(points)

    def update(self, task: Task, state: EAState, results: Results, rng: Generator) -> EAState:
        for at, score in enumerate(results.scores.tolist()):
            if not scoring.beats(state.score, score):
                state = EAState(results.points[at], score)
        return state

    def describe(self, task: Task, state: EAState) -> dict[str, Any]:
        return {"parent": named_values(task, state.parent)}
