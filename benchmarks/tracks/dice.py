"""The DICE family with the paper's settings: python -m benchmarks.tracks.dice --help"""

from functools import partial

import mixdice as md
from benchmarks.instances import REPORTING
from benchmarks.runner import main, show
from benchmarks.suites.discrete import QUBO_OPTIMA
from mixdice.methods import CVDICE, DICE
from mixdice.problems import DICE_DOMAINS, read_cnf, read_qubo

BUDGET = 20_200
REPAIRS = ("clip", "shift", "nearest", "weighted")


def measure(runner, methods, domains, sizes, runs, repeats=True, **settings):
    problems = {f"{name}-{d}": partial(DICE_DOMAINS[name], d) for name in domains for d in sizes}
    seeds = range(REPORTING.start, REPORTING.start + runs)
    return runner.run(methods, problems, seeds, repeats=repeats, **settings)


def show_means(title, comparison):
    table = comparison.table().set_index(["problem", "method"])
    show(title, table[["runs", "mean", "se"]].assign(µs=table["overhead"] * 1e6).round(2))


def max_sat(runner):
    """DICE's mean over all sizes, for which the paper's Table 2 has 236.24."""
    for repeats, count in ((True, 40), (False, 10)):
        runs = measure(runner, ["dice"], ["max-sat"], range(10, 101, 10), count, repeats)
        means = runs.to_pandas().groupby("seed")["value"].mean()
        print(f"{repeats=}: {means.mean():.2f} ± {means.sem():.2f} in {len(runs.runs)} runs")


def qubo(runner):
    """DICE beside the paper's rivals on multary QUBO."""
    run = partial(measure, runner, domains=["multary-qubo"], sizes=[100], runs=10)
    show_means("The paper's counting", run(["dice", "cv-dice", "ueda", "mimic", "bmda", "edam"]))
    show_means("The default counting", run(["dice", "ueda", "mimic"], repeats=False))


def annealing(runner):
    """DICE beside annealing, which gets a fifth of the evaluations."""
    domains = ["multary-qubo", "max-sat", "graph-colouring", "nominal-nk2"]
    show_means("DICE", measure(runner, ["dice"], domains, [100], 5))
    show_means("Annealing", measure(runner, ["anneal"], domains, [100], 5, budget=4000))


def repair(runner):
    """The ways to repair a correlation matrix."""
    methods = {x: DICE(repair=x) for x in REPAIRS}
    domains = ["multary-qubo", "max-sat", "nominal-nk2", "graph-colouring"]
    show_means("DICE", measure(runner, methods, domains, [50], 10))
    methods = {f"cv-dice {x}": CVDICE(repair=x) for x in REPAIRS}
    methods["cv-dice poisson"] = CVDICE(sampling="poisson")
    show_means("CV-DICE", measure(runner, methods, ["nominal-nk3", "graph-colouring"], [50], 10))


def files(runner):
    """The gap of every method, or those named, on the bqp and satisfiable uf files in --data."""
    folder = runner.options.data
    problems = {x: read_qubo(folder / f"{x}.sparse", best) for x, best in QUBO_OPTIMA.items()}
    problems |= {x.stem: read_cnf(x, satisfiable=True) for x in sorted(folder.glob("uf*.cnf"))}
    # A Gaussian process is not meant for this many evaluations.
    names = runner.options.names or [name for name in md.methods.NAMES if name != "bayes"]
    methods = [name for name in names if _takes(name, problems["bqp100-1"])]
    runs = runner.run(methods, problems, range(3), tolerance=0).to_pandas()
    show("Mean gap", runs.pivot_table("final", "method", "problem", "mean", sort=False).round(1))


def _takes(method, problem):
    try:
        md.Study(problem.space, method=method, budget=BUDGET)
    except md.InputError as refusal:
        print(refusal)
        return False
    return True


if __name__ == "__main__":
    main("dice", (max_sat, qubo, annealing, repair, files), budget=BUDGET)
