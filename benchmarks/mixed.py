"""The mixed track: `auto` against recorded peers.

python -m benchmarks.mixed record PEER    run a peer again (needs its library)
python -m benchmarks.mixed peers          speed-ups and final values at 5,000 evaluations
python -m benchmarks.mixed budgets        speed-ups of dice-cma at 300 and 1,000
python -m benchmarks.mixed ingredients    without the surrogate, and without local search
python -m benchmarks.mixed parallel       with 16 evaluations in flight
python -m benchmarks.mixed overhead       CPU time at large budgets and sizes
"""

import argparse
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

import mixdice as md
from benchmarks import mixed_suite as suite
from benchmarks.mixed_peers import PEERS
from benchmarks.parallel import in_flight
from mixdice.comparison import Comparison, compare
from mixdice.methods.dice_cma import DiceCMA

BUDGET, TOLERANCE = 5000, 1e-8
RECORDED = Path(__file__).parent / "recorded" / "mixed.jsonl"
MIXED = suite.by_seed(suite.MIXED)
COUPLED = suite.by_seed(suite.COUPLED)


def run(options, methods, problems, budget=BUDGET):
    storage = options.folder and options.folder / f"mixed-{budget}.jsonl"
    settings = {"tolerance": TOLERANCE, "storage": storage, "workers": options.workers}
    return compare(methods, problems, budget, options.seeds, **settings)


def recorded(problems, budget=BUDGET):
    """The peers' runs, up to a budget."""

    def cut(whole):
        kept = np.searchsorted(whole.at, budget, "right")
        return msgspec.structs.replace(
            whole, budget=budget, at=whole.at[:kept], values=whole.values[:kept]
        )

    return Comparison(map(cut, Comparison.load(RECORDED).select(problems=problems).runs))


def show(title, table):
    print(f"\n{title}\n{table.to_string(float_format='{:.3g}'.format)}")


def mean_speedups(comparison, peers, label):
    return (peers + comparison.select(label)).speedups(label).iloc[-1]


def record(options):
    kept = [x for x in Comparison.load(RECORDED).runs if x.method != options.peer]
    new = run(options, {options.peer: PEERS[options.peer]}, MIXED | COUPLED)
    draft = RECORDED.with_suffix(".new")
    (Comparison(kept) + new).save(draft, resolution=0.02)
    draft.replace(RECORDED)


def peers(options):
    for problems in (COUPLED, MIXED):
        comparison = run(options, ["auto"], problems) + recorded(problems)
        show("Speed-up", comparison.speedups("auto"))
        show("Median regret", comparison.medians())
    overhead = comparison.table().groupby("method")["overhead"].agg(["mean", "max"])
    show("CPU time of a problem's runs, µs an evaluation", 1e6 * overhead)
    if options.plot:
        comparison.plot_runtimes().savefig(options.plot, dpi=90)


def budgets(options):
    rows = {}
    for budget in (300, 1000):
        ours = run(options, ["dice-cma"], MIXED, budget)
        rows[budget] = mean_speedups(ours, recorded(MIXED, budget), "dice-cma")
    show("Speed-up", pd.DataFrame(rows).T)


def ingredients(options):
    methods = {
        "auto": "auto",
        "no local search": DiceCMA(local_search=False),
        "no surrogate": DiceCMA(surrogate=False),
        "neither": DiceCMA(surrogate=False, local_search=False),
    }
    comparison, others = run(options, methods, MIXED | COUPLED), recorded(MIXED)
    rows = {label: mean_speedups(comparison, others, label) for label in methods}
    show("Speed-up", pd.DataFrame(rows).T)
    show("Median regret", comparison.select(problems=COUPLED).medians())


def parallel(options):
    comparison = run(options, {"auto": "auto", "in flight": in_flight}, MIXED)
    rows = {x: mean_speedups(comparison, recorded(MIXED), x) for x in comparison.methods}
    rows["evaluations, in flight over sequential"] = rows["auto"] / rows["in flight"]
    show("Speed-up", pd.DataFrame(rows).T)


def overhead(options):
    cases = [
        (suite.continuous(15, 30, 6), 100_000),
        (suite.thirds(15, 30, 6), 100_000),
        (md.problems.sphere(334, 333, 333, levels=5), 20_000),
    ]
    for problem, budget in cases:
        (result,) = compare(["auto"], [problem], budget, 1).runs
        micros = 1e6 * result.seconds / result.evaluations
        first, last = (problem.regret(result.values[at]) for at in (0, -1))
        print(f"{problem.name}, {budget:,}: {micros:.0f} µs, regret {first:.4g} to {last:.4g}")


if __name__ == "__main__":
    parts = {x.__name__: x for x in (record, peers, budgets, ingredients, parallel, overhead)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=parts, default="peers")
    parser.add_argument("peer", nargs="?", choices=PEERS, default="pycma")
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--folder", type=Path, help="keeps finished runs, to resume from")
    parser.add_argument("--plot", type=Path, help="a PNG of the share of targets reached")
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
