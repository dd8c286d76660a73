"""Readings as a method's own model should see them: with the wild ones evened out."""

from dataclasses import dataclass, field

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine.noise.model import CONVINCED, NoiseModel
from mixdice.engine.noise.readings import Readings
from mixdice.engine.task import State, Task
from mixdice.trials.history import History

_FEWEST, _MOST = 8, 340  # points
_GROWTH, _REFIT_GROWTH = 1.04, 1.4  # of the results, before they are judged or fitted again


@dataclass(frozen=True)
class Corrections(State):
    """A wild reading becomes an ordinary one. Where they recur, all readings share their excess."""

    rows: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))  # sorted
    measured: Array = field(default_factory=lambda: np.empty((0, 1)))
    thetas: tuple[Array, ...] = ()
    judged_at: int = 0
    fitted_at: int = 0

    def apply(self, history: History, rows: Array) -> Array:
        """The outputs of these trials."""
        measured, changed = history.measured[rows], np.isin(rows, self.rows)
        measured[changed] = self.measured[np.searchsorted(self.rows, rows[changed])]
        return measured

    def updated(self, task: Task) -> "Corrections":
        rows = task.known().rows
        if len(rows) < max(_FEWEST, _GROWTH * self.judged_at):
            return self
        readings = Readings(task.history, rows).subset(_MOST)
        if len(readings.rows) < _FEWEST:
            return self
        refit = len(rows) >= _REFIT_GROWTH * self.fitted_at
        model, group = NoiseModel(readings, self.thetas, refit), readings.group
        measured = np.where(model.wild, model.expected[group], readings.measured)
        measured += model.excess(model.known, CONVINCED)[0][group]
        changed = np.flatnonzero((measured != readings.measured).any(axis=1))
        changed = changed[np.argsort(readings.rows[changed])]
        fitted_at = len(rows) if refit else self.fitted_at
        return Corrections(
            readings.rows[changed], measured[changed], model.thetas, len(rows), fitted_at
        )
