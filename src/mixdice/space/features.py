"""Points as models see them, and the distances between points."""

from collections.abc import Iterator

import numpy as np

from mixdice._util.arrays import Array, seen_levels
from mixdice.space.subspace import AnySpace


def inputs(space: AnySpace, points: Array) -> Array:
    """An ordered column lies in [0, 1], and a nominal one holds its level.

    Switched off, the first is 0.5 and the second one more than its last level.
    """
    layout = space.layout
    codes = np.where(layout.nominal, points, layout.to_unit(points))
    return np.where(space.active(points), codes, np.where(layout.nominal, layout.levels, 0.5))


def coordinates(space: AnySpace, points: Array) -> Array:
    """Rows whose distances compare these points: two labels are as far apart as 0.25 and 0.75."""
    codes, nominal = inputs(space, points), space.layout.nominal
    columns, levels = seen_levels(codes, np.flatnonzero(nominal))
    indicators = (codes[:, columns] == levels) * np.float32(0.5 / 2**0.5)
    return np.hstack([codes[:, ~nominal] - 0.5, indicators], dtype=np.float32)


def farthest_first(
    coordinates: Array, given: int = 0, weights: Array | float = 1.0
) -> Iterator[tuple[int, float]]:
    """After the first `given` rows, each time the farthest from all before, and its squared gap.

    Each row's squared gap counts by its weight.
    """
    norms = (coordinates**2).sum(axis=1)
    gaps = np.full(len(coordinates), np.inf)
    for count in range(len(gaps)):
        farthest = count if count < given else int((gaps * weights).argmax())
        if count >= given:
            yield farthest, gaps[farthest]
        gaps = np.minimum(gaps, norms + norms[farthest] - 2 * (coordinates @ coordinates[farthest]))
        gaps[farthest] = -np.inf
