"""Changes of one variable of the best point, which find what a narrow Gaussian no longer tries."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Results, Task
from mixdice.methods.common.best import Best
from mixdice.methods.common.phases import Phase
from mixdice.methods.dice_cma import tuning
from mixdice.methods.dice_cma.coding import coding_of
from mixdice.space import Layout, neighbourhood


@dataclass(frozen=True)
class OneChange(Phase[Any]):
    """It moves from `shared.best`, and is over when too many moves in a row have failed."""

    optima: tuple[int, ...]  # the rows at which the latest runs ended
    best: Best
    moves_left: int

    def propose(self, task: Task, shared: Any, count: int, rng: Generator) -> Proposal:
        layout, best, rows = task.layout, self.best.point(task), np.arange(4 * count)
        shares = _moves(layout) + 1e-9
        columns = rng.choice(len(layout), len(rows), p=shares / shares.sum())
        optima, real = layout.to_unit(task.points(np.array(self.optima))), layout.real[columns]
        points, steps = np.tile(best, (len(rows), 1)), np.zeros(len(rows))
        steps[real] = _jumps(layout.to_unit(best), optima, columns[real], rng)
        neighbourhood.change(layout, points, (rows, columns), rng, neighbourhood.near_level, steps)
        new_first = np.argsort(task.lookup(points) >= 0, kind="stable")[:count]
        return Proposal(points[new_first], np.zeros((count, 1 + len(coding_of(layout)))))

    def update(self, task: Task, shared: Any, results: Results, rng: Generator) -> "OneChange":
        gained = shared.best.beats(self.best)
        left = patience(task.layout) if gained else self.moves_left - len(results)
        return OneChange(self.optima, shared.best, left)

    def generation_size(self, task: Task) -> int:
        return max(2, len(task.layout) // 2)

    def is_over(self, task: Task) -> bool:
        return self.moves_left <= 0


def patience(layout: Layout) -> int:
    """How many moves in a row may fail."""
    return int(tuning.SWEEPS * _moves(layout).sum()) + 1


def _moves(layout: Layout) -> Array:
    ordered = np.where(layout.real, tuning.REAL_MOVES, tuning.ORDERED_MOVES)
    return neighbourhood.count_moves(layout, ordered)


def _jumps(best: Array, optima: Array, columns: Array, rng: Generator) -> Array:
    """Steps in the unit interval. Those between local optima tend to lead to others."""
    count = len(columns)
    kind, size, anywhere = rng.random((3, count))
    signs = rng.choice([-1.0, 1.0], count)
    lenders = np.where(kind < 0.5, columns, rng.permutation(columns))
    steps = optima[rng.integers(len(optima), size=count), lenders] - best[lenders]
    steps = np.where(kind < 0.35, steps, signs * steps)
    steps = np.where(np.abs(steps) > 1e-3, steps, signs * 0.03 * (0.5 / 0.03) ** size)
    places = best[columns] + steps
    return np.where((places < 0) | (places > 1), anywhere - best[columns], steps)
