"""Other libraries' optimizers for mixed spaces, as `compare` runs them.

Both CMA peers start as `dice-cma` does, near the centre with a deviation of a fifth of the range,
and restart from random means with a doubled population (IPOP).
"""

import itertools
import warnings

import numpy as np


def catcmawm(objective, problem, budget, seed):
    from cmaes import CatCMAwM

    layout, rng = problem.space.layout, np.random.default_rng(seed)
    nominal = layout.nominal | (layout.levels == 2)  # as its documentation recommends
    real, integer, category = map(np.flatnonzero, (layout.real, layout.ordinal & ~nominal, nominal))
    numbers, population = np.r_[real, integer], None
    for restart in itertools.count():
        optimizer = CatCMAwM(
            x_space=np.c_[layout.lower, layout.upper][real] if len(real) else None,
            z_space=[list(range(count)) for count in layout.levels[integer]] or None,
            c_space=layout.levels[category].tolist() or None,
            population_size=population,
            mean=_first_mean(layout, restart, rng)[numbers],
            cov=np.diag(_deviations(layout)[numbers] ** 2),
            seed=int(rng.integers(2**31)),
        )
        # Its own rule waits for a whole generation of equal values, which margins rarely allow.
        bests, memory = [], 10 + 30 * len(layout) // optimizer.population_size
        while len(bests) < memory or np.ptp(bests[-memory:]) > 1e-9:
            solutions = [optimizer.ask() for _ in range(optimizer.population_size)]
            points = np.empty((len(solutions), len(layout)))
            for point, solution in zip(points, solutions):
                point[real], point[integer] = solution.x, solution.z
                point[category] = solution.c.argmax(axis=1) if len(category) else 0
            values = objective(problem.space.decode_arrays(points))
            optimizer.tell(list(zip(solutions, values)))
            bests.append(values.min())
            if optimizer.should_stop():
                break
        population = 2 * optimizer.population_size


def pycma(objective, problem, budget, seed):
    """It has no categories, so they are given as integers."""
    import cma

    layout, rng = problem.space.layout, np.random.default_rng(seed)
    options = {
        "bounds": [layout.lower - 0.499 * layout.discrete, layout.upper + 0.499 * layout.discrete],
        "integer_variables": np.flatnonzero(layout.discrete).tolist(),
        "CMA_stds": _deviations(layout),
        "tolfunhist": 1e-9,
        "verbose": -9,
    }
    for restart in itertools.count():
        options["seed"] = int(rng.integers(1, 2**31))
        optimizer = cma.CMAEvolutionStrategy(_first_mean(layout, restart, rng), 1.0, dict(options))
        while not optimizer.stop():
            samples = optimizer.ask()
            points = np.where(layout.discrete, np.rint(samples), samples)
            optimizer.tell(samples, objective(problem.space.decode_arrays(points)).tolist())
        options["popsize"] = 2 * optimizer.popsize


def ngiohtuned(objective, problem, budget, seed):
    import nevergrad as ng

    layout = problem.space.layout

    def parameter(columns):
        first, size = columns.start, columns.stop - columns.start
        if layout.nominal[first]:
            return ng.p.Choice(range(layout.levels[first]), repetitions=size)
        array = ng.p.Array(shape=(size,), lower=layout.lower[first], upper=layout.upper[first])
        return array.set_integer_casting() if layout.discrete[first] else array

    parameters = ng.p.Tuple(*map(parameter, problem.space.columns.values()))
    parameters.random_state = np.random.RandomState(seed)
    optimizer = ng.optimizers.registry["NgIohTuned"](parameters, budget=budget)
    with warnings.catch_warnings(action="ignore"):
        for _ in range(budget):
            candidate = optimizer.ask()
            point = np.concatenate(candidate.value, dtype=float)[None]
            optimizer.tell(candidate, float(objective(problem.space.decode_arrays(point))[0]))


def pymoo_ga(objective, problem, budget, seed):
    from pymoo.core import variable
    from pymoo.core.mixed import MixedVariableGA
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    layout = problem.space.layout

    def declare(column):
        if layout.nominal[column]:
            return variable.Choice(options=list(range(layout.levels[column])))
        if layout.discrete[column]:
            return variable.Integer(bounds=(0, int(layout.upper[column])))
        return variable.Real(bounds=(layout.lower[column], layout.upper[column]))

    variables = {f"v{column}": declare(column) for column in range(len(layout))}

    class Adapter(Problem):
        def _evaluate(self, rows, out, *_, **__):
            points = np.array([[row[name] for name in variables] for row in rows], dtype=float)
            out["F"] = objective(problem.space.decode_arrays(points))

    minimize(Adapter(vars=variables), MixedVariableGA(), ("n_eval", budget), seed=seed)


def _deviations(layout):
    return (layout.upper - layout.lower + layout.discrete) / 5


def _first_mean(layout, restart, rng):
    share = rng.uniform(0.1, 0.9, len(layout)) if restart else rng.uniform(0.45, 0.55, len(layout))
    return layout.lower + share * (layout.upper - layout.lower)


PEERS = {"CatCMAwM": catcmawm, "pycma": pycma, "NgIohTuned": ngiohtuned, "pymoo GA": pymoo_ga}
