"""How near the report comes to known importances, and its time and size.

python -m benchmarks.overhead.report [accuracy|speed]
"""

import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

import mixdice as md
from mixdice.report.influence import influence


def ishigami(rng):
    """Ishigami and Homma (1990), with a = 7 and b = 0.1."""

    def f(p):
        x, y, z = p["x"].T
        return np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2

    variances = {(0,): (1 + np.pi**4 / 50) ** 2 / 2, (1,): 49 / 8, (0, 2): 0.08 * np.pi**8 / 225}
    return f, {"x": md.Real(-np.pi, np.pi, size=3)}, variances


def bowl(rng, size=10):
    weights, centre = rng.permutation(np.arange(size)) ** 2.0, rng.uniform(-0.6, 0.6, size)
    variances = {(i,): x for i, x in enumerate(weights**2 * (4 / 45 + 4 * centre**2 / 3))}
    return lambda p: (p["x"] - centre) ** 2 @ weights, {"x": md.Real(-1, 1, size=size)}, variances


def coupled(rng, size=10):
    """A bowl in which three pairs are coupled."""
    pairs, centre = np.sort(rng.permutation(size)[:6].reshape(3, 2)), rng.uniform(-0.6, 0.6, size)
    matrix = np.eye(size)
    matrix[tuple(pairs.T)] = matrix[tuple(pairs.T[::-1])] = 0.8
    variances = {(i,): 4 / 45 + 4 * x**2 / 3 for i, x in enumerate(matrix @ centre)}
    variances |= {tuple(pair): 1.6**2 / 9 for pair in pairs.tolist()}

    def f(p):
        return ((p["x"] - centre) @ matrix * (p["x"] - centre)).sum(axis=1)

    return f, {"x": md.Real(-1, 1, size=size)}, variances


def spins(rng, size=40):
    """Bits with fields, and couplings along a hidden chain."""
    fields, couplings = rng.normal(size=size), rng.choice([-1.0, 1.0], size - 1)
    chain = rng.permutation(size)
    pairs = np.sort(np.c_[chain[:-1], chain[1:]])

    def f(p):
        signs = 2.0 * p["x"] - 1
        return signs @ fields + signs[:, pairs].prod(axis=2) @ couplings

    variances = {(i,): x**2 for i, x in enumerate(fields)}
    return f, {"x": md.Binary(size=size)}, variances | dict.fromkeys(map(tuple, pairs.tolist()), 1)


def labels(rng):
    """94 labels, a table of two categories, a real and an idle integer."""
    many, table = rng.normal(size=94), rng.normal(size=(4, 4))
    rows, columns = table.mean(axis=1), table.mean(axis=0)
    space = {name: md.Categorical(range(n)) for name, n in (("e", 94), ("a", 4), ("b", 4))}
    space |= {"x": md.Real(0, 1), "idle": md.Integer(0, 20)}
    variances = {(0,): many.var(), (1,): rows.var(), (2,): columns.var(), (3,): 9 / 12}
    variances[1, 2] = (table - rows[:, None] - columns).var()
    return lambda p: many[p["e"]] + table[p["a"], p["b"]] + 3 * p["x"], space, variances


def errors(found, variances):
    """The largest error in a variable's share; true pairs found; false pairs."""
    truth = np.zeros(len(found.total))
    for columns, variance in variances.items():
        truth[list(columns)] += variance / sum(variances.values())
    pairs = {columns for columns in variances if len(columns) == 2}
    worst = max(abs(share - truth[column]) for column, share in found.total.items())
    return worst, len(pairs & found.pairs.keys()), len(pairs), len(found.pairs.keys() - pairs)


def accuracy(seeds=range(6, 11)):
    print("| function | method | trials | answered | largest error | pairs found | false pairs |")
    runs = [("random", 30), ("random", 200), ("random", 2000), ("auto", 60), ("auto", 2000)]
    for make, (method, budget) in product([ishigami, bowl, coupled, spins, labels], runs):
        answers = []
        for seed in seeds:
            f, space, variances = make(np.random.default_rng(seed))
            found = influence(
                md.minimize(f, space, budget, method=method, seed=seed, vectorized=True)
            )
            if not found.doubt:
                answers.append(errors(found, variances))
        cells = "| | |"
        if answers:
            worst, hits, pairs, false = np.transpose(answers)
            cells = f"{np.median(worst):.1%} ({worst.max():.1%}) | "
            cells += f"{hits.sum():.0f} of {pairs.sum():.0f} | {false.sum():.0f} |"
        print(f"| {make.__name__} | {method} | {budget} | {len(answers)} | {cells}", flush=True)


def speed(folder):
    print("| variables | trials | objectives | CPU s | kB |")
    for size, budget, count in [
        (3, 20, 1),
        (200, 20, 1),
        (3, 100_000, 1),
        (200, 100_000, 1),
        (200, 100_000, 3),
    ]:
        rng = np.random.default_rng(0)
        parts = {f"cost {at}": (coupled if size > 3 else bowl)(rng, size) for at in range(count)}
        result = md.optimize(
            lambda p, parts=parts: {name: f(p) for name, (f, _, _) in parts.items()},
            parts["cost 0"][1],
            budget,
            dict.fromkeys(parts, "min"),
            method="random",
            seed=0,
            vectorized=True,
        )
        start = time.process_time()
        path = md.write_report(result, Path(folder, f"{size}-{budget}-{count}.html"))
        seconds, size_kb = time.process_time() - start, path.stat().st_size / 1000
        print(f"| {size} | {budget:,} | {count} | {seconds:.1f} | {size_kb:.0f} |", flush=True)


if __name__ == "__main__":
    if "speed" not in sys.argv:
        accuracy()
    if "accuracy" not in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            speed(folder)
