"""Some columns of a space, as a space of their own."""

import numpy as np

from mixdice._util.arrays import Array
from mixdice.space.space import Space


class Subspace:
    """The other columns keep their values in the point `rest`.

    Without one they are someone else's to choose, as in a composition. Nothing can then be said
    of a partial point, which counts as allowed and switched on.
    """

    def __init__(self, space: Space, columns: Array, rest: Array | None = None) -> None:
        self.whole, self.columns, self.rest = space, columns, rest
        self.layout = space.layout.select(columns)
        self.require = [] if rest is None else space.require
        self.reals_in_expressions = np.flatnonzero(np.isin(columns, space.reals_in_expressions))

    def complete(self, points: Array) -> Array:
        assert self.rest is not None
        whole = np.tile(self.rest, (len(points), 1))
        whole[:, self.columns] = points
        return whole

    def keys(self, points: Array) -> list[bytes]:
        """Without `rest`, they are too long to equal that of any whole point."""
        if self.rest is None:
            return [point.tobytes() + bytes(8 * len(self.whole.layout)) for point in points]
        return self.whole.keys(self.complete(points))

    def rule_violation(self, points: Array) -> Array:
        if not self.require:
            return np.zeros(len(points))
        return self.whole.rule_violation(self.complete(points))

    def active(self, points: Array) -> Array:
        if self.rest is None:
            return np.ones(points.shape, dtype=bool)
        return self.whole.active(self.complete(points))[:, self.columns]


AnySpace = Space | Subspace
