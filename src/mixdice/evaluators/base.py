"""What every evaluator does, and the one that calls the objective in this process."""

import math
import signal
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, Self

from mixdice.errors import Abort
from mixdice.trials.goals import Failure, Observation


class Job(NamedTuple):
    rows: list[int]  # one trial, or a vectorized objective's batch
    params: dict[str, Any]
    check: int = 0  # from 1 for a further evaluation of a finished trial


Done = tuple[Job, Any, float]  # with its outcome and the seconds it took


class Recipe(ABC):
    """An objective that stands for a program or a function elsewhere."""

    here: Path  # the folder in which its files lie

    @property
    @abstractmethod
    def definition(self) -> Any:
        """What the results depend on. The files that its texts name count too."""


class NumberedObjective(Recipe):
    """An objective that also needs the trial's id, for example to name a folder."""

    @abstractmethod
    def __call__(self, params: dict[str, Any], trial: int, check: int = 0) -> Any: ...

    @abstractmethod
    def adopt(self, job: Job, trial: int, reading: Observation) -> Observation:
        """Makes what a check left behind a trial's own, and returns its reading as that trial's."""


def call(objective: Any, job: Job) -> tuple[Any, float]:
    """The outcome of a job, and the seconds it took."""
    start = perf_counter()
    try:
        if isinstance(objective, NumberedObjective):
            outcome = objective(job.params, job.rows[0], job.check)
        else:
            outcome = objective(job.params)
    except Abort:
        raise
    except Exception as error:
        outcome = Failure.of(error)
    return outcome, perf_counter() - start


class Interrupts:
    """Holds Ctrl-C back while results are being recorded. A second one gets through."""

    def __init__(self) -> None:
        self._allowed = self._held = False

    def install(self) -> bool:
        """Takes over only from Python's own handler, which only the main thread may."""
        ours = threading.current_thread() is threading.main_thread()
        if ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._handle)
            return True
        return False

    def raise_if_held(self) -> None:
        if self._held:
            self._held = False
            raise KeyboardInterrupt

    def __enter__(self) -> None:
        """Inside, Ctrl-C takes effect at once."""
        self._allowed = True
        if self._held:
            self._allowed = False
            self.raise_if_held()

    def __exit__(self, *_: object) -> None:
        self._allowed = False

    def _handle(self, *_: object) -> None:
        if self._allowed or self._held:
            raise KeyboardInterrupt
        self._held = True


class Evaluator(ABC):
    width = 1  # jobs that can run at once

    def __init__(self, objective: Any) -> None:
        self.objective = objective
        self.interrupts = Interrupts()
        self._waiting: deque[Job] = deque()
        self._running: dict[Any, Job] = {}  # by the worker or the future that has it

    def __enter__(self) -> Self:
        self._installed = self.interrupts.install()
        return self

    def __exit__(self, *_: object) -> None:
        if self._installed:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def __len__(self) -> int:
        """Jobs submitted and not yet collected."""
        return len(self._waiting) + len(self._running)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def submit(self, jobs: list[Job], *, first: bool = False) -> None:
        if first:
            self._waiting.extendleft(reversed(jobs))
        else:
            self._waiting += jobs

    def cancel_waiting(self, most: float = math.inf) -> list[Job]:
        """Takes back the latest jobs that have not started. Checks stay."""
        cancelled: list[Job] = []
        while self._waiting and not self._waiting[-1].check and len(cancelled) < most:
            cancelled.append(self._waiting.pop())
        return cancelled

    @abstractmethod
    def collect(self) -> Iterator[Done]:
        """Lets jobs run for a while, and yields those that finished."""


class Inline(Evaluator):
    def collect(self) -> Iterator[Done]:
        while self._waiting:
            job = self._waiting.popleft()
            with self.interrupts:
                outcome, seconds = call(self.objective, job)
            yield job, outcome, seconds


class Parallel(Evaluator):
    """Keeps up to `width` jobs running elsewhere."""

    def submit(self, jobs: list[Job], *, first: bool = False) -> None:
        super().submit(jobs, first=first)
        while self._waiting and len(self._running) < self.width:
            self._start(self._waiting.popleft())

    def collect(self) -> Iterator[Done]:
        try:
            with self.interrupts:
                self._wait()
        finally:  # what has finished is kept, also after Ctrl-C
            yield from self._finished()

    @abstractmethod
    def _start(self, job: Job) -> None: ...

    @abstractmethod
    def _wait(self) -> None:
        """Returns when a job may have finished."""

    @abstractmethod
    def _finished(self) -> Iterator[Done]: ...
