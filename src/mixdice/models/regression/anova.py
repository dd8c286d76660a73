"""A function as a sum of effects of one variable and of two, fitted to scattered values.

Each effect is a combination of basis functions with mean 0 over the whole space, so its variance
there is a Sobol index, wherever the values were taken. The fit is sparse Bayesian regression: the
evidence gives each effect a prior variance, which shrinks to 0 for one that explains nothing.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from mixdice._util.arrays import Array

_MOST_FUNCTIONS = 800
_MOST_LABELS = 100
_PAIR_ROUNDS, _PAIRS_PER_ROUND = 10, 150
_EVIDENCE_STEPS = 8
_LEAST_NOISE = 1e-5


@dataclass(frozen=True, eq=False)
class Basis:
    """Functions of one variable that takes a few levels."""

    mass: Array  # each level's share of the space
    table: Array  # (levels + 1, functions); the last row, for level -1, switched off, is 0
    prior: Array  # each function's variance, relative to the others

    @classmethod
    def polynomials(cls, places: Array, mass: Array, degree: int) -> "Basis":
        """Orthonormal, for levels at `places` in 0..1."""
        degree = min(degree, len(places) - 1)
        root = np.sqrt(mass)[:, None]
        table = np.linalg.qr(np.polynomial.legendre.legvander(2 * places - 1, degree) * root)[0]
        prior = np.r_[1.0, 1.0, np.arange(3.0, degree + 1) ** -3][:degree]
        return cls(mass, np.pad(table[:, 1:] / root, ((0, 1), (0, 0))), prior)

    @classmethod
    def indicators(cls, counts: Array) -> "Basis":
        """Centred, for labels that were seen this often."""
        levels = len(counts)
        mass = np.ones(levels) / levels
        common = np.argsort(-counts, kind="stable")[: levels - 1 if levels <= 2 else _MOST_LABELS]
        table = ((np.arange(levels)[:, None] == common) - mass[common]) * np.sqrt(levels)
        return cls(mass, np.pad(table, ((0, 1), (0, 0))), 2 * mass[common])


@dataclass(frozen=True, eq=False)
class Effects:
    mean: float
    # By one column or two: the effect at each level, or pair of levels.
    tables: dict[tuple[int, ...], Array]

    def predict(self, levels: Array) -> Array:
        total = np.full(len(levels), self.mean)
        for columns, table in self.tables.items():
            total += table[tuple(levels[:, columns].T)]
        return total


def fit(bases: list[Basis], levels: Array, values: Array) -> Effects:
    """The effects that explain `values`, which are of order 1, at the rows of `levels`."""
    column, function = _promising_functions(bases, levels, values)
    singles = np.array([bases[c].table[levels[:, c], f] for c, f in zip(column, function)])
    prior = np.array([bases[c].prior[f] for c, f in zip(column, function)])
    model = _GroupRegression(values)
    terms = np.c_[np.arange(len(column)), np.full(len(column), -1)]
    # A variable's ripples have a variance of their own, so that a parabola can do without them.
    ripples = prior < [bases[c].prior[0] for c in column]
    model.add(singles, terms, 2 * column + ripples, prior)
    candidates = column[:, None] < column
    # Of this many pairs without any effect, the luckiest rarely scores as much.
    threshold = 2 * np.log(max(candidates.sum(), 1)) + 4
    for _ in range(_PAIR_ROUNDS):
        pairs = _promising_pairs(singles, model.residuals, candidates, prior)
        groups = 2 * len(bases) + pairs[:, 0] * len(column) + pairs[:, 1]
        model.add(singles[pairs[:, 0]] * singles[pairs[:, 1]], pairs, groups, np.ones(len(pairs)))
        model.prune(np.flatnonzero(model.terms[:, 1] >= 0), threshold)
        kept = np.isin(groups, model.groups)
        candidates[tuple(pairs[kept].T)] = False
        if not kept.any() or len(model.groups) > len(column) + _MOST_FUNCTIONS // 2:
            break
    tables: dict[tuple[int, ...], Array] = defaultdict(float)  # type: ignore[arg-type]
    for term, weight in zip(model.terms, model.weights):
        term = term[term >= 0]
        factors = [bases[column[at]].table[:, function[at]] for at in term]
        shape = np.outer(*factors) if len(term) == 2 else factors[0]
        tables[tuple(column[term].tolist())] += weight * shape
    return Effects(model.intercept, dict(tables))


def _promising_functions(bases: list[Basis], levels: Array, values: Array) -> tuple[Array, Array]:
    """The column and the index of the basis functions that go most with the values."""
    centred = values - values.mean()
    scores = [
        (np.bincount(at % len(basis.table), centred, len(basis.table)) @ basis.table) ** 2
        * basis.prior
        for basis, at in zip(bases, levels.T)
    ]
    column = np.repeat(np.arange(len(bases)), [len(score) for score in scores])
    function = np.concatenate([np.arange(len(score)) for score in scores])
    best = np.sort(np.argsort(-np.concatenate(scores))[: min(_MOST_FUNCTIONS, 10 * len(values))])
    return column[best], function[best]


def _promising_pairs(singles: Array, residuals: Array, candidates: Array, prior: Array) -> Array:
    """The pairs of functions whose products go most with the residuals."""
    centred = (singles - singles.mean(axis=1, keepdims=True)).astype(np.float32)
    squares = centred**2
    scores = ((centred * residuals.astype(np.float32)) @ centred.T) ** 2
    # Fine ripples often match by chance, so a smooth pair goes first.
    scores *= candidates * np.outer(prior, prior) ** 0.05 / (squares @ squares.T + 1e-6)
    count = min(_PAIRS_PER_ROUND, len(residuals) // 10, int(candidates.sum()))
    best = np.argpartition(-scores, count, axis=None)[:count]
    return np.transpose(np.unravel_index(best[candidates.flat[best]], scores.shape))


class _GroupRegression:
    """Linear regression in which each group of features has its own prior variance."""

    def __init__(self, values: Array) -> None:
        self._mean, self._values = values.mean(), values - values.mean()
        self.terms, self.groups = np.empty((0, 2), dtype=int), np.empty(0, dtype=int)
        self._features, self._gram = np.empty((0, len(values))), np.empty((0, 0))
        self._means, self._prior, self._scales = np.empty((3, 0))
        self._noise = 0.3

    @property
    def intercept(self) -> float:
        return self._mean - self.weights @ self._means

    def add(self, features: Array, terms: Array, groups: Array, prior: Array) -> None:
        means = features.mean(axis=1)
        features = features - means[:, None]
        across = features @ self._features.T
        self._gram = np.block([[self._gram, across.T], [across, features @ features.T]])
        self._features = np.concatenate([self._features, features])
        self.terms, self.groups = np.r_[self.terms, terms], np.r_[self.groups, groups]
        self._means, self._prior = np.r_[self._means, means], np.r_[self._prior, prior]
        self._scales = np.r_[self._scales, np.ones(len(prior)) / prior.sum()]
        for _ in range(_EVIDENCE_STEPS):
            self._solve()
            self._reestimate()
        self._solve()

    def prune(self, suspects: Array, threshold: float) -> None:
        """Drops suspects whose squared t is too low: one by one, since twins hide each other."""
        kept = np.ones(len(self.terms), dtype=bool)
        factor = self._factor[:, suspects] * np.sqrt(self._scales * self._prior)[suspects]
        weights, covariance = self.weights[suspects], factor.T @ factor
        while len(left := np.flatnonzero(kept[suspects])):
            scores = weights[left] ** 2 / covariance[left, left]
            if scores.min() > threshold:
                break
            weakest = left[scores.argmin()]
            gain = covariance[weakest] / covariance[weakest, weakest]
            weights -= gain * weights[weakest]
            covariance -= np.outer(gain, covariance[weakest])
            kept[suspects[weakest]] = False
        self._gram, self._features = self._gram[np.ix_(kept, kept)], self._features[kept]
        self.terms, self.groups = self.terms[kept], self.groups[kept]
        self._means, self._prior = self._means[kept], self._prior[kept]
        self._scales = self._scales[kept]
        self._solve()

    def _solve(self) -> None:
        from scipy.linalg import lapack

        # In units of the prior, so that a variance near 0 does no harm.
        root = np.sqrt(self._scales * self._prior)
        precision = self._gram * np.outer(root, root / self._noise) + np.eye(len(root))
        factor = lapack.dtrtri(lapack.dpotrf(precision, lower=True)[0], lower=True)[0]
        weights = factor.T @ (factor @ (root * (self._features @ self._values))) / self._noise
        self._factor, self.weights = factor, weights * root
        self.residuals = self._values - self.weights @ self._features

    def _reestimate(self) -> None:
        """MacKay's fixed point for the variances that make the values most likely."""
        group = np.unique(self.groups, return_inverse=True)[1]
        determined = np.maximum(1 - (self._factor**2).sum(axis=0), 1e-9)
        scales = np.bincount(group, self.weights**2 / self._prior) / np.bincount(group, determined)
        self._scales = np.clip(scales, 1e-10, 1e3)[group]
        freedom = max(len(self._values) - 1 - determined.sum(), 1)
        self._noise = max(self.residuals @ self.residuals / freedom, _LEAST_NOISE)
