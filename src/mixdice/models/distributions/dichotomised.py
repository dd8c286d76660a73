"""The dichotomised Gaussian by itself, for simulating correlated discrete data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixdice._util.arguments import check_choice
from mixdice._util.arrays import Array
from mixdice.errors import warn
from mixdice.models.distributions.correlation import (
    REPAIRS,
    correlation_of,
    repaired_factor,
    symmetric_matrix,
)
from mixdice.models.distributions.marginals import cumulative, discretize, variances
from mixdice.models.distributions.thresholds import latent_correlation, thresholds

MOST_VARIABLES = 5000
MOST_LEVELS = 1000
_TOLERANCE = 1e-6
# Moments are often typed with three decimals.
_ROUNDING = 2e-3


@dataclass(frozen=True, eq=False)
class DichotomisedGaussian:
    """Discrete variables made by cutting correlated normal ones. Use `fit` or `from_moments`.

    Args:
        values: The values that each variable can take, rising.
        marginals: Their probabilities.
        latent: The correlation of the normal variables.
        adjustment: The most that one of those had to move for all to be possible together.
        _factor: A square root of `latent`.
    """

    values: list[Array]
    marginals: list[Array]
    latent: Array
    adjustment: float
    _factor: Array = field(repr=False)

    @classmethod
    def fit(cls, data: ArrayLike, *, repair: str = "nearest") -> "DichotomisedGaussian":
        """The distribution with the marginals and covariance of some data.

        Args:
            data: Numbers, one observation a row.
            repair: What makes the latent correlations possible together: "nearest", "weighted",
                "clip" or "shift".
        """
        table = np.asarray(data)
        if table.dtype.kind == "O":  # as from a data frame with both flags and counts
            table = table.astype(float)
        if table.ndim != 2 or not table.size or table.dtype.kind not in "biuf":
            raise ValueError(
                "data must be a table of numbers with one observation a row, "
                f"not {table.dtype} of shape {table.shape}."
            )
        if not np.isfinite(table).all():
            row, column = np.argwhere(~np.isfinite(table))[0]
            raise ValueError(f"data has {table[row, column]} in row {row}, column {column}.")
        values, counts = zip(*(np.unique(column, return_counts=True) for column in table.T))
        marginals = [count / len(table) for count in counts]
        _check_size(marginals)
        covariance = np.atleast_2d(np.cov(table, rowvar=False, bias=True))
        return cls._build(list(values), marginals, covariance, repair)

    @classmethod
    def from_moments(
        cls,
        marginals: Sequence[Any] | Array,
        covariance: ArrayLike | None = None,
        *,
        correlation: ArrayLike | None = None,
        repair: str = "nearest",
    ) -> "DichotomisedGaussian":
        """The distribution with these marginals, and this covariance or correlation.

        Args:
            marginals: For each variable the probabilities of 0, 1, 2 and so on, or one number: that
                of a 1.
            covariance: A matrix whose diagonal is not used.
            correlation: The same, in place of the covariance.
            repair: What makes the latent correlations possible together: "nearest", "weighted",
                "clip" or "shift".
        """
        given = correlation if covariance is None else covariance
        if given is None or (covariance is not None and correlation is not None):
            raise ValueError("Give either a covariance or a correlation.")
        rows = [_distribution(at, marginal) for at, marginal in enumerate(marginals)]
        matrix = symmetric_matrix("correlation" if covariance is None else "covariance", given)
        if len(matrix) != len(rows):
            raise ValueError(f"There are {len(rows)} marginals, but {len(matrix)} matrix rows.")
        _check_size(rows)
        table = _padded(rows, "constant")
        deviations = np.sqrt(variances(table, np.arange(table.shape[1])))
        if covariance is None:
            matrix *= np.outer(deviations, deviations)
        _check_pairs(table, deviations, matrix)
        model = cls._build([np.arange(len(row)) for row in rows], rows, matrix, repair)
        if model.adjustment > _ROUNDING:
            warn(
                "No dichotomised Gaussian has all these correlations at once. The nearest is "
                f"used, which moves a latent correlation by {model.adjustment:.2g}."
            )
        return model

    def sample(self, count: int, seed: int | np.random.Generator | None = None) -> Array:
        """Observations, one a row.

        Args:
            count: How many.
            seed: A number that makes them repeatable, or a generator.
        """
        d = len(self.values)
        normals = np.random.default_rng(seed).standard_normal((count, d)) @ self._factor.T
        levels = discretize(normals, thresholds(_padded(self.marginals, "constant")))
        return _padded(self.values, "edge")[np.arange(d), levels]

    @classmethod
    def _build(
        cls, values: list[Array], marginals: list[Array], covariance: Array, repair: str
    ) -> "DichotomisedGaussian":
        check_choice("repair", repair, REPAIRS)
        table = _padded(marginals, "constant")
        wanted = latent_correlation(
            table, _padded(values, "edge").astype(float), covariance, _TOLERANCE
        )
        factor = repaired_factor(wanted, repair, table, _TOLERANCE)
        latent = correlation_of(factor)
        return cls(values, marginals, latent, float(abs(latent - wanted).max()), factor)


def _distribution(at: int, marginal: Any) -> Array:
    row = np.asarray(marginal, dtype=float)
    if row.ndim == 0:
        row = np.array([1 - row, row])
    if row.ndim != 1 or not (row >= 0).all() or not abs(row.sum() - 1) <= _ROUNDING:
        raise ValueError(
            f"Marginal {at} must be a probability, or several that sum to 1, not {marginal!r}."
        )
    return row / row.sum()


def _check_size(marginals: list[Array]) -> None:
    if len(marginals) > MOST_VARIABLES:
        raise ValueError(
            f"There are {len(marginals):,} variables; the limit is {MOST_VARIABLES:,}."
        )
    for at, row in enumerate(marginals):
        if len(row) > MOST_LEVELS:
            raise ValueError(
                f"Variable {at} has {len(row):,} values; the limit is {MOST_LEVELS:,}. Round it."
            )


def _check_pairs(marginals: Array, deviations: Array, covariance: Array) -> None:
    """Fréchet's bounds: the covariances of two variables sorted alike, and sorted oppositely."""
    below = cumulative(marginals)
    scales = np.outer(deviations, deviations)
    for i, own in enumerate(below):
        others, low, high = below[:i], np.zeros(i), np.zeros(i)
        for share in own[own < 1]:
            low -= np.minimum(share * others, (1 - share) * (1 - others)).sum(axis=1)
            high += np.minimum(share * (1 - others), (1 - share) * others).sum(axis=1)
        excess = np.maximum(low - covariance[i, :i], covariance[i, :i] - high)
        for j in np.flatnonzero(excess > _ROUNDING * scales[i, :i] + 1e-12):
            scale = scales[i, j] or 1
            raise ValueError(
                f"The marginals of variables {j} and {i} allow a covariance from {low[j]:.4g} to "
                f"{high[j]:.4g} (a correlation from {low[j] / scale:.3f} to "
                f"{high[j] / scale:.3f}), not {covariance[i, j]:.4g} "
                f"({covariance[i, j] / scale:.3f})."
            )


def _padded(rows: list[Array], mode: Any) -> Array:
    width = max(map(len, rows))
    return np.array([np.pad(row, (0, width - len(row)), mode) for row in rows])
