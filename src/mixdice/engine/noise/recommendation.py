"""Which measured points have the best expected values, and what those are."""

from typing import NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine.noise.model import CONVINCED, NoiseModel
from mixdice.engine.noise.readings import HUGE, Readings
from mixdice.trials import scoring
from mixdice.trials.goals import Goals
from mixdice.trials.history import ASKED, History

MOST_POINTS = 600  # that are modelled
FINAL_SHARE = 0.08  # of a budget, for repeats of the chosen point
CAUTION = 1.0  # standard errors that a point must have in hand, over a rival or within a bound
# Among many readings some rival of a well-measured point is always lucky, and so needs more.
_MANY, _MOST_CAUTION = 100, 3.0
# Final repeats are unbiased only if they count when unlucky too. So their point gives way only to
# a rival that leads by this many of its standard errors.
_LOYALTY, _FEWEST_FINAL = 2.0, 3


class Estimates(NamedTuple):
    rows: Array  # a trial of each point on the front, ordered by the first objective
    measured: Array  # what their outputs are believed to be
    errors: Array  # and the standard errors of that; NaN if there is only one reading in all
    discounted: Array  # the rows of lone wild readings


def recommend(history: History, rows: Array) -> Estimates:
    """The points with the best expected values, as the trials in `rows` show them."""
    readings, goals = Readings(history, rows), history.goals
    if len(readings.rows) < 2:
        kept = readings.rows[history.feasible(readings.rows)]
        measured = history.measured[kept]
        return Estimates(kept, measured, np.full(measured.shape, np.nan), rows[:0])
    if readings.is_deterministic:
        expected = values = readings.medians
        errors = allowance = np.zeros(values.shape)
        unreliable = readings.counts < 0
        wild = lone = np.zeros(len(readings.rows), dtype=bool)
    else:
        exact, readings = readings.exact, readings.subset(MOST_POINTS)
        model = NoiseModel(readings)
        excess, doubt = model.excess(model.known, CONVINCED)
        in_tail, tail, tail_error = model.tails(excess)
        plain = exact | (abs(model.values) > HUGE / 2)
        expected = np.where(plain, readings.medians, model.expected + excess)
        values = np.where(plain, readings.medians, model.values + excess + tail)
        errors = np.where(plain, 0, np.hypot(model.errors, np.hypot(doubt, tail_error)))
        caution = np.full(len(goals.names), CAUTION)
        if len(goals.signs) == 1:
            caution[0] *= np.clip(np.sqrt(len(readings.rows) / _MANY), 1, _MOST_CAUTION)
            chosen = _is_chosen(readings, rows) & ~plain[:, 0]
            expected[chosen, 0] -= _LOYALTY * model.errors[chosen, 0] * goals.signs[0]
        allowance = np.where(plain, 0, caution * model.errors + CAUTION * doubt)
        unreliable = model.is_unreliable(model.known, CONVINCED)
        wild = (model.wild & ~exact).any(axis=1)
        lone = (model.is_lone() & ~exact & ~in_tail & (excess[readings.group] == 0)).any(axis=1)
    trials = _typical_trials(readings, wild)
    # What is reported must keep the bounds, and rest on a reading that counts.
    allowed = scoring.feasible(goals.scores(values, np.bincount(readings.group, ~wild) == 0))
    scores = cautious_scores(goals, expected, allowance)
    doubts = np.where(allowed, 2 * unreliable + ~scoring.feasible(scores), 4)
    scoring.violation(scores)[:] = ~allowed | (doubts > doubts.min())
    front = scoring.front(scores)
    front = front[scoring.front(goals.scores(values[front], front < 0))]
    front = front[np.argsort(values[front, 0] * goals.signs[0])]
    return Estimates(trials[front], values[front], errors[front], np.sort(readings.rows[lone]))


def cautious_scores(goals: Goals, measured: Array, allowance: Array) -> Array:
    """Scores with every output worse by its allowance."""
    none = np.zeros(len(measured), dtype=bool)
    return np.maximum(*(goals.scores(measured + x, none) for x in (allowance, -allowance)))


def _is_chosen(readings: Readings, rows: Array) -> Array:
    """Whether a search spent most of its last trials on each point."""
    last = np.sort(rows)[-1 - round(FINAL_SHARE * len(rows)) :]
    asked = (readings.rows >= last[0]) & (readings.history.origin[readings.rows] == ASKED)
    repeats = np.bincount(readings.group, asked)
    return (repeats > len(last) / 2) & (repeats >= _FEWEST_FINAL)


def _typical_trials(readings: Readings, wild: Array) -> Array:
    """For each point its first trial, but rather one that is not wild and keeps the bounds."""
    order = np.lexsort((~readings.history.feasible(readings.rows), wild, readings.group))
    return readings.rows[order[np.cumsum(readings.counts) - readings.counts]]
