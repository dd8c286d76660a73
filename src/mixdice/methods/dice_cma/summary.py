"""What a latent Gaussian has learned, in the user's names and labels."""

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import Task
from mixdice.methods.common.describe import Summary, summarize
from mixdice.methods.dice_cma.coding import coding_of
from mixdice.models.distributions import cma

_DRAWS = 1000
_FEW_LEVELS = 100
_QUANTILES = 10


def describe(task: Task, gaussian: cma.Gaussian) -> Summary:
    """A number with many values shows the middles of its ten deciles."""
    layout, coding = task.layout, coding_of(task.layout)
    normals = np.random.default_rng(0).standard_normal((_DRAWS, len(coding)))
    points = coding.decode(cma.colour(gaussian, normals))
    listed = layout.nominal | (layout.discrete & (layout.levels <= _FEW_LEVELS))
    values, chances = zip(*map(_marginal, points.T, layout.levels * listed))
    return summarize(task, chances, _strengths(task, gaussian["shape"]), list(values))


def _marginal(draws: Array, levels: int) -> tuple[Array, Array]:
    if levels:
        return np.arange(levels), np.bincount(draws.astype(int), minlength=levels) / len(draws)
    step = len(draws) // _QUANTILES
    values, counts = np.unique(np.sort(draws)[step // 2 :: step], return_counts=True)
    return values, counts / _QUANTILES


def _strengths(task: Task, shape: cma.Shape | None) -> Array:
    """The latent correlations. With a category it is the largest of its labels', without sign."""
    count, coding = len(task.layout), coding_of(task.layout)
    if shape is None:
        return np.broadcast_to(0.0, (count, count))
    correlation = shape["root"] @ shape["root"]
    strengths = np.zeros((count, count))
    np.maximum.at(strengths, np.ix_(coding.columns, coding.columns), np.abs(correlation))
    numbers = coding.columns[coding.numbers]
    strengths[np.ix_(numbers, numbers)] = correlation[coding.numbers, coding.numbers]
    return strengths
