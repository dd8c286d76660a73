"""CMA-ES with restarts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arguments import check_choice, whole_number
from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.errors import InputError
from mixdice.methods.common.stagnation import Stagnation
from mixdice.methods.es import mirroring
from mixdice.models.distributions import cma

# The rates of CMA-ES are its authors' and stand in the model. These limits are ours, for its cost.
_DIAGONAL_ABOVE = 200
_MOST_FULL_COLUMNS = 5000
_MOST_DOUBLINGS = 7


@dataclass(frozen=True)
class CMAESState(State):
    gaussian: cma.Gaussian
    population: int
    stagnation: Stagnation


@dataclass(frozen=True)
class CMAES(Method[CMAESState]):
    """A Gaussian that learns its own scales and correlations. Ordered levels are rounded.

    Args:
        population: Points in a generation of the first run; it doubles at each restart.
        diagonal: Learn no correlations, at a cost linear in the variables. The default above 200.
    """

    population: int | None = None
    diagonal: bool | None = None

    def __post_init__(self) -> None:
        if self.population is not None:
            whole_number("population", self.population, least=2)
        check_choice("diagonal", self.diagonal, (True, False, None))

    def resolve(self, task: Task) -> "CMAES":
        mirroring.check_order(self, task.layout)
        if self.diagonal is False and len(task.layout) > _MOST_FULL_COLUMNS:
            raise InputError(f"diagonal=False takes at most {_MOST_FULL_COLUMNS:,} variables.")
        return self

    def start(self, task: Task, warm: Results, rng: Generator) -> CMAESState:
        diagonal = len(task.layout) > _DIAGONAL_ABOVE if self.diagonal is None else self.diagonal
        gaussian = cma.start(*mirroring.first_guess(task, warm, rng), diagonal=diagonal)
        return CMAESState(_limit_scales(task, gaussian), self._population(task), Stagnation())

    def propose(self, task: Task, state: CMAESState, count: int, rng: Generator) -> Proposal:
        gaussian = state.gaussian
        notes = np.empty((count, 1 + len(task.layout)))
        notes[:, 0] = gaussian["generation"]
        normals = cma.orthogonal_normals(count, len(task.layout), rng)
        notes[:, 1:] = samples = cma.colour(gaussian, normals)
        return Proposal(mirroring.to_points(task.layout, samples), notes)

    def update(self, task: Task, state: CMAESState, results: Results, rng: Generator) -> CMAESState:
        """A repair counts as part of the objective: learning the repaired points is slower."""
        order = results.order
        notes = results.notes[order]
        late = notes[:, 0] != state.gaussian["generation"]
        gaussian = cma.update(state.gaussian, notes[:, 1:], late if late.any() else None)
        stagnation = state.stagnation.after(results.scores[order])
        return CMAESState(_limit_scales(task, gaussian), state.population, stagnation)

    def generation_size(self, task: Task, state: CMAESState) -> int:
        return state.population

    def converged(self, task: Task, state: CMAESState) -> bool:
        return (
            state.stagnation.is_flat
            or state.stagnation.idle > 100 + 30 * len(task.layout) / state.population
            or mirroring.is_resolved(task.layout, state.gaussian["scales"])
        )

    def describe(self, task: Task, state: CMAESState) -> dict[str, Any]:
        gaussian, shape = state.gaussian, state.gaussian["shape"]
        correlation: Array | None = None
        if shape is not None:
            signs = mirroring.orientation(gaussian["mean"])
            correlation = shape["root"] @ shape["root"] * np.outer(signs, signs)
        summary = mirroring.describe(task, gaussian["mean"], gaussian["scales"])
        return summary | {"correlation": correlation, "population": state.population}

    def _population(self, task: Task) -> int:
        # In a composition, the partner's variables are noise that takes more points to see through.
        first = int(self.population or cma.default_population(len(task.space.layout)))
        grown = first * 2 ** (task.restarts % (_MOST_DOUBLINGS + 1))
        if task.budget is not None:
            grown = min(grown, (task.budget - task.evaluations) // 50)
        return max(first, grown, task.width)


def _limit_scales(task: Task, gaussian: cma.Gaussian) -> cma.Gaussian:
    scales = np.maximum(gaussian["scales"], mirroring.least_scales(task, gaussian["mean"]))
    return {**gaussian, "scales": np.minimum(scales, mirroring.LARGEST_SCALE)}
