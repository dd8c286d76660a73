"""`auto` on mixed spaces, with 5,000 evaluations: python -m benchmarks.tracks.mixed --help"""

import numpy as np
import pandas as pd

import mixdice as md
from benchmarks.instances import by_seed
from benchmarks.peers.mixed import PEERS
from benchmarks.runner import RECORDED, in_flight, main, show, show_long_runs
from benchmarks.suites import mixed as suite
from mixdice.methods import DiceCMA
from mixdice.problems import cantilever, pressure_vessel, speed_reducer

MIXED, COUPLED = by_seed(suite.MIXED), by_seed(suite.COUPLED)


def mean_speedups(ours, peers):
    rows = {x: (peers + ours.select(x)).speedups(x).iloc[-1] for x in ours.methods}
    return pd.DataFrame(rows).T


def report(runner):
    """Speed-ups over the recorded peers, final values and CPU time."""
    for problems in filter(runner.chosen, (COUPLED, MIXED)):
        comparison = runner.run(["auto"], problems) + runner.recorded(problems)
        show("Speed-up", comparison.speedups("auto"))
        show("Median regret", comparison.medians())
    overhead = comparison.table().groupby("method")["overhead"].agg(["mean", "max"])
    show("CPU time of a problem's runs, µs an evaluation", 1e6 * overhead)
    if runner.options.plot:
        comparison.plot_runtimes().savefig(runner.options.plot, dpi=90)


def variants(runner):
    """The named variants beside `auto`, seed by seed."""
    runner.compare_variants("auto", MIXED | COUPLED)


def ingredients(runner):
    """Speed-ups without the surrogate, and without local search."""
    methods = {
        "auto": "auto",
        "no local search": DiceCMA(local_search=False),
        "no surrogate": DiceCMA(surrogate=False),
        "neither": DiceCMA(surrogate=False, local_search=False),
    }
    ours = runner.run(methods, MIXED | COUPLED)
    show("Speed-up", mean_speedups(ours, runner.recorded(MIXED)))
    show("Median regret", ours.medians())


def parallel(runner):
    """Speed-ups with 16 evaluations in flight."""
    ours = runner.run({"auto": "auto", "in flight": in_flight}, MIXED)
    table = mean_speedups(ours, runner.recorded(MIXED))
    table.loc["evaluations, in flight over sequential"] = table.loc["auto"] / table.loc["in flight"]
    show("Speed-up", table)


def budgets(runner):
    """Speed-ups of `dice-cma` with 300 and 1,000 evaluations."""
    for budget in (300, 1000):
        ours = runner.run(["dice-cma"], MIXED, budget=budget)
        show(f"Speed-up at {budget}", mean_speedups(ours, runner.recorded(MIXED, budget)))


def constrained(runner):
    """Designs with measured constraints."""
    designs = {x.name: x for x in (pressure_vessel(), speed_reducer(), cantilever())}
    for name, problem in runner.chosen(designs).items():
        best = problem.optimum
        runs = runner.run(["auto"], {name: problem}, budget=10_000, tolerance=1e-6 * best)
        curves = runs.scores[name].curves["auto"].values()
        excess = [curve.final / best for curve in curves]
        needed = np.median([curve.reaches(0.005 * best) for curve in curves])
        print(
            f"{name}: best feasible value above the best known by {np.median(excess):.4%} "
            f"(median) and {max(excess):.4%} (worst); within 0.5% after {needed:.0f} (median)"
        )


def speed(runner):
    """CPU time at large budgets and sizes."""
    cases = [(make(15, 30, 6), 100_000) for make in (suite.continuous, suite.thirds)]
    show_long_runs([*cases, (md.problems.sphere(334, 333, 333, levels=5), 20_000)])


def record(runner):
    """Runs the named peers again, and replaces their recorded runs."""
    new = runner.run({name: PEERS[name] for name in runner.options.names}, MIXED | COUPLED)
    draft = RECORDED / "mixed.new"
    (md.Comparison.load(RECORDED / "mixed.jsonl") + new).save(draft, resolution=0.02)
    draft.replace(RECORDED / "mixed.jsonl")


if __name__ == "__main__":
    parts = report, variants, ingredients, parallel, budgets, constrained, speed, record
    main("mixed", parts, budget=5000, tolerance=1e-8, seeds=range(11))
