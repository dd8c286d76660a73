"""The default kernel: a joint Matérn, plus a quadratic trend, plus an effect of each variable.

Every term is a function of inner products of features, so that a matrix and its gradient cost a
few matrix products however many variables there are.
"""

from typing import NamedTuple

import numpy as np

from mixdice.models.arrays import Array
from mixdice.models.gp.kernel import Covariances, Prior, Pullback, matern

_DEGREE = 6  # of the polynomial that is an ordered variable's own effect
P = dict(
    joint=(0, 1.5),
    rate=(-0.5, 1.0),
    trend=(-1, 2),
    own=(-1.5, 2),
    decay=(1.3, 0.7),
    rel=2.0,
    dev=1.0,
)


class _Features(NamedTuple):
    numbers: Array  # the ordered columns, with unit variance
    levels: Array  # the nominal columns, as indices into all their levels
    indicators: Array  # of the levels that the inputs hold
    curves: Array  # Legendre polynomials of the ordered columns, degree by degree


class _Weights(NamedTuple):
    joint: float
    rate: float  # inverse squared length scale
    trend: float
    numbers: Array  # each ordered column's weight in the inner product
    nominals: Array
    curves: Array  # variances of the variables' own effects
    effects: Array


class SumKernel:
    """Hyperparameters, as logarithms: the variances of the three terms, the Matérn's rate, how
    fast the polynomials decay; each column's relevance; how far its own effect departs from that.
    """

    def __init__(self, levels: Array, nominal: Array, inputs: Array) -> None:
        self._ordered, self._nominal = np.flatnonzero(~nominal), np.flatnonzero(nominal)
        sizes = levels[nominal]
        self._chance = 1 / sizes  # that two levels agree
        self._first = np.cumsum(sizes + 1) - (sizes + 1)
        self._seen = np.unique(inputs[:, nominal].astype(int) + self._first)
        self._owner = np.searchsorted(self._first, self._seen, side="right") - 1
        self._inputs = self._features(inputs)
        self.prior = Prior.of(
            (1, *P["joint"], -12, 8),
            (1, *P["trend"], -12, 8),
            (1, *P["own"], -12, 8),
            (1, *P["rate"], -8, 6),
            (1, *P["decay"], 0, 6),
            (len(levels), 0, P["rel"], -12, 6),
            (len(levels), 0, P["dev"], -6, 6),
        )

    def gram(self, theta: Array) -> tuple[Array, Pullback]:
        weights, inputs = self._weights(theta), self._inputs
        inner = self._inner(weights, inputs)
        squares = _squared_distances(inner, inner.diagonal(), inner.diagonal(), weights.rate)
        joint, slope = matern(squares)
        trend = inner * inner

        def pullback(outer: Array) -> Array:
            by_square = outer * slope
            by_inner = outer * inner
            by_inner *= 2 * weights.trend
            stretch = 2 * weights.joint * weights.rate
            by_inner -= stretch * by_square
            by_inner.flat[:: len(outer) + 1] += stretch * by_square.sum(axis=1)
            curves = weights.curves * _quadratic_forms(outer, inputs.curves).reshape(_DEGREE, -1)
            own = self._by_column(curves.sum(axis=0), weights.effects * self._agreement(outer))
            relevance = self._by_column(
                weights.numbers * _quadratic_forms(by_inner, inputs.numbers),
                weights.nominals * self._agreement(by_inner),
            )
            shared = [
                weights.joint * np.vdot(outer, joint),
                weights.trend * np.vdot(outer, trend),
                own.sum(),
                weights.joint * np.vdot(by_square, squares),
                -_STEPS @ curves.sum(axis=1),
            ]
            return np.concatenate([shared, relevance + own, own])

        return weights.joint * joint + weights.trend * trend + self._own(weights, inputs), pullback

    def covariances(self, theta: Array) -> Covariances:
        weights = self._weights(theta)
        input_norms = self._norms(weights, self._inputs)

        def at(queries: Array) -> tuple[Array, Array]:
            features = self._features(queries)
            inner, norms = self._inner(weights, features), self._norms(weights, features)
            cross = matern(_squared_distances(inner, norms, input_norms, weights.rate))[0]
            cross *= weights.joint
            inner *= inner
            inner *= weights.trend
            cross += inner
            cross += self._own(weights, features)
            own = features.curves**2 @ weights.curves.ravel() + weights.effects @ (1 - self._chance)
            return cross, weights.joint + weights.trend * norms**2 + own

        return at

    def _features(self, rows: Array) -> _Features:
        centred = 2 * rows[:, self._ordered] - 1
        levels = rows[:, self._nominal].astype(int) + self._first
        curves = [np.ones_like(centred), centred]
        for degree in range(2, _DEGREE + 1):
            curves.append((2 - 1 / degree) * centred * curves[-1] - (1 - 1 / degree) * curves[-2])
        indicators = (levels[:, self._owner] == self._seen).astype(float)
        return _Features(np.sqrt(3) * centred, levels, indicators, np.hstack(curves[1:]))

    def _weights(self, theta: Array) -> _Weights:
        joint, trend, own, rate = np.exp(theta[:4])
        relevance, departure = np.exp(theta[5:]).reshape(2, -1)
        relevance /= len(relevance)
        effects = own * relevance * departure
        spectrum = (2 * np.arange(1, _DEGREE + 1) + 1) * np.exp(-theta[4] * _STEPS)
        return _Weights(
            joint,
            rate,
            trend,
            relevance[self._ordered],
            relevance[self._nominal],
            spectrum[:, None] * effects[self._ordered],
            effects[self._nominal],
        )

    def _inner(self, weights: _Weights, features: _Features) -> Array:
        inner = features.numbers @ (self._inputs.numbers * weights.numbers).T
        return self._add_agreement(inner, weights.nominals, features)

    def _own(self, weights: _Weights, features: _Features) -> Array:
        own = features.curves @ (self._inputs.curves * weights.curves.ravel()).T
        return self._add_agreement(own, weights.effects, features)

    def _norms(self, weights: _Weights, features: _Features) -> Array:
        return features.numbers**2 @ weights.numbers + weights.nominals @ (1 - self._chance)

    def _add_agreement(self, matrix: Array, weights: Array, features: _Features) -> Array:
        """Adds each nominal column's weight where its levels agree, less what chance gives."""
        if len(weights):
            matrix += features.indicators @ (self._inputs.indicators * weights[self._owner]).T
            matrix -= weights @ self._chance
        return matrix

    def _agreement(self, outer: Array) -> Array:
        """The pullback of `_add_agreement` to its weights."""
        forms = _quadratic_forms(outer, self._inputs.indicators)
        return np.bincount(self._owner, forms, len(self._nominal)) - outer.sum() * self._chance

    def _by_column(self, ordered: Array, nominal: Array) -> Array:
        merged = np.empty(len(ordered) + len(nominal))
        merged[self._ordered], merged[self._nominal] = ordered, nominal
        return merged


# Lines and parabolas are equally likely; each higher degree is one step less so.
_STEPS = np.maximum(np.arange(_DEGREE) - 1.0, 0)


def _squared_distances(inner: Array, row_norms: Array, column_norms: Array, rate: float) -> Array:
    squares = inner * (-2 * rate)
    squares += rate * row_norms[:, None]
    squares += rate * column_norms
    return np.abs(squares, out=squares)  # rounding may leave a zero just below itself


def _quadratic_forms(matrix: Array, columns: Array) -> Array:
    return np.einsum("ij,ij->j", matrix @ columns, columns)
