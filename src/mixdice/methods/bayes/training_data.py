"""The history as the Gaussian processes see it: inputs, and the outputs to be modelled."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import Results, Task, noise
from mixdice.methods.bayes import tuning
from mixdice.models.regression.transforms import tame

FAILURE = "failure"


class Output(NamedTuple):
    """An objective to minimize, or else failure, which counts as absent below `limit`."""

    inputs: Array
    values: Array
    limit: float | None = None


class Bounded(NamedTuple):
    """The outputs with a bound that was ever broken, a column each. The best row is first."""

    names: list[str]
    inputs: Array
    values: Array
    limits: Array  # the lower and the upper ones, infinite at an open end


class TrainingData:
    def __init__(self, task: Task, corrections: noise.Corrections) -> None:
        known, goals = task.known(), task.history.goals
        self._corrections = corrections
        if len(corrections.rows):
            measured = corrections.apply(task.history, known.rows)
            known = replace(known, scores=goals.scores(measured, known.failed))
        self.task, self.count = task, len(known)
        self.results = _subset(known)  # best first
        self.successes = self.results[~self.results.failed]

    def outputs(self) -> dict[str, Output]:
        """The objectives, and failure, if there was any."""
        successes, failed = self.successes, self.results.failed
        inputs = self.task.inputs(self.results.points)
        outputs = {
            f"objective {at}": Output(inputs[~failed], _tamed(values, inputs[~failed]))
            for at, values in enumerate(successes.objectives.T)
        }
        if failed.any():
            outputs[FAILURE] = Output(inputs, failed * 1.0, 0.5)
        return outputs

    @cached_property
    def broken(self) -> dict[str, Array]:
        """For each output with a bound that was ever broken, its two limits and then its values."""
        history, columns = self.task.history, {}
        measured = self._corrections.apply(history, self.successes.rows)
        for name, (low, high) in history.goals.constraints.items():
            values = measured[:, history.goals.names.index(name)]
            limits = -np.inf if low is None else low, np.inf if high is None else high
            if values.min() < limits[0] or values.max() > limits[1]:
                columns[name] = np.concatenate([limits, values])
        return columns

    def bounded(self) -> Bounded:
        inputs, rows = self.task.inputs(self.successes.points), self.successes.rows
        # Many near copies of a point would decide the fit alone. Only under noise do they inform.
        kept = (rows >= np.sort(rows)[-tuning.LATEST_COPIES]) | self.task.noisy
        kept[_apart(inputs)] = True
        table = np.array(list(self.broken.values()))[:, np.append([True, True], kept)]
        inputs = inputs[kept]
        for row in table:
            closed = np.isfinite(row) | (np.arange(len(row)) >= 2)
            row[closed] = _tamed(row[closed], inputs)
        return Bounded(list(self.broken), inputs, table.T[2:], table.T[:2])


def _apart(inputs: Array) -> Array:
    """The index of the first input in each cluster of nearly equal ones."""
    cells = inputs.round(tuning.CLUSTER_DIGITS) + 0.0  # no negative zeros
    return np.array(list({cells[at].tobytes(): at for at in range(len(cells))[::-1]}.values()))


def _tamed(values: Array, inputs: Array) -> Array:
    """Without outliers. The inputs belong to the last values.

    Beside the nearly equal points of a local search all others would look like outliers.
    """
    tamed = tame(values)
    if (tamed == values).all():
        return values
    sample = np.append(values[_apart(inputs) - len(inputs)], [values.min(), values.max()])
    return values if (tame(sample) == sample).all() else tamed


def _subset(known: Results) -> Results:
    order = known.order
    if len(order) <= tuning.BEST + tuning.LATEST + tuning.SPREAD:
        return known[order]
    kept = order >= len(order) - tuning.LATEST
    kept[: tuning.BEST] = True
    kept[np.linspace(tuning.BEST, len(order) - 1, tuning.SPREAD).astype(int)] = True
    return known[order[kept]]
