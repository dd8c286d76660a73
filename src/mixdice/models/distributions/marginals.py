"""One distribution per variable: a row of probabilities, padded with zeros to the most levels."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array


def frequencies(points: Array, width: int) -> Array:
    """The share of the points, which are rows of ints, that has each level of each variable."""
    count, d = points.shape
    counts = np.bincount((points + width * np.arange(d)).ravel(), minlength=d * width)
    return counts.reshape(d, width) / count


def cumulative(marginals: Array) -> Array:
    """P(level ≤ k) for all k but the last; exactly 1 from a variable's last possible level on."""
    sums = marginals.cumsum(axis=1)
    return sums[:, :-1] / sums[:, -1:]


def variances(marginals: Array, values: Array) -> Array:
    """Of variables whose levels stand for `values`: one row for all, or a row for each."""
    means = (marginals * values).sum(axis=1, keepdims=True)
    return (marginals * (values - means) ** 2).sum(axis=1)


def discretize(draws: Array, cuts: Array) -> Array:
    """For each draw, how many of its variable's rising cuts it reaches. Bisects all at once."""
    d, count = cuts.shape
    width = 1 << count.bit_length()
    table = np.full((d, width), np.inf, draws.dtype)
    table[:, 1 : count + 1] = cuts
    starts = width * np.arange(d)
    at, step = starts, width // 2  # the first step looks up one cut a variable, not one a draw
    while step:
        at = at + step * (draws >= table.ravel()[step:].take(at))
        step //= 2
    return np.broadcast_to(at, draws.shape) - starts


@dataclass(frozen=True)
class Independent:
    """The model without dependencies."""

    def features(self, points: Array) -> Array:
        return points[:, :0]

    def means(self, marginals: Array) -> Array:
        return np.empty(0)

    def sample(self, marginals: Array, covariance: Array, count: int, rng: Generator) -> Array:
        return discretize(rng.random((count, len(marginals))), cumulative(marginals))

    def dependencies(self, marginals: Array, covariance: Array) -> Array:
        return np.empty((len(marginals), 0))
