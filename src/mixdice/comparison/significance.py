"""Paired rank tests, corrected for how many there are."""

import numpy as np

from mixdice._util.arrays import Array


def signed_rank(first: Array, second: Array) -> tuple[float, float]:
    """Wilcoxon's test of paired losses: the lead of `first` in rank sums, and the two-sided p.

    The p-value is exact, ties included. Equal pairs are left out.
    """
    from scipy.stats import rankdata

    unequal = ~np.isclose(first, second, rtol=1e-10, atol=0)
    gaps = second[unequal] - first[unequal]
    ranks = (2 * rankdata(np.abs(gaps))).astype(int)  # tied ranks end in a half
    won, lost = ranks[gaps > 0].sum(), ranks[gaps < 0].sum()
    chances = np.zeros(min(won, lost) + 1)
    chances[0] = 1
    for rank in ranks:
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return (won - lost) / 2, min(1.0, 2 * chances.sum())


def holm(p: Array) -> Array:
    """Holm's adjustment: below α, the chance of any false finding among all is at most α."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
