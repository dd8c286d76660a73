"""Runs one check at a time, beside the trials of a run or ahead of them."""

from collections.abc import Callable
from itertools import count
from time import monotonic
from typing import Any

from mixdice.evaluators import Evaluator, Job
from mixdice.study.checks.attempts import Attempt, Check, Record
from mixdice.study.checks.failures import FailureChecks
from mixdice.study.study import Study

_LOOK_SECONDS = 0.05  # between looks at the objective's files


class Checks:
    """`job` gives the job for a trial, and `rejudge` is called when results may have changed."""

    def __init__(
        self,
        study: Study,
        evaluator: Evaluator,
        job: Callable[[int], Job],
        record: Record,
        rejudge: Callable[[], None],
    ) -> None:
        self._evaluator, self._job, self._rejudge = evaluator, job, rejudge
        self.failures, self.edits = FailureChecks(study.store, record), None
        if (file := study.file) is not None:
            from mixdice.study.checks.edits import EditChecks

            self.edits = EditChecks(file, evaluator.objective, record, study.given)
        self._check: Check[None] | None = None
        self._after_drain: Check[None] | None = None  # waits for the trials under way
        self._attempts: dict[int, Attempt | None] = {}
        self._numbers, self._looked_at = count(1), monotonic()
        self._is_exclusive = False

    @property
    def hold_trials(self) -> bool:
        """Whether new trials must wait."""
        return self._is_exclusive or self._after_drain is not None

    def __len__(self) -> int:
        """Evaluations of the check that is under way."""
        return len(self._attempts)

    def at_start(self, timeout: float | None) -> None:
        def both() -> Check[None]:
            if self.edits:
                yield from self.edits.at_start()
            yield from self.failures.at_start(bool(self.edits and self.edits.changed), timeout)
            self._rejudge()

        self._timeout = timeout
        self._begin(both(), exclusive=True)

    def begin_what_is_due(self, has_room: Callable[[], bool] | None, *, last: bool = False) -> None:
        """Without `has_room` the run is stopping, and only edits still matter."""
        is_time = self.edits and (last or monotonic() - self._looked_at > _LOOK_SECONDS)
        if self.edits and is_time and self._after_drain is None:
            self._after_drain, self._looked_at = self.edits.edit_check(), monotonic()
        if self._check is not None:
            return
        if self._after_drain is not None:
            if not len(self._evaluator):
                check, self._after_drain = self._after_drain, None
                self._begin(self._after_edit(check), exclusive=True)
        elif has_room and self.failures.failed_now:
            self.failures.give_up_if_hopeless()
            if (probe := self.failures.outage_check()) is not None:
                self._begin(probe, exclusive=True)
            elif (retry := self.failures.retry_check(has_room)) is not None:
                self._begin(retry, exclusive=False)

    def receive(self, attempt: Attempt) -> None:
        self._attempts[attempt.job.check] = attempt
        if None not in self._attempts.values():
            self._advance(list(self._attempts.values()))

    def at_end(self) -> None:
        if self.edits:
            self.edits.at_end()

    def _after_edit(self, check: Check[None]) -> Check[None]:
        yield from check
        yield from self.failures.at_start(True, self._timeout)
        self._rejudge()

    def _begin(self, check: Check[None], *, exclusive: bool) -> None:
        self._check, self._is_exclusive = check, exclusive
        self._advance(None)

    def _advance(self, attempts: Any) -> None:
        assert self._check is not None
        self._attempts = {}
        try:
            rows = self._check.send(attempts)
        except StopIteration:
            self._check, self._is_exclusive = None, False
            return
        jobs = [self._job(row)._replace(check=next(self._numbers)) for row in rows]
        self._attempts = dict.fromkeys(job.check for job in jobs)
        self._evaluator.submit(jobs, first=True)
