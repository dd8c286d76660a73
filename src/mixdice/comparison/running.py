"""One run of one method, ours or an outside one, boiled down to a `Run`."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine.method import Method
from mixdice.errors import InputError
from mixdice.problems import Problem
from mixdice.space import Params
from mixdice.space.encoding import encode
from mixdice.study.optimize import optimize
from mixdice.trials import scoring
from mixdice.trials.goals import Goals
from mixdice.trials.history import INITIAL

# run(objective, problem, budget, seed)
ExternalOptimizer = Callable[[Callable[[Params], Any], Problem, int, int], Any]

# A noisy run is judged on the mean of this many fresh evaluations of its answer.
_FRESH_DRAWS = 30


class _Trace(NamedTuple):
    scores: Array  # of every evaluation, in order
    answer: Params | None


class _RunOver(BaseException):
    """Ends an outside optimizer; with a message, for a mistake of its own.

    Not an `Exception`, which many optimizers would catch as one failed evaluation.
    """


class _Stopwatch:
    """CPU time since it was made, less the time spent inside `with`."""

    def __init__(self) -> None:
        # On a pool's thread, the process's time would include the other runs.
        alone = threading.current_thread() is threading.main_thread()
        self._clock = time.process_time if alone else time.thread_time
        self._start = self._clock()

    def __enter__(self) -> None:
        self._paused = self._clock()

    def __exit__(self, *_: object) -> None:
        self._start += self._clock() - self._paused

    def read(self) -> float:
        return self._clock() - self._start


def measure(
    method: Method[Any] | ExternalOptimizer,
    problem: Problem,
    budget: int,
    seed: int,
    target: float | None,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    """The fields of a `Run` that only running can give."""
    goals, watch = Goals(problem.objectives, problem.constraints), _Stopwatch()
    if isinstance(method, Method):
        trace = _run_ours(method, problem, budget, seed, watch, {"target": target, **options})
    else:
        trace = _Recorder(problem, goals, budget, target, watch).run(method, seed)
    fields = {"evaluations": len(trace.scores), "seconds": round(watch.read(), 6)}
    if len(goals.signs) > 1:
        front = scoring.objectives(trace.scores)[scoring.front(trace.scores)]
        return fields | {"front": (front * goals.signs).tolist()}
    if options.get("noisy"):
        at, scores = np.array([len(trace.scores)]), _judge(problem, goals, trace.answer)
    else:
        at, scores = np.arange(1, len(trace.scores) + 1), trace.scores
    best = np.minimum.accumulate(np.where(scoring.feasible(scores), scoring.value(scores), np.inf))
    improved = best < np.append(np.inf, best[:-1])
    return fields | {"at": at[improved].tolist(), "values": (best[improved] * goals.signs).tolist()}


def _run_ours(
    method: Method[Any],
    problem: Problem,
    budget: int,
    seed: int,
    watch: _Stopwatch,
    options: Mapping[str, Any],
) -> _Trace:
    def objective(arrays: Mapping[str, Array]) -> Any:
        with watch:
            return problem.function(arrays)

    result = optimize(
        objective,
        problem.space,
        budget,
        problem.objectives,
        method=method,
        seed=seed,
        constraints=problem.constraints,
        vectorized=True,
        progress=False,
        **options,
    )
    rows = result.rows[result.history.origin[result.rows] != INITIAL]
    return _Trace(result.history.scores(rows), result.best if result.noisy else None)


class _Recorder:
    """The objective that an outside optimizer gets. It takes one point or a batch."""

    def __init__(
        self, problem: Problem, goals: Goals, budget: int, target: float | None, watch: _Stopwatch
    ) -> None:
        self._problem, self._goals, self._watch = problem, goals, watch
        self._budget, self._left = budget, budget
        self._enough = -np.inf if target is None else target * goals.signs[0]
        self._scores = [np.empty((0, 1 + len(goals.signs)))]
        self._least = np.inf
        self._answer: Params | None = None

    def run(self, optimizer: ExternalOptimizer, seed: int) -> _Trace:
        try:
            optimizer(self, self._problem, self._budget, seed)
        except _RunOver as end:
            if end.args:
                raise InputError(*end.args) from None
        return _Trace(np.concatenate(self._scores), self._answer)

    def __call__(self, params: Params) -> Any:
        if not self._left or self._least <= self._enough:
            raise _RunOver
        with self._watch:
            outcome = self._problem(params)
            first = outcome[self._goals.names[0]] if isinstance(outcome, Mapping) else outcome
            if np.ndim(first):
                self._record(params, _scores(self._goals, outcome, len(first))[: self._left])
            else:
                arrays = {name: [value] for name, value in params.items()}
                self._record(arrays, _scores(self._goals, outcome))
        return outcome

    def _record(self, arrays: Mapping[str, Any], scores: Array) -> None:
        # Checking a point costs more than most objectives, so only contenders are checked.
        values = scoring.objectives(scores)[:, 0]
        contenders = scoring.feasible(scores) & (values < self._least)
        for row in np.flatnonzero(contenders):
            point = {name: np.array(values[row])[()] for name, values in arrays.items()}
            if not self._obeys_requirements(point):
                scores[row] = np.inf
            elif scores.shape[1] == 2 and values[row] < self._least:
                self._least, self._answer = values[row], point
        self._scores.append(scores)
        self._left -= len(scores)

    def _obeys_requirements(self, point: Params) -> bool:
        space = self._problem.space
        encoded = encode(space, [point])
        for column in np.flatnonzero(encoded.distances[0]):
            raise _RunOver(f"{space.column_names[column]!r} is outside the space in {point}.")
        return not space.rule_violation(encoded.points)[0]


def _scores(goals: Goals, outcome: Any, count: int | None = None) -> Array:
    readings = [goals.read(outcome)] if count is None else goals.read_batch(outcome, count)
    if not isinstance(readings, list):
        return goals.scores(readings, np.zeros(len(readings), dtype=bool))
    measured = np.array([reading.measured for reading in readings])
    return goals.scores(measured, np.array([reading.error is not None for reading in readings]))


def _judge(problem: Problem, goals: Goals, answer: Params | None) -> Array:
    """The score of a noisy run's answer, free of the luck that made it the answer."""
    if answer is None:
        return np.full((1, 2), np.inf)
    space = problem.space
    points = np.repeat(encode(space, [answer]).points, _FRESH_DRAWS, axis=0)
    readings = goals.read_batch(problem.function(space.decode_arrays(points)), _FRESH_DRAWS)
    if isinstance(readings, list):
        readings = np.array([x.measured for x in readings if x.error is None])
    if not len(readings):
        return np.full((1, 2), np.inf)
    return goals.scores(readings.mean(axis=0, keepdims=True), np.zeros(1, dtype=bool))
