"""The `initial` argument: points to try first, and earlier results."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mixdice.errors import InputError
from mixdice.goals import Failure, Goals, Reading
from mixdice.history import INITIAL, History
from mixdice.models.arrays import Array
from mixdice.result import Trial
from mixdice.search import Search
from mixdice.space import Params, Space
from mixdice.space.encoding import Encoded, encode


class Initial:
    """Checked when it is made, before anything is saved."""

    def __init__(self, given: Any, space: Space, goals: Goals) -> None:
        to_try: list[Any] = []
        self._params: list[Params] = []
        self._readings: list[Reading] = []
        for item in _items(given, space, goals):
            if isinstance(item, Trial):
                item = item.params, item.outputs if item.error is None else Failure(item.error)
            if isinstance(item, Mapping):
                to_try.append(item)
            elif isinstance(item, tuple | list) and len(item) == 2:
                self._params.append(item[0])
                self._readings.append(goals.read(item[1]))
            else:
                raise InputError(
                    f"initial takes dicts, (dict, value) pairs or a data frame, not {item!r}."
                )
        self._encoded = encode(space, self._params, strict=False)
        self._to_try = _legal_points(space, to_try)

    def give_to(self, search: Search) -> list[str]:
        """Adds what the search lacks, as a resumed script passes it all again. Returns warnings."""
        history, space = search.history, search.space
        new, revised = self._unrecorded(history)
        encoded = Encoded(*(column[new] for column in self._encoded))
        rows = history.append_given([self._params[at] for at in new], encoded, INITIAL)
        history.finish_batch(list(rows), [self._readings[at] for at in new], np.nan)
        search.notice(rows)
        queued = set(space.keys(search.memory.errands))
        fresh = [key not in queued and key not in history.index for key in space.keys(self._to_try)]
        search.try_first(self._to_try[fresh])
        counts = {
            "lie outside the space: never recommended": np.count_nonzero(~history.inside[rows]),
            "differ from what the study file has for their points, and both now count. To "
            "replace a result, start another file": revised,
        }
        return [
            f"{count} of the initial results {what}." for what, count in counts.items() if count
        ]

    def _unrecorded(self, history: History) -> tuple[list[int], int]:
        """The results that the history lacks, and how many of them are meant to replace one."""
        rows = np.flatnonzero(history.origin[: len(history)] == INITIAL)
        if not len(rows):
            return list(range(len(self._params))), 0

        def identities(points: Array, measured: Any) -> Iterable[tuple[bytes, bytes]]:
            values = np.where(np.isnan(measured), np.nan, measured)
            return zip(history.space.keys(points), (row.tobytes() for row in values))

        had = Counter(identities(history.points[rows], history.measured[rows]))
        measured = np.array([reading.measured for reading in self._readings])
        new = {}
        for at, identity in enumerate(identities(self._encoded.points, measured)):
            had[identity] -= 1
            if had[identity] < 0:
                new[at] = identity[0]
        dropped = {key for (key, _), count in had.items() if count > 0}
        return list(new), sum(key in dropped for key in new.values())


def _items(given: Any, space: Space, goals: Goals) -> Iterable[Any]:
    if hasattr(given, "columns"):
        from mixdice.frames import from_frame

        return from_frame(given, space, goals)
    return [given] if isinstance(given, Mapping | str) or not isinstance(given, Iterable) else given


def _legal_points(space: Space, params: list[Params]) -> Array:
    encoded = encode(space, params)
    for at, column in np.argwhere(encoded.distances):
        name = space.column_names[column]
        raise InputError(f"The initial point {params[at]} has {name!r} outside the space.")
    for at in np.flatnonzero(space.shortfall(encoded.points)):
        raise InputError(f"The initial point {params[at]} breaks a requirement.")
    return encoded.points
