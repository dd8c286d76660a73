"""The `initial` argument: points to try first, and earlier results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine.search import Search
from mixdice.errors import InputError
from mixdice.space import Params, Space
from mixdice.space.encoding import Encoded, encode
from mixdice.space.sampling import find_allowed
from mixdice.space.subspace import Subspace
from mixdice.space.tolerance import objection
from mixdice.study.result import Trial
from mixdice.trials.goals import Failure, Goals
from mixdice.trials.history import INITIAL, OUTDATED, STATUSES, WITHDRAWN, History

_MOST_NAMED = 3
_COMPLETIONS = 300  # tries to complete a point so that its given variables are switched on


class Named(NamedTuple):
    """An earlier result that messages call by a name, such as its row in a sheet."""

    params: Params
    outcome: Any
    name: str


class Initial:
    """Checked when it is made, before anything is saved."""

    def __init__(self, given: Any, space: Space, goals: Goals) -> None:
        to_try: list[Any] = []
        self._results: list[Named] = []
        for at, item in enumerate(_items(given, space, goals)):
            if isinstance(item, Trial):
                if item.status == STATUSES[OUTDATED]:
                    continue
                item = item.params, item.outputs if item.error is None else Failure(item.error)
            if isinstance(item, Mapping):
                to_try.append(item)
            elif isinstance(item, Named):
                self._results.append(item)
            elif isinstance(item, tuple | list) and len(item) == 2:
                self._results.append(Named(item[0], item[1], f"initial[{at}]"))
            else:
                raise InputError(
                    f"initial takes dicts, (dict, value) pairs or a data frame, not {item!r}."
                )
        self._readings = [goals.read(result.outcome) for result in self._results]
        self._encoded = encode(space, [result.params for result in self._results], strict=False)
        self._to_try = _legal_points(space, to_try)

    def taken_back(self, history: History) -> list[int]:
        """The trials that an earlier `initial` gave, and this one has corrected or left out."""
        rows = self._compare(history)[1]
        if self._results or not len(self._to_try):
            return rows
        # Points alone say nothing of earlier results, unless they ask for one to be done again.
        again = set(history.space.keys(self._to_try))
        return [x for x, key in zip(rows, history.space.keys(history.points[rows])) if key in again]

    def give_to(self, search: Search) -> dict[int, str]:
        """Adds what the search lacks, as a resumed script passes it all again.

        Returns the names of the results that were added, by their rows.
        """
        history, space = search.history, search.space
        new = self._compare(history)[0]
        encoded = Encoded(*(column[new] for column in self._encoded))
        rows = history.append_given([self._results[at].params for at in new], encoded, INITIAL)
        history.finish_batch(list(rows), [self._readings[at] for at in new], np.nan)
        search.notice(rows)
        queued = set(space.keys(search.memory.queued))
        fresh = [key not in queued and key not in history.index for key in space.keys(self._to_try)]
        search.try_first(self._to_try[fresh])
        return {row: self._results[at].name for row, at in zip(rows, new)}

    def _compare(self, history: History) -> tuple[list[int], list[int]]:
        """The places of the results that the history lacks, and the rows that only it has."""
        size = len(history)
        rows = np.flatnonzero(
            (history.origin[:size] == INITIAL) & (history.status[:size] != WITHDRAWN)
        )
        if not len(rows):
            return list(range(len(self._results))), []

        def identities(points: Array, measured: Any, outside: list[Any]) -> Iterable[Any]:
            values = np.where(np.isnan(measured), np.nan, measured)
            return zip(history.space.keys(points), (row.tobytes() for row in values), outside)

        # Values outside the space share their nearest point, and are told apart by themselves.
        had = defaultdict(list)
        params = history.params(rows)
        exact = [row not in history.outside for row in rows.tolist()]
        saved = identities(history.points[rows], history.measured[rows], _texts(params, exact))
        for row, identity in zip(rows.tolist(), saved):
            had[identity].append(row)
        measured = np.array([reading.measured for reading in self._readings])
        legal = self._encoded.exact & (history.space.rule_violation(self._encoded.points) == 0)
        texts = _texts([result.params for result in self._results], legal)
        new = []
        for at, identity in enumerate(identities(self._encoded.points, measured, texts)):
            if had[identity]:
                had[identity].pop(0)
            else:
                new.append(at)
        return new, sorted(row for left in had.values() for row in left)


def outside_message(history: History, names: Mapping[int, str]) -> str | None:
    """Which of these trials are never recommended, and why."""
    rows = [row for row in names if not history.inside[row]]
    if not rows:
        return None
    first = rows[:_MOST_NAMED]
    reasons = (objection(history.space, params) for params in history.params(first))
    listed = "; ".join(f"{names[row]}: {reason}" for row, reason in zip(first, reasons))
    more = f"; and {len(rows) - len(first):,} more" if len(rows) > len(first) else ""
    return (
        f"{len(rows):,} of the initial results lie outside the space, so they are kept but never "
        f"recommended. {listed}{more}."
    )


def _texts(params: list[Params], legal: Iterable[bool]) -> list[Any]:
    def numbers(point: Params) -> list[Any]:
        values = (np.ravel(np.array(point[name], object)) for name in sorted(point))
        return [float(x) for value in values for x in value if isinstance(x, int | float)]

    return [None if ok else repr(numbers(point)) for point, ok in zip(params, legal)]


def _items(given: Any, space: Space, goals: Goals) -> Iterable[Any]:
    if hasattr(given, "columns"):
        from mixdice.trials.frames import from_frame

        return from_frame(given, space, goals)
    return [given] if isinstance(given, Mapping | str) or not isinstance(given, Iterable) else given


def _legal_points(space: Space, params: list[Params]) -> Array:
    try:
        encoded = encode(space, params)
    except InputError:  # the completion raises it again, unless a value was only missing
        params = [_completed(space, point, at) for at, point in enumerate(params)]
        encoded = encode(space, params)
    for at in np.flatnonzero(~encoded.exact | (space.rule_violation(encoded.points) > 0)):
        fault = "breaks a requirement"
        if not encoded.exact[at]:
            fault = f"has {space.column_names[encoded.distances[at].argmax()]!r} outside the space"
        raise InputError(f"The initial point {params[at]} {fault}: {objection(space, params[at])}.")
    return encoded.points


def _completed(space: Space, given: Params, seed: int) -> Params:
    """The point with its missing numbers in mid-range, or else as `require` allows."""
    layout, rng = space.layout, np.random.default_rng(seed)
    tries = layout.sample(_COMPLETIONS if space.conditions.names else 1, rng)
    tries[0] = np.where(layout.nominal, tries[0], layout.centre)
    filled = [others | dict(given) for others in space.decoder.dicts(tries)]
    encoded = encode(space, filled)
    widths = [variable.width for variable in space.variables.values()]
    is_given = np.repeat([name in given for name in space.variables], widths)
    switches = space.conditions.switches if set(given) & set(space.conditions.names) else ()
    is_free = ~is_given & np.repeat([name not in switches for name in space.variables], widths)
    # The try in which most of the given values are switched on.
    at = (space.active(encoded.points) & is_given).sum(axis=1).argmax()
    part = Subspace(space, np.flatnonzero(is_free), encoded.points[at])
    if encoded.exact[at] and is_free.any() and space.rule_violation(encoded.points[[at]]).any():
        with suppress(InputError):
            return space.decode(part.complete(find_allowed(part)[None]))[0]
    return filled[at]
