"""The type of an array, and what several layers do with one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def seen_levels(inputs: Array, columns: Array) -> tuple[Array, Array]:
    """The column and level of each level that occurs in these columns."""
    labels = np.sort(inputs[:, columns], axis=0)
    first = np.diff(labels, axis=0, prepend=-1) != 0
    return columns[first.nonzero()[1]], labels[first]


def stack_padded(tables: Sequence[Array]) -> Array:
    """The rows of all the tables. Those of the narrower ones end in zeros."""
    width = max(table.shape[1] for table in tables)
    return np.concatenate(
        [x if x.shape[1] == width else np.pad(x, ((0, 0), (0, width - x.shape[1]))) for x in tables]
    )
