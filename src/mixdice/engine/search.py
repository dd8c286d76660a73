"""Drives any method: generations, late results, repeats, requirements, warm starts, restarts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from mixdice._util.arrays import Array, stack_padded
from mixdice._util.blas import OneThread
from mixdice.engine import noise
from mixdice.engine.method import Method
from mixdice.engine.task import Counters, Results, State, Task
from mixdice.errors import InputError
from mixdice.space import Space, sampling
from mixdice.space.repair import repair
from mixdice.trials import scoring
from mixdice.trials.goals import Goals
from mixdice.trials.history import History

# A new point pays for this many repeats, so a method is moved on below one new point in ten.
_REPEATS_PER_NEW_POINT = 9
HOPELESS = 20  # crashes after which a run gives up, if nothing has ever worked
_FEW_FAILURES = 6


@dataclass
class _Drawn(State):
    """Proposals that no update has seen. Those without a row have not been taken yet."""

    points: Array
    notes: Array
    moved: Array
    rows: list[int]

    def select(self, at: Array) -> "_Drawn":
        rows = np.array(self.rows)[at].tolist()
        return _Drawn(self.points[at], self.notes[at], self.moved[at], rows)


@dataclass
class SearchState(State):
    """All that a search needs besides the history to go on exactly where it was."""

    counters: Counters
    anchor: Array  # the latest point known to obey `require`
    queued: Array  # points to try before the method's own
    started: bool = False
    state: Any = None
    unlearned: list[_Drawn] = field(default_factory=list)
    external_rows: list[int] = field(default_factory=list)  # rows from outside, not yet looked at
    repeats_left: int = 0  # before a stall
    started_at: int = 0
    escapes: int = 0  # random points tried at the last stall
    schedule: noise.Rounds = field(default_factory=noise.Rounds)


class Search:
    def __init__(
        self, method: Method[Any], task: Task, rng: Generator, *, repeats: bool = False
    ) -> None:
        self.method, self.task, self.rng, self.repeats = method, task, rng, repeats
        self.history, self.space = task.history, task.space
        self.memory = SearchState(
            task.counters, task.anchor, queued=np.empty((0, len(task.layout)))
        )

    def restore(self, memory: SearchState, rng_state: dict[str, Any]) -> None:
        vars(self.task.counters).update(vars(memory.counters))
        memory.counters = self.task.counters
        self.memory, self.rng.bit_generator.state = memory, rng_state

    def try_first(self, points: Array) -> None:
        self.memory.queued = np.concatenate([self.memory.queued, points])

    def notice(self, rows: Iterable[int]) -> None:
        """Looks at trials that the method did not propose, once they have their results."""
        self.memory.external_rows += rows

    def start_again(self) -> None:
        """Drops what the method has learned, so that it starts from the history as it then is."""
        self.memory.started, self.memory.unlearned = False, []

    @property
    def leading(self) -> Method[Any]:
        return self.method.leading(self.memory.state) if self.memory.started else self.method

    @property
    def exhausted(self) -> bool:
        """Whether every point of a finite space has been taken."""
        return not self.repeats and len(self.history.index) >= self._capacity

    def take(self, count: int, *, fill: bool) -> list[int]:
        """Adds up to `count` pending trials to the history; none if the space is used up.

        Without `fill` it stops where the method would rather have results first. A generation
        is drawn whole, so the points do not depend on how many are taken at a time.
        """
        memory = self.memory
        rows: list[int] = []
        if memory.external_rows:
            self._learn_external_rows()
        while len(rows) < count:
            if len(memory.queued):
                rows += self._take_queued(count - len(rows))
            elif memory.unlearned and len(memory.unlearned[-1].rows) < len(
                memory.unlearned[-1].points
            ):
                rows += self._take_proposals(count - len(rows))
            elif rows and not fill:
                break
            else:
                with OneThread():
                    if not self._refill(count - len(rows) if fill else 1):
                        break
        return rows

    def describer(self) -> Callable[[], Any]:
        """A function that describes the method's model as of now, and leaves the search alone."""
        memory = self.memory
        results = self._gather()[0] if memory.unlearned else None
        return partial(_describe, self.method, self.task, memory.started, memory.state, results)

    @cached_property
    def _capacity(self) -> float:
        return sampling.capacity(self.space)  # may enumerate, which reading a study need not

    def _admit(self, points: Array) -> tuple[Any, range]:
        if not self.repeats:
            return self.history.admit(points)
        rows = self.history.append(points)
        return rows, rows

    def _take_queued(self, count: int) -> range:
        memory = self.memory
        points, memory.queued = memory.queued[:count], memory.queued[count:]
        new = self._admit(points)[1]
        if not memory.schedule.planned_at:  # a lucky repeat is no reason to start again
            memory.external_rows += new
        return new

    def _take_proposals(self, count: int) -> range:
        memory = self.memory
        drawn = memory.unlearned[-1]
        rows, new = self._admit(drawn.points[len(drawn.rows) : len(drawn.rows) + count])
        drawn.rows += rows
        memory.repeats_left += _REPEATS_PER_NEW_POINT * len(new) - (len(rows) - len(new))
        return new

    def _refill(self, wanted: int) -> bool:
        memory, method, task, history = self.memory, self.method, self.task, self.history
        if not memory.started or method.hands_over(task, memory.state):
            self._start(warm=True)
        elif memory.unlearned:
            self._learn()
        memory.repeats_left = min(memory.repeats_left, method.patience(task, memory.state))
        if self.exhausted:
            return False
        if memory.repeats_left < 0:
            return self._move_on()
        if _FEW_FAILURES <= len(history.errors) == len(history) < HOPELESS:
            # The run gives up soon, so its last tries go where it has not been.
            memory.queued = sampling.far_from(
                task.region, task.known().points, HOPELESS - len(history), task.anchor, self.rng
            )
            if (task.lookup(memory.queued) < 0).any():
                return True
        if task.noisy and memory.schedule.is_due(task):
            memory.queued, memory.schedule = noise.plan(task, memory.schedule, self.rng)
            if len(memory.queued):
                return True
        taken = sum(len(drawn.rows) for drawn in memory.unlearned)
        missing = method.generation_size(task, memory.state) - taken
        count = max(missing, wanted)
        memory.unlearned.append(self._draw(noise.room(task, count) if task.noisy else count))
        return True

    def _draw(self, count: int) -> _Drawn:
        memory, layout = self.memory, self.task.layout
        points, notes = self.method.propose(self.task, memory.state, count, self.rng)
        memory.counters.proposed += count
        points = np.asarray(points, dtype=float)
        if points.shape != (count, len(layout)) or not layout.holds(points):
            raise InputError(
                f"The method {self.method.name!r} must propose a ({count}, {len(layout)}) array "
                f"of points within the layout, and proposed {points!r}."
            )
        notes = np.empty((count, 0)) if notes is None else notes
        if not self.space.require:
            return _Drawn(points, notes, np.zeros(count, dtype=bool), [])
        repaired = repair(self.space, points, memory.anchor, self.rng)
        memory.anchor = repaired[-1]
        return _Drawn(repaired, notes, (repaired != points).any(axis=1), [])

    def _gather(self) -> tuple[Results | None, list[_Drawn]]:
        """The results for the next update, if there are enough, and the proposals then left."""
        unlearned, pending = self.memory.unlearned, self.history.pending
        taken = [row for drawn in unlearned for row in drawn.rows]
        late = [row in pending for row in taken] if pending else []
        if len(taken) - sum(late) < self.method.generation_size(self.task, self.memory.state):
            return None, unlearned
        drawn, rest = unlearned[0], []
        if len(unlearned) > 1 or len(taken) < len(drawn.points):
            points = np.concatenate([x.points for x in unlearned])[: len(taken)]
            moved = np.concatenate([x.moved for x in unlearned])[: len(taken)]
            notes = stack_padded([x.notes for x in unlearned])[: len(taken)]
            drawn = _Drawn(points, notes, moved, taken)
        if any(late):
            drawn, rest = drawn.select(~np.array(late)), [drawn.select(np.array(late))]
        rows = np.array(drawn.rows)
        return Results(
            drawn.points, self.history.scores(rows), rows, drawn.notes, drawn.moved
        ), rest

    def _learn(self) -> None:
        memory = self.memory
        results, unlearned = self._gather()
        if results is not None:
            memory.state = self.method.update(self.task, memory.state, results, self.rng)
        memory.unlearned = unlearned
        if results is not None and self.method.converged(self.task, memory.state):
            memory.counters.restarts += 1
            self._start(warm=False)

    def _start(self, *, warm: bool) -> None:
        memory = self.memory
        leaders = self.task.leaders(0 if warm else len(self.history))
        memory.state = self.method.start(self.task, leaders, self.rng)
        memory.started, memory.started_at = True, len(self.history)
        memory.unlearned = []
        memory.repeats_left = self.method.patience(self.task, memory.state)

    def _move_on(self) -> bool:
        """Ends a stall with a restart and unseen points: more of them each time it did not help."""
        memory = self.memory
        fruitless = len(self.history) - memory.started_at <= 2 * memory.escapes + 10
        memory.escapes = max(1, 2 * memory.escapes if fruitless else memory.escapes // 2)
        memory.queued = sampling.unseen(
            self.space, self.history.index, memory.escapes, memory.anchor, self.rng
        )
        if not len(memory.queued):
            memory.escapes = 0
            return False
        memory.counters.restarts += 1
        self._start(warm=False)
        return True

    def _learn_external_rows(self) -> None:
        """A result from outside that beats all others starts the method again from there."""
        memory, history = self.memory, self.history
        arrived = np.array(
            [row for row in memory.external_rows if row not in history.pending], dtype=int
        )
        memory.external_rows = [row for row in memory.external_rows if row in history.pending]
        if memory.started and len(arrived):
            rows = history.finished()
            rows = rows[history.usable[rows]]
            rows = np.concatenate(
                [np.setdiff1d(rows, arrived, True), np.intersect1d(rows, arrived)]
            )
            if np.isin(rows[scoring.front(history.scores(rows))], arrived).any():
                self.start_again()


def _describe(
    method: Method[Any], task: Task, started: bool, state: Any, results: Results | None
) -> Any:
    rng = np.random.default_rng(0)
    if not started:
        state = method.start(task, task.leaders(), rng)
    elif results is not None:
        state = method.update(task, state, results, rng)
    return method.describe(task, state)


def solve(
    method: Method[Any], space: Space, cost: Callable[[Array], Array], budget: int, rng: Generator
) -> Results:
    """Minimizes a cheap function of points, such as an acquisition. Returns all its results."""
    history = History(space, Goals({"value": "min"}))
    task = Task(history, space, budget)
    search = Search(method.resolved(task), task, rng)
    while rows := search.take(budget - len(history), fill=False):
        values = cost(history.points[rows].astype(float))
        history.finish_batch(rows, history.goals.read_batch(values, len(rows)), 0.0)
    return task.known()
