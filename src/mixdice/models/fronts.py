"""Spreading points along a Pareto front, by the additive ε indicator.

A point's gap to a set is how far it could worsen in every objective before the set covered it:
positive if it adds to the set's front, negative if it is dominated.
"""

import moocore
import numpy as np

from mixdice._util.arrays import Array

# Each objective is charged this share of the others. A hair's gain in one objective at a great
# loss in another then counts as dominated, and does not stretch the scale.
_TRADE_OFF = 0.002
_FAR = 1e100


def frame(values: Array, feasible: Array) -> tuple[Array, Array]:
    """An origin and a unit for each objective, in which the front spans 0 to 1.

    Where the front has no extent yet, all the values give the unit.
    """
    front = values[feasible] if feasible.any() else values
    front = front[moocore.is_nondominated(front)]
    origin, unit = front.min(axis=0), _span(front, _span(values, 1.0))
    return origin, _span(front[moocore.is_nondominated(scale(front, origin, unit))], unit)


def scale(values: Array, origin: Array, unit: Array) -> Array:
    scaled = np.clip(values - origin, -_FAR * unit, _FAR * unit) / unit
    return scaled + _TRADE_OFF * scaled.sum(axis=1, keepdims=True)


def gaps(values: Array, others: Array) -> Array:
    """For each of `values`, the gap to the set `others`."""
    return _leads(values, others).min(axis=0, initial=np.inf)


def spread(values: Array, count: int, gap: Array | None = None) -> Array:
    """Indices of `count` rows, each with the largest gap to those before it.

    So every prefix covers the front evenly, and dominated rows come last. The order starts with
    the best of each objective, or else from each row's `gap` to a set that is already there.
    """
    leads, chosen = _leads(values, values), []
    np.fill_diagonal(leads, -np.inf)
    if gap is None:
        chosen = list(dict.fromkeys(values.argmin(axis=0).tolist()))
        gap = leads[chosen].min(axis=0)
    for _ in range(min(count, len(values)) - len(chosen)):
        chosen.append(best := int(gap.argmax()))
        gap = np.minimum(gap, leads[best])
    return np.array(chosen[:count], dtype=np.intp)


def _leads(values: Array, others: Array) -> Array:
    """[i, j] is the most by which values[j] beats others[i] in any objective."""
    leads = others[:, :1] - values[:, 0]
    for column in range(1, values.shape[1]):
        np.maximum(leads, others[:, column, None] - values[:, column], out=leads)
    return leads


def _span(front: Array, otherwise: Array | float) -> Array:
    span = np.ptp(front, axis=0)
    return np.where(span > 1e-150, span, otherwise)
