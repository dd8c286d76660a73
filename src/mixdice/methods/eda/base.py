"""The loop that the DICE paper runs with each of its models (section 5.1)."""

from abc import abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Protocol

import numpy as np
from numpy.random import Generator

from mixdice._util.arguments import whole_number
from mixdice._util.arrays import Array
from mixdice.engine import Method, Proposal, Results, State, Task
from mixdice.errors import InputError
from mixdice.methods.common.describe import Summary, summarize
from mixdice.models.distributions.marginals import frequencies
from mixdice.space import Layout, neighbourhood

# Tuning numbers: the paper's (section 5.1), and ours from the compositions' benchmark.
PAPER_POPULATION = 200
_PAPER = {"decay": 0.75, "mutation": 0.5}
# To the other part of a composition, levels that keep changing are noise.
_COMPOSED = {"decay": 0.5, "mutation": 0.15}
MOST_LEVELS = 10_000
MOST_BYTES = 2 * 10**9
_BYTES_PER_ENTRY = 64  # with the copies that fitting and sampling make
# The uniform start counts as this many points, so that no level is ruled out by bad luck.
_PRIOR_POINTS = 20


class PopulationModel(Protocol):
    """Samples points from their marginals and the covariance of some features of theirs."""

    def features(self, points: Array) -> Array: ...

    def means(self, marginals: Array) -> Array:
        """Of the features."""

    def sample(self, marginals: Array, covariance: Array, count: int, rng: Generator) -> Array: ...

    def dependencies(self, marginals: Array, covariance: Array) -> Array:
        """A row of strengths for each variable; 0 where the model has no link."""


@dataclass(frozen=True)
class Generation(State):
    """The paper's decayed histograms, as far as a model needs them, and the latest population."""

    marginals: Array
    covariance: Array  # holds only between features of different variables
    population: Array


@dataclass(frozen=True, kw_only=True)
class EDA(Method[Generation]):
    """An estimation of distribution algorithm. The defaults are the paper's settings."""

    population: int | None = None
    selection: float = 0.5
    decay: float | None = None
    mutation: float | None = None

    def __post_init__(self) -> None:
        if self.population is not None:
            whole_number("population", self.population, 2)
        _check_share("selection", self.selection, excluded=0)
        if self.mutation is not None:
            _check_share("mutation", self.mutation)
        if self.decay is not None:
            _check_share("decay", self.decay, excluded=1)

    @abstractmethod
    def model(self, levels: Array) -> PopulationModel:
        """The model that it learns and samples from.

        Args:
            levels: How many levels each variable has.
        """

    def feature_count(self, levels: Array) -> int:
        """The side of the covariance matrix, known without building the model.

        Args:
            levels: How many levels each variable has.
        """
        return int(levels.sum())

    def table_size(self, levels: Array) -> int:
        """The entries of the largest array that the model makes.

        Args:
            levels: How many levels each variable has.
        """
        return self.feature_count(levels) ** 2

    def resolve(self, task: Task) -> "EDA":
        levels = task.layout.levels
        if task.layout.real.any():
            raise self.refuse("cannot search reals without a step", f"cmaes+{self.name}")
        if levels.max() > MOST_LEVELS:
            raise self.refuse(
                f"keeps a probability for every level, up to {MOST_LEVELS:,} a variable, "
                f"and one variable has {levels.max():,}"
            )
        independent = len(levels) * (int(levels.max()) + self._size)
        entries = independent + self.table_size(levels) + self._size * self.feature_count(levels)
        if (needed := entries * _BYTES_PER_ENTRY) > MOST_BYTES:
            raise self.refuse(
                f"would need {needed / 1e9:,.1f} GB of memory for this space and population, "
                f"and its limit is {MOST_BYTES / 1e9:g} GB",
                "ueda" if independent * _BYTES_PER_ENTRY <= MOST_BYTES else "anneal",
            )
        return self

    def start(self, task: Task, warm: Results, rng: Generator) -> Generation:
        size = self.feature_count(task.layout.levels)
        best = warm.points[: min(-(-len(warm) // 5), self._size)].astype(np.int16)
        state = Generation(_uniform(task.layout), np.zeros((size, size), np.float32), best[:0])
        return self._learn(task, state, best, best) if len(best) else state

    def propose(self, task: Task, state: Generation, count: int, rng: Generator) -> Proposal:
        levels, members = task.layout.levels, len(state.population)
        if not members:
            return Proposal(task.layout.sample(count, rng))
        points = state.population[rng.permutation(max(count, members))[:count] % members]
        mutated = rng.random(count) < self._rate("mutation", task)
        if len(free := np.flatnonzero(levels > 1)):
            rows = np.flatnonzero(mutated)
            at = rows, free[(rng.random(len(rows)) * len(free)).astype(int)]
            neighbourhood.change(task.layout, points, at, rng)
        if fresh := count - int(np.count_nonzero(mutated)):
            model = self.model(levels)
            points[~mutated] = model.sample(state.marginals, state.covariance, fresh, rng)
        return Proposal(points.astype(float))

    def update(self, task: Task, state: Generation, results: Results, rng: Generator) -> Generation:
        order = results.order[: np.count_nonzero(~results.failed)]
        if not len(order):
            return state
        ranked = results.points.astype(np.int16)[order]
        selected = ranked[: max(1, round(self.selection * len(results)))]
        return self._learn(task, state, selected, ranked[: self._size])

    def generation_size(self, task: Task, state: Generation) -> int:
        return self._size

    def describe(self, task: Task, state: Generation) -> Summary:
        strengths = self.model(task.layout.levels).dependencies(state.marginals, state.covariance)
        return summarize(task, state.marginals, strengths)

    @property
    def _size(self) -> int:
        return int(self.population or PAPER_POPULATION)

    def _rate(self, option: str, task: Task) -> float:
        given, defaults = getattr(self, option), _COMPOSED if task.is_part else _PAPER
        return defaults[option] if given is None else float(given)

    def _learn(self, task: Task, state: Generation, points: Array, population: Array) -> Generation:
        """The moments of a mixture: `decay` parts of the state's distribution, the rest points."""
        model, decay = self.model(task.layout.levels), self._rate("decay", task)
        if not len(state.population):
            decay = min(decay, _PRIOR_POINTS / (_PRIOR_POINTS + len(points)))
        shares = frequencies(points, state.marginals.shape[1])
        means = model.means(shares)
        # The spread among the points, and the spread between the two parts' means.
        rows = np.empty((len(points) + 1, len(means)), np.float32)
        rows[:-1] = model.features(points)
        rows[:-1] -= means.astype(np.float32)
        rows[:-1] *= ((1 - decay) / len(points)) ** 0.5
        rows[-1] = (means - model.means(state.marginals)) * (decay * (1 - decay)) ** 0.5
        marginals = decay * state.marginals + (1 - decay) * shares
        return Generation(marginals, decay * state.covariance + rows.T @ rows, population)


def _uniform(layout: Layout) -> Array:
    """The marginals of `layout.sample`."""
    edges = np.minimum.outer(np.arange(layout.levels.max() + 1), layout.levels) - 0.5
    return np.diff(layout.to_unit(edges).T)


def _check_share(name: str, value: object, excluded: int | None = None) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1 or float(value) == excluded:
        other = "" if excluded is None else f" other than {excluded}"
        raise InputError(f"{name} must be a number from 0 to 1{other}, not {value!r}.")
