"""The rules that end a run before its budget."""

import math
import numbers
from collections.abc import Callable
from time import monotonic
from typing import Any

import numpy as np

from mixdice._util.arguments import positive_number
from mixdice._util.arrays import Array
from mixdice.errors import InputError
from mixdice.store.base import Store
from mixdice.study.result import Result, Trial, finished_trials
from mixdice.trials import scoring

Callback = Callable[[Trial], Any]

_FEWEST_NOISY = 10  # results, before an estimate can reach the target
_GROWTH = 1.05  # of the history between estimates, which cost time


class StoppingRules:
    def __init__(
        self,
        target: float | None,
        max_time: float | None,
        callback: Callback | None,
        objectives: int,
    ) -> None:
        if target is not None and (not isinstance(target, numbers.Real) or math.isnan(target)):
            raise InputError(f"target must be a number, not {target!r}.")
        if target is not None and objectives > 1:
            raise InputError("target needs a single objective. With several, stop from a callback.")
        if callback is not None and not callable(callback):
            raise InputError(f"callback must be a function of a trial, not {callback!r}.")
        self._target, self.callback = target, callback
        seconds = math.inf if max_time is None else positive_number("max_time", max_time)
        self._deadline = monotonic() + seconds
        self._estimated_at = 0
        self.reason: str | None = None

    def resume(self, store: Store) -> None:
        """Judges the target by all results that count now."""
        if self.reason == "target":
            self.reason = None
        self._estimated_at = 0
        self._check_target(store, store.search.history.finished())

    def observe(self, store: Store, rows: list[int]) -> None:
        self._check_target(store, rows)
        if self.callback is not None:
            for trial in finished_trials(store.search.history, np.array(rows)):
                answer = self.callback(trial)
                if answer is True or answer is np.True_:  # not, say, the count that a write gives
                    self.reason = self.reason or "callback"
        if monotonic() > self._deadline:
            self.reason = self.reason or "max_time"

    def _check_target(self, store: Store, rows: Array | list[int]) -> None:
        if (target := self._target) is None or self.reason:
            return
        history, rows = store.search.history, np.asarray(rows)
        scores, sign = history.scores(rows), history.goals.signs[0]
        reached = rows[scoring.value(scores) <= target * sign]
        if not len(reached) or len(history) < _GROWTH * self._estimated_at:
            return
        if not history.feasible(reached).any():
            return
        result = Result(store)
        if result.noisy:  # one good draw may be luck
            self._estimated_at = len(history)
            if len(result.rows) < _FEWEST_NOISY or result.value is None:
                return
            if not result.value * sign + result.value_error <= target * sign:
                return
        self.reason = "target"
