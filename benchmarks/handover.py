"""The rows of `auto` that lie between two methods: python -m benchmarks.handover"""

from functools import partial

import mixdice as md
from benchmarks.mixed_suite import mixint, thirds

MIXED = [
    *((mixint, *case) for case in [(6, 10), (8, 10), (15, 20), (21, 10)]),
    *((thirds, *case) for case in [(3, 12), (7, 21), (10, 12), (14, 30), (17, 12)]),
]


def show(methods, problems, budget, seeds):
    comparison = md.compare(methods, problems, budget, seeds, progress=False)
    print(f"\nMedians after {budget} evaluations\n{comparison.medians()}")


if __name__ == "__main__":
    fronts = {
        "bowls": lambda seed: md.problems.bowls(2, 2, 2, seed=seed),
        "ZDT1": lambda seed: md.problems.zdt(1, 3, 2, 2, seed=seed),
        "DTLZ2": lambda seed: md.problems.dtlz2(3, 2, 2, seed=seed),
    }
    show(["auto", "pareto"], fronts, 200, [6, 7])
    mixed = {f"{kind.__name__} f{f}, {d}": partial(kind, f, d) for kind, f, d in MIXED}
    show(["auto", "dice-cma"], mixed, 700, [6, 7, 8, 9])
