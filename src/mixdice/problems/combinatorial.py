"""The eleven domains of Table 1 in the DICE paper (Lane, Azad and Ryan). All are maximized.

Each has one variable, `x`, of size `d`; the seed draws the instance.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from mixdice._util.arguments import whole_number
from mixdice._util.arrays import Array
from mixdice.errors import InputError
from mixdice.problems.problem import Problem
from mixdice.space import Binary, Categorical, Integer, Space
from mixdice.space.variables import Variable

_MOST_WEIGHTS = 10**8


def multary_qubo(d: int, seed: int = 0, levels: int = 4) -> Problem:
    """Makes a dense quadratic form of integer levels, scaled to [-1, 1], to be maximized.

    Args:
        d: The number of variables.
        seed: Chooses the instance.
        levels: The number of values of each variable.
    """
    rng = _generator(d, seed, least=1, weights=d**2)
    weights = rng.normal(scale=1 / d, size=(d, d))
    spin_of = np.linspace(-1, 1, whole_number("levels", levels, 2))

    def value(x: Array) -> Array:
        spins = spin_of[x]
        return np.einsum("ni,ni->n", spins @ weights, spins)

    return _maximized(f"multary-qubo-{d}", Integer(0, levels - 1, size=d), value)


def multary_cubo(d: int, seed: int = 0, levels: int = 4) -> Problem:
    """Makes a dense cubic form of integer levels, scaled to [0, 1], to be maximized.

    Args:
        d: The number of variables.
        seed: Chooses the instance.
        levels: The number of values of each variable.
    """
    rng = _generator(d, seed, least=1, weights=d**3)
    weights = rng.normal(scale=d**-1.5, size=(d, d, d))
    share_of = np.linspace(0, 1, whole_number("levels", levels, 2))
    # Terms (i, j, k) and (j, i, k) are one product, which halves the work.
    i, j = np.triu_indices(d)
    folded = weights[i, j] + weights[j, i] * (i != j)[:, None]

    def value(x: Array) -> Array:
        shares = share_of[x]
        pairs = shares.take(i, axis=1) * shares.take(j, axis=1)
        return np.einsum("nk,nk->n", pairs @ folded, shares)

    return _maximized(f"multary-cubo-{d}", Integer(0, levels - 1, size=d), value)


def nominal_nk(d: int, seed: int = 0, k: int = 2, levels: int = 4) -> Problem:
    """Makes an NK landscape of categories, to be maximized.

    Each variable and `k` random others look up a normal value for their combination.

    Args:
        d: The number of variables.
        seed: Chooses the instance.
        k: How many others each variable interacts with. The DICE paper has 2, 3 and 4.
        levels: The number of values of each variable.
    """
    combinations = whole_number("levels", levels, 2) ** (whole_number("k", k, 0) + 1)
    rng = _generator(d, seed, least=k + 1, weights=d * combinations)
    members, look_up = _neighbourhoods(d, k, rng), _tables(d, k, levels, rng)
    variable = Categorical(range(levels), size=d)
    return _maximized(f"nominal-nk{k}-{d}", variable, lambda x: look_up(x.take(members, axis=1)))


def tessellation_nk(d: int, seed: int = 0, k: int = 2, levels: int = 4) -> Problem:
    """Makes an NK landscape of integers, to be maximized.

    Its tables see only on which side of a random cut each level lies.

    Args:
        d: The number of variables.
        seed: Chooses the instance.
        k: How many others each variable interacts with. The DICE paper has 2, 3 and 4.
        levels: The number of values of each variable.
    """
    rng = _generator(d, seed, least=whole_number("k", k, 0) + 1, weights=d * 2 ** (k + 1))
    members, look_up = _neighbourhoods(d, k, rng), _tables(d, k, 2, rng)
    cuts = rng.uniform(0, whole_number("levels", levels, 2) - 1, size=members.shape)
    return _maximized(
        f"tessellation-nk{k}-{d}",
        Integer(0, levels - 1, size=d),
        lambda x: look_up(x.take(members, axis=1) >= cuts),
    )


def max_sat(d: int, seed: int = 0) -> Problem:
    """Makes a random 3-SAT formula at the phase transition, whose satisfied clauses are maximized.

    Args:
        d: The number of variables.
        seed: Chooses the instance.

    Example:
        >>> import mixdice as md
        >>> problem = md.problems.max_sat(20, seed=1)
        >>> md.maximize(problem, problem.space, 200, method="umda").best["x"].shape
        (20,)
    """
    rng = _generator(d, seed, least=3, weights=15 * d)
    # Crawford and Auton's count; the paper misprints the exponent as 1/3.
    count = round(4.258 * d + 58.26 * d ** (-2 / 3))
    variables = np.array([rng.choice(d, 3, replace=False) for _ in range(count)])
    clauses = (variables + 1) * rng.choice([-1, 1], size=variables.shape)
    return satisfiability(f"max-sat-{d}", d, clauses.tolist())


def graph_colouring(d: int, seed: int = 0) -> Problem:
    """Makes a random graph of mean degree 4.687, to be coloured with three colours.

    The number of edges whose ends differ is maximized.

    Args:
        d: The number of variables.
        seed: Chooses the instance.
    """
    rng = _generator(d, seed, least=6, weights=d**2)
    pairs = np.array(np.triu_indices(d, 1))
    first, second = rng.choice(pairs, round(4.687 * d / 2), replace=False, axis=1)
    return _maximized(
        f"graph-colouring-{d}",
        Categorical(range(3), size=d),
        lambda x: (x.take(first, axis=1) != x.take(second, axis=1)).sum(axis=1, dtype=float),
    )


def quadratic_knapsack(d: int, seed: int = 0, density: float = 1 / 3) -> Problem:
    """Makes a knapsack in which the profit of the packed pairs, divided by `d`, is maximized.

    An overfull knapsack scores minus its excess weight.

    Args:
        d: The number of variables.
        seed: Chooses the instance.
        density: The share of pairs that have a profit.
    """
    rng = _generator(d, seed, least=1, weights=d**2)
    profits = rng.integers(1, 51, size=(d, d)) * (rng.random((d, d)) < density)
    profits = (np.triu(profits) + np.triu(profits, 1).T).astype(float)
    weights = rng.integers(1, 101, size=d).astype(float)
    capacity = rng.uniform(min(50, weights.sum()), weights.sum())

    def value(x: Array) -> Array:
        packed = x.astype(float)
        room = capacity - packed @ weights
        return np.where(room < 0, room, np.einsum("ni,ni->n", packed @ profits, packed) / d)

    return _maximized(f"quadratic-knapsack-{d}", Binary(size=d), value)


DICE_DOMAINS: dict[str, Callable[..., Problem]] = {
    "multary-qubo": multary_qubo,
    "multary-cubo": multary_cubo,
    **{f"nominal-nk{k}": partial(nominal_nk, k=k) for k in (2, 3, 4)},
    **{f"tessellation-nk{k}": partial(tessellation_nk, k=k) for k in (2, 3, 4)},
    "max-sat": max_sat,
    "graph-colouring": graph_colouring,
    "quadratic-knapsack": quadratic_knapsack,
}


def satisfiability(
    name: str, d: int, clauses: Sequence[Sequence[int]], optimum: float | None = None
) -> Problem:
    """Counts satisfied clauses. The literal 3 is the third bit, and -3 its negation."""
    by_length = [
        np.array([clause for clause in clauses if len(clause) == length]).T.copy()
        for length in set(map(len, clauses)) - {0}
    ]
    groups = [(abs(literals) - 1, literals > 0) for literals in by_length]

    def value(x: Array) -> Array:
        bits, satisfied = x.astype(bool), np.zeros(len(x))
        for variables, wanted in groups:
            satisfied += (bits.take(variables, axis=1) == wanted).any(axis=1).sum(axis=1)
        return satisfied

    return _maximized(name, Binary(size=d), value, optimum)


def _maximized(
    name: str, variable: Variable, value: Callable[[Array], Array], optimum: float | None = None
) -> Problem:
    space = Space({"x": variable})
    return Problem(
        name, space, lambda params: value(np.asarray(params["x"])), {"value": "max"}, None, optimum
    )


def _generator(d: int, seed: int, *, least: int, weights: int) -> np.random.Generator:
    whole_number("d", d, least)
    if weights > _MOST_WEIGHTS:
        raise InputError(f"This problem needs {weights:,} weights; the limit is {_MOST_WEIGHTS:,}.")
    return np.random.default_rng([seed, d])


def _neighbourhoods(d: int, k: int, rng: np.random.Generator) -> Array:
    """A column for each variable: itself, then `k` distinct others."""
    steps = [[0, *1 + rng.choice(d - 1, k, replace=False)] for _ in range(d)]
    return np.ascontiguousarray((np.arange(d) + np.transpose(steps)) % d)


def _tables(d: int, k: int, base: int, rng: np.random.Generator) -> Callable[[Array], Array]:
    """A function from (rows, k + 1, d) digits to the sum of `d` random tables' entries."""
    size = base ** (k + 1)
    entries = rng.normal(scale=d**-0.5, size=d * size)
    places, starts = base ** np.arange(k + 1), size * np.arange(d)
    return lambda digits: entries.take(places @ digits + starts).sum(axis=1)
