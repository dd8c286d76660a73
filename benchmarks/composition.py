"""CMA-ES, pcCMSA-ES and compositions beside pycma and CatCMAwM.

python -m benchmarks.composition [bbob | rotated | noise | mixed | levels | overhead | endurance]...
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd

import mixdice as md
from benchmarks.instances import REPORTING
from benchmarks.mixed_peers import catcmawm, pycma
from benchmarks.mixed_suite import continuous
from benchmarks.reproduce.readings import SingleRun
from mixdice.comparison import compare
from mixdice.methods import EA, Compose
from mixdice.problems.mixed import TALK_FUNCTIONS, ackley, ellipsoid, sphere

ELEVEN = range(6, 17)


def evaluations_to_solve(comparison):
    """The median; inf if most runs fall short."""
    rows = [
        (run.problem, run.method, run.at[-1] if _solved(run) else np.inf) for run in comparison.runs
    ]
    table = pd.DataFrame(rows, columns=["problem", "method", "evaluations"])
    return table.pivot_table("evaluations", "problem", "method", "median", sort=False)


def bbob():
    """Evaluations to a regret of 1e-8 on the sphere, the ellipsoid and Rosenbrock's function."""
    return _beside_pycma(
        [partial(continuous, f, d) for d in (10, 40) for f in (1, 2, 8)], REPORTING
    )


def rotated():
    """The same on the rotated ellipsoid, whose runs vary too much for five to tell."""
    return _beside_pycma([partial(continuous, 10, 10)], range(6, 37))


def noise():
    """Median true regret of the model's centre on a sphere of 10 reals, plus N(0, 1)."""

    def regret(method, budget, seed):
        problem, rng = sphere(10, seed=seed), np.random.default_rng([seed, 1])

        def noisy(params):
            return problem(params) + rng.standard_normal(len(params["real"]))

        model = md.minimize(
            noisy, problem.space, budget, method=method, seed=seed, vectorized=True
        ).model
        return problem({"real": np.array(list(model["centre"].values()))})

    methods = {"pccmsaes": "pccmsaes", "cmaes, no restarts": SingleRun(), "cmaes": "cmaes"}
    return pd.DataFrame(
        {
            label: {
                budget: np.median([regret(method, budget, seed) for seed in REPORTING])
                for budget in (3000, 30_000, 300_000)
            }
            for label, method in methods.items()
        }
    )


def mixed():
    """Evaluations to a regret of 1e-6, at most 30,000."""
    methods = {name: name for name in ("cmaes+umda", "cmaes+cv-dice")} | {"CatCMAwM": catcmawm}
    problems = [
        _instances(function, *sizes)
        for function in (sphere, ellipsoid, ackley)
        for sizes in ((16, 2, 2), (6, 7, 7))
    ]
    return evaluations_to_solve(compare(methods, problems, 30_000, ELEVEN, tolerance=1e-6))


def levels():
    """Evaluations to 1e-6 on Ackley's function, by who gets ordinals and how the EA moves."""
    methods = {
        "to cmaes": Compose("cmaes", "umda", most_levels=1),
        "to umda": Compose("cmaes", "umda", most_levels=10**4),
    }
    problems = {f"{count} levels": _instances(ackley, 5, 5, 0, count) for count in (3, 8, 30, 1000)}
    ordinals = compare(methods, problems, 20_000, REPORTING, tolerance=1e-6)
    methods = {"ea": "ea", "circular ea": EA(circular=True)}
    problems = {
        "10 nominals of 10": _instances(ackley, 0, 0, 10, 10),
        "10 ordinals of 1000": _instances(sphere, 0, 10, 0, 1000),
    }
    moves = compare(methods, problems, 5000, REPORTING, tolerance=1e-6)
    return pd.concat(map(evaluations_to_solve, (ordinals, moves)))


def overhead():
    """The optimizer's own CPU µs for each evaluation, with 10 variables of each kind."""
    names = ("cmaes+umda", "cmaes+ea", "pccmsaes+ea", "cmaes+cv-dice")
    methods = {name: name for name in names} | {"CatCMAwM": catcmawm, "pycma": pycma}
    runs = compare(methods, [_instances(ellipsoid, 10, 10, 10)], 4000, REPORTING).runs
    table = pd.DataFrame([(run.method, 1e6 * run.seconds / run.evaluations) for run in runs])
    times = table.groupby(0, sort=False)[1].median().rename_axis(None)
    return pd.DataFrame({"µs": times} | {peer: times / times[peer] for peer in list(methods)[-2:]})


def endurance():
    """100,000 evaluations with warnings as errors. The search itself refuses illegal points."""
    rows = []
    for name, function in zip(("cmaes+umda", "pccmsaes+umda", "cmaes+ea"), TALK_FUNCTIONS.values()):
        problem = function(3, 1, 1)
        with warnings.catch_warnings(action="error"):
            result = md.minimize(
                problem, problem.space, 100_000, method=name, seed=6, vectorized=True
            )
        rows.append((name, problem.name, result.evaluations, result.failures, result.value))
    return pd.DataFrame(rows, columns=["method", "problem", "evaluations", "failures", "regret"])


def _beside_pycma(problems, seeds):
    runs = compare({"cmaes": "cmaes", "pycma": pycma}, problems, 200_000, seeds, tolerance=1e-8)
    table = evaluations_to_solve(runs)
    return table.assign(ratio=table["cmaes"] / table["pycma"])


def _instances(function, *sizes):
    return lambda seed: function(*sizes, seed=seed)


def _solved(run):
    return run.values[-1] <= run.optimum + run.tolerance


if __name__ == "__main__":
    every = (bbob, rotated, noise, mixed, levels, overhead, endurance)
    parts = {part.__name__: part for part in every}
    for name in sys.argv[1:] or parts:
        print(f"\n{parts[name].__doc__}\n{parts[name]().to_string(float_format='{:.5g}'.format)}")
