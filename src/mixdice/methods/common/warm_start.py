"""Where a Gaussian starts, given the best results so far."""

from collections.abc import Callable

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import Results

FIRST_SCALE = 0.2  # in the unit cube
_OF_RESULTS, _FEWEST, _MOST = 10, 4, 20  # the best tenth show the scales, within these counts
_LEAST_SCALE = 1e-3


def around_the_best(warm: Results, encode: Callable[[Array], Array]) -> tuple[Array, Array]:
    """The best point, and scales from how far the next best lie, in the units of `encode`."""
    best = encode(warm.points[: min(max(len(warm) // _OF_RESULTS, _FEWEST), _MOST)])
    if len(best) < _FEWEST or not best.size:
        return best[0], np.full(best.shape[1], FIRST_SCALE / 2)
    variances = ((best[1:] - best[0]) ** 2).mean(axis=0)
    return best[0], np.clip(np.sqrt(variances + variances.mean()) / 2, _LEAST_SCALE, FIRST_SCALE)
