"""The dichotomised Gaussians that DICE and CV-DICE fit and sample in every generation.

They are estimated from some hundred points, so single precision and a loose tolerance suffice.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.models.distributions.correlation import repaired_factor
from mixdice.models.distributions.marginals import discretize, variances
from mixdice.models.distributions.onehot import OneHot
from mixdice.models.distributions.thresholds import latent_correlation, thresholds

TOLERANCE = 5e-3  # of a correlation, whose sampling error is about 0.04
# A variable that hardly ever leaves one level is sampled by itself, which shrinks the matrices.
LEAST_VARIANCE = 1e-4
# A pair may cost the product of its levels, so dependencies see more levels than this in groups.
MOST_GROUPS = 32


@dataclass(frozen=True)
class LevelGaussian:
    """One normal variable for each variable, cut into its levels (section 3)."""

    levels: Array
    repair: str

    def features(self, points: Array) -> Array:
        if self.levels.max() <= MOST_GROUPS:
            return points
        return points // -(-self.levels // MOST_GROUPS)

    def means(self, marginals: Array) -> Array:
        grouped, values = self._grouped(marginals)
        return grouped @ values

    def sample(self, marginals: Array, covariance: Array, count: int, rng: Generator) -> Array:
        grouped, values = self._grouped(marginals)
        free = np.flatnonzero(variances(grouped, values) > LEAST_VARIANCE)
        latent = latent_correlation(grouped[free], values, _among(free, covariance), TOLERANCE)
        normals = _normals(latent, free, grouped, self.repair, count, rng)
        return discretize(normals, thresholds(marginals))

    def dependencies(self, marginals: Array, covariance: Array) -> Array:
        deviations = np.sqrt(np.maximum(variances(*self._grouped(marginals)), LEAST_VARIANCE))
        return np.clip(covariance / np.outer(deviations, deviations), -1, 1)

    def _grouped(self, marginals: Array) -> tuple[Array, Array]:
        """The marginals of the features, and their values."""
        d, width = marginals.shape
        if width <= MOST_GROUPS:
            return marginals, np.arange(width)
        groups = self.features(np.minimum.outer(np.arange(width), self.levels - 1)).T
        grouped = np.zeros((d, MOST_GROUPS))
        np.add.at(grouped, (np.arange(d)[:, None], groups), marginals)
        return grouped, np.arange(MOST_GROUPS)


@dataclass(frozen=True)
class OneHotGaussian:
    """One normal variable for each level of each variable (section 4)."""

    bits: OneHot
    repair: str
    sampling: str

    def features(self, points: Array) -> Array:
        return self.bits.encode(points)

    def means(self, marginals: Array) -> Array:
        return self.bits.chances(marginals)

    def sample(self, marginals: Array, covariance: Array, count: int, rng: Generator) -> Array:
        chances = self.means(marginals)
        of_bits = np.stack([1 - chances, chances], axis=1)
        free = np.flatnonzero(chances * (1 - chances) > LEAST_VARIANCE)
        # Two bits of one variable are never set together, which needs no solving: ρ is -1.
        rivals = np.equal.outer(self.bits.owner[free], self.bits.owner[free])
        between = _among(free, covariance) * ~rivals
        latent = latent_correlation(of_bits[free], np.arange(2), between, TOLERANCE)
        latent[rivals] = -1
        np.fill_diagonal(latent, 1)
        normals = _normals(latent, free, of_bits, self.repair, count, rng)
        return self.bits.pick(normals, chances, self.sampling)

    def dependencies(self, marginals: Array, covariance: Array) -> Array:
        return self.bits.association(self.means(marginals), covariance)


def _among(variables: Array, matrix: Array) -> Array:
    return matrix if len(variables) == len(matrix) else matrix[variables].take(variables, axis=1)


def _normals(
    latent: Array, free: Array, marginals: Array, repair: str, count: int, rng: Generator
) -> Array:
    """Standard normals, of which the `free` columns have the repaired latent correlation."""
    normals = rng.standard_normal((len(marginals), count), dtype=np.float32)
    if len(free):
        normals[free] = repaired_factor(latent, repair, marginals[free], TOLERANCE) @ normals[free]
    return normals.T
