"""Runs one check at a time, beside the trials of a run or ahead of them."""

import secrets
from collections.abc import Callable
from itertools import count
from typing import Any

from mixdice.evaluators import Evaluator, Job
from mixdice.study.checks.attempts import Attempt, Check, Record
from mixdice.study.checks.failures import FailureChecks
from mixdice.study.study import Study


class Checks:
    """`job` gives the job for a trial, and `rejudge` is called when results may have changed."""

    def __init__(
        self,
        study: Study,
        evaluator: Evaluator,
        timeout: float | None,
        job: Callable[[int], Job],
        record: Record,
        rejudge: Callable[[], None],
    ) -> None:
        self._evaluator, self._job, self._rejudge = evaluator, job, rejudge
        self._history = study.history
        self.failures, self.edits = FailureChecks(study.store, record, timeout), None
        if (file := study.file) is not None:
            from mixdice.study.checks.edits import EditChecks

            self.edits = EditChecks(file, evaluator.objective, record, self._review, study.given)
        self._attempts: dict[int, Attempt | None] = {}
        # A check's number names its folder, which two runs on one file must not share.
        self._numbers, self._is_exclusive = count(1 + secrets.randbelow(10**6)), False

    @property
    def hold_trials(self) -> bool:
        """Whether new trials must wait."""
        return self._is_exclusive or bool(self.edits and self.edits.is_due)

    def __len__(self) -> int:
        """Evaluations of the check that is under way."""
        return len(self._attempts)

    def at_start(self) -> None:
        self._begin(self.edits.at_start() if self.edits else self._review(False), exclusive=True)

    def begin_what_is_due(self, has_room: Callable[[], bool] | None) -> None:
        """Without `has_room` the run is stopping, and only edits still matter."""
        if self._attempts:
            return
        if self.edits and self.edits.is_due:
            if not len(self._evaluator):  # it waits for the trials under way
                self._begin(self.edits.after_edit(), exclusive=True)
        elif has_room and self._history.errors and (self.failures.failed_now or has_room()):
            self.failures.give_up_if_hopeless()
            if (probe := self.failures.outage_check()) is not None:
                self._begin(probe, exclusive=True)
            elif (retry := self.failures.retry_check(has_room)) is not None:
                self._begin(retry, exclusive=False)

    def receive(self, attempt: Attempt) -> None:
        self._attempts[attempt.job.check] = attempt
        if None not in self._attempts.values():
            self._advance(list(self._attempts.values()))

    def _review(self, edited: bool) -> Check[None]:
        yield from self.failures.review(edited)
        self._rejudge()

    def _begin(self, check: Check[None], *, exclusive: bool) -> None:
        self._check, self._is_exclusive = check, exclusive
        self._advance(None)

    def _advance(self, attempts: Any) -> None:
        self._attempts = {}
        try:
            rows = self._check.send(attempts)
        except StopIteration:
            self._is_exclusive = False
            return
        jobs = [self._job(row)._replace(check=next(self._numbers)) for row in rows]
        self._attempts = dict.fromkeys(job.check for job in jobs)
        self._evaluator.submit(jobs, first=True)
