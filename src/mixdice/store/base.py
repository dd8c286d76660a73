"""Where a study keeps its search, and which of its pending trials are free to be taken.

The contract of every store: the search is read only inside `reading` and changed only inside
`changing`. There it is up to date, and nobody else changes it. A change is saved when `changing`
ends, or with `defer` within a second or at `flush`. The history stays the same object throughout.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from mixdice.engine.settings import Settings
from mixdice.trials.history import FAILED


class Store(ABC):
    knows_rules = True  # false if `require` had callables that are not at hand

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.search = settings.new_search()
        self._mutex = threading.RLock()
        self._abandoned: set[int] = set()  # pending trials that nobody is evaluating
        self._is_running = False

    @abstractmethod
    def reading(self) -> AbstractContextManager[Any]: ...

    @abstractmethod
    def changing(self, *, defer: bool = False) -> AbstractContextManager[Any]: ...

    @abstractmethod
    def flush(self) -> None: ...

    @contextmanager
    def running(self) -> Iterator[None]:
        """Inside, trials that are taken belong to this run, and are free again if it dies."""
        self._is_running = True
        try:
            yield
        finally:
            self._is_running = False

    def in_progress(self) -> int:
        """How many trials live runs are evaluating."""
        pending = self.search.history.pending
        return len(pending) - len(self._abandoned & pending)

    def awaits_tell(self, row: int) -> bool:
        """Whether a trial is pending, and no live run is evaluating it."""
        return row in self.search.history.pending

    def take(self, count: int, *, fill: bool) -> list[int]:
        """Up to `count` trials to evaluate."""
        if not self._abandoned:
            return self.search.take(count, fill=fill)
        history = self.search.history
        rows = sorted(row for row in self._abandoned & history.pending if history.inside[row])
        # What a run left comes first and by itself, as it would have.
        rows = rows[:count]
        self._abandoned.difference_update(rows)
        if not rows or (fill and not self._is_running):
            rows += self.search.take(count - len(rows), fill=fill)
        return rows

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


class MemoryStore(Store):
    def reading(self) -> AbstractContextManager[Any]:
        return self._mutex

    def changing(self, *, defer: bool = False) -> AbstractContextManager[Any]:
        return self._mutex

    def flush(self) -> None:
        """There is nowhere to save to."""
