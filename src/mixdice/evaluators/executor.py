"""Evaluation on the user's `concurrent.futures.Executor` or Dask client, which stays theirs."""

import multiprocessing
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from mixdice.errors import Abort, InputError, MixdiceError
from mixdice.evaluators.base import Done, Job, Parallel, call
from mixdice.evaluators.processes import Processes
from mixdice.evaluators.worker import Portable
from mixdice.trials.goals import Failure

_LOOK_SECONDS = 1.0


def on_executor(objective: Any, executor: Any, workers: int, timeout: float | None) -> Parallel:
    executor = getattr(executor, "_client", executor)  # the client behind Dask's get_executor()
    if hasattr(executor, "nthreads") and hasattr(executor, "submit"):
        return _Dask(objective, executor, workers, timeout)
    if not isinstance(executor, Executor):
        raise InputError(f"executor must be an Executor or a Dask client, not {executor!r}.")
    return _Futures(objective, executor, workers, timeout)


class _Futures(Parallel):
    def __init__(self, objective: Any, executor: Any, workers: int, timeout: float | None) -> None:
        super().__init__(objective)
        self._executor, self._timeout = executor, timeout
        # Executor has no public size; the standard library's and loky's keep it here.
        self.width = workers if workers > 1 else getattr(executor, "_max_workers", 1)
        self._done: SimpleQueue[tuple[Any, float]] = SimpleQueue()  # with when each started

    def __exit__(self, *error: object) -> None:
        for future in self._running:
            future.cancel()
        super().__exit__(*error)

    def _start(self, job: Job) -> None:
        future = self._submit(Portable(_evaluate, self.objective, job, self._timeout))
        self._running[future], started = job, monotonic()
        future.add_done_callback(lambda done: self._done.put((done, started)))

    def _submit(self, work: Portable) -> Any:
        try:
            return self._executor.submit(work)
        except BrokenExecutor as error:
            raise _broken() from error

    def _wait(self) -> None:
        with suppress(Empty):
            self._done.put(self._done.get(timeout=_LOOK_SECONDS))

    def _finished(self) -> Iterator[Done]:
        fatal: MixdiceError | None = None
        while not self._done.empty():
            future, started = self._done.get()
            job = self._running.pop(future)
            answer = (
                CancelledError() if future.cancelled() else future.exception() or future.result()
            )
            if isinstance(answer, Abort | InputError):
                fatal = answer
            elif isinstance(answer, BrokenExecutor | CancelledError):
                fatal = _broken()
            elif isinstance(answer, BaseException):
                yield job, Failure.of(answer), monotonic() - started
            else:
                yield job, answer[0], answer[1]
        if fatal is not None:
            raise fatal


class _Dask(_Futures):
    def __init__(self, objective: Any, client: Any, workers: int, timeout: float | None) -> None:
        # This executor downloads results side by side; a Dask future's callbacks take turns.
        super().__init__(objective, client.get_executor(pure=False), workers, timeout)
        self._client, self._cleanup = client, ThreadPoolExecutor(1)
        self._elastic, self._counted_at = workers == 1, -_LOOK_SECONDS
        self._count_threads()

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        self._cleanup.shutdown()

    def _count_threads(self) -> None:
        """Clusters grow and shrink, as when queued jobs start."""
        if self._elastic and monotonic() - self._counted_at >= _LOOK_SECONDS:
            self.width = max(1, sum(self._client.nthreads().values()))
            self._counted_at = monotonic()

    def _wait(self) -> None:
        self._count_threads()
        super()._wait()

    def _submit(self, work: Portable) -> Any:
        from distributed import Event

        name = f"mixdice-{uuid.uuid4().hex}"
        future = self._executor.submit(_once, name, work)
        future.add_done_callback(lambda _: self._cleanup.submit(Event(name, self._client).clear))
        return future


def _once(name: str, work: Portable) -> Any:
    """Dask runs a dead worker's task again, which would overspend and kill more workers."""
    from distributed import Event

    begun = Event(name)
    if begun.is_set():
        raise MixdiceError("the worker died")
    begun.set()
    return work()


def _evaluate(objective: Any, job: Job, timeout: float | None) -> tuple[Any, float]:
    if timeout is None:
        return call(objective, job)
    # Only a process can be stopped, and a daemon, as Dask's workers are, may not start one.
    multiprocessing.current_process().daemon = False
    with Processes(objective, 1, timeout) as evaluator:
        evaluator.submit([job])
        while True:
            for _, outcome, seconds in evaluator.collect():
                return outcome, seconds


def _broken() -> MixdiceError:
    return MixdiceError(
        "The executor has stopped working; a standard process pool does when one worker dies. "
        "Finished results are kept. With workers= in its place, a dead worker costs one trial."
    )
