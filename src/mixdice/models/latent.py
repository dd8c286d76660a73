"""The correlation that normal variables need so that, cut at thresholds, they have a given one.

A variable is a sum of steps, each taken where its standard normal passes a threshold. Most pairs
are solved by a power series whose error is bounded, and the rest by an integral.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.special import ndtri

from mixdice.models.arrays import Array
from mixdice.models.marginals import cumulative, variances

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
    correlation = covariance * scale.astype(dtype) * scale.astype(dtype)[:, None]
    pairs = np.flatnonzero((abs(correlation) > tolerance) & ~np.tri(d, dtype=bool))
    first = pairs // d
    second, target = pairs - first * d, correlation.take(pairs)
    rho, error = np.empty((2, len(pairs)), dtype)

    terms = round(1.3 * math.log10(tolerance) ** 2)  # 12 at 1e-3, and 47 at 1e-6
    series, tails = (part.astype(dtype) for part in _hermite_series(cuts, steps, terms))
    for at in _chunks(len(pairs), terms):
        i, j = first[at], second[at]
        coefficients = series.take(i, axis=1) * series.take(j, axis=1)
        rho[at], error[at] = _solve_series(coefficients, tails[i] * tails[j], target[at], tolerance)

    cells, hard = math.ceil(tolerance**-0.5), np.flatnonzero(error > tolerance)
    for at in _chunks(len(hard), cells * cuts.shape[1]):
        sides = [_used(cuts, steps, side[hard[at]], dtype) for side in (first, second)]
        rho[hard[at]] = _solve_integral(*sides[0], *sides[1], target[hard[at]], cells)

    latent = np.eye(d, dtype=dtype)
    latent.ravel()[pairs] = latent.ravel()[second * d + first] = rho
    return latent


def _standard_steps(marginals: Array, values: Array) -> tuple[Array, Array, Array]:
    """Finite thresholds, the steps there in standard deviations, and 1 / deviation (or 0)."""
    cuts = thresholds(marginals)
    finite = np.isfinite(cuts)
    deviation = np.sqrt(variances(marginals, values))
    scale = np.divide(1, deviation, out=np.zeros(len(cuts)), where=finite.any(axis=1))
    return np.where(finite, cuts, 0), finite * np.diff(values) * scale[:, None], scale


def _hermite_series(cuts: Array, steps: Array, terms: int) -> tuple[Array, Array]:
    """Mehler's a[n], with corr(i, j) = Σ a[n, i] a[n, j] ρ^(n + 1), and the norm of the rest."""
    heights = steps * np.exp(-(cuts**2) / 2) / math.sqrt(2 * math.pi)
    series = np.einsum("ik,ikn->ni", heights, hermevander(cuts, terms - 1), order="C")
    series /= np.sqrt(np.cumprod(np.arange(1.0, terms + 1)))[:, None]
    return series, np.sqrt(np.maximum(1 - (series**2).sum(axis=0), 0))


def _solve_series(
    coefficients: Array, tails: Array, target: Array, tolerance: float
) -> tuple[Array, Array]:
    """A few Newton steps for each pair. Returns ρ, and a bound on the miss of its correlation."""
    # The start is exact for c (exp(κρ) - 1) / κ, which has the series' first two terms.
    linear, bend = target / coefficients[0], 2 * coefficients[1] / coefficients[0]
    growth = np.maximum(linear * bend, -0.9) + 1e-20
    rho = np.clip(linear * np.log1p(growth) / growth, -1, 1)
    for _ in range(1 if tolerance > 1e-4 else 4):
        value, slope = _horner(coefficients, rho)
        rho = np.clip(rho - (value - target) / np.maximum(slope, tolerance), -1, 1)
    # By Cauchy and Schwarz, the terms left out sum to no more than this.
    omitted = tails * abs(rho) ** (len(coefficients) + 1)
    return rho, abs(_horner(coefficients, rho)[0] - target) + omitted


def _horner(coefficients: Array, x: Array) -> tuple[Array, Array]:
    """The polynomial Σ coefficients[n] x^(n + 1), and its slope."""
    value, slope = np.zeros_like(x), np.zeros_like(x)
    for coefficient in coefficients[::-1]:
        value += coefficient
        slope *= x
        slope += value
        value *= x
    return value, slope


def _solve_integral(
    cuts: Array, steps: Array, other_cuts: Array, other_steps: Array, target: Array, cells: int
) -> Array:
    """Integrates each pair's d corr / dθ, where ρ = sin θ, by midpoints until the target is met.

    For one threshold each, that slope is exp(-(h - k)² / (2 cos² θ) - hk / (1 + sin θ)) / 2π.
    """
    sign, width = np.sign(target), math.pi / 2 / cells
    other_cuts = other_cuts * sign
    angles = (np.arange(cells, dtype=target.dtype) + 0.5) * width
    factors = np.stack([-0.5 / np.cos(angles) ** 2, -1 / (1 + np.sin(angles))], axis=1)
    gains = np.zeros((cells, len(target)), target.dtype)
    for cut, step in zip(cuts, steps):
        exponents = factors @ np.reshape([(cut - other_cuts) ** 2, cut * other_cuts], (2, -1))
        np.exp(np.maximum(exponents, -60, out=exponents), out=exponents)  # underflow is slow
        weights = other_steps * (step * (width / (2 * math.pi)))
        gains += np.einsum("ckp,kp->cp", exponents.reshape(cells, *weights.shape), weights)
    beyond = gains.cumsum(axis=0) - abs(target)
    cell = np.minimum(np.count_nonzero(beyond < 0, axis=0), cells - 1), np.arange(len(target))
    position = cell[0] + 1 - beyond[cell] / np.maximum(gains[cell], 1e-30)
    return sign * np.sin(np.clip(position, 0, cells) * width)


def _used(cuts: Array, steps: Array, variables: Array, dtype: np.dtype) -> tuple[Array, Array]:
    """These variables' thresholds and steps, a column each, without rows that all leave out."""
    cuts, steps = cuts.T.take(variables, axis=1), steps.T.take(variables, axis=1)
    used = steps.any(axis=1)
    return cuts[used].astype(dtype), steps[used].astype(dtype)


def _chunks(count: int, elements_each: int) -> Iterator[slice]:
    size = max(1, _ELEMENTS_AT_ONCE // max(1, elements_each))
    return (slice(start, start + size) for start in range(0, count, size))
