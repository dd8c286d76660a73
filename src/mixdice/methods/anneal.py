"""Simulated annealing whose temperature finds its own scale."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice.models.arrays import Array
from mixdice.protocol import Method, Proposal, Results, State, Task
from mixdice.space import Layout

# The share of uphill moves that pass at the start of a long cycle, and at the end of any.
_HOTTEST, _COLDEST = 0.2, 0.004
_SWEEPS_WITHOUT_BUDGET = 10
_MOST_AT_ONCE = 16


@dataclass(frozen=True)
class Chain(State):
    point: Array
    score: tuple[float, float]  # violation and value; inf until the point is evaluated
    sweep: Array  # the columns, in the order of their turns
    began: int  # the length of the history at the start of this cycle
    length: int  # of the cycle, in evaluations
    temperature: float = 0.0
    moving: float = 1.0  # the share of recent moves that passed


@dataclass(frozen=True)
class Anneal(Method[Chain]):
    """Changes one variable at a time, and accepts a worse point ever less often.

    The temperature is steered so that a falling share of the uphill moves pass. One cycle of
    cooling takes the whole budget; without a budget, each is twice as long as the last.
    """

    def resolve(self, task: Task) -> Method[Any]:
        if task.layout.real.any():
            raise self.refuse("needs discrete variables, and this space has reals")
        return self

    def start(self, task: Task, warm: Results, rng: Generator) -> Chain:
        layout, began = task.layout, len(task.history)
        sweep = rng.permutation(np.flatnonzero(layout.levels >= min(2, layout.levels.max())))
        left = 0 if task.budget is None else task.budget - task.history.evaluations
        length = left if left > 0 else _SWEEPS_WITHOUT_BUDGET * _moves(layout)
        if not len(warm):
            return Chain(layout.sample(1, rng)[0], (math.inf, math.inf), sweep, began, length)
        return Chain(warm.points[0], _pairs(warm.scores[:1])[0], sweep, began, length)

    def propose(self, task: Task, state: Chain, count: int, rng: Generator) -> Proposal:
        if state.score[0] == math.inf:
            return Proposal(task.layout.sample(count, rng))
        points = np.repeat(state.point[None], count, axis=0)
        for turn, point in enumerate(points):
            # Past one sweep the single moves are used up, so they are stacked.
            if turn >= len(state.sweep):
                point[:] = points[rng.integers(turn)]
            column = state.sweep[(task.proposed + turn) % len(state.sweep)]
            point[column] = _other_level(task.layout, column, point[column], rng)
        return Proposal(points)

    def update(self, task: Task, state: Chain, results: Results, rng: Generator) -> Chain:
        now = len(task.history)
        if now >= state.began + state.length:
            state = replace(state, began=now, length=2 * state.length)
        share = _uphill_share(state, task)
        point, score, temperature = state.point, state.score, state.temperature
        moving = state.moving
        for candidate, new in zip(results.points, _pairs(results.scores)):
            passed = new <= score
            if not passed and new[0] == score[0]:
                rise = min(new[1] - score[1], 1e300)
                temperature = temperature or rise / -math.log(share) / 2
                chance = math.exp(-min(rise / temperature, 700.0)) if temperature else 0.0
                passed = rng.random() < chance
                # A rare easy move says much when few should pass, but must not quench the chain.
                error = max(1 - chance / share, -20.0)
                temperature = min(temperature * math.exp(0.01 * error), 1e300)
            if passed:
                point, score = candidate, new
            moving += 0.02 * (passed - moving)
        return Chain(point, score, state.sweep, state.began, state.length, temperature, moving)

    def generation_size(self, task: Task, state: Chain) -> int:
        # While few moves pass, several can start from one point at little loss.
        return 1 + int(min(0.15 / (state.moving + 1e-9), _MOST_AT_ONCE - 1))

    def patience(self, task: Task, state: Chain) -> int:
        return 200 + 20 * _moves(task.layout)


def _pairs(scores: Array) -> list[tuple[float, float]]:
    """Violation and value. Several objectives count by their mean."""
    return [(row[0], sum(x / (len(row) - 1) for x in row[1:])) for row in scores.tolist()]


def _moves(layout: Layout) -> int:
    """Roughly how many different moves there are from a point."""
    steps = np.minimum(layout.levels - 1, 2 * np.log2(layout.levels))
    return max(1, int(np.where(layout.nominal, layout.levels - 1, steps).sum()))


def _uphill_share(state: Chain, task: Task) -> float:
    # A cycle of few sweeps has no time to come back from far uphill.
    first = min(_HOTTEST, _COLDEST * (1 + state.length / len(state.sweep) / 3))
    return first * (_COLDEST / first) ** ((len(task.history) - state.began) / state.length)


def _other_level(layout: Layout, column: int, level: float, rng: Generator) -> float:
    """Any other choice; or for ordered levels a step whose size is uniform on a log scale."""
    levels = layout.levels.item(column)
    if layout.nominal[column] or levels <= 2:
        return (level + 1 + int(rng.random() * (levels - 1))) % levels
    upwards = level == 0 or (level < levels - 1 and rng.random() < 0.5)
    room = levels - 1 - level if upwards else level
    step = min(int((room + 1) ** rng.random()), room)
    return level + step if upwards else level - step
