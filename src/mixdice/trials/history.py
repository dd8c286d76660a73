"""Every trial of a study, as columns that only grow. A trial's id is its row."""

import copy
import math
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.space import Params, Space
from mixdice.space.encoding import Encoded
from mixdice.space.labels import Labelled, label_array
from mixdice.space.tolerance import within_error
from mixdice.trials import scoring
from mixdice.trials.goals import Goals, Observation

# An outdated result is an earlier objective's, and a withdrawn one was taken back by the user.
PENDING, COMPLETE, FAILED, OUTDATED, WITHDRAWN = range(5)
STATUSES = ("pending", "complete", "failed", "outdated", "withdrawn")
ASKED, ADDED, INITIAL = range(3)
ORIGINS = ("asked", "added", "initial")

_COLUMNS = ("points", "measured", "seconds", "status", "origin", "inside", "usable")


class History:
    """Columns are longer than the history; rows from `len(history)` on mean nothing."""

    def __init__(self, space: Space, goals: Goals) -> None:
        self.space, self.goals = space, goals
        self.clear()

    def clear(self) -> None:
        space, goals = self.space, self.goals
        self.points = np.zeros((0, len(space.layout)), space.compact_dtype)
        self.measured = np.zeros((0, len(goals.names)))
        self.seconds = np.zeros(0)
        self.status = np.zeros(0, np.int8)
        self.origin = np.zeros(0, np.int8)
        self.inside = np.zeros(0, bool)  # a legal point of the space: it may be recommended
        self.usable = np.zeros(0, bool)  # close enough to its stored point to learn from
        self.extras: dict[int, dict[str, Any]] = {}
        self.errors: dict[int, str] = {}
        self.outside: dict[int, Params] = {}  # true values, where the point is only the nearest
        self.pending: set[int] = set()
        self.evaluations = 0  # finished trials, less the earlier results given as `initial`
        self._size = 0
        self._index: dict[bytes, int] = {}
        self._indexed = 0

    def __len__(self) -> int:
        return self._size

    def frozen(self) -> "History":
        """A view whose finished trials stay as they are now, whatever happens to this one."""
        view = copy.copy(self)
        view.pending, view._index = set(self.pending), self._index.copy()
        return view

    @property
    def index(self) -> dict[bytes, int]:
        """The first row of each distinct point, by its key."""
        if self._indexed < self._size:
            rows = self._indexed + np.flatnonzero(self.inside[self._indexed : self._size])
            for key, row in zip(self.space.keys(self.points[rows]), rows.tolist()):
                self._index.setdefault(key, row)
            self._indexed = self._size
        return self._index

    def append(self, points: Array, origin: Any = ASKED) -> range:
        """Adds pending trials."""
        rows = range(self._size, self._size + len(points))
        self.reserve(rows.stop)
        self.points[rows.start : rows.stop] = points
        self.origin[rows.start : rows.stop] = origin
        self.pending.update(rows)
        self._size = rows.stop
        return rows

    def append_given(self, params: list[Params], encoded: Encoded, origin: int) -> range:
        """Adds pending trials whose values came from outside, and may not be in the space."""
        rows = self.append(encoded.points, origin)
        self.place_given(list(rows), params, encoded)
        return rows

    def place_given(self, rows: list[int], params: list[Params], encoded: Encoded) -> None:
        """Values that were measured, not proposed, may miss the space by their error."""
        self.points[rows] = encoded.points
        self.classify(rows, encoded)
        for at, row in enumerate(rows):
            if self.inside[row]:
                self.outside.pop(row, None)
            else:
                self._keep_outside(row, params[at])
        off = np.flatnonzero(~self.inside[rows] & (self.origin[rows] != ASKED))
        if len(off):
            doubtful = Encoded(*(column[off] for column in encoded))
            is_close = within_error(self.space, [params[x] for x in off], doubtful)
            excused = np.array(rows)[off[is_close]]
            self.inside[excused] = self.usable[excused] = True

    def _keep_outside(self, row: int, params: Params) -> None:
        kept = self.outside[row] = dict(params)
        for name, variable in self.space.variables.items():
            if variable.size and isinstance(values := kept.get(name), list | tuple | np.ndarray):
                as_array = label_array if isinstance(variable, Labelled) else np.array
                kept[name] = as_array(values.tolist() if hasattr(values, "tolist") else [*values])

    def classify(self, rows: Any, encoded: Encoded) -> None:
        self.inside[rows] = encoded.exact & (self.space.rule_violation(encoded.points) == 0)
        self.usable[rows] = encoded.near

    def admit(self, points: Array) -> tuple[list[int], range]:
        """Adds the unknown points as pending trials. Returns all points' rows, and the new."""
        index, size = self.index, self._size
        rows, new = [], []
        for position, key in enumerate(self.space.keys(points)):
            row = index.setdefault(key, size)
            if row == size:
                new.append(position)
                size += 1
            rows.append(row)
        self._indexed = size
        return rows, self.append(points if len(new) == len(points) else points[new])

    def finish(self, row: int, reading: Observation, seconds: float = np.nan) -> None:
        self.measured[row] = reading.measured
        self.seconds[row] = seconds
        self.status[row] = COMPLETE if reading.error is None else FAILED
        if reading.extras:
            self.extras[row] = reading.extras
        if reading.error is not None:
            self.errors[row] = reading.error
        self.pending.remove(row)
        self.evaluations += self.origin.item(row) != INITIAL

    def finish_batch(
        self, rows: list[int], readings: Array | list[Observation], seconds: Any
    ) -> None:
        """Finishes trials from their readings, or from an array of plain measurements."""
        if isinstance(readings, list):
            for row, reading in zip(rows, readings):
                self.finish(row, reading, seconds)
            return
        at = np.array(rows, dtype=np.intp)
        self.measured[at] = readings
        self.seconds[at] = seconds
        self.status[at] = COMPLETE
        self.pending.difference_update(rows)
        self.evaluations += int(np.count_nonzero(self.origin[at] != INITIAL))

    def reopen(self, rows: list[int]) -> None:
        """Makes failed trials pending again, and gives back what they cost."""
        for name in ("measured", "seconds", "status", "errors", "extras"):
            setattr(self, name, getattr(self, name).copy())  # frozen views keep the old
        self.status[rows] = PENDING
        for row in rows:
            del self.errors[row]
            self.extras.pop(row, None)
        self.pending.update(rows)
        self.evaluations -= int(np.count_nonzero(self.origin[rows] != INITIAL))

    def set_aside(self, row: int, status: int) -> None:
        """Marks a trial that is not yet in the index as outdated or withdrawn."""
        self.status[row] = status
        self.inside[row] = self.usable[row] = False

    def scores(self, rows: Array) -> Array:
        return self.goals.scores(self.measured[rows], self.status[rows] == FAILED)

    def feasible(self, rows: Array) -> Array:
        """Whether each finished trial is complete, inside the space and within the constraints."""
        return self.inside[rows] & scoring.feasible(self.scores(rows))

    def finished(self, since: int = 0) -> Array:
        """The rows with a result that counts, good or failed."""
        status = self.status[since : self._size]
        return since + np.flatnonzero((status == COMPLETE) | (status == FAILED))

    def evaluated(self) -> Array:
        """The finished trials inside the space that a run evaluated, and nobody told or gave."""
        rows = self.finished()
        return rows[~np.isnan(self.seconds[rows]) & self.inside[rows]]

    def own_errors(self) -> dict[int, str]:
        """The reasons why `evaluated` trials failed, by row."""
        return {row: self.errors[row] for row in self.evaluated().tolist() if row in self.errors}

    def with_status(self, *statuses: int) -> Array:
        return np.flatnonzero(np.isin(self.status[: self._size], statuses))

    def first_rows(self, rows: Array) -> Array:
        """For trials inside the space, the first trial at the same point."""
        index = self.index
        return np.array([index[key] for key in self.space.keys(self.points[rows])], dtype=np.intp)

    def agree(self, one: Array, other: Array) -> Array:
        """Whether rows of measurements differ by no more than rounding could explain."""
        # The first trials show the outputs' usual size, beside which a value may be all but 0.
        first = abs(self.measured[self.with_status(COMPLETE)[:20]])
        usual = np.nan_to_num(np.sort(first, axis=0)[(len(first) - 1) // 2], posinf=0)
        return np.asarray(np.isclose(one, other, rtol=1e-9, atol=1e-12 * usual).all(axis=-1))

    def has_disagreement(self, rows: Array) -> bool:
        """Whether some point has different results among these trials."""
        rows = rows[(self.status[rows] == COMPLETE) & self.inside[rows]]
        if len(rows) < 2 or len(self.index) == np.count_nonzero(self.inside[: self._size]):
            return False
        _, first, group = np.unique(self.first_rows(rows), return_index=True, return_inverse=True)
        return not self.agree(self.measured[rows], self.measured[rows[first[group]]]).all()

    def params(self, rows: Array | list[int]) -> list[Params]:
        params = self.space.decode(self.points[rows])
        if self.outside:
            return [dict(self.outside.get(int(row), point)) for row, point in zip(rows, params)]
        return params

    def outputs(self, row: int) -> dict[str, Any]:
        """All that the objective reported for a finished trial."""
        measured = zip(self.goals.names, self.measured[row].tolist())
        return {name: x for name, x in measured if not math.isnan(x)} | self.extras.get(row, {})

    def reserve(self, size: int) -> None:
        """Makes room for so many trials."""
        if size <= len(self.status):
            return
        capacity = size + size // 2 + 64
        for name in _COLUMNS:
            old = getattr(self, name)
            new = np.zeros((capacity, *old.shape[1:]), old.dtype)
            new[: self._size] = old[: self._size]
            setattr(self, name, new)
        self.inside[self._size :] = self.usable[self._size :] = True
