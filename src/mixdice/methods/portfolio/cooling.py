"""Annealing and plain descent, as stages."""

from dataclasses import dataclass

from numpy.random import Generator

from mixdice.methods import anneal
from mixdice.methods.portfolio import stages
from mixdice.methods.portfolio.knowledge import UNKNOWN, Knowledge
from mixdice.models.arrays import Array
from mixdice.protocol import Proposal, Results, State, Task

_SLOW = 0.06  # a share of passing moves below which tabu search does better, off plateaus


@dataclass(frozen=True)
class Cooling(State):
    """It lasts for its cycle. A descent that holds the best point goes on while it gets on."""

    chain: anneal.Chain
    size: int = 1
    idle: int = 0  # results since the chain last went downhill,
    steep: int = 0  # and since it last made a level move
    over: bool = False
    found: int = UNKNOWN

    def propose(self, task: Task, knowledge: Knowledge, count: int, rng: Generator) -> Proposal:
        return self.chain.propose(task, count, rng)

    def advance(
        self, task: Task, knowledge: Knowledge, results: Results, probes: Array, rng: Generator
    ) -> "Cooling":
        old, chain = self.chain, self.chain.advance(task, results, rng)
        idle = 0 if chain.score < old.score else self.idle + len(results)
        level = chain.score == old.score and chain.point is not old.point
        steep = 0 if level else self.steep + len(results)
        least = stages.batch_size(task, knowledge) if stages.is_ample(task, knowledge) else 1
        stage = Cooling(chain, max(chain.size, least), idle, steep)
        if chain.age < chain.cycle.length or stage._goes_on(task, knowledge):
            return stage
        return Cooling(chain, over=True, found=int(task.lookup(chain.point[None])[0]))

    def _goes_on(self, task: Task, knowledge: Knowledge) -> bool:
        chain, moves = self.chain, knowledge.moves
        # Where many moves are level, the way down may take several sweeps to find.
        stuck = self.idle > moves * (1.1 + 2 * chain.moving) + 2 * task.width
        slow = chain.moving < _SLOW and self.steep > 1.1 * moves
        if chain.cycle.heat or stuck or slow or knowledge.best == UNKNOWN:
            return False
        return chain.score <= stages.score_of(task, knowledge.best)
