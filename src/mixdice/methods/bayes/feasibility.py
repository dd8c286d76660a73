"""The probability of keeping the bounds, from Gaussian processes that share a few kernels."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import State
from mixdice.methods.bayes import tuning
from mixdice.methods.bayes.training_data import Bounded
from mixdice.models.regression.gp import scales, shared
from mixdice.models.regression.gp.improvement import log_probability_between
from mixdice.models.regression.gp.kernel import Kernel, Prior


@dataclass(frozen=True)
class Groups(State):
    """What is fitted for the bounded outputs. Those of one group share a kernel."""

    thetas: list[Array] = field(default_factory=list)  # each group's hyperparameters
    choices: dict[str, tuple[int, int]] = field(default_factory=dict)  # an output's group and scale
    count: int = 0  # results when the hyperparameters were fitted


def regroup(
    kernel: Kernel, prior: Prior, bounded: Bounded, last: Groups, *, transform: bool, adapt: bool
) -> Groups:
    """A round of k-means: outputs take their likeliest kernel and scale, then the kernels adapt."""
    outputs = np.arange(len(bounded.names))
    options = np.arange(scales.COUNT if transform else 1)[:, None]
    scaled = scales.rescale(bounded.values, bounded.limits, options)
    thetas = last.thetas or [prior.mean]
    stack = np.array(thetas)
    whiteners = shared.whiteners(kernel.covariances(stack[:, 1:])(kernel.inputs)[0], stack)
    whites = whiteners[:, None] @ scaled.values
    misfits = np.array(list(map(shared.misfits, whiteners, whites))) - scaled.log_jacobians
    misfits[:, 1:] += tuning.TRANSFORM_COST
    groups, chosen = np.divmod(misfits.reshape(-1, len(outputs)).argmin(axis=0), len(options))
    if adapt:
        groups, thetas = _split(groups, thetas, shared.amplitudes(whites)[groups, chosen, outputs])
        values = scaled.values[chosen, :, outputs].T
        calls = tuning.GROUP_CALLS if last.thetas else tuning.COLD_CALLS
        thetas = [
            shared.fit(kernel, values[:, groups == at], prior, theta, calls)
            for at, theta in enumerate(thetas)
        ]
    choices = dict(zip(bounded.names, zip(groups.tolist(), chosen.tolist())))
    return Groups(thetas, choices, last.count)


def _split(groups: Array, thetas: list[Array], amplitudes: Array) -> tuple[Array, list[Array]]:
    """Drops the empty groups, and starts new ones with the outputs that are least like theirs."""
    used, groups = np.unique(groups, return_inverse=True)
    thetas, logs = [thetas[at] for at in used], np.log(amplitudes)
    while len(thetas) < min(len(groups), tuning.GROUPS):
        sizes = np.bincount(groups)
        distances = abs(logs - (np.bincount(groups, logs) / sizes)[groups])
        furthest = np.where(sizes[groups] > 1, distances, -1).argmax()
        thetas.append(thetas[groups[furthest]])
        groups[furthest] = len(sizes)
    return groups, thetas


class Feasibility:
    """Predicts each output on its own scale. `kernel` binds the kernel to some inputs."""

    def __init__(self, kernel: Callable[[Array], Kernel], bounded: Bounded, fitted: Groups) -> None:
        self._groups, chosen = np.transpose([fitted.choices[name] for name in bounded.names])
        self._values, limits, _ = scales.rescale(bounded.values, bounded.limits, chosen)
        self._kernel, self._thetas = kernel, np.array(fitted.thetas)
        self._inputs, self._limits = bounded.inputs, limits[..., None]
        self._measured = len(bounded.inputs)
        self._condition()

    def log_probability(self, inputs: Array) -> Array:
        """That all bounds are kept."""
        means, deviations = self._posterior.predict(inputs)
        # A model that is sure of a bound makes a cliff of it, along which no gradient step can go.
        steps = np.minimum(abs(inputs - self._inputs[0]), 1)  # from the best point
        deviations = np.sqrt(deviations**2 + tuning.DOUBT**2 * np.einsum("ij,ij->i", steps, steps))
        return log_probability_between(*(self._limits - means) / deviations).sum(axis=0)

    def assume(self, inputs: Array) -> Array:
        """Goes on as if these inputs had given the predicted values. Returns which are feasible."""
        believed = self._posterior.predict(inputs)[0]
        self._inputs = np.vstack([self._inputs, inputs])
        self._values = np.vstack([self._values, believed.T])
        self._condition()
        return ((self._limits[0] <= believed) & (believed <= self._limits[1])).all(axis=0)

    def _condition(self) -> None:
        kernel, exact = self._kernel(self._inputs), len(self._inputs) - self._measured
        self._posterior = shared.Posterior(kernel, self._thetas, self._groups, self._values, exact)
