"""The discrete track: python -m benchmarks.discrete PART --data FOLDER

Runs are kept in --runs, so an interrupted part goes on where it was. Delete that file after
changing a method.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import mixdice as md
from benchmarks.discrete_peers import PEERS, RECORDED
from benchmarks.discrete_suite import BUDGET, TOLERANCE, by_seed, pbo, suite
from benchmarks.parallel import in_flight
from mixdice.methods import Portfolio
from mixdice.problems import combinatorial

# Ablations and parallel runs take these problems, which between them need every member.
FEW = ("linear-250", "leading-ones-100", "neutrality-150", "ruggedness-100", "ising-torus-144")
FEW += ("independent-set-100", "trap-100", "nk-100", "bqp100-1", "bqp250-1")
INGREDIENTS = ("anneal", "tabu", "restart", "model", "survey", "mixing")


def run(methods, problems, options, budget=BUDGET):
    storage = options.runs.with_suffix(f".{budget}.jsonl")
    extra = {"tolerance": TOLERANCE, "storage": storage, "workers": options.workers}
    return md.compare(methods, problems, budget, options.seeds, **extra)


def recorded(problems):
    peers = md.Comparison.load(*(RECORDED / f"discrete-{peer}.jsonl" for peer in PEERS))
    return peers.select(problems=problems)


def report(problems, options):
    """Speed-ups over the peers, final values, and the method's own time."""
    ours = run(["auto"], problems, options)
    both = recorded(problems) + ours
    seconds = ours.table().set_index("problem")["overhead"].rename("µs") * 1e6
    print(both.speedups("auto").join(seconds).round(2).to_string())
    print(both.medians().to_string(float_format="{:.5g}".format))
    spent = np.sum([(x.seconds, x.evaluations) for x in ours.runs], axis=0)
    print(f"own time: {spent[0] / spent[1] * 1e6:.0f} µs an evaluation")
    if options.plot:
        both.plot_convergence().savefig(options.plot, dpi=60)


def against_best_peer(methods, problems, options):
    problems = {name: problems[name] for name in FEW if name in problems}
    ours, peers = run(methods, problems, options), recorded(problems)
    speedups = {x: (peers + ours.select(x)).speedups(x)["best peer"] for x in methods}
    print(pd.DataFrame(speedups).round(2).to_string())


def ingredients(problems, options):
    """Speed-ups over the best peer with one ingredient left out, and of annealing alone."""
    methods = {f"no {name}": Portfolio(without=[name]) for name in INGREDIENTS}
    against_best_peer({"auto": "auto", **methods, "anneal": "anneal"}, problems, options)


def parallel(problems, options):
    """Speed-ups over the best peer, one at a time and with 16 in flight."""
    against_best_peer({"auto": "auto", "16 in flight": in_flight}, problems, options)


def small(problems, options):
    """Our place among the five at small budgets, by the median; 1 is the best.

    Annealing is our own, since the recorded one is tuned to cool over 20,000 evaluations.
    """
    peers, places = recorded(problems), {}
    for budget in (300, 1000):
        ours = run(["auto", "anneal"], problems, options, budget)
        for name in problems:
            medians = _losses_after(budget, ours.scores[name], options.seeds)
            medians |= _losses_after(budget, peers.scores[name], options.seeds)
            del medians["annealing"]
            ahead = [method for method, loss in medians.items() if loss < medians["auto"] - 1e-9]
            places.setdefault(budget, {})[name] = f"{1 + len(ahead)} {' '.join(ahead)}"
    print(pd.DataFrame(places).to_string())


def speed(problems, options):
    """The method's own time in long runs, after a short one that loads the compiled code."""
    cases = [
        (pbo(1, 30, 6), 100_000),
        (combinatorial.max_sat(30, 6), 100_000),
        (combinatorial.nominal_nk(30, 6), 100_000),
        (combinatorial.max_sat(1000, 6), BUDGET),
    ]
    md.compare(["auto"], [cases[2][0]], 2000, 1)
    for problem, budget in cases:
        (one,) = md.compare(["auto"], [problem], budget, 1).runs
        print(f"{problem.name}, {one.evaluations}: {one.seconds / one.evaluations * 1e6:.0f} µs")


def _losses_after(budget, scores, seeds):
    return {
        method: np.median([curves[seed].after(budget) for seed in range(seeds)])
        for method, curves in scores.curves.items()
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (report, ingredients, parallel, small, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", help="the folder with the bqp and uf100 files")
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--runs", type=Path, default=Path("discrete-runs"))
    parser.add_argument("--plot", type=Path, help="where to save the report's curves")
    arguments = parser.parse_args()
    parts[arguments.part](by_seed(suite(arguments.data)), arguments)
