"""What a kernel is, and the pieces that the kernels share."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from mixdice._util.arrays import Array

# From the gradient of a loss in a result, to its gradient in the hyperparameters.
Pullback = Callable[[Array], Array]
# From queries to their covariances with the kernel's inputs, and their own variances.
Covariances = Callable[[Array], tuple[Array, Array]]

_MANY_LABELS = 12


class Prior(NamedTuple):
    """Independent normals, cut off at bounds: one entry for each hyperparameter."""

    mean: Array
    deviation: Array
    lower: Array
    upper: Array

    @classmethod
    def of(cls, *groups: tuple[int, float, float, float, float]) -> "Prior":
        """From groups of (count, mean, deviation, lower, upper)."""
        counts, *columns = zip(*groups)
        return cls(*(np.repeat(np.array(column, dtype=float), counts) for column in columns))

    @classmethod
    def join(cls, *priors: "Prior") -> "Prior":
        return cls(*map(np.concatenate, zip(*priors)))


class Kernel(Protocol):
    """A covariance function, bound to the inputs that have been observed."""

    prior: Prior
    inputs: Array

    def __init__(self, levels: Array, nominal: Array, inputs: Array) -> None: ...

    def gram(self, theta: Array) -> tuple[Array, Pullback]:
        """The inputs' covariance matrix. The pullback takes a symmetric gradient."""

    def covariances(self, theta: Array) -> Covariances:
        """For several rows of hyperparameters, the results are stacked along a first axis."""


def is_mostly_labels(nominal: Array) -> bool:
    """Whether many columns are nominal, and at least half."""
    return bool(nominal.sum() >= max(_MANY_LABELS, len(nominal) / 2))


def matern(distances: Array) -> tuple[Array, Array]:
    """Matérn 5/2 at distances in units of its length scale over √5, and its exponential factor."""
    decay = np.negative(distances)
    np.exp(decay, out=decay)
    values = distances * (1 / 3)
    values += 1
    values *= distances
    values += 1
    values *= decay
    return values, decay


def matern_slope(distances: Array, decay: Array) -> Array:
    """Its derivative in the square of those distances."""
    return (distances + 1) * decay * (-1 / 6)
