"""A task's columns in the user's terms, for `describe`."""

from typing import Any

import numpy as np

from mixdice.models.arrays import Array
from mixdice.protocol import Task
from mixdice.space.decoding import converter


def names(task: Task) -> list[str]:
    whole = task.space.column_names
    return whole if task.columns is None else [whole[column] for column in task.columns]


def user_values(task: Task, columns: list[Array]) -> list[list[Any]]:
    """For each column of the task, what some of its encoded values stand for."""
    converters = [
        convert
        for variable in task.space.variables.values()
        for convert in [converter([variable])] * variable.width
    ]
    places = np.arange(len(converters)) if task.columns is None else task.columns
    return [converters[at](values[:, None])[:, 0].tolist() for at, values in zip(places, columns)]


def named_values(task: Task, point: Array) -> dict[str, Any]:
    values = user_values(task, list(point[:, None]))
    return {name: value for name, (value,) in zip(names(task), values)}
