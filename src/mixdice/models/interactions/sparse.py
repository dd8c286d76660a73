"""A sparse model of interactions, fitted to the effects of changing one variable at a time.

A term is a product of one basis function for each variable of a set, and the terms of a set are
present or absent together. A measured effect involves only the terms that have its variable, so
the fit is a small Bayesian regression for each variable. These share what they learn about common
terms by expectation propagation.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, logit

from mixdice._util.arrays import Array
from mixdice.models.interactions import factors

_ROUNDS, _DAMPING = 12, 0.75
_LEAST_NOISE = 1e-6  # as a share of the effects' mean square
_MOST_CHOICES, _HIGHEST_DEGREE = 32, 3


class Moves(NamedTuple):
    """From each point, one column went to another level."""

    points: Array
    columns: Array
    levels: Array
    changes: Array


class SparseFit(NamedTuple):
    factors: factors.Factors
    pairs: Array  # for each pair of variables, the chance that it has terms of its own
    error: float  # leaving one out, as a share of the effects' mean square


class _TermBlock(NamedTuple):
    """Sets of variables that have the same bases."""

    members: Array  # (sets, order)
    degrees: Array  # (terms of a set, order), from 0
    guesses: Array  # the chance that each set is present


def widths(levels: Array, nominal: Array) -> Array:
    """How many basis functions each variable gets."""
    choices = np.where(levels <= _MOST_CHOICES, levels - 1, 0)
    return np.where(nominal, choices, np.minimum(levels - 1, _HIGHEST_DEGREE))


def fit(
    levels: Array, nominal: Array, moves: Moves, candidates: Sequence[tuple[Array, Array]]
) -> SparseFit:
    """`candidates` are sets of variables, a row each, with a first guess at their chances."""
    width = widths(levels, nominal)
    bases = [_basis(*kind) for kind in zip(levels.tolist(), width.tolist())]
    blocks = [x for pair in candidates for x in _blocks(*pair, 2 * levels + nominal, width)]
    terms = _Terms(blocks, width, nominal)
    unit = np.sqrt(np.mean(moves.changes**2)) or 1.0
    values = np.column_stack([*(x[at] for x, at in zip(bases, moves.points.T)), moves.levels**0])
    regressions = [
        terms.regression(column, bases[column], moves, values, unit)
        for column in np.unique(moves.columns)
        if width[column]
    ]
    weights, chances, error = _propagate(terms, regressions)
    groups, pairs = [], np.zeros((len(levels), len(levels)))
    for block, own, present in zip(blocks, *terms.split(weights, chances)):
        if block.members.shape[1] == 2:
            pairs[tuple(block.members.T)] = present
        kept = (own**2).sum(axis=1) > 1e-7
        expansion = reduce(np.kron, [bases[column] for column in block.members[0]])
        groups.append((block.members[kept], unit * own[kept] @ expansion.T))
    return SparseFit(
        factors.assemble(levels, [x for x in groups if len(x[0])]), pairs + pairs.T, error
    )


def _basis(levels: int, width: int) -> Array:
    """Orthogonal polynomials of degree 1 and up, with a mean square of 1, as columns."""
    powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, levels), width)
    return np.linalg.qr(powers)[0][:, 1:] * np.sqrt(levels)


def _blocks(members: Array, guesses: Array, kinds: Array, width: Array) -> list[_TermBlock]:
    modelled = width[members].all(axis=1)
    members, guesses = members[modelled], guesses[modelled]
    _, examples, kind = np.unique(kinds[members], True, True, axis=0)
    return [
        _TermBlock(members[kind == k], np.argwhere(np.ones(width[members[at]])), guesses[kind == k])
        for k, at in enumerate(examples)
    ]


class _VariableRegression:
    """One variable's measurements, and its messages to the terms that they involve."""

    def __init__(self, terms: Array, design: Array, changes: Array) -> None:
        self.terms, self.design, self.changes = terms, design, changes
        self.messages = np.zeros((2, len(terms)))  # precisions, and precisions times means
        self.noise, self.step = 0.1, 1.0

    def update(self, beliefs: Array, prior: Array) -> tuple[Array, Array]:
        """Replaces this variable's messages in `beliefs`, the sum of all.

        Gives each row's leave-one-out error, and the share of it that the fit leaves.
        """
        others = beliefs[:, self.terms] - self.messages
        precision, pull = others + prior[:, self.terms]
        variances, means = 1 / precision, pull / precision
        scaled = self.design * np.sqrt(variances)
        covariance = scaled @ scaled.T
        covariance.flat[:: len(covariance) + 1] += self.noise + 1e-10 * covariance.trace()
        whiten = lapack.dtrtri(lapack.dpotrf(covariance, lower=True)[0], lower=True)[0]
        design, surprise = whiten @ self.design, whiten @ (self.changes - self.design @ means)
        # The sparsity and quality of a term, as in Tipping and Faul's marginal likelihood
        sparsity, quality = np.einsum("ij,ij->j", design, design), surprise @ design
        left = np.maximum(1 - variances * sparsity, 1e-9)
        fresh = np.array([sparsity, quality + sparsity * means]) / left
        self.messages, self.step = self.messages + self.step * (fresh - self.messages), _DAMPING
        beliefs[:, self.terms] = others + self.messages
        diagonal = np.einsum("ij,ij->j", whiten, whiten)
        return surprise @ whiten / diagonal, self.noise * diagonal


class _Terms:
    """All terms in one row: their basis functions, their set, and the class of their variance."""

    def __init__(self, blocks: Sequence[_TermBlock], width: Array, nominal: Array) -> None:
        self.blocks, self.first = blocks, np.append(0, np.cumsum(width))
        order = max(block.members.shape[1] for block in blocks)
        functions, classes = [], []
        for members, degrees, _ in blocks:
            own = (self.first[members][:, None] + degrees).reshape(-1, members.shape[1])
            # The last function is the constant.
            functions.append(np.pad(own, ((0, 0), (0, order - own.shape[1])), constant_values=-1))
            roughness = degrees @ ~nominal[members[0]]
            classes.append(np.tile(roughness * order + members.shape[1] - 1, len(members)))
        self.functions = np.concatenate(functions)
        kinds, self.classes = np.unique(np.concatenate(classes), return_inverse=True)
        self.roughness = kinds // order
        counts = [len(block.members) for block in blocks]
        self.sets = np.repeat(
            np.arange(sum(counts)), np.repeat([len(x.degrees) for x in blocks], counts)
        )
        self.orders = np.repeat([block.members.shape[1] for block in blocks], counts)
        self.guesses = np.concatenate([block.guesses for block in blocks])
        self._by_function = np.argsort(self.functions, axis=None, kind="stable")
        self._starts = np.searchsorted(self.functions.flat[self._by_function], self.first)

    def first_slabs(self, variables: int) -> Array:
        """Variances with which the classes share the effects, the smoothest taking most."""
        uses = np.bincount(self.classes, (self.guesses * self.orders)[self.sets]) / variables
        shares = 0.25**self.roughness
        return 0.5 * shares / shares.sum() / np.maximum(uses, 1e-3)

    def regression(
        self, column: int, basis: Array, moves: Moves, values: Array, unit: float
    ) -> _VariableRegression:
        rows = np.flatnonzero(moves.columns == column)
        places = self._by_function[self._starts[column] : self._starts[column + 1]]
        terms, values = places // self.functions.shape[1], values[rows]
        step = basis[moves.levels[rows]] - basis[moves.points[rows, column]]
        values[:, self.first[column] : self.first[column + 1]] = step
        design = reduce(np.multiply, (values.take(x, axis=1) for x in self.functions[terms].T))
        return _VariableRegression(terms, design, moves.changes[rows] / unit)

    def split(self, weights: Array, chances: Array) -> tuple[list[Array], list[Array]]:
        """For each block, a row of weights and a chance for each set."""
        shapes = np.array([(len(x.members), len(x.degrees)) for x in self.blocks])
        parts = np.split(weights, np.cumsum(shapes.prod(axis=1))[:-1])
        return list(map(np.reshape, parts, shapes)), np.split(chances, np.cumsum(shapes[:-1, 0]))


def _propagate(
    terms: _Terms, regressions: Sequence[_VariableRegression]
) -> tuple[Array, Array, float]:
    """Posterior means of the weights, the chance of each set, and the leave-one-out error.

    The weights of a set are all 0, or normal with the variance of their class.
    """
    sets, classes = terms.sets, terms.classes
    chances, slabs = terms.guesses, terms.first_slabs(len(regressions))
    beliefs = np.zeros((2, len(sets)))
    prior = np.array([slabs[classes] * chances[sets], np.zeros(len(sets))])  # variances, means
    found, least = (prior[1], chances, 1.0), np.inf
    for _ in range(_ROUNDS):
        site = np.array([1 / prior[0], prior[1] / prior[0]])
        errors, freedom = zip(*(regression.update(beliefs, site) for regression in regressions))
        error = float(np.mean(np.concatenate(errors) ** 2))
        if not error < 3 * least:  # on too few data, the messages can diverge
            break
        _refit_noise(regressions, errors, freedom)
        precision, pull = beliefs
        variances = 1 / (1 / slabs[classes] + precision)
        means = pull * variances
        evidence = np.bincount(sets, pull * means + np.log(variances / slabs[classes])) / 2
        chances = _chances(evidence, terms.orders, chances)
        present = chances[sets]
        if error < 1.3 * least:
            found, least = (present * means, chances, error), min(error, least)
        matched = _match(beliefs, variances, means, slabs[classes], present)
        prior = prior + _DAMPING * (matched - prior)
        # MacKay's update, held back where the data say little
        squares = np.bincount(classes, present * means**2) + 0.1 * slabs
        determined = np.bincount(classes, present * precision * variances) + 0.1
        slabs = np.clip(squares / determined, 1e-12, 1e4)
    return found


def _chances(evidence: Array, orders: Array, chances: Array) -> Array:
    """Alternates between the chance of each set, and the share of its order that is present."""
    for _ in range(3):
        density = (np.bincount(orders, chances) + 1) / (np.bincount(orders) + 2)
        chances = expit(logit(density)[orders] + evidence)
    return chances


def _match(beliefs: Array, variances: Array, means: Array, slabs: Array, present: Array) -> Array:
    """The variance and mean of a normal prior that gives the true prior's posterior moments.

    Where that would be wider than the slab, or does not exist, it is a narrowed slab.
    `variances` and `means` are those of the posterior if the term is present.
    """
    precision, pull = beliefs
    spread = np.maximum(present * (variances + (1 - present) * means**2), 1e-14)
    added = 1 / spread - precision
    matched = added > 0.5 / slabs
    variance = np.maximum(slabs * present, 1e-14)
    np.divide(1, added, out=variance, where=matched)
    return np.array([variance, matched * variance * (present * means / spread - pull)])


def _refit_noise(
    regressions: Sequence[_VariableRegression], errors: Sequence[Array], freedom: Sequence[Array]
) -> None:
    """MacKay's update of each variable's noise, drawn towards that of all."""
    squares = np.array([((error * free) ** 2).sum() for error, free in zip(errors, freedom)])
    totals = np.array([free.sum() for free in freedom])
    noises = (squares + 3 * squares.sum() / totals.sum()) / (totals + 3)
    for regression, noise in zip(regressions, noises):
        regression.noise = max(noise, _LEAST_NOISE)
