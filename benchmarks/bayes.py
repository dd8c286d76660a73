"""`bayes` beside Optuna's samplers and SMAC, and beside the methods for larger budgets.

python -m benchmarks.bayes record        # runs the peers: slow, and resumable
python -m benchmarks.bayes suite | options | speed | handover
python -m benchmarks.bayes yields --data direct-arylation.csv
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mixdice as md
from benchmarks import bayes_peers
from benchmarks.bayes_suite import SUITE, arylation
from benchmarks.instances import REPORTING
from benchmarks.mixed_suite import by_seed, mixint, thirds
from mixdice.comparison import Comparison, compare
from mixdice.methods.bayes import Bayes
from mixdice.problems import combinatorial

RECORDED = Path(__file__).parent / "recorded" / "bayes-peers.jsonl"
MIXED = [
    *(partial(mixint, *x) for x in ((3, 5), (7, 10), (8, 20), (14, 40), (8, 80))),
    *(partial(thirds, *x) for x in ((10, 6), (15, 12), (6, 21))),
]
DISCRETE = [
    *(partial(combinatorial.multary_qubo, size) for size in (12, 30)),
    *(partial(combinatorial.quadratic_knapsack, size) for size in (30, 100)),
    partial(combinatorial.graph_colouring, 40),
]
HANDOVER = [
    (100, "dice-cma", MIXED),
    (100, "portfolio", DISCRETE),
    (300, "dice-cma", MIXED),
    (300, "portfolio", DISCRETE),
    (1000, "dice-cma", [MIXED[3], MIXED[6]]),
]
on_suite = partial(compare, problems=by_seed(SUITE), budget=100, tolerance=1e-8)


def record(arguments):
    on_suite(
        bayes_peers.PEERS, seeds=arguments.seeds or 3, storage=RECORDED, workers=arguments.workers
    )


def suite(arguments):
    peers = Comparison.load(RECORDED)
    runs = on_suite(["bayes"], seeds=sorted({run.seed for run in peers.runs})) + peers
    table = runs.to_pandas()
    print(runs.medians(), runs.speedups("bayes"), sep="\n\n")
    print(table.groupby("method")["seconds"].agg(["count", "mean"]))


def options(arguments):
    """What the defaults gain over the kernel and the raw outputs of the talk."""
    methods = {
        "bayes": Bayes(),
        "product kernel": Bayes(kernel="product"),
        "no transform": Bayes(transform=False),
    }
    runs = on_suite(methods, budget=50, seeds=arguments.seeds or 3)
    finals = runs.to_pandas().pivot_table("final", ["problem", "seed"], "method")
    print(runs.medians(), runs.wins(), sep="\n\n")
    print(
        f"Of {len(finals)} runs, worse than the default:", finals.gt(finals["bayes"], axis=0).sum()
    )


def yields(arguments):
    problems, table = {"arylation": partial(arylation, arguments.data)}, {}
    for label, method, batch in (
        ("bayes", "bayes", None),
        ("bayes, batches of 5", "bayes", 5),
        ("Optuna TPE", bayes_peers.PEERS["Optuna TPE"], None),
        ("random", "random", None),
    ):
        runs = compare({label: method}, problems, 50, arguments.seeds or 30, batch=batch)
        counts = np.array([20, 25, 30, 40, 50])
        best = pd.DataFrame(
            [-curve.after(counts) for curve in runs.scores["arylation"].curves[label].values()],
            columns=counts,
        )
        table[label] = best.mean().map("{:.1f}".format) + best.sem().map(" ± {:.1f}".format)
    print(pd.DataFrame(table).T)


def speed(arguments):
    """Each optimizer gets the same random results, then makes suggestions of its own."""
    problem = thirds(10, 30, REPORTING[0])
    for known in (20, 100, 300):  # the first pays for the imports
        points = problem.space.layout.sample(known, np.random.default_rng(0))
        ours, theirs = _our_seconds(problem, points), bayes_peers.gp_seconds(problem, points)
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


def handover(arguments):
    """Speedups above 1 favour `bayes`. Each budget is a run of its own, as methods plan by it."""
    shared = {"seeds": arguments.seeds or 3, "tolerance": 1e-8, "workers": arguments.workers}
    for budget, rival, factories in HANDOVER:
        if arguments.budget in (None, budget):
            storage = arguments.folder and arguments.folder / f"{rival}-{budget}.jsonl"
            problems = by_seed(factories)
            runs = compare(["bayes", rival], problems, budget, storage=storage, **shared)
            table = runs.medians().assign(speedup=runs.speedups("bayes")[rival])
            print(f"{budget} evaluations", table, sep="\n", flush=True)


COMMANDS = {x.__name__: x for x in (record, suite, options, yields, speed, handover)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--budget", type=int)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--folder", type=Path, help="keeps the runs of handover, to resume them")
    parser.add_argument("--data", type=Path)
    pd.set_option("display.width", 200, "display.max_columns", 20, "display.precision", 3)
    arguments = parser.parse_args()
    COMMANDS[arguments.command](arguments)
