"""What an estimation of distribution algorithm has learned, in the user's names and labels."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixdice.methods import columns
from mixdice.models.arrays import Array
from mixdice.protocol import Task


@dataclass(frozen=True)
class Summary:
    """`marginals[name][label]` is a probability, and `dependencies[name][other]` a strength.

    Each variable lists its strongest dependency first. An array's elements are `ribs[0]` and so on.
    """

    marginals: dict[str, dict[Any, float]]
    dependencies: dict[str, dict[str, float]]


def summarize(
    task: Task,
    marginals: Array | tuple[Array, ...],
    strengths: Array,
    values: list[Array] | None = None,
) -> Summary:
    """`values` are those that each column's marginal is of; by default, all its levels."""
    names = columns.names(task)
    labels = columns.user_values(task, values or list(map(np.arange, task.layout.levels)))
    summary = Summary({}, {})
    for at, name in enumerate(names):
        summary.marginals[name] = dict(zip(_keys(labels[at]), marginals[at].tolist()))
        linked = np.argsort(-abs(strengths[at]), kind="stable")
        linked = linked[(strengths[at, linked] != 0) & (linked != at)]
        others = [names[other] for other in linked.tolist()]
        summary.dependencies[name] = dict(zip(others, strengths[at, linked].tolist()))
    return summary


def _keys(labels: list[Any]) -> list[Any]:
    """The labels; or their reprs, if a dict cannot hold them or tell them apart."""
    with suppress(TypeError):
        if len(set(labels)) == len(labels):
            return labels
    return [repr(label) for label in labels]
