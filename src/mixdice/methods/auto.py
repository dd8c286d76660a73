"""The default: one table that picks a method."""

from dataclasses import dataclass
from typing import Any

from mixdice.methods import as_method
from mixdice.methods.random import Random
from mixdice.methods.relay import Relay
from mixdice.protocol import Method, Task

SMALL_BUDGET = 200
FEW_VARIABLES = 40
FEW_LEVELS = 8


@dataclass(frozen=True)
class Auto(Random):
    def resolve(self, task: Task) -> Method[Any]:
        return _choose(task).resolve(task)


def _choose(task: Task) -> Method[Any]:
    if len(task.layout) > FEW_VARIABLES:
        return _for_many_evaluations(task)
    if task.budget is None:
        return Relay(as_method("bayes"), _for_many_evaluations(task), SMALL_BUDGET)
    return as_method("bayes") if task.budget <= SMALL_BUDGET else _for_many_evaluations(task)


def _for_many_evaluations(task: Task) -> Method[Any]:
    layout = task.layout
    if task.objectives > 1:
        return as_method("pareto")
    if layout.discrete.all() and (layout.levels[layout.ordinal] <= FEW_LEVELS).all():
        return as_method("portfolio")
    return as_method("dice-cma")
