"""What is kept of a run, and the file that keeps it: a line of JSON for each run."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from mixdice._util import files
from mixdice._util.arrays import Array
from mixdice.errors import StorageError
from mixdice.study.study import FilePath

_OPENING = b'{"method":'


class Run(msgspec.Struct, frozen=True, omit_defaults=True):
    """One method on one problem with one seed. Values are in the problem's own units.

    Attributes:
        method: The method's label.
        problem: The problem's label.
        seed: The run's seed.
        family: The problem's own name, without its size.
        dimension: The number of variables.
        directions: "min" or "max" for each objective.
        budget: The number of evaluations that the run was allowed.
        evaluations: The number that it used.
        seconds: Its CPU time, without the objective's.
        at: The evaluations that improved on the best feasible value.
        values: What they improved it to.
        front: The final front, in place of `at` and `values`, if there are several objectives.
        optimum: The problem's best value, if it is known.
        tolerance: How near the optimum counts as solved.
        instance: The seed again, if it chose the problem's instance.
        setup: The options, so that a resumed comparison does not mix two sets.
        code: A digest of the method's and the problem's code.
    """

    method: str
    problem: str
    seed: int
    family: str
    dimension: int
    directions: list[str]
    budget: int
    evaluations: int
    seconds: float
    at: list[int] = []
    values: list[float] = []
    front: list[list[float]] = []
    optimum: float | None = None
    tolerance: float | None = None
    instance: int | None = None
    setup: str = ""
    code: str = ""

    @property
    def key(self) -> tuple[str, str, int]:
        """The method, problem and seed, by which a record knows the run."""
        return self.method, self.problem, self.seed

    @property
    def signs(self) -> Array:
        """1 for each objective that is minimized, and -1 for each that is maximized.

        :meta private:
        """
        return np.where(np.array(self.directions) == "min", 1.0, -1.0)

    def thinned(self, resolution: float) -> "Run":
        """Returns the run with its improvements dated back, so that near ones merge.

        Args:
            resolution: The largest share of its evaluations by which an improvement moves.
        """
        steps = np.floor(np.log(self.at) / np.log1p(resolution))
        firsts = np.flatnonzero(np.diff(steps, prepend=-1)).tolist()
        lasts = np.flatnonzero(np.diff(steps, append=np.inf)).tolist()
        at, values = [self.at[i] for i in firsts], [self.values[i] for i in lasts]
        return msgspec.structs.replace(self, at=at, values=values)


def read(path: FilePath) -> list[Run]:
    """The runs in a file, less those whose line was cut short."""
    try:
        lines = Path(path).read_bytes().splitlines()
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
    runs = []
    for number, line in enumerate(lines, 1):
        try:
            runs.append(msgspec.json.decode(line, type=Run))
        except msgspec.DecodeError as error:
            if not _is_cut_short(line.strip(), error):
                raise StorageError(
                    f"{path} is not a record of a comparison: line {number}: {error}. "
                    "Choose another file, or mend that line."
                ) from None
    return runs


def write(path: FilePath, runs: Iterable[Run]) -> None:
    data = msgspec.json.Encoder().encode_lines(runs)
    lines = set(data.splitlines())
    files.check_output(
        Path(path), "a record of these runs", lambda x: lines >= set(x.read_bytes().splitlines())
    )
    files.replace(Path(path), data)


def append(path: FilePath, runs: Iterable[Run]) -> None:
    lines = msgspec.json.Encoder().encode_lines(runs)
    try:
        with Path(path).open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            # A line that was cut short stays a line of its own.
            file.write(lines if file.read(1) in b"\n" else b"\n" + lines)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.{files.advice(error)}") from None


def _is_cut_short(line: bytes, error: msgspec.DecodeError) -> bool:
    """A line with its end and a mistake in it is not: skipping that would hide a run."""
    ends = line.rstrip(b",").endswith(b"}") and "truncated" not in str(error)  # or inside a text
    return _OPENING.startswith(line[: len(_OPENING)]) and not ends
