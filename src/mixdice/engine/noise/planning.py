"""The evaluations that a noisy search makes besides its method's.

Rounds of Thompson sampling try whatever may have the best expected value, which a method that
goes by single readings can miss. The end of the budget measures one point over and over. Those
readings come after it was chosen, so that they hold none of the luck that made it the choice.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine.noise.model import CONVINCED, SUSPICIOUS, NoiseModel
from mixdice.engine.noise.readings import Readings
from mixdice.engine.noise.recommendation import (
    CAUTION,
    FINAL_SHARE,
    MOST_POINTS,
    cautious_scores,
    recommend,
)
from mixdice.engine.task import State, Task
from mixdice.space import neighbourhood
from mixdice.trials import scoring

_FIRST_ROUND, _LEAST_GAP, _GROWTH = 20, 16, 1.25  # in trials
# A round is as large as the method's turn before it. It is smaller at first, when a method's own
# model knows as much, and with more variables or trials than the model can make use of.
_FULL_SHARE_FROM, _FEW_VARIABLES, _LARGE_ROUND, _LEAST_SHARE = 400, 15, 300, 0.1
_LEADER_SHARE = 0.1  # of a round, for repeats of the best point
_MOST_DRAWS = 24  # a larger round repeats its points
_LEAST_BUDGET = 20  # that ends with repeats
_MOST_ROUND_POINTS = 300  # that are modelled for a round
_LEADERS, _CHILDREN, _ANYWHERE, _GENERATIONS = 8, 120, 40, 6
_SAMPLED = 150  # candidates
_HOPE = 2.0  # standard deviations by which a candidate may be better than it seems


@dataclass(frozen=True)
class Rounds(State):
    planned_at: int = 0  # the history's length at the end of the last round
    thetas: tuple[Array, ...] = ()
    confirming: bool = False  # whether that round began the end of the budget
    exact: bool = False  # whether repeats had all agreed by then

    def is_due(self, task: Task) -> bool:
        at = self.planned_at
        due = task.trials >= max(_FIRST_ROUND, at + _LEAST_GAP, at * _GROWTH)
        return due or (0 < _left(task) <= _reserve(task) and not self.exact)


def room(task: Task, count: int) -> int:
    """How many of so many proposals fit in before the end of the budget is needed."""
    free = _left(task) - _reserve(task)
    return min(count, free) if free > 0 else count


def plan(task: Task, schedule: Rounds, rng: Generator) -> tuple[Array, Rounds]:
    """The points of a round, and the schedule after it."""
    history, left, rows = task.history, _left(task), task.known().rows
    final, readings = 0 < left <= _reserve(task), Readings(history, rows)
    points, thetas = np.empty((0, len(task.layout))), schedule.thetas
    if len(readings.counts) < 2:
        return points, Rounds(len(history), thetas, exact=readings.is_deterministic)
    # Without noise the method does better alone. But the repeats that agreed may all have met a
    # penalty or a plateau, so the best point must show it too.
    if readings.is_deterministic:
        best = readings.ranking[:1]
        points = readings.points[best[readings.counts[best] == 1]]
        return points, Rounds(len(history) + len(points), thetas, exact=not len(points))
    if final and schedule.confirming:
        points = history.points[np.repeat(recommend(history, rows).rows, left)].astype(float)
    if not len(points):
        model = NoiseModel(readings.subset(MOST_POINTS if final else _MOST_ROUND_POINTS), thetas)
        thetas = model.thetas
        if final:  # in two parts, in case the first shows that the choice was a bad one
            points = np.repeat(_leader(task, model, rng), math.ceil(left * 2 / 3), axis=0)
        else:
            points = _round(task, model, room(task, _round_size(task, schedule)), rng)
    return points, Rounds(len(history) + len(points), thetas, final)


def _left(task: Task) -> int:
    """Of the budget; not above 0 if there is none."""
    return (task.budget or 0) - task.evaluations - len(task.history.pending)


def _reserve(task: Task) -> int:
    if task.objectives > 1 or (task.budget or 0) < _LEAST_BUDGET:
        return 0
    return 1 + round(FINAL_SHARE * (task.budget or 0))


def _round_size(task: Task, schedule: Rounds) -> int:
    trials = task.trials
    # A search that is started anew for each batch has only that batch to share.
    since = min(trials - schedule.planned_at, task.proposed + task.width)
    share = min(1, trials / _FULL_SHARE_FROM) * min(1, _FEW_VARIABLES / len(task.layout))
    return math.ceil(max(min(share * since, _LARGE_ROUND), _LEAST_SHARE * since))


def _round(task: Task, model: NoiseModel, count: int, rng: Generator) -> Array:
    readings, goals = model.readings, task.history.goals
    known = readings.points[: len(readings.counts)]
    # A point whose only readings seem too good to be true may be a discovery.
    seen = goals.scores(readings.measured, readings.rows < 0)
    best = scoring.order(seen)[: 1 + count // 4]
    ordinary = np.bincount(readings.group, ~model.wild.any(axis=1))
    doubted = readings.group[best]
    leader = _leader(task, model, rng)
    repeats = [known[doubted[ordinary[doubted] == 0]]]
    repeats += [leader] * max(2, round(_LEADER_SHARE * count))
    count -= sum(map(len, repeats))
    if count <= 0:
        return np.vstack(repeats)

    pool = _explore(task, model, np.vstack([leader, known]), SUSPICIOUS, -_HOPE, 2, rng)
    pool = np.vstack([leader, pool[:_SAMPLED]])
    inputs = task.inputs(pool)
    excess, doubt = model.excess(inputs, SUSPICIOUS)
    avoided = _is_avoided(model, inputs, SUSPICIOUS)
    chosen = []
    for draw in model.sample(inputs, min(count, _MOST_DRAWS), rng):
        scores = goals.scores(draw + excess + doubt * rng.standard_normal(), avoided)
        front = scoring.front(scores)
        chosen.append(rng.choice(front) if len(front) else scoring.order(scores)[0])
    return np.vstack([*repeats, pool[np.resize(chosen, count).astype(int)]])


def _leader(task: Task, model: NoiseModel, rng: Generator) -> Array:
    """The point that is expected to be best, measured or not, as a single row."""
    known = model.readings.points[: len(model.known)]
    latest = known[-max(len(known) // 4, 1) :]
    # A population's centre is often better than any of its members.
    centre = task.layout.from_unit(task.layout.to_unit(latest).mean(axis=0))
    middles = latest[-1] if task.layout.blocks else np.quantile(latest, 0.5, 0, method="lower")
    centre = np.where(task.layout.nominal, middles, centre)
    pool = np.vstack([known, task.obeying(centre[None], rng)])
    return _explore(task, model, pool, CONVINCED, CAUTION / 2, _GENERATIONS, rng)[:1]


def _explore(
    task: Task,
    model: NoiseModel,
    pool: Array,
    odds: float,
    caution: float,
    generations: int,
    rng: Generator,
) -> Array:
    """The pool and its mutations, best first."""
    layout, scores = task.layout, _scores(task, model, pool, odds, caution)
    for generation in range(generations):
        children = neighbourhood.around(
            layout, pool[scoring.order(scores)[:_LEADERS]], _CHILDREN, rng
        )
        if not generation:
            children = np.vstack([children, layout.sample(_ANYWHERE, rng)])
        children = task.obeying(children, rng)
        pool = np.vstack([pool, children])
        scores = np.vstack([scores, _scores(task, model, children, odds, caution)])
    pool = pool[scoring.order(scores)]
    return np.array(list(dict(zip(task.space.keys(pool), pool)).values()))


def _scores(task: Task, model: NoiseModel, points: Array, odds: float, caution: float) -> Array:
    """With every output so many standard deviations worse, or better if that is negative."""
    goals, inputs = task.history.goals, task.inputs(points)
    (means, deviations), excess = model.predict(inputs), model.excess(inputs, odds)[0]
    avoided = _is_avoided(model, inputs, odds)
    if caution < 0:
        sides = (
            goals.scores(means + excess + x * deviations, avoided) for x in (caution, -caution)
        )
        return np.minimum(*sides)
    scores = cautious_scores(goals, means + excess, caution * deviations)
    # A point on the very edge of a bound could not be shown to keep it.
    scores[:, 0] = cautious_scores(goals, means + excess, _HOPE * deviations)[:, 0]
    scores[avoided] = np.inf
    return scores


def _is_avoided(model: NoiseModel, inputs: Array, odds: float) -> Array:
    """Whether each input is unreliable, or nearest to a point that only ever failed."""
    from scipy.spatial.distance import cdist

    avoided = model.is_unreliable(inputs, odds)
    if len(model.inputs) > len(model.known):
        avoided |= cdist(inputs, model.inputs).argmin(axis=1) >= len(model.known)
    return avoided & ~avoided.all()
