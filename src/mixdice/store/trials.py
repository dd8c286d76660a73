"""Rows of the trials table, to and from the history."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mixdice.errors import InputError
from mixdice.goals import Reading
from mixdice.history import COMPLETE, ORIGINS, PENDING, STATUSES, History
from mixdice.models.arrays import Array
from mixdice.space import Space
from mixdice.space.encoding import Encoded, encode, translate
from mixdice.store import definitions

_CHUNK = 5000
_RESULT = "status, outputs, error, seconds, owner"
Owner = Callable[[int], str | None]


def insert(
    db: sqlite3.Connection, history: History, start: int, space_id: int, owner: Owner
) -> None:
    def records() -> Iterator[tuple[Any, ...]]:
        for row in range(start, len(history)):
            point = history.points[row].astype("<f8").tobytes()
            params = None
            if not history.inside[row]:
                params = json.dumps(definitions.dump_value(history.params([row])[0]))
            origin = ORIGINS[history.origin.item(row)]
            yield row, space_id, origin, point, params, *_result(history, row), owner(row)

    db.executemany("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", records())


def update(db: sqlite3.Connection, history: History, rows: set[int], owner: Owner) -> None:
    db.executemany(
        f"UPDATE trials SET ({_RESULT}) = (?, ?, ?, ?, ?) WHERE id = ?",
        ((*_result(history, row), owner(row), row) for row in rows),
    )


def read(db: sqlite3.Connection, history: History, space_id: int, *, trust: bool) -> dict[int, str]:
    """Brings the history up to date, and returns the owners of pending trials.

    With `trust`, a trial that was saved as outside this space stays outside.
    """
    waiting = sorted(history.pending)
    query = f"SELECT {_RESULT} FROM trials WHERE id = ?"
    results = [db.execute(query, (row,)).fetchone() for row in waiting]
    owners = _finish(history, waiting, *zip(*results)) if waiting else {}
    (count,) = db.execute("SELECT trials FROM study").fetchone()
    history.reserve(count)
    spaces = {space_id: history.space}
    cursor = db.execute(
        f"SELECT space, origin, point, params, {_RESULT} FROM trials WHERE id >= ? ORDER BY id",
        (len(history),),
    )
    while records := cursor.fetchmany(_CHUNK):
        space_ids, origins, blobs, params, *outcomes = zip(*records)
        for new in set(space_ids) - spaces.keys():
            spaces[new] = definitions.load_space(space_definition(db, new))
        rows = _append(history, spaces, np.array(space_ids), origins, blobs)
        for at in (at for at, text in enumerate(params) if text is not None):
            _place_outside(history, rows[at], params[at], trust and space_ids[at] == space_id)
        owners |= _finish(history, list(rows), *outcomes)
    if len(history) != count:
        raise sqlite3.DatabaseError(f"it should hold {count} trials, and holds {len(history)}")
    return owners


def register_space(db: sqlite3.Connection, definition: str) -> int:
    """The id of a space, which is added if it is new."""
    query = "SELECT id FROM spaces WHERE definition = ?"
    if db.execute(query, (definition,)).fetchone() is None:
        db.execute("INSERT INTO spaces (definition) VALUES (?)", (definition,))
    return db.execute(query, (definition,)).fetchone()[0]


def space_definition(db: sqlite3.Connection, space_id: int) -> str:
    return db.execute("SELECT definition FROM spaces WHERE id = ?", (space_id,)).fetchone()[0]


def _result(history: History, row: int) -> tuple[Any, ...]:
    status = history.status.item(row)
    if status == PENDING:
        return STATUSES[status], None, None, None
    outputs, error = history.outputs(row), history.errors.get(row)
    text = json.dumps(definitions.plain(outputs) if row in history.extras else outputs)
    # SQLite stores a NaN, here an unknown duration, as NULL.
    return (
        STATUSES[status],
        text,
        error and error.encode(errors="replace").decode(),
        history.seconds.item(row),
    )


def _append(
    history: History, spaces: dict[int, Space], ids: Array, origins: Any, blobs: Sequence[bytes]
) -> range:
    """Adds the points as pending trials, in the terms of today's space."""
    first, codes = len(history), {name: code for code, name in enumerate(ORIGINS)}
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
        rows = history.append(encoded.points, [codes[origin] for origin in origins[start:stop]])
        history.classify(slice(rows.start, rows.stop), encoded)
        if len(off := np.flatnonzero(~encoded.exact)):
            history.outside.update(zip((rows.start + off).tolist(), space.decode(points[off])))
    return range(first, len(history))


def _place_outside(history: History, row: int, text: str, trust: bool) -> None:
    """A trial that its own space did not hold is saved with its values; today's may hold it."""
    params = definitions.load_value(json.loads(text))
    try:
        encoded = encode(history.space, [params], strict=False)
    except InputError:
        encoded = Encoded(history.points[[row]] * 1.0, np.full((1, 1), np.inf))
    history.points[row] = encoded.points[0]
    history.classify([row], encoded)
    history.inside[row] &= not trust
    if not history.inside[row]:
        history.keep_outside(row, params)
    else:
        history.outside.pop(row, None)


def _numbers(name: str, outputs: list[dict[str, Any]]) -> Array:
    try:
        return np.array([entry.get(name) for entry in outputs], dtype=float).reshape(len(outputs))
    except (TypeError, ValueError):
        raise InputError(f"the output {name!r} of its trials is not a number.") from None


def _finish(
    history: History,
    rows: list[int],
    statuses: Any,
    texts: Any,
    errors: Any,
    seconds: Any,
    owners: Any,
) -> dict[int, str]:
    names, complete = history.goals.names, STATUSES[COMPLETE]
    outputs = json.loads(f"[{','.join([text or '{}' for text in texts])}]")
    measured = np.transpose([_numbers(name, outputs) for name in names])
    durations = np.array(seconds, dtype=float)
    is_complete = np.array([status == complete for status in statuses])
    for _, column in np.argwhere(np.isnan(measured) & is_complete[:, None]):
        raise InputError(f"its trials have no output {names[column]!r}.")
    simple = is_complete & (np.fromiter(map(len, outputs), int, len(rows)) == len(names))
    history.finish_batch(np.array(rows)[simple].tolist(), measured[simple], durations[simple])
    pending = {}
    for at in np.flatnonzero(~simple).tolist():
        if STATUSES.index(statuses[at]) != PENDING:
            extras = {name: value for name, value in outputs[at].items() if name not in names}
            history.finish(rows[at], Reading(measured[at], extras, errors[at]), durations[at])
        elif owners[at] is not None:
            pending[rows[at]] = owners[at]
    return pending
