"""What a method is, and what it gets to see."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from mixdice import ranking
from mixdice.errors import InputError
from mixdice.history import History
from mixdice.models.arrays import Array
from mixdice.space import Layout, Space
from mixdice.space.repair import repair
from mixdice.space.sampling import find_allowed


class State:
    """Base of the dataclasses that a study file can hold.

    Fields are arrays, numbers, strings, None, other states, and lists, tuples or dicts of those.
    """

    kinds: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        State.kinds[f"{cls.__module__}.{cls.__qualname__}"] = cls


class Proposal(NamedTuple):
    points: Array  # (count, columns) floats, legal in the layout
    notes: Array | None = None  # (count, any) floats that come back with the results


@dataclass(frozen=True)
class Results(State):
    """Finished trials, one a row."""

    points: Array
    scores: Array  # (violation, objectives to minimize...): up to ±1.8e308; all inf if failed
    rows: Array  # in the history; a repeat has the row of its first evaluation
    notes: Array  # as proposed; no columns for results read from the history
    moved: Array  # the point broke `require` and was repaired, so its notes describe another

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: Array | slice) -> "Results":
        return Results(*(column[at] for column in vars(self).values()))

    @staticmethod
    def join(parts: Sequence["Results"]) -> "Results":
        return Results(*map(np.concatenate, zip(*(vars(part).values() for part in parts))))

    @property
    def order(self) -> Array:
        """Indices from best to worst, by failure, violation and then objectives."""
        return ranking.order(self.scores)

    @property
    def failed(self) -> Array:
        return self.scores[:, 0] == np.inf


@dataclass
class Counters(State):
    proposed: int = 0
    restarts: int = 0


@dataclass(frozen=True, eq=False)
class Task:
    """The problem as a method sees it. Methods only read it."""

    history: History
    layout: Layout
    budget: int | None = None
    width: int = 1  # evaluations expected in flight at once
    noisy: bool = False
    counters: Counters = field(default_factory=Counters)
    columns: Array | None = None  # of the whole space, if this task is a part of it
    _parts: dict[bytes, "Task"] = field(default_factory=dict, init=False, repr=False)

    @property
    def space(self) -> Space:
        return self.history.space

    @property
    def objectives(self) -> int:
        return len(self.history.goals.objectives)

    @property
    def constrained(self) -> bool:
        """Whether there are bounds on measured outputs."""
        return bool(self.history.goals.constraints)

    @property
    def proposed(self) -> int:
        """Points proposed so far, repeats included: a cursor into a design or a queue."""
        return self.counters.proposed

    @property
    def restarts(self) -> int:
        """How often the method has converged or stalled."""
        return self.counters.restarts

    def select(self, columns: Array) -> "Task":
        """The same task, showing only the columns with these indices."""
        key = columns.tobytes()
        if key not in self._parts:
            whole = columns if self.columns is None else self.columns[columns]
            self._parts[key] = replace(self, layout=self.layout.select(columns), columns=whole)
        return self._parts[key]

    def known(self, since: int = 0) -> Results:
        """The finished trials from row `since` on, whoever proposed them."""
        rows = self.history.finished(max(since, 0))
        return self.results(rows[self.history.usable[rows]])

    def results(self, rows: Array) -> Results:
        """The finished trials in these rows."""
        notes, moved = np.empty((len(rows), 0)), np.zeros(len(rows), dtype=bool)
        return Results(self._points(rows), self.history.scores(rows), rows, notes, moved)

    def margins(self, rows: Array) -> Array:
        """A column for each bound on a measured output: positive where broken, NaN if unknown."""
        return self.history.goals.margins(self.history.measured[rows])

    def pending(self) -> Array:
        """The points that are being evaluated."""
        return self._points(np.array(sorted(self.history.pending), dtype=np.intp))

    def lookup(self, points: Array) -> Array:
        """The row of each point that is finished or pending, else -1."""
        if self.columns is not None:
            return np.full(len(points), -1)
        index = self.history.index
        return np.array([index.get(key, -1) for key in self.space.keys(points)], dtype=np.intp)

    def allowed(self, points: Array) -> Array:
        """Whether each point obeys `require`. The search repairs proposals that do not."""
        if self.columns is not None:
            return np.ones(len(points), dtype=bool)
        return self.space.shortfall(points) == 0

    def repair(self, points: Array, rng: Generator) -> Array:
        """The points, with each that breaks `require` moved to a nearby one that obeys."""
        if self.columns is not None or not self.space.require:
            return points
        return repair(self.space, points, self.anchor, rng)

    @cached_property
    def anchor(self) -> Array:
        """One point of the whole space that obeys `require`."""
        return find_allowed(self.space) if self.space.require else self.space.layout.lower

    def active(self, points: Array) -> Array:
        """For each point and column, whether the variable is switched on."""
        if self.columns is not None:
            return np.ones(points.shape, dtype=bool)
        return self.space.conditions.mask(points)

    def _points(self, rows: Array) -> Array:
        points = self.history.points[rows]
        return (points if self.columns is None else points[:, self.columns]).astype(
            float, copy=False
        )


S = TypeVar("S")


class Method(State, ABC, Generic[S]):
    """A frozen dataclass of options, with pure functions over a state `S`.

    No function changes a state or its arrays, and all randomness comes from `rng`.
    """

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def resolve(self, task: Task) -> "Method[Any]":
        """The method that will run. Raises `self.refuse(...)` if the task does not suit it."""
        return self

    @abstractmethod
    def start(self, task: Task, warm: Results, rng: Generator) -> S:
        """A first state near `warm`: earlier results, best first, none failed, often empty."""

    @abstractmethod
    def propose(self, task: Task, state: S, count: int, rng: Generator) -> Proposal:
        """Exactly `count` points. May be called several times before the next update."""

    @abstractmethod
    def update(self, task: Task, state: S, results: Results, rng: Generator) -> S:
        """Learns from `generation_size` or more results, in the order they were proposed.

        With evaluations in parallel, some were proposed from earlier states.
        """

    def generation_size(self, task: Task, state: S) -> int:
        return 1

    def converged(self, task: Task, state: S) -> bool:
        """Whether to start again."""
        return False

    def hands_over(self, task: Task, state: S) -> bool:
        """Whether to start again from the best results so far. It is not counted as a restart."""
        return False

    def patience(self, task: Task, state: S) -> int:
        """How many repeats in a row count as a stall, after which the method starts again."""
        return max(200, 5 * self.generation_size(task, state))

    def describe(self, task: Task, state: S) -> Any:
        """What the method has learned, in the user's terms: `result.model`."""
        return None

    def refuse(self, reason: str, instead: str = "auto") -> InputError:
        return InputError(f"The method {self.name!r} {reason}. Use method={instead!r}.")
