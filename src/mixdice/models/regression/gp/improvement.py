"""Expected improvement, over one objective or several, and the probability of feasibility."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from mixdice._util.arrays import Array

_MOST_CORNERS = 64


def log_expected_improvement(gain: Array, deviation: Array) -> Array:
    """log E max(0, X) for X ~ N(gain, deviation²), accurate where the expectation underflows."""
    z = gain / deviation
    tail, body = np.clip(-z, 1, 1e4), np.maximum(z, -1)
    # φ(z) + zΦ(z) = φ(z) (1 - |z| √(π/2) erfcx(|z|/√2)) for z < 0.
    far = np.log1p(-tail * np.sqrt(np.pi / 2) * erfcx(tail / np.sqrt(2))) - z * z / 2
    near = np.log(np.exp(-body * body / 2) + np.sqrt(2 * np.pi) * body * ndtr(body))
    return np.where(z < -1, far, near) + np.log(deviation / np.sqrt(2 * np.pi))


def log_probability_between(low: Array, high: Array) -> Array:
    """log P(low < Z < high) for a standard normal Z, accurate far out in either tail.

    An interval of no width counts as a very narrow one, so that nearer is still better.
    """
    inner, outer = log_ndtr(np.minimum(high, -low)), log_ndtr(np.minimum(low, -high))
    return inner + np.log(np.maximum(-np.expm1(outer - inner), 1e-9))


def corners(front: Array, reference: Array) -> Array:
    """The upper corners of the boxes that make up what `front` leaves undominated.

    With one objective that is the best value. Past a limit, the largest boxes are kept.
    """
    found, axes = reference[None], np.eye(len(reference), dtype=bool)
    ideal = front.min(axis=0) - 0.1 * (reference - front.min(axis=0))
    for point in front:
        cut = (point < found).all(axis=1)
        parts = np.where(axes, point, found[cut, None]).reshape(-1, len(point))
        found = np.vstack([found[~cut], parts])
        inside = (found[:, None] <= found).all(axis=2)
        found = found[~(inside & ~np.triu(inside.T)).any(axis=1)]
        found = found[np.argsort(-(found - ideal).prod(axis=1))[:_MOST_CORNERS]]
    return found
