"""pymoo's mixed NSGA-II and cmaes' COMOCatCMAwM, as `compare` runs them."""

import numpy as np

from benchmarks.suites.bounds import violation


def nsga2(objective, problem, budget, seed):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core import mixed, variable
    from pymoo.core.problem import Problem as PymooProblem
    from pymoo.optimize import minimize

    layout, variables = problem.space.layout, {}
    signs = {name: 1 if way == "min" else -1 for name, way in problem.objectives.items()}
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
            outputs = objective(problem.space.decode_arrays(points))
            out["F"] = np.column_stack([sign * outputs[name] for name, sign in signs.items()])
            out["G"] = violation(problem, outputs)[:, None]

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
