"""Fitting a Gaussian process, and predicting with it.

Its hyperparameters are one vector: the warp's two, the log noise variance, then the kernel's.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from mixdice._util.arrays import Array
from mixdice.models.regression.gp.kernel import Kernel, Prior
from mixdice.models.regression.gp.quasi_newton import descend
from mixdice.models.regression.gp.warp import Warp

WARP, NOISE, KERNEL = slice(2), 2, slice(3, None)
EXACT = Prior.of((1, -12, 3.5, -20, 1))
NOISY = Prior.of((1, -2, 2, -12, 1))
MEAN_VARIANCE = 1.0  # of the unknown constant
_JITTER = 1e-11  # a share of the largest variance


def loss(theta: Array, kernel: Kernel, warp: Warp) -> tuple[float, Array]:
    """The negative log likelihood of the raw values, up to a constant, and its gradient."""
    values, jacobian, warp_pullback = warp.apply(theta[WARP])
    matrix, kernel_pullback = kernel.gram(theta[KERNEL])
    noise = np.exp(theta[NOISE])
    value, weights, outer = likelihood(matrix, noise, values)
    gradient = [warp_pullback(weights), noise * outer.trace() / 2, kernel_pullback(outer) / 2]
    return value - jacobian, np.hstack(gradient)


def likelihood(matrix: Array, noise: Array | float, values: Array) -> tuple[float, Array, Array]:
    """Its negative log, the gradient of that in the values, and twice that in the matrix."""
    whitener = whiten(matrix, noise)
    white = whitener @ values
    weights = white @ whitener
    outer = whitener.T @ whitener
    outer -= weights[:, None] * weights
    return white @ white / 2 - np.log(whitener.diagonal()).sum(), weights, outer


def fit(kernel: Kernel, warp: Warp, prior: Prior, start: Array, calls: int) -> Array:
    """The most probable hyperparameters that so many calls of the loss reach from `start`."""
    units = 0.3 * np.minimum(prior.deviation, 1)
    units[0] = 0.03  # the loss is far more curved in the warp's power
    return most_probable(lambda theta: loss(theta, kernel, warp), prior, start, units, calls)


def most_probable(
    cost: Callable[[Array], tuple[float, Array]],
    prior: Prior,
    start: Array,
    units: Array | float,
    calls: int,
) -> Array:
    """Descends on a negative log likelihood and the prior together."""

    def penalized(theta: Array) -> tuple[float, Array]:
        value, gradient = cost(theta)
        z = (theta - prior.mean) / prior.deviation
        return value + z @ z / 2, gradient + z / prior.deviation

    return descend(penalized, start, (prior.lower, prior.upper), units, calls)


class Posterior:
    """The process given warped values at the kernel's inputs."""

    def __init__(self, kernel: Kernel, theta: Array, values: Array, exact: int = 0) -> None:
        """The last `exact` values have next to no noise."""
        self.noise = np.exp(theta[NOISE])
        noise = noises(self.noise, len(values), exact)
        self._covariances = kernel.covariances(theta[KERNEL])
        self._whitener = whiten(kernel.gram(theta[KERNEL])[0], noise)
        self._white = self._whitener @ values
        self.fitted = values - noise * (self._white @ self._whitener)  # the mean at the inputs

    def predict(self, queries: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation, without noise."""
        means, _, variances = self.project(queries)
        return means, np.sqrt(variances)

    def project(self, queries: Array) -> tuple[Array, Array, Array]:
        return project(*self._covariances(queries), self._whitener, self._white)


def noises(noise: float, count: int, exact: int) -> Array:
    """The noise variance of so many values, the last `exact` of which have next to none."""
    return np.repeat([noise, min(noise, 1e-6)], [count - exact, exact])


def project(
    cross: Array, variances: Array, whitener: Array, white: Array
) -> tuple[Array, Array, Array]:
    """Queries' posterior means, their whitened covariances with the inputs, and their variances."""
    cross += MEAN_VARIANCE
    whites = cross @ whitener.mT
    left = variances + MEAN_VARIANCE - np.einsum("...j,...j->...", whites, whites)
    return whites @ white, whites, np.maximum(left, _JITTER * variances)


def draw(means: Array, whites: Array, prior: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows of joint draws from the posterior, at queries with this projection and prior."""
    factor = _factor(prior + MEAN_VARIANCE - whites @ whites.T, 1e-9 * prior.max())
    return means + rng.standard_normal((count, len(means))) @ factor.T


def whiten(matrix: Array, noise: Array | float) -> Array:
    """The inverse Cholesky factor of the observations' covariance."""
    return lapack.dtrtri(_factor(matrix, noise, MEAN_VARIANCE), lower=True, overwrite_c=True)[0]


def _factor(
    matrix: Array, noise: Array | float, shift: float = 0, jitter: float = _JITTER
) -> Array:
    covariance = matrix + shift
    covariance.flat[:: len(matrix) + 1] += noise + jitter * abs(covariance.diagonal()).max()
    factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:  # rounding outweighs the jitter where length scales are tiny
        return _factor(matrix, noise, shift, 100 * jitter)
    return factor
