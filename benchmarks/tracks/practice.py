"""`auto` on problems from practice: python -m benchmarks.tracks.practice --help

--data names the folder with real_world.py. The names after the part are suites, by default all.
"""

from functools import partial

import msgspec
import numpy as np
import pandas as pd

import mixdice as md
from benchmarks.instances import REPORTING, TUNING, in_turn
from benchmarks.peers.practice import PEERS
from benchmarks.runner import NEVER, RECORDED, main, microseconds, show
from benchmarks.suites.practice import suites

RIVALS = {
    "designs": ("SLSQP", "COBYQA", "DE", "hill climber", "Optuna TPE"),
    "reals": ("SLSQP", "L-BFGS-B", "COBYQA", "DE", "lq-CMA-ES", "hill climber"),
    "models": ("Optuna GP", "Optuna TPE", "COBYQA", "DE", "hill climber"),
    "laboratory": ("Optuna GP", "Optuna TPE", "hill climber"),
    "combinatorial": ("Optuna GP", "Optuna TPE", "DE", "hill climber"),
}
SLOW = {
    "designs": ("COBYQA", "Optuna TPE"),
    "reals": ("COBYQA", "lq-CMA-ES"),
    "combinatorial": ("Optuna GP",),
}
FEWEST_SEEDS, SEEDS_FOR_TABLES = 5, 30


def _chosen(runner):
    every = suites(runner.options.data)
    return {name: every[name] for name in runner.options.names or every}


def run_suite(runner, suite, methods, seeds, *, set_aside=True, budget=None):
    """The problems that are set aside run on the instances for reporting, and the others do not."""
    runs, instances = md.Comparison([]), REPORTING if set_aside else TUNING
    for name, make in runner.chosen(suite.part(set_aside=set_aside)).items():
        runs += runner.run(
            methods,
            {name: partial(in_turn, make, instances)},
            seeds,
            budget=budget or suite.budget,
            tolerance=suite.tolerance_of(make(instances[0])),
        )
    return runs


def _seeds(runner, suite_name):
    return range(SEEDS_FOR_TABLES) if suite_name == "laboratory" else runner.defaults["seeds"]


def report(runner):
    """Speed-ups over the recorded peers on the problems set aside, final values and CPU time."""
    for name, suite in _chosen(runner).items():
        runs = run_suite(runner, suite, ["auto"], _seeds(runner, name))
        runs += md.Comparison.load(RECORDED / f"practice-{name}.jsonl").select(None, runs.problems)
        show(f"{name}: speed-up", runs.speedups("auto").round(2))
        show("Median final result", runs.medians())
        show("Median own µs an evaluation", microseconds(runs).round())


def tuning(runner):
    """Final values on the problems and instances that are for tuning."""
    for name, suite in _chosen(runner).items():
        show(name, run_suite(runner, suite, ["auto"], None, set_aside=False).medians())


def budgets(runner):
    """How soon a run with ten times the budget has the result of a run with budget n, over n."""
    rows = {}
    for suite in _chosen(runner).values():
        for budget in (30, 100, 300):
            runs = md.Comparison([])
            for label, factor in (("short", 1), ("long", 10)):
                each = run_suite(runner, suite, {label: "auto"}, None, budget=factor * budget).runs
                runs += md.Comparison(msgspec.structs.replace(x, budget=budget) for x in each)
            for problem, scores in runs.scores.items():
                pairs = zip(*(scores.curves[x].values() for x in ("short", "long")))
                needed = [y.reaches(x.final) / budget for x, y in pairs if x.final < np.inf]
                rows[problem, budget] = {
                    "log": np.log(np.minimum(needed, 10 * NEVER)).mean() if needed else np.nan,
                    "worse": np.median(scores.finals("long")) > np.median(scores.finals("short")),
                }
    table = pd.DataFrame(rows).T.astype(float).groupby(level=1)
    show("Geometric mean", np.exp(table["log"].mean()).round(2))
    show("Problems with a worse median", table["worse"].sum())


def record(runner):
    """Runs the peers on the problems set aside, and replaces their recorded runs."""
    for name, suite in _chosen(runner).items():
        runs = md.Comparison([])
        for peer in RIVALS[name]:
            seeds = range(FEWEST_SEEDS) if peer in SLOW.get(name, ()) else _seeds(runner, name)
            # The matrices of these two would take hours with 200 reals.
            is_narrow = peer in SLOW["reals"]
            kept = {x: y for x, y in suite.problems.items() if not is_narrow or "-200" not in x}
            runs += run_suite(runner, suite._replace(problems=kept), {peer: PEERS[peer]}, seeds)
        path = RECORDED / f"practice-{name}.jsonl"
        path.unlink(missing_ok=True)
        runs.save(path, resolution=0.02)


if __name__ == "__main__":
    main("practice", (report, tuning, budgets, record), seeds=range(11))
