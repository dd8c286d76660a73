"""Random changes of discrete variables, whose levels count from 0."""

import numpy as np
from numpy.random import Generator

from mixdice.models.arrays import Array


def other_levels(old: Array, levels: Array, nominal: Array, rng: Generator) -> Array:
    """Any other level of a nominal. An ordered one steps: mostly by 1, but at every scale."""
    size, side = rng.random((2, len(old)))
    step = np.copysign(np.floor(levels ** (size * size)), side - 0.5)
    top = levels - 1
    step[old == 0] = np.abs(step[old == 0])
    step[old == top] = -np.abs(step[old == top])
    stepped = np.minimum(np.maximum(old + step, 0), top)
    return np.where(nominal, (old + 1 + np.floor(size * top)) % levels, stepped)


def shifted_levels(old: Array, levels: Array, rng: Generator) -> Array:
    """The next or the previous level, on a circle."""
    return (old + np.copysign(1.0, rng.random(len(old)) - 0.5)) % levels
