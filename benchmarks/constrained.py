"""`auto` on designs with measured constraints: python -m benchmarks.constrained"""

import numpy as np

from mixdice.comparison import compare
from mixdice.problems.engineering import cantilever, pressure_vessel, speed_reducer

BUDGET, SEEDS, NEAR = 10_000, 11, 0.005

if __name__ == "__main__":
    for problem in (pressure_vessel(), speed_reducer(), cantilever()):
        comparison = compare(["auto"], [problem], BUDGET, SEEDS, tolerance=1e-6 * problem.optimum)
        curves = comparison.scores[problem.name].curves["auto"].values()
        excess = [curve.final / problem.optimum for curve in curves]
        needed = np.median([curve.reaches(NEAR * problem.optimum) for curve in curves])
        print(
            f"{problem.name}: best feasible value above the best known by {np.median(excess):.4%} "
            f"(median) and {max(excess):.4%} (worst); within {NEAR:.1%} after {needed:.0f} (median)"
        )
