"""Whether the results in a study file are still those of the objective."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from time import monotonic
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import counted, warn
from mixdice.store import carry_over
from mixdice.store.sources import Source
from mixdice.store.sqlite import SQLiteStore
from mixdice.study.checks import named_files
from mixdice.study.checks.attempts import Attempt, Check, Record, stop
from mixdice.study.checks.fingerprint import FILE, Fingerprint
from mixdice.study.result import Result
from mixdice.trials import reasons, scoring
from mixdice.trials.history import COMPLETE, History

_CHECKED = 3  # points: the best, and those least like it
_NOISY_REPEATS = (3, 1, 1)  # further evaluations of each, where results scatter
_FALSE_ALARM = 1e-3  # the chance that noise alone passes for a change
_IDLE_EDITS = 2  # a data file that changes more often to no effect is written by the objective
_LOOK_SECONDS = 0.05  # between looks at the objective's files


class EditChecks:
    """Watches the objective of a run that has a study file.

    `review` is the check that follows each of these, and is told whether anything was edited.
    """

    def __init__(
        self,
        store: SQLiteStore,
        objective: Any,
        record: Record,
        review: Callable[[bool], Check[None]],
        just_given: Iterable[int],
    ) -> None:
        self._store, self._history, self._objective = store, store.search.history, objective
        self._record, self._review, self._just_given = record, review, list(just_given)
        self._its_own: set[str] = set()  # parts that the objective itself changes, such as a log
        self._edits: Counter[str] = Counter()
        self._looked_at = 0.0
        self._see()

    def at_start(self) -> Check[None]:
        store = self._store
        if is_same := self._is_saved():
            # Any other file has appeared since, or is already known to be the objective's own.
            self._its_own = self._seen.files.keys() - (store.source.fingerprint or ())
        else:
            yield from self._compare()
        yield from self._review(not is_same)
        if not is_same:  # only now, so that a run that is killed leaves the doubt for the next
            with store.changing():
                store.describe_source(self._source())

    def after_evaluation(self) -> None:
        self._evaluations += 1
        if self._evaluations <= _CHECKED or monotonic() - self._looked_at > _LOOK_SECONDS:
            self._look()

    def at_end(self) -> None:
        self._look()
        self._forget_changes()

    def last_look(self) -> None:
        self._look()
        self.is_due |= bool(self._early) and self._evaluations > 1

    def _see(self) -> None:
        self._seen = Fingerprint(self._objective, self._store.path)
        self._store.run_source = self._source()
        self._evaluations, self.is_due = 0, False
        # Files that changed with the first evaluation: by the objective, if they change again.
        self._early: set[str] = set()
        self._before_edit = len(self._history), set(self._history.pending)

    def _look(self) -> None:
        seen, own = self._seen, set()
        for name, (path, stamp) in seen.files.items():
            if name in self._its_own or (now := named_files.stamp(path)) == stamp:
                continue
            seen.files[name] = path, now
            if named_files.file_digest(path) != seen.parts[name]:
                self._edits[name] += 1
                is_data = not named_files.is_script(path)
                if is_data and (name in self._early or self._edits[name] > _IDLE_EDITS):
                    own.add(name)
                elif is_data and self._evaluations == 1:
                    self._early.add(name)
                else:
                    self.is_due = True
        self._disregard(own)
        if not (self.is_due or self._early):
            self._before_edit = len(self._history), set(self._history.pending)
        self._looked_at = monotonic()

    def after_edit(self) -> Check[None]:
        """The check that `is_due` once a file was edited while the run is going."""
        size, pending = self._before_edit
        since = [row for row in self._history.evaluated().tolist() if row >= size or row in pending]
        with self._store.changing():
            self._store.reopen(since)  # they may have met a file that was half edited
        self._forget_changes()
        self._see()
        # If the results hold, the saved fingerprint still stays as it is: a file that is read
        # only once shows its effect in the next run.
        yield from self._compare(since)
        yield from self._review(True)

    def _compare(self, of_either: Sequence[int] = ()) -> Check[None]:
        """Finds out which results hold. The trials `of_either` may be from before the edit."""
        store = self._store
        with store.changing():
            ids = [id for id, x in enumerate(store.sources) if x.holds_for(self._source())]
            if is_undone := ids and not self._is_saved():
                store.switch_source(ids[-1], self._just_given, of_either)
            result = Result(store)
        if is_undone:
            warn(
                "The objective has changed back to an earlier state, whose results count again. "
                "Those since are outdated."
            )
        if not ids and (attempts := (yield from _other_results(result, of_either))) is not None:
            self._outdate(attempts, of_either)

    def _outdate(self, attempts: list[Attempt], of_either: Sequence[int]) -> None:
        history, store = self._history, self._store
        self._look()
        with store.changing():
            if self._is_saved():  # another run was quicker
                return
            differences = self._seen.differences(store.source.fingerprint or {})
            errors = history.own_errors()
            store.reopen([row for row in errors if reasons.is_suspect(errors[row])])
            count = len(history.finished()) - len(self._just_given)
            store.switch_source(self._source(), self._just_given, of_either)
        self._just_given = []
        self._edits.clear()
        for attempt in attempts:
            self._record(attempt, True)
        files = [name.removeprefix(FILE) for name in differences if name.startswith(FILE)]
        is_spent = history.evaluations >= (store.settings.budget or np.inf)
        warn(
            f"The objective has changed{f' ({files[0]})' if files else ''} and gives other "
            f"results, so {counted(count, 'outdated result')} will only guide the search."
            + " The budget is used up; raise it to go on."
            * is_spent
        )

    def _is_saved(self) -> bool:
        return self._store.source.holds_for(self._source())

    def _source(self) -> Source:
        return Source(self._store.source.version, self._seen.parts).without(self._its_own)

    def _forget_changes(self) -> None:
        """While a run goes on, only the objective can change what is in memory."""
        now = Fingerprint(self._objective, self._store.path)
        self._disregard({*now.differences(self._seen.parts)} - self._seen.files.keys())

    def _disregard(self, names: set[str]) -> None:
        if names:
            self._its_own |= names
            self._early -= names
            with self._store.changing():
                self._store.describe_source(self._store.source.without(names))


def _other_results(result: Result, of_either: Sequence[int]) -> Check[list[Attempt] | None]:
    """Evaluates some points again, and returns the attempts unless their results still hold."""
    history = result.history
    rows = carry_over.ranked(history)
    rows = rows[np.isin(rows, history.evaluated())]  # told results may be rounded, or measured
    if not len(rows):  # those outside the space cannot be checked, and may come inside again
        return None if np.isnan(history.seconds[history.with_status(COMPLETE)]).all() else []
    # Only a result from before the edit can show a difference.
    rows = np.sort(rows)[:_CHECKED] if (late := np.isin(rows, of_either)).all() else rows[~late]
    if (best := result.best_trial) is not None and best.id in rows:
        rows = np.r_[best.id, rows]
    checked = carry_over.spread(history, rows, _CHECKED)
    attempts = yield from _evaluate(checked)
    if any(attempt.reading.error for attempt in attempts):
        return attempts
    new = _measured(attempts)
    differing = np.flatnonzero(~history.agree(history.measured[checked], new))
    if not len(differing):
        return None
    if not result.noisy:  # it may scatter all the same
        attempts += yield from _evaluate([checked[differing[0]]])
        if history.agree(new[differing[0]], _measured(attempts)[-1]):
            return attempts
    attempts += yield from _evaluate(np.repeat(checked, _NOISY_REPEATS[: len(checked)]).tolist())
    return None if _within_noise(history, attempts) else attempts


def _evaluate(rows: list[int]) -> Check[list[Attempt]]:
    """Evaluates points that worked before, and stops the run if the objective is now broken."""
    attempts = yield rows
    if failed := [attempt.row for attempt in attempts if attempt.reading.error]:
        attempts = [attempt for attempt in attempts if not attempt.reading.error] + (yield failed)
    errors = [attempt for attempt in attempts if attempt.reading.error]
    for attempt in errors:
        if len(errors) == len(attempts) or reasons.is_suspect(attempt.reading.error or ""):
            note = (
                "The run stopped: the objective has changed, and fails at settings that worked "
                "before. Mend it and run again; no budget was spent. If they are meant to fail "
                "now, give the study a new `version`."
            )
            stop(note, attempt.reading.error, attempt.exception)
    return sorted(attempts, key=lambda attempt: rows.index(attempt.row))


def _measured(attempts: list[Attempt]) -> Array:
    return np.array([attempt.reading.measured for attempt in attempts])


def _within_noise(history: History, attempts: list[Attempt]) -> bool:
    """An F test of each output: do old and new means differ by more than repeats do?"""
    from scipy.special import fdtrc

    attempts = [attempt for attempt in attempts if not attempt.reading.error]
    rows = carry_over.ranked(history)
    firsts, points = history.first_rows(rows), {attempt.row for attempt in attempts}
    between, within, degrees = 0.0, 0.0, 0
    for row in points:
        old = history.measured[rows[firsts == history.first_rows(np.array([row]))]]
        new = _measured([attempt for attempt in attempts if attempt.row == row])
        old, new = scoring.clipped(old), scoring.clipped(new)
        gaps = np.where(np.isclose(old.mean(0), new.mean(0), 1e-9, 0), 0, old.mean(0) - new.mean(0))
        between += gaps**2 / (1 / len(old) + 1 / len(new))
        within += len(old) * old.var(axis=0) + len(new) * new.var(axis=0)
        degrees += len(old) + len(new) - 2
    with np.errstate(all="ignore"):
        chances = fdtrc(len(points), degrees, np.divide(between * degrees, within * len(points)))
    return not (chances < _FALSE_ALARM / chances.size).any()
