"""`auto` on mixed spaces, with 5,000 evaluations: python -m benchmarks.tracks.mixed --help"""

import mixdice as md
from benchmarks.instances import by_seed
from benchmarks.peers.mixed import PEERS
from benchmarks.runner import RECORDED, main, show_long_runs
from benchmarks.suites import mixed as suite

MIXED, COUPLED = by_seed(suite.MIXED), by_seed(suite.COUPLED)


def report(runner):
    """Speed-ups over the recorded peers, final values and CPU time."""
    runner.report("auto", MIXED, md.Comparison.plot_runtimes)


def variants(runner):
    """The named variants beside `dice-cma`, seed by seed."""
    runner.compare_variants("dice-cma", MIXED)


def coupled(runner):
    """The same, where the best reals depend on the categories."""
    runner.compare_variants("dice-cma", COUPLED)


def speed(runner):
    """CPU time at large budgets and sizes."""
    cases = [(make(15, 30, 6), 100_000) for make in (suite.continuous, suite.thirds)]
    cases += [(problem, 5000) for problem, _ in cases]
    show_long_runs([*cases, (md.problems.sphere(334, 333, 333, levels=5), 20_000)])


def record(runner):
    """Runs the named peers again, and replaces their recorded runs."""
    new = runner.run({name: PEERS[name] for name in runner.options.names}, MIXED | COUPLED)
    draft = RECORDED / "mixed.new"
    (md.Comparison.load(RECORDED / "mixed.jsonl") + new).save(draft, resolution=0.02)
    draft.replace(RECORDED / "mixed.jsonl")


if __name__ == "__main__":
    parts = report, variants, coupled, speed, record
    main("mixed", parts, budget=5000, tolerance=1e-8, seeds=range(11))
