"""How each member of the portfolio opens its turn."""

import numpy as np
from numpy.random import Generator

from mixdice.methods import anneal
from mixdice.methods.portfolio import stages, tuning, walk
from mixdice.methods.portfolio.cooling import Cooling
from mixdice.methods.portfolio.knowledge import Knowledge
from mixdice.methods.portfolio.schedule import ANNEAL, MODEL, RESTART, SURVEY, cooling_length
from mixdice.methods.portfolio.stages import Stage
from mixdice.methods.portfolio.survey import Survey
from mixdice.models import factors
from mixdice.models.arrays import Array
from mixdice.task import Results, Task


def begin(
    task: Task, knowledge: Knowledge, member: int, boldness: float, surveyed: Array, rng: Generator
) -> Stage:
    layout = task.layout
    if member == RESTART:
        return descent(task, knowledge, layout.sample(1, rng)[0], rng)
    if member == SURVEY:
        return Survey(surveyed, max(10, len(knowledge.owners) // 2))
    if member == MODEL:
        return polish(task, knowledge, _solve(task, knowledge, rng), rng)
    if member == ANNEAL:
        length, best = cooling_length(task, knowledge), task.results(np.array([knowledge.best]))
        heat = min(1.5 * float(boldness) * anneal.heat_for(layout, length), 0.5)
        return Cooling(anneal.begin(task, best, length, heat, rng))
    changes = 1 + tuning.KICK * len(layout) * boldness * rng.uniform(0.5, 1.5)
    point = stages.mutants(task, knowledge.best_point(task), 1, changes, rng)[0]
    return walk.begin(task, knowledge, point, knowledge.moves, rng)


def descent(task: Task, knowledge: Knowledge, start: Results | Array, rng: Generator) -> Cooling:
    """One sweep, in which every move is measured."""
    return Cooling(anneal.begin(task, start, 1.1 * knowledge.moves + 3 * task.width, 0.0, rng))


def polish(task: Task, knowledge: Knowledge, point: Array, rng: Generator) -> Stage:
    if task.space.require:  # only annealing pairs its moves up
        return descent(task, knowledge, point, rng)
    return walk.begin(task, knowledge, point, knowledge.moves / 5, rng)


def _solve(task: Task, knowledge: Knowledge, rng: Generator) -> Array:
    """The lowest of some minima of the model that is not known already."""
    model = knowledge.model.factors
    sweeps = int(
        np.clip(tuning.SOLVER_WORK / (len(model[3]) + 10 * len(knowledge.owners)), 30, 1500)
    )
    lengths = [1 + min(sweeps, 10 * knowledge.moves) // haste for haste in (1, 3, 3, 10, 30)]
    minima = factors.minimize(model, knowledge.first, knowledge.best_point(task), lengths, rng)
    return minima[np.argmax(task.lookup(minima) < 0)]
