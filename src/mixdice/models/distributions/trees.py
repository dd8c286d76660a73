"""Models in which each variable depends on one other: the rivals in the DICE paper.

A tree is two rows: its variables in an order of sampling, and the parent of each. The root's is -1.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import entr

from mixdice._util.arrays import Array
from mixdice.models.distributions.onehot import OneHot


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
    bits: OneHot, chances: Array, covariance: Array, trees: Array, count: int, rng: Generator
) -> Array:
    """Points from an even mixture of the trees, which come as (trees, 2, variables)."""
    d = trees.shape[2]
    variables, parents = trees.transpose(1, 2, 0)  # a row for each step, a column for each tree
    rows, entries, running = _conditionals(bits, chances, covariance, variables, parents)
    chosen, columns = rng.integers(len(trees), size=count), np.arange(count)
    draws = rows.starts.reshape(d, -1)[:, chosen] + rng.random((d, count))
    writes, reads = variables[:, chosen] * count + columns, parents[:, chosen] * count + columns
    points = np.zeros((d + 1) * count, dtype=np.intp)  # the root reads zeros from the last row
    for draw, read, write in zip(draws, reads, writes):
        found = running.searchsorted(draw + points[read], side="right")
        points[write] = entries.level.take(found, mode="clip")
    # Rounding may carry one draw in 10^12 over to the next table.
    return np.minimum(points[: d * count].reshape(d, count).T, bits.levels - 1)


def _conditionals(
    bits: OneHot, chances: Array, covariance: Array, variables: Array, parents: Array
) -> tuple[OneHot, OneHot, Array]:
    """P(level | parent's level), as one running sum in which row r spans r to r + 1.

    Each variable has a row for each level of its parent, and each row an entry for each level.
    """
    variables, parents = variables.ravel(), parents.ravel()
    rows = OneHot(np.where(parents < 0, 1, bits.levels[parents]))
    variables, parents = variables[rows.owner], parents[rows.owner]
    entries = OneHot(bits.levels[variables])
    given = (bits.starts[parents] + rows.level)[entries.owner]
    bit = bits.starts[variables][entries.owner] + entries.level
    joint = np.maximum(covariance[given, bit] + chances[given] * chances[bit], 1e-300)
    joint = np.where(parents[entries.owner] < 0, chances[bit], joint)
    return rows, entries, np.cumsum(joint / np.add.reduceat(joint, entries.starts)[entries.owner])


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
        return sample_trees(
            self.bits, self.means(marginals), covariance, np.array(trees), count, rng
        )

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
