"""The history as the Gaussian processes see it: inputs, and the outputs to be modelled."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import Results, Task, noise
from mixdice.methods.bayes import tuning
from mixdice.models.regression.transforms import tame

FAILURE = "failure"


class Output(NamedTuple):
    """An objective to minimize, or else a quantity to keep below `limit`."""

    inputs: Array
    values: Array
    limit: float | None = None
    met: bool = True  # if the real limit never was, `limit` is the closest that any result came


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
        """The objectives; each bound that was ever broken; failure, if there was any."""
        successes, failed = self.successes, self.results.failed
        inputs = self.task.inputs(self.results.points)
        outputs = {
            f"objective {at}": Output(inputs[~failed], tame(values))
            for at, values in enumerate(successes.objectives.T)
        }
        history = self.task.history
        measured = self._corrections.apply(history, successes.rows)
        for at, margins in enumerate(history.goals.margins(measured).T):
            if margins.max() > 0:
                outputs[f"bound {at}"] = _bound(inputs[~failed], margins)
        if failed.any():
            outputs[FAILURE] = Output(inputs, failed * 1.0, 0.5)
        return outputs


def _bound(inputs: Array, margins: Array) -> Output:
    tamed = tame(np.append(margins, max(0, margins.min())))
    return Output(inputs, tamed[:-1], tamed[-1], met=margins.min() <= 0)


def _subset(known: Results) -> Results:
    order = known.order
    if len(order) <= tuning.BEST + tuning.LATEST + tuning.SPREAD:
        return known[order]
    kept = order >= len(order) - tuning.LATEST
    kept[: tuning.BEST] = True
    kept[np.linspace(tuning.BEST, len(order) - 1, tuning.SPREAD).astype(int)] = True
    return known[order[kept]]
