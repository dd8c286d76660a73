"""The Box-Cox transform whose parameters are fitted with a Gaussian process's own."""

from collections.abc import Callable

import numpy as np

from mixdice._util.arrays import Array
from mixdice.models.regression.gp.kernel import Prior
from mixdice.models.regression.transforms import box_cox

# The power and the log shift of a Box-Cox transform.
FITTED = Prior.of((1, 0.35, 0.45, 0.01, 1), (1, -1, 1.5, -7, 4))
LINEAR = Prior.of((1, 1, 1, 1, 1), (1, 0, 1, 0, 0))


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
        return float(box_cox(np.log1p((value - self._lowest) / shift), power) - centre) / spread

    def invert(self, theta: Array, warped: Array) -> Array:
        power, shift = theta[0], self._unit * np.exp(theta[1])
        centre, spread = self._bend(theta)[2:]
        bent = centre + spread * warped
        logs = np.minimum(np.log1p(power * np.maximum(bent, 0)) / power, 100)
        return self._lowest + shift * (np.expm1(logs) + np.minimum(bent, 0))

    def _bend(self, theta: Array) -> tuple[Array, Array, float, float]:
        logs = np.log1p(self._heights * np.exp(-theta[1]))
        bent = box_cox(logs, theta[0])
        centre = bent.sum() / len(bent)
        return logs, bent, centre, np.sqrt((bent - centre) @ (bent - centre) / len(bent)) or 1.0
