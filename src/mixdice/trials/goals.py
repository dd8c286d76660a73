"""What a study wants from the objective's outputs, and the reading of those outputs."""

import math
import numbers
import pickle
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import InputError, nearest
from mixdice.trials import scoring

_DIRECTIONS = {"min": "min", "minimize": "min", "max": "max", "maximize": "max"}
LARGEST = 1e300

Bounds = tuple[float | None, float | None]


@dataclass(frozen=True)
class Failure:
    """An evaluation that gave no result. An objective may return one, and `tell` takes one.

    Args:
        reason: What went wrong. It becomes the trial's `error`.
        exception: The exception that caused the failure, if there was one.

    Example:
        >>> import mixdice as md
        >>> study = md.Study({"hours": md.Real(1, 12)})
        >>> trial = study.add({"hours": 12}, md.Failure("boiled dry"))
        >>> trial.status, trial.error
        ('failed', 'boiled dry')
    """

    reason: str
    exception: BaseException | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, exception: BaseException) -> "Failure":
        """Makes a failure from an exception.

        Args:
            exception: Its type and message become the reason.
        """
        return cls(traceback.format_exception_only(exception)[0].strip(), exception)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickling drops a traceback, and some exceptions do not survive it at all."""
        error = self.exception
        if error is None or error.__traceback__ is None:
            return Failure, (self.reason, error)
        trace = "".join(traceback.format_exception(error))
        try:
            error = pickle.loads(pickle.dumps(error))
        except Exception:
            error = RuntimeError(self.reason)
        error.add_note(f"In the worker:\n{trace}")
        return Failure, (self.reason, error)


class Observation(NamedTuple):
    measured: list[float] | Array  # in the order of `Goals.names`
    extras: dict[str, Any] | None = None
    error: str | None = None


class Goals:
    """Objectives with their directions, and bounds on measured outputs."""

    def __init__(
        self, objectives: Mapping[str, str], constraints: Mapping[str, Bounds] | None = None
    ) -> None:
        if not isinstance(objectives, Mapping) or not objectives:
            raise InputError(f"objectives must be like {{'mass': 'min'}}, not {objectives!r}.")
        if not isinstance(constraints, Mapping | None):
            example = "{'stress': (None, 250)}"
            raise InputError(f"constraints must be like {example}, not {constraints!r}.")
        self.objectives = {name: _direction(way) for name, way in objectives.items()}
        self.constraints = {name: _bounds(name, x) for name, x in (constraints or {}).items()}
        self.names = list(self.objectives | self.constraints)
        self.signs = np.array([1.0 if way == "min" else -1.0 for way in self.objectives.values()])
        self._worst: list[float] = (self.signs * np.inf).tolist()
        limits = [
            (self.names.index(name), bound, sign / (abs(bound) or 1.0))
            for name, bounds in self.constraints.items()
            for bound, sign in zip(bounds, (-1.0, 1.0))
            if bound is not None
        ]
        columns, self._bounds, self._scales = np.reshape(limits, (-1, 3)).T
        self._limited = columns.astype(int)

    def value(self, outputs: Mapping[str, Any]) -> Any:
        """The objective's value, or a dict of them if there are several."""
        values = {name: outputs[name] for name in self.objectives}
        return values if len(values) > 1 else values[self.names[0]]

    def broken(self, outputs: Mapping[str, Any]) -> str:
        """The bounds that these outputs break, in words."""
        clauses = []
        for name, (low, high) in self.constraints.items():
            if low is not None and outputs[name] < low:
                clauses.append(f"{name} is {outputs[name]:.6g}, below its limit of {low:.6g}")
            if high is not None and outputs[name] > high:
                clauses.append(f"{name} is {outputs[name]:.6g}, above its limit of {high:.6g}")
        return ", and ".join(clauses)

    def margins(self, measured: Array) -> Array:
        """One column for each bound, as a share of it: positive where the bound is broken."""
        gaps = np.clip(measured[:, self._limited] - self._bounds, -1e150, 1e150)
        return gaps * self._scales

    def scores(self, measured: Array, failed: Array) -> Array:
        """Rows of (violation, objectives to minimize...): finite, or all inf for a failure."""
        values = np.maximum(measured[:, : len(self.signs)] * self.signs, -LARGEST)
        scores = scoring.of(values, self.margins(measured) if self.constraints else self._bounds)
        scores[failed] = np.inf
        return scores

    def read(self, outcome: Any) -> Observation:
        """Reads what the objective returned for one point."""
        if type(outcome) is float and len(self.names) == 1 and math.isfinite(outcome):
            return Observation([outcome])
        if isinstance(outcome, BaseException):
            outcome = Failure.of(outcome)
        if isinstance(outcome, Failure):
            return Observation([math.nan] * len(self.names), None, str(outcome.reason))
        if isinstance(outcome, tuple | list | np.ndarray) and len(self.names) > 1:
            raise InputError(
                f"Expected a dict with the outputs {self.names}, got {outcome!r:.200}."
            )
        if not isinstance(outcome, Mapping):
            outcome = {self.names[0]: _number("the result", outcome)}
        given = {name: _number(repr(name), outcome[name]) for name in self.names if name in outcome}
        extras = {name: _kept(value) for name, value in outcome.items() if name not in given}
        measured = [given.get(name, math.nan) for name in self.names]
        for name, worst in zip(self.names, self._worst + [math.nan] * len(self.constraints)):
            if name in given and (math.isnan(given[name]) or given[name] == worst):
                return Observation(measured, extras, f"{name} is {given[name]}")
        self._check_names(outcome)
        return Observation(measured, extras)

    def read_batch(self, outcome: Any, count: int) -> Array | list[Observation]:
        """Reads what a vectorized objective returned: an array if all is plain and finite."""
        if isinstance(outcome, Failure):
            return [self.read(outcome)] * count
        if not isinstance(outcome, Mapping):
            outcome = {self.names[0]: outcome}
        self._check_names(outcome)
        columns = [_column(name, outcome[name], count) for name in self.names]
        if len(outcome) == len(columns) and all(x.dtype.kind in "biuf" for x in columns):
            measured = np.array(columns, dtype=float).T
            if np.isfinite(measured).all():
                return measured
        table = {name: _spread(values, count) for name, values in outcome.items()}
        table |= {name: column.tolist() for name, column in zip(self.names, columns)}
        return [self.read(dict(zip(table, row))) for row in zip(*table.values())]

    def _check_names(self, outputs: Mapping[str, Any]) -> None:
        if missing := [name for name in self.names if name not in outputs]:
            raise InputError(
                f"Expected a dict with the outputs {self.names}, but {missing[0]!r} is missing: "
                f"the result is {dict(outputs)!r:.300}."
            )


def _number(what: str, value: Any) -> float:
    if value is None:
        return math.nan
    if not isinstance(value, str | bytes | complex | np.complexfloating):
        try:
            if isinstance(value, np.ndarray | list | tuple):
                return _number(what, _unmasked(value).item())
            return float(value)
        except (TypeError, ValueError, OverflowError):
            pass
    raise InputError(f"Expected a number for {what}, got {type(value).__name__} {value!r:.200}.")


def _column(name: str, values: Any, count: int) -> Array:
    column = _unmasked(values)
    if column.shape not in ((count,), (count, 1)):
        got = f"shape {column.shape}" if column.ndim else f"{values!r:.200}"
        raise InputError(
            f"Expected {count} values for {name!r} from the vectorized objective, one for each "
            f"row, got {got}."
        )
    return column.ravel()


def _unmasked(values: Any) -> Array:
    """A masked entry is a failure, whatever number lies under the mask."""
    return np.asarray(values.astype(float).filled(np.nan) if hasattr(values, "filled") else values)


def _kept(extra: Any) -> Any:
    """An objective may fill the same array or list on every call."""
    if isinstance(extra, np.generic):
        return extra.item()
    return extra.copy() if isinstance(extra, np.ndarray | list | dict) else extra


def _spread(values: Any, count: int) -> list[Any]:
    if hasattr(values, "tolist"):
        values = values.tolist()
    each = isinstance(values, list | tuple) and len(values) == count
    return list(values) if each else [values] * count


def _direction(word: str) -> str:
    if not isinstance(word, str) or word.lower() not in _DIRECTIONS:
        raise InputError(f"{word!r} is not a direction. {nearest(word, ['min', 'max'])}")
    return _DIRECTIONS[word.lower()]


def _bounds(name: str, bounds: Any) -> Bounds:
    if isinstance(bounds, tuple | list) and len(bounds) == 2:
        low = -math.inf if bounds[0] is None else bounds[0]
        high = math.inf if bounds[1] is None else bounds[1]
        numeric = isinstance(low, numbers.Real) and isinstance(high, numbers.Real)
        if numeric and float(low) <= float(high) and (math.isfinite(low) or math.isfinite(high)):
            return (
                None if math.isinf(low) else float(low),
                None if math.isinf(high) else float(high),
            )
    raise InputError(
        f"Constraint {name!r}: expected (low, high) with low <= high and None for an open end, "
        f"got {bounds!r}."
    )
