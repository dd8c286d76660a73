"""Where rare events happen: a tree that splits points wherever their rate clearly differs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mixdice._util.arrays import Array

_EVENTS, _OTHERS = 0.3, 3.0  # a beta prior on a rate: most are near 0
_CUTS = np.linspace(0, 1, 10)[1:-1]  # quantiles of an ordered column
_MOST_DEPTH = 4
_MISSED = 4.0  # events that were due and did not come, which chance does one time in fifty
# Prior odds of a split: on labels, on numbers, and that sets one point apart.
_LABELS, _NUMBERS, _POINTS = 1.0, 0.3, 0.3


class Test(NamedTuple):
    """Whether these columns lie within bounds."""

    columns: Array
    lower: Array
    upper: Array

    def __call__(self, inputs: Array) -> Array:
        values = inputs[:, self.columns]
        return np.asarray(((values >= self.lower) & (values <= self.upper)).all(axis=1))


class Region(NamedTuple):
    path: tuple[tuple[Test, bool], ...] = ()

    def holds(self, inputs: Array) -> Array:
        inside = np.ones(len(inputs), dtype=bool)
        for test, answer in self.path:
            inside &= test(inputs) == answer
        return inside


def partition(
    inputs: Array, nominal: Array, events: Array, trials: Array, odds: float
) -> list[Region]:
    """Regions that cover all inputs. A split is made if its posterior odds are above `odds`."""
    done, waiting = [], [Region()]
    while waiting:
        region = waiting.pop()
        at, test = region.holds(inputs), None
        if events[at].any() and len(region.path) < _MOST_DEPTH:
            test = _best_split(inputs[at], nominal, events[at], trials[at], odds)
        if test is None:
            done.append(region)
        else:
            waiting += [Region((*region.path, (test, answer))) for answer in (True, False)]
    return done


def _best_split(
    inputs: Array, nominal: Array, events: Array, trials: Array, odds: float
) -> Test | None:
    best, highest, whole = None, np.log(odds), np.array([events.sum(), trials.sum()])
    for columns, lower, upper, prior in _splits(inputs, nominal, events):
        values = inputs[:, None, columns]
        parts = np.array([events, trials]) @ ((values >= lower) & (values <= upper)).all(axis=2)
        gains = _evidence(*parts) + _evidence(*(whole[:, None] - parts)) - _evidence(*whole)
        gains = np.where(parts[1] < whole[1], gains + np.log(prior / len(gains)), -np.inf)
        if gains[at := gains.argmax()] > highest:
            best, highest = Test(columns, lower[at], upper[at]), gains[at]
    if best is None or np.isfinite(best.lower[0]):
        return best
    cut = _edge(inputs[:, best.columns[0]], best.upper[0], events, trials, probing=odds < 1)
    return best._replace(upper=np.array([cut]))


def _edge(values: Array, cut: float, events: Array, trials: Array, *, probing: bool) -> float:
    """Where a risk ends: somewhere between its last event and the trials that show it is over.

    A split that is only to be looked into bisects that stretch. Any other leaves it to the risk.
    """
    below, above = (events[x].sum() / trials[x].sum() for x in (values <= cut, values > cut))
    side = 1 if below > above else -1  # the direction in which the risk ends
    last = (side * values)[(events > 0) & ((values <= cut) == (side > 0))].max()
    if probing:
        return float(cut + side * last) / 2
    order = np.argsort(side * values)
    order = order[side * values[order] > last]
    safe = values[order[np.cumsum(trials[order]) * max(below, above) >= _MISSED]]
    if not len(safe):
        return cut
    return float(max(cut, np.nextafter(safe[0], -np.inf)) if side > 0 else min(cut, safe[0]))


def _splits(
    inputs: Array, nominal: Array, events: Array
) -> Iterator[tuple[Array, Array, Array, float]]:
    """Families of tests, as columns and rows of bounds, with each family's prior odds."""
    cuts = np.quantile(inputs, _CUTS, axis=0, method="lower")
    for column in np.flatnonzero(np.ptp(inputs, axis=0)):
        if nominal[column]:
            labels = np.unique(inputs[:, column])
            labels = labels[: 1 if len(labels) == 2 else None, None]
            yield np.array([column]), labels, labels, _LABELS / nominal.sum()
        else:
            upper = np.unique(cuts[:, column])[:, None]
            yield np.array([column]), upper - np.inf, upper, _NUMBERS / (~nominal).sum()
    worst = inputs[np.argsort(-events, kind="stable")[:3]]
    yield np.arange(len(nominal)), worst, worst, _POINTS * len(worst) / len(inputs)


def _evidence(events: Array, trials: Array) -> Array:
    from scipy.special import betaln

    return betaln(_EVENTS + events, _OTHERS + trials - events) - betaln(_EVENTS, _OTHERS)
