"""Problems of IOHexperimenter (`ioh`) and COCO (`cocoex`) as `Problem`s."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.problems import Problem
from mixdice.space import Binary, Integer, Real, Space, Variable

# bbob-mixint multiplies each of the 24 bbob functions by ten to this power (Tušar et al., 2019).
_MIXINT_POWERS = (
    *(0, -3, -1, -1, 0),  # f1 to f5: separable
    *(-2, 0, -2, -2),  # f6 to f9: moderately conditioned
    *(-3, -2, -4, -1, 0),  # f10 to f14: ill-conditioned
    *(-1, 0, 1, 0, 1),  # f15 to f19: multimodal, with global structure
    *(-1, 0, 0, 1, -1),  # f20 to f24: multimodal, with little
)


def from_ioh(problem: Any) -> Problem:
    """Wraps a problem of the `ioh` package as a `Problem`, with its bounds and its optimum.

    Args:
        problem: What `ioh.get_problem` returned. It cannot be sent to workers, so for those make
            it inside a function of the seed.
    """
    lower, upper = problem.bounds.lb, problem.bounds.ub
    whole = lower.dtype.kind == "i"
    space = _space(lower, upper, len(lower) if whole else 0)

    def function(arrays: Mapping[str, Array]) -> Array:
        return np.array(problem(_rows(space, arrays).astype(lower.dtype).tolist()))

    direction = problem.meta_data.optimization_type.name.lower()
    optimum = problem.optimum.y if np.isfinite(problem.optimum.y) else None
    return Problem(problem.meta_data.name, space, function, {"value": direction}, optimum=optimum)


def from_coco(problem: Any) -> Problem:
    """Wraps a problem of the `coco-experiment` package as a `Problem`.

    It keeps the bounds, integers and constraints, and the optima of "bbob" and "bbob-mixint".

    Args:
        problem: What `cocoex.Suite(...).get_problem` or its like returned. Looping over a suite
            frees each problem on reaching the next, so do not collect them that way.
    """
    space = _space(problem.lower_bounds, problem.upper_bounds, problem.number_of_integer_variables)
    count = problem.number_of_objectives
    objectives = ["value"] if count == 1 else [f"f{i + 1}" for i in range(count)]
    constraints = [f"g{i + 1}" for i in range(problem.number_of_constraints)]

    def function(arrays: Mapping[str, Array]) -> Any:
        rows = _rows(space, arrays).astype(float)
        outputs = np.column_stack([[np.copy(problem(row)) for row in rows]])
        if constraints:
            outputs = np.hstack([outputs, [np.copy(problem.constraint(row)) for row in rows]])
        named = dict(zip(objectives + constraints, outputs.T))
        return named if len(named) > 1 else named["value"]

    suite = problem.suite.decode()
    return Problem(
        f"{suite} f{problem.id_function}",
        space,
        function,
        dict.fromkeys(objectives, "min"),
        dict.fromkeys(constraints, (None, 0.0)) or None,
        _coco_optimum(suite, problem.id_function, problem.dimension, problem.id_instance),
    )


def _coco_optimum(suite: str, function: int, dimension: int, instance: int) -> float | None:
    import cocoex

    if suite not in ("bbob", "bbob-mixint"):
        return None
    optimum = cocoex.BareProblem("bbob", function, min(dimension, 40), instance).best_value()
    return optimum * 10.0 ** _MIXINT_POWERS[function - 1] if suite == "bbob-mixint" else optimum


def _space(lower: Array, upper: Array, integers: int) -> Space:
    """An array variable for each stretch of equal bounds; "x" if there is one. Integers first."""
    columns = zip(lower.tolist(), upper.tolist(), np.arange(len(lower)) < integers)
    variables: list[Variable] = []
    for (low, high, whole), stretch in groupby(columns):
        size = len(list(stretch))
        if not whole:
            variables.append(Real(low, high, size=size))
        elif (low, high) == (0, 1):
            variables.append(Binary(size=size))
        else:
            variables.append(Integer(int(low), int(high), size=size))
    names = ["x"] if len(variables) == 1 else [f"x{i}" for i in range(len(variables))]
    return Space(dict(zip(names, variables)))


def _rows(space: Space, arrays: Mapping[str, Array]) -> Array:
    return np.hstack([arrays[name] for name in space.variables])
