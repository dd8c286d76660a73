"""Scores: how they are made, read and compared, for every method.

A score is a row (violation, objectives to minimize...). Less violation wins, then the objectives
decide; a failure is inf throughout and comes last.
"""

import numpy as np

from mixdice._util.arrays import Array

LARGEST = 1e100  # models clip to it, which leaves room to square
Pair = tuple[float, float]  # a violation and one value, which compare as scores do
FAILED: Pair = (np.inf, np.inf)


def of(objectives: Array, margins: Array) -> Array:
    """Scores from objectives to minimize, and a column of signed margins for each limit."""
    scores = np.zeros((len(objectives), 1 + objectives.shape[1]))
    scores[:, 1:] = objectives
    if margins.size:
        scores[:, 0] = np.maximum(margins, 0).sum(axis=1)
    return scores


def violation(scores: Array) -> Array:
    return scores[:, 0]


def objectives(scores: Array) -> Array:
    return scores[:, 1:]


def feasible(scores: Array) -> Array:
    return scores[:, 0] == 0


def failed(scores: Array) -> Array:
    return scores[:, 0] == np.inf


def value(scores: Array) -> Array:
    """One number for each score. Several objectives count by their mean."""
    count = scores.shape[1] - 1
    return scores[:, 1] if count == 1 else (scores[:, 1:] / count).sum(axis=1)


def pairs(scores: Array) -> list[Pair]:
    return list(zip(scores[:, 0].tolist(), value(scores).tolist()))


def clipped(values: Array) -> Array:
    return np.maximum(np.minimum(values, LARGEST), -LARGEST)


def beats(first: list[float], second: list[float]) -> bool:
    """Whether one score is strictly better than another, or dominates it."""
    return first < second and (first[0] < second[0] or all(map(float.__le__, first, second)))


def order(scores: Array) -> Array:
    """Indices from best to worst. Several objectives go by Pareto rank, then by isolation."""
    if scores.shape[1] == 2:
        return np.lexsort((scores[:, 1], scores[:, 0]))
    import moocore

    ranks, isolation = np.zeros((2, len(scores)))
    if len(at := np.flatnonzero(feasible(scores))):
        ranks[at] = moocore.pareto_rank(scores[at, 1:])
        isolation[at] = _crowding_distance(scores[at, 1:], ranks[at])
    return np.lexsort((-isolation, ranks, scores[:, 0]))


def front(scores: Array) -> Array:
    """Indices of the feasible results that no other beats; of equal ones, the first."""
    if not len(at := np.flatnonzero(feasible(scores))):
        return at
    if scores.shape[1] == 2:
        return at[[scores[at, 1].argmin()]]
    import moocore

    return at[moocore.is_nondominated(scores[at, 1:])]


def _crowding_distance(values: Array, ranks: Array) -> Array:
    """NSGA-II's gap between each result's neighbours within its rank; inf at the ends."""
    distance = np.zeros(len(values))
    for column in values.T / 4:  # differences of the largest doubles stay finite
        by_value = np.lexsort((column, ranks))
        inner = ranks[by_value[2:]] == ranks[by_value[:-2]]
        gaps = np.full(len(values), np.inf)
        span = np.ptp(column) or 1.0
        gaps[1:-1][inner] = (column[by_value[2:]] - column[by_value[:-2]])[inner] / span
        distance[by_value] += gaps
    return distance
