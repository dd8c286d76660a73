"""What Optuna's finished trials tell a search, pruned ones included."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mixdice.trials import scoring
from mixdice.trials.goals import Failure

if TYPE_CHECKING:
    from optuna.study import StudyDirection
    from optuna.trial import FrozenTrial

_MOST_CURVES = 200


class Outcomes:
    def __init__(self, directions: Sequence["StudyDirection"]) -> None:
        self.objectives = {f"value {at}": x.name.lower() for at, x in enumerate(directions)}
        self.constraints: dict[str, Any] = {}
        self._sign = 1 if directions[0].name == "MINIMIZE" else -1
        # By step: the complete trials' values there, and at their ends. Less is better.
        self._curves: dict[int, list[tuple[float, float]]] = defaultdict(list)
        self._any_complete = self._guessed = False

    def learn(self, trials: Sequence["FrozenTrial"]) -> bool:
        """Takes note of finished trials. Whether the outcomes given so far are out of date."""
        count = len(self.constraints)
        for trial in trials:
            self.constraints = self.constraints | dict.fromkeys(_constraints(trial), (None, 0))
            if trial.state.name == "COMPLETE" and math.isfinite(end := trial.values[0]):
                self._any_complete = True
                for step, value in trial.intermediate_values.items():
                    if math.isfinite(value):
                        self._curves[step].append((self._sign * value, self._sign * end))
        if self._guessed and self._any_complete:
            self._guessed = False
            return True
        return len(self.constraints) > count

    def of(self, trial: "FrozenTrial") -> Any:
        constraints = _constraints(trial)
        if trial.state.name == "COMPLETE":
            values = dict(zip(self.objectives, trial.values))
            return dict.fromkeys(self.constraints, 0.0) | constraints | values
        # One that never got to its constraints must not pass for feasible.
        judged = trial.state.name == "PRUNED" and constraints.keys() == self.constraints.keys()
        if judged and (step := trial.last_step) is not None:
            end = self._forecast(step, self._sign * trial.intermediate_values[step])
            if math.isfinite(end):
                return constraints | dict.fromkeys(self.objectives, self._sign * end)
        return Failure(trial.state.name.lower())

    def _forecast(self, step: int, value: float) -> float:
        """Where a pruned trial would have ended, by how it stood among the complete ones.

        Its value alone misleads: it may be in other units, or better than any final one, as with
        a cost that adds up. It gets their median at best, so a region that never finishes cannot
        lead the search.
        """
        if not self._any_complete:
            self._guessed = True
            return value
        if not self._curves:
            return math.nan
        if step not in self._curves:
            step = min(self._curves, key=lambda other: abs(other - step))
        then, ends = scoring.clipped(np.transpose(self._curves[step][-_MOST_CURVES:]))
        scale = float(np.ptp(ends)) / float(np.ptp(then)) if np.ptp(then) and np.ptp(ends) else 1.0
        return float(np.median(ends)) + scale * max(value - float(np.median(then)), 0)


def _constraints(trial: "FrozenTrial") -> dict[str, float]:
    # Before Optuna 5 they were only a list among the attributes.
    listed = dict(enumerate(trial.system_attrs.get("constraints") or ()))
    return {f"constraint {key}": x for key, x in getattr(trial, "constraints", listed).items()}
