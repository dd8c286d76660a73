"""Annealing and plain descent, as stages."""

from dataclasses import dataclass

from numpy.random import Generator

from mixdice.methods import anneal
from mixdice.methods.portfolio import stages
from mixdice.methods.portfolio.knowledge import UNKNOWN, Knowledge
from mixdice.models.arrays import Array
from mixdice.protocol import Proposal, Results, State, Task

_SLOW = 0.06  # a share of passing moves below which tabu search does better


@dataclass(frozen=True)
class Cooling(State):
    """It lasts for its cycle. A descent that holds the best point goes on while it moves."""

    chain: anneal.Chain
    size: int = 1
    idle: int = 0  # results since the chain last went downhill
    over: bool = False
    found: int = UNKNOWN

    def propose(self, task: Task, knowledge: Knowledge, count: int, rng: Generator) -> Proposal:
        return self.chain.propose(task, count, rng)

    def advance(
        self, task: Task, knowledge: Knowledge, results: Results, probes: Array, rng: Generator
    ) -> "Cooling":
        chain = self.chain.advance(task, results, rng)
        idle = 0 if chain.score < self.chain.score else self.idle + len(results)
        if chain.age >= chain.cycle.length and not _goes_on(task, knowledge, chain, idle):
            return Cooling(chain, over=True, found=int(task.lookup(chain.point[None])[0]))
        least = stages.batch_size(task, knowledge) if stages.is_ample(task, knowledge) else 1
        return Cooling(chain, max(chain.size, least), idle)


def _goes_on(task: Task, knowledge: Knowledge, chain: anneal.Chain, idle: int) -> bool:
    # Where many moves are level, the way down may take several sweeps to find.
    patience = knowledge.moves * (1 + 2 * chain.moving) + 2 * task.width
    if chain.cycle.heat or chain.moving < _SLOW or idle > patience:
        return False
    return chain.score <= stages.score_of(task, knowledge.best)
