"""Telling ordinary values from penalties such as 1e300."""

import numpy as np

from mixdice.goals import LARGEST
from mixdice.models.arrays import Array


def fences(values: Array, reach: float) -> tuple[float, float]:
    """The quartiles, moved out by `reach` times their distance. A repeated value counts once."""
    distinct = np.unique(np.clip(values, -LARGEST, LARGEST))
    low, high = np.quantile(distinct, [0.25, 0.75], method="nearest")
    if low == high:
        low, high = distinct[[0, -1]]
    return max(low - reach * (high - low), -LARGEST), min(high + reach * (high - low), LARGEST)
