"""The default kernel: two joint Matérns, plus a quadratic trend, plus an effect of each variable.

The finer Matérn holds the ruggedness that would else pass for noise, and never be refined.
Every term is a function of inner products of features, so that a matrix and its gradient cost a
few matrix products however many variables there are.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from mixdice._util.arrays import Array
from mixdice.models.regression.gp.kernel import (
    Covariances,
    Prior,
    Pullback,
    is_mostly_labels,
    matern,
    matern_slope,
)

_DEGREE = 6  # of the polynomial that is an ordered variable's own effect
_DERIVATIVES = legendre.legder(np.eye(_DEGREE + 1))[:, 1:].T
_COEFFICIENTS = np.linalg.inv(  # from a number's powers to its polynomials
    [np.pad(legendre.poly2leg(x), (0, _DEGREE - at)) for at, x in enumerate(np.eye(_DEGREE + 1))]
).T
_NORMS = 2 * np.arange(1, _DEGREE + 1) + 1  # give each polynomial unit variance
# Lines and parabolas are equally likely; each higher degree is one step less so.
_STEPS = np.maximum(np.arange(_DEGREE) - 1.0, 0)
# Curvatures mostly share a sign, as in a bowl: their common variance over each one's own.
_BOWL = 3.0


class _Weights(NamedTuple):
    """Each has the axes of a stack of hyperparameters, and then one of length 1 for the rows."""

    materns: list[tuple[Array, Array]]  # each one's variance, and √5 over its length scale
    trend: Array
    lines: Array  # each ordered column's weight in the inner product
    matches: Array  # and each nominal column's
    curves: Array  # variances of the ordered columns' own effects, by degree
    effects: Array  # and of the nominal columns'
    bowl: Array
    bends: Array
    chances: tuple[Array, Array]  # what chance gives of the matches, and of the effects


class _Features(NamedTuple):
    lines: Array  # by row and ordered column
    curves: Array  # their Legendre polynomials from degree 1, flat
    bowl: Array  # one column
    indicators: Array  # of the levels that the inputs hold


class SumKernel:
    """Its hyperparameters are logarithms. Their priors suit values with a variance of 1."""

    def __init__(self, levels: Array, nominal: Array, inputs: Array) -> None:
        self._ordered, self._nominal = np.flatnonzero(~nominal), np.flatnonzero(nominal)
        self.inputs, self._chance = inputs, 1 / levels[nominal]  # that two levels agree
        pairs = inputs[:, nominal] * len(levels) + np.arange(len(self._nominal))
        self._seen, self._owner = np.divmod(np.unique(pairs).astype(int), len(levels))
        self._columns = self._nominal[self._owner]
        freedom = 0.5 if is_mostly_labels(nominal) else 1  # each has few results to go by
        self.prior = Prior.of(
            (1, 0, 1.5, -12, 8),  # the coarse Matérn's variance
            (1, -0.7, 1, -8, 6),  # and its rate
            (1, -5, 2.5, -20, 2),  # the same for the fine one
            (1, 4, 1.5, 0, 10),
            (1, -1, 2, -12, 8),  # the trend's variance
            (1, -1.5, 2, -12, 8),  # that of the variables' own effects
            (1, 1.3, 0.7, 0, 6),  # how fast it decays with a polynomial's degree
            (len(levels), 0, 2 * freedom, -12, 6),  # each column's relevance
            (len(levels), 0, freedom, -6, 6),  # how far its own effect departs from that
            (len(self._ordered), 0, 0.4, -5, 5),  # a bend of its axis, towards a log scale
        )

    def gram(self, theta: Array) -> tuple[Array, Pullback]:
        weights = self._weights(theta)
        inputs = self._features(weights, self.inputs)
        inner, own = self._products(weights, inputs, _weighted(weights, inputs, self._owner))
        distances = _distances(inner, inner.diagonal()[:, None], inner.diagonal())
        terms = [(x.item(), y.item(), *matern(y * distances)) for x, y in weights.materns]
        trend = weights.trend * inner * inner

        def pullback(outer: Array) -> Array:
            by_inner, shared = 2 * weights.trend * outer * inner, []
            squares = distances * distances
            for variance, scale, values, decay in terms:
                by_square = variance * scale**2 * outer * matern_slope(scale * distances, decay)
                by_inner -= 2 * by_square
                by_inner.flat[:: len(outer) + 1] += 2 * by_square.sum(axis=1)
                shared += [variance * np.vdot(outer, values), np.vdot(by_square, squares)]
            by_decay, relevance, by_own, bends = self._pull(weights, inputs, by_inner, outer)
            shared += [np.vdot(outer, trend), by_own.sum(), by_decay]
            return np.concatenate([shared, relevance + by_own, by_own, bends])

        joint = sum(variance * values for variance, _, values, _ in terms)
        return joint + trend + own, pullback

    def covariances(self, theta: Array) -> Covariances:
        weights = self._weights(theta)
        inputs = self._features(weights, self.inputs)
        input_norms = self._norms(weights, inputs)[0].mT
        columns = _weighted(weights, inputs, self._owner)
        joint = sum(variance for variance, _ in weights.materns)

        def at(rows: Array) -> tuple[Array, Array]:
            queries = self._features(weights, rows)
            inner, cross = self._products(weights, queries, columns)
            norms, own = self._norms(weights, queries)
            distances = _distances(inner, norms, input_norms)
            for variance, scale in weights.materns:
                values = matern(scale * distances)[0]
                values *= variance
                cross += values
            inner *= inner
            inner *= weights.trend
            cross += inner
            return cross, (joint + weights.trend * norms**2 + own)[..., 0]

        return at

    def _weights(self, theta: Array) -> _Weights:
        ordered, nominal, scales = self._ordered, self._nominal, np.exp(theta)[..., None, :]
        coarse, coarse_rate, fine, fine_rate, trend, own, decay = (
            scales[..., at, None] for at in range(7)
        )
        width = len(ordered) + len(nominal)
        relevance = scales[..., 7 : 7 + width] / width
        effects = own * relevance * scales[..., 7 + width : 7 + 2 * width]
        curves = effects[..., ordered, None] * (_NORMS / decay**_STEPS)[..., None, :]
        matches, levels = relevance[..., nominal], effects[..., nominal]
        return _Weights(
            materns=[(coarse, np.sqrt(5 * coarse_rate)), (fine, np.sqrt(5 * fine_rate))],
            trend=trend,
            lines=_NORMS[0] * relevance[..., ordered],
            matches=matches,
            curves=curves.reshape(*trend.shape[:-1], -1),
            effects=levels,
            bowl=np.sqrt(_BOWL * _NORMS[1] * effects[..., ordered]),
            bends=scales[..., 7 + 2 * width :],
            chances=(matches @ self._chance[:, None], levels @ self._chance[:, None]),
        )

    def _features(self, weights: _Weights, rows: Array) -> _Features:
        units = rows[:, self._ordered]
        odds = units * weights.bends  # a bend multiplies the odds u / (1 - u)
        lines = 2 * odds / (odds + (1 - units)) - 1
        powers = np.empty((_DEGREE + 1, lines.size))
        powers[0], powers[1] = 1, lines.ravel()
        for degree in range(1, _DEGREE):
            np.multiply(powers[degree], powers[1], out=powers[degree + 1])
        curves = (powers.T @ _COEFFICIENTS[:, 1:]).reshape(
            *lines.shape[:-1], weights.curves.shape[-1]
        )
        indicators = (rows[:, self._columns] == self._seen).astype(float)
        return _Features(lines, curves, curves[..., 1::_DEGREE] @ weights.bowl.mT, indicators)

    def _products(
        self, weights: _Weights, rows: _Features, columns: list[Array]
    ) -> tuple[Array, Array]:
        """The inner products, and the covariances of the variables' own effects."""
        inner, own = rows.lines @ columns[0], rows.curves @ columns[1]
        if len(self._nominal):  # a weight counts where levels agree, less what chance gives
            for matrix, levels, chance in zip((inner, own), columns[2:], weights.chances):
                matrix += rows.indicators @ levels
                matrix -= chance
        return inner, own

    def _norms(self, weights: _Weights, rows: _Features) -> tuple[Array, Array]:
        """The products of each row with itself, as columns."""
        inner = rows.lines**2 @ weights.lines.mT
        own = rows.curves**2 @ weights.curves.mT + rows.bowl**2
        if len(self._nominal):
            inner += weights.matches @ (1 - self._chance[:, None])
            own += weights.effects @ (1 - self._chance[:, None])
        return inner, own

    def _pull(
        self, weights: _Weights, inputs: _Features, by_inner: Array, by_own: Array
    ) -> tuple[float, Array, Array, Array]:
        """The pullback of `_products`: to the decay, and each column's weights and bend."""
        # Half the gradients in the features.
        by_lines = by_inner @ inputs.lines * weights.lines
        by_curves = (by_own @ inputs.curves * weights.curves).reshape(len(by_own), -1, _DEGREE)
        by_curves[..., 1] += by_own @ inputs.bowl * weights.bowl
        curves = inputs.curves.reshape(by_curves.shape)
        by_degree = np.einsum("ijk,ijk->jk", by_curves, curves)
        by_slopes = by_curves @ _DERIVATIVES
        slopes = by_slopes[..., 0] + np.einsum("ijk,ijk->ij", by_slopes[..., 1:], curves[..., :-1])
        bends = ((by_lines + slopes) * (1 - inputs.lines**2)).sum(axis=0)

        relevance, own = np.empty((2, len(self._ordered) + len(self._nominal)))
        relevance[self._ordered] = (by_lines * inputs.lines).sum(axis=0)
        own[self._ordered] = by_degree.sum(axis=1)
        relevance[self._nominal] = weights.matches[0] * self._agreement(inputs, by_inner)
        own[self._nominal] = weights.effects[0] * self._agreement(inputs, by_own)
        return -by_degree.sum(axis=0) @ _STEPS, relevance, own, bends

    def _agreement(self, inputs: _Features, outer: Array) -> Array:
        """For each nominal column, the sum of `outer` where levels agree, less that by chance."""
        forms = np.einsum("ij,ij->j", outer @ inputs.indicators, inputs.indicators)
        return np.bincount(self._owner, forms, len(self._nominal)) - outer.sum() * self._chance


def _weighted(weights: _Weights, inputs: _Features, owner: Array) -> list[Array]:
    """The factors of a row's lines and curves, and of its indicators in each of the products."""
    curves = inputs.curves * weights.curves
    curves[..., 1::_DEGREE] += inputs.bowl * weights.bowl
    levels = [inputs.indicators * x[..., owner] for x in (weights.matches, weights.effects)]
    return [x.mT.copy() for x in (inputs.lines * weights.lines, curves, *levels)]


def _distances(inner: Array, row_norms: Array, column_norms: Array) -> Array:
    squares = -2 * inner
    squares += row_norms
    squares += column_norms
    np.abs(squares, out=squares)  # rounding may leave a zero just below itself
    return np.sqrt(squares, out=squares)
