"""pcCMSA-ES: a self-adaptive evolution strategy for noise (Hellwig and Beyer 2016)."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import stdtrit

from mixdice._util.arguments import positive_number, whole_number
from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.errors import InputError
from mixdice.methods.common.stagnation import Stagnation
from mixdice.methods.es import mirroring
from mixdice.trials import scoring

# The rates and the options' defaults are the paper's. These limits are ours, for its cost.
_MOST_PARENTS = 10_000
_ISOTROPIC_ABOVE = 200  # C would take over 6,000 generations to change


@dataclass(frozen=True)
class PcCMSAESState(State):
    mean: Array
    sigma: float
    root: Array | None  # the Cholesky factor of C
    parents: int  # μ
    adapting: bool
    trend: Array  # the centroid's scores since the last test
    centroid_at: int  # the proposal that is this generation's centroid
    stagnation: Stagnation


@dataclass(frozen=True)
class PcCMSAES(Method[PcCMSAESState]):
    """While its centroid makes no progress, it doubles the population and freezes the covariance.

    Args:
        parents: The least μ. A generation is 3μ points and the centroid.
        window: Generations between tests for progress, L; by default 5 for each variable.
        significance: The level α of the test.
    """

    parents: int = 3
    window: int | None = None
    significance: float = 0.05

    def __post_init__(self) -> None:
        whole_number("parents", self.parents)
        if self.window is not None:
            whole_number("window", self.window, least=2)
        if positive_number("significance", self.significance) >= 1:
            raise InputError(f"significance must be below 1, not {self.significance!r}.")

    def resolve(self, task: Task) -> "PcCMSAES":
        mirroring.check_order(self, task.layout)
        return self

    def start(self, task: Task, warm: Results, rng: Generator) -> PcCMSAESState:
        mean, scales = mirroring.first_guess(task, warm, rng)
        return PcCMSAESState(
            mean=mean,
            sigma=float(scales.mean()),
            root=np.eye(len(mean)) if len(mean) <= _ISOTROPIC_ABOVE else None,
            parents=self._least_parents(task),
            adapting=True,
            trend=warm.scores[:0],
            centroid_at=task.proposed,
            stagnation=Stagnation(),
        )

    def propose(self, task: Task, state: PcCMSAESState, count: int, rng: Generator) -> Proposal:
        """The notes are σ_l (0 for the centroid), the direction s_l and the sample y_l."""
        n = len(state.mean)
        normal = rng.standard_normal((count, n + 1))
        sigmas = state.sigma * np.exp(normal[:, :1] / math.sqrt(2 * n))
        if task.proposed == state.centroid_at:
            sigmas[0] = 0.0
        directions = normal[:, 1:] if state.root is None else normal[:, 1:] @ state.root.T
        samples = state.mean + sigmas * directions
        if task.layout.discrete.any():
            # If leaving a level went with a large σ_l, selection would shrink σ to nothing.
            lacking = np.maximum(mirroring.least_scales(task, state.mean) - _scales(state), 0)
            samples += (sigmas > 0) * lacking * rng.standard_normal((count, n))
        notes = np.concatenate([sigmas, directions, samples], axis=1)
        return Proposal(mirroring.to_points(task.layout, samples), notes)

    def update(
        self, task: Task, state: PcCMSAESState, results: Results, rng: Generator
    ) -> PcCMSAESState:
        n, order = len(state.mean), results.order
        is_centroid = results.notes[:, 0] == 0
        offspring = order[~is_centroid[order]]
        if not len(offspring):
            return state
        best = results.notes[offspring[: max(1, len(offspring) // 3)]]
        average, root = best.mean(axis=0), state.root
        if root is not None and state.adapting:
            root = _adapt(root, best[:, 1 : n + 1], self._least_parents(task))
        state = replace(
            state,
            mean=average[n + 1 :],
            sigma=float(average[0]),
            root=root,
            trend=np.concatenate([state.trend, results.scores[is_centroid]]),
            centroid_at=task.proposed,
            stagnation=state.stagnation.after(results.scores[order]),
        )
        if (excess := _scales(state).max() / mirroring.LARGEST_SCALE) > 1:
            state = replace(state, sigma=state.sigma / float(excess))
        return self._control(task, state) if len(state.trend) > (self.window or 5 * n) else state

    def generation_size(self, task: Task, state: PcCMSAESState) -> int:
        return 3 * state.parents + 1

    def converged(self, task: Task, state: PcCMSAESState) -> bool:
        return state.stagnation.is_flat or mirroring.is_resolved(task.layout, _scales(state))

    def describe(self, task: Task, state: PcCMSAESState) -> dict[str, Any]:
        summary = mirroring.describe(task, state.mean, _scales(state))
        return summary | {"population": self.generation_size(task, state)}

    def _least_parents(self, task: Task) -> int:
        return max(int(self.parents), math.ceil((task.width - 1) / 3))

    def _control(self, task: Task, state: PcCMSAESState) -> PcCMSAESState:
        least = self._least_parents(task)
        adapting = improves(state.trend, self.significance)
        parents = int(state.parents / 1.5) if adapting else min(2 * state.parents, _MOST_PARENTS)
        return replace(state, parents=max(parents, least), adapting=adapting, trend=state.trend[:0])


def improves(scores: Array, significance: float) -> bool:
    """Whether scores fall with time: a one-sided t test of their ranks' slope (Spearman's ρ).

    Unlike the values, the ranks take failures, constraints and any scale. Ties count as rising.
    """
    count = len(scores)
    rho = np.corrcoef(scoring.order(scores), np.arange(count))[0, 1]
    critical = stdtrit(count - 2, significance)
    return bool(rho * math.sqrt(count - 2) < critical * math.sqrt(max(1 - rho * rho, 0.0)))


def _scales(state: PcCMSAESState) -> Array:
    if state.root is None:
        return np.full(len(state.mean), state.sigma)
    return state.sigma * np.sqrt((state.root * state.root).sum(axis=1))


def _adapt(root: Array, directions: Array, least_parents: int) -> Array:
    n = len(root)
    rate = 1 / (1 + n * (n + 1) / (2 * least_parents))  # 1 / τ_c
    covariance = (1 - rate) * root @ root.T + rate / len(directions) * directions.T @ directions
    covariance.flat[:: n + 1] *= 1 + 1e-13  # stays positive definite under rounding
    return np.linalg.cholesky(covariance)
