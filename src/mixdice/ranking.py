"""The order of results, for every method.

A score is a row (violation, objectives to minimize...). Less violation wins, then the objectives
decide; a failure is inf throughout and comes last.
"""

import numpy as np

from mixdice.models.arrays import Array


def order(scores: Array) -> Array:
    """Indices from best to worst. Several objectives go by Pareto rank, then by isolation."""
    if scores.shape[1] == 2:
        return np.lexsort((scores[:, 1], scores[:, 0]))
    import moocore

    ranks, isolation = np.zeros((2, len(scores)))
    feasible = np.flatnonzero(scores[:, 0] == 0)
    if len(feasible):
        ranks[feasible] = moocore.pareto_rank(scores[feasible, 1:])
        isolation[feasible] = _crowding_distance(scores[feasible, 1:], ranks[feasible])
    return np.lexsort((-isolation, ranks, scores[:, 0]))


def better(first: Array, second: Array) -> Array:
    """Whether `first` is strictly better than (or dominates) `second`. Broadcasts over rows."""
    less, equal = first < second, first == second
    dominates = less[..., 1:].any(axis=-1) & (less | equal).all(axis=-1)
    return less[..., 0] | dominates


def front(scores: Array) -> Array:
    """Indices of the feasible results that no other beats; of equal ones, the first."""
    feasible = np.flatnonzero(scores[:, 0] == 0)
    if not len(feasible):
        return feasible
    if scores.shape[1] == 2:
        return feasible[[scores[feasible, 1].argmin()]]
    import moocore

    return feasible[moocore.is_nondominated(scores[feasible, 1:])]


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
