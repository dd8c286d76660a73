"""One run of the latent Gaussian, from wide to narrow."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mixdice.methods.dice_cma.coding import coding_of
from mixdice.methods.dice_cma.guide import LEAST_QUALITY, Guide
from mixdice.methods.dice_cma.latent import Batch, Latent
from mixdice.methods.dice_cma.progress import Best, Progress
from mixdice.methods.relaxed import SMALLEST_SCALE
from mixdice.models import cma
from mixdice.models.arrays import Array
from mixdice.protocol import Results, State, Task

_IMAGINED = 40  # samples in a generation that the surrogate ranks
_SHARE = 0.25
_PATIENCE = 1.0


@dataclass(frozen=True)
class Descent(State):
    """While the surrogate is trusted, the Gaussian learns from generations that it alone ranks,
    and only the few most promising points are evaluated. Otherwise this is plain CMA-ES.
    """

    latent: Latent
    guide: Guide | None
    progress: Progress
    effort: float  # a factor on the number of points in a generation
    crossroads: cma.Gaussian  # a moment, drawn at random, at which there were choices to make
    doubt: float = 0.0  # the total weight of those moments
    age: int = 0

    @staticmethod
    def begin(latent: Latent, guide: Guide | None, rival: Best, effort: float) -> "Descent":
        return Descent(latent, guide, Progress(rival), effort, latent.gaussian)

    @property
    def is_guided(self) -> bool:
        return self.guide is not None and self.guide.model is not None

    @property
    def quality(self) -> float:
        return (self.guide and self.guide.quality) or 0.0

    def size(self) -> int:
        freedom = self.latent.freedom
        most = cma.default_population(max(2, freedom))
        if not self.is_guided:
            return int(self.effort * most)
        least = max(2, _SHARE * freedom)
        doubt = ((1 - self.quality) / (1 - LEAST_QUALITY)) ** 2
        return round(self.effort * (least + max(0, most - least) * doubt))

    def propose(self, task: Task, count: int, rng: Generator) -> tuple[Array, Array]:
        """Points and their samples."""
        coding = coding_of(task.layout)
        if self.guide is None or not self.is_guided:
            samples = cma.colour(self.latent.gaussian, rng.standard_normal((count, len(coding))))
            return coding.decode(samples), samples
        normals = rng.standard_normal((max(count, _IMAGINED), len(coding)))
        drawn = self.guide.rank(self.latent.draw(task, normals, rng))
        optimum = self.guide.rank(self.guide.with_best_reals(task, drawn, rng))
        points = np.vstack([optimum.points[:1], drawn.points[: 4 * count]])
        samples = np.vstack([optimum.samples[:1], drawn.samples[: 4 * count]])
        new_first = np.argsort(task.lookup(points) >= 0, kind="stable")[:count]
        return points[new_first], samples[new_first]

    def update(
        self, task: Task, ranked: Results, samples: Array, late: Array, rng: Generator
    ) -> "Descent":
        coding, latent, guide = coding_of(task.layout), self.latent, self.guide
        if guide is not None:
            guide = guide.joined_by(ranked.rows)
            if self.is_guided or self.age < 15 or self.age % 3 == 0:
                guide = guide.refit(task, latent)
        if not self.is_guided:
            batch = Batch(samples, ranked.points, coding.encode(ranked.points))
            latent = latent.learn(task, batch, late if late.any() else None)
        elif guide is not None and guide.model is not None:
            normals = rng.standard_normal((_IMAGINED // 2, len(coding)))
            imagined = latent.draw(task, np.vstack([normals, -normals]), rng)
            latent = latent.learn(task, guide.rank(imagined))
        choices = latent.activity[coding.reals.stop :]
        weight = len(ranked) * ((1 - self.quality) ** 2 + choices.sum() / max(1, len(choices)))
        doubt = self.doubt + weight
        return replace(
            self,
            latent=latent,
            guide=guide,
            progress=self.progress.after(ranked),
            crossroads=latent.gaussian if rng.random() * doubt < weight else self.crossroads,
            doubt=doubt,
            age=self.age + 1,
        )

    def is_over(self) -> bool:
        patience = _PATIENCE * (10 + self.latent.freedom) * (1 if self.quality > 0.9 else 2)
        resolved = self.latent.gaussian["scales"].min() < SMALLEST_SCALE
        return self.progress.is_flat or self.progress.idle > patience or bool(resolved)
