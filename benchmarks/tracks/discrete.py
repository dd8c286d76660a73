"""`auto` on discrete spaces, with 20,000 evaluations: python -m benchmarks.tracks.discrete --help

--data names the folder with the bqp and uf100 files. Without it, those problems are left out.
"""

import json

import numpy as np
import pandas as pd

import mixdice as md
from benchmarks.instances import TUNING, by_seed
from benchmarks.peers import discrete as peers
from benchmarks.runner import RECORDED, main, show, show_long_runs
from benchmarks.suites.discrete import pbo, suite
from benchmarks.suites.rugged import RUGGED
from mixdice.problems import max_sat, nominal_nk

BUDGET = 20_000
FEW = ("linear-250", "leading-ones-100", "neutrality-150", "ruggedness-100", "ising-torus-144")
FEW += ("independent-set-100", "trap-100", "nk-100", "bqp100-1", "bqp250-1")


def problems_of(runner):
    return runner.chosen(by_seed(suite(runner.options.data)))


def report(runner):
    """Speed-ups over the recorded peers, final values and CPU time."""
    runner.report("auto", problems_of(runner))


def variants(runner):
    """The named variants beside `portfolio`, seed by seed."""
    runner.compare_variants("portfolio", problems_of(runner))


def rugged(runner):
    """The same, on rugged problems that no method was tuned on."""
    runner.compare_variants("portfolio", by_seed(RUGGED))


def few(runner):
    """The same, on ten of the problems, for speed."""
    runner.compare_variants("portfolio", {x: y for x, y in problems_of(runner).items() if x in FEW})


def budgets(runner):
    """The place of `portfolio` among five methods, with 300 and 1,000 evaluations.

    Annealing is our own, since the recorded one is tuned to cool over 20,000 evaluations.
    """
    problems, places = problems_of(runner), {}
    for budget in (300, 1000):
        runs = runner.run(["portfolio", "anneal"], problems, budget=budget)
        runs += runner.recorded(problems, budget).select(peers.UNTUNED)
        for name, scores in runs.scores.items():
            medians = {x: np.median(scores.finals(x, runner.seeds())) for x in runs.methods}
            ahead = [
                method for method, loss in medians.items() if loss < medians["portfolio"] - 1e-9
            ]
            places.setdefault(budget, {})[name] = f"{1 + len(ahead)} {' '.join(ahead)}"
    show("Place, and the methods ahead", pd.DataFrame(places))


def speed(runner):
    """CPU time in long runs, after a short one that loads the compiled code."""
    md.compare(["auto"], [nominal_nk(30, 6)], 2000, 1)
    cases = [(problem, 100_000) for problem in (pbo(1, 30, 6), max_sat(30, 6), nominal_nk(30, 6))]
    show_long_runs([*cases, (max_sat(1000, 6), BUDGET)])


def record(runner):
    """Runs the peers where they have no recorded run yet."""
    path = RECORDED / "discrete-temperatures.json"
    temperatures = json.loads(path.read_text()) if path.exists() else {}
    for name, make in runner.chosen(suite(runner.options.data)).items():
        if name not in temperatures:
            temperatures[name] = peers.tune_annealing(make(TUNING[0]), BUDGET)
            path.write_text(json.dumps(temperatures, indent=0))
        every = {"annealing": peers.tuned_annealing(temperatures[name]), **peers.UNTUNED}
        for label, peer in every.items():
            storage = RECORDED / f"discrete-{label}.jsonl"
            runner.run({label: peer}, by_seed({name: make}), storage=storage)


if __name__ == "__main__":
    parts = report, variants, rugged, few, budgets, speed, record
    main("discrete", parts, budget=BUDGET, tolerance=1e-6, seeds=range(11))
