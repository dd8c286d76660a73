"""Where a study keeps its search, and which of its pending trials are free to be taken.

The contract of every store: the search is read only inside `reading` and changed only inside
`changing`. There it is up to date, and nobody else changes it. A change is saved when `changing`
ends, or with `defer` within a second or at `flush`. The history stays the same object throughout.
"""

import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from mixdice.engine.settings import Settings
from mixdice.trials.history import FAILED


class Store:
    """A study in memory. The study file builds on it."""

    knows_rules = True  # false if `require` had callables that are not at hand

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.search = settings.new_search()
        self._mutex = threading.RLock()
        self._abandoned: set[int] = set()  # pending trials that nobody is evaluating

    def reading(self) -> AbstractContextManager[Any]:
        return self._mutex

    def changing(self, *, defer: bool = False) -> AbstractContextManager[Any]:
        return self._mutex

    def flush(self) -> None:
        """Saves what was deferred, if there is anywhere to save to."""

    def running(self) -> AbstractContextManager[Any]:
        """Inside, trials that are taken belong to this run, and are free again if it dies."""
        return nullcontext()

    def in_progress(self) -> int:
        """How many trials live runs are evaluating."""
        pending = self.search.history.pending
        return len(pending) - len(self._abandoned & pending)

    def awaits_tell(self, row: int) -> bool:
        """Whether a trial is pending, and no live run is evaluating it."""
        return row in self.search.history.pending

    def take(self, count: int, *, fill: bool) -> list[int]:
        """Up to `count` trials to evaluate. What a run left comes first and by itself."""
        history = self.search.history
        rows = sorted(x for x in self._abandoned & history.pending if history.inside[x])[:count]
        self._abandoned.difference_update(rows)
        return rows or self.search.take(count, fill=fill)

    def release(self, rows: list[int]) -> None:
        """Gives up pending trials, so that they are taken again."""
        self._abandoned.update(rows)

    def reopen(self, rows: list[int]) -> list[int]:
        """Makes the failed trials among these unfinished again, and returns them."""
        history = self.search.history
        rows = [row for row in rows if history.status[row] == FAILED]
        history.reopen(rows)
        self.search.notice(rows)
        self.release(rows)
        return rows
