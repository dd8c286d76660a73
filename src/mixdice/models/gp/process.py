"""Fitting a Gaussian process, and predicting with it.

Its hyperparameters are one vector: the warp's two, the log noise variance, then the kernel's.
"""

import numpy as np
from scipy.linalg import lapack

from mixdice.models.arrays import Array
from mixdice.models.gp.descent import descend
from mixdice.models.gp.kernel import Kernel, Prior
from mixdice.models.gp.warp import Warp

WARP, NOISE, KERNEL = slice(2), 2, slice(3, None)
EXACT = Prior.of((1, -12, 3.5, -20, 1))
NOISY = Prior.of((1, -2, 2, -12, 1))
_MEAN_VARIANCE = 1.0  # of the unknown constant
_JITTER = 1e-11  # a share of the largest variance


def loss(theta: Array, kernel: Kernel, warp: Warp) -> tuple[float, Array]:
    """The negative log likelihood of the raw values, up to a constant, and its gradient."""
    values, jacobian, warp_pullback = warp.apply(theta[WARP])
    matrix, kernel_pullback = kernel.gram(theta[KERNEL])
    noise = np.exp(theta[NOISE])
    whitener = _whitener(matrix, noise)
    white = whitener @ values
    weights = white @ whitener
    outer = whitener.T @ whitener
    outer -= weights[:, None] * weights
    by_noise = noise * outer.trace() / 2
    value = white @ white / 2 - np.log(whitener.diagonal()).sum() - jacobian
    return value, np.hstack([warp_pullback(weights), by_noise, kernel_pullback(outer) / 2])


def fit(kernel: Kernel, warp: Warp, prior: Prior, start: Array, calls: int) -> Array:
    """The most probable hyperparameters that so many calls of the loss reach from `start`."""

    def penalized(theta: Array) -> tuple[float, Array]:
        value, gradient = loss(theta, kernel, warp)
        z = (theta - prior.mean) / prior.deviation
        return value + z @ z / 2, gradient + z / prior.deviation

    units = 0.3 * np.minimum(prior.deviation, 1)
    units[0] = 0.03  # the loss is far more curved in the warp's power
    return descend(penalized, start, (prior.lower, prior.upper), units, calls)


class Posterior:
    """The process given warped values at the kernel's inputs."""

    def __init__(self, kernel: Kernel, theta: Array, values: Array, exact: int = 0) -> None:
        """The last `exact` values have next to no noise."""
        noise = np.full(len(values), np.exp(theta[NOISE]))
        noise[len(values) - exact :] = min(noise[0], 1e-6)
        self._covariances = kernel.covariances(theta[KERNEL])
        self._whitener = _whitener(kernel.gram(theta[KERNEL])[0], noise)
        self._white = self._whitener @ values
        self.fitted = values - noise * (self._white @ self._whitener)  # the mean at the inputs

    def predict(self, queries: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation, without noise."""
        cross, variances = self._covariances(queries)
        cross += _MEAN_VARIANCE
        white = cross @ self._whitener.T
        left = variances + _MEAN_VARIANCE - np.einsum("ij,ij->i", white, white)
        return white @ self._white, np.sqrt(np.maximum(left, _JITTER * variances))


def _whitener(matrix: Array, noise: Array | float, jitter: float = _JITTER) -> Array:
    """The inverse Cholesky factor of the observations' covariance."""
    covariance = matrix + _MEAN_VARIANCE
    covariance.flat[:: len(matrix) + 1] += noise + jitter * covariance.diagonal().max()
    factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:  # rounding outweighs the jitter where length scales are tiny
        return _whitener(matrix, noise, 100 * jitter)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
