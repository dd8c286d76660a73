"""The problems of the mixed track. Each is a function from an instance number to a `Problem`.

Methods are tuned on instances 1 to 5 and reported on 6 to 10. BBOB and bbob-mixint are those of
COCO (Hansen et al. 2021; Tušar, Brockhoff and Hansen 2019).
"""

from dataclasses import replace
from functools import cache, partial

import cocoex
import numpy as np

import mixdice as md
from mixdice.comparison import from_coco
from mixdice.problems import Problem, ackley, ellipsoid, griewank, rastrigin


def mixint(function, dimension, instance):
    """A fifth each of integers with 2, 4, 8 and 16 levels, and of reals."""
    problem = from_coco(_mixint_suite(function, dimension, instance).get_problem(0))
    return replace(problem, name=f"mixint-f{function}-d{dimension}")


@cache  # a COCO problem must not outlive its suite
def _mixint_suite(function, dimension, instance):
    options = f"function_indices: {function} dimensions: {dimension}"
    return cocoex.Suite("bbob-mixint", f"instances: {instance}", options)


def thirds(function, dimension, instance, *, levels=16, choices=5):
    """BBOB with a third each of reals, integers and categories, dealt out at random.

    Each grid spans the box and passes through the optimum. Categories' labels are shuffled.
    """
    coco = cocoex.BareProblem("bbob", function, dimension, instance)
    best = np.array(coco.best_parameter())
    rng = np.random.default_rng([function, dimension, instance])
    reals, integers, categories = np.array_split(rng.permutation(dimension), 3)
    steps = _grids(best[integers], levels)
    labels = rng.permuted(_grids(best[categories], choices), axis=1)
    space = {
        "x": md.Real(-5, 5, size=len(reals)),
        "z": md.Integer(0, levels - 1, size=len(integers)),
        "c": md.Categorical(range(choices), size=len(categories)),
    }

    def values(params):
        points = np.empty((len(params["x"]), dimension))
        points[:, reals] = params["x"]
        points[:, integers] = steps[np.arange(len(integers)), params["z"]]
        points[:, categories] = labels[np.arange(len(categories)), params["c"]]
        return np.array([coco(point) for point in points])

    name = f"thirds-f{function}-d{dimension}"
    return Problem(name, md.Space(space), values, optimum=coco.best_value())


def continuous(function, dimension, instance):
    """Plain BBOB."""
    coco = cocoex.BareProblem("bbob", function, dimension, instance)
    return Problem(
        f"bbob-f{function}-d{dimension}",
        md.Space({"x": md.Real(-5, 5, size=dimension)}),
        lambda params: np.array([coco(point) for point in params["x"]]),
        optimum=coco.best_value(),
    )


def coupled(reals, categories, condition, instance, *, choices=4):
    """An ellipsoid whose centre moves with every category, each of which also has a price.

    A better category looks worse until the reals have followed it.
    """
    rng = np.random.default_rng([reals, categories, instance])
    centre = rng.uniform(-2, 2, reals)
    shifts = rng.normal(0, 1 / np.sqrt(categories), (categories, choices, reals))
    prices = rng.permuted(np.tile(np.linspace(0, 1, choices), (categories, 1)), axis=1)
    axes = np.linalg.qr(rng.normal(size=(reals, reals)))[0] * np.geomspace(1, condition**0.5, reals)
    space = {"x": md.Real(-8, 8, size=reals), "c": md.Categorical(range(choices), size=categories)}

    def values(params):
        chosen = np.arange(categories), params["c"]
        gaps = params["x"] - centre - shifts[chosen].sum(axis=1)
        return ((gaps @ axes) ** 2).sum(axis=1) + prices[chosen].sum(axis=1)

    name = f"coupled-{reals}x{categories}-cond{condition}"
    return Problem(name, md.Space(space), values, optimum=0.0)


def _grids(through, count):
    step = 10 / count
    return -5 + (through[:, None] + 5) % step + step * np.arange(count)


def _family(factory, *arguments):
    return [partial(factory, *each) for each in arguments]


MIXED = [
    *_family(mixint, (2, 20), (3, 10), (7, 10), (8, 20), (12, 10), (14, 40), (17, 10), (21, 10)),
    *_family(thirds, (1, 30), (6, 15), (9, 12), (10, 12), (15, 12), (20, 12)),
    partial(ellipsoid, 4, 3, 3, 3),
    partial(ackley, 6, 7, 7, 3),
    partial(griewank, 8, 0, 2, 3),
    partial(rastrigin, 4, 3, 3, 3),
]
COUPLED = _family(coupled, (5, 1, 1), (6, 3, 10), (10, 5, 100))
