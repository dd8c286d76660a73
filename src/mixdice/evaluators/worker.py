"""One worker process, and the ending of everything it started."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

import cloudpickle
import numpy as np
import psutil
from threadpoolctl import ThreadpoolController

from mixdice.errors import Abort, InputError
from mixdice.evaluators.base import call
from mixdice.trials.goals import Failure


class Portable(partial[Any]):
    """A function that can be pickled even if it is a lambda or comes from a notebook.

    Threads and forked processes never pickle it, so there it may hold anything.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return cloudpickle.loads, (cloudpickle.dumps(partial(self.func, *self.args)),)
        except Exception as error:
            raise InputError(f"The objective cannot be sent to a worker: {error}") from error


def serve(objective: Any, threads: int, connection: Connection) -> None:
    """Says that it is ready, then answers jobs until it is killed."""
    if hasattr(os, "setsid"):
        os.setsid()  # its group then holds its descendants, even those that lose their parent
    threading.Thread(target=_die_with_parent, daemon=True).start()
    # A signal ends it without a traceback, and its exit code tells the run what happened.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    np.random.seed()  # noqa: NPY002 - forked workers would all draw the same noise
    for library in ThreadpoolController().lib_controllers:
        library.set_num_threads(min(threads, library.get_num_threads() or threads))
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    connection.send(None)
    with suppress(EOFError):
        while True:
            connection.send_bytes(_answer(objective, cloudpickle.loads(connection.recv_bytes())))
    kill_tree(os.getpid())


def kill_tree(pid: int) -> None:
    """Kills a worker and its descendants. The worker itself may call it."""
    family = []
    with suppress(psutil.Error):
        worker = psutil.Process(pid)
        family = [*worker.children(recursive=True), worker]
    for process in family:
        if process.pid != os.getpid():
            with suppress(psutil.Error):
                process.kill()
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    if pid == os.getpid():
        os._exit(1)


def ending(status: int) -> str:
    """How a process ended, in words."""
    if status >= 0:
        return f"exit status {status}"
    return f"killed by signal {-status} ({signal.strsignal(-status)})"


def _answer(objective: Any, job: Any) -> bytes:
    try:
        outcome, seconds = call(objective, job)
    except Abort as abort:
        outcome, seconds = abort, 0.0
    # The worker is killed, never left to exit, so what the objective printed must go out now.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    try:
        return cloudpickle.dumps((outcome, seconds))
    except Exception as error:
        return cloudpickle.dumps((Failure(f"the result cannot leave its worker: {error}"), seconds))


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    # Processes forked later hold the sentinel open too, so a new parent is the surer sign.
    started_by = os.getppid()
    while not wait([parent.sentinel], 0.2) and os.getppid() == started_by:
        pass
    kill_tree(os.getpid())
