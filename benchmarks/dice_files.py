"""Every method's gap to the known optimum of OR-Library (J. E. Beasley) and SATLIB files.

python -m benchmarks.dice_files FOLDER, which holds bqp*.sparse and satisfiable uf*.cnf files.
"""

import argparse
from pathlib import Path

import mixdice as md
from mixdice.problems import read_cnf, read_qubo

BUDGET = 20_200
QUBO_OPTIMA = {"bqp100-1": -7970, "bqp250-1": -45607}
# A Gaussian process is not meant for this many evaluations.
TOO_SLOW = {"bayes"}


def takes(method, problem):
    try:
        md.Study(problem.space, method=method, budget=BUDGET)
    except md.InputError as refusal:
        print(refusal)
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--storage", help="keeps finished runs, so that the script can be resumed")
    arguments = parser.parse_args()

    folder = arguments.folder
    problems = [read_qubo(folder / f"{name}.sparse", best) for name, best in QUBO_OPTIMA.items()]
    problems += [read_cnf(path, satisfiable=True) for path in sorted(folder.glob("uf*.cnf"))]
    names = arguments.methods or [name for name in md.methods.NAMES if name not in TOO_SLOW]
    methods = [name for name in names if takes(name, problems[0])]
    comparison = md.compare(
        methods, problems, BUDGET, arguments.seeds, tolerance=0, storage=arguments.storage
    )
    gaps = comparison.to_pandas().pivot_table("final", "method", "problem", "mean", sort=False)
    print(gaps.round(1).to_string())


if __name__ == "__main__":
    main()
