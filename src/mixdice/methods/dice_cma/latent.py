"""The latent Gaussian: CMA-ES, adapted to coordinates that are seen only through thresholds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mixdice.methods.dice_cma.coding import coding_of
from mixdice.models import cma
from mixdice.models.arrays import Array
from mixdice.protocol import State, Task

FIRST_SCALE = 0.2
LABEL_SCALE = 0.3  # only the ratio of the labels' means to it matters, so it never changes
_LARGEST_SCALE = 0.3
_LABEL_RATE = 1.0
_PENALTY = 0.3
_DIAGONAL_ABOVE = 150


class Batch(NamedTuple):
    samples: Array
    points: Array
    codes: Array  # the points, back in the samples' coordinates

    def select(self, rows: Array) -> "Batch":
        return Batch(*(column[rows] for column in self))


@dataclass(frozen=True)
class Latent(State):
    gaussian: cma.Gaussian
    activity: Array  # for each coordinate, 1 while its value varies and 0 once it has settled
    freedom: int  # how many variables have not settled

    @staticmethod
    def around(task: Task, mean: Array, scales: Array, shape: cma.Shape | None = None) -> "Latent":
        """`scales` has an entry for each number."""
        all_scales = np.full(len(mean), LABEL_SCALE)
        all_scales[: len(scales)] = scales
        gaussian = cma.start(mean, all_scales, diagonal=len(mean) > _DIAGONAL_ABOVE)
        if shape is not None:
            gaussian["shape"] = {**shape, "path": np.zeros(len(mean))}
        return Latent(gaussian, np.ones(len(mean)), len(task.layout))

    @property
    def active(self) -> Array:
        return self.activity > 0.4

    def draw(self, task: Task, normals: Array, rng: Generator) -> Batch:
        return realize(task, cma.colour(self.gaussian, normals), rng)

    def learn(self, task: Task, ranked: Batch, late: Array | None = None) -> "Latent":
        """A settled coordinate is a random walk, so it has no say in the step size or its rates."""
        coding, old, count = coding_of(task.layout), self.gaussian, len(ranked.samples)
        order = self._inside_first(coding.reals, ranked)
        samples, codes = ranked.samples[order], ranked.codes[order]
        varied = np.minimum((codes != codes[0]).sum(axis=0) * (10 / count), 1)
        activity = self.activity + min(1, count / 40) * (varied - self.activity)
        activity[coding.reals] = 1
        active = activity > 0.4
        moving = np.flatnonzero(active[coding.numbers])
        constants = cma.default_constants(max(len(moving), 2), count)
        shape_rates = cma.default_constants(len(coding), count).shape
        unscaled = constants._replace(shape=shape_rates, damping=math.inf)
        new = cma.update(old, samples, None if late is None else late[order], unscaled)

        growth = _growth(new["step_path"][moving], constants)
        scales = np.where(active, new["scales"] * growth, old["scales"] * min(growth, 1))
        new["scales"] = np.minimum(scales, _LARGEST_SCALE)
        new["scales"][coding.labels] = LABEL_SCALE
        # A label gains by how much more often the parents have it. The gains fade as it takes
        # over, which leaves the other labels a margin.
        labels, parents = codes[:, coding.labels], constants.parents
        gains = parents @ labels[: len(parents)] - labels.sum(axis=0) / count
        new["mean"][coding.labels] = old["mean"][coding.labels] + _LABEL_RATE * gains
        return Latent(new, activity, max(1, len(set(coding.columns[active].tolist()))))

    def _inside_first(self, reals: slice, ranked: Batch) -> Array:
        """The order, with samples set back by how far a bound or a repair moved their reals."""
        count = len(ranked.samples)
        moves = (ranked.samples[:, reals] - ranked.codes[:, reals]) / self.gaussian["scales"][reals]
        penalties = (moves * moves).sum(axis=1) * (_PENALTY * count / math.sqrt(self.freedom))
        return np.argsort(np.arange(count) + penalties)


def realize(task: Task, samples: Array, rng: Generator) -> Batch:
    coding = coding_of(task.layout)
    points = task.repair(coding.decode(samples), rng)
    return Batch(samples, points, coding.encode(points))


def _growth(path: Array, constants: cma.Constants) -> float:
    if not len(path):
        return 1.0
    length = math.sqrt(path @ path) / cma._expected_length(len(path))
    return math.exp(min(1.0, constants.step_path / constants.damping * (length - 1)))
