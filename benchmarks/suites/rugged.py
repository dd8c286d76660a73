"""Rugged discrete problems that no method was tuned on. Each is a function of an instance number.

The first three have an additive trend that single moves hide, each in another way. The last has
no trend to find.
"""

from functools import partial

import numpy as np

import mixdice as md
from mixdice.problems import Problem


def rough_slope(size, instance, *, roughness=2.0):
    """A slope over bits, plus a normal term that is drawn once for each point.

    The slope's weights are about 1, and `roughness` is the term's standard deviation.
    """
    from scipy.special import ndtri

    rng = np.random.default_rng([1, instance])
    weights = rng.uniform(0.5, 1.5, size) * rng.choice([-1, 1], size)
    keys = rng.integers(2**63, size=size, dtype=np.uint64)

    def values(params):
        hashes = params["x"].astype(np.uint64) @ keys
        hashes = (hashes ^ hashes >> 31) * np.uint64(6364136223846793005)
        return params["x"] @ weights + roughness * ndtri(((hashes >> 12) + 0.5) / 2**52)

    return Problem(f"rough-slope-{size}", {"x": md.Binary(size=size)}, values)


def ripples(size, instance, *, choices=4, period=4, height=6):
    """A sum of the prices of labels, under a wave that is steeper than any one price."""
    rng = np.random.default_rng([2, instance])
    prices = rng.permuted(np.tile(np.arange(choices), (size, 1)), axis=1)

    def values(params):
        total = prices[np.arange(size), params["x"]].sum(axis=1)
        return total + height * np.sin(np.pi * total / period) ** 2

    space = {"x": md.Categorical(range(choices), size=size)}
    return Problem(f"ripples-{size}", space, values, optimum=0.0)


def parities(size, instance, *, slope, order=8):
    """Twice as many parities of `order` bits as there are bits, with normal weights, on a slope."""
    rng = np.random.default_rng([3, instance])
    members = rng.permuted(np.tile(np.arange(size) < order, (2 * size, 1)), axis=1).astype(float)
    weights, trend = rng.normal(size=2 * size), slope * rng.choice([-1, 1], size)

    def values(params):
        return (params["x"] @ members.T % 2) @ weights + params["x"] @ trend

    name = f"{'sloped' if slope else 'level'}-parities-{size}"
    return Problem(name, {"x": md.Binary(size=size)}, values)


RUGGED = {
    "rough-slope-100": partial(rough_slope, 100),
    "ripples-40": partial(ripples, 40),
    "sloped-parities-80": partial(parities, 80, slope=2.0),
    "level-parities-80": partial(parities, 80, slope=0.0),
}
