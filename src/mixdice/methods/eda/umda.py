"""The univariate marginal distribution algorithm."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arguments import whole_number
from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.errors import InputError
from mixdice.methods.common.describe import column_names, named_values, user_values
from mixdice.methods.es import mirroring
from mixdice.models.distributions import cma

# Tuning numbers: ours, from the compositions' benchmark.
_POPULATION, _WARM_RATE, _MOST_RATE, _MOST_STRAYING = 20, 0.7, 0.6, 0.3
_MOST_COUNTED_LEVELS = 100


@dataclass(frozen=True)
class Tables(State):
    """Where the probabilities of each counted column lie in one flat array."""

    columns: Array
    levels: Array
    starts: Array
    floors: Array  # ε, for each probability
    spare: Array  # for each column, what its floors leave


@dataclass(frozen=True)
class UMDAState(State):
    tables: Tables
    probabilities: Array
    wide: Array  # the columns with too many levels to count, which get a Gaussian each
    means: Array  # in the unit cube
    variances: Array
    population: int


@dataclass(frozen=True)
class UMDA(Method[UMDAState]):
    """Draws each variable independently, and moves its probabilities towards the best points'.

    Args:
        population: Points in a generation, λ. By default 20, or as many as for CMA-ES in a
            composition.
        selected: The best points that it learns from, μ. By default a quarter.
        alpha: The share of the old probabilities that an update keeps.
        epsilon: The least probability of any level; by default it falls with the number of levels.
    """

    population: int | None = None
    selected: int | None = None
    alpha: float | None = None
    epsilon: float | None = None

    def __post_init__(self) -> None:
        selected = 1 if self.selected is None else whole_number("selected", self.selected)
        if self.population is not None:
            whole_number("population", self.population, least=selected + 1)
        for name in ("alpha", "epsilon"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) < 1):
                raise InputError(f"{name} must be at least 0 and below 1, not {value!r}.")

    def resolve(self, task: Task) -> "UMDA":
        if task.layout.real.any():
            raise self.refuse("cannot search reals without a step", "cmaes+umda")
        return replace(self, population=self._population(task))

    def start(self, task: Task, warm: Results, rng: Generator) -> UMDAState:
        layout = task.layout
        is_wide = layout.ordinal & (layout.levels > _MOST_COUNTED_LEVELS)
        tables, wide = self._tables(task, np.flatnonzero(~is_wide)), np.flatnonzero(is_wide)
        state = UMDAState(
            tables=tables,
            probabilities=np.repeat(1 / tables.levels, tables.levels),
            wide=wide,
            means=np.full(len(wide), 0.5),
            variances=np.full(len(wide), 1 / 12),
            population=max(self._population(task), task.width),
        )
        if len(warm):
            state = _learn(task, state, warm.points[: min(1 + len(warm) // 10, 20)], _WARM_RATE)
        return state

    def propose(self, task: Task, state: UMDAState, count: int, rng: Generator) -> Proposal:
        tables = state.tables
        # Each column's probabilities sum to 1, so column j owns [j, j + 1) of their running sum.
        draws = rng.random((count, len(tables.columns))) + np.arange(len(tables.columns))
        levels = state.probabilities.cumsum().searchsorted(draws, "right") - tables.starts
        levels = np.minimum(np.maximum(levels, 0.0), tables.levels - 1)
        if not len(state.wide):
            return Proposal(levels)
        points = np.empty((count, len(task.layout)))
        points[:, tables.columns] = levels
        unit = rng.normal(state.means, np.sqrt(state.variances), (count, len(state.wide)))
        points[:, state.wide] = task.select(state.wide).layout.from_unit(unit)
        return Proposal(points)

    def update(self, task: Task, state: UMDAState, results: Results, rng: Generator) -> UMDAState:
        count = int(self.selected or max(1, len(results) // 4))
        best = results.order[:count]
        best = best[~results.failed[best]]
        if not len(best):
            return state
        if self.alpha is not None:
            return _learn(task, state, results.points[best], 1 - self.alpha)
        # Few points and many levels call for small steps, or chance alone would fix the levels.
        rate = len(best) / math.sqrt(len(state.probabilities) + len(state.wide))
        return _learn(task, state, results.points[best], min(rate, _MOST_RATE))

    def generation_size(self, task: Task, state: UMDAState) -> int:
        return state.population

    def describe(self, task: Task, state: UMDAState) -> dict[str, Any]:
        """Each counted variable's (level, probability) pairs, and the centre of the others."""
        tables = state.tables
        counted, wide = task.select(tables.columns), task.select(state.wide)
        labels = user_values(counted, list(map(np.arange, tables.levels)))
        chances = map(np.ndarray.tolist, np.split(state.probabilities, tables.starts[1:]))
        pairs = [list(zip(*column)) for column in zip(labels, chances)]
        return {
            "probabilities": dict(zip(column_names(counted), pairs)),
            "centre": named_values(wide, wide.layout.from_unit(state.means)),
        }

    def _population(self, task: Task) -> int:
        usual = cma.default_population(len(task.space.layout)) if task.is_part else _POPULATION
        return int(self.population or (4 * self.selected if self.selected else usual))

    def _tables(self, task: Task, counted: Array) -> Tables:
        levels = task.layout.levels[counted]
        if self.epsilon is not None:
            floors = np.minimum(self.epsilon, 1 / levels)
        else:
            alone = min(1 / len(task.layout), _MOST_STRAYING)
            straying = mirroring.straying_chance(task) if task.is_part else alone
            floors = straying / np.maximum(levels - 1, 1)
        starts = levels.cumsum() - levels
        return Tables(counted, levels, starts, np.repeat(floors, levels), 1 - levels * floors)


def _learn(task: Task, state: UMDAState, best: Array, rate: float) -> UMDAState:
    tables = state.tables
    places = best[:, tables.columns].astype(np.intp) + tables.starts
    counts = np.bincount(places.ravel(), minlength=len(tables.floors))
    mixed = (1 - rate) * state.probabilities + rate / len(best) * counts
    # What the floors cost is taken from the other levels in proportion.
    above = np.maximum(mixed - tables.floors, 1e-300)
    above *= (tables.spare / np.add.reduceat(above, tables.starts)).repeat(tables.levels)
    state = replace(state, probabilities=tables.floors + above)
    if not len(state.wide):
        return state
    layout = task.select(state.wide).layout
    steps = layout.to_unit(best[:, state.wide]) - state.means
    means = state.means + rate * steps.mean(axis=0)
    # Measured from the old mean, the variance lasts as long as the mean is moving.
    variances = (1 - rate) * state.variances + rate * (steps * steps).mean(axis=0)
    level = layout.from_unit(means)
    cell = layout.to_unit(level + 0.5) - layout.to_unit(level - 0.5)
    return replace(state, means=means, variances=np.maximum(variances, (0.3 * cell) ** 2))
