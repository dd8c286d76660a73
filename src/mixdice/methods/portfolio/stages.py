"""What the stages of a member's turn have in common."""

from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from mixdice.methods.anneal import SEVERAL, Score, scores_of
from mixdice.methods.portfolio.knowledge import Knowledge
from mixdice.models.arrays import Array
from mixdice.protocol import Proposal, Results, Task

_AMPLE_EVALUATIONS, _AMPLE_SWEEPS = 50_000, 400


class Stage(Protocol):
    """A frozen state. Its notes are four numbers; a single move's begin with column and level."""

    @property
    def size(self) -> int:
        """How many results it wants at a time."""

    @property
    def over(self) -> bool: ...

    @property
    def found(self) -> int:
        """The row of the point that it arrived at, or UNKNOWN."""

    def propose(self, task: Task, knowledge: Knowledge, count: int, rng: Generator) -> Proposal: ...

    def advance(
        self, task: Task, knowledge: Knowledge, results: Results, probes: Array, rng: Generator
    ) -> Any: ...


def is_ample(task: Task, knowledge: Knowledge) -> bool:
    """Whether evaluations are so plentiful that the method's own time matters more."""
    evaluations = max(task.budget or 0, len(task.history))
    return evaluations >= max(_AMPLE_EVALUATIONS, _AMPLE_SWEEPS * knowledge.moves)


def batch_size(task: Task, knowledge: Knowledge) -> int:
    """How many points to propose before looking at their results."""
    share = 1 if is_ample(task, knowledge) else 1 / 12
    return max(2, min(round(knowledge.moves * share), 100))


def score_of(task: Task, row: int) -> Score:
    return scores_of(task.history.scores(np.array([row])))[0]


def blank_notes(count: int) -> Array:
    return np.full((count, 4), float(SEVERAL))


def mutants(task: Task, point: Array, count: int, changes: float, rng: Generator) -> Array:
    """Copies of the point with about this many changes, and at least one."""
    levels = task.layout.levels
    draws = rng.random((count, len(levels)))
    changed = draws <= np.maximum(draws.min(axis=1, keepdims=True), changes / len(levels))
    steps = 1 + np.floor(rng.random(draws.shape) * (levels - 1))
    return (point + changed * steps) % levels


def fill(
    task: Task, points: Array, notes: Array, near: Array, count: int, rng: Generator
) -> Proposal:
    """Adds mutants of `near`, if more are asked for than a stage has planned."""
    if missing := count - len(points):
        points = np.concatenate([points, mutants(task, near, missing, 2, rng)])
        notes = np.concatenate([notes, blank_notes(missing)])
    return Proposal(points, notes)
