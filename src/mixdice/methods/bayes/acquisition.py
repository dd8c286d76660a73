"""What an evaluation is worth: expected improvement times the chance of a feasible result."""

import numpy as np
from scipy.special import log_ndtr

from mixdice import ranking
from mixdice.methods.bayes.evidence import Evidence, to_inputs
from mixdice.methods.bayes.surrogate import Surrogate
from mixdice.models.arrays import Array
from mixdice.models.gp.improvement import corners, log_expected_improvement

P = dict(fitted=True, sd=1.0)


class Acquisition:
    """With several objectives, the improvement is the largest box added to the dominated volume."""

    def __init__(self, evidence: Evidence, surrogates: dict[str, Surrogate]) -> None:
        self._task = evidence.task
        self.objectives = [x for x in surrogates.values() if x.limit is None]
        self._limits = [x for x in surrogates.values() if x.limit is not None]
        # The model's values stand for the observed ones, which may be luck.
        self._reached = np.transpose(
            [x.posterior.fitted if P["fitted"] else x.values for x in self.objectives]
        )
        self._reached = self._reached[evidence.successes.scores[:, 0] == 0]
        self._aim()
        if len(failures := evidence.results.points[evidence.results.failed]):
            for objective in self.objectives:  # or their uncertainty would attract for ever
                objective.assume(to_inputs(self._task, failures))

    def __call__(self, inputs: Array) -> Array:
        """The logarithm of the worth."""
        worth = np.zeros(len(inputs))
        if len(self._reached):
            worth += self.log_improvement(inputs)
        for surrogate in self._limits:
            mean, deviation = surrogate.posterior.predict(inputs)
            worth += log_ndtr((surrogate.limit - mean) / deviation)
        return worth

    def log_improvement(self, inputs: Array) -> Array:
        boxes = 0.0
        for objective, edges in zip(self.objectives, self.corners.T):
            mean, deviation = objective.posterior.predict(inputs)
            boxes = boxes + log_expected_improvement(edges[:, None] - mean, P["sd"] * deviation)
        return np.max(boxes, axis=0)

    def expect(self, points: Array) -> None:
        """Counts on these points to turn out as predicted, so that the next ones lie elsewhere."""
        inputs = to_inputs(self._task, points)
        believed = np.transpose([objective.assume(inputs) for objective in self.objectives])
        feasible = np.ones(len(inputs), dtype=bool)
        for surrogate in self._limits:
            feasible &= surrogate.assume(inputs) <= surrogate.limit
        self._reached = np.vstack([self._reached, believed[feasible]])
        self._aim()

    def _aim(self) -> None:
        self.corners = reached = self._reached
        if not len(reached):
            return
        front = reached[ranking.front(np.column_stack([np.zeros(len(reached)), reached]))]
        self.corners = corners(front, front.max(axis=0) + 0.2 * np.ptp(front, axis=0) + 0.2)
