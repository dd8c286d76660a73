"""Models in which each variable depends on one other: the rivals in the DICE paper.

A tree is two rows: its variables in an order of sampling, and the parent of each. The root's is -1.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import entr

from mixdice.models.arrays import Array
from mixdice.models.onehot import OneHot


def spanning_tree(scores: Array) -> Array:
    """The tree with the greatest total score, by Prim's algorithm."""
    d = len(scores)
    scores = scores.copy()
    best, nearest = np.full(d, -np.inf, scores.dtype), np.full(d, -1)
    order = [0]
    for _ in range(d - 1):
        added = order[-1]
        scores[:, added] = best[added] = -np.inf
        nearest[scores[added] > best] = added
        np.maximum(best, scores[added], out=best)
        order.append(int(best.argmax()))
    return np.array([order, nearest[order]])


def greedy_chain(entropies: Array, information: Array) -> Array:
    """De Bonet's chain: from the least entropy, always on to the least conditional entropy."""
    remaining = entropies.copy()
    order = [int(remaining.argmin())]
    for _ in range(len(entropies) - 1):
        remaining[order[-1]] = np.inf
        order.append(int((remaining - information[order[-1]]).argmin()))
    return np.array([order, [-1, *order[:-1]]])


def random_tree(d: int, rng: Generator) -> Array:
    """The variables in a random order, each attached to a random earlier one."""
    order = rng.permutation(d)
    parents = order[(rng.random(d) * np.arange(d)).astype(int)]
    parents[0] = -1
    return np.array([order, parents])


def sample_trees(
    bits: OneHot, chances: Array, covariance: Array, trees: Array, rng: Generator
) -> Array:
    """One point from each of the trees, which come as (points, 2, variables)."""
    size, (count, _, d) = len(chances), trees.shape
    # Row b holds P(bit b and each bit), and the last row the root's P(each bit). In one running
    # sum of them all, any conditional distribution is a stretch in which to search.
    running = np.zeros(1 + (size + 1) * size)
    table = running[1:].reshape(size + 1, size)
    np.outer(np.append(chances, 1), chances, out=table)
    table[:-1] += covariance
    np.cumsum(np.maximum(running, 0, out=running), out=running)

    set_bits, rows = np.full((count, d + 1), size), np.arange(count)
    for (variable, parent), share in zip(trees.T, rng.random((d, count))):
        row = set_bits[rows, parent] * size
        first = row + bits.starts[variable]
        end = first + bits.levels[variable]
        low = running[first]
        found = running.searchsorted(low + share * (running[end] - low), side="right")
        set_bits[rows, variable] = np.minimum(found, end) - 1 - row
    return set_bits[:, :d] - bits.starts


@dataclass(frozen=True)
class Trees:
    """`structure` is "information", "chi-squared", "chain", or a number of random trees to mix."""

    bits: OneHot
    structure: str | int

    def features(self, points: Array) -> Array:
        return self.bits.encode(points)

    def means(self, marginals: Array) -> Array:
        return self.bits.chances(marginals)

    def sample(self, marginals: Array, covariance: Array, count: int, rng: Generator) -> Array:
        if isinstance(self.structure, str):
            trees = [self._best_tree(marginals, covariance)]
        else:
            trees = [random_tree(len(marginals), rng) for _ in range(self.structure)]
        chosen = np.array(trees)[rng.integers(len(trees), size=count)]
        return sample_trees(self.bits, self.means(marginals), covariance, chosen, rng)

    def dependencies(self, marginals: Array, covariance: Array) -> Array:
        strengths = self.bits.association(self.means(marginals), covariance)
        if not isinstance(self.structure, str):
            return strengths
        children, parents = self._best_tree(marginals, covariance)[:, 1:]
        edges = np.zeros_like(strengths)
        edges[children, parents] = edges[parents, children] = strengths[children, parents]
        return edges

    def _best_tree(self, marginals: Array, covariance: Array) -> Array:
        if self.structure == "chi-squared":
            return spanning_tree(self.bits.chi_squared(self.means(marginals), covariance))
        information = self.bits.mutual_information(self.means(marginals), covariance)
        if self.structure == "chain":
            return greedy_chain(entr(marginals).sum(axis=1), information)
        return spanning_tree(information)
