"""Records the peers of the discrete track: python -m benchmarks.discrete_peers --data FOLDER

Each peer gives, for each seed, the gains of its evaluations in order. A gain is the objective's
value, negated if it is to be minimized. Every call counts, also one that repeats a point. Runs of
the two simple peers advance side by side, which only saves time. An interrupted recording goes on.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.discrete_suite import BUDGET, REPORTING, TUNING, suite

RECORDED = Path(__file__).parent / "recorded"
PEERS = ("annealing", "ea", "gomea", "pymoo")
COOLING = 10  # the first temperature over the last


def gain_function(problem):
    """From an array of levels, one point a row, to gains."""
    sign = 1 if "max" in problem.objectives.values() else -1
    return lambda points: sign * problem.function(problem.space.decode_arrays(points))


def annealing(problem, budget, seeds, temperature):
    """Metropolis moves of one variable, in sweeps, cooling geometrically from `temperature`."""
    gain, levels = gain_function(problem), problem.space.layout.levels
    rng, runs = np.random.default_rng(seeds), np.arange(len(seeds))
    points = rng.integers(levels, size=(len(runs), len(levels)))
    current = gain(points)
    gains = [current]
    sweep = np.argsort(rng.random(points.shape), axis=1)
    for step in range(1, budget):
        columns, moved = sweep[:, step % len(levels)], points.copy()
        moved[runs, columns] += rng.integers(1, levels[columns])
        moved[runs, columns] %= levels[columns]
        gains.append(gain(moved))
        slack = temperature * COOLING ** (-step / budget) * rng.exponential(size=len(runs))
        accepted = gains[-1] >= current - slack
        points[accepted], current = moved[accepted], np.where(accepted, gains[-1], current)
    return np.transpose(gains)


def tune_annealing(problem, budget, runs=3):
    """The best of 24 first temperatures, a factor of 1.6 apart, for this very problem."""
    layout = problem.space.layout
    spread = gain_function(problem)(layout.sample(200, np.random.default_rng(0))).std()
    temperatures = spread * 1.6 ** np.arange(-21.0, 3)
    seeds = range(runs * len(temperatures))
    best = np.maximum.accumulate(annealing(problem, budget, seeds, temperatures.repeat(runs)), 1)
    final, average = (x.reshape(-1, runs).mean(axis=1) for x in (best[:, -1], best.mean(axis=1)))
    # Neighbouring temperatures vote too, or the luckiest would win. Ties go to the fastest.
    smooth = np.convolve(np.pad(final, 1, mode="edge"), [1, 2, 1], mode="valid")
    return float(temperatures[np.lexsort((average, smooth.round(9)))[-1]])


def one_plus_one(problem, budget, seeds):
    """The (1+1)-EA: each variable changes with chance 1/n, at least one does, and ties move."""
    gain, levels = gain_function(problem), problem.space.layout.levels
    rng, runs = np.random.default_rng(seeds), np.arange(len(seeds))
    points = rng.integers(levels, size=(len(runs), len(levels)))
    current = gain(points)
    gains = [current]
    for _ in range(1, budget):
        draws = rng.random(points.shape)
        changed = draws <= np.maximum(draws.min(axis=1, keepdims=True), 1 / len(levels))
        steps = 1 + (rng.random(points.shape) * (levels - 1)).astype(int)
        moved = (points + changed * steps) % levels
        gains.append(gain(moved))
        accepted = gains[-1] >= current
        points[accepted], current = moved[accepted], np.maximum(gains[-1], current)
    return np.transpose(gains)


def gomea(problem, budget, seeds):
    """GOMEA with a filtered linkage tree, and its own scheme of growing populations."""
    import gomea as library

    gain, levels = gain_function(problem), problem.space.layout.levels
    runs = []

    class Fitness(library.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, _, variables):
            runs[-1].append(float(gain(np.asarray(variables, dtype=int)[None])[0]))
            return runs[-1][-1]

    for seed in seeds:
        runs.append([])
        # The library keeps no reference to either.
        fitness = Fitness(len(levels), alphabet_size=int(levels.max()))
        tree = library.linkage.LinkageTree("NMI", True)
        library.DiscreteGOMEA(
            fitness=fitness,
            linkage_model=tree,
            max_number_of_evaluations=budget,
            random_seed=seed + 1,
        ).run()
    return [np.array(gains[:budget]) for gains in runs]


def pymoo_ga(problem, budget, seeds):
    """pymoo's GA: 100 parents, uniform crossover, resets with chance 1/n, no duplicates."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.duplicate import DuplicateElimination
    from pymoo.core.mutation import Mutation
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.sampling.rnd import IntegerRandomSampling
    from pymoo.optimize import minimize

    gain, levels = gain_function(problem), problem.space.layout.levels
    runs = []

    class Negated(Problem):
        def _evaluate(self, points, out, *_, **__):
            runs[-1].append(gain(points.astype(int)))
            out["F"] = -runs[-1][-1]

    class Reset(Mutation):
        def _do(self, _, points, random_state=None, **__):
            changed = random_state.random(points.shape) < 1 / len(levels)
            return (points + changed * random_state.integers(1, levels, points.shape)) % levels

    class SameLevels(DuplicateElimination):
        """As the default, without computing all distances."""

        def _do(self, population, others, repeated):
            seen = set() if others is None else {x.X.astype(int).tobytes() for x in others}
            for at, individual in enumerate(population):
                key = individual.X.astype(int).tobytes()
                repeated[at] = key in seen
                if others is None:
                    seen.add(key)
            return repeated

    for seed in seeds:
        runs.append([])
        algorithm = GA(
            pop_size=100,
            sampling=IntegerRandomSampling(),
            crossover=UniformCrossover(),
            mutation=Reset(),
            eliminate_duplicates=SameLevels(),
        )
        negated = Negated(n_var=len(levels), xl=0, xu=levels - 1, vtype=int)
        minimize(negated, algorithm, ("n_eval", budget), seed=seed)
    return [np.concatenate(gains)[:budget] for gains in runs]


def improvements(gains):
    """A run as [evaluations, best gain] at each improvement."""
    best = np.maximum.accumulate(np.round(gains, 8))
    return [[int(at) + 1, float(best[at])] for at in np.flatnonzero(np.diff(best, prepend=-np.inf))]


def instance_of(seed, instances):
    return instances[seed % len(instances)]


def read(path):
    return json.loads(path.read_text()) if path.exists() else {}


def record(peer, problems, seeds, instances, folder):
    """Adds what is missing to the peer's file of {problem: {seed: improvements}}."""
    path, tuned = folder / f"discrete-{peer}.json", RECORDED / "discrete-temperatures.json"
    curves, temperatures = read(path), read(tuned)
    for name, make in problems.items():
        runs = curves.setdefault(name, {})
        if peer == "annealing" and name not in temperatures:
            temperatures[name] = tune_annealing(make(TUNING[0]), BUDGET)
            tuned.write_text(json.dumps(temperatures, indent=0))
        run = {
            "annealing": partial(annealing, temperature=temperatures.get(name)),
            "ea": one_plus_one,
            "gomea": gomea,
            "pymoo": pymoo_ga,
        }[peer]
        for instance in instances:
            due = [seed for seed in range(seeds) if instance_of(seed, instances) == instance]
            if due := [seed for seed in due if str(seed) not in runs]:
                runs |= zip(map(str, due), map(improvements, run(make(instance), BUDGET, due)))
                path.write_text(json.dumps(curves, separators=(",", ":")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder with the bqp and uf100 files")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--tuning", action="store_true", help="on instances 1 to 5")
    parser.add_argument("--folder", type=Path, default=RECORDED)
    options = parser.parse_args()
    instances = TUNING if options.tuning else REPORTING
    for peer in options.peers:
        record(peer, suite(options.data), options.seeds, instances, options.folder)


if __name__ == "__main__":
    main()
