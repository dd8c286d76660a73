"""Fitting a Gaussian process, and predicting with it.

Its hyperparameters are one vector: the warp's two, the log noise variance, then the kernel's.
"""

import numpy as np
from scipy.linalg import lapack

from mixdice.models.arrays import Array
from mixdice.models.gp.kernel import Kernel, Prior
from mixdice.models.gp.warp import Warp

WARP, NOISE, KERNEL = slice(2), 2, slice(3, None)
EXACT = Prior.of((1, -9, 4, -20, 1))
NOISY = Prior.of((1, -2, 2, -12, 1))
_MEAN_VARIANCE = 1.0  # of the unknown constant
_JITTER = 1e-11  # a share of each variance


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
    gradient = [warp_pullback(weights), [noise * outer.trace() / 2], kernel_pullback(outer) / 2]
    value = white @ white / 2 - np.log(whitener.diagonal()).sum() - jacobian
    return value, np.concatenate(gradient)


def fit(kernel: Kernel, warp: Warp, prior: Prior, start: Array, steps: int) -> tuple[Array, float]:
    """The most probable hyperparameters that some steps from `start` reach, and their loss."""
    from scipy.optimize import Bounds, minimize

    def penalized(theta: Array) -> tuple[float, Array]:
        value, gradient = loss(theta, kernel, warp)
        z = (theta - prior.mean) / prior.deviation
        return value + z @ z / 2, gradient + z / prior.deviation

    scale = np.ones(len(start))
    scale[0] = 0.1

    def scaled(x: Array) -> tuple[float, Array]:
        value, gradient = penalized(x * scale)
        return value / 10, gradient * scale / 10

    found = minimize(
        scaled,
        start / scale,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(prior.lower / scale, prior.upper / scale),
        options={"maxfun": steps, "maxls": 6, "gtol": 5e-3, "ftol": 1e-5},
    )
    return found.x * scale, found.fun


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


def _whitener(matrix: Array, noise: Array | float) -> Array:
    """The inverse Cholesky factor of the observations' covariance."""
    matrix = matrix + _MEAN_VARIANCE
    matrix.flat[:: len(matrix) + 1] += noise + _JITTER * matrix.diagonal().max()
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    if failed:  # rounding beat the jitter, which grows
        return _whitener(matrix - _MEAN_VARIANCE, 10 * noise)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
