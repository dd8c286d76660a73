"""`optimize`: the one evaluation loop."""

import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from time import perf_counter
from typing import Any

import numpy as np

from mixdice.errors import InputError, StorageError, positive_number, whole_number
from mixdice.evaluators import Evaluator, Job, choose_evaluator
from mixdice.goals import Bounds
from mixdice.progress import ProgressLine, someone_is_watching
from mixdice.protocol import Method
from mixdice.result import Result
from mixdice.space import Space, Variable
from mixdice.space.space import as_space
from mixdice.stopping import Callback, StoppingRules
from mixdice.study import FilePath, Study

Objective = Callable[..., Any]
SpaceLike = Space | Mapping[str, Variable]

# A result that took this long is saved before anything else happens.
SLOW_SECONDS = 0.05
_MOST_AT_ONCE = 100_000
_RECENT = 0.1  # the weight of the latest duration in a running mean
_BEARABLE_WAIT = 0.02  # as a share of an evaluation


def minimize(
    objective: Objective, space: SpaceLike, budget: int | None = None, **options: Any
) -> Result:
    """Finds the settings with the lowest value. The options are those of `optimize`."""
    return optimize(objective, space, budget, objectives={"value": "min"}, **options)


def maximize(
    objective: Objective, space: SpaceLike, budget: int | None = None, **options: Any
) -> Result:
    """Finds the settings with the highest value. The options are those of `optimize`."""
    return optimize(objective, space, budget, objectives={"value": "max"}, **options)


def optimize(
    objective: Objective,
    space: SpaceLike,
    budget: int | None = None,
    objectives: Mapping[str, str] | None = None,
    *,
    method: str | Method[Any] = "auto",
    seed: int | None = None,
    vectorized: bool = False,
    constraints: Mapping[str, Bounds] | None = None,
    noisy: bool = False,
    repeats: bool = False,
    initial: Any = None,
    storage: FilePath | None = None,
    workers: int = 1,
    executor: Any = None,
    batch: int | None = None,
    timeout: float | None = None,
    max_time: float | None = None,
    target: float | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
) -> Result:
    """Calls `objective(params)`, which returns a number or a dict of outputs, up to `budget` times.

    objectives: The outputs to optimize, as in {"mass": "min", "stiffness": "max"}.
    method: A name, or an object from `mixdice.methods`.
    seed: Any integer. Without one, a seed is drawn and reported in the result.
    vectorized: The objective takes a dict of arrays, batch axis first, and returns a value a row.
    constraints: Bounds on outputs, as in {"stress": (None, 250)}.
    noisy: Points may be repeated, and the best is judged on more than one draw.
    repeats: Evaluate a known point again when the method proposes it, as papers count.
    initial: Points to try first, or earlier results: (params, value) pairs or a data frame.
    storage: A study file, saved as the run goes and resumed if it exists.
    workers, executor: Local processes; or a `concurrent.futures.Executor` or Dask client.
    batch: Evaluate in rounds of this size, the same for any number of workers.
    timeout, max_time, target: Seconds for one evaluation; for all; a value good enough.
    callback: Gets each finished `Trial`, and stops the run by returning True.
    progress: Whether to show a bar; by default, in a terminal or notebook.

    An exception that ends the run, Ctrl-C included, carries the result so far as `.result`.
    """
    space, objectives = as_space(space), {"value": "min"} if objectives is None else objectives
    rules = StoppingRules(target, max_time, callback, len(objectives))
    endless = all(rule is None for rule in (budget, max_time, target, callback))
    if endless and (noisy or repeats or space.layout.combinations > _MOST_AT_ONCE):
        raise InputError("The run would never end. Give a budget, or max_time, target or callback.")
    timeout = None if timeout is None else positive_number("timeout", timeout)
    evaluator = choose_evaluator(objective, whole_number("workers", workers), executor, timeout)
    study = Study(
        space,
        objectives=objectives,
        constraints=constraints,
        budget=budget,
        method=method,
        seed=seed,
        noisy=noisy,
        repeats=repeats,
        batch=evaluator.width if batch is None else batch,
        initial=initial,
        storage=storage,
    )
    run = _Run(study, evaluator, rules, vectorized, in_rounds=batch is not None)
    try:
        run.to_the_end(someone_is_watching() if progress is None else progress)
    except BaseException as error:
        error.result = study.keeper.result()  # type: ignore[attr-defined]
        raise
    result = study.result()
    result.stop_reason = rules.reason
    return result


class _Run:
    def __init__(
        self,
        study: Study,
        evaluator: Evaluator,
        rules: StoppingRules,
        vectorized: bool,
        in_rounds: bool,
    ) -> None:
        self.keeper, self.history = study.keeper, study.history
        self.evaluator, self.rules = evaluator, rules
        self.vectorized, self.in_rounds = vectorized, in_rounds
        self.budget = math.inf if study.budget is None else study.budget
        self.fast = False  # whether the latest evaluation was
        self.unsaved = False  # whether a slow result is
        self.thinking = self.evaluating = 0.0  # recent seconds for a claim, and for a trial
        self.dry_reason = "budget"

    def to_the_end(self, show_progress: bool) -> None:
        evaluator, rules = self.evaluator, self.rules
        budget = self.keeper.settings.budget
        progress = ProgressLine(self.history, budget) if show_progress else nullcontext()
        with evaluator, self.keeper.running(), progress as line:
            rules.resume(self.history)
            self._hand_out()
            while len(evaluator):
                self._take_in(line)
                self._hand_out()
        evaluator.interrupts.raise_if_held()
        if rules.reason is None:
            rules.raise_if_nothing_worked()
            rules.reason = self.dry_reason

    def _take_in(self, line: ProgressLine | None) -> None:
        rules = self.rules
        for job, outcome, seconds in self.evaluator.collect():
            self._record(job, outcome, seconds)
            rules.observe(self.history, job.rows, outcome)
            # A round that hits the target is finished, as it would be by more workers.
            if rules.reason and not (self.in_rounds and rules.reason == "target"):
                self.evaluator.cancel_waiting()
            if line:
                line.update()
        if self.unsaved:
            self.keeper.flush()
            self.unsaved = False

    def _hand_out(self) -> None:
        evaluator = self.evaluator
        evaluator.submit([])  # spare trials start before anything is computed
        enough = 1 if self.in_rounds or self.vectorized else evaluator.width + bool(self._spares())
        while self.rules.reason is None and len(evaluator) < enough:
            started = perf_counter()
            rows = self._claim()
            self.thinking += _RECENT * (perf_counter() - started - self.thinking)
            if not rows:
                break
            evaluator.submit(self._jobs(rows))
        # Workers need not wait for this: a claim that is lost is made again, with the same points.
        if not self.fast:
            self.keeper.flush()

    def _spares(self) -> int:
        """Trials to keep ready, where workers would otherwise wait for the method to think."""
        worthwhile = SLOW_SECONDS < self.evaluating < self.thinking / _BEARABLE_WAIT
        return self.evaluator.width // 3 if worthwhile else 0

    def _claim(self) -> list[int]:
        busy, width = len(self.evaluator), self.evaluator.width
        if self.in_rounds:
            count, fill = self.keeper.settings.width, True
        elif self.vectorized or (self.fast and width == 1):
            count, fill = _MOST_AT_ONCE, False
        else:
            count, fill = max(1, width - busy + self._spares()), True
        with self.keeper.changing(defer=True):
            room = self.budget - self.history.evaluations - self.keeper.in_progress()
            self.dry_reason = "space exhausted" if room > 0 else "budget"
            return self.keeper.take(int(max(0, min(count, room))), fill=fill)

    def _jobs(self, rows: list[int]) -> list[Job]:
        space = self.history.space
        if not self.vectorized:
            points = self.history.points.take(rows, axis=0)
            return [Job([row], params) for row, params in zip(rows, space.decode(points))]
        size = math.ceil(len(rows) / self.evaluator.width)
        parts = (rows[start : start + size] for start in range(0, len(rows), size))
        return [
            Job(part, space.decode_arrays(np.take(self.history.points, part, 0))) for part in parts
        ]

    def _record(self, job: Job, outcome: Any, seconds: float) -> None:
        history, rows = self.history, job.rows
        self.fast = seconds < SLOW_SECONDS
        self.evaluating += _RECENT * (seconds - self.evaluating)
        if self.vectorized:
            readings = history.goals.read_batch(outcome, len(rows))
        else:
            readings = [history.goals.read(outcome)]
        # Results that workers finish together are saved together, before any new trial starts.
        together = self.evaluator.width > 1 and not self.rules.has_callback
        self.unsaved |= together and not self.fast
        try:
            with self.keeper.changing(defer=self.fast or together):
                history.finish_batch(rows, readings, seconds / len(rows))
        except StorageError:
            if rows[0] in history.pending:  # the file could not be opened: keep it for `.result`
                history.finish_batch(rows, readings, seconds / len(rows))
            raise
