"""Telling ordinary values from penalties such as 1e300, and from wild ones."""

import numpy as np

from mixdice.goals import LARGEST
from mixdice.models.arrays import Array


def ordinary(values: Array, jump: float) -> Array:
    """False for NaN, and for the few values that lie `jump` times further out than all others.

    Only a gap counts: the first trials of a converged search are far out too, but trail inwards.
    """
    values = np.clip(values, -LARGEST, LARGEST)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 4:
        return abs(values) < LARGEST if (abs(distinct) < LARGEST).any() else ~np.isnan(values)
    middle = distinct[(len(distinct) - 1) // 2]
    outer = np.sort(abs(distinct - middle))[len(distinct) * 3 // 4 - 1 :]
    gaps = np.flatnonzero(outer[1:] / jump > outer[:-1])
    return abs(values - middle) <= outer[gaps[0] if len(gaps) else -1]


def capped(values: Array) -> Array:
    """Within twice the quartiles' distance of them. A repeated value counts once."""
    low, high = np.quantile(np.unique(values), [0.25, 0.75])
    return np.clip(values, low - 2 * (high - low), high + 2 * (high - low))
