"""The default: one table that picks a method. docs/methods.md gives the reason for each row."""

from dataclasses import dataclass
from typing import Any

from mixdice.engine import Method, Task
from mixdice.methods import as_method
from mixdice.methods.meta.sequential import Sequential
from mixdice.methods.random import Random

# Tuning numbers: where one method catches up with another, as docs/benchmarks.md measures it.
_FEW_LEVELS = 8  # with more, an ordered variable is better searched as a number
_MOST_FOR_BAYES = 100  # variables
# The budget up to which `bayes` does better than each method for many evaluations.
_SMALL_BUDGET = {"pareto": 200, "portfolio": 100, "dice-cma": 300, "cmaes+anneal": 300}
_MEDIUM_BUDGET, _HEAD_START = 1000, 120


@dataclass(frozen=True)
class Auto(Random):
    """The default. It picks a method by the variables, the objectives and the budget."""

    def resolve(self, task: Task) -> Method[Any]:
        return _choose(task).resolve(task)


def _choose(task: Task) -> Method[Any]:
    name = _for_many_evaluations(task)
    if len(task.layout) > _MOST_FOR_BAYES:
        return as_method(name)
    if task.budget is None:
        return Sequential(as_method("bayes"), as_method(name), _SMALL_BUDGET[name])
    if task.budget <= _SMALL_BUDGET[name]:
        return as_method("bayes")
    if task.budget < _MEDIUM_BUDGET and name == "dice-cma":
        return Sequential(as_method("bayes"), as_method(name), _HEAD_START)
    return as_method(name)


def _for_many_evaluations(task: Task) -> str:
    layout = task.layout
    if task.objectives > 1:
        return "pareto"
    if layout.blocks:
        return "cmaes+anneal"
    if layout.discrete.all() and (layout.levels[layout.ordinal] <= _FEW_LEVELS).all():
        return "portfolio"
    return "dice-cma"
