"""The fitted model in the user's terms: `result.model`."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine import Task
from mixdice.errors import InputError
from mixdice.methods.bayes.acquisition import Acquisition
from mixdice.methods.bayes.surrogate import Surrogate
from mixdice.space import Params
from mixdice.space.encoding import encode

_SAMPLES = 512
_CHUNK = 2000  # points predicted at once


class Prediction(NamedTuple):
    """Floats for one point, arrays for a list; with several objectives, dicts of those."""

    mean: Any
    std: Any  # the uncertainty about the true value, without the noise of one measurement


class Model:
    def __init__(self, task: Task, acquisition: Acquisition) -> None:
        self._task, self._acquisition = task, acquisition
        self._goals = task.history.goals

    def predict(self, params: Params | list[Params]) -> Prediction:
        """The objective at one point or a list of them, in its own units."""
        inputs, at = self._encode(params)
        means, deviations = {}, {}
        for name, sign, objective in zip(
            self._goals.objectives, self._goals.signs, self._acquisition.objectives
        ):
            mean, deviation = _moments(objective, inputs)
            means[name], deviations[name] = sign * mean[at], deviation[at]
        return Prediction(self._goals.value(means), self._goals.value(deviations))

    def expected_improvement(self, params: Params | list[Params]) -> Any:
        """The expected gain over the best feasible result, in the objective's units.

        Under a transform, its slope at the best result converts the units.
        """
        acquisition = self._acquisition
        if len(acquisition.objectives) > 1 or not len(acquisition.corners):
            raise InputError("An expected improvement needs one objective and a feasible result.")
        inputs, at = self._encode(params)
        below, best = acquisition.objectives[0].unwarp(acquisition.corners[0] - [1e-3, 0])
        return (np.exp(acquisition.log_improvement(inputs)) * (best - below) / 1e-3)[at]

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each variable's share of the model's variation, interactions included; largest first.

        These are total Sobol indices on the transformed scale, averaged over the objectives.
        """
        task, rng = self._task, np.random.default_rng(0)
        points, others = task.layout.sample(_SAMPLES, rng), task.layout.sample(_SAMPLES, rng)

        def means(points: Array) -> Array:
            inputs = task.inputs(points)
            return np.array([x.posterior.predict(inputs)[0] for x in self._acquisition.objectives])

        before, effects = means(points), {}
        for name, columns in task.space.columns.items():
            changed = points.copy()
            changed[:, columns] = others[:, columns]
            effects[name] = float(np.mean((means(changed) - before) ** 2))
        total = sum(effects.values()) or 1.0
        return {name: effects[name] / total for name in sorted(effects, key=lambda x: -effects[x])}

    def __repr__(self) -> str:
        shares = ", ".join(f"{name} {x:.0%}" for name, x in list(self.importances.items())[:10])
        return f"<Gaussian process; importances: {shares}>"

    def _encode(self, params: Params | list[Params]) -> tuple[Array, int | slice]:
        """The inputs, and the index that gives an answer the shape of the question."""
        single, space = not isinstance(params, list | tuple), self._task.space
        rows: list[Any] = [params] if single else list(params)
        encoded = encode(space, rows)
        for at, column in np.argwhere(encoded.distances):
            raise InputError(f"{rows[at]} has {space.column_names[column]!r} outside the space.")
        return self._task.inputs(encoded.points), 0 if single else slice(None)


def _moments(objective: Surrogate, inputs: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation on the raw scale, by Gauss-Hermite quadrature."""
    parts = np.array_split(inputs, len(inputs) // _CHUNK + 1)
    mean, deviation = np.hstack([objective.posterior.predict(part) for part in parts])
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)
    weights /= weights.sum()
    values = objective.unwarp(mean + nodes[:, None] * deviation)
    raw = weights @ values
    return raw, np.hypot.reduce(np.sqrt(weights)[:, None] * (values - raw), axis=0)
