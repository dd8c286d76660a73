"""One BLAS thread while a method works, and the user's own setting while the objective does.

Small matrices are slower on many threads, and sums would round differently on each machine.
"""

import sys
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class OneThread:
    """Like `threadpool_limits(1)`, which costs too much to enter for every proposal."""

    def __enter__(self) -> None:
        # scipy brings a BLAS of its own, and is imported only on use.
        libraries = _threaded_libraries("scipy.linalg" in sys.modules)
        self._before = [(library, library.get_num_threads()) for library in libraries]
        for library in libraries:
            library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        for library, threads in self._before:
            library.set_num_threads(threads)


@cache
def _threaded_libraries(with_scipy: bool) -> list[Any]:
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in libraries if library.get_num_threads() != 1]
