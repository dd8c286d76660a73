"""A Gaussian process of repeated readings, whose noise may be uneven and now and then wild.

Its hyperparameters are one vector: the log variances of the noise and of each point's own
departure from the smooth function (the nugget), then the kernel's.
"""

from typing import NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.models.regression import scatter
from mixdice.models.regression.gp import process
from mixdice.models.regression.gp.kernel import Prior
from mixdice.models.regression.gp.sum_kernel import SumKernel

_NOISE, _NUGGET, _KERNEL = 0, 1, slice(2, None)
_PRIOR = Prior.of((1, -2, 2.5, -22, 3), (1, -7, 2.5, -22, 2))
_MOST_FITTED = 130  # points that the hyperparameters are fitted on
_CALLS, _MOST_FITS = 20, 3
# In standard deviations. Suspects are left out while the noise is measured, and then judged.
_SUSPECT, _WILD = 3.5, 5.0
# Many readings reach further into a skewed tail, which belongs in the mean: the limit grows.
_MANY, _TAIL = 100, 0.2
_LEAST_FACTOR = 0.8  # on the fitted noise, when suspects are sought
_FEWEST_TO_JUDGE = 5  # readings
_FEWEST_VALUES = 6  # with fewer, as of a count or a yes or no, a rare value is not a wild one
_POOLED = 20  # how many of a point's own repeats the noise around it is worth, at most
# A smooth model is most wrong at a sharp optimum, and lucky where it was used to choose. So in a
# stated value each reading beyond a few weakens it: by its variance, and this share of the noise.
_FEW, _MISFIT = 3, 0.1
_SURPRISE = 3.0  # standard deviations, beyond which many repeats overrule the model; a few, twice
# The noise is itself an estimate, and mostly too low if it is skewed. An error is wider by this,
# over the root of the degrees of freedom.
_WIDENING = 1.1


class Estimate(NamedTuple):
    expected: Array  # the best guess, to choose by
    value: Array  # leans more on a point's own readings, to be reported
    error: Array  # of `value`


class Robust:
    """`group` gives each reading's row of `inputs`. All that it returns is in the readings' units.

    Given `theta`, the fit starts from there, or without `refit` stays there.
    """

    def __init__(
        self,
        levels: Array,
        nominal: Array,
        inputs: Array,
        group: Array,
        readings: Array,
        theta: Array | None = None,
        refit: bool = True,
    ) -> None:
        self._columns, self._inputs, self._group = (levels, nominal), inputs, group
        self._readings, self._scale = readings, scatter.Scale(group, readings)
        self._values = self._scale.forward(readings)
        self._kernel = SumKernel(levels, nominal, inputs)
        self._prior = Prior.join(_PRIOR, self._kernel.prior)
        self._shape = np.ones(len(inputs))  # each point's noise variance, over the typical one
        self._apart = np.zeros(len(inputs))  # a further variance, of points that are far too poor
        self._use(self._prior.mean if theta is None else theta)
        self._leave_out(np.zeros(len(readings), dtype=bool))
        # Wild readings would bend the fit, so the first suspects are found before there is one.
        self._condition()
        self._screen(_SUSPECT, 0.0)
        for _ in range(refit * (_MOST_FITS if theta is None else 1)):
            self._screen(_SUSPECT, 0.0)
            before = self.wild
            self._use(self._fit())
            self._condition()
            self._screen(_SUSPECT, _LEAST_FACTOR)
            if np.count_nonzero(before != self.wild) <= np.count_nonzero(before) // 10:
                break
        self._screen(_WILD * max(1, len(readings) / _MANY) ** _TAIL, 1.0)
        self._covariances = self._kernel.covariances(self.theta[_KERNEL])

    def estimate(self) -> Estimate:
        """At each input, from its own readings and from what the others predict there."""
        counts, means, squares = scatter.moments(self._group, self._readings, ~self.wild)
        guess, slope = self._scale.backward(self._others), self._scale.slope(self._others)
        doubt = self._doubt * slope**2
        noise = self._noise * self._scale.slope(self._means) ** 2
        pooled = np.clip(self._freedom / 2, 0.5, _POOLED)
        noise = (pooled * noise + squares) / (pooled + np.maximum(counts - 1, 0))
        own, gap = noise / np.maximum(counts, 1e-9), np.where(counts, means - guess, 0)
        doubt += self._unexplained(gap, doubt, noise)
        misfit = doubt + _MISFIT * noise
        wide = doubt + np.maximum(counts - _FEW, 0) * misfit
        means, share = np.where(counts, means, guess), own / (wide + own)
        error = np.sqrt((wide / (wide + own)) ** 2 * own + share**2 * (doubt + misfit))
        error *= 1 + _WIDENING / np.sqrt(max(self._freedom, 1))
        # Among a handful of points that the model cannot tell apart, the readings decide.
        doubt += noise * (_FEW / len(counts)) ** 2
        return Estimate(means - gap * (own / (doubt + own)), means - gap * share, error)

    def predict(self, queries: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation, without noise."""
        mean, _, variances = self._project(queries)
        deviation = np.sqrt(variances)
        return self._scale.backward(mean), deviation * self._scale.slope(mean)

    def sample(self, queries: Array, count: int, rng: np.random.Generator) -> Array:
        """Rows of joint draws from the posterior."""
        mean, white, _ = self._project(queries)
        prior = SumKernel(*self._columns, queries).gram(self.theta[_KERNEL])[0]
        prior.flat[:: len(prior) + 1] += np.exp(self.theta[_NUGGET])
        return self._scale.backward(process.draw(mean, white, prior, count, rng))

    @property
    def _noise(self) -> Array:
        return np.exp(self.theta[_NOISE]) * self._shape

    def _unexplained(self, gaps: Array, doubt: Array, noise: Array) -> Array:
        """The square of each repeated point's gap from the model, beyond what chance could give."""
        counts = np.maximum(self._counts, 1)
        chance = (_SURPRISE * (1 + _FEW / counts)) ** 2 * (doubt + noise / counts)
        return (counts > 1) * np.maximum(gaps**2 - chance, 0)

    def _project(self, queries: Array) -> tuple[Array, Array, Array]:
        return process.project(*self._covariances(queries), self._whitener, self._white)

    def _use(self, theta: Array) -> None:
        self.theta, self._matrix = theta, self._kernel.gram(theta[_KERNEL])[0]

    def _leave_out(self, wild: Array) -> None:
        self.wild = wild
        self._counts, self._means, self._squares = scatter.moments(self._group, self._values, ~wild)

    def _fit(self) -> Array:
        counts = self._counts
        at = np.flatnonzero(counts)
        if len(at) > _MOST_FITTED:
            spread = at[np.linspace(0, len(at) - 1, _MOST_FITTED * 3 // 4).astype(int)]
            at = np.union1d(spread, np.argsort(counts, kind="stable")[-_MOST_FITTED // 4 :])
        kernel, shares = SumKernel(*self._columns, self._inputs[at]), self._shape[at] / counts[at]
        freedom, squares = np.maximum(counts - 1, 0).sum(), (self._squares / self._shape).sum()

        def cost(theta: Array) -> tuple[float, Array]:
            matrix, pullback = kernel.gram(theta[_KERNEL])
            noise, nugget = np.exp(theta[:2])
            value, _, outer = process.likelihood(
                matrix, noise * shares + nugget + self._apart[at], self._means[at]
            )
            # The repeats' sum of squares is a scaled chi-square.
            value += (freedom * theta[_NOISE] + squares / noise) / 2
            by_noise = noise * outer.diagonal() @ shares + freedom - squares / noise
            return value, np.hstack([by_noise, nugget * outer.trace(), pullback(outer)]) / 2

        units = np.minimum(self._prior.deviation, 1) * 0.7
        units[_NOISE] = np.sqrt(2 / (freedom + len(at)))
        start = self.theta.clip(self._prior.lower, self._prior.upper)
        return process.most_probable(cost, self._prior, start, units, _CALLS)

    def _condition(self) -> None:
        """Also finds what all other points predict at each, and the variance of that."""
        nugget = np.exp(self.theta[_NUGGET])
        # A point with no reading left gets a noise that drowns it.
        own = np.where(self._counts, self._noise / np.maximum(self._counts, 1), 1e4) + self._apart
        self._whitener = process.whiten(self._matrix, own + nugget)
        self._white = self._whitener @ self._means
        total = 1 / np.einsum("ij,ij->j", self._whitener, self._whitener)
        self._others = self._means - total * (self._white @ self._whitener)
        self._doubt = np.maximum(total - own, nugget)
        self._leverage = self._doubt / (self._doubt + own)

    def _screen(self, limit: float, least: float) -> None:
        """Leaves out the readings beyond so many standard deviations, and measures the noise."""
        surprise = self._surprises(least)
        if ((surprise > limit) != self.wild).any():
            self._leave_out(surprise > limit)
            self._condition()
        self._measure_noise()
        # Repeats that agree are not wild, but may all have been unlucky: they bend no neighbour.
        gaps = np.maximum(self._means - self._others, 0)
        self._apart = self._unexplained(gaps, self._doubt, self._noise)
        # Nor do points off the scale: a smooth function that climbs a cliff dips before it.
        beyond = self._scale.beyond(self._means)
        self._apart += np.count_nonzero(beyond) * beyond**2  # together they weigh as one
        self._condition()

    def _surprises(self, least: float) -> Array:
        """How many deviations each reading is off. They are at least this share of those fitted."""
        group, values = self._group, self._values
        counts, medians = np.bincount(group), scatter.medians(group, values)
        centres = np.where(counts > 2, medians, self._others)
        if len(values) < _FEWEST_TO_JUDGE or (
            len(np.unique(values)) < min(_FEWEST_VALUES, len(values) / 4)
        ):
            return np.zeros(len(values))
        gaps, noise = abs(values - centres[group]), self._noise
        deviations = np.sqrt(noise + (counts <= 2) * self._doubt)
        # Wild readings inflate the fitted noise, and hardly move a quantile.
        factor = scatter.deviation(gaps / deviations[group]) * (1 + 4 / len(values))
        factor = max(factor, least, 1e-3)
        spreads = scatter.medians(group, abs(values - medians[group]))
        surprise = gaps / np.maximum(factor * deviations, (counts > 4) * spreads)[group]
        if np.count_nonzero(surprise[counts[group] > 2] > _WILD) >= _FEW:
            return surprise  # wild readings are common enough to come twice at a point
        # Of two readings only the farther can be wild, and only if they disagree.
        apart = np.sqrt(2) * spreads / (factor * np.sqrt(noise))
        farther = (values - medians[group]) * (medians - centres)[group] > 0
        pairs = np.minimum(surprise, apart[group] * farther)
        return np.where(counts[group] == 2, pairs, surprise)

    def _measure_noise(self) -> None:
        counts, means, squares = self._counts, self._means, self._squares
        leverage = np.where(self._apart, 1, self._leverage)  # a point apart has only its repeats
        gaps, freedom = (1 - leverage) * (means - self._others), np.maximum(counts - leverage, 0)
        # A wild reading that was missed must not hide others, or make the rest look wild.
        squares = (squares + counts * gaps**2) / np.exp(self.theta[_NOISE])
        squares = np.minimum(squares, self._shape * (2 * freedom + _SUSPECT**2))
        features = scatter.features(self._inputs, self._columns[1], means - gaps)
        logs = scatter.log_variances(features, squares, freedom)
        self._shape, self._freedom = np.exp(logs - logs.mean()), freedom.sum()
        self.theta = self.theta.copy()
        self.theta[_NOISE] = max(self.theta[_NOISE] + logs.mean(), _PRIOR.lower[_NOISE])
