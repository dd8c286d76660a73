"""What the stages of a member's turn have in common."""

from typing import Protocol

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Task
from mixdice.methods.common.phases import Phase
from mixdice.methods.local.anneal import SEVERAL
from mixdice.methods.portfolio import tuning
from mixdice.methods.portfolio.statistics import MoveStatistics
from mixdice.space import neighbourhood
from mixdice.trials import scoring


class Shared(Protocol):
    @property
    def statistics(self) -> MoveStatistics: ...


class Stage(Phase[Shared]):
    """A part of a member's turn. Its notes are four numbers, as in annealing."""

    size: int  # how many results it wants at a time
    found: int  # the row of the point that it arrived at, or UNKNOWN

    def generation_size(self, task: Task) -> int:
        return max(self.size, task.width)


def is_ample(task: Task, statistics: MoveStatistics) -> bool:
    """Whether evaluations are so plentiful that the method's own time matters more."""
    evaluations = max(task.budget or 0, task.trials)
    return evaluations >= max(tuning.AMPLE_EVALUATIONS, tuning.AMPLE_SWEEPS * statistics.moves)


def batch_size(task: Task, statistics: MoveStatistics) -> int:
    """How many points to propose before looking at their results."""
    share = 1 if is_ample(task, statistics) else 1 / 12
    return max(2, min(round(statistics.moves * share), 100))


def score_of(task: Task, row: int) -> scoring.Pair:
    return scoring.pairs(task.scores(np.array([row])))[0]


def blank_notes(count: int) -> Array:
    return np.full((count, 4), float(SEVERAL))


def mutants(task: Task, point: Array, count: int, changes: float, rng: Generator) -> Array:
    """Copies of the point with about this many changes, and at least one."""
    at = neighbourhood.scattered(count, task.layout, changes, rng)
    return neighbourhood.change(task.layout, np.tile(point * 1.0, (count, 1)), at, rng)


def fill(
    task: Task, points: Array, notes: Array, near: Array, count: int, rng: Generator
) -> Proposal:
    """Adds mutants of `near`, if more are asked for than a stage has planned."""
    if missing := count - len(points):
        points = np.concatenate([points, mutants(task, near, missing, 2, rng)])
        notes = np.concatenate([notes, blank_notes(missing)])
    return Proposal(points, notes)
