"""Noisy problems whose expected values are known: one set to report on, and one to tune on.

An instance draws the optimum's place, the rotation and the labels' order. Every kind of noise has
mean 0, and its size is a share of the median regret of random points.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

import mixdice as md

OPTIMUM = 10.0


@dataclass(frozen=True)
class Noisy:
    """Its functions take rows of points. A regret is 0 at the optimum and typically 1."""

    space: md.Space
    regret: Callable
    noise: Callable

    def measure(self, points, rng):
        regrets = self.regret(points)
        return OPTIMUM + regrets + self.noise(regrets, self.space.layout.to_unit(points), rng)


def normal(regrets, units, rng):
    return rng.normal(size=len(regrets))


def lognormal(regrets, units, rng):
    """Skewness 3.7."""
    return (rng.lognormal(0, 0.8, len(regrets)) - np.exp(0.32)) / 1.304


def exponential(regrets, units, rng):
    return rng.exponential(size=len(regrets)) - 1


def gamma_below(regrets, units, rng):
    return (2 - rng.gamma(2, size=len(regrets))) / 2**0.5


def student(regrets, units, rng, degrees=3):
    return rng.standard_t(degrees, len(regrets))


def spikes(regrets, units, rng, share=0.05, size=30):
    wild = (rng.random(len(regrets)) < share) * rng.choice([-size, size], len(regrets))
    return rng.normal(size=len(regrets)) + wild


def proportional(regrets, units, rng):
    return (0.3 + 2 * regrets) * rng.normal(size=len(regrets))


def sloping(regrets, units, rng):
    """Nine times as large at one end of the first variable as at the other."""
    return 9 ** (units[:, 0] - 0.5) * rng.normal(size=len(regrets))


def loudest_at_best(regrets, units, rng):
    return (0.4 + 1 / (1 + 5 * regrets)) * rng.normal(size=len(regrets))


def sphere(z):
    return (z**2).sum(axis=1)


def ellipsoid(z, condition=30):
    return z**2 @ np.geomspace(1, condition, z.shape[1])


def rosenbrock(z):
    x = 1 + 2 * z
    return np.log1p((100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2).sum(1) / 100)


def ackley(z):
    x = 8 * z
    bowl, ripples = np.sqrt((x**2).mean(axis=1)), np.cos(2 * np.pi * x).mean(axis=1)
    return 20 - 20 * np.exp(-0.2 * bowl) + np.e - np.exp(ripples)


def styblinski(z):
    x = 8 * z - 2.903534
    return np.log1p(np.maximum((x**4 - 16 * x**2 + 5 * x) / 2 + 39.166165, 0).sum(axis=1) / 50)


def peak(z):
    """A narrow dip on a plateau, as a yield has."""
    return 1 - np.exp(-(z**2).mean(axis=1) / 0.06)


def few_matter(z):
    return z**2 @ 0.4 ** np.arange(z.shape[1])


def lopsided(z):
    return (np.exp(3 * z) - 3 * z - 1).sum(axis=1)


def cone(z):
    return np.sqrt(sphere(z))


def powers(z):
    return (abs(1.5 * z) ** np.linspace(1.5, 4, z.shape[1])).sum(axis=1)


def rastrigin(z):
    return (z**2 + 0.03 * (1 - np.cos(6 * np.pi * z))).sum(axis=1)


def two_wells(z):
    other = 0.5 * np.where(np.arange(z.shape[1]) % 2, 1, -1) / np.sqrt(z.shape[1])
    return np.minimum(3 * sphere(z), 0.1 + sphere(z - other))


def cliff(z):
    return np.where(z > 0, 8 * z**2, z**2).sum(axis=1)


def saturating(z):
    return np.log1p(20 * ellipsoid(z, 5))


def make(shape, reals, integers, labels, noise, size, instance, *, rotated=False, levels=11):
    """Each label but the best adds a cost, and moves the best numbers."""
    rng = np.random.default_rng([instance, reals, integers, *labels])
    count = reals + integers
    space = md.Space(
        {f"x{at}": md.Real(0, 1) for at in range(reals)}
        | {f"n{at}": md.Integer(0, levels - 1) for at in range(integers)}
        | {f"c{at}": md.Categorical(list("abcdefgh"[:k])) for at, k in enumerate(labels)}
    )
    layout = space.layout
    centre = 0.5 + rng.choice([-1, 1], len(layout)) * rng.uniform(0.1, 0.35, len(layout))
    centre = layout.to_unit(layout.from_unit(centre))[:count]
    axes = np.eye(count)[rng.permutation(count)] * rng.choice([-1, 1], count)
    axes = np.linalg.qr(rng.normal(size=(count, count)))[0] if rotated else axes
    costs = [rng.permutation(np.r_[0, rng.uniform(0.1, 0.8, k - 1)]) / len(labels) for k in labels]
    moves = [0.08 * rng.normal(size=(len(cost), count)) * (cost > 0)[:, None] for cost in costs]
    sample = layout.sample(2000, rng)

    def of_numbers(points):
        z = layout.to_unit(points)[:, :count] - centre
        for move, chosen in zip(moves, points[:, count:].astype(int).T):
            z = z - move[chosen]
        return shape(z @ axes)

    def total(points):
        chosen = points[:, count:].astype(int).T
        return of_numbers(points) / unit + sum(cost[at] for cost, at in zip(costs, chosen))

    unit = np.median(of_numbers(sample))
    typical = np.median(total(sample))
    return Noisy(space, lambda points: total(points) / typical, lambda *x: size * noise(*x))


# Shape; reals, integers and each category's labels; noise and its size.
REPORTED = {
    "sphere, normal": partial(make, sphere, 3, 0, [4], normal, 0.2),
    "ackley, normal": partial(make, ackley, 3, 2, [], normal, 0.1),
    "discrete, normal": partial(make, ellipsoid, 0, 4, [3, 4, 5], normal, 0.15, levels=5),
    "ellipsoid, skewed": partial(make, ellipsoid, 4, 2, [], lognormal, 0.15, rotated=True),
    "lopsided, skewed": partial(make, lopsided, 2, 1, [3, 5], exponential, 0.2),
    "peak, heavy tails": partial(make, peak, 3, 1, [3], student, 0.08),
    "styblinski, spikes": partial(make, styblinski, 2, 1, [3], spikes, 0.08),
    "rosenbrock, uneven": partial(make, rosenbrock, 4, 0, [2], proportional, 0.15),
    "few matter, uneven": partial(make, few_matter, 7, 3, [2, 4], sloping, 0.1),
}
TUNED = {
    "cone, normal": partial(make, cone, 2, 1, [5], normal, 0.15),
    "powers, normal": partial(make, powers, 6, 2, [3], normal, 0.1, rotated=True),
    "grid, normal": partial(make, cliff, 0, 5, [4, 4], normal, 0.1, levels=4, rotated=True),
    "rastrigin, skewed": partial(make, rastrigin, 3, 1, [], exponential, 0.1),
    "cliff, skewed": partial(make, cliff, 3, 0, [2, 3], gamma_below, 0.25),
    "wells, heavy tails": partial(make, two_wells, 4, 0, [3], partial(student, degrees=2.5), 0.05),
    "saturating, spikes": partial(make, saturating, 2, 2, [4], partial(spikes, size=15), 0.1),
    "cone, uneven": partial(make, cone, 4, 1, [], proportional, 0.1),
    "saturating, uneven": partial(make, saturating, 8, 2, [3, 3], loudest_at_best, 0.08),
}
