"""The default kernel: two joint Matérns, plus a quadratic trend, plus an effect of each variable.

The finer Matérn holds the ruggedness that would else pass for noise, and never be refined.
Every term is a function of inner products of features, so that a matrix and its gradient cost a
few matrix products however many variables there are.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from mixdice._util.arrays import Array
from mixdice.models.regression.gp.kernel import Covariances, Prior, Pullback, matern

_DEGREE = 6  # of the polynomial that is an ordered variable's own effect
_DERIVATIVES = legendre.legder(np.eye(_DEGREE + 1))[:, 1:].T
_NORMS = 2 * np.arange(1, _DEGREE + 1) + 1  # give each polynomial unit variance
# Lines and parabolas are equally likely; each higher degree is one step less so.
_STEPS = np.maximum(np.arange(_DEGREE) - 1.0, 0)
# Curvatures mostly share a sign, as in a bowl: their common variance over each one's own.
_BOWL = 3.0


class _Weights(NamedTuple):
    materns: Array  # a row for each: its variance, and its inverse squared length scale
    trend: float
    lines: Array  # each ordered column's weight in the inner product
    matches: Array  # and each nominal column's
    curves: Array  # variances of the ordered columns' own effects, by degree
    effects: Array  # and of the nominal columns'
    bowl: Array
    bends: Array


class _Features(NamedTuple):
    polynomials: Array  # Legendre's, by row, ordered column and degree
    lines: Array  # those of degree 1
    curves: Array  # those from degree 1, flat
    bowl: Array
    indicators: Array  # of the levels that the inputs hold


class SumKernel:
    """Its hyperparameters are logarithms. Their priors suit values with a variance of 1."""

    def __init__(self, levels: Array, nominal: Array, inputs: Array) -> None:
        self._ordered, self._nominal = np.flatnonzero(~nominal), np.flatnonzero(nominal)
        self._inputs, self._chance = inputs, 1 / levels[nominal]  # that two levels agree
        pairs = inputs[:, nominal] * len(levels) + np.arange(len(self._nominal))
        self._seen, self._owner = np.divmod(np.unique(pairs).astype(int), len(levels))
        self.prior = Prior.of(
            (1, 0, 1.5, -12, 8),  # the coarse Matérn's variance
            (1, -0.7, 1, -8, 6),  # and its rate
            (1, -5, 2.5, -20, 2),  # the same for the fine one
            (1, 4, 1.5, 0, 10),
            (1, -1, 2, -12, 8),  # the trend's variance
            (1, -1.5, 2, -12, 8),  # that of the variables' own effects
            (1, 1.3, 0.7, 0, 6),  # how fast it decays with a polynomial's degree
            (len(levels), 0, 2, -12, 6),  # each column's relevance
            (len(levels), 0, 1, -6, 6),  # how far its own effect departs from that
            (len(self._ordered), 0, 0.4, -5, 5),  # a bend of its axis, towards a log scale
        )

    def gram(self, theta: Array) -> tuple[Array, Pullback]:
        weights = self._weights(theta)
        inputs = self._features(weights, self._inputs)
        inner, own = self._products(weights, inputs, inputs)
        squares = _squared_distances(inner, inner.diagonal(), inner.diagonal())
        materns = [matern(rate * squares) for rate in weights.materns[:, 1]]
        trend = weights.trend * inner * inner

        def pullback(outer: Array) -> Array:
            by_inner, shared = 2 * weights.trend * outer * inner, []
            for (variance, rate), (values, slopes) in zip(weights.materns, materns):
                by_square = variance * rate * outer * slopes
                by_inner -= 2 * by_square
                by_inner.flat[:: len(outer) + 1] += 2 * by_square.sum(axis=1)
                shared += [variance * np.vdot(outer, values), np.vdot(by_square, squares)]
            by_decay, relevance, by_own, bends = self._pull(weights, inputs, by_inner, outer)
            shared += [np.vdot(outer, trend), by_own.sum(), by_decay]
            return np.concatenate([shared, relevance + by_own, by_own, bends])

        joint = sum(variance * x for variance, (x, _) in zip(weights.materns[:, 0], materns))
        return joint + trend + own, pullback

    def covariances(self, theta: Array) -> Covariances:
        weights = self._weights(theta)
        inputs = self._features(weights, self._inputs)
        input_norms = self._norms(weights, inputs)[0]

        def at(rows: Array) -> tuple[Array, Array]:
            queries = self._features(weights, rows)
            inner, cross = self._products(weights, queries, inputs)
            norms, own = self._norms(weights, queries)
            squares = _squared_distances(inner, norms, input_norms)
            for variance, rate in weights.materns:
                cross += variance * matern(rate * squares)[0]
            cross += weights.trend * inner * inner
            return cross, weights.materns[:, 0].sum() + weights.trend * norms**2 + own

        return at

    def _weights(self, theta: Array) -> _Weights:
        ordered, nominal, scales = self._ordered, self._nominal, np.exp(theta)
        trend, own, decay = scales[4:7]
        width = len(ordered) + len(nominal)
        relevance, departure = scales[7 : 7 + 2 * width].reshape(2, -1)
        relevance /= width
        effects = own * relevance * departure
        return _Weights(
            materns=scales[:4].reshape(2, 2),
            trend=trend,
            lines=_NORMS[0] * relevance[ordered],
            matches=relevance[nominal],
            curves=np.outer(effects[ordered], _NORMS / decay**_STEPS).ravel(),
            effects=effects[nominal],
            bowl=np.sqrt(_BOWL * _NORMS[1] * effects[ordered]),
            bends=scales[7 + 2 * width :],
        )

    def _features(self, weights: _Weights, rows: Array) -> _Features:
        units = rows[:, self._ordered]
        odds = units * weights.bends  # a bend multiplies the odds u / (1 - u)
        lines = 2 * odds / (odds + 1 - units) - 1
        polynomials = legendre.legvander(lines, _DEGREE)
        curves = polynomials[..., 1:].reshape(len(rows), len(weights.curves))
        indicators = (rows[:, self._nominal[self._owner]] == self._seen).astype(float)
        return _Features(polynomials, lines, curves, polynomials[..., 2] @ weights.bowl, indicators)

    def _products(
        self, weights: _Weights, rows: _Features, columns: _Features
    ) -> tuple[Array, Array]:
        """The inner products, and the covariances of the variables' own effects."""
        inner = (rows.lines * weights.lines) @ columns.lines.T
        own = (rows.curves * weights.curves) @ columns.curves.T
        own += rows.bowl[:, None] * columns.bowl
        if len(self._nominal):  # a weight counts where levels agree, less what chance gives
            for matrix, each in ((inner, weights.matches), (own, weights.effects)):
                matrix += (rows.indicators * each[self._owner]) @ columns.indicators.T
                matrix -= each @ self._chance
        return inner, own

    def _norms(self, weights: _Weights, rows: _Features) -> tuple[Array, Array]:
        """The products of each row with itself."""
        return (
            rows.lines**2 @ weights.lines + weights.matches @ (1 - self._chance),
            rows.curves**2 @ weights.curves + weights.effects @ (1 - self._chance) + rows.bowl**2,
        )

    def _pull(
        self, weights: _Weights, inputs: _Features, by_inner: Array, by_own: Array
    ) -> tuple[float, Array, Array, Array]:
        """The pullback of `_products`: to the decay, and each column's weights and bend."""
        # Half the gradients in the features.
        by_lines = by_inner @ inputs.lines * weights.lines
        by_curves = (by_own @ inputs.curves * weights.curves).reshape(len(by_own), -1, _DEGREE)
        by_curves[..., 1] += np.outer(by_own @ inputs.bowl, weights.bowl)
        by_degree = np.einsum("ijk,ijk->jk", by_curves, inputs.polynomials[..., 1:])
        slopes = np.einsum("ijk,ijk->ij", by_curves @ _DERIVATIVES, inputs.polynomials[..., :-1])
        bends = ((by_lines + slopes) * (1 - inputs.lines**2)).sum(axis=0)

        relevance, own = np.empty((2, len(self._ordered) + len(self._nominal)))
        relevance[self._ordered] = (by_lines * inputs.lines).sum(axis=0)
        own[self._ordered] = by_degree.sum(axis=1)
        relevance[self._nominal] = weights.matches * self._agreement(inputs, by_inner)
        own[self._nominal] = weights.effects * self._agreement(inputs, by_own)
        return -by_degree.sum(axis=0) @ _STEPS, relevance, own, bends

    def _agreement(self, inputs: _Features, outer: Array) -> Array:
        """For each nominal column, the sum of `outer` where levels agree, less that by chance."""
        forms = np.einsum("ij,ij->j", outer @ inputs.indicators, inputs.indicators)
        return np.bincount(self._owner, forms, len(self._nominal)) - outer.sum() * self._chance


def _squared_distances(inner: Array, row_norms: Array, column_norms: Array) -> Array:
    squares = -2 * inner
    squares += row_norms[:, None]
    squares += column_norms
    return np.abs(squares, out=squares)  # rounding may leave a zero just below itself
