"""Whether the results in a study file are still those of the objective."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import counted, warn
from mixdice.store import carry_over
from mixdice.store.sources import Source
from mixdice.store.sqlite import SQLiteStore
from mixdice.study.checks import named_files
from mixdice.study.checks.attempts import Attempt, Check, Record, stop
from mixdice.study.checks.fingerprint import FILE, Fingerprint, without
from mixdice.study.result import Result
from mixdice.trials import reasons
from mixdice.trials.history import History

_CHECKED = 3  # points: the best, and those least like it
_NOISY_REPEATS = (3, 1, 1)  # further evaluations of each, where results scatter
_FALSE_ALARM = 1e-3  # the chance that noise alone passes for a change
_IDLE_EDITS = 2  # a data file that changes more often to no effect is written by the objective


class EditChecks:
    """Watches the objective of a run that has a study file."""

    def __init__(
        self, store: SQLiteStore, objective: Any, record: Record, just_given: Iterable[int]
    ) -> None:
        self._store, self._history, self._objective = store, store.search.history, objective
        self._record, self._just_given = record, list(just_given)
        self._its_own: set[str] = set()  # parts that the objective itself changes, such as a log
        self._edits: Counter[str] = Counter()
        self._seen, self._has_run = Fingerprint(objective, store.path), False
        self.changed = False  # since the last run

    def at_start(self) -> Check[None]:
        store, saved = self._store, self._store.source.fingerprint
        self.changed = saved is None or bool(self._seen.differences(saved))
        if not self.changed:
            return
        for id, source in reversed(list(enumerate(store.sources))):
            comparable = source.fingerprint and source.version == store.source.version
            if comparable and not self._seen.differences(source.fingerprint or {}):
                store.switch_source(id, self._just_given)
                warn(
                    "The objective has changed back to an earlier state, whose results count "
                    "again. Those since are outdated."
                )
                return
        yield from self._compare()
        store.describe_source(self._source())

    def after_evaluation(self) -> None:
        """What changes with the first evaluation is the objective's own doing."""
        if not self._has_run:
            self._has_run = True
            self._forget_changes(with_files=True)

    def at_end(self) -> None:
        """While a run goes on, only the objective can change what is in memory."""
        self._forget_changes(with_files=False)

    def edit_check(self) -> Check[None] | None:
        """A check, if a file was edited while the run is going."""
        edited, seen = False, self._seen
        for name, (path, stamp) in seen.files.items():
            if name not in self._its_own and (now := named_files.stamp(path)) != stamp:
                seen.files[name] = path, now
                if named_files.file_digest(path) != seen.parts[name]:
                    self._edits[name] += 1
                    edited |= self._edits[name] <= _IDLE_EDITS or named_files.is_script(path)
        return self._after_edit() if edited else None

    def _after_edit(self) -> Check[None]:
        # If the results hold, the saved fingerprint still stays as it is: a file that is read
        # only once shows its effect in the next run.
        self._forget_changes(with_files=False)
        self._seen, self._has_run = Fingerprint(self._objective, self._store.path), False
        yield from self._compare()

    def _compare(self) -> Check[None]:
        """Evaluates some points again. If their results have changed, all others are outdated."""
        history = self._history
        rows = carry_over.ranked(history)
        rows = rows[~np.isnan(history.seconds[rows])]  # told results may be rounded, or measured
        if not len(rows):
            return
        result = Result(self._store)
        if (best := result.best_trial) is not None and best.id in rows:
            rows = np.r_[best.id, rows]
        checked = carry_over.spread(history, rows, _CHECKED)
        attempts = yield from _evaluate(checked)
        if not any(attempt.reading.error for attempt in attempts):
            new = _measured(attempts)
            differing = np.flatnonzero(~history.agree(history.measured[checked], new))
            if not len(differing):
                return
            if not (noisy := result.noisy):  # it may scatter all the same
                attempts += yield from _evaluate([checked[differing[0]]])
                noisy = not history.agree(new[differing[0]], _measured(attempts)[-1])
            if noisy:
                more = np.repeat(checked, _NOISY_REPEATS[: len(checked)]).tolist()
                attempts += yield from _evaluate(more)
                if _within_noise(history, attempts):
                    return
        self._outdate(attempts)

    def _outdate(self, attempts: list[Attempt]) -> None:
        history, store = self._history, self._store
        differences = self._seen.differences(store.source.fingerprint or {})
        files = [name.removeprefix(FILE) for name in differences if name.startswith(FILE)]
        with store.changing():
            store.reopen([row for row, x in history.errors.items() if reasons.is_suspect(x)])
        count = len(history.finished()) - len(self._just_given)
        store.switch_source(self._source(), self._just_given)
        self._just_given = []
        for attempt in attempts:
            self._record(attempt, True)
        is_spent = history.evaluations >= (store.settings.budget or np.inf)
        warn(
            f"The objective has changed{f' ({files[0]})' if files else ''} and gives other "
            f"results, so {counted(count, 'outdated result')} will only guide the search."
            + " The budget is used up; raise it to go on."
            * is_spent
        )

    def _source(self) -> Source:
        return Source(self._store.source.version, without(self._seen.parts, self._its_own))

    def _forget_changes(self, *, with_files: bool) -> None:
        store, seen = self._store, self._seen
        for name in Fingerprint(self._objective, store.path).differences(seen.parts):
            if name not in seen.files or (
                with_files and not named_files.is_script(seen.files[name][0])
            ):
                self._its_own.add(name)
        if (saved := store.source.fingerprint) is not None:
            store.describe_source(Source(store.source.version, without(saved, self._its_own)))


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
        old, new = old.clip(-1e100, 1e100), new.clip(-1e100, 1e100)
        gaps = np.where(np.isclose(old.mean(0), new.mean(0), 1e-9, 0), 0, old.mean(0) - new.mean(0))
        between += gaps**2 / (1 / len(old) + 1 / len(new))
        within += len(old) * old.var(axis=0) + len(new) * new.var(axis=0)
        degrees += len(old) + len(new) - 2
    with np.errstate(all="ignore"):
        chances = fdtrc(
            len(points), degrees, between / len(points) / (within / np.float64(degrees))
        )
    return not (chances < _FALSE_ALARM / chances.size).any()
