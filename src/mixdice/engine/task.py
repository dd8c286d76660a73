"""What a method gets to see: the problem, and results."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array, stack_padded
from mixdice.space import Layout, Space, features
from mixdice.space.repair import repair
from mixdice.space.sampling import find_allowed
from mixdice.space.subspace import AnySpace, Subspace
from mixdice.trials import scoring
from mixdice.trials.history import History

_FEWEST_ALLOWED = 30
_MOST_LEADERS = 1000


class State:
    """Base of the dataclasses that a study file can hold.

    Fields are arrays, numbers, strings, None, other states, and lists, tuples or dicts of those.
    """

    kinds: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        State.kinds[f"{cls.__module__}.{cls.__qualname__}"] = cls


@dataclass(frozen=True)
class Results(State):
    """Finished trials, one a row. They can be indexed as an array is.

    Args:
        points: What was evaluated.
        scores: The violation of the bounds, then the objectives with less being better. They reach
            ±1.8e308, and are infinite for a failure.
        rows: The trials' ids. A repeat has that of its first evaluation.
        notes: As proposed. Results that are read from the history have no columns.
        moved: Whether the point broke `require` and was repaired, so that its notes describe
            another.
    """

    points: Array
    scores: Array
    rows: Array
    notes: Array
    moved: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: Array | slice) -> "Results":
        return Results(*(column[at] for column in vars(self).values()))

    @staticmethod
    def join(parts: Sequence["Results"]) -> "Results":
        """Puts results one after the other.

        Args:
            parts: Results. Notes that are narrower than others are filled up with zeros.
        """
        points, scores, rows, notes, moved = zip(*(vars(part).values() for part in parts))
        join = np.concatenate
        return Results(join(points), join(scores), join(rows), stack_padded(notes), join(moved))

    @property
    def order(self) -> Array:
        """Indices from best to worst, by failure, violation and then objectives."""
        return scoring.order(self.scores)

    @property
    def failed(self) -> Array:
        """Whether each gave no result."""
        return scoring.failed(self.scores)

    @property
    def feasible(self) -> Array:
        """Whether each keeps every bound on the outputs."""
        return scoring.feasible(self.scores)

    @property
    def objectives(self) -> Array:
        """A column for each objective, with its sign turned so that less is better."""
        return scoring.objectives(self.scores)


@dataclass
class Counters(State):
    proposed: int = 0
    restarts: int = 0


@dataclass(frozen=True, eq=False)
class Task:
    """The problem as a method sees it. Methods only read it.

    Args:
        history: Every trial of the study.
        region: The space, or the part of it that the task is about.
        budget: The evaluations that the study may spend, if that is known.
        width: How many evaluations are expected to be under way at once.
        noisy: Whether a point's results scatter.
        counters: The search's counts of proposals and restarts.
        shown: The arguments of `showing`.
    """

    history: History
    region: AnySpace
    budget: int | None = None
    width: int = 1
    noisy: bool = False
    counters: Counters = field(default_factory=Counters)
    shown: tuple[Array, int] = field(default=(np.empty(0, np.intp), 0), repr=False)
    _parts: dict[bytes, "Task"] = field(default_factory=dict, init=False, repr=False)

    @property
    def space(self) -> Space:
        """The whole space, also if the task is a part of it."""
        return self.history.space

    @cached_property
    def layout(self) -> Layout:
        """The columns that the method sets."""
        return self.region.layout

    @cached_property
    def is_part(self) -> bool:
        """Whether the space has other columns too, which are fixed or another method's."""
        return self.region is not self.space

    @cached_property
    def columns(self) -> Array:
        """Where the task's columns lie in the whole space."""
        region = self.region
        return region.columns if isinstance(region, Subspace) else np.arange(len(self.layout))

    @property
    def trials(self) -> int:
        """How many trials there are, with those that are pending or were given."""
        return len(self.history)

    @property
    def evaluations(self) -> int:
        """How much of the budget is spent."""
        return self.history.evaluations

    @property
    def objectives(self) -> int:
        """How many objectives there are."""
        return len(self.history.goals.objectives)

    @property
    def is_plain(self) -> bool:
        """Whether one result is simply the best: there is one objective, and no noise."""
        return self.objectives == 1 and not self.noisy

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
        """The same task, for a method that sets only some columns while another sets the rest.

        Args:
            columns: The indices of the columns to show.
        """
        if len(columns) == len(self.layout):
            return self
        if (key := columns.tobytes()) not in self._parts:
            self._parts[key] = replace(self, region=Subspace(self.space, self.columns[columns]))
        return self._parts[key]

    def fix(self, columns: Array, codes: Array) -> "Task":
        """The same task with some columns fixed. Rules and lookups see the completed points.

        Args:
            columns: The indices of the columns to hide.
            codes: The entry that each of them keeps.
        """
        rest = getattr(self.region, "rest", None)
        rest = np.array(self.space.layout.centre if rest is None else rest)
        rest[self.columns[columns]] = codes
        return replace(self, region=Subspace(self.space, np.delete(self.columns, columns), rest))

    def without(self, proposals: int) -> "Task":
        """The same task, for a method that takes turns with others and must not count theirs.

        Args:
            proposals: How many the others have made.
        """
        view = copy.copy(self)  # it keeps what is cached
        vars(view)["counters"] = Counters(self.proposed - proposals, self.restarts)
        return view

    def showing(self, rows: Array, since: int) -> "Task":
        """The same task, in which `known` gives only some of the earlier trials.

        Args:
            rows: The ids of those.
            since: The id from which all trials are shown.
        """
        view = copy.copy(self)
        vars(view)["shown"] = rows, since
        return view

    def leaders(self, since: int = 0) -> Results:
        """The best results so far, best first: at most 1,000, and none that failed.

        Args:
            since: The id of the first trial to look at.
        """
        rows = self.history.finished(since)
        rows = rows[self.history.usable[rows]]
        best = self.results(rows[scoring.order(self.scores(rows))[:_MOST_LEADERS]])
        return best[~best.failed]

    def known(self, since: int = 0) -> Results:
        """The finished trials, whoever proposed them.

        Args:
            since: The id of the first trial to look at.
        """
        earlier, start = self.shown
        rows = self.history.finished(max(since, start))
        if since < start:
            rows = np.append(earlier[earlier >= since], rows)
        return self.results(rows[self.history.usable[rows]])

    def results(self, rows: Array) -> Results:
        """Some finished trials.

        Args:
            rows: Ids of trials.
        """
        notes, moved = np.empty((len(rows), 0)), np.zeros(len(rows), dtype=bool)
        return Results(self.points(rows), self.history.scores(rows), rows, notes, moved)

    def scores(self, rows: Array) -> Array:
        """The scores of some finished trials, as `Results` has them.

        Args:
            rows: Ids of trials.
        """
        return self.history.scores(rows)

    def margins(self, rows: Array) -> Array:
        """A column for each bound on a measured output: positive where broken, NaN if unknown.

        Args:
            rows: Ids of trials.
        """
        return self.history.goals.margins(self.history.measured[rows])

    def bounded(self, rows: Array) -> Array:
        """A column for each measured output that has bounds, in its own units.

        Args:
            rows: Ids of trials.
        """
        goals = self.history.goals
        return self.history.measured[rows][:, list(map(goals.names.index, goals.constraints))]

    @cached_property
    def limits(self) -> Array:
        """A row of the lower bounds of those outputs, and one of the upper; ±inf if open."""
        bounds = np.array([*self.history.goals.constraints.values()], dtype=float).reshape(-1, 2)
        return np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).T

    def pending(self) -> Array:
        """The points that are being evaluated."""
        return self.points(np.array(sorted(self.history.pending), dtype=np.intp))

    def points(self, rows: Array | int) -> Array:
        """The points of some trials, or the point of one.

        Args:
            rows: Ids of trials.
        """
        points = self.history.points[rows]
        return (points[..., self.columns] if self.is_part else points).astype(float)

    def lookup(self, points: Array) -> Array:
        """The id of each point that is finished or pending, else -1.

        Args:
            points: Points of the task, one a row.
        """
        index = self.history.index
        return np.array([index.get(key, -1) for key in self.region.keys(points)], dtype=np.intp)

    def allowed(self, points: Array) -> Array:
        """Whether each point obeys `require`. The search repairs proposals that do not.

        Args:
            points: Points of the task, one a row.
        """
        return self.region.rule_violation(points) == 0

    def repair(self, points: Array, rng: Generator) -> Array:
        """The points, with each that breaks `require` moved to a nearby one that obeys.

        Args:
            points: Points of the task, one a row.
            rng: The source of all randomness.
        """
        return repair(self.region, points, self.anchor, rng) if self.region.require else points

    def obeying(self, points: Array, rng: Generator) -> Array:
        """The candidates that obey `require`. If few do, some others are repaired, which is slow.

        Args:
            points: Points of the task, one a row.
            rng: The source of all randomness.
        """
        if not self.region.require:
            return points
        allowed = self.allowed(points)
        broken = points[~allowed][: max(0, _FEWEST_ALLOWED - np.count_nonzero(allowed))]
        return np.vstack([points[allowed], self.repair(broken, rng)])

    @cached_property
    def anchor(self) -> Array:
        """One point that obeys `require`."""
        return find_allowed(self.region) if self.region.require else self.layout.lower

    def active(self, points: Array) -> Array:
        """For each point and column, whether the variable is switched on.

        Args:
            points: Points of the task, one a row.
        """
        return self.region.active(points)

    def inputs(self, points: Array) -> Array:
        """The points as a model takes them: ordered columns in [0, 1], nominal ones as levels.

        Args:
            points: Points of the task, one a row.
        """
        return features.inputs(self.region, points)
