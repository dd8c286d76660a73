"""The correlation that normal variables need so that, cut at thresholds, they have a given one.

A variable is a sum of steps, each taken where its standard normal passes a threshold. Most pairs
are solved by a power series whose error is bounded, and the rest by an integral.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.polynomial import hermite_e, legendre
from scipy.special import ndtri

from mixdice._util.arrays import Array
from mixdice.models.distributions.marginals import cumulative, variances

_ELEMENTS_AT_ONCE = 2**18


def thresholds(marginals: Array) -> Array:
    """Where a standard normal is cut to give each variable's levels (section 3.2.3)."""
    return ndtri(cumulative(marginals))


def latent_correlation(
    marginals: Array, values: Array, covariance: Array, tolerance: float
) -> Array:
    """The matrix that gives each pair its covariance (section 3.2.4), in that matrix's precision.

    `values` are what the levels stand for, rising. The variables' correlations are met to about
    `tolerance`. A covariance out of reach gives ±1, and a constant variable 0.
    """
    d, dtype = len(marginals), covariance.dtype
    cuts, steps, scale = _standard_steps(marginals, values)
    scale = scale.astype(dtype)
    # Row k pairs each variable with the one k + 1 further round a circle, so that every pair is in
    # a dense array once (twice in the last row, if d is even).
    first, second = np.arange(d), _partners(np.arange(d))
    pairs = np.minimum(first * d + second, second * d + first)  # in the upper triangle
    target = covariance.take(pairs) * (scale * _partners(scale))
    rho, error = _by_series(cuts, steps, target, tolerance)
    hard = np.flatnonzero(error > tolerance)
    if len(hard):
        rho.ravel()[hard] = _by_integral(
            cuts, steps, pairs.take(hard), target.take(hard), tolerance
        )
    latent = np.zeros((d, d), dtype)
    latent.ravel()[pairs] = rho
    return latent + latent.T + np.eye(d, dtype=dtype)


def _partners(entries: Array) -> Array:
    """A view whose [..., k, i] is the entry k + 1 places after i, round the last axis."""
    *rest, d = entries.shape
    twice = np.concatenate([entries[..., 1:], entries], axis=-1)
    return as_strided(twice, (*rest, d // 2, d), (*twice.strides, twice.itemsize), writeable=False)


def _standard_steps(marginals: Array, values: Array) -> tuple[Array, Array, Array]:
    """Finite thresholds, the steps there in standard deviations, and 1 / deviation (or 0)."""
    cuts = thresholds(marginals)
    finite = np.isfinite(cuts)
    deviation = np.sqrt(variances(marginals, values))
    scale = np.divide(1, deviation, out=np.zeros(len(cuts)), where=finite.any(axis=1))
    return np.where(finite, cuts, 0), finite * np.diff(values) * scale[:, None], scale


def _by_series(cuts: Array, steps: Array, target: Array, tolerance: float) -> Array:
    """For each pair, ρ and a bound on how far it misses the target."""
    d, terms = len(cuts), round(-5 * math.log10(tolerance))  # enough for |ρ| up to 0.63 at least
    series, tails = (part.astype(target.dtype) for part in _hermite_series(cuts, steps, terms))
    others, other_tails = _partners(series), _partners(tails)
    solved = np.empty((2, *target.shape), target.dtype)
    for rows in _chunks(len(target), terms * d):
        solved[0, rows], solved[1, rows] = _solve_series(
            series[:, None] * others[:, rows], tails * other_tails[rows], target[rows], tolerance
        )
    return solved


def _hermite_series(cuts: Array, steps: Array, terms: int) -> tuple[Array, Array]:
    """Mehler's a[n], with corr(i, j) = Σ a[n, i] a[n, j] ρ^(n + 1), and the norm of the rest."""
    moments = np.empty((terms, *cuts.T.shape))
    moments[0], moments[1:] = (steps * np.exp(-(cuts**2) / 2)).T, cuts.T
    series = _hermite(terms) @ moments.cumprod(axis=0).sum(axis=1)
    return series, np.sqrt(np.maximum(steps.any(axis=1) - (series**2).sum(axis=0), 0))


@cache
def _hermite(terms: int) -> Array:
    """Row n has the coefficients of He_n(x) / √(2π (n + 1)!)."""
    table = np.zeros((terms, terms))
    for n, row in enumerate(table):
        row[: n + 1] = hermite_e.herme2poly([0] * n + [1])
        row /= math.sqrt(2 * math.pi * math.factorial(n + 1))
    return table


def _solve_series(
    coefficients: Array, tails: Array, target: Array, tolerance: float
) -> tuple[Array, Array]:
    """A few Newton steps for each pair. Returns ρ, and a bound on the miss of its correlation."""
    # The start is exact for c (exp(κρ) - 1) / κ, which has the series' first two terms.
    first = coefficients[0] + 1e-15
    linear = target / first
    growth = np.maximum(1 + 2 * linear * (coefficients[1] / first), 0.1)
    growth[growth == 1] += 1e-6  # the ratio below is then as exact as with log1p, which is slow
    rho = np.clip(linear * np.log(growth) / (growth - 1), -1, 1)
    for _ in range(len(coefficients) // 10):
        value, slope = _horner(coefficients, rho)
        rho = np.clip(rho - (value - target) / np.maximum(slope, tolerance), -1, 1)
    # By Cauchy and Schwarz, the terms left out sum to no more than tails |ρ|^(terms + 1).
    omitted = tails * np.exp((len(coefficients) + 1) * np.log(abs(rho) + 0.01))
    return rho, abs(_horner(coefficients, rho)[0] - target) + omitted


def _horner(coefficients: Array, x: Array) -> tuple[Array, Array]:
    """The polynomial Σ coefficients[n] x^(n + 1), and its slope."""
    value, slope = coefficients[-1] * x, coefficients[-1].copy()
    for coefficient in coefficients[-2::-1]:
        value += coefficient
        slope *= x
        slope += value
        value *= x
    return value, slope


def _by_integral(cuts: Array, steps: Array, pairs: Array, target: Array, tolerance: float) -> Array:
    """ρ for some pairs, given as flat indices into the matrix."""
    factors, rule = _quadrature(tolerance, target.dtype)
    table, rho = np.array([cuts.T, steps.T], target.dtype), np.empty_like(target)
    first = pairs // len(cuts)
    second = pairs - first * len(cuts)
    for at in _chunks(len(pairs), max(len(rule), len(factors) * cuts.shape[1])):
        sides = _side(table, first[at]), _side(table, second[at])
        rho[at] = _solve_integral(*sides, target[at], factors, rule)
    return rho


def _solve_integral(
    first: Array, second: Array, target: Array, factors: Array, rule: Array
) -> Array:
    """Tabulates each pair's correlation over θ, where ρ = sin θ, and looks the target up.

    Each side holds (thresholds, steps), a column a pair. For thresholds h and k, d cov / dθ is
    exp(-(h - k)² / (2 cos² θ) - hk / (1 + sin θ)) / 2π; a negative ρ turns k round.
    """
    sign, goal = np.sign(target), abs(target)
    cuts, steps = second[0] * sign, second[1]
    slopes = np.zeros((len(factors), len(goal)), goal.dtype)
    for cut, step in zip(*first):
        exponents = factors @ np.reshape([(cut - cuts) ** 2, cut * cuts], (2, -1))
        np.exp(exponents.clip(-60, 0, out=exponents), out=exponents)  # underflow is slow
        slopes += np.einsum("nkp,kp->np", exponents.reshape(-1, *cuts.shape), step * steps)
    table, cells = rule @ slopes, len(rule) - 1
    cell = (table[1:-1] < goal).sum(axis=0, dtype=np.int16)
    at = cell * np.intp(len(goal)) + np.arange(len(goal))
    low, high = table.take(at), table[1:].take(at)
    within = np.clip((goal - low) / np.maximum(high - low, 1e-30), 0, 1)
    return sign * np.sin((cell + within) * (math.pi / 2 / cells))


@cache
def _quadrature(tolerance: float, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """The exponent's two factors at some angles, and weights from there to an even grid.

    The weights integrate the polynomial through the slopes, from 0 to each angle of the grid.
    """
    count, cells = round(1.5 * math.log10(tolerance) ** 2), math.ceil(2 / tolerance**0.5)
    nodes = legendre.leggauss(count)[0]
    integrals = legendre.legint(np.linalg.inv(legendre.legvander(nodes, count - 1)), lbnd=-1)
    rule = legendre.legvander(np.linspace(-1, 1, cells + 1), count) @ integrals / 8  # π/4 / 2π
    angles = (nodes + 1) * math.pi / 4
    factors = np.stack([-0.5 / np.cos(angles) ** 2, -1 / (1 + np.sin(angles))], axis=1)
    return factors.astype(dtype), rule.astype(dtype)


def _side(table: Array, variables: Array) -> Array:
    """These variables' columns, without the thresholds that none of them has."""
    columns = table.take(variables, axis=2)
    return columns.compress(columns[1].any(axis=1), axis=1)


def _chunks(count: int, elements_each: int) -> Iterator[slice]:
    size = max(1, _ELEMENTS_AT_ONCE // max(1, elements_each))
    return (slice(start, start + size) for start in range(0, count, size))
