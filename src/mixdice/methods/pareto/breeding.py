"""Children of the points on a front.

Steps are measured by the differences between neighbours on the front, so they shrink and turn
with it and need no step size of their own.
"""

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.methods.pareto import tuning
from mixdice.space import Layout, neighbourhood
from mixdice.space.neighbourhood import favourites


def breed(layout: Layout, points: Array, values: Array, parents: Array, rng: Generator) -> Array:
    """A child for each index in `parents`, by one of four moves with equal chances."""
    mates = _mates(values, parents, rng)
    family = points[[parents, *mates]]
    children, moves = family[0].copy(), rng.integers(4, size=len(parents))
    for number, move in enumerate((_slide, _scatter, _cross)):
        chosen = moves == number
        children[chosen] = move(layout, family[:, chosen], rng)
    # The fourth move leaves a copy, and every copy is mutated.
    copies = (children == family[:2]).all(axis=2).any(axis=0)
    children[copies] = _mutate(layout, children[copies], rng)
    return children


def _mates(values: Array, parents: Array, rng: Generator) -> Array:
    """Two for each parent."""
    distinct, which = np.unique(parents, return_inverse=True)
    distances = np.sum([(column[distinct, None] - column) ** 2 for column in values.T], axis=0)
    shape = (2, len(parents))
    places = np.minimum(tuning.NEIGHBOURS ** rng.random(shape), len(values) - 1).astype(np.intp)
    neighbours = distances.argsort(axis=1)[which, places]
    anyone = favourites(len(values), 2 * len(parents), rng).reshape(shape)
    return np.where(rng.random(shape) < tuning.SHARE_OF_NEIGHBOURS, neighbours, anyone)


def _slide(layout: Layout, family: Array, rng: Generator) -> Array:
    """Towards a mate or away from it, and half the time along the mates' difference too."""
    parent, mate, other = layout.to_unit(family)
    along = rng.uniform(-0.5, 1, (len(parent), 1))
    across = np.maximum(rng.uniform(-0.7, 0.7, along.shape), 0)
    numbers = layout.from_unit(parent + along * (mate - parent) + across * (mate - other))
    labels = neighbourhood.cross(layout, family[0], family[1], np.abs(along), rng)
    return np.where(layout.nominal, labels, numbers)


def _scatter(layout: Layout, family: Array, rng: Generator) -> Array:
    """A Gaussian step in all the numbers, as wide in each as the mates differ."""
    unit = layout.to_unit(family)
    widths = np.sqrt(((unit[1:] - unit[0]) ** 2).mean(axis=0)) * ~layout.nominal
    widths += 0.3 * widths.sum(axis=1, keepdims=True) / max(np.count_nonzero(~layout.nominal), 1)
    widths *= np.exp(rng.uniform(-2, 0, (len(widths), 1)))
    numbers = layout.from_unit(unit[0] + widths * rng.standard_normal(widths.shape))
    return np.where(layout.nominal, family[0], numbers)


def _cross(layout: Layout, family: Array, rng: Generator) -> Array:
    """Up to half of the variables come from a mate."""
    parent, mate, _ = family
    return neighbourhood.cross(layout, parent, mate, rng.uniform(0, 0.5, (len(parent), 1)), rng)


def _mutate(layout: Layout, points: Array, rng: Generator) -> Array:
    """Changes a variable, and half the time another. A real jumps, at any scale, or is redrawn."""
    rows = np.arange(len(points)).repeat(rng.integers(1, 3, len(points)))
    columns = rng.integers(len(layout), size=len(rows))
    size, kind, anywhere = rng.random((3, len(rows)))
    jumps = 0.3 * 1e-3 ** (size * size) * rng.standard_normal(len(rows))
    resets = anywhere - layout.to_unit(points)[rows, columns]
    steps = np.where(kind < tuning.SHARE_OF_RESETS, resets, jumps)
    return neighbourhood.change(
        layout, points, (rows, columns), rng, neighbourhood.near_level, steps
    )
