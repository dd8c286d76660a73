"""The CPU time, memory and import time of the DICE family, each beside its yardstick.

python -m benchmarks.overhead.dice [eigh] [mlrose] [memory] [imports]; mlrose needs mlrose-ky.
"""

import resource
import subprocess
import sys
import time
from functools import partial

import numpy as np

import mixdice as md
from benchmarks.overhead import asked_for, cpu_seconds
from mixdice.problems import max_sat, multary_qubo, nominal_nk

BUDGET = 20_200


def run(problem, method, budget=BUDGET, seed=0, **options):
    options = {"vectorized": True, "repeats": True, "progress": False} | options
    return md.maximize(problem, problem.space, budget, method=method, seed=seed, **options)


def eigh():
    """A whole run, objective included, over 100 calls of numpy's eigh; instances 6 to 10."""
    for method, side in (("dice", 100), ("cv-dice", 400)):
        matrix = np.corrcoef(np.random.default_rng(0).normal(size=(side, 2 * side)))
        run(multary_qubo(100), method, budget=600)  # imports
        for factory in (multary_qubo, nominal_nk):
            ratios = {True: [], False: []}
            for seed in range(6, 11):
                yardstick = cpu_seconds(partial(_decompose, matrix))
                for repeats, found in ratios.items():
                    work = partial(run, factory(100, seed), method, seed=seed, repeats=repeats)
                    found.append(cpu_seconds(work) / yardstick)
            for repeats, found in ratios.items():
                print(
                    f"{method} on {factory.__name__}, {repeats=}: {np.median(found):.2f} "
                    f"({min(found):.2f} to {max(found):.2f}) times {yardstick:.3f} s"
                )


def _decompose(matrix):
    for _ in range(100):
        np.linalg.eigh(matrix)


def mlrose():
    """MIMIC's own time for an evaluation, the objective's taken off, at population 200."""
    for problem in (max_sat(100, 6), multary_qubo(100, 6)):
        run(problem, "mimic", budget=400)
        theirs = {fast: _mlrose_seconds(problem, fast) for fast in (False, True)}
        print(
            f"{problem.name}: mlrose-ky {theirs[False] * 1e6:.0f} µs, fast {theirs[True] * 1e6:.0f}"
        )
        for vectorized in (False, True):
            objective = Timed(problem)
            options = {"method": "mimic", "repeats": True, "vectorized": vectorized, "seed": 0}
            total = cpu_seconds(partial(md.maximize, objective, problem.space, BUDGET, **options))
            ours = (total - objective.seconds) / BUDGET
            ratios = f"{theirs[False] / ours:.0f} and {theirs[True] / ours:.1f} times as fast"
            print(f"  mixdice, {vectorized=}: {ours * 1e6:.1f} µs, {ratios}")


class Timed:
    def __init__(self, problem):
        self.problem, self.seconds = problem, 0.0

    def __call__(self, params):
        start = time.process_time()
        value = self.problem(params)
        self.seconds += time.process_time() - start
        return value


def _mlrose_seconds(problem, fast):
    import mlrose_ky

    objective = Timed(problem)
    fitness = mlrose_ky.CustomFitness(lambda x: objective({"x": x.astype(int)}))
    peer = mlrose_ky.DiscreteOpt(100, fitness, max_val=int(problem.space.layout.levels[0]))
    peer.set_mimic_fast_mode(fast)
    generations = 100 if fast else 2
    work = partial(mlrose_ky.mimic, peer, 200, 0.5, generations, max_iters=generations)
    # Its first population comes from no model, and would flatter so short a run.
    return (cpu_seconds(work) - objective.seconds) / (200 * generations)


def memory():
    problem = multary_qubo(1000, 6)
    seconds = cpu_seconds(lambda: run(problem, "dice", repeats=False).model)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in KiB
    print(f"dice at d = 1,000, and reading its model: {seconds:.0f} s, at most {peak:.0f} MiB")


def imports():
    """The least CPU time of five fresh interpreters."""
    statements = ("import numpy", "import mixdice", "import mixdice; mixdice.maximize")
    for statement in (*statements, "import mixdice; mixdice.maximize; mixdice.methods.DICE"):
        code = f"import time; t = time.process_time(); {statement}; print(time.process_time() - t)"
        seconds = min(
            float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5)
        )
        print(f"{statement}: {seconds * 1e3:.0f} ms")


if __name__ == "__main__":
    for part in asked_for(memory, imports, eigh, mlrose):
        part()
