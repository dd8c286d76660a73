"""Points worth trying first when a study goes on with another objective."""

import math
from itertools import islice

import numpy as np

from mixdice._util.arrays import Array
from mixdice.space import features
from mixdice.trials import scoring
from mixdice.trials.history import COMPLETE, History

_LEADERS, _OF_RESULTS, _OF_BUDGET = 5, 0.2, 0.2  # at most; the share that they come from; and take
_MOST_COMPARED = 2000


def ranked(history: History) -> Array:
    """The complete trials inside the space, best first."""
    rows = history.with_status(COMPLETE)
    rows = rows[history.inside[rows]]
    return rows[scoring.order(history.scores(rows))]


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
    coordinates = features.coordinates(history.space, history.points[rows].astype(float))
    chosen = [int(rows[at]) for at, _ in islice(features.farthest_first(coordinates), count)]
    return list(dict(zip(history.first_rows(np.array(chosen, int)).tolist(), chosen)).values())
