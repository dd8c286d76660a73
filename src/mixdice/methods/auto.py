"""The default: one table that picks a method."""

from dataclasses import dataclass
from typing import Any

from mixdice.methods import as_method
from mixdice.methods.random import Random
from mixdice.protocol import Method, Task


@dataclass(frozen=True)
class Auto(Random):
    def resolve(self, task: Task) -> Method[Any]:
        layout = task.layout
        if task.budget is not None and task.budget <= 200 and len(layout) <= 40:
            name = "bayes"
        elif task.objectives > 1:
            name = "pareto"
        elif layout.discrete.all() and (layout.levels[layout.ordinal] <= 8).all():
            name = "portfolio"
        else:
            name = "dice-cma"
        return as_method(name).resolve(task)
