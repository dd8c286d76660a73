"""Under noise, an evaluation is worth what it can change about the choice of the best point.

Expected improvement would measure the leader again and again, which lowers the uncertainty of its
value but tells it from no rival. This is a knowledge gradient over a few likely optima.
"""

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.methods.bayes import tuning
from mixdice.methods.bayes.surrogate import Surrogate
from mixdice.models.regression.gp import process
from mixdice.models.regression.gp.improvement import log_expected_improvement


class Lookahead:
    """The leader is the best of `inputs`. With no rng it has no rivals, as bounds may bar them."""

    def __init__(self, objective: Surrogate, inputs: Array, rng: Generator | None) -> None:
        self._posterior = posterior = objective.posterior
        theta = objective.theta[process.KERNEL]
        means, whites, _ = posterior.project(inputs)
        optima = np.array([means.argmin()])
        if rng is not None:
            draws = process.draw(
                means, whites, objective.kernel(inputs).gram(theta)[0], tuning.DRAWS, rng
            )
            optima = np.append(optima, draws.argmin(axis=1))
        self._means, self._whites = means[optima], whites[optima]
        self._covariances = objective.kernel(inputs[optima]).covariances(theta)

    def __call__(self, inputs: Array) -> Array:
        """The logarithm of the worth."""
        means, whites, variances = self._posterior.project(inputs)
        shared = self._covariances(inputs)[0] + process.MEAN_VARIANCE - whites @ self._whites.T
        # How far a result would move each rival's lead, the evaluated point being the last.
        moves = abs(np.column_stack([shared[:, 1:], variances]) - shared[:, :1])
        moves /= np.sqrt(variances + self._posterior.noise / tuning.READINGS)[:, None]
        leads = np.empty(moves.shape)
        leads[:, :-1], leads[:, -1] = self._means[0] - self._means[1:], self._means[0] - means
        if len(self._means) > 1:  # a point that is known to lead need not be measured to win
            leads = -abs(leads)
        logs = log_expected_improvement(leads, moves + 1e-9)
        logs[:, :-1] += np.log(tuning.RIVALS_WEIGHT / tuning.DRAWS)
        return np.logaddexp.reduce(logs, axis=1)
