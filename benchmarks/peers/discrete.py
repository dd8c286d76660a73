"""The peers of the discrete track. Each takes every problem, and pays for a repeated point."""

import numpy as np

COOLING = 10  # the first temperature over the last


def gain_function(objective, problem):
    """From levels, one point a row, to values that are to be maximized."""
    sign = 1 if "max" in problem.objectives.values() else -1
    return lambda points: sign * objective({"x": points})


def anneal_side_by_side(gain, levels, budget, rng, temperatures):
    """Metropolis moves of one variable, in sweeps, cooling geometrically. Yields the gains."""
    runs = np.arange(len(temperatures))
    points = rng.integers(levels, size=(len(runs), len(levels)))
    sweep, current = np.argsort(rng.random(points.shape), axis=1), gain(points)
    steps = rng.random((budget, len(runs)))
    cooled = np.outer(COOLING ** -np.linspace(0, 1, budget), temperatures)
    slacks = cooled * rng.exponential(size=cooled.shape)
    for turn in range(1, budget):
        columns, moved = sweep[:, turn % len(levels)], points.copy()
        step = 1 + (steps[turn] * (levels[columns] - 1)).astype(int)
        moved[runs, columns] = (moved[runs, columns] + step) % levels[columns]
        gains = gain(moved)
        passed = gains >= current - slacks[turn]
        points, current = np.where(passed[:, None], moved, points), np.where(passed, gains, current)
        yield gains


def tune_annealing(problem, budget, runs=3):
    """The best of 24 first temperatures, a factor of 1.6 apart, for this very problem."""
    gain, levels = gain_function(problem, problem), problem.space.layout.levels
    rng = np.random.default_rng(0)
    grid = gain(rng.integers(levels, size=(200, len(levels)))).std() * 1.6 ** np.arange(-21.0, 3)
    gains = list(anneal_side_by_side(gain, levels, budget, rng, grid.repeat(runs)))
    best = np.maximum.accumulate(gains).reshape(-1, len(grid), runs).mean(axis=2)
    # Neighbouring temperatures vote too, or the luckiest would win. Ties go to the fastest.
    smooth = np.convolve(np.pad(best[-1], 1, mode="edge"), [1, 2, 1], mode="valid")
    return float(grid[np.lexsort((best.mean(axis=0), smooth.round(9)))[-1]])


def tuned_annealing(temperature):
    def run(objective, problem, budget, seed):
        gain, levels = gain_function(objective, problem), problem.space.layout.levels
        list(anneal_side_by_side(gain, levels, budget, np.random.default_rng(seed), [temperature]))

    return run


def one_plus_one(objective, problem, budget, seed):
    """The (1+1)-EA: each variable changes with chance 1/n, at least one does, and ties move."""
    gain, levels = gain_function(objective, problem), problem.space.layout.levels
    rng = np.random.default_rng(seed)
    point = rng.integers(levels)[None]
    current = gain(point)
    for _ in range(1, budget):
        draws, steps = rng.random((2, len(levels)))
        changed = draws <= max(draws.min(), 1 / len(levels))
        moved = (point + changed * (1 + steps * (levels - 1)).astype(int)) % levels
        if (new := gain(moved)) >= current:
            point, current = moved, new


def gomea(objective, problem, budget, seed):
    """GOMEA with a filtered linkage tree, and its own scheme of growing populations."""
    import gomea as library

    gain, levels = gain_function(objective, problem), problem.space.layout.levels

    class Fitness(library.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, _, variables):
            try:
                return float(gain(np.asarray(variables, dtype=int)[None])[0])
            except BaseException as error:  # the end of the run must not unwind through C++
                endings.append(error)
                return 0.0

    # The library keeps no reference to its fitness or its tree.
    endings, fitness = [], Fitness(len(levels), alphabet_size=int(levels.max()))
    tree = library.linkage.LinkageTree("NMI", True)
    library.DiscreteGOMEA(
        fitness=fitness, linkage_model=tree, max_number_of_evaluations=budget, random_seed=seed + 1
    ).run()
    if endings:
        raise endings[0]


def pymoo_ga(objective, problem, budget, seed):
    """pymoo's GA: 100 parents, uniform crossover, resets with chance 1/n, no duplicates."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.duplicate import DuplicateElimination
    from pymoo.core.mutation import Mutation
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.sampling.rnd import IntegerRandomSampling
    from pymoo.optimize import minimize

    gain, levels = gain_function(objective, problem), problem.space.layout.levels

    class Negated(Problem):
        def _evaluate(self, points, out, *_, **__):
            out["F"] = -gain(points.astype(int))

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

    algorithm = GA(
        pop_size=100,
        sampling=IntegerRandomSampling(),
        crossover=UniformCrossover(),
        mutation=Reset(),
        eliminate_duplicates=SameLevels(),
    )
    negated = Negated(n_var=len(levels), xl=0, xu=levels - 1, vtype=int)
    minimize(negated, algorithm, ("n_eval", budget), seed=seed)


UNTUNED = {"ea": one_plus_one, "gomea": gomea, "pymoo": pymoo_ga}
