"""Other readings of the two domains whose figures in the DICE paper's Table 2 we do not get."""

from dataclasses import replace

import numpy as np

import mixdice as md
from mixdice.problems import Problem, quadratic_knapsack


def sparse_colouring(d, seed):
    """With as many edges as vertices, which puts the values where Table 2 has them."""
    pairs = np.array(np.triu_indices(d, 1))
    first, second = np.random.default_rng([seed, d]).choice(pairs, d, replace=False, axis=1)

    def value(params):
        return (params["x"][:, first] != params["x"][:, second]).sum(axis=1)

    space = md.Space({"x": md.Categorical(range(3), size=d)})
    return Problem(f"sparse-colouring-{d}", space, value, {"value": "max"})


def repaired_knapsack(d, seed):
    """An overfull knapsack loses its last items until it fits, instead of being penalized."""
    penalized = quadratic_knapsack(d, seed)

    def value(params):
        def packing(counts):
            return penalized.function({"x": params["x"] * (np.arange(d) < counts[:, None])})

        fitting = np.zeros(len(params["x"]), dtype=int)
        for step in 2 ** np.arange(d.bit_length())[::-1]:  # bisection; overfull is negative
            fitting += step * (packing(fitting + step) >= 0)
        return packing(fitting)

    return replace(penalized, name=f"repaired-knapsack-{d}", function=value)


READINGS = {"sparse-colouring": sparse_colouring, "repaired-knapsack": repaired_knapsack}
