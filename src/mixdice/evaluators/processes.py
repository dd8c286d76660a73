"""Local worker processes. One that dies or hangs costs one trial, and is replaced.

Each has a pipe of its own: pools that share a queue break when a worker dies holding its lock,
and do not say which process ran the job, whose children must go too.
"""

import math
import multiprocessing
import os
from collections.abc import Iterator
from multiprocessing.connection import wait
from time import monotonic
from typing import Any

import cloudpickle

from mixdice.errors import Abort, InputError, MixdiceError
from mixdice.evaluators.base import Done, Job, Parallel
from mixdice.evaluators.worker import Portable, ending, kill_tree, serve
from mixdice.trials.goals import Failure

MAX_WORKERS = 1024
# A dead worker's forked children keep its pipe open, so the pipe alone does not tell.
_CHECK_SECONDS = 0.25


class _Worker:
    def __init__(self, objective: Any, threads: int) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        # Not a daemon, which could not start processes of its own.
        target = Portable(serve, objective, threads)
        self.process = multiprocessing.Process(target=target, args=(theirs,), daemon=False)
        self.process.start()
        theirs.close()
        self.ready = False
        self.started = math.inf  # when its job did; starting the process does not count

    def give(self, job: Job) -> None:
        if self.ready:
            self.started = monotonic()
            self.connection.send_bytes(cloudpickle.dumps(job))

    def kill(self) -> None:
        assert self.process.pid is not None
        kill_tree(self.process.pid)
        self.process.join()
        self.connection.close()


class Processes(Parallel):
    def __init__(self, objective: Any, workers: int, timeout: float | None) -> None:
        super().__init__(objective)
        if workers > MAX_WORKERS:
            raise InputError(f"workers is {workers}; the limit is {MAX_WORKERS}. Use an executor.")
        self.width, self._timeout = workers, timeout or math.inf
        self._idle: list[_Worker] = []

    def __exit__(self, *error: object) -> None:
        for worker in [*self._idle, *self._running]:
            worker.kill()
        super().__exit__(*error)

    def _start(self, job: Job) -> None:
        while self._idle and not self._idle[-1].process.is_alive():
            self._idle.pop().kill()
        threads = max(1, (os.cpu_count() or 1) // self.width)
        worker = self._idle.pop() if self._idle else _Worker(self.objective, threads)
        self._running[worker] = job
        worker.give(job)

    def _wait(self) -> None:
        deadline = min(worker.started for worker in self._running) + self._timeout
        self._readable(min(_CHECK_SECONDS, deadline - monotonic()))

    def _readable(self, seconds: float) -> list[Any]:
        return wait([worker.connection for worker in self._running], seconds)

    def _finished(self) -> Iterator[Done]:
        readable = self._readable(0)
        for worker, job in list(self._running.items()):
            seconds = monotonic() - worker.started
            if worker.connection in readable or not worker.process.is_alive():
                try:
                    message = _receive(worker)
                except (EOFError, OSError):
                    yield job, self._remove_dead(worker), max(seconds, 0.0)
                    continue
                if message is None:
                    worker.ready = True
                    worker.give(job)
                    continue
                del self._running[worker]
                self._idle.append(worker)
                if isinstance(message[0], Abort):
                    raise message[0]
                yield job, message[0], message[1]
            elif seconds > self._timeout:
                del self._running[worker]
                worker.kill()
                yield job, Failure(f"timeout: no result after {self._timeout:g} s"), seconds

    def _remove_dead(self, worker: _Worker) -> Failure:
        del self._running[worker]
        worker.process.join(_CHECK_SECONDS)  # for its own exit code
        worker.kill()
        code = worker.process.exitcode or 0
        if not worker.ready and code > 0:
            raise MixdiceError(
                f"A worker could not start ({ending(code)}); its own error is above. Where "
                "processes are spawned, a script must start the run under "
                "`if __name__ == '__main__':`."
            )
        return Failure(f"the worker died, {ending(code)}")


def _receive(worker: _Worker) -> Any:
    if not worker.connection.poll():
        raise EOFError
    return cloudpickle.loads(worker.connection.recv_bytes())
