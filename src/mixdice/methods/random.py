"""Random search."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mixdice.engine import Method, Proposal, Results, Task


@dataclass(frozen=True)
class Random(Method[None]):
    """Uniform points, on a log scale where a variable has one."""

    works_by_moves = True

    def start(self, task: Task, warm: Results, rng: Generator) -> None:
        return None

    def propose(self, task: Task, state: None, count: int, rng: Generator) -> Proposal:
        points = task.layout.sample(count, rng)
        if task.space.require:
            # Left to the repair, broken points would crowd on the boundary.
            spare = task.layout.sample(min(20 * count, 2000 + 3 * count), rng)
            points = np.concatenate([spare[task.allowed(spare)], points])[:count]
        return Proposal(points)

    def update(self, task: Task, state: None, results: Results, rng: Generator) -> None:
        return None

    def generation_size(self, task: Task, state: None) -> int:
        # Larger batches are cheaper, but noisy points are confirmed only between them.
        return 8 if task.noisy else 100
