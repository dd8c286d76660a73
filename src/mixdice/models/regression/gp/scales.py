"""The scales on which a bounded output can be modelled: linear, or logarithmic about some origin.

An objective only has to be resolved near its lowest value. A bound may lie anywhere in an output's
range, and the output may grow by decades on either side of it.
"""

from typing import NamedTuple

import numpy as np

from mixdice._util.arrays import Array

# How far the origin lies beyond the values, or how wide the linear part around a bound is, each as
# a share of the values' median distance from there.
_GAPS = np.array([3, 1, 0.3, 0.1, 0.03, 1e-2, 1e-3, 1e-4, 1e-6])
_WIDTHS = np.array([3, 1, 0.3, 0.1])
_SHARP = 1e-3  # of the distance to the origin: a width that leaves a logarithm
_LARGEST = 1e150
COUNT = 2 + 2 * len(_GAPS) + len(_WIDTHS)


class Scaled(NamedTuple):
    """A column for each output, with mean 0 and variance 1."""

    values: Array
    limits: Array  # the lower and the upper ones, infinite at an open end
    log_jacobians: Array


def rescale(values: Array, limits: Array, choices: Array) -> Scaled:
    """Each column of values, and of limits, under asinh((y - origin) / width).

    `choices` holds a number below `COUNT` for each column, where 0 is the linear scale. Several
    rows of choices give a stack of results.
    """
    anchor, gap, width = _parameters(values, limits)[:, choices, np.arange(values.shape[1])]
    rows = np.vstack([limits, values])
    ratios = rows - anchor[..., None, :] + gap[..., None, :]
    with np.errstate(over="ignore"):
        ratios = np.clip(ratios / width[..., None, :], -_LARGEST, _LARGEST)
    bent = np.arcsinh(ratios)
    bent -= bent[..., 2:, :].mean(axis=-2, keepdims=True)
    spread = np.sqrt((bent[..., 2:, :] ** 2).mean(axis=-2))
    spread[..., values.min(axis=0) == values.max(axis=0)] = 1
    spread += 1e-100
    bent /= spread[..., None, :]
    slopes = -np.log1p(ratios[..., 2:, :] ** 2).sum(axis=-2) / 2
    return Scaled(
        bent[..., 2:, :],
        np.where(np.isinf(limits), limits, bent[..., :2, :]),
        slopes - len(values) * (np.log(width) + np.log(spread)),
    )


def _parameters(values: Array, limits: Array) -> Array:
    """For each scale and output: a value, how far the origin lies below it, and the width."""
    limits = np.where(np.isinf(limits), limits[::-1], limits)
    rows = np.vstack([limits, values])
    lowest, highest, bound = rows.min(axis=0), rows.max(axis=0), limits.mean(axis=0)
    span = np.where(highest > lowest, highest - lowest, 1)
    typical = np.median(abs(values - np.array([lowest, highest, bound])[:, None]), axis=1)
    typical = np.where(typical > 1e-290, typical, span)
    above, below, around = _GAPS[:, None] * typical[0], _GAPS[:, None] * typical[1], typical[2]
    smallest = np.where(abs(rows) > 1e-290, abs(rows), span).min(axis=0)
    parameters = np.zeros((3, COUNT, len(span)))
    linear, log, rising, falling, both = np.split(
        parameters, np.cumsum([1, 1, len(_GAPS), len(_GAPS)]), axis=1
    )
    linear[0], linear[2] = bound, span / _SHARP
    log[2] = smallest / 2
    rising[0], rising[1], rising[2] = lowest, above, _SHARP * above
    falling[0], falling[1], falling[2] = highest, -below, _SHARP * below
    both[0], both[2] = bound, _WIDTHS[:, None] * around
    return parameters
