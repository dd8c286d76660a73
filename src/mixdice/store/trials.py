"""Rows of the trials table, to and from the history."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import InputError
from mixdice.space import Params, Space
from mixdice.space.encoding import Encoded, encode, translate
from mixdice.store import definitions, serialization
from mixdice.store.tables import SPACES, TRIALS
from mixdice.trials.goals import Observation
from mixdice.trials.history import COMPLETE, ORIGINS, OUTDATED, PENDING, STATUSES, History

_FORBIDDEN = '{"forbidden": true}'
_RESULT = TRIALS.columns[TRIALS.columns.index("source") :]


class TrialRows:
    """Keeps a history and the table in step, for one space and one source of results.

    A file cannot hold a callable in `require`, so the trials that break one are marked. A reader
    that lacks the callables goes by the marks.
    """

    def __init__(self, history: History, space_id: int, knows_rules: bool) -> None:
        self._history, self._space_id, self._obeys_marks = history, space_id, not knows_rules
        self._marks = not knows_rules or bool(history.space.callables)
        self.source = 0
        self.forget()

    def forget(self) -> None:
        self.saved = 0
        self.owners: dict[int, str] = {}  # of pending trials
        self._saved_pending: set[int] = set()
        self._forbidden: set[int] = set()

    def write(self, db: sqlite3.Connection, changed: Iterable[int]) -> None:
        """Saves new trials, new results, and the `changed` trials."""
        history = self._history
        for row in {*changed, *(self._saved_pending - history.pending)}:
            if row < self.saved:
                TRIALS.update(db, row, **dict(zip(_RESULT, self._result(row))))
        TRIALS.put(db, self._new_records())
        self.owners = {row: x for row, x in self.owners.items() if row in history.pending}
        self.saved, self._saved_pending = len(history), set(history.pending)

    def mark_forbidden(self, db: sqlite3.Connection) -> bool:
        """Brings the marks up to date with today's callables. Returns whether any changed."""
        if not self._marks or self._obeys_marks:
            return False
        history = self._history
        counted = history.status[: self.saved] < OUTDATED
        outside = set(np.flatnonzero(counted & ~history.inside[: self.saved]).tolist())
        changed = outside ^ self._forbidden
        for row in changed:
            TRIALS.update(db, row, details=_FORBIDDEN if row in outside else None)
        self._forbidden = outside
        return bool(changed)

    def read(self, db: sqlite3.Connection, count: int) -> None:
        """Reads the results of pending trials, and the trials that are new."""
        history, self.owners = self._history, {}
        if waiting := sorted(history.pending):
            records = [TRIALS.get(db, row) for row in waiting]
            self._finish(waiting, *([x[name] for x in records] for name in _RESULT[:-1]))
        history.reserve(count)
        spaces = {self._space_id: history.space}
        for chunk in TRIALS.chunks(db, len(history)):
            ids, space_ids, origins, blobs, params, *results, details = zip(*chunk)
            if ids[-1] != len(history) + len(ids) - 1:
                raise sqlite3.DatabaseError("some of its trials are missing")
            for new in set(space_ids) - spaces.keys():
                spaces[new] = definitions.load_space(SPACES.get(db, new)["definition"])
            _append(history, spaces, np.array(space_ids), origins, blobs)
            _place(history, {row: _load(text) for row, text in zip(ids, params) if text})
            marked = [row for row, x in zip(ids, details) if x and json.loads(x).get("forbidden")]
            self._forbidden.update(marked)
            if self._obeys_marks:
                history.inside[marked] = False
            self._finish(list(ids), *results)
        if len(history) != count:
            raise sqlite3.DatabaseError(f"it should hold {count} trials, and holds {len(history)}")
        self.saved, self._saved_pending = len(history), set(history.pending)

    def _new_records(self) -> Iterator[tuple[Any, ...]]:
        history = self._history
        for row in range(self.saved, len(history)):
            point = history.points[row].astype("<f8").tobytes()
            given = history.outside.get(row)
            params = None if given is None else json.dumps(serialization.encode(given))
            origin = ORIGINS[history.origin.item(row)]
            yield row, self._space_id, origin, point, params, *self._result(row)

    def _result(self, row: int) -> tuple[Any, ...]:
        history = self._history
        status, details = history.status.item(row), None
        if self._marks and not history.inside[row]:
            self._forbidden.add(row)
            details = _FORBIDDEN
        if status == PENDING:
            return self.source, STATUSES[status], None, None, None, self.owners.get(row), details
        outputs, error = history.outputs(row), history.errors.get(row)
        text = json.dumps(serialization.plain(outputs) if row in history.extras else outputs)
        error = error and error.encode(errors="replace").decode()
        seconds = history.seconds.item(row)
        timed = None if math.isnan(seconds) else seconds
        return self.source, STATUSES[status], text, error, timed, None, details

    def _finish(self, rows: list[int], *columns: Any) -> None:
        sources, statuses, texts, errors, seconds, owners = columns
        history, names = self._history, self._history.goals.names
        outputs = json.loads(f"[{','.join([text or '{}' for text in texts])}]")
        measured = np.transpose([_numbers(name, outputs) for name in names])
        durations = np.array(seconds, dtype=float)
        codes = np.array([STATUSES.index(status) for status in statuses])
        has_result = (codes != PENDING) & (codes < OUTDATED)
        codes[has_result & (np.array(sources) != self.source)] = OUTDATED
        for _, column in np.argwhere(np.isnan(measured) & (codes == COMPLETE)[:, None]):
            raise InputError(f"its trials have no output {names[column]!r}.")
        simple = (codes == COMPLETE) & (np.fromiter(map(len, outputs), int) == len(names))
        history.finish_batch(np.array(rows)[simple].tolist(), measured[simple], durations[simple])
        for at in np.flatnonzero(~simple).tolist():
            if codes[at] != PENDING:
                extras = {name: value for name, value in outputs[at].items() if name not in names}
                reading = Observation(measured[at], extras, errors[at])
                history.finish(rows[at], reading, durations[at])
            elif owners[at] is not None:
                self.owners[rows[at]] = owners[at]
            if codes[at] >= OUTDATED:
                history.set_aside(rows[at], codes[at])


def register_space(db: sqlite3.Connection, definition: str) -> int:
    """The id of a space, which is added if it is new."""
    ids = {known: id for id, known in SPACES.all(db)}
    if definition not in ids:
        ids[definition] = len(ids) + 1
        SPACES.put(db, [(ids[definition], definition)])
    return ids[definition]


def _append(
    history: History, spaces: dict[int, Space], ids: Array, origins: Any, blobs: Sequence[bytes]
) -> None:
    """Adds the points as pending trials, in the terms of today's space."""
    edges = [0, *(np.flatnonzero(np.diff(ids)) + 1), len(ids)]
    for start, stop in zip(edges, edges[1:]):  # noqa: RUF007
        space = spaces[ids[start]]
        points = np.frombuffer(b"".join(blobs[start:stop]), "<f8").reshape(stop - start, -1)
        if points.shape[1] != len(space.layout) or not space.layout.holds(points):
            raise sqlite3.DatabaseError("a point does not fit its space")
        if space is history.space:
            encoded = Encoded(points, np.zeros((len(points), 1)))
        else:
            encoded = translate(space, history.space, points)
        rows = history.append(encoded.points, [ORIGINS.index(x) for x in origins[start:stop]])
        history.classify(slice(rows.start, rows.stop), encoded)
        if len(off := np.flatnonzero(~encoded.exact)):
            history.outside.update(zip((rows.start + off).tolist(), space.decode(points[off])))


def _place(history: History, given: Mapping[int, Params]) -> None:
    """A trial that its own space did not hold is saved with its values; today's may hold it."""
    if not given:
        return
    rows, params = list(given), list(given.values())
    try:
        encoded = encode(history.space, params, strict=False)
    except InputError:
        if len(rows) > 1:
            for row in rows:
                _place(history, {row: given[row]})
            return
        encoded = Encoded(history.points[rows] * 1.0, np.full((1, 1), np.inf))
    history.place_given(rows, params, encoded)


def _load(text: str) -> Params:
    return serialization.decode(json.loads(text))


def _numbers(name: str, outputs: list[dict[str, Any]]) -> Array:
    try:
        return np.array([entry.get(name) for entry in outputs], dtype=float).reshape(len(outputs))
    except (TypeError, ValueError):
        raise InputError(f"the output {name!r} of its trials is not a number.") from None
