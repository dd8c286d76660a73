"""What the DICE family finds with the paper's settings and its 20,200 evaluations.

python -m benchmarks.dice_quality {max-sat,qubo,annealing,repair} [--storage runs.jsonl]
"""

import argparse
from functools import partial

import mixdice as md
from mixdice.methods import CVDICE, DICE
from mixdice.models.repair import REPAIRS
from mixdice.problems import DICE_DOMAINS

BUDGET = 20_200
FIRST_SEED = 6  # earlier instances were seen during development


def measure(methods, domains, sizes, runs, budget=BUDGET, storage=None, repeats=True):
    problems = {f"{name}-{d}": partial(DICE_DOMAINS[name], d) for name in domains for d in sizes}
    seeds = range(FIRST_SEED, FIRST_SEED + runs)
    storage = storage and f"{storage}.{budget}.{repeats}"  # a file holds one setting
    return md.compare(methods, problems, budget, seeds, storage=storage, repeats=repeats)


def show(comparison):
    table = comparison.table()
    table["µs"] = table["overhead"] * 1e6
    print(table[["problem", "method", "runs", "mean", "se", "µs"]].round(2).to_string(index=False))


def max_sat(storage):
    """Table 2 has 236.24 for DICE, as the mean over all sizes."""
    for repeats in (True, False):
        runs = measure(
            ["dice"],
            ["max-sat"],
            range(10, 101, 10),
            40 if repeats else 10,
            BUDGET,
            storage,
            repeats,
        ).to_pandas()
        means = runs.groupby("seed")["value"].mean()
        print(f"{repeats=}: {means.mean():.2f} ± {means.sem():.2f} in {len(runs)} runs")


def qubo(storage):
    methods = ["dice", "cv-dice", "ueda", "mimic", "bmda", "edam"]
    show(measure(methods, ["multary-qubo"], [100], 10, storage=storage))
    print("Known points answered from the history:")
    show(measure(["dice", "ueda", "mimic"], ["multary-qubo"], [100], 10, BUDGET, storage, False))


def annealing(storage):
    domains = ["multary-qubo", "max-sat", "graph-colouring", "nominal-nk2"]
    show(measure(["dice"], domains, [100], 5, storage=storage))
    print("With a fifth of the evaluations:")
    show(measure(["anneal"], domains, [100], 5, 4000, storage))


def repair(storage):
    domains = ["multary-qubo", "max-sat", "nominal-nk2", "graph-colouring"]
    show(measure({x: DICE(repair=x) for x in REPAIRS}, domains, [50], 10, storage=storage))
    categorical = {f"cv-dice {x}": CVDICE(repair=x) for x in REPAIRS}
    categorical["cv-dice poisson"] = CVDICE(sampling="poisson")
    show(measure(categorical, ["nominal-nk3", "graph-colouring"], [50], 10, storage=storage))


if __name__ == "__main__":
    parts = {"max-sat": max_sat, "qubo": qubo, "annealing": annealing, "repair": repair}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--storage", help="keeps finished runs, so that the part can be resumed")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.storage)
