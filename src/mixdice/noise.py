"""Noisy objectives: which points to measure again, and which to recommend.

The best raw observation is mostly luck. A point is judged by a smooth model of the results
around it, in which repeats measure the noise and count for more.
"""

from typing import NamedTuple

import numpy as np

from mixdice import ranking
from mixdice.history import COMPLETE, History
from mixdice.models.arrays import Array

_GROWTH_BETWEEN_ROUNDS = 1.25
_SHARE_OF_REPEATS = 0.12
_RECENT, _BEST, _REPEATED = 250, 75, 75


class Estimates(NamedTuple):
    rows: Array  # the first trial of each candidate point
    measured: Array  # what its outputs are believed to be
    errors: Array  # and their standard errors

    def scores(self, history: History, caution: float) -> Array:
        """Scores with the objectives `caution` standard errors worse."""
        scores = history.goals.scores(self.measured, np.zeros(len(self.rows), dtype=bool))
        scores[:, 1:] += caution * self.errors[:, : scores.shape[1] - 1]
        return scores


class Recommendation(NamedTuple):
    rows: Array  # a trial of each point on the front, ordered by the first objective
    measured: Array  # what their outputs are believed to be
    errors: Array  # and the standard errors of that
    discounted: Array  # the rows of lone wild readings


def recommend(history: History, rows: Array) -> Recommendation:
    """The points with the best expected values, as the trials in `rows` show them."""
    estimates = estimate(history, rows)
    scores = estimates.scores(history, caution=1.0)
    front = ranking.front(scores)
    front = front[np.argsort(scores[front, 1])]
    return Recommendation(*(column[front] for column in estimates), rows[:0])


def is_due(history: History, confirmed_at: int) -> bool:
    return len(history) >= max(16, confirmed_at + 8, confirmed_at * _GROWTH_BETWEEN_ROUNDS)


def points_to_confirm(history: History, confirmed_at: int) -> Array:
    """The most promising points, to be measured again."""
    estimates = estimate(history, history.finished())
    count = max(1, round(_SHARE_OF_REPEATS * (len(history) - confirmed_at)))
    leaders = ranking.order(estimates.scores(history, caution=-1.0))[: int(np.sqrt(count)) + 1]
    return history.points[np.resize(estimates.rows[leaders], count * bool(len(leaders)))] * 1.0


def estimate(history: History, rows: Array) -> Estimates:
    """What the trials in `rows` say about the points most worth recommending."""
    rows = rows[(history.status[rows] == COMPLETE) & history.inside[rows]]
    if not len(rows):
        return Estimates(rows, history.measured[rows], history.measured[rows])
    index = history.index
    firsts = [index[key] for key in history.space.keys(history.points[rows])]
    _, at, group, counts = np.unique(
        firsts, return_index=True, return_inverse=True, return_counts=True
    )
    measured = np.clip(history.measured[rows], -1e100, 1e100)
    means = np.transpose([np.bincount(group, column) / counts for column in measured.T])
    squares = np.transpose([np.bincount(group, x) for x in ((measured - means[group]) ** 2).T])

    by_mean = ranking.order(history.goals.scores(means, counts < 0))
    repeated = np.flatnonzero(counts > 1)
    kept = np.unique(np.r_[by_mean[:_BEST], repeated[-_REPEATED:], np.arange(len(at))[-_RECENT:]])
    distances = _squared_distances(history, rows[at[kept]])
    fits = [
        _smooth(distances, mean, square, counts[kept])
        for mean, square in zip(means[kept].T, squares[kept].T)
    ]
    return Estimates(rows[at[kept]], *np.transpose(fits, (1, 2, 0)))


def _squared_distances(history: History, rows: Array) -> Array:
    layout, points = history.space.layout, history.points[rows].astype(float)
    units = np.where(history.space.conditions.mask(points), layout.to_unit(points), 0.5)
    total = np.zeros((len(rows), len(rows)))
    for column, nominal in zip(units.T, layout.nominal):
        gaps = column[:, None] - column
        total += (gaps != 0) / 4 if nominal else gaps**2
    return total / (np.median(total) or 1.0)


def _smooth(distances: Array, means: Array, squares: Array, counts: Array) -> tuple[Array, Array]:
    """A Gaussian process's mean and standard error at the points, fitted on a grid."""
    degrees = (counts - 1).sum()
    noise = squares.sum() / degrees if degrees else None
    spread = np.subtract(*np.quantile(means, [0.9, 0.1])) or np.ptp(means)
    if spread < 1e-100 or noise == 0:
        return means, np.zeros(len(means))
    # Far outliers would set the model's scale; they keep their own value.
    centre = np.median(means)
    tame = np.clip(means - centre, -3 * spread, 3 * spread) / spread
    weights = np.sqrt(counts)
    noises = 10.0 ** np.linspace(-8, 0, 33)
    # Repeats are evidence on the noise: their sum of squares is a scaled chi-square.
    evidence = degrees * (np.log(noises) + min((noise or 0) ** 0.5 / spread, 1e6) ** 2 / noises)
    best = np.inf, tame, np.zeros(len(tame))
    for length, roughness in ((0.1, 0.3), (0.5, 0.01), (2.0, 0.0), (8.0, 0.0)):
        kernel = np.exp(-distances / (2 * length)) + roughness * np.eye(len(tame))
        values, vectors = np.linalg.eigh(kernel * weights * weights[:, None])
        projected = vectors.T @ (tame * weights)
        signals = 4.0 ** np.arange(-4, 5)[:, None, None] * np.maximum(values, 0)
        totals = signals + noises[:, None]
        deviance = (np.log(totals) + projected**2 / totals).sum(axis=2) + evidence
        signal, level = np.unravel_index(deviance.argmin(), deviance.shape)
        if deviance[signal, level] < best[0]:
            shrink = signals[signal, 0] / totals[signal, level]
            errors = np.sqrt(vectors**2 @ shrink * noises[level])
            best = (
                deviance[signal, level],
                vectors @ (shrink * projected) / weights,
                errors / weights,
            )
    return means + (best[1] - tame) * spread, best[2] * spread
