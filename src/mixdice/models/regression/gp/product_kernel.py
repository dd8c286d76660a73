"""The kernel of Cauwet, Le Riche and Roustant (2019): a product of one factor for each column."""

from functools import partial

import numpy as np
from scipy.special import expit, ndtr

from mixdice._util.arrays import Array
from mixdice.models.regression.gp.kernel import Covariances, Prior, Pullback, matern, matern_slope


class ProductKernel:
    """Matérn 5/2 for a real, and for an ordinal after a normal warp; compound symmetry otherwise.

    Hyperparameters: the log variance; for each column, the log of its inverse squared length scale
    or the logit of its correlation; each ordinal's warp centre; each ordinal's log warp width.
    """

    def __init__(self, levels: Array, nominal: Array, inputs: Array) -> None:
        self._levels, self._nominal, self.inputs = levels, nominal, inputs
        self._ordinal = np.flatnonzero((levels > 0) & ~nominal)
        self.prior = Prior.join(
            Prior.of((1, 0, 2, -8, 10)),
            Prior.of(*((1, 2, 2, -8, 8) if x else (1, 0, 2, -10, 10) for x in nominal)),
            Prior.of((len(self._ordinal), 0.5, 0.5, 0, 1)),
            Prior.of((len(self._ordinal), np.log(3), 1.5, -2, 3)),
        )

    def gram(self, theta: Array) -> tuple[Array, Pullback]:
        inputs, by_warp = self._warp(theta, self.inputs)
        matrix = self._product(theta, inputs, inputs)

        def pullback(outer: Array) -> Array:
            weighted = outer * matrix
            by_column, by_input = np.zeros(inputs.shape[1]), np.zeros(inputs.shape)
            for column, values in enumerate(inputs.T):
                gaps = values[:, None] - values
                factor, slope = self._factor(column, theta[1 + column], gaps)
                by_slope = weighted * slope / np.where(factor == 0, 1, factor)
                if self._nominal[column]:
                    by_column[column] = by_slope.sum()
                else:
                    by_column[column] = np.vdot(by_slope, gaps**2)
                    by_input[:, column] = 4 * (by_slope * gaps).sum(axis=1)
            warps = (by_warp * by_input[:, self._ordinal]).sum(axis=1)
            return np.concatenate([[weighted.sum()], by_column, warps.ravel()])

        return matrix, pullback

    def covariances(self, theta: Array) -> Covariances:
        if theta.ndim > 1:
            return partial(_stacked, [self.covariances(row) for row in theta])
        inputs = self._warp(theta, self.inputs)[0]

        def at(queries: Array) -> tuple[Array, Array]:
            cross = self._product(theta, self._warp(theta, queries)[0], inputs)
            return cross, np.full(len(queries), np.exp(theta[0]))

        return at

    def _product(self, theta: Array, rows: Array, columns: Array) -> Array:
        matrix = np.full((len(rows), len(columns)), np.exp(theta[0]))
        for at, (left, right) in enumerate(zip(rows.T, columns.T)):
            matrix *= self._factor(at, theta[1 + at], left[:, None] - right)[0]
        return matrix

    def _factor(self, column: int, parameter: float, gaps: Array) -> tuple[Array, Array]:
        """A column's factor, and its derivative: in the logit, or else in the squared gaps."""
        if self._nominal[column]:
            lowest, share = -1 / self._levels[column], expit(parameter)  # "off" is a level too
            slope = (1 - lowest) * share * (1 - share)
            return np.where(gaps, lowest + (1 - lowest) * share, 1.0), slope * (gaps != 0)
        rate = 5 * np.exp(parameter)
        distances = np.sqrt(rate) * abs(gaps)
        factor, decay = matern(distances)
        return factor, rate * matern_slope(distances, decay)

    def _warp(self, theta: Array, rows: Array) -> tuple[Array, Array]:
        """The rows with their ordinals warped, and the derivatives in centre and log width."""
        centre, log_width = theta[1 + len(self._levels) :].reshape(2, -1)
        width, ends = np.exp(log_width), np.outer([0, 1], np.ones(len(centre)))
        z = (np.vstack([ends, rows[:, self._ordinal]]) - centre) / width
        mass, density = ndtr(z), np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        total = mass[1] - mass[0]
        warped = rows.copy()
        warped[:, self._ordinal] = shares = (mass[2:] - mass[0]) / total
        slopes = np.array([-density / width, -density * z])
        slopes -= slopes[:, :1].copy()
        return warped, (slopes[:, 2:] - shares * slopes[:, 1:2]) / total


def _stacked(parts: list[Covariances], queries: Array) -> tuple[Array, Array]:
    crosses, variances = zip(*(part(queries) for part in parts))
    return np.array(crosses), np.array(variances)
