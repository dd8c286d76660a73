"""Simulated annealing whose temperature finds its own scale."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.space import Layout, neighbourhood
from mixdice.trials import scoring
from mixdice.trials.scoring import FAILED, Pair

# Tuning numbers: none is a paper's; they were chosen on instances 1 to 5 of the discrete track.
# The share of uphill moves that pass at the start of a long cycle, and at the end of any.
_HOTTEST, _COLDEST = 0.2, 0.004
_SWEEPS_WITHOUT_BUDGET = 10
_MOST_AT_ONCE = 16
_PARTNERS = 32  # second moves that are tried for one that breaks `require`
_SMOOTHING, _STEERING = 0.02, 0.01  # rates for the share that passes, and for the temperature
_WASTED = 0.3  # passing moves that one batch may expect

SEVERAL = -1  # in place of the column of a move
_COMBINED = -1  # and then in place of its level


@dataclass(frozen=True)
class Cycle(State):
    """One cooling. A `heat` of 0 makes it a descent that also takes level moves."""

    sweep: Array  # the columns, in the order of their turns
    length: float  # in evaluations
    heat: float  # the share of uphill moves that pass at first

    def share(self, age: float) -> float:
        return self.heat and self.heat * (_COLDEST / self.heat) ** min(age / self.length, 1)


@dataclass(frozen=True)
class Chain(State):
    """A move is noted as (column, level before, violation before, value before).

    Moves that were tried side by side may all pass. They gather in `combined_point`, tried next.
    """

    cycle: Cycle
    point: Array
    score: Pair
    combined_point: Array
    overdue: bool  # whether that point is yet to be tried
    trials: int  # the length of the history at the last update,
    proposed: int  # the count of proposals then,
    turn: int = 0  # and of single moves
    age: float = 0.0
    temperature: float = 0.0
    moving: float = 0.5  # the share of recent moves that passed

    @property
    def size(self) -> int:
        """While few moves pass, several can start from one point at little loss."""
        return 1 + int(min(_WASTED / (self.moving + 1e-9), _MOST_AT_ONCE - 1))

    def propose(self, task: Task, count: int, rng: Generator) -> Proposal:
        layout, sweep = task.layout, self.cycle.sweep
        notes = np.empty((count, 4))
        notes[:] = SEVERAL, 0, *self.score
        if self.score == FAILED and self.age:
            return Proposal(layout.sample(count, rng), notes)
        points = np.repeat(self.point[None], count, axis=0)
        for at, point in enumerate(points):
            ahead = task.proposed - self.proposed + at - self.overdue
            if ahead < 0:
                point[:], notes[at, 1] = self.combined_point, _COMBINED
                continue
            lap, place = divmod(self.turn + ahead, len(sweep))
            column = sweep.item(place)
            if at > len(sweep):  # the single moves are used up
                point[:] = points[rng.integers(at)]
            else:
                notes[at, :2] = column, point[column]
            if not neighbourhood.in_turn(layout, point, column, lap + column, rng):
                notes[at, 0] = SEVERAL
        if task.space.require:
            _pair_up(task, points, notes, rng)
        return Proposal(points, notes)

    def advance(self, task: Task, results: Results, rng: Generator) -> "Chain":
        share, point, score = self.cycle.share(self.age), self.point, self.score
        combined = self.combined_point
        temperature, moving = self.temperature, self.moving
        for candidate, new, (column, level, *before), moved in zip(
            results.points, scoring.pairs(results.scores), results.notes.tolist(), results.moved
        ):
            old = score if before[0] == math.inf else (before[0], before[1])  # it was not yet known
            passed = new <= old and new != FAILED
            if share and new[0] == old[0] and new[1] > old[1]:
                chance, temperature = _metropolis(new[1] - old[1], temperature, share)
                passed = rng.random() < chance
            moving += _SMOOTHING * (passed - moving)
            if passed and (new < score or score == old):
                point, score = candidate, new
            is_stray = column == SEVERAL and not (passed and level == _COMBINED)
            if score == FAILED or moved or is_stray:
                combined = point
            elif passed and column != SEVERAL:
                combined = combined.copy()
                combined[int(column)] = candidate[int(column)]
        trials = task.trials
        turn = self.turn + max(task.proposed - self.proposed - self.overdue, 0)
        # Known points cost no evaluation, but they do cost time.
        age = self.age + max(trials - self.trials, len(results) / 4)
        tried = task.proposed > self.proposed and combined is self.combined_point
        overdue = not tried and combined.tobytes() != point.tobytes()
        counts = trials, task.proposed, turn, age
        return Chain(self.cycle, point, score, combined, overdue, *counts, temperature, moving)


@dataclass(frozen=True)
class Anneal(Method[Chain]):
    """Changes one variable at a time, and accepts a worse point ever less often.

    The temperature is steered so that a falling share of the uphill moves pass. One cycle of
    cooling takes the whole budget; without a budget, each is twice as long as the last.
    """

    works_by_moves = True

    def resolve(self, task: Task) -> Method[Any]:
        if task.layout.real.any():
            raise self.refuse("needs discrete variables, and this space has reals")
        return self

    def start(self, task: Task, warm: Results, rng: Generator) -> Chain:
        length = evaluations_left(task, _SWEEPS_WITHOUT_BUDGET * count_moves(task.layout))
        return begin(task, warm, length, heat_for(task.layout, length), rng)

    def propose(self, task: Task, state: Chain, count: int, rng: Generator) -> Proposal:
        return state.propose(task, count, rng)

    def update(self, task: Task, state: Chain, results: Results, rng: Generator) -> Chain:
        chain = state.advance(task, results, rng)
        if chain.age < chain.cycle.length:
            return chain
        length = evaluations_left(task, 2 * chain.cycle.length)
        cycle = Cycle(chain.cycle.sweep, length, heat_for(task.layout, length))
        return replace(chain, cycle=cycle, age=1.0)

    def generation_size(self, task: Task, state: Chain) -> int:
        return max(state.size, task.width)

    def patience(self, task: Task, state: Chain) -> int:
        return 200 + 20 * count_moves(task.layout)


def begin(task: Task, start: Results | Array, length: float, heat: float, rng: Generator) -> Chain:
    """A chain from a point, or from the first of some results; from anywhere if there are none."""
    layout, score = task.layout, FAILED
    if not isinstance(start, Results):
        point = start.astype(float)
    elif len(start):
        point, score = start.points[0], scoring.pairs(start.scores[:1])[0]
    else:
        point = layout.sample(1, rng)[0]
    sweep = rng.permutation(np.flatnonzero(layout.levels >= min(2, layout.levels.max())))
    cycle, untried = Cycle(sweep, length, heat), score == FAILED
    return Chain(cycle, point, score, point, untried, task.trials, task.proposed)


def heat_for(layout: Layout, length: float) -> float:
    """A cycle of few sweeps has no time to come back from far uphill."""
    return min(_HOTTEST, _COLDEST * (1 + length / len(layout) / 3))


def evaluations_left(task: Task, otherwise: float) -> float:
    left = 0 if task.budget is None else task.budget - task.evaluations
    return left if left > 0 else otherwise


def count_moves(layout: Layout) -> int:
    """Roughly how many different moves there are from a point."""
    steps = np.minimum(layout.levels - 1, 3 * np.log2(layout.levels))
    return max(1, int(neighbourhood.count_moves(layout, steps).sum()))


def _metropolis(rise: float, temperature: float, share: float) -> tuple[float, float]:
    """The chance that an uphill move passes, and a temperature that brings it nearer `share`."""
    rise = min(rise, 1e300)
    temperature = max(temperature or rise / -math.log(share) / 2, 1e-300)
    chance = math.exp(-min(rise / temperature, 700.0))
    # A rare easy move says much when few should pass, but must not quench the chain.
    error = max(1 - chance / share, -20.0)
    return chance, min(temperature * math.exp(_STEERING * error), 1e300)


def _pair_up(task: Task, points: Array, notes: Array, rng: Generator) -> None:
    """Gives each point that breaks `require` a second move that mends it, if one is found."""
    broken, layout = np.flatnonzero(~task.allowed(points)), task.layout
    if not len(broken):
        return
    tries = np.repeat(points[broken], _PARTNERS, axis=0)
    at, columns = np.arange(len(tries)), rng.integers(len(layout), size=len(tries))
    neighbourhood.change(layout, tries, (at, columns), rng, neighbourhood.near_level)
    mends = task.allowed(tries) & (columns != notes[broken, 0].repeat(_PARTNERS))
    mends = mends.reshape(len(broken), _PARTNERS)
    mended = mends.any(axis=1)
    points[broken[mended]] = tries[at[::_PARTNERS] + mends.argmax(axis=1)][mended]
    notes[broken, 0] = SEVERAL
