"""`pareto` beside pymoo's mixed NSGA-II and cmaes' COMOCatCMAwM: hypervolume and overhead.

python -m benchmarks.pareto PEERS.jsonl

The file keeps the peers' runs, so that they are made once.
"""

import sys
from functools import partial

import cocoex
import msgspec
import numpy as np
import pandas as pd

import mixdice as md
from benchmarks.instances import REPORTING
from mixdice.comparison import Comparison, compare
from mixdice.goals import Goals
from mixdice.problems import Problem
from mixdice.problems.engineering import cantilever
from mixdice.problems.multiobjective import bowls, dtlz2, zdt

BUDGET = 5000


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


def _instances(factory, *arguments, **options):
    return lambda seed: factory(*arguments, seed=seed, **options)


TWO = [
    *(_instances(zdt, number, 6, 5, 5) for number in (1, 2, 3)),
    _instances(zdt, 4, 4, 3, 3),
    _instances(bowls, 2, 5, 5, 5),
    _instances(bowls, 2, 6, 3, 3, condition=100),
    *(partial(coco, function, 10) for function in (2, 28, 46)),
]
THREE = [_instances(dtlz2, 3, 6, 4, 4), _instances(bowls, 3, 4, 4, 4, condition=10)]
CONSTRAINED = [partial(knapsack, 100), beam]


def nsga2(objective, problem, budget, seed):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core import mixed, variable
    from pymoo.core.problem import Problem as PymooProblem
    from pymoo.optimize import minimize

    layout, goals = problem.space.layout, Goals(problem.objectives, problem.constraints)
    variables = {}
    for at, (low, high, levels) in enumerate(zip(layout.lower, layout.upper, layout.levels)):
        if levels == 2:
            variables[f"v{at}"] = variable.Binary()
        elif layout.nominal[at]:
            variables[f"v{at}"] = variable.Choice(options=list(range(levels)))
        else:
            variables[f"v{at}"] = (variable.Integer if levels else variable.Real)(
                bounds=(low, high)
            )

    class Adapter(PymooProblem):
        def _evaluate(self, rows, out, *_, **__):
            points = np.array([[row[name] for name in variables] for row in rows], dtype=float)
            measured = goals.read_batch(objective(problem.space.decode_arrays(points)), len(rows))
            scores = goals.scores(measured, np.zeros(len(rows), dtype=bool))
            out["G"], out["F"] = scores[:, :1], scores[:, 1:]

    distinct = mixed.MixedVariableDuplicateElimination()
    algorithm = NSGA2(
        pop_size=50,  # the default of pymoo's mixed GA
        sampling=mixed.MixedVariableSampling(),
        mating=mixed.MixedVariableMating(eliminate_duplicates=distinct),
        eliminate_duplicates=distinct,
    )
    adapter = Adapter(vars=variables, n_obj=len(problem.objectives), n_ieq_constr=1)
    minimize(adapter, algorithm, ("n_eval", budget), seed=seed)


def como(objective, problem, budget, seed):
    from cmaes import COMOCatCMAwM

    layout = problem.space.layout
    nominal = layout.nominal | (layout.levels == 2)  # as its documentation recommends
    real, integer, category = map(np.flatnonzero, (layout.real, layout.ordinal & ~nominal, nominal))
    optimizer = COMOCatCMAwM(
        x_space=np.c_[layout.lower, layout.upper][real],
        z_space=[list(range(count)) for count in layout.levels[integer]],
        c_space=layout.levels[category].tolist(),
        seed=seed,
    )
    while True:
        solutions = list(optimizer.ask_iter())
        points = np.empty((len(solutions), len(layout)))
        for point, solution in zip(points, solutions):
            point[real], point[integer] = solution.x, solution.z
            point[category] = solution.c.argmax(axis=1)
        points = np.clip(points, layout.lower, layout.upper)  # its incumbents can lie outside
        outputs = objective(problem.space.decode_arrays(points))
        optimizer.tell(list(zip(solutions, zip(outputs["f1"], outputs["f2"]))))


def peers(seeds, storage):
    every = compare({"NSGA-II": nsga2}, TWO + THREE + CONSTRAINED, BUDGET, seeds, storage=storage)
    return every + compare({"COMO": como}, TWO, BUDGET, seeds, storage=storage)


def ours(budget, seeds):
    """Runs cut off at `budget`, filed under the peers' budget so that they share one scale."""
    runs = compare({f"pareto {budget}": "pareto"}, TWO + THREE + CONSTRAINED, budget, seeds).runs
    return Comparison(msgspec.structs.replace(run, budget=BUDGET) for run in runs)


if __name__ == "__main__":
    results = peers(REPORTING, sys.argv[1])
    for budget in (BUDGET, BUDGET // 2):
        results += ours(budget, REPORTING)
    print("Median hypervolume\n", results.medians().round(4).to_string())
    times = pd.DataFrame(
        [(run.method, 1e6 * run.seconds / run.evaluations) for run in results.runs]
    )
    print("\nMedian CPU µs for each evaluation\n", times.groupby(0)[1].median().round().to_string())
