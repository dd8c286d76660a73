"""The expected value of each output, and the risk of failure, anywhere in the space.

An expected value is that of the ordinary readings, from a Gaussian process, plus the excess that
wild ones bring to a region in which they recur.
"""

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine.noise.readings import Readings
from mixdice.engine.task import Task
from mixdice.models.regression.regions import Region, partition

# The posterior odds at which a region is set apart: to judge by, and to look into.
CONVINCED, SUSPICIOUS = 2.0, 0.4
# Standard errors of the mean excess: 2 equal readings reach the first, and 5 the second.
_RECURS_HERE, _RECURS_ANYWHERE = 1.2, 2.2
_HARMLESS = 1.5  # standard errors
_NEIGHBOURS, _ALIKE = 4, 0.2  # points, and the share of a wild reading's gap by which they differ
_TOLERATED = 0.03  # a rate of failure above that of the safest region


class NoiseModel:
    """Arrays have a column for each output. `thetas` are the hyperparameters of an earlier one."""

    def __init__(self, readings: Readings, thetas: tuple[Array, ...] = (), refit: bool = True):
        from mixdice.models.regression.gp.robust import Robust

        history, layout = readings.history, readings.history.space.layout
        self.readings, self._task = readings, Task(history, history.space)
        self.inputs = self._task.inputs(readings.points)
        self.known = self.inputs[: len(readings.counts)]  # of the points that gave numbers
        self._fits = [
            Robust(layout.levels, layout.nominal, self.known, readings.group, values, theta, refit)
            for values, theta in zip(
                (readings.measured * readings.signs).T, thetas or [None] * len(readings.signs)
            )
        ]
        self.thetas = tuple(fit.theta for fit in self._fits)
        expected, value, self.errors = np.transpose([x.estimate() for x in self._fits], (1, 2, 0))
        # Of the ordinary readings at each known point: to choose by, and to report.
        self.expected, self.values = expected * readings.signs, value * readings.signs
        self.wild = np.transpose([fit.wild for fit in self._fits])
        self._gaps = self.wild * (readings.measured - self.expected[readings.group])
        self._regions: dict[tuple[int, float], list[Region]] = {}

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        """The mean of ordinary readings, and its standard deviation."""
        means, deviations = np.transpose([fit.predict(inputs) for fit in self._fits], (1, 2, 0))
        return means * self.readings.signs, deviations

    def sample(self, inputs: Array, count: int, rng: np.random.Generator) -> Array:
        """Draws of that mean: by draw, input and output."""
        draws = [fit.sample(inputs, count, rng) for fit in self._fits]
        return np.stack(draws, axis=2) * self.readings.signs

    def excess(self, inputs: Array, odds: float) -> tuple[Array, Array]:
        """What recurring wild readings add to the mean, and the standard error of that."""
        group, counts = self.readings.group, self.readings.counts
        means, errors = np.zeros((2, len(inputs), len(self._fits)))
        for column in np.flatnonzero(self.wild.sum(axis=0) > 1).tolist():
            events = np.bincount(group, self.wild[:, column])
            for region in self._partition(column, self.known, events, counts, odds):
                here = region.holds(self.known)
                gaps, at = self._gaps[here[group], column], region.holds(inputs)
                if events[here].max() == events[here].sum() > 1:  # all at one point
                    point = (events * here).argmax()
                    gaps, at = self._gaps[group == point, column], _is_at(inputs, self.known[point])
                local = bool(region.path) or events[here].max() > 1
                one_sided = gaps.min() >= 0 or gaps.max() <= 0
                limit = _RECURS_HERE if local and one_sided else _RECURS_ANYWHERE
                size = np.sqrt(gaps @ gaps)
                if abs(gaps.sum()) > limit * size and _is_chance(region, here, events, counts):
                    means[at, column], errors[at, column] = gaps.mean(), size / len(gaps)
        return means, errors

    def tails(self, excess: Array) -> tuple[Array, Array, Array]:
        """Wild readings that hardly move the mean of their point's many repeats, as in a long tail.

        Returns which they are, unless this `excess` of the known points stands for them already;
        what they add to each point's mean; and the standard error of that.
        """
        group = self.readings.group
        shifts = self._gaps / self.readings.counts[group, None]
        counted = self.wild & (excess == 0)[group] & (abs(shifts) < _HARMLESS * self.errors[group])
        # Those that go both ways cancel, and would only blur the mean.
        counted &= abs(np.sign(shifts).sum(axis=0)) > self.wild.sum(axis=0) / 2
        means, squares = np.zeros((2, *excess.shape))
        np.add.at(means, group, shifts * counted)
        np.add.at(squares, group, (shifts * counted) ** 2)
        return counted, means, np.sqrt(squares)

    def is_lone(self) -> Array:
        """Whether each reading is wild, and unlike its neighbours. Those beyond a cliff agree."""
        from scipy.spatial.distance import cdist

        readings, lone = self.readings, self.wild.copy()
        at = np.flatnonzero(lone.any(axis=1))
        near = cdist(self.known[readings.group[at]], self.known).argsort()[:, : 1 + _NEIGHBOURS]
        apart = abs(readings.medians[near] - readings.measured[at, None])
        lone[at] &= (apart < _ALIKE * abs(self._gaps[at, None])).sum(axis=1) <= _NEIGHBOURS / 2
        return lone

    def is_unreliable(self, inputs: Array, odds: float) -> Array:
        """Whether each input lies where evaluations fail now and then, more than elsewhere."""
        failures, unreliable = self.readings.failures, np.zeros(len(inputs), dtype=bool)
        if not failures.any():
            return unreliable
        trials = failures + np.bincount(self.readings.group, minlength=len(failures))
        regions = self._partition(-1, self.inputs, failures, trials, odds)
        members = [region.holds(self.inputs) for region in regions]
        rates = [failures[here].sum() / trials[here].sum() for here in members]
        for region, here, rate in zip(regions, members, rates):
            if rate > min(rates) + _TOLERATED and _is_chance(region, here, failures, trials):
                unreliable |= region.holds(inputs)
        # If only one point has ever failed, it is not trusted on the strength of the others.
        if np.count_nonzero(failures) == 1 and (failures / trials).max() > _TOLERATED:
            unreliable |= _is_at(inputs, self.inputs[failures.argmax()])
        return unreliable

    def _partition(
        self, column: int, inputs: Array, events: Array, trials: Array, odds: float
    ) -> list[Region]:
        if (column, odds) not in self._regions:
            nominal = self._task.layout.nominal
            self._regions[column, odds] = partition(inputs, nominal, events, trials, odds)
        return self._regions[column, odds]


def _is_at(inputs: Array, point: Array) -> Array:
    return (inputs == point).all(axis=1)


def _is_chance(region: Region, here: Array, events: Array, trials: Array) -> bool:
    """Whether a region's events come now and then, and not always at the same points.

    Those beyond a cliff are no risk to a point before it. Only repeats can tell the two apart.
    """
    if trials.max() == 1:
        return bool(region.path)
    return bool(((events > 0) & (events < trials))[here].any())
