"""Tells from each generation's scores when a run has nothing more to give."""

import math
from dataclasses import dataclass

from mixdice._util.arrays import Array
from mixdice.engine import State
from mixdice.trials.scoring import FAILED

_FLAT_GENERATIONS = 10


@dataclass(frozen=True)
class Stagnation(State):
    latest: tuple[float, ...] = FAILED  # the best score of the last generation
    best: tuple[float, ...] = FAILED
    best_median: tuple[float, ...] = FAILED
    flat: int = 0  # generations in a row with the same best score
    idle: int = 0  # generations since a record best or median

    def after(self, ranked_scores: Array) -> "Stagnation":
        top, median = (tuple(ranked_scores[at].tolist()) for at in (0, len(ranked_scores) // 2))
        same = all(math.isclose(a, b, rel_tol=1e-13) for a, b in zip(top, self.latest))
        # Where everything fails there is no slope to wait for.
        flat = self.flat + (4 if top[0] == math.inf else 1) if same else 0
        idle = 0 if top < self.best or median < self.best_median else self.idle + 1
        return Stagnation(top, min(top, self.best), min(median, self.best_median), flat, idle)

    @property
    def is_flat(self) -> bool:
        return self.flat >= _FLAT_GENERATIONS
