"""Which variables interact, from whether a move's effect changed while others moved."""

import numpy as np

from mixdice._util.arrays import Array

_FIRST_GUESS = 0.1
_SHAPE = 0.15  # of the gamma prior on rates: most are near 0, a few are large
_ROUNDS = 12


def infer(columns: Array, others_moved: Array, changed: Array) -> Array:
    """For each pair, the rate at which moving one changes the effect of the other; at most 1.

    These are group tests: a move of `columns[i]` was measured twice, at points that differ in
    `others_moved[i]`, and its effect `changed[i]` or not. The blame for a change is shared out
    by what the other tests say.
    """
    size = others_moved.shape[1]
    tests, others = np.nonzero(others_moved)
    keys = np.minimum(columns[tests], others) * size + np.maximum(columns[tests], others)
    exposure = np.bincount(keys, minlength=size**2)
    tests, keys = tests[changed[tests]], keys[changed[tests]]
    mean, blame, blames = _FIRST_GUESS, np.zeros(len(tests)), np.zeros(size**2)
    for _ in range(_ROUNDS):
        rates = (_SHAPE + blames[keys] - blame) / (_SHAPE / mean + exposure[keys] - 1)
        blame = rates / -np.expm1(-np.bincount(tests, rates))[tests]
        blames = np.bincount(keys, blame, size**2)
        rates = (_SHAPE + blames) / (_SHAPE / mean + exposure)
        mean = (rates @ (exposure > 0) + _FIRST_GUESS) / (np.count_nonzero(exposure) + 1)
    rates = np.triu(rates.reshape(size, size), 1)
    return np.minimum(rates + rates.T, 1)


def cliques(chances: Array, largest: int, most: int) -> list[tuple[Array, Array]]:
    """For each size from 2 up, the `most` likeliest sets whose pairs all have a chance above 0.

    Gives their members, and the geometric mean of their pairs' chances.
    """
    later = np.triu(chances, 1)
    found, members, products = [], np.arange(len(later))[:, None], np.ones(len(later))
    for size in range(2, largest + 1):
        grown = later[members].prod(axis=1) * products[:, None]
        rows, added = np.nonzero(grown)
        best = np.argsort(-grown[rows, added], kind="stable")[:most]
        members, products = np.column_stack([members[rows], added])[best], grown[rows, added][best]
        found.append((members, products ** (2 / size / (size - 1))))
    return found
