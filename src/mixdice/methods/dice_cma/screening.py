"""The surrogate in use: what it learns from, how far it is trusted, and what it proposes."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array
from mixdice.engine import Results, State, Task
from mixdice.methods.dice_cma import tuning
from mixdice.methods.dice_cma.coding import coding_of
from mixdice.methods.dice_cma.latent import Latent, Samples
from mixdice.models.distributions import cma
from mixdice.models.regression import local_quadratic
from mixdice.trials import scoring


@dataclass(frozen=True)
class SurrogateState(State):
    pool: Array  # the rows of the history that are near enough to matter
    variances: Array = field(default_factory=lambda: local_quadratic.FIRST_VARIANCES)
    quality: float | None = None  # the rank correlation of recent results with their predictions
    model: local_quadratic.LocalQuadratic | None = None  # only while it is trusted
    centre: Array | None = None  # the model's inputs are steps from here, in units of `scales`
    scales: Array | None = None

    @staticmethod
    def recalling(task: Task, latent: Latent, ranked: Results) -> "SurrogateState":
        """Of results closer together than the Gaussian's steps, it keeps only the best."""
        codes = coding_of(task.layout).encode(ranked.points)
        cells = np.rint((codes - latent.gaussian["mean"]) / latent.gaussian["scales"])
        return SurrogateState(ranked.rows[_firsts(cells)])

    def joined_by(self, rows: Array) -> "SurrogateState":
        return replace(self, pool=np.union1d(self.pool, rows))

    def refit(self, task: Task, latent: Latent) -> "SurrogateState":
        coding, gaussian = coding_of(task.layout), latent.gaussian
        assert gaussian["shape"] is not None
        whitener, known = gaussian["shape"]["inverse_root"], task.results(self.pool)
        centre = coding.encode(coding.decode(gaussian["mean"][None]))[0]
        steps = (coding.encode(known.points) - centre) / gaussian["scales"]
        # Trials with another value of a settled variable count as far away.
        distances = (((steps / (0.02 + latent.activity)) @ whitener) ** 2).sum(axis=1)
        nearest = np.argsort(distances)
        pool = self.pool[nearest[: 2 * tuning.MOST_TRIALS]]
        chosen = _training_set(latent, distances, nearest)
        outputs = _outputs(task, known.rows[chosen], known.scores[chosen])
        fit = None
        if len(chosen) >= min(latent.freedom + 2, 10) and np.ptp(outputs[:, 0]):
            fit = local_quadratic.fit(steps[chosen], whitener, outputs, self.variances)
        if fit is None:
            return SurrogateState(pool, self.variances, self.quality)
        recent = slice(-max(15, 2 * latent.freedom), None)
        quality = _rank_correlation(_scores(fit.left_out[recent]), known.scores[chosen[recent]])
        quality = quality if self.quality is None else (quality + self.quality) / 2
        model = fit.surrogate if quality >= tuning.LEAST_QUALITY or task.noisy else None
        return SurrogateState(pool, fit.variances, quality, model, centre, gaussian["scales"])

    def rank(self, batch: Samples) -> Samples:
        assert self.model is not None
        outputs = local_quadratic.predict(self.model, (batch.codes - self.centre) / self.scales)
        return batch.select(scoring.order(_scores(outputs)))

    def screened_generation(self, task: Task, latent: Latent, rng: Generator) -> Latent:
        """The Gaussian after a generation of mirrored samples, none of which is evaluated."""
        pairs = max(tuning.SCREENED // 2, 3 * latent.freedom)
        normals = rng.standard_normal((pairs, len(latent.activity)))
        samples = cma.colour(latent.gaussian, np.vstack([normals, -normals]))
        return latent.learn(task, self.rank(Samples.of(task, samples, rng)))

    def optima(
        self, task: Task, ranked: Samples, exploration_points: int, rng: Generator
    ) -> Samples:
        """The model's optimum, then its best points with other, little tried, discrete values."""
        optima = self.rank(self._with_best_reals(task, ranked, rng))
        discrete = task.layout.discrete
        if not exploration_points:
            return optima.select(np.arange(1))
        others = np.sort(_firsts(optima.points[:, discrete]))[1:]
        tried = _fingerprints(task.results(self.pool[: tuning.NEAREST_TRIED]).points[:, discrete])
        visits = (_fingerprints(optima.points[others][:, discrete])[:, None] == tried).sum(axis=1)
        others = others[np.argsort(visits // 2, kind="stable")[:exploration_points]]
        return optima.select(np.append(0, others))

    def _with_best_reals(self, task: Task, batch: Samples, rng: Generator) -> Samples:
        """The mean and each sample, with the reals that suit its discrete values best."""
        assert self.model is not None and self.centre is not None and self.scales is not None
        reals = coding_of(task.layout).reals
        codes = np.vstack([self.centre, batch.codes])
        if not reals.stop:
            return Samples.of(task, codes[:1], rng)
        codes[:, reals] = self.centre[reals]
        gradients, hessian = local_quadratic.derivatives(
            self.model, (codes - self.centre) / self.scales
        )
        whitener = self.model["whitener"][reals]
        metric = whitener @ whitener.T
        radius = tuning.NEWTON_RADIUS * math.sqrt(reals.stop) * self.model["shrink"]
        steps = local_quadratic.newton_steps(
            gradients[:, reals], hessian[reals, reals], metric, radius
        )
        codes[:, reals] += steps * self.scales[reals]
        return Samples.of(task, codes, rng)


def _training_set(latent: Latent, distances: Array, nearest: Array) -> Array:
    """The nearest trials, oldest first, without those ten times as far as the closest few."""
    active = np.count_nonzero(latent.active)
    wanted = tuning.TRIALS_PER_COEFFICIENT * (active + 1) * (active + 2) // 2 + 10
    nearest = nearest[: min(wanted, tuning.MOST_TRIALS)]
    close = distances[nearest[: latent.freedom + 4][-1]]
    return np.sort(nearest[distances[nearest] <= 100 * close + 1e-9])


def _fingerprints(rows: Array) -> Array:
    return (rows * np.log(np.pi + np.arange(rows.shape[1]))).sum(axis=1)


def _firsts(rows: Array) -> Array:
    """The index of the first of each set of equal rows."""
    return np.unique(_fingerprints(rows), return_index=True)[1]


def _outputs(task: Task, rows: Array, scores: Array) -> Array:
    """The value and the constraints' margins. A failure counts as the worst of each."""
    outputs = scoring.clipped(np.column_stack([scoring.value(scores), task.margins(rows)]))
    failed = scoring.failed(scores)
    outputs[failed] = outputs[~failed].max(axis=0, initial=-scoring.LARGEST)
    return outputs


def _scores(outputs: Array) -> Array:
    return scoring.of(outputs[:, :1], outputs[:, 1:])


def _rank_correlation(first: Array, second: Array) -> float:
    gaps = np.argsort(scoring.order(first)) - np.argsort(scoring.order(second))
    return float(1 - 6 * (gaps @ gaps) / (len(gaps) ** 3 - len(gaps)))
