"""From raw outputs to values that a model can fit: power transforms, and rules for outliers."""

import numpy as np
from scipy.linalg import lapack

from mixdice._util.arrays import Array

_HUGE = 1e300  # leaves room for a few multiples of the range
_CHASM = 1e4  # a gap this many times the spread before it sets outliers apart


def box_cox(logs: Array | float, power: Array | float) -> Array:
    """The transform of 1 + x, from log(1 + x). A power of 0 leaves the logarithm."""
    power = power + 1e-100
    return np.expm1(power * logs) / power


def likeliest(heights: Array, powers: Array, shifts: Array, factor: Array) -> tuple[Array, Array]:
    """Each column of heights from 0, under the one of these transforms that suits a kernel best.

    `factor` is the kernel's lower Cholesky factor. Returns the values, and each column's choice.
    """
    logs = np.log1p(heights[:, None] / shifts[:, None])
    bent = box_cox(logs, powers[:, None])
    centred = (bent - bent.mean(axis=0)).reshape(len(bent), -1)
    misfits = (lapack.dtrtrs(factor, centred, lower=True)[0] ** 2).sum(axis=0)
    # The log likelihood, with the signal's variance at its best and the transform's Jacobian.
    log_slopes = (powers[:, None] - 1) * logs.mean(axis=0) - np.log(shifts[:, None])
    best = (log_slopes - np.log(misfits + 1e-300).reshape(bent.shape[1:]) / 2).argmax(axis=0)
    return bent[:, best, np.arange(len(best))], best


def tame(values: Array) -> Array:
    """Moves outliers on either side next to the other values, and keeps their order."""
    return -_tame_highest(-_tame_highest(np.clip(values, -_HUGE, _HUGE)))


def _tame_highest(values: Array) -> Array:
    distinct = np.unique(values)
    base = len(distinct) // 4
    spreads = distinct[base + 2 : -1] - distinct[base]
    chasms = np.flatnonzero(np.diff(distinct[base + 2 :]) / _CHASM > spreads)
    if not len(chasms):
        return values
    last, ranks = base + 2 + chasms[0], distinct.searchsorted(values)
    beyond = np.linspace(1, 2, len(distinct) - last - 1)
    distinct[last + 1 :] = distinct[last] + spreads[chasms[0]] * beyond
    return distinct[ranks]


def ordinary(values: Array, jump: float) -> Array:
    """False for NaN, and for the few values that lie `jump` times further out than all others.

    Only a gap counts: the first trials of a converged search are far out too, but trail inwards.
    """
    values = np.clip(values, -_HUGE, _HUGE)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 4:
        return abs(values) < _HUGE if (abs(distinct) < _HUGE).any() else ~np.isnan(values)
    middle = distinct[(len(distinct) - 1) // 2]
    outer = np.sort(abs(distinct - middle))[len(distinct) * 3 // 4 - 1 :]
    gaps = np.flatnonzero(outer[1:] / jump > outer[:-1])
    return abs(values - middle) <= outer[gaps[0] if len(gaps) else -1]


def capped(values: Array) -> Array:
    """Within twice the quartiles' distance of them. A repeated value counts once."""
    low, high = np.quantile(np.unique(values), [0.25, 0.75])
    return np.clip(values, low - 2 * (high - low), high + 2 * (high - low))
