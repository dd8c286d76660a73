"""From raw outputs to values that a Gaussian process can fit."""

from collections.abc import Callable

import numpy as np

from mixdice.models.arrays import Array
from mixdice.models.gp.kernel import Prior

_LARGEST = 1e303  # leaves room for a few multiples of the range
_CHASM = 1e4  # a gap this many times the spread before it sets outliers apart

# The power and the log shift of a Box-Cox transform.
FITTED = Prior.of((1, 0.35, 0.45, 0.01, 1), (1, -1, 1.5, -7, 4))
LINEAR = Prior.of((1, 1, 1, 1, 1), (1, 0, 1, 0, 0))


def tame(values: Array) -> Array:
    """Moves outliers on either side next to the other values, and keeps their order."""
    return -_tame_highest(-_tame_highest(np.clip(values, -_LARGEST, _LARGEST)))


def _tame_highest(values: Array) -> Array:
    distinct, ranks = np.unique(values, return_inverse=True)
    base = len(distinct) // 4
    spreads = distinct[base + 2 : -1] - distinct[base]
    chasms = np.flatnonzero(np.diff(distinct[base + 2 :]) / _CHASM > spreads)
    if not len(chasms):
        return values
    last = base + 2 + chasms[0]
    beyond = np.linspace(1, 2, len(distinct) - last - 1)
    distinct[last + 1 :] = distinct[last] + spreads[chasms[0]] * beyond
    return distinct[ranks]


class Warp:
    """A shifted Box-Cox transform that gives these values mean 0 and variance 1.

    It spreads out the lowest values, and is linear below them.
    """

    def __init__(self, values: Array) -> None:
        self._lowest = values.min()
        heights = values - self._lowest
        self._unit = np.median(heights[heights > 0]) if heights.any() else 1.0
        self._heights = heights / np.maximum(self._unit, heights / 1e30)

    def apply(self, theta: Array) -> tuple[Array, float, Callable[[Array], Array]]:
        """The warped values, the log Jacobian, and the gradient of (a loss - the log Jacobian)."""
        power, log_shift = theta
        logs, bent, centre, spread = self._bend(theta)
        warped, count = (bent - centre) / spread, len(logs)
        jacobian = (power - 1) * logs.sum() - count * (log_shift + np.log(spread))

        def pullback(outer: Array) -> Array:
            by_bent = (outer - outer.mean() + warped * (1 - outer @ warped / count)) / spread
            growth, by_shift = 1 + power * bent, np.expm1(-logs)
            return np.array(
                [
                    by_bent @ (logs * growth - bent) / power - logs.sum(),
                    (by_bent * growth + 1 - power) @ by_shift + count,
                ]
            )

        return warped, jacobian, pullback

    def forward(self, theta: Array, value: float) -> float:
        """A value that is not below the lowest, warped."""
        power, shift = theta[0], self._unit * np.exp(theta[1])
        centre, spread = self._bend(theta)[2:]
        return (
            np.expm1(power * np.log1p((value - self._lowest) / shift)) / power - centre
        ) / spread

    def invert(self, theta: Array, warped: Array) -> Array:
        power, shift = theta[0], self._unit * np.exp(theta[1])
        centre, spread = self._bend(theta)[2:]
        bent = centre + spread * warped
        logs = np.minimum(np.log1p(power * np.maximum(bent, 0)) / power, 100)
        return self._lowest + shift * (np.expm1(logs) + np.minimum(bent, 0))

    def _bend(self, theta: Array) -> tuple[Array, Array, float, float]:
        logs = np.log1p(self._heights * np.exp(-theta[1]))
        bent = np.expm1(theta[0] * logs) / theta[0]
        centre = bent.sum() / len(bent)
        return logs, bent, centre, np.sqrt((bent - centre) @ (bent - centre) / len(bent)) or 1.0
