"""Whether failures were their settings' fault. Those that were not become unfinished again."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain, zip_longest

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine.search import HOPELESS
from mixdice.errors import counted, warn
from mixdice.store.base import Store
from mixdice.study.checks.attempts import Attempt, Check, Record, stop
from mixdice.trials import reasons
from mixdice.trials.history import COMPLETE

_HOPELESS_BY_MISTAKE = 5  # with nothing that has worked, a run gives up sooner on a bug
# Failures in a row are tested for an outage when they are this many, and twice as many as ever.
_LONG_STREAK = 10
_PROBES = 3  # points that worked before, which must all fail now
_SHORT_STREAK = 5  # it ended by itself, and one of its points is tried again
_MOST_RETRIES = 6  # at the start of a run
_BACK_OFF = 4  # a kind of failure that did recur is doubted again when it is this much commoner


class FailureChecks:
    """Watches a run's failures. Results that the user told or gave are never doubted."""

    def __init__(self, store: Store, record: Record, timeout: float | None) -> None:
        self._store, self._history, self._record = store, store.search.history, record
        self._timeout = float(f"{timeout or math.inf:g}")  # as a reason gives it, to six digits
        self._by_kind: dict[str, set[int]] = defaultdict(set)
        self._due_at: Counter[str] = Counter()  # failures of each kind before it is doubted again
        self._retried: set[int] = set()
        self._streak: list[int] = []  # failed trials since the last that worked
        self._ended_streak: list[int] = []
        self._longest_streak = 0
        self._crashes: list[tuple[str, BaseException | None]] | None = []  # until any answer
        self.failed_now: list[int] = []  # in this run

    def review(self, edited: bool) -> Check[None]:
        """Tries some earlier failures again, where their cause may have gone."""
        history = self._history
        limits = {row: reasons.time_allowed(x) for row, x in history.own_errors().items()}
        excused = [row for row in limits if (limits[row] or math.inf) < self._timeout]
        self._reopen(excused, start_again=True)
        groups = [group for _, group in reasons.grouped(history.own_errors())]
        doubted, tried = self._choose(groups, edited)
        if tried:
            attempts = [attempt for attempt in (yield tried) if self._is_over(attempt)]
            over = {attempt.row for attempt in attempts}
            for group in doubted if over else ():
                if over.intersection(group) or not set(tried).intersection(group):
                    excused = [row for row in group if row in over or row not in tried]
                    self._reopen(excused, start_again=True)
            for attempt in attempts:
                self._record(attempt, False)
        # What a run that was never interrupted would know by now.
        self._by_kind.clear()
        self._due_at.clear()
        self._streak, self._longest_streak = [], 0
        rows = history.evaluated().tolist() if history.errors else []
        self._note(rows[:-1])
        self._ended_streak = []
        self._note(rows[-1:])  # the run may have ended before the check that this one called for

    def observe(self, rows: list[int], exception: BaseException | None = None) -> None:
        """Takes note of trials that have just finished."""
        errors = self._history.errors
        if not errors:
            self._crashes, self._streak = None, []
            return
        for row in rows:
            reason = errors.get(row)
            if reason is None or reasons.is_a_value(reason):
                self._crashes = None
            elif self._crashes is not None:
                self._crashes.append((reason, exception))
        self.failed_now += [row for row in rows if row in errors]
        self._note(rows)

    def give_up_if_hopeless(self, *, at_end: bool = False) -> None:
        """Stops a run in which everything crashes, and no point is known that ever worked."""
        if not self._crashes:
            return
        reason, exception = self._crashes[-1]
        limit = _HOPELESS_BY_MISTAKE if reasons.is_mistake(reason) else HOPELESS
        if (at_end or len(self._crashes) >= limit) and not len(self._worked()):
            note = (
                f"The run stopped: all {len(self._crashes)} evaluations failed. If the settings "
                "are not to blame, mend the cause and run again: these trials then cost nothing."
            )
            stop(note, reason, exception)

    def warn_of_mistakes(self) -> None:
        errors = self._history.errors
        failed = {row: errors[row] for row in self.failed_now if row in errors}
        for reason, rows in reasons.grouped(failed):
            if reasons.is_mistake(reason):
                warn(
                    f"{counted(len(failed), 'evaluation')} failed, {len(rows):,} with: "
                    f"{reason:.500}. If that is a bug, mend it; a study file then runs those "
                    "trials again at no cost."
                )
                return

    def outage_check(self) -> Check[None] | None:
        """A check for an outage, if the latest trials have all failed."""
        is_long = len(self._streak) >= max(_LONG_STREAK, 2 * self._longest_streak)
        return self._probe() if is_long and len(self._worked()) else None

    def retry_check(self, has_room: Callable[[], bool]) -> Check[None] | None:
        """A check of failures that may have been an outage's, now that something has worked."""
        streak, self._ended_streak = self._ended_streak, []
        errors = self._history.errors
        streak = [row for row in streak if row in errors and not reasons.is_a_value(errors[row])]
        for row in reversed(streak):
            kind, is_outage = reasons.kind(errors[row]), reasons.is_outage(errors[row])
            doubted = is_outage or (len(streak) >= _SHORT_STREAK and has_room())
            if doubted and row not in self._retried and self._is_due(kind):
                alike = self._by_kind[kind] if is_outage else self._by_kind[kind] & set(streak)
                return self._retry(row, sorted(alike - self._retried))
        return None

    def _probe(self) -> Check[None]:
        streak = list(self._streak)
        for row in np.resize(self._worked()[::-1], _PROBES).tolist():
            (attempt,) = yield [row]
            if attempt.reading.error is None:  # so the search is in a hard region
                self._end_streak()
                self._record(attempt, False)
                return
        self._reopen(sorted({*streak, *self._streak}))
        note = (
            f"The run stopped: {len(streak)} evaluations in a row failed, and so do settings that "
            "worked before. Mend the cause and run again: those trials cost nothing."
        )
        stop(note, attempt.reading.error, attempt.exception)

    def _retry(self, row: int, alike: list[int]) -> Check[None]:
        (attempt,) = yield [row]
        self._retried.add(row)
        if self._is_over(attempt):
            self._retried.update(alike)
            self._reopen(alike)
        self._record(attempt, False)

    def _choose(self, groups: list[list[int]], edited: bool) -> tuple[list[list[int]], list[int]]:
        """The groups of failures that are in doubt, and the trials to try for them."""
        errors, last_to_work = self._history.errors, self._worked().max(initial=-1)
        streak = np.count_nonzero(self._history.evaluated() > last_to_work)
        has_budget = self._history.evaluations < (self._store.settings.budget or math.inf)
        # A run that goes on doubts its last failures anyway, as soon as anything works.
        ends_badly = last_to_work < 0 or (streak >= _SHORT_STREAK and not has_budget)
        is_stuck = groups and has_budget and self._store.search.exhausted

        def is_doubted(group: list[int]) -> bool:
            reason = errors[group[-1]]
            is_last = ends_badly and group[-1] > last_to_work
            is_crash = not reasons.is_a_value(reason) and reasons.time_allowed(reason) is None
            return edited or reasons.may_pass(reason) or bool(is_crash and (is_last or is_stuck))

        doubted = list(filter(is_doubted, groups))  # the commonest first
        doubted.sort(key=lambda group: not reasons.is_suspect(errors[group[0]]))
        # A message may hide several causes, so after an edit more of each group are tried.
        most = _MOST_RETRIES if edited else 1
        choices = (
            [group[int(x)] for x in np.linspace(len(group) - 1, 0, min(most, len(group)))]
            if reasons.time_allowed(errors[group[0]]) is None
            else group[-1:]
            for group in doubted
        )
        in_turn = [row for row in chain(*zip_longest(*choices)) if row is not None]
        return doubted, in_turn[:_MOST_RETRIES]

    def _is_over(self, attempt: Attempt) -> bool:
        """Whether the cause of the trial's failure has gone, though it may now fail by another."""
        before, now = self._history.errors.get(attempt.row), attempt.reading.error
        if before is None or now is None:
            return before is not None
        return reasons.kind(now) != reasons.kind(before) and not reasons.is_suspect(now)

    def _reopen(self, rows: list[int], *, start_again: bool = False) -> None:
        if rows:
            with self._store.changing():
                self._store.reopen(rows)
                if start_again:
                    self._store.search.start_again()
            for group in self._by_kind.values():
                group.difference_update(rows)

    def _end_streak(self) -> list[int]:
        streak, self._streak = self._streak, []
        self._longest_streak = max(self._longest_streak, len(streak))
        return streak

    def _note(self, rows: list[int]) -> None:
        for row in rows:
            if (reason := self._history.errors.get(row)) is not None:
                self._streak.append(row)
                self._by_kind[reasons.kind(reason)].add(row)
            elif self._streak:
                self._ended_streak = self._end_streak()

    def _is_due(self, kind: str) -> bool:
        """Each point that has failed twice makes its kind of failure more believable."""
        rows = self._by_kind[kind]
        if len(rows) >= self._due_at[kind]:
            points = self._history.space.keys(self._history.points[list(rows)])
            self._due_at[kind] = _BACK_OFF ** (len(points) - len(set(points)))
        return len(rows) >= self._due_at[kind]

    def _worked(self) -> Array:
        rows = self._history.evaluated()
        return rows[self._history.status[rows] == COMPLETE]
