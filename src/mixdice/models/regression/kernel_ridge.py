"""A cheap forecast of several outputs over mixed variables: kernel ridge regression.

The kernel is a parabola in each number and an effect for each category, which carry far from the
data, plus a little Matérn 3/2 for whatever that misses.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky

from mixdice._util.arrays import Array, seen_levels
from mixdice.models.regression import transforms

_MATERN_WEIGHT = 0.1
_CATEGORY_WEIGHT = 1.5
# An output is fitted as log(1 + y / knee), in units of its median, with the likeliest of these.
_KNEES = np.array([0.1, 1.0, 1e4])


class KernelRidge:
    """Fitted to rows of `inputs`, whose `nominal` columns hold labels and the others numbers.

    `outputs` has no row for the inputs that are `missing`.
    """

    def __init__(
        self, inputs: Array, nominal: Array, outputs: Array, *, missing: Array, ridge: float
    ) -> None:
        varying = np.ptp(inputs, axis=0) > 1e-15
        self._numbers = np.flatnonzero(varying & ~nominal)
        self._count = max(int(varying.sum()), 1)
        numbers = inputs[:, self._numbers]
        self._centre, variances = numbers.mean(axis=0), numbers.var(axis=0)
        self._unit = np.sqrt((variances + variances.sum() / max(len(variances), 1)) / 2)
        self._columns, self._labels = seen_levels(inputs, np.flatnonzero(varying & nominal))
        self._shares = (inputs[:, self._columns] == self._labels).mean(axis=0)
        self._known = self._features(inputs)

        gram = self._kernel(self._known)[0]
        if missing.any():
            gram = gram[np.ix_(~missing, ~missing)]
        gram.flat[:: len(gram) + 1] += ridge
        self._least, self._knee, self._mean, weights = _fit(gram, outputs)
        self._weights = np.zeros((len(inputs), outputs.shape[1]))
        self._weights[~missing] = weights

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        """The outputs, and the index of the nearest known input."""
        kernel, distances = self._kernel(self._features(inputs))
        warped = np.minimum(kernel @ self._weights + self._mean, 100)
        return self._least + self._knee * np.expm1(warped), distances.argmin(axis=1)

    def _features(self, inputs: Array) -> Array:
        numbers = np.clip((inputs[:, self._numbers] - self._centre) / self._unit, -1e3, 1e3)
        categories = (inputs[:, self._columns] == self._labels) - self._shares
        return np.hstack([numbers, _CATEGORY_WEIGHT * categories]) / self._count**0.5

    def _kernel(self, features: Array) -> tuple[Array, Array]:
        known, numbers = self._known, slice(len(self._numbers))
        kernel = features @ known.T
        distances = (features**2).sum(axis=1)[:, None] + (known**2).sum(axis=1) - 2 * kernel
        lengths = np.sqrt(np.abs(distances))
        kernel += (self._count / 2 * features[:, numbers] ** 2) @ (known[:, numbers] ** 2).T
        kernel += _MATERN_WEIGHT * (1 + lengths) * np.exp(-lengths)
        return kernel + 1, distances


def _fit(gram: Array, outputs: Array) -> tuple[Array, Array, Array, Array]:
    """For each output: its least value, its knee, and the mean and weights of the warped values."""
    least = outputs.min(axis=0)
    excess, factor = outputs - least, cholesky(gram, lower=True, check_finite=False)
    unit = np.maximum(np.median(excess, axis=0), 1e-30 * excess.max(axis=0) + 1e-100)
    warped, best = transforms.likeliest(excess / unit, 0 * _KNEES, _KNEES, factor)
    mean = warped.mean(axis=0)
    return (
        least,
        _KNEES[best] * unit,
        mean,
        cho_solve((factor, True), warped - mean, check_finite=False),
    )
