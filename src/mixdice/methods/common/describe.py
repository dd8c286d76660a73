"""What a method has learned, in the user's names and labels."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import Task


@dataclass(frozen=True)
class Summary:
    """`marginals[name][label]` is a probability, and `dependencies[name][other]` a strength.

    Each variable lists its strongest dependency first. An array's elements are `ribs[0]` and so on.
    """

    marginals: dict[str, dict[Any, float]]
    dependencies: dict[str, dict[str, float]]


def column_names(task: Task) -> list[str]:
    whole = task.space.column_names
    return [whole[column] for column in task.columns]


def user_values(task: Task, columns: list[Array]) -> list[list[Any]]:
    """For each column of the task, what some of its encoded values stand for."""
    variables = task.space.variables.values()
    decoders = [decode for x in variables for decode in [x.decoder([x])] * x.width]
    return [decoders[at](x[:, None])[:, 0].tolist() for at, x in zip(task.columns, columns)]


def named_values(task: Task, point: Array) -> dict[str, Any]:
    values = user_values(task, list(point[:, None]))
    return {name: value for name, (value,) in zip(column_names(task), values)}


def summarize(
    task: Task,
    marginals: Array | tuple[Array, ...],
    strengths: Array,
    values: list[Array] | None = None,
) -> Summary:
    """`values` are those that each column's marginal is of; by default, all its levels."""
    names = column_names(task)
    labels = user_values(task, values or list(map(np.arange, task.layout.levels)))
    shares = (dict(zip(_keys(own), x.tolist())) for own, x in zip(labels, marginals))
    return Summary(dict(zip(names, shares)), dependencies(task, strengths))


def dependencies(task: Task, strengths: Array) -> dict[str, dict[str, float]]:
    """A matrix over the columns by name, without its zeros, the strongest first."""
    names, named = column_names(task), {}
    for at, name in enumerate(names):
        linked = np.argsort(-abs(strengths[at]), kind="stable")
        linked = linked[(strengths[at, linked] != 0) & (linked != at)]
        others = [names[other] for other in linked.tolist()]
        named[name] = dict(zip(others, strengths[at, linked].tolist()))
    return named


def _keys(labels: list[Any]) -> list[Any]:
    """The labels; or their reprs, if a dict cannot hold them or tell them apart."""
    with suppress(TypeError):
        if len(set(labels)) == len(labels):
            return labels
    return [repr(label) for label in labels]
