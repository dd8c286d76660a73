"""Statistics of readings in groups, one group for each point: their level and their noise."""

import numpy as np

from mixdice._util.arrays import Array

_LINEAR = 10.0  # spreads on either side of the median
_FARTHEST = 5.0  # on the log scale beyond
_CLIFF, _BEFORE_CLIFF = 10.0, 10  # ranges of the levels below a step, and how many those must be
_MOST_FEATURES = 40
# Prior deviations of the log variance: overall, along the function's value, along a variable.
_OVERALL, _BY_VALUE, _BY_VARIABLE = 1.5, 0.5, 0.15
_WORTH = 0.5  # of a degree of freedom: real noise has heavier tails than a normal
_STEPS = 8


class Scale:
    """Standardizes readings, and compresses those far from the rest so that they set no scale."""

    def __init__(self, group: Array, readings: Array) -> None:
        levels = medians(group, readings)
        repeats = np.bincount(group)[group] > 2
        noise = deviation(abs(readings - levels[group])[repeats]) if repeats.any() else 0.0
        levels = _before_cliff(levels, noise)
        low, self._centre = np.quantile(levels, [0.15, 0.5])
        gaps = abs(readings - self._centre)
        spread = max(self._centre - low, noise) or (np.median(gaps[gaps > 0]) if gaps.any() else 1)
        self._width, self._unit = _LINEAR * max(spread, 1e-100), 1.0
        bulk = self.forward(levels)
        self._unit = max(np.clip(bulk, *np.quantile(bulk, [0.1, 0.9])).std(), 0.5 / _LINEAR)

    def forward(self, readings: Array) -> Array:
        z = (readings - self._centre) / self._width
        beyond = np.minimum(np.log(np.maximum(abs(z), 1)), _FARTHEST)
        return (np.clip(z, -1, 1) + np.sign(z) * beyond) / self._unit

    def beyond(self, values: Array) -> Array:
        """How far each value lies above the linear part of the scale."""
        return np.maximum(values - 1 / self._unit, 0)

    def backward(self, values: Array) -> Array:
        return self._centre + np.clip(values, -1 / self._unit, 1 / self._unit) * self.slope(values)

    def slope(self, values: Array) -> Array:
        """The derivative of `backward`."""
        beyond = np.clip(abs(values) * self._unit - 1, 0, _FARTHEST)
        return self._width * self._unit * np.exp(beyond)


def _before_cliff(levels: Array, noise: float) -> Array:
    """Those below the first step up that dwarfs them, as to a penalty. It may cover most points."""
    ordered = np.sort(levels)
    below = ordered[:-1] - ordered[np.arange(len(ordered) - 1) // 4]
    steep = np.diff(ordered) > _CLIFF * np.maximum(below, noise)
    steep &= (below > 0) & (np.arange(len(steep)) >= _BEFORE_CLIFF)
    return ordered[: steep.argmax() + 1] if steep.any() else levels


def moments(group: Array, values: Array, counted: Array) -> tuple[Array, Array, Array]:
    """Each group's count, mean and sum of squares about it, of the values that are counted."""
    counts = np.bincount(group, counted)
    means = np.bincount(group, values * counted) / np.maximum(counts, 1)
    return counts, means, np.bincount(group, ((values - means[group]) * counted) ** 2)


def medians(group: Array, values: Array) -> Array:
    ordered, counts = values[np.lexsort((values, group))], np.bincount(group)
    starts = np.cumsum(counts) - counts
    return (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2


def deviation(gaps: Array) -> float:
    """A normal's standard deviation from absolute gaps, of which a quarter may be anything."""
    return float(np.quantile(gaps, 0.75, method="lower")) / 1.15


def features(inputs: Array, nominal: Array, heights: Array) -> Array:
    """What the noise may depend on, each column scaled to the prior deviation of its effect."""
    ranks = np.argsort(np.argsort(heights)) / len(heights)
    above = heights - heights.min()
    columns = [ranks, np.log(above + np.median(above) + 1e-9)]
    others = [*inputs[:, ~nominal].T]
    if len(nominal) <= _MOST_FEATURES:
        others += [x == level for x in inputs[:, nominal].T for level in np.unique(x)]
    table = np.column_stack(columns + (others if len(nominal) <= _MOST_FEATURES else []))
    table = (table - table.mean(axis=0)) / (table.std(axis=0) + 1e-9)
    table[:, :2] *= _BY_VALUE / np.sqrt(2)
    table[:, 2:] *= _BY_VARIABLE
    return np.column_stack([np.full(len(table), _OVERALL), table[:, : 3 * _MOST_FEATURES]])


def log_variances(table: Array, squares: Array, freedom: Array) -> Array:
    """A gamma regression of sums of squares on the features, by Fisher scoring."""
    weights, logs = np.zeros(table.shape[1]), np.zeros(len(table))
    covariance = np.linalg.inv((table.T * freedom) @ table * _WORTH / 2 + np.eye(len(weights)))
    for _ in range(_STEPS):
        score = table.T @ (squares * np.exp(-logs) - freedom) * _WORTH / 2
        step = covariance @ (score - weights)
        weights += step / max(1, abs(table @ step).max())
        logs = table @ weights
    return logs
