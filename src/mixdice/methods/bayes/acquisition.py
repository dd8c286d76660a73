"""What an evaluation is worth: expected improvement times the chance of a feasible result."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr

from mixdice._util.arrays import Array
from mixdice.methods.bayes import tuning
from mixdice.methods.bayes.feasibility import Feasibility
from mixdice.methods.bayes.lookahead import Lookahead
from mixdice.methods.bayes.surrogate import Surrogate
from mixdice.methods.bayes.training_data import FAILURE, TrainingData
from mixdice.models.regression.gp.improvement import corners, log_expected_improvement
from mixdice.space import neighbourhood
from mixdice.trials import scoring


class Acquisition:
    """With several objectives, the improvement is the largest box added to the dominated volume."""

    def __init__(
        self, data: TrainingData, surrogates: dict[str, Surrogate], feasibility: Feasibility | None
    ) -> None:
        self._task = data.task
        self.objectives = [x for x in surrogates.values() if x.limit is None]
        self._feasibility = feasibility
        self._failure = surrogates.get(FAILURE)
        latest = data.results[np.argsort(data.results.rows)[-tuning.RECENT :]]
        self._caution = tuning.CAUTION ** np.count_nonzero(latest.failed)
        # Under noise the observed values may be luck, and the model's stand for them.
        values = [x.posterior.fitted if self._task.noisy else x.values for x in self.objectives]
        feasible = data.successes.feasible
        self._reach(np.transpose(values)[feasible])
        self._leaders = data.successes.points[feasible][np.argsort(values[0][feasible])]
        labels = self._task.layout.nominal.mean()
        daring = np.interp(labels, (0.5, 1), (1, tuning.DARING)) if self._task.is_plain else 1.0
        self._improvement: Callable[[Array], Array] = partial(self.log_improvement, daring=daring)

    def __call__(self, inputs: Array) -> Array:
        """The logarithm of the worth."""
        acquired = np.zeros(len(inputs))
        if len(self.corners):
            acquired += self._improvement(inputs)
        if self._feasibility is not None:
            acquired += self._feasibility.log_probability(inputs)
        if self._failure is None:
            return acquired
        mean, deviation = self._failure.posterior.predict(inputs)
        success = log_ndtr((self._failure.limit - mean) / np.hypot(deviation, tuning.SCATTER))
        # Once all that works is known to be no better, its worth falls without end, and any
        # sure failure would beat it.
        return 10 * np.arcsinh(acquired / 10) + self._caution * success

    def log_improvement(self, inputs: Array, daring: float = 1.0) -> Array:
        boxes = np.zeros((len(self.corners), len(inputs)))
        for objective, edges in zip(self.objectives, self.corners.T):
            mean, deviation = objective.posterior.predict(inputs)
            boxes += log_expected_improvement(edges[:, None] - mean, daring * deviation)
        return boxes.max(axis=0)

    def look_ahead(self, rng: Generator) -> Array:
        """Under noise, values points by the knowledge they give. Returns the model's best ones."""
        task, points = self._task, self._leaders[: tuning.LEADERS]
        free = self._feasibility is None and self._failure is None
        if free:
            others = [
                neighbourhood.around(task.layout, points, tuning.NEAR, rng),
                task.layout.sample(tuning.ANYWHERE, rng),
            ]
            points = np.vstack([points, task.obeying(np.vstack(others), rng)])
        inputs = task.inputs(points)
        self._improvement = Lookahead(self.objectives[0], inputs, rng if free else None)
        return self._leaders

    def expect(self, points: Array) -> None:
        """Counts on these points to turn out as predicted, so that the next ones lie elsewhere."""
        inputs = self._task.inputs(points)
        believed = np.transpose([objective.assume(inputs) for objective in self.objectives])
        if self._feasibility is not None:
            believed = believed[self._feasibility.assume(inputs)]
        self._reach(np.vstack([self._front, believed]))

    def give_up(self, points: Array) -> None:
        """Takes the uncertainty from points that failed, which would else attract for ever."""
        for objective in self.objectives:
            objective.assume(self._task.inputs(points))

    def _reach(self, values: Array) -> None:
        self._front = values[scoring.front(np.column_stack([np.zeros(len(values)), values]))]
        self.corners = corners(self._front, _beyond(self._front)) if len(values) else values


def _beyond(front: Array) -> Array:
    """A reference point that leaves room for the front to grow at its ends."""
    return front.max(axis=0) + 0.2 * (np.ptp(front, axis=0) + 1)
