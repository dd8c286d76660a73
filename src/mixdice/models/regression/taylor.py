"""Quadratic models of several outputs about one known point, fitted to the points near it.

The slopes have no prior. The curvature is a Gaussian process, so that it is the least which
explains the data, and what no quadratic explains is noise that grows with the distance. The kernel
is a sum of parts, whose variances each fit moves towards their most likely values (MacKay 1992).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from mixdice._util.arrays import Array

# A round bowl, a bowl along the axes, and all pairs; then three kinds of noise.
ROUND, AXES, PAIRS, REMAINDER, ROUGHNESS, ROUNDING = range(6)
ORDERS = np.array([2, 2, 2, 3, 1.5, 0])  # the power of a step's length with which each grows
FIRST_VARIANCES = np.array([1, 0.3, 0.3, 1e-2, 1e-4, 1e-9])
_LEAST = np.array([1e-3, 1e-6, 1e-6, 1e-12, 1e-10, 1e-14])  # as shares of the largest curvature
_MOST_NOISE = 1, 0.1, 1e-8  # as shares of the curvature that is not round, which it would explain
_LARGEST_CHANGE, _RATE = 10.0, 0.9
_FLAT = 1e-5  # the slopes' prior precision, as an inverse deviation


class Taylor(NamedTuple):
    """The differences to the centre. It holds a column for each output."""

    steps: Array  # the training inputs
    axes: Array  # from a step to the variables' own axes
    slopes: Array
    round: Array
    along_axes: Array
    pairs: Array

    def scaled(self, factors: Array) -> "Taylor":
        return Taylor(self.steps, self.axes, *(x * factors for x in self[2:]))

    def values(self, steps: Array) -> Array:
        """For one step, or rows of them."""
        values = steps @ self.slopes + (steps * steps).sum(axis=-1, keepdims=True) * self.round
        values += (steps @ self.axes) ** 2 @ self.along_axes
        return values + (steps @ self.steps.T) ** 2 @ self.pairs

    def gradients(self, step: Array) -> Array:
        half = (self.steps.T * (self.steps @ step)) @ self.pairs + step[:, None] * self.round
        return self.slopes + 2 * (half + (self.axes * (step @ self.axes)) @ self.along_axes)

    def hessian(self, weights: Array) -> Array:
        """That of a weighted sum of the outputs."""
        half = (self.steps.T * (self.pairs @ weights)) @ self.steps
        half += (self.axes * (self.along_axes @ weights)) @ self.axes.T
        half.flat[:: len(half) + 1] += self.round @ weights
        return 2 * half


class Design:
    """What follows from the steps alone, and so is shared by all outputs.

    `slope_root`, times its transpose, is the slopes' covariance over that of the unknown curvature
    at a step of 1. `residuals` whitens what the slopes leave unexplained.
    """

    def __init__(self, steps: Array, axes: Array, variances: Array) -> None:
        self.steps, self.axes, count = steps, axes, len(steps)
        self.variances = variances = np.maximum(variances / variances[:REMAINDER].max(), _LEAST)
        uneven = variances[AXES] + variances[PAIRS]
        variances[REMAINDER:] = np.minimum(variances[REMAINDER:], uneven * np.array(_MOST_NOISE))
        inner = steps @ steps.T
        self._squares, self._own = inner.diagonal().copy(), (steps @ axes) ** 2
        parts = [self._squares[:, None] * self._squares, self._own @ self._own.T, inner * inner]
        self._parts = np.reshape(parts, (REMAINDER, -1))
        self._noises = self._squares ** ORDERS[REMAINDER:, None]
        kernel = variances[:REMAINDER] @ self._parts
        kernel[:: count + 1] += variances[REMAINDER:] @ self._noises + 1e-11 * kernel[:: count + 1]
        whitener = lapack.dtrtri(np.linalg.cholesky(kernel.reshape(count, count)), lower=True)[0]
        basis, triangle = np.linalg.qr(np.vstack([whitener @ steps, _FLAT * np.eye(len(axes))]))
        basis, root = basis[:count], lapack.dtrtri(triangle)[0]
        projected = basis.T @ whitener
        self._to_slopes, self.slope_root = root @ projected, root / uneven**0.5
        self.residuals = whitener - basis @ projected
        self.freedom = count - float(np.vdot(basis, basis))

    def slopes(self, rises: Array) -> Array:
        """From each output's differences to the centre."""
        return self._to_slopes @ rises

    def fit(self, rises: Array) -> Taylor:
        weights, variances = self.residuals.T @ (self.residuals @ rises), self.variances
        return Taylor(
            self.steps,
            self.axes,
            self.slopes(rises),
            variances[ROUND] * self._squares @ weights,
            variances[AXES] * self._own.T @ weights,
            variances[PAIRS] * weights,
        )

    def tuned(self, rises: Array) -> Array:
        """Each variance, times what its part explains of one output over what it is expected to."""
        white = self.residuals @ rises
        if self.freedom < 1.5 or white @ white < 1e-200:
            return self.variances
        weights = white @ self.residuals * (self.freedom / (white @ white)) ** 0.5
        found, expected = (
            np.append(self._parts @ x.ravel(), self._noises @ x.diagonal())
            for x in (weights[:, None] * weights, self.residuals.T @ self.residuals)
        )
        ratios = np.clip(found / np.maximum(expected, 1e-100), 1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
        return self.variances * ratios ** (_RATE * self.freedom / (self.freedom + 4))
