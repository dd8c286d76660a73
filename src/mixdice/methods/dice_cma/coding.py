"""The coordinates of the latent Gaussian: reals, then ordered levels, then categories' labels."""

from functools import lru_cache

import numpy as np

from mixdice._util.arrays import Array
from mixdice.models.distributions.onehot import OneHot
from mixdice.space import Layout


class Coding:
    """A number is a coordinate of the unit cube, cut into cells if it has levels.

    A category has a coordinate for each label, and the largest wins. Two labels need only one.
    """

    def __init__(self, layout: Layout) -> None:
        labelled = layout.nominal & (layout.levels > 2)
        stepped = np.flatnonzero(layout.discrete & ~labelled)
        self._numbers = np.concatenate([np.flatnonzero(layout.real), stepped])
        self._categories = np.flatnonzero(labelled)
        self._cube = layout.select(self._numbers)
        self._bits = OneHot(layout.levels[labelled])
        self.columns = np.concatenate([self._numbers, self._categories[self._bits.owner]])
        count = len(self._numbers)
        self.reals, self.numbers = slice(count - len(stepped)), slice(count)
        self.levels, self.labels = slice(self.reals.stop, count), slice(count, None)
        self.rivals = self._bits.levels[self._bits.owner] - 1  # of each label
        self._steps = layout.select(stepped)
        self._has_logs = bool(self._steps.log.any())

    def __len__(self) -> int:
        return len(self.columns)

    def cells(self, sample: Array) -> Array:
        """For each ordered coordinate, the width of the cell that the sample lies in."""
        if not self._has_logs:
            return 1 / self._steps.levels
        level = self._steps.from_unit(sample[self.levels])
        return self._steps.to_unit(level + 0.5) - self._steps.to_unit(level - 0.5)

    def leaders(self, labels: Array) -> Array:
        """For each label's coordinate, the largest of its category."""
        return np.maximum.reduceat(labels, self._bits.starts, axis=-1)[..., self._bits.owner]

    def decode(self, samples: Array) -> Array:
        points = np.empty((len(samples), len(self._numbers) + len(self._categories)))
        points[:, self._numbers] = self._cube.from_unit(samples[:, self.numbers])
        if len(self._categories):
            bits, labels = self._bits, samples[:, self.labels]
            largest = labels == self.leaders(labels)
            points[:, self._categories] = np.maximum.reduceat(largest * bits.level, bits.starts, 1)
        return points

    def encode(self, points: Array) -> Array:
        """The middle of each point's cell, with a 1 for each of its labels and 0 for the rest."""
        codes = points[:, self.columns]
        codes[:, self.numbers] = self._cube.to_unit(codes[:, self.numbers])
        codes[:, self.labels] = codes[:, self.labels] == self._bits.level
        return codes


coding_of = lru_cache(maxsize=8)(Coding)
