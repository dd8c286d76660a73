"""Annealing and plain descent, as stages."""

from dataclasses import dataclass

from numpy.random import Generator

from mixdice.engine import Proposal, Results, Task
from mixdice.methods.local import anneal
from mixdice.methods.portfolio import stages, tuning
from mixdice.methods.portfolio.stages import Shared, Stage
from mixdice.methods.portfolio.statistics import UNKNOWN, MoveStatistics


@dataclass(frozen=True)
class AnnealingPhase(Stage):
    """It lasts for its cycle. A descent that holds the best point goes on while it gets on."""

    chain: anneal.Chain
    size: int = 1
    idle: int = 0  # results since the chain last went downhill,
    steep: int = 0  # and since it last made a level move
    over: bool = False
    found: int = UNKNOWN

    def propose(self, task: Task, shared: Shared, count: int, rng: Generator) -> Proposal:
        return self.chain.propose(task, count, rng)

    def update(
        self, task: Task, shared: Shared, results: Results, rng: Generator
    ) -> "AnnealingPhase":
        statistics, old = shared.statistics, self.chain
        chain = old.advance(task, results, rng)
        idle = 0 if chain.score < old.score else self.idle + len(results)
        level = chain.score == old.score and chain.point is not old.point
        steep = 0 if level else self.steep + len(results)
        least = stages.batch_size(task, statistics) if stages.is_ample(task, statistics) else 1
        stage = AnnealingPhase(chain, max(chain.size, least), idle, steep)
        if chain.age < chain.cycle.length or stage._goes_on(task, statistics):
            return stage
        return AnnealingPhase(chain, over=True, found=int(task.lookup(chain.point[None])[0]))

    def is_over(self, task: Task) -> bool:
        return self.over

    def _goes_on(self, task: Task, statistics: MoveStatistics) -> bool:
        chain, moves = self.chain, statistics.moves
        # Where many moves are level, the way down may take several sweeps to find.
        stuck = self.idle > moves * (1.1 + 2 * chain.moving) + 2 * task.width
        slow = chain.moving < tuning.SLOW_ACCEPTANCE and self.steep > 1.1 * moves
        if chain.cycle.heat or stuck or slow or statistics.best == UNKNOWN:
            return False
        return chain.score <= stages.score_of(task, statistics.best)
