"""The type of an array, and what several layers do with one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def seen_levels(inputs: Array, columns: Array) -> tuple[Array, Array]:
    """The column and level of each level that occurs in these columns."""
    labels = np.sort(inputs[:, columns], axis=0)
    first = np.diff(labels, axis=0, prepend=-1) != 0
    return columns[first.nonzero()[1]], labels[first]
