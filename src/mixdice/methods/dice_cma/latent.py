"""The latent Gaussian: CMA-ES, adapted to coordinates that are seen only through thresholds."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from mixdice._util.arrays import Array
from mixdice.engine import State, Task
from mixdice.methods.common.warm_start import FIRST_SCALE
from mixdice.methods.dice_cma import tuning
from mixdice.methods.dice_cma.coding import Coding, coding_of
from mixdice.methods.es import mirroring
from mixdice.models.distributions import cma


class Samples(NamedTuple):
    samples: Array
    points: Array
    codes: Array  # the points, back in the samples' coordinates

    @staticmethod
    def of(task: Task, samples: Array, rng: Generator) -> "Samples":
        coding = coding_of(task.layout)
        points = task.repair(coding.decode(samples), rng)
        return Samples(samples, points, coding.encode(points))

    def select(self, rows: Array) -> "Samples":
        return Samples(*(column[rows] for column in self))


@dataclass(frozen=True)
class Latent(State):
    gaussian: cma.Gaussian
    activity: Array  # for each coordinate, 1 while its value varies and 0 once it has settled
    freedom: int  # how many variables have not settled

    @staticmethod
    def anywhere(task: Task, reach: float, rng: Generator) -> "Latent":
        """Wide, with no label favoured and a mean up to `reach` from the centre of the cube."""
        coding = coding_of(task.layout)
        mean = np.zeros(len(coding))
        mean[coding.numbers] = rng.uniform(0.5 - reach, 0.5 + reach, coding.numbers.stop)
        return _fresh(task, mean, FIRST_SCALE, None)

    @staticmethod
    def around(
        task: Task, point: Array, scales: Array | float, shape: cma.Shape | None = None
    ) -> "Latent":
        """`scales` are those of the numbers."""
        coding = coding_of(task.layout)
        mean = coding.encode(point[None])[0]
        mean[coding.labels] *= tuning.FAVOURED_LEAD
        return _fresh(task, mean, scales, shape)

    @property
    def active(self) -> Array:
        return self.activity > tuning.LEAST_ACTIVITY

    def with_margins(self, task: Task, least: float = 0.0) -> "Latent":
        """Each discrete variable keeps a chance to change. `least` is a scale, in cells."""
        coding, mean, scales = self._opened(task)
        chance = mirroring.straying_chance(task)
        cells, reach = coding.cells(mean), -ndtri(chance / 2)
        levels = coding.levels
        floor = np.minimum(max(0.5 / reach, least) * cells, tuning.LARGEST_SCALE)
        scales[levels] = np.maximum(scales[levels], floor)
        edge = np.minimum(cells - reach * scales[levels], 0.5)
        mean[levels] = np.minimum(np.maximum(mean[levels], edge), 1 - edge)
        if len(labels := mean[coding.labels]):
            lead = -ndtri(chance / coding.rivals) * (math.sqrt(2) * tuning.LABEL_SCALE)
            np.maximum(labels, coding.leaders(labels) - lead, out=labels)
        return replace(self, gaussian={**self.gaussian, "mean": mean, "scales": scales})

    def halfway_to(self, task: Task, point: Array) -> "Latent":
        """Only the reals move."""
        coding, mean, _ = self._opened(task)
        mean[coding.reals] = (mean + coding.encode(point[None])[0])[coding.reals] / 2
        return replace(self, gaussian={**self.gaussian, "mean": mean})

    def no_narrower_than(self, other: "Latent", factor: float) -> "Latent":
        scales = np.maximum(self.gaussian["scales"], other.gaussian["scales"] * factor)
        return replace(
            self, gaussian={**self.gaussian, "scales": np.minimum(scales, tuning.LARGEST_SCALE)}
        )

    def is_narrow(self, task: Task) -> bool:
        """Whether every ordered variable keeps to one level or two."""
        coding, gaussian = coding_of(task.layout), self.gaussian
        cells = coding.cells(gaussian["mean"])
        return bool((gaussian["scales"][coding.levels] < 0.5 * cells).all())

    def settled_on(self, task: Task, point: Array) -> "Latent":
        """With the labels and the narrow ordered variables fixed at the point's."""
        coding, mean, scales = self._opened(task)
        code, cells = coding.encode(point[None])[0], np.zeros(len(coding))
        code[coding.labels] *= tuning.FIXED_LEAD
        cells[coding.levels] = coding.cells(code)
        fixed = scales < tuning.NARROW_CELLS * cells
        scales[fixed] = np.minimum(scales, tuning.FIXED_CELLS * cells)[fixed]
        fixed[coding.labels] = True
        mean[fixed] = code[fixed]
        gaussian: cma.Gaussian = {**self.gaussian, "mean": mean, "scales": scales}
        return _with_activity(coding, gaussian, np.where(fixed, 0, self.activity))

    def learn(self, task: Task, ranked: Samples, late: Array | None = None) -> "Latent":
        """A settled coordinate is a random walk, so it has no say in the step size or its rates."""
        coding, old, count = coding_of(task.layout), self.gaussian, len(ranked.samples)
        order = self._inside_first(coding, ranked)
        samples, codes = ranked.samples[order], ranked.codes[order]
        varied = np.minimum((codes != codes[0]).sum(axis=0) * (10 / count), 1)
        activity = self.activity + min(1, count / 40) * (varied - self.activity)
        activity[coding.reals] = 1
        active = activity > tuning.LEAST_ACTIVITY
        moving = active[coding.numbers].copy()
        moving[coding.levels] &= old["scales"][coding.levels] > tuning.MARGIN_CELLS * coding.cells(
            old["mean"]
        )
        moving = np.flatnonzero(moving)

        constants = cma.default_constants(max(len(moving), 2), count)
        shape_rates = cma.default_constants(len(coding), count).shape
        without_step_size = constants._replace(shape=shape_rates, damping=math.inf)
        new = cma.update(old, samples, None if late is None else late[order], without_step_size)
        growth = _growth(new["step_path"][moving], constants)
        scales = np.where(active, new["scales"] * growth, old["scales"] * min(growth, 1))
        new["scales"] = np.minimum(
            np.maximum(scales, mirroring.SMALLEST_SCALE / 10), tuning.LARGEST_SCALE
        )

        # A label gains by how much more often the parents have it.
        labels, parents = codes[:, coding.labels], constants.parents
        gains = parents @ labels[: len(parents)] - labels.sum(axis=0) / count
        new["mean"][coding.labels] = old["mean"][coding.labels] + tuning.LABEL_RATE * gains
        new["scales"][coding.labels] = tuning.LABEL_SCALE
        return _with_activity(coding, new, activity)

    def _opened(self, task: Task) -> tuple[Coding, Array, Array]:
        return coding_of(task.layout), self.gaussian["mean"].copy(), self.gaussian["scales"].copy()

    def _inside_first(self, coding: Coding, ranked: Samples) -> Array:
        """The order, with samples set back by how far a bound or a repair moved their numbers."""
        numbers = ranked.samples[:, coding.numbers]
        inside = np.minimum(np.maximum(numbers, 0), 1)
        inside[:, coding.reals] = ranked.codes[:, coding.reals]
        moves = (numbers - inside) / self.gaussian["scales"][coding.numbers]
        places = (moves * moves).sum(axis=1) * (
            tuning.REPAIR_PENALTY * len(moves) / math.sqrt(self.freedom)
        )
        return np.argsort(np.arange(len(moves)) + places)


def _fresh(task: Task, mean: Array, scales: Array | float, shape: cma.Shape | None) -> Latent:
    gaussian = cma.start(mean, tuning.LABEL_SCALE, diagonal=len(mean) > tuning.DIAGONAL_ABOVE)
    gaussian["scales"][coding_of(task.layout).numbers] = scales
    if shape is not None:
        gaussian["shape"] = {**shape, "path": np.zeros(len(mean))}
    return Latent(gaussian, np.ones(len(mean)), len(task.layout))


def _with_activity(coding: Coding, gaussian: cma.Gaussian, activity: Array) -> Latent:
    freedom = len(set(coding.columns[activity > tuning.LEAST_ACTIVITY].tolist()))
    return Latent(gaussian, activity, max(1, freedom))


def _growth(path: Array, constants: cma.Constants) -> float:
    """Cumulative step-size adaptation, from some coordinates of the path."""
    if not len(path):
        return 1.0
    length = math.sqrt(path @ path) / cma.expected_length(len(path))
    return math.exp(min(1.0, constants.step_path / constants.damping * (length - 1)))
