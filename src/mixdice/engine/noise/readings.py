"""Trials grouped by their point."""

from decimal import Decimal
from functools import cached_property

import numpy as np

from mixdice._util.arrays import Array
from mixdice.trials import scoring
from mixdice.trials.history import COMPLETE, FAILED, History

HUGE = 1e100  # an objective this bad is a penalty, which says no more than a failure does
_ROUNDING, _COARSEST = 1e-9, 5e-3  # shares of a value: in arithmetic, and as it is written down
_BEST = 0.05  # the share of a subset that is kept for its results, for each objective squared
_CONVINCING = 10  # repeats that agree, where different points give equal readings too


class Readings:
    """`rows` are the trials that gave numbers, and `group` says at which of `points` each did."""

    def __init__(self, history: History, rows: Array) -> None:
        self.history, goals = history, history.goals
        rows = rows[history.inside[rows] & np.isin(history.status[rows], (COMPLETE, FAILED))]
        failed = history.status[rows] == FAILED
        penalized = (scoring.objectives(history.scores(rows)) >= HUGE).any(axis=1)
        failed = failed if penalized.all() else penalized
        numbers: dict[bytes, int] = {}
        rows, count = np.concatenate([rows[~failed], rows[failed]]), np.count_nonzero(~failed)
        keys = history.space.keys(history.points[rows])
        group = np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)
        self._all, self._group = rows, group
        self.rows, self.group = rows[:count], group[:count]
        self.counts = np.bincount(self.group)
        # Points that only ever failed come after those that `counts` covers.
        self.failures = np.bincount(group[count:], minlength=len(numbers))
        self.signs = np.append(goals.signs, np.ones(len(goals.names) - len(goals.signs)))
        self.measured = np.clip(history.measured[self.rows], -HUGE, HUGE)

    @cached_property
    def points(self) -> Array:
        firsts = np.unique(self._group, return_index=True)[1]
        return self.history.points[self._all[firsts]].astype(float)

    @cached_property
    def medians(self) -> Array:
        """For each point and output, its middle reading: of two, the better. It may be infinite."""
        middles = np.cumsum(self.counts) - self.counts // 2 - 1
        columns = (self.history.measured[self.rows] * self.signs).T
        return np.transpose([x[np.lexsort((x, self.group))[middles]] for x in columns]) * self.signs

    @cached_property
    def ranking(self) -> Array:
        """The points by their medians, best first."""
        return scoring.order(self.history.goals.scores(self.medians, self.counts < 0))

    @cached_property
    def exact(self) -> Array:
        """For each output, whether it was repeated and never differed by more than rounding."""
        return np.array([self._is_exact(column) for column in self.measured.T])

    @property
    def is_deterministic(self) -> bool:
        """Whether all outputs are exact, and no point has both failed and succeeded."""
        return bool(self.exact.all()) and not self.failures[: len(self.counts)].any()

    def subset(self, most: int) -> "Readings":
        """Those of the best, the most repeated and the latest points, and of some from all along.

        The best are few, as they are the lucky ones and would mislead a model.
        """
        total = len(self.failures)
        if total <= most:
            return self
        goals, latest = self.history.goals, np.zeros(total, dtype=np.intp)
        np.maximum.at(latest, self._group, self._all)
        by_age, by_count = np.argsort(-latest), np.argsort(-self.counts, kind="stable")
        chosen = np.concatenate(
            [
                self.ranking[: int(most * min(_BEST * len(goals.signs) ** 2, 0.4))],
                by_count[: min(most // 4, np.count_nonzero(self.counts > 1))],
                by_age[np.linspace(0, total - 1, most // 3).astype(int)],
                by_age[:most],
            ]
        )
        kept = chosen[np.sort(np.unique(chosen, return_index=True)[1])[:most]]
        return Readings(self.history, self._all[np.isin(self._group, kept)])

    def _is_exact(self, values: Array) -> bool:
        repeats = len(values) - len(self.counts)
        lowest, highest = np.full((2, len(self.counts)), [[np.inf], [-np.inf]])
        np.minimum.at(lowest, self.group, values)
        np.maximum.at(highest, self.group, values)
        differ = highest - lowest > _ROUNDING * abs(highest)
        if not (highest > lowest).any() and repeats < _CONVINCING:
            return repeats > 0 and 2 * len(np.unique(lowest)) > len(lowest)
        return all(map(_is_rounding, lowest[differ].tolist(), highest[differ].tolist()))


def _is_rounding(first: float, second: float) -> bool:
    """Whether one is the other with fewer digits."""
    places = [int(Decimal(repr(x)).normalize().as_tuple().exponent) for x in (first, second)]
    unit = 10.0 ** min(max(places), 0)
    return places[0] != places[1] and second - first < min(0.99 * unit, _COARSEST * abs(first))
