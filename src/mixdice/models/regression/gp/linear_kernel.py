"""A kernel with a linear term added: many constraints are linear, or are so on a log scale."""

import numpy as np

from mixdice._util.arrays import Array
from mixdice.models.regression.gp.kernel import Covariances, Kernel, Prior, Pullback


class WithLinear:
    """Its hyperparameters are the term's log variance, and then those of `rest`."""

    def __init__(self, rest: Kernel, nominal: Array) -> None:
        self._rest, self.inputs = rest, rest.inputs
        self._weights = np.sqrt(12 / len(nominal)) * ~nominal  # give uniform inputs a variance of 1
        self._lines = (self.inputs - 0.5) * self._weights
        self.prior = Prior.join(Prior.of((1, 0, 2, -22, 12)), rest.prior)

    def gram(self, theta: Array) -> tuple[Array, Pullback]:
        matrix, pullback = self._rest.gram(theta[1:])
        linear = np.exp(theta[0]) * self._lines @ self._lines.T
        return matrix + linear, lambda outer: np.append(np.vdot(outer, linear), pullback(outer))

    def covariances(self, theta: Array) -> Covariances:
        rest, variance = self._rest.covariances(theta[..., 1:]), np.exp(theta[..., :1])

        def at(queries: Array) -> tuple[Array, Array]:
            cross, variances = rest(queries)
            lines = (queries - 0.5) * self._weights
            cross += variance[..., None] * (lines @ self._lines.T)
            return cross, variances + variance * np.einsum("ij,ij->i", lines, lines)

        return at
