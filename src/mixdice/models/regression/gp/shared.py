"""Outputs that share a kernel and its factorization, each with an amplitude of its own.

The hyperparameters are the log noise variance and then the kernel's. Values have a column for each
output. The amplitudes are integrated out under an inverse gamma prior.
"""

import numpy as np

from mixdice._util.arrays import Array
from mixdice.models.regression.gp import process
from mixdice.models.regression.gp.kernel import Kernel, Prior

_DEGREES = 2.0  # of freedom: the prior counts as so many values with an amplitude of 1


def amplitudes(white: Array) -> Array:
    """The factor on each output's covariances, from its whitened values."""
    return (np.einsum("...ij,...ij->...j", white, white) + _DEGREES) / (white.shape[-2] + _DEGREES)


def misfits(whitener: Array, white: Array) -> Array:
    """Each output's negative log likelihood, up to a constant."""
    count = len(whitener) + _DEGREES
    return count / 2 * np.log(amplitudes(white)) - np.log(whitener.diagonal()).sum()


def loss(theta: Array, kernel: Kernel, values: Array) -> tuple[float, Array]:
    """The sum of the outputs' negative log likelihoods, and its gradient."""
    matrix, pullback = kernel.gram(theta[1:])
    noise = np.exp(theta[0])
    whitener = process.whiten(matrix, noise)
    white = whitener @ values
    weights = whitener.T @ (white / np.sqrt(amplitudes(white)))
    outer = values.shape[1] * (whitener.T @ whitener)
    outer -= weights @ weights.T
    return misfits(whitener, white).sum(), np.append(noise * outer.trace(), pullback(outer)) / 2


def fit(kernel: Kernel, values: Array, prior: Prior, start: Array, calls: int) -> Array:
    """The most probable hyperparameters that so many calls of the loss reach from `start`."""
    units = 0.3 * np.minimum(prior.deviation, 1)
    return process.most_probable(lambda x: loss(x, kernel, values), prior, start, units, calls)


def whiteners(matrices: Array, thetas: Array, exact: int = 0) -> Array:
    """One for each covariance matrix. The last `exact` inputs have next to no noise."""
    noises = [process.noises(x, matrices.shape[1], exact) for x in np.exp(thetas[:, 0])]
    return np.array(list(map(process.whiten, matrices, noises)))


class Posterior:
    """The processes of all outputs. `groups` gives each one's row of `thetas`."""

    def __init__(
        self, kernel: Kernel, thetas: Array, groups: Array, values: Array, exact: int = 0
    ) -> None:
        """The last `exact` rows of values have next to no noise, and say nothing of amplitudes."""
        self._covariances = kernel.covariances(thetas[:, 1:])
        self._whiteners = whiteners(self._covariances(kernel.inputs)[0], thetas, exact)
        self._white = self._whiteners @ values
        self._groups, self._outputs = groups, np.arange(len(groups))
        measured = self._white[:, : len(values) - exact]
        self._amplitudes = amplitudes(measured)[groups, self._outputs, None]

    def predict(self, queries: Array) -> tuple[Array, Array]:
        """The means and the standard deviations without noise, a row for each output."""
        means, _, variances = process.project(
            *self._covariances(queries), self._whiteners, self._white
        )
        deviations = np.sqrt(variances[self._groups] * self._amplitudes)
        return means[self._groups, :, self._outputs], deviations
