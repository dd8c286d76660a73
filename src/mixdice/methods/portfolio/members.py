"""How each member of the portfolio opens its turn."""

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Results, Task
from mixdice.methods.local import anneal
from mixdice.methods.portfolio import stages, tabu_search, tuning
from mixdice.methods.portfolio.annealing import AnnealingPhase
from mixdice.methods.portfolio.rank_regression import RankRegression
from mixdice.methods.portfolio.schedule import ANNEAL, MODEL, RESTART, SURVEY, cooling_length
from mixdice.methods.portfolio.stages import Stage
from mixdice.methods.portfolio.statistics import MoveStatistics
from mixdice.models.interactions import factors


def begin(
    task: Task,
    statistics: MoveStatistics,
    member: int,
    perturbation: float,
    surveyed: Array,
    rng: Generator,
) -> Stage:
    layout = task.layout
    if member == RESTART:
        return descent(task, statistics, layout.sample(1, rng)[0], rng)
    if member == SURVEY:
        return RankRegression(surveyed, max(10, len(statistics.owners) // 2))
    if member == MODEL:
        return polish(task, statistics, _solve(task, statistics, rng), rng)
    if member == ANNEAL:
        length, best = cooling_length(task, statistics), task.results(np.array([statistics.best]))
        heat = min(1.5 * float(perturbation) * anneal.heat_for(layout, length), 0.5)
        return AnnealingPhase(anneal.begin(task, best, length, heat, rng))
    changes = 1 + tuning.KICK * len(layout) * perturbation * rng.uniform(0.5, 1.5)
    point = stages.mutants(task, statistics.best_point(task), 1, changes, rng)[0]
    return tabu_search.begin(task, statistics, point, statistics.moves, rng)


def descent(
    task: Task, statistics: MoveStatistics, start: Results | Array, rng: Generator
) -> AnnealingPhase:
    """One sweep, in which every move is measured."""
    length = 1.1 * statistics.moves + 3 * task.width
    return AnnealingPhase(anneal.begin(task, start, length, 0.0, rng))


def polish(task: Task, statistics: MoveStatistics, point: Array, rng: Generator) -> Stage:
    if task.space.require:  # only annealing pairs its moves up
        return descent(task, statistics, point, rng)
    return tabu_search.begin(task, statistics, point, statistics.moves / 5, rng)


def _solve(task: Task, statistics: MoveStatistics, rng: Generator) -> Array:
    """The lowest of some minima of the model that is not known already."""
    model = statistics.model.factors
    work = len(model[3]) + 10 * len(statistics.owners)  # of one sweep
    sweeps = int(np.clip(tuning.SOLVER_WORK / work, 30, 1500))
    lengths = [1 + min(sweeps, 10 * statistics.moves) // haste for haste in (1, 3, 3, 10, 30)]
    minima = factors.minimize(model, statistics.first, statistics.best_point(task), lengths, rng)
    return minima[np.argmax(task.lookup(minima) < 0)]
