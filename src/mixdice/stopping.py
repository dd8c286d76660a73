"""The rules that end a run before its budget."""

import math
import numbers
from collections.abc import Callable
from time import monotonic
from typing import Any

import numpy as np

from mixdice.errors import InputError, MixdiceError, positive_number
from mixdice.goals import Failure
from mixdice.history import COMPLETE, INITIAL, History
from mixdice.result import Trial, finished_trials

Callback = Callable[[Trial], Any]

# These mean that the objective's code is wrong, not that a setting is bad.
_MISTAKES = (AttributeError, ImportError, KeyError, NameError, SyntaxError, TypeError)
_FAILURES_BY_MISTAKE, _FAILURES = 5, 20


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
        self._target, self._callback = target, callback
        seconds = math.inf if max_time is None else positive_number("max_time", max_time)
        self._deadline = monotonic() + seconds
        self._failures: list[Failure] | None = []  # None once anything has worked in this run
        self._worked_before = False
        self.reason: str | None = None

    @property
    def has_callback(self) -> bool:
        return self._callback is not None

    def resume(self, history: History) -> None:
        rows = history.finished()
        self._check_target(history, rows)
        evaluated = rows[history.origin[rows] != INITIAL]
        self._worked_before = bool((history.status[evaluated] == COMPLETE).any())

    def observe(self, history: History, rows: list[int], outcome: Any) -> None:
        if self._target is not None:
            self._check_target(history, np.array(rows))
        if self._callback is not None:
            for trial in finished_trials(history, np.array(rows)):
                answer = self._callback(trial)
                if answer is True or answer is np.True_:  # not, say, the count that a write gives
                    self.reason = self.reason or "callback"
        if monotonic() > self._deadline:
            self.reason = self.reason or "max_time"
        if self._failures is not None:
            self._watch_failures(len(rows), outcome)

    def raise_if_nothing_worked(self) -> None:
        # The objective may have been broken since an earlier run, but a few failures prove little.
        if not self._failures or (self._worked_before and len(self._failures) < _FAILURES):
            return
        note = f"The run stopped: all {len(self._failures)} evaluations failed."
        if (error := self._failures[-1].exception) is None:
            raise MixdiceError(f"{note} The last: {self._failures[-1].reason}")
        error.add_note(note)
        raise error

    def _check_target(self, history: History, rows: Any) -> None:
        if self._target is not None:
            scores = history.scores(rows)
            good = (scores[:, 0] == 0) & (scores[:, 1] <= self._target * history.goals.signs[0])
            if (good & history.inside[rows]).any():
                self.reason = self.reason or "target"

    def _watch_failures(self, count: int, outcome: Any) -> None:
        assert self._failures is not None
        if not isinstance(outcome, Failure):
            self._failures = None
            return
        self._failures += [outcome] * count
        mistake = isinstance(outcome.exception, _MISTAKES)
        if len(self._failures) >= (_FAILURES_BY_MISTAKE if mistake else _FAILURES):
            self.raise_if_nothing_worked()
