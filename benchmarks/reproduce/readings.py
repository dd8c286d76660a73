"""Other readings of the two papers, tried where we do not get their results."""

from dataclasses import dataclass, replace

import numpy as np

import mixdice as md
from mixdice.problems import Problem, quadratic_knapsack


class SingleRun(md.methods.CMAES):
    """CMA-ES without restarts."""

    def converged(self, task, state):
        return False


def with_selected_parents(eda):
    """Its mutants come from the 100 selected points, where the paper says all 200."""

    @dataclass(frozen=True, kw_only=True)
    class SelectedParents(type(eda)):
        def update(self, task, state, results, rng):
            state = super().update(task, state, results, rng)
            selected = round(self.selection * self.population)
            return replace(state, population=state.population[:selected])  # it is best first

    return SelectedParents(**vars(eda))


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


def zero_knapsack(d, seed):
    """An overfull knapsack scores 0, however full."""
    penalized = quadratic_knapsack(d, seed)

    def value(params):
        return np.maximum(penalized.function(params), 0)

    return replace(penalized, name=f"zero-knapsack-{d}", function=value)


READINGS = {
    "sparse-colouring": sparse_colouring,
    "repaired-knapsack": repaired_knapsack,
    "zero-knapsack": zero_knapsack,
}
