"""`pareto` beside NSGA-II and COMOCatCMAwM: python -m benchmarks.tracks.pareto --help"""

import msgspec

import mixdice as md
from benchmarks.instances import REPORTING
from benchmarks.peers.pareto import como, nsga2
from benchmarks.runner import main, microseconds, show
from benchmarks.suites.pareto import CONSTRAINED, THREE, TWO

BUDGET = 5000
PROBLEMS = TWO + THREE + CONSTRAINED


def report(runner):
    """Hypervolume and CPU time beside the peers, which are run too."""
    runs = runner.run({"NSGA-II": nsga2}, PROBLEMS)
    if runner.chosen(TWO):
        runs += runner.run({"COMO": como}, TWO)
    for budget in (BUDGET, BUDGET // 2):
        ours = runner.run({f"pareto {budget}": "pareto"}, PROBLEMS, budget=budget).runs
        # Filed under the peers' budget, so that all share one scale.
        runs += md.Comparison(msgspec.structs.replace(run, budget=BUDGET) for run in ours)
    show("Median hypervolume", runs.medians().round(4))
    show("Median CPU µs for each evaluation", microseconds(runs).round())


if __name__ == "__main__":
    main("pareto", [report], budget=BUDGET, seeds=REPORTING)
