"""Every method and feature, through every interface, small and ten times as large.

    python -m benchmarks.overhead.everything [methods] [features] [tools] [--only TEXT]

Each cell is a fresh process: microseconds of CPU for each evaluation, and peak memory. A short
run comes first, so that imports are not counted. The objective costs next to nothing.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context

import numpy as np

import mixdice as md
from benchmarks.overhead import cpu_seconds


@dataclass(frozen=True)
class Size:
    kinds: str  # r for real, i for integer, c for categorical
    variables: int = 12
    levels: int = 5
    evaluations: int = 2000

    @property
    def names(self):
        return [f"{self.kinds[at % len(self.kinds)]}{at}" for at in range(self.variables)]

    def space(self):
        kinds = {
            "r": md.Real(0, self.levels - 1),
            "i": md.Integer(0, self.levels - 1),
            "c": md.Categorical(range(self.levels)),
        }
        return {name: kinds[name[0]] for name in self.names}

    def objective(self):
        """A rugged, coupled function, of one point or of a batch."""
        rng = np.random.default_rng(0)
        mixing = np.eye(self.variables) + rng.normal(
            0, 0.5 / self.variables**0.5, (self.variables,) * 2
        )
        centre = rng.uniform(0, 1, self.variables)

        def cost(params):
            unit = np.array([params.get(name, 0) for name in names], dtype=float).T / self.levels
            z = (unit - centre) @ mixing
            return (z**2 + 0.02 * np.sin(20 * z)).sum(axis=-1)

        names = self.names
        return cost

    def tenfold(self):
        return [replace(self, **{axis: 10 * getattr(self, axis)}) for axis in AXES]


AXES = ("variables", "levels", "evaluations")
MIXED, REAL, DISCRETE, SMALL = Size("ric"), Size("r"), Size("ic"), Size("ric", evaluations=100)


def scalar(size, **options):
    return md.minimize(size.objective(), size.space(), size.evaluations, seed=0, **options)


def ask_and_tell(size, **options):
    study, cost = (
        md.Study(size.space(), budget=size.evaluations, seed=0, **options),
        size.objective(),
    )
    for _ in range(size.evaluations):
        trial = study.ask()
        study.tell(trial, cost(trial.params))


def two_outputs(size, **options):
    cost = size.objective()
    objective = lambda params: {"value": cost(params), "other": params["r0"]}  # noqa: E731
    md.optimize(objective, size.space(), size.evaluations, seed=0, **options).pareto  # noqa: B018


def restricted(size, require=(), **variables):
    space = md.Space(size.space() | variables, require)
    md.minimize(size.objective(), space, size.evaluations, seed=0)


def stored(run, size, **options):
    with tempfile.TemporaryDirectory() as folder:
        run(size, storage=f"{folder}/run.db", **options)


def warm(size):
    scalar(size, initial=scalar(size, method="random").trials)


def optuna_peer(size, sampler, directions=1, storage=None, jobs=1):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    cost, names = size.objective(), size.names

    def objective(trial):
        suggest = {
            "r": lambda name: trial.suggest_float(name, 0, size.levels - 1),
            "i": lambda name: trial.suggest_int(name, 0, size.levels - 1),
            "c": lambda name: trial.suggest_categorical(name, range(size.levels)),
        }
        params = {name: suggest[name[0]](name) for name in names}
        return [cost(params), params[names[0]]][:directions]

    optuna.create_study(
        sampler=getattr(optuna.samplers, sampler)(seed=0),
        directions=["minimize"] * directions,
        storage=storage and f"sqlite:///{storage}",
    ).optimize(objective, size.evaluations, n_jobs=jobs)


def cmaes_peer(size):
    from cmaes import CMA, CatCMAwM

    cost, top = size.objective(), size.levels - 1
    reals, integers, categories = ([n for n in size.names if n[0] == kind] for kind in "ric")
    done = 0
    while done < size.evaluations:
        if size.kinds == "r":
            peer = CMA(
                np.full(len(reals), top / 2), top / 4, np.tile([0, top], (len(reals), 1)), seed=done
            )
            decode = lambda x: dict(zip(reals, x))  # noqa: E731
        else:
            spaces = (
                [[0, top]] * len(reals),
                [range(top + 1)] * len(integers),
                [top + 1] * len(categories),
            )
            peer = CatCMAwM(*(space or None for space in spaces), seed=done)

            def decode(point):
                values = [*(point.x if reals else ()), *point.z, *point.c.argmax(axis=1)]
                return dict(zip(reals + integers + categories, values))

        for _ in range(min(300, -(done - size.evaluations) // peer.population_size + 1)):
            points = [peer.ask() for _ in range(peer.population_size)]
            peer.tell([(point, cost(decode(point))) for point in points])
            done += len(points)


PEERS = {
    "Optuna random": (partial(optuna_peer, sampler="RandomSampler"), 500),
    "Optuna TPE": (partial(optuna_peer, sampler="TPESampler"), 100),
    "Optuna NSGA-II": (partial(optuna_peer, sampler="NSGAIISampler", directions=2), 500),
    "Optuna, SQLite": (partial(stored, optuna_peer, sampler="RandomSampler"), 40),
    "Optuna, 2 jobs": (partial(optuna_peer, sampler="RandomSampler", jobs=2), 500),
    "cmaes": (cmaes_peer, 2000),
}
METHODS = {
    "random": (MIXED, "Optuna random"),
    **dict.fromkeys(["cmaes", "pccmsaes"], (REAL, "cmaes")),
    **dict.fromkeys(["cmaes+umda", "pccmsaes+ea", "cmaes+cv-dice", "dice-cma"], (MIXED, "cmaes")),
    **dict.fromkeys(["dice", "cv-dice", "ueda", "mimic", "bmda", "edam"], (DISCRETE, "cmaes")),
    **dict.fromkeys(["umda", "ea", "anneal", "portfolio"], (DISCRETE, "cmaes")),
    "bayes": (SMALL, "Optuna TPE"),
}
FEATURES = {
    "auto": (scalar, "Optuna TPE"),
    "two objectives": (
        partial(two_outputs, objectives={"value": "min", "other": "min"}),
        "Optuna NSGA-II",
    ),
    "constraints": (partial(two_outputs, constraints={"other": (None, 1)}), "Optuna TPE"),
    "require": (partial(restricted, require=["r0 + r3 + i1 <= 3"]), "Optuna TPE"),
    "when": (partial(restricted, r3=md.Real(0, 4, when={"c2": [0, 1]})), "Optuna TPE"),
    "noisy": (partial(scalar, noisy=True), "Optuna TPE"),
    "initial": (warm, "Optuna TPE"),
    "study file": (partial(stored, scalar), "Optuna, SQLite"),
    "study file, ask and tell": (
        partial(stored, ask_and_tell, method="cmaes+umda"),
        "Optuna, SQLite",
    ),
    "2 workers": (partial(scalar, method="random", workers=2), "Optuna, 2 jobs"),
}


def measure(run, size):
    run(replace(size, evaluations=min(size.evaluations, 250 if size.evaluations > 1000 else 20)))
    micros = 1e6 * cpu_seconds(run, size) / size.evaluations
    return micros, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def cell(run, size):
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        try:
            return fresh.submit(measure, run, size).result()
        except md.InputError:
            return None


def row(label, runs, size, peer, peer_cells):
    """`runs` go at the usual size, and the first of them also at the three larger ones."""
    usual = [cell(run, size) for run in runs]
    large = [cell(runs[0], larger) for larger in size.tenfold()]
    run_peer, evaluations = PEERS[peer]
    if (peer, size) not in peer_cells:
        short = replace(size, evaluations=evaluations)
        peer_cells[peer, size] = [cell(run_peer, x)[0] for x in (short, short.tenfold()[0])]
    ratios = [
        f"{mine[0] / theirs:.2f}"
        for mine, theirs in zip((usual[0], large[0]), peer_cells[peer, size])
    ]
    times = ["refused" if result is None else f"{result[0]:.0f}" for result in usual + large]
    memory = max(result[1] for result in usual + large if result)
    print(
        "|", " | ".join([label, *times, f"{memory:.0f}", peer, ", ".join(ratios)]), "|", flush=True
    )


def header(*first):
    names = [
        *first,
        *(f"10× {axis}" for axis in AXES),
        "peak MB",
        "peer",
        "ours ÷ peer: usual, 10× variables",
    ]
    print("\n|", " | ".join(names), "|\n|" + " --- |" * len(names))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["methods", "features", "tools"])
    parser.add_argument("--only", nargs="*")
    arguments, peer_cells = parser.parse_args(), {}
    if "methods" in arguments.parts:
        header("method", "scalar", "vectorized", "ask and tell")
        for name in arguments.only or METHODS:
            interfaces = scalar, partial(scalar, vectorized=True), ask_and_tell
            row(name, [partial(run, method=name) for run in interfaces], *METHODS[name], peer_cells)
    if "features" in arguments.parts:
        header("feature", "usual")
        for name in arguments.only or FEATURES:
            row(name, [FEATURES[name][0]], MIXED, FEATURES[name][1], peer_cells)
    if "tools" in arguments.parts:
        for name in ("cli", "report", "adapters"):
            subprocess.run([sys.executable, "-m", f"benchmarks.overhead.{name}"], check=True)


if __name__ == "__main__":
    main()
