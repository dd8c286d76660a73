"""Variables as groups of bits with one set in each (section 4 of the DICE paper)."""

import numpy as np
from scipy.special import ndtr

from mixdice._util.arrays import Array

SAMPLINGS = ("pareto", "poisson")


class OneHot:
    def __init__(self, levels: Array) -> None:
        self.levels = levels
        self.starts = levels.cumsum() - levels
        self.owner = np.repeat(np.arange(len(levels)), levels)  # each bit's variable
        self.level = np.arange(len(self.owner)) - self.starts[self.owner]

    def encode(self, points: Array) -> Array:
        bits = np.zeros((len(points), len(self.owner)), dtype=np.float32)
        np.put_along_axis(bits, points + self.starts, 1, axis=1)
        return bits

    def chances(self, marginals: Array) -> Array:
        """The probability that each bit is set."""
        return marginals[self.owner, self.level]

    def pick(self, normals: Array, chances: Array, sampling: str) -> Array:
        """The level with the largest ζ in each group (section 4.5); small normals are favoured."""
        uniform, chances = np.maximum(ndtr(normals.T), 1e-20), chances[:, None]
        zeta = chances / uniform
        if sampling == "pareto":
            zeta *= np.maximum(1 - uniform, 1e-20) / np.maximum(1 - chances, 1e-20)
        largest = zeta == np.maximum.reduceat(zeta, self.starts)[self.owner]
        return np.maximum.reduceat(largest * self.level[:, None], self.starts).T

    def mutual_information(self, chances: Array, covariance: Array) -> Array:
        """Of every pair of variables, in nats. The diagonal means nothing."""
        chances = np.maximum(chances, 1e-15).astype(covariance.dtype)
        independent = np.outer(chances, chances)
        joint = independent + covariance
        np.maximum(joint, 1e-30, out=joint)
        ratio = np.divide(joint, independent, out=independent)
        joint *= np.log(ratio, out=ratio)
        return self._by_variable(joint)

    def chi_squared(self, chances: Array, covariance: Array) -> Array:
        """Pearson's statistic of every pair, for a sample of one. The diagonal means nothing."""
        scale = (np.maximum(chances, 1e-15) ** -0.5).astype(covariance.dtype)
        return self._by_variable((covariance * scale * scale[:, None]) ** 2)

    def association(self, chances: Array, covariance: Array) -> Array:
        """Cramér's V of every pair: 0 for independence, 1 where one variable fixes the other."""
        freedom = np.maximum(np.minimum.outer(self.levels, self.levels) - 1, 1)
        return np.sqrt(np.minimum(self.chi_squared(chances, covariance) / freedom, 1))

    def _by_variable(self, by_bit: Array) -> Array:
        return np.add.reduceat(np.add.reduceat(by_bit, self.starts, axis=1), self.starts)
