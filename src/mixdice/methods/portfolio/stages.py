"""What the stages of a member's turn have in common."""

from typing import Protocol

import numpy as np
from numpy.random import Generator

from mixdice import ranking
from mixdice.methods.anneal import SEVERAL
from mixdice.methods.common.phases import Phase
from mixdice.methods.portfolio import tuning
from mixdice.methods.portfolio.knowledge import Knowledge
from mixdice.models.arrays import Array
from mixdice.protocol import Proposal
from mixdice.space import neighbourhood
from mixdice.task import Task


class Shared(Protocol):
    @property
    def knowledge(self) -> Knowledge: ...


class Stage(Phase[Shared]):
    """A part of a member's turn. Its notes are four numbers, as in annealing."""

    size: int  # how many results it wants at a time
    found: int  # the row of the point that it arrived at, or UNKNOWN

    def generation_size(self, task: Task) -> int:
        return max(self.size, task.width)


def is_ample(task: Task, knowledge: Knowledge) -> bool:
    """Whether evaluations are so plentiful that the method's own time matters more."""
    evaluations = max(task.budget or 0, task.trials)
    return evaluations >= max(tuning.AMPLE_EVALUATIONS, tuning.AMPLE_SWEEPS * knowledge.moves)


def batch_size(task: Task, knowledge: Knowledge) -> int:
    """How many points to propose before looking at their results."""
    share = 1 if is_ample(task, knowledge) else 1 / 12
    return max(2, min(round(knowledge.moves * share), 100))


def score_of(task: Task, row: int) -> ranking.Pair:
    return ranking.pairs(task.history.scores(np.array([row])))[0]


def blank_notes(count: int) -> Array:
    return np.full((count, 4), float(SEVERAL))


def mutants(task: Task, point: Array, count: int, changes: float, rng: Generator) -> Array:
    """Copies of the point with about this many changes, and at least one."""
    points, at = (
        np.tile(point, (count, 1)),
        neighbourhood.scattered(count, task.layout, changes, rng),
    )
    return neighbourhood.change(task.layout, points.astype(float), at, rng)


def fill(
    task: Task, points: Array, notes: Array, near: Array, count: int, rng: Generator
) -> Proposal:
    """Adds mutants of `near`, if more are asked for than a stage has planned."""
    if missing := count - len(points):
        points = np.concatenate([points, mutants(task, near, missing, 2, rng)])
        notes = np.concatenate([notes, blank_notes(missing)])
    return Proposal(points, notes)
