"""Where `auto` should change method: python -m benchmarks.tracks.handover --help"""

from functools import partial

from benchmarks.instances import by_seed
from benchmarks.runner import main, show
from benchmarks.suites.mixed import mixint, thirds
from mixdice.problems import bowls, dtlz2, graph_colouring, multary_qubo, quadratic_knapsack, zdt

MIXED = [
    *(partial(mixint, *x) for x in ((3, 5), (7, 10), (8, 20), (14, 40), (8, 80))),
    *(partial(thirds, *x) for x in ((10, 6), (15, 12), (6, 21))),
]
DISCRETE = [
    *(partial(multary_qubo, size) for size in (12, 30)),
    *(partial(quadratic_knapsack, size) for size in (30, 100)),
    partial(graph_colouring, 40),
]


def bayes(runner):
    """Speed-ups of `bayes` over the methods for larger budgets; above 1 it is sooner.

    Each budget is a run of its own, since methods plan by it.
    """
    for budget, seeds, rival, factories in (
        (100, 3, "dice-cma", MIXED),
        (100, 3, "portfolio", DISCRETE),
        (300, 1, "dice-cma", MIXED),
        (300, 1, "portfolio", DISCRETE),
        (1000, 1, "dice-cma", [MIXED[3], MIXED[6]]),
    ):
        if problems := runner.chosen(by_seed(factories)):
            methods = ["bayes", rival]
            runs = runner.run(methods, problems, range(seeds), budget=budget, tolerance=1e-8)
            table = runs.medians().assign(speedup=runs.speedups("bayes")[rival])
            show(f"{budget} evaluations", table)


def fronts(runner):
    """`auto` beside `pareto`, with several objectives and 200 evaluations."""
    problems = {
        "bowls": lambda seed: bowls(2, 2, 2, seed=seed),
        "ZDT1": lambda seed: zdt(1, 3, 2, 2, seed=seed),
        "DTLZ2": lambda seed: dtlz2(3, 2, 2, seed=seed),
    }
    runs = runner.run(["auto", "pareto"], problems, range(6, 8), budget=200)
    show("Median hypervolume", runs.medians())


def opening(runner):
    """`auto`, which opens with `bayes`, beside `dice-cma` alone, with 700 evaluations."""
    problems = [
        *(partial(mixint, *x) for x in ((6, 10), (8, 10), (15, 20), (21, 10))),
        *(partial(thirds, *x) for x in ((3, 12), (7, 21), (10, 12), (14, 30), (17, 12))),
    ]
    runs = runner.run(["auto", "dice-cma"], problems, range(6, 10), budget=700)
    show("Median regret", runs.medians())


if __name__ == "__main__":
    main("handover", (bayes, fronts, opening))
