"""CMA-ES, pcCMSA-ES and compositions: python -m benchmarks.tracks.composition --help"""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import mixdice as md
from benchmarks.instances import REPORTING, seeded
from benchmarks.peers.mixed import catcmawm, pycma
from benchmarks.reproduce.readings import SingleRun
from benchmarks.runner import main, microseconds, show
from benchmarks.suites.mixed import continuous
from mixdice.methods import EA, Compose
from mixdice.problems import TALK_FUNCTIONS, ackley, ellipsoid, sphere


def evaluations_to_solve(comparison):
    """The median; inf if most runs fall short."""
    medians, enough = {}, comparison.runs[0].tolerance
    for problem, scores in comparison.scores.items():
        for method, curves in scores.curves.items():
            medians[problem, method] = np.median([x.reaches(enough) for x in curves.values()])
    return pd.Series(medians).unstack(sort=False)


def bbob(runner):
    """Evaluations to a regret of 1e-8 on the sphere, the ellipsoid and Rosenbrock's function."""
    _beside_pycma(runner, [partial(continuous, f, d) for d in (10, 40) for f in (1, 2, 8)])


def rotated(runner):
    """The same on the rotated ellipsoid, whose runs vary too much for five to tell."""
    _beside_pycma(runner, [partial(continuous, 10, 10)], range(6, 37))


def noise(runner):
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
    table = {
        label: {
            budget: np.median([regret(method, budget, seed) for seed in runner.seeds()])
            for budget in (3000, 30_000, 300_000)
        }
        for label, method in methods.items()
    }
    show("Median true regret", pd.DataFrame(table))


def mixed(runner):
    """Evaluations to a regret of 1e-6, at most 30,000."""
    methods = {name: name for name in ("cmaes+umda", "cmaes+cv-dice")} | {"CatCMAwM": catcmawm}
    problems = [
        seeded(function, *sizes)
        for function in (sphere, ellipsoid, ackley)
        for sizes in ((16, 2, 2), (6, 7, 7))
    ]
    runs = runner.run(methods, problems, range(6, 17), budget=30_000)
    show("Evaluations", evaluations_to_solve(runs))


def levels(runner):
    """Evaluations to 1e-6 on Ackley's function, by who gets ordinals and how the EA moves."""
    methods = {
        "to cmaes": Compose("cmaes", "umda", most_levels=1),
        "to umda": Compose("cmaes", "umda", most_levels=10**4),
    }
    problems = {f"{count} levels": seeded(ackley, 5, 5, 0, count) for count in (3, 8, 30, 1000)}
    ordinals = runner.run(methods, problems, budget=20_000)
    methods = {"ea": "ea", "circular ea": EA(circular=True)}
    problems = {
        "10 nominals of 10": seeded(ackley, 0, 0, 10, 10),
        "10 ordinals of 1000": seeded(sphere, 0, 10, 0, 1000),
    }
    moves = runner.run(methods, problems, budget=5000)
    show("Evaluations", pd.concat(map(evaluations_to_solve, (ordinals, moves))))


def overhead(runner):
    """The optimizer's own CPU µs for each evaluation, with 10 variables of each kind."""
    names = ("cmaes+umda", "cmaes+ea", "pccmsaes+ea", "cmaes+cv-dice")
    methods = {name: name for name in names} | {"CatCMAwM": catcmawm, "pycma": pycma}
    runs = runner.run(methods, [seeded(ellipsoid, 10, 10, 10)], budget=4000, tolerance=None)
    times = microseconds(runs)
    ratios = {peer: times / times[peer] for peer in ("CatCMAwM", "pycma")}
    show("CPU time for each evaluation", pd.DataFrame({"µs": times} | ratios))


def endurance(runner):
    """100,000 evaluations with warnings as errors. The search itself refuses illegal points."""
    rows = []
    for name, function in zip(("cmaes+umda", "pccmsaes+umda", "cmaes+ea"), TALK_FUNCTIONS.values()):
        problem = function(3, 1, 1)
        with warnings.catch_warnings(action="error"):
            result = md.minimize(
                problem, problem.space, 100_000, method=name, seed=6, vectorized=True
            )
        rows.append((name, problem.name, result.evaluations, result.failures, result.value))
    columns = ["method", "problem", "evaluations", "failures", "regret"]
    show("Far past convergence", pd.DataFrame(rows, columns=columns))


def _beside_pycma(runner, problems, seeds=None):
    methods = {"cmaes": "cmaes", "pycma": pycma}
    runs = runner.run(methods, problems, seeds, budget=200_000, tolerance=1e-8)
    table = evaluations_to_solve(runs)
    show("Evaluations", table.assign(ratio=table["cmaes"] / table["pycma"]))


if __name__ == "__main__":
    parts = bbob, rotated, noise, mixed, levels, overhead, endurance
    main("composition", parts, tolerance=1e-6, seeds=REPORTING)
