"""Problems with several objectives. Each is a function from an instance number to a `Problem`."""

from functools import partial

import cocoex
import numpy as np

import mixdice as md
from benchmarks.instances import seeded
from mixdice.problems import Problem, bowls, cantilever, dtlz2, zdt


def coco(function, dimension, seed):
    """bbob-biobj-mixint (Tušar, Brockhoff and Hansen 2019)."""
    options = f"function_indices: {function} dimensions: {dimension}"
    suite = cocoex.Suite("bbob-biobj-mixint", f"instances: {seed}", options)
    pair, size = suite.get_problem(0), dimension // 5
    space = {f"z{levels}": md.Integer(0, levels - 1, size=size) for levels in (2, 4, 8, 16)}
    space["x"] = md.Real(-5, 5, size=size)

    def values(params, _owner=suite):  # a COCO problem must not outlive its suite
        rows = np.hstack([params[name] for name in space])
        return dict(zip(("f1", "f2"), np.transpose([pair(row) for row in rows])))

    objectives = {"f1": "min", "f2": "min"}
    return Problem(f"coco-f{function}-d{dimension}", md.Space(space), values, objectives)


def knapsack(items, seed):
    """Two kinds of profit, and room for half the weight."""
    table = np.random.default_rng(seed).integers(10, 101, (items, 3))
    return Problem(
        f"knapsack-{items}",
        md.Space({"x": md.Binary(size=items)}),
        lambda params: dict(zip(("f1", "f2", "weight"), (params["x"] @ table).T)),
        {"f1": "max", "f2": "max"},
        {"weight": (None, table[:, 2].sum() / 2)},
    )


def beam(seed):
    """The cantilever's cost against its deflection."""
    problem = cantilever()
    objectives = {"value": "min", "deflection": "min"}
    return Problem("cantilever", problem.space, problem.function, objectives, problem.constraints)


TWO = [
    *(seeded(zdt, number, 6, 5, 5) for number in (1, 2, 3)),
    seeded(zdt, 4, 4, 3, 3),
    seeded(bowls, 2, 5, 5, 5),
    seeded(bowls, 2, 6, 3, 3, condition=100),
    *(partial(coco, function, 10) for function in (2, 28, 46)),
]
THREE = [seeded(dtlz2, 3, 6, 4, 4), seeded(bowls, 3, 4, 4, 4, condition=10)]
CONSTRAINED = [partial(knapsack, 100), beam]
