"""Where a study keeps its search. This one is memory; `store.FileKeeper` is a study file."""

import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from mixdice.result import Result
from mixdice.settings import Settings


class Keeper:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.search = settings.new_search()
        self._mutex = threading.RLock()

    def reading(self) -> AbstractContextManager[Any]:
        """Inside, the search is up to date and nobody else changes it."""
        return self._mutex

    def changing(self, *, defer: bool = False) -> AbstractContextManager[Any]:
        """Inside, the search may be changed. With `defer`, saving may wait for a second."""
        return self._mutex

    def flush(self) -> None:
        """Saves what was deferred."""

    def running(self) -> AbstractContextManager[Any]:
        """Inside, trials that are taken belong to this run, and are free again if it dies."""
        return nullcontext()

    def in_progress(self) -> int:
        """How many trials live runs are evaluating."""
        return len(self.search.history.pending)

    def awaits_tell(self, row: int) -> bool:
        """Whether a trial is pending, and no live run is evaluating it."""
        return row in self.search.history.pending

    def result(self) -> Result:
        search = self.search
        return Result(
            search.history,
            method=search.method.name,
            seed=self.settings.seed,
            noisy=search.task.noisy,
            describe=search.describer(),
        )

    def take(self, count: int, *, fill: bool) -> list[int]:
        return self.search.take(count, fill=fill)
