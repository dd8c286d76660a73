"""The one evaluation loop: hands out trials, records their results, and runs the checks."""

import math
from collections import Counter, deque
from contextlib import nullcontext, suppress
from time import monotonic, perf_counter
from typing import Any

from mixdice._util.arrays import Array
from mixdice.errors import StorageError
from mixdice.evaluators import Evaluator, Job, NumberedObjective
from mixdice.evaluators.base import Inline
from mixdice.study.checks.attempts import Attempt
from mixdice.study.checks.schedule import Checks
from mixdice.study.progress import ProgressLine
from mixdice.study.stopping import StoppingRules
from mixdice.study.study import Study
from mixdice.trials import reasons
from mixdice.trials.goals import Failure, Observation

# A result that took this long is saved before anything else happens.
SLOW_SECONDS = 0.05
MOST_AT_ONCE = 100_000
_RECENT = 0.1  # the weight of the latest duration in a running mean
_BEARABLE_WAIT = 0.02  # as a share of an evaluation
_RESTARTS = 2  # of a trial that a signal ends, after which it has failed
_SIGNAL_LAG = 5.0  # seconds by which a signal may reach the workers before it reaches the run


class Loop:
    def __init__(
        self,
        study: Study,
        evaluator: Evaluator,
        rules: StoppingRules,
        timeout: float | None,
        vectorized: bool,
        in_rounds: bool,
    ) -> None:
        self.store, self.history = study.store, study.history
        self.evaluator, self.rules = evaluator, rules
        self.vectorized, self.in_rounds = vectorized, in_rounds
        self.budget = math.inf if study.budget is None else study.budget
        self.fast = False  # whether the latest evaluation was
        self.unsaved = False  # whether a slow result is
        self.thinking = self.evaluating = 0.0  # recent seconds for a claim, and for a trial
        self.dry_reason = "budget"
        self.checks = Checks(
            study,
            evaluator,
            timeout,
            job=lambda row: self._jobs([row])[0],
            record=self._record_attempt,
            rejudge=lambda: rules.resume(self.store),
        )
        self.unchecked: list[tuple[list[int], BaseException | None]] = []  # this round's trials
        self.restarts: Counter[tuple[int, int]] = Counter()
        self.latest_failures: deque[tuple[float, list[int]]] = deque(maxlen=MOST_AT_ONCE)

    def to_the_end(self, show_progress: bool) -> None:
        evaluator, rules, store = self.evaluator, self.rules, self.store
        progress = ProgressLine(store.settings, self.history) if show_progress else nullcontext()
        with evaluator, store.running(), progress as line:
            try:
                self.checks.at_start()
                self._begin_checks()
                self._hand_out()
                while len(evaluator) or self._last_look():
                    self._take_in(line)
                    self._hand_out()
                evaluator.interrupts.raise_if_held()
            except KeyboardInterrupt:
                self._excuse_latest_failures()
                raise
            finally:
                if self.checks.edits:
                    with suppress(StorageError):  # the run's own flush reports it
                        self.checks.edits.at_end()
        evaluator.interrupts.raise_if_held()
        if rules.reason is None:
            self.checks.failures.give_up_if_hopeless(at_end=True)
            rules.reason = self.dry_reason
        self.checks.failures.warn_of_mistakes()

    def _take_in(self, line: ProgressLine | None) -> None:
        rules, checks = self.rules, self.checks
        for job, outcome, seconds in self.evaluator.collect():
            if outcome is None and not self.vectorized:
                outcome = Failure(reasons.RETURNED_NONE)
            if isinstance(outcome, Failure) and self._restarts(job, outcome):
                continue
            exception = outcome.exception if isinstance(outcome, Failure) else None
            if checks.edits:
                checks.edits.after_evaluation()
            if job.check:
                (read,) = self._read(outcome, 1)
                reading = read if isinstance(read, Observation) else Observation(read)
                checks.receive(Attempt(job, reading, seconds, exception))
            else:
                self._record(job, outcome, seconds)
                self._observe(job.rows, exception)
            # A round that hits the target is finished, as it would be by more workers.
            is_over = rules.reason and not (self.in_rounds and rules.reason == "target")
            if is_over or (checks.edits and checks.edits.is_due):
                self._put_back(self.evaluator.cancel_waiting())
            if not (self.in_rounds and len(self.evaluator)):
                self._begin_checks()
            if line:
                line.update()
        if self.unsaved:
            self.store.flush()
            self.unsaved = False

    def _hand_out(self) -> None:
        evaluator = self.evaluator
        evaluator.submit([])  # spare trials start before anything is computed
        enough = 1 if self.in_rounds or self.vectorized else evaluator.width + bool(self._spares())
        while self.rules.reason is None and len(evaluator) < enough and not self.checks.hold_trials:
            started = perf_counter()
            rows = self._claim()
            self.thinking += _RECENT * (perf_counter() - started - self.thinking)
            if not rows:
                break
            evaluator.submit(self._jobs(rows))
        # Workers need not wait for this: a claim that is lost is made again, with the same points.
        if not self.fast:
            self.store.flush()

    def _spares(self) -> int:
        """Trials to keep ready, where workers would otherwise wait for the method to think."""
        worthwhile = SLOW_SECONDS < self.evaluating < self.thinking / _BEARABLE_WAIT
        return self.evaluator.width // 3 if worthwhile else 0

    def _room(self) -> float:
        return self.budget - self.history.evaluations - self.store.in_progress()

    def _claim(self) -> list[int]:
        busy, width = len(self.evaluator), self.evaluator.width
        if self.in_rounds:
            count, fill = self.store.settings.width, True
        elif self.vectorized or (self.fast and width == 1):
            count, fill = MOST_AT_ONCE, False
        else:
            count, fill = max(1, width - busy + self._spares()), True
        with self.store.changing(defer=True):
            room = self._room() - len(self.checks)
            self.dry_reason = "space exhausted" if room > 0 else "budget"
            return self.store.take(int(max(0, min(count, room))), fill=fill)

    def _jobs(self, rows: list[int]) -> list[Job]:
        space, points = self.history.space, self.history.points
        if not self.vectorized:
            return [Job([row], x) for row, x in zip(rows, space.decode(points.take(rows, 0)))]
        size = math.ceil(len(rows) / self.evaluator.width)
        parts = (rows[start : start + size] for start in range(0, len(rows), size))
        return [Job(part, space.decode_arrays(points.take(part, 0))) for part in parts]

    def _put_back(self, jobs: list[Job]) -> None:
        if jobs:
            with self.store.changing(defer=True):
                self.store.release([row for job in jobs for row in job.rows])

    def _record(self, job: Job, outcome: Any, seconds: float) -> None:
        history, rows = self.history, job.rows
        self.fast = seconds < SLOW_SECONDS
        self.evaluating += _RECENT * (seconds - self.evaluating)
        readings = self._read(outcome, len(rows))
        # Results that workers finish together are saved together, before any new trial starts.
        together = self.evaluator.width > 1 and self.rules.callback is None
        self.unsaved |= together and not self.fast
        try:
            with self.store.changing(defer=self.fast or together):
                history.finish_batch(rows, readings, seconds / len(rows))
        except StorageError:
            if rows[0] in history.pending:  # the file could not be opened: keep it for `.result`
                history.finish_batch(rows, readings, seconds / len(rows))
            raise

    def _observe(self, rows: list[int], exception: BaseException | None) -> None:
        if self.in_rounds:
            self.unchecked.append((rows, exception))
        else:
            self.checks.failures.observe(rows, exception)
        if rows[0] in self.history.errors:
            self.latest_failures.append((monotonic(), rows))
        self.rules.observe(self.store, rows)

    def _begin_checks(self) -> None:
        # In the order of their ids, so that a round's checks do not depend on the workers.
        for finished in sorted(self.unchecked, key=lambda finished: finished[0]):
            self.checks.failures.observe(*finished)
        self.unchecked.clear()
        self.checks.begin_what_is_due(None if self.rules.reason else self._has_room)

    def _last_look(self) -> bool:
        """Whether an edit during the last trials leaves more to do."""
        if self.checks.edits:
            self.checks.edits.last_look()
        self._begin_checks()
        self._hand_out()
        return len(self.evaluator) > 0

    def _has_room(self) -> bool:
        return self._room() > 0 or (not self.vectorized and self.evaluator.waiting > 0)

    def _read(self, outcome: Any, count: int) -> Array | list[Observation]:
        goals = self.history.goals
        return goals.read_batch(outcome, count) if self.vectorized else [goals.read(outcome)]

    def _record_attempt(self, attempt: Attempt, needed: bool) -> None:
        history, objective, row = self.history, self.evaluator.objective, attempt.row
        with self.store.changing():
            if not self.store.awaits_tell(row):  # another run may have taken it
                if not (needed or self._has_room()):
                    return
                if self._room() <= 0:
                    self._put_back(self.evaluator.cancel_waiting(1))
                (row,) = history.append(history.points[[row]])
            reading = attempt.reading
            if isinstance(objective, NumberedObjective):
                reading = objective.adopt(attempt.job, row, reading)
            history.finish(row, reading, attempt.seconds)
        self._observe([row], attempt.exception)

    def _restarts(self, job: Job, failure: Failure) -> bool:
        """A job that a signal ended is unfinished. If the run itself goes on, it starts again."""
        key = job.rows[0], job.check
        if not reasons.is_interruption(str(failure.reason)) or self.restarts[key] == _RESTARTS:
            return False
        self.restarts[key] += 1
        self.evaluator.submit([job], first=True)
        return True

    def _excuse_latest_failures(self) -> None:
        """A program may catch the signal that is ending the run, and exit as for any error."""
        since = monotonic() - _SIGNAL_LAG
        rows = [row for time, rows in self.latest_failures if time > since for row in rows]
        if rows and not isinstance(self.evaluator, Inline):
            with self.store.changing():
                self.store.reopen(sorted(set(rows)))
