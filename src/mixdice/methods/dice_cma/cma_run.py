"""One run of the latent Gaussian, from wide to narrow.

While the surrogate is trusted, the Gaussian learns from generations that the surrogate alone ranks,
and only a few promising points are evaluated. Otherwise every sample is.

At first the discrete variables have margins, so that they keep changing. Once they have long
stopped giving better points they are fixed, and the reals converge undisturbed.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Proposal, Results, Task
from mixdice.methods.common.best import Best
from mixdice.methods.common.phases import Phase
from mixdice.methods.dice_cma import tuning
from mixdice.methods.dice_cma.coding import coding_of
from mixdice.methods.dice_cma.latent import Latent, Samples
from mixdice.methods.dice_cma.progress import Progress
from mixdice.methods.dice_cma.screening import SurrogateState
from mixdice.methods.es.mirroring import SMALLEST_SCALE
from mixdice.models.distributions import cma

# The kinds of run: from anywhere; around the best; narrow, after a local move has improved on the
# best; and one that had been set aside.
COLD, REHEATED, REFITTED, RESUMED = "cold", "reheated", "refitted", "resumed"


@dataclass(frozen=True)
class CMARun(Phase[Any]):
    """A point's notes are the run's age and the point's sample."""

    kind: str
    modelled_until: int  # evaluations
    latent: Latent
    surrogate: SurrogateState | None
    progress: Progress
    population_factor: float  # a factor on the number of points in a generation
    first: cma.Gaussian
    restart_gaussian: cma.Gaussian  # at a moment, drawn at random, when there were choices to make
    choice_weight: float = 0.0  # the total weight of those moments
    age: int = 0
    since_level_change: int = 0  # evaluations since the best point's discrete values changed
    spread_at_fixing: float | None = None  # the spread of the results when the levels were fixed
    polish: int = 0  # evaluations spent on gains far below that
    over: bool = False
    paused: bool = False  # it is over only since its polish can wait

    @property
    def is_screened(self) -> bool:
        return self.surrogate is not None and self.surrogate.model is not None

    @property
    def quality(self) -> float:
        return 0.0 if self.surrogate is None else self.surrogate.quality or 0.0

    def has_margins(self, task: Task) -> bool:
        coding = coding_of(task.layout)
        return self.spread_at_fixing is None and coding.reals.stop < len(coding)

    def generation_size(self, task: Task) -> int:
        """Fewer evaluations a generation, the better the surrogate."""
        most = cma.default_population(max(2, self.latent.freedom))
        if not self.is_screened:
            return int(self.population_factor * most)
        least = max(2, tuning.EVALUATED_SHARE * self.latent.freedom) + self.has_margins(task)
        distrust = min(1, (1 - self.quality) / (1 - tuning.LEAST_QUALITY)) ** 2
        return round(self.population_factor * (least + max(0, most - least) * distrust))

    def propose(self, task: Task, shared: Any, count: int, rng: Generator) -> Proposal:
        points, samples = self._draw(task, count, rng)
        return Proposal(points, np.column_stack([np.full(count, self.age), samples]))

    def update(self, task: Task, shared: Any, results: Results, rng: Generator) -> "CMARun":
        run = self._learn(task, results[results.order], rng) if len(results) > 1 else self
        if run.surrogate is not None and task.evaluations >= self.modelled_until:
            run = replace(run, surrogate=None)
        if run._has_converged(task) or (run.kind in (COLD, REHEATED) and run._is_retracing(task)):
            return replace(run, over=True)
        return replace(run, over=True, paused=True) if run._has_polished_enough(task) else run

    def is_over(self, task: Task) -> bool:
        return self.over

    def _draw(self, task: Task, count: int, rng: Generator) -> tuple[Array, Array]:
        """Points and their samples."""
        coding, surrogate = coding_of(task.layout), self.surrogate
        drawn = max(4 * count, tuning.SCREENED) if self.is_screened else count
        samples = cma.colour(self.latent.gaussian, rng.standard_normal((drawn, len(coding))))
        if surrogate is None or not self.is_screened:
            return coding.decode(samples), samples
        ranked = surrogate.rank(Samples.of(task, samples, rng))
        others = tuning.EXPLORATION_POINTS * self.has_margins(task)
        optima = surrogate.optima(task, ranked, others, rng)
        points = np.vstack([optima.points, ranked.points[: 4 * count]])
        new_first = np.argsort(task.lookup(points) >= 0, kind="stable")[:count]
        return points[new_first], np.vstack([optima.samples, ranked.samples])[new_first]

    def _learn(self, task: Task, ranked: Results, rng: Generator) -> "CMARun":
        late, samples = ranked.notes[:, 0] != self.age, ranked.notes[:, 1:]
        latent, surrogate, progress = self.latent, self.surrogate, self.progress.after(ranked)
        if surrogate is not None:
            surrogate = surrogate.joined_by(ranked.rows)
            # A model that ranks badly is not worth fitting every time.
            if self.is_screened or self.age < 15 or self.age % 3 == 0:
                surrogate = surrogate.refit(task, latent)
        if not self.is_screened:
            batch = Samples(samples, ranked.points, coding_of(task.layout).encode(ranked.points))
            latent = latent.learn(task, batch, late if late.any() else None)
        elif surrogate is not None and surrogate.model is not None:
            latent = self._after_screening(task, surrogate, progress.best, len(ranked), rng)
        changed = _changed_levels(task, self.progress.best, progress.best)
        run = replace(self, latent=latent, surrogate=surrogate, progress=progress, age=self.age + 1)
        run = replace(
            run, since_level_change=0 if changed else run.since_level_change + len(ranked)
        )
        return run._after_results(task, len(ranked), rng)

    def with_fixed_levels(self, task: Task, best: Best, spread: float) -> "CMARun":
        latent = self.latent.settled_on(task, best.point(task))
        return replace(self, latent=latent, spread_at_fixing=spread)

    def _has_polished_enough(self, task: Task) -> bool:
        """Better discrete values may be worth far more, until the budget nears its end."""
        used, budget = task.evaluations, task.budget or math.inf
        share = tuning.RESUMED_POLISH_OF_BUDGET if self.kind == RESUMED else tuning.POLISH_OF_BUDGET
        allowance = tuning.LEAST_POLISH + min(tuning.POLISH_OF_USED * used, share * budget)
        return self.polish > allowance and used < tuning.FINAL_POLISH_FROM * budget

    def _has_converged(self, task: Task) -> bool:
        patience = (10 + self.latent.freedom) * (1 if self.quality > 0.9 else 2)
        scales = self.latent.gaussian["scales"][coding_of(task.layout).reals]
        resolved = len(scales) > 0 and scales.max() < SMALLEST_SCALE
        return self.progress.is_flat or self.progress.idle > patience or resolved

    def _is_retracing(self, task: Task) -> bool:
        """Whether it has narrowed down on the optimum that its rival already holds."""
        coding, scales = coding_of(task.layout), self.latent.gaussian["scales"]
        best, rival = self.progress.best, self.progress.rival
        if min(best.row, rival.row) < 0 or best.beats(rival) or self.has_margins(task):
            return False
        if (scales > tuning.RETRACED_SCALE * self.first["scales"])[coding.reals].any():
            return False
        ours, theirs = coding.encode(np.array([best.point(task), rival.point(task)])) / scales
        return bool(((ours - theirs) ** 2).sum() < 4 * self.latent.freedom)

    def _after_screening(
        self, task: Task, surrogate: SurrogateState, best: Best, count: int, rng: Generator
    ) -> Latent:
        latent = self.latent
        if best != self.progress.best and not task.noisy:
            latent = latent.halfway_to(task, best.point(task))
        # A batch wider than was needed pays for more than one generation.
        generations = round(count / self.generation_size(task))
        for _ in range(min(generations, tuning.MOST_SCREENED_GENERATIONS)):
            latent = surrogate.screened_generation(task, latent, rng)
        if task.noisy and self.quality < tuning.NOISY_QUALITY:
            latent = latent.no_narrower_than(self.latent, tuning.NOISY_WIDENING)
        return latent

    def _after_results(self, task: Task, count: int, rng: Generator) -> "CMARun":
        """After `count` more results: with margins or fixed, and with what a restart needs."""
        progress, latent = self.progress, self.latent
        if self.has_margins(task):
            if self._levels_are_stable(task):
                return self.with_fixed_levels(task, progress.best, progress.spread)
            latent = latent.with_margins(task)
        is_polish = progress.spread < tuning.POLISH_GAIN * (self.spread_at_fixing or 0)
        polish = self.polish + count * is_polish
        # Choices are made where a better level turns up, or where no smooth model fits.
        rugged = not polish and progress.spread > 1e-6 * progress.first_spread
        weight = count * (rugged * (1 - self.quality) ** 2 + 3 * (self.since_level_change == 0))
        run = replace(self, latent=latent, polish=polish, choice_weight=self.choice_weight + weight)
        is_chosen = rng.random() * run.choice_weight < weight
        return replace(run, restart_gaussian=latent.gaussian) if is_chosen else run

    def _levels_are_stable(self, task: Task) -> bool:
        """Under noise the best point is a lucky one, and no reason to fix anything."""
        wait = tuning.STABLE_LEVELS * self.population_factor * len(task.layout)
        wait *= 1 if self.is_screened else 2
        if self.since_level_change <= wait or task.noisy or self.progress.best.row < 0:
            return False
        return self.since_level_change > 3 * wait or self.latent.is_narrow(task)


def _changed_levels(task: Task, old: Best, new: Best) -> bool:
    if old.row in (new.row, -1):
        return False
    return bool((old.point(task) != new.point(task))[task.layout.discrete].any())
