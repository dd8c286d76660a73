"""`bayes` with 100 evaluations: python -m benchmarks.tracks.bayes --help"""

import time
from functools import partial

import numpy as np
import pandas as pd

import mixdice as md
from benchmarks.instances import REPORTING, by_seed
from benchmarks.peers.bayes import PEERS, gp_seconds
from benchmarks.runner import RECORDED, main, show
from benchmarks.suites import scales
from benchmarks.suites.bayes import SUITE, arylation
from benchmarks.suites.mixed import thirds

PROBLEMS = by_seed(SUITE)


def report(runner):
    """Speed-ups over the recorded peers, final values and CPU time."""
    runner.report("bayes", PROBLEMS)


def variants(runner):
    """The named variants beside `bayes`, seed by seed."""
    runner.compare_variants("bayes", PROBLEMS)


def yields(runner):
    """The best yield of a measured reaction, from direct-arylation.csv in --data."""
    problems = {"arylation": partial(arylation, runner.options.data / "direct-arylation.csv")}
    table = {}
    for label, method, batch in (
        ("bayes", "bayes", None),
        ("bayes, batches of 5", "bayes", 5),
        ("Optuna TPE", PEERS["Optuna TPE"], None),
        ("random", "random", None),
    ):
        runs = runner.run({label: method}, problems, range(30), budget=50, batch=batch)
        counts = np.array([20, 25, 30, 40, 50])
        best = pd.DataFrame(
            [-curve.after(counts) for curve in runs.scores["arylation"].curves[label].values()],
            columns=counts,
        )
        table[label] = best.mean().map("{:.1f}".format) + best.sem().map(" ± {:.1f}".format)
    show("Mean best yield", pd.DataFrame(table).T)


def speed(runner):
    """CPU time for a suggestion, after the same random results for each optimizer."""
    problem = thirds(10, 30, REPORTING[0])
    for known in (20, 100, 300):  # the first pays for the imports
        points = problem.space.layout.sample(known, np.random.default_rng(0))
        ours, theirs = _our_seconds(problem, points), gp_seconds(problem, points)
        print(
            f"{known} results: first suggestion {ours[0]:.3f} s against {theirs[0]:.3f} s;", end=""
        )
        print(f" later ones {np.mean(ours[1:]):.4f} s against {np.mean(theirs[1:]):.3f} s")
    for known in (1000, 10_000, 100_000):
        ours = _our_seconds(problem, problem.space.layout.sample(known, np.random.default_rng(0)))
        print(f"{known} results: first {ours[0]:.3f} s; later ones {np.mean(ours[1:]):.4f} s")


def _our_seconds(problem, points, suggestions=27):
    space, seconds = problem.space, []
    results = zip(space.decode(points), problem(space.decode_arrays(points)))
    study = md.Study(space, method="bayes", seed=0, initial=results)
    for _ in range(suggestions):
        start = time.process_time()
        trial = study.ask()
        seconds.append(time.process_time() - start)
        study.tell(trial, problem(trial.params))
    return seconds


def constraints(runner):
    """CPU time for a suggestion with 13 measured constraints and with none, over whole runs."""
    _solve(scales.fenced_bowl(1, 0), 10, 0)  # pays for the imports
    for budget in (50, 100):
        seconds = {0: 0.0, 13: 0.0}
        for instance in REPORTING[:3]:
            for count in seconds:
                start = time.process_time()
                _solve(scales.fenced_bowl(count, instance), budget, instance)
                seconds[count] += (time.process_time() - start) / (3 * budget)
        none, many = seconds.values()
        print(f"budget {budget}: {many:.4f} s against {none:.4f} s, {many / none:.2f} times")


def wide(runner):
    """The best value and the feasible trials out of 50, where bounded outputs span decades."""
    table = {}
    for problem in (scales.low_pass(), scales.shaft(), scales.reactor()):
        runs = [
            [x.value for x in _solve(problem, 50, seed).trials if x.feasible] for seed in range(5)
        ]
        table[problem.name] = {
            "median best": np.median([min(values, default=np.inf) for values in runs]),
            "optimum": problem.optimum,
            "mean feasible": np.mean([len(values) for values in runs]),
        }
    show("Wide scales", pd.DataFrame(table).T)


def _solve(problem, budget, seed):
    options = {"constraints": problem.constraints, "seed": seed, "progress": False}
    return md.minimize(problem, problem.space, budget, method="bayes", **options)


def record(runner):
    """Runs the peers where they have no recorded run yet."""
    runner.run(PEERS, PROBLEMS, storage=RECORDED / "bayes-peers.jsonl")


if __name__ == "__main__":
    parts = report, variants, yields, speed, constraints, wide, record
    main("bayes", parts, budget=100, tolerance=1e-8, seeds=range(3))
