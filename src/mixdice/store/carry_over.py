"""Points worth trying first when a study goes on with another objective."""

import math

import numpy as np

from mixdice import ranking
from mixdice.history import COMPLETE, History
from mixdice.models.arrays import Array

_LEADERS, _OF_RESULTS, _OF_BUDGET = 5, 0.2, 0.2  # at most; the share that they come from; and take
_MOST_COMPARED = 2000


def ranked(history: History) -> Array:
    """The complete trials inside the space, best first."""
    rows = history.with_status(COMPLETE)
    rows = rows[history.inside[rows]]
    return rows[ranking.order(history.scores(rows))]


def leaders(history: History, budget: int | None) -> Array:
    """The best point, and others among the good ones that are unlike it."""
    rows = ranked(history)
    left = (budget or math.inf) - history.evaluations
    count = max(1, int(min(_LEADERS, _OF_BUDGET * left)))
    good = rows[: math.ceil(_OF_RESULTS * len(rows))]
    return history.points[spread(history, good, count)].astype(float)


def spread(history: History, rows: Array, count: int) -> list[int]:
    """The first trial, and then each time the one that is farthest from those chosen."""
    rows = rows[:: 1 + len(rows) // _MOST_COMPARED]
    layout, points = history.space.layout, history.points[rows].astype(float)
    units = np.where(history.space.conditions.mask(points), layout.to_unit(points), -1)
    chosen: list[int] = []
    distances = np.full(len(rows), np.inf)
    while len(chosen) < count and distances.any():
        farthest = distances.argmax()
        chosen.append(int(rows[farthest]))
        gaps = abs(units - units[farthest])
        distances = np.minimum(distances, np.where(layout.nominal, gaps > 0, gaps).sum(axis=1))
    return chosen
