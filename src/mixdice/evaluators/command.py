"""An external program as an objective. No shell is involved."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mixdice.errors import Abort, InputError
from mixdice.evaluators.base import NumberedObjective
from mixdice.evaluators.command_input import Placeholders
from mixdice.evaluators.command_output import OutputReader, Unreadable, last_line, tail
from mixdice.evaluators.worker import kill_tree
from mixdice.goals import Failure
from mixdice.space import Params, Space

PARAMS, STDOUT, STDERR = "params.json", "stdout.txt", "stderr.txt"


class Command(NumberedObjective):
    """Runs `arguments` in a new folder under `trials`, and reads the outputs called `names`.

    here: The folder that relative paths in `arguments` start from.
    templates: The text of each input file, with placeholders, by its name in the trial's folder.
    stdin, output: Files in the trial's folder: the program's input, and where its result is.
    patterns: A regular expression for each output. Without them the result is JSON or a number.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        space: Space,
        names: Sequence[str],
        *,
        here: Path,
        trials: Path,
        templates: Mapping[str, str] | None = None,
        stdin: str | None = None,
        output: str | None = None,
        patterns: Mapping[str, str] | None = None,
    ) -> None:
        if not arguments:
            raise InputError("command is empty. Give the program and then its arguments.")
        self.here, self.trials = here.absolute(), trials.absolute()
        self.templates = {_inside(name): text for name, text in (templates or {}).items()}
        self.stdin, self.output = _inside(stdin or PARAMS), _inside(output or STDOUT)
        if self.stdin not in {Path(PARAMS), *self.templates}:
            raise InputError(f"stdin must name one of the templates, not {stdin!r}.")
        self.reader = OutputReader(names, patterns or {}, whole_file=output is not None)
        self.placeholders = Placeholders(space, ["trial", "here", "python"])
        self.arguments = [self._anchored(argument) for argument in arguments]
        for argument in arguments:
            self.placeholders.check(argument, "command")
        for name, text in self.templates.items():
            self.placeholders.check(text, f"The template for {name}")

    def __call__(self, params: Params, trial: int) -> Any:
        params = {
            name: x.tolist() if isinstance(x, np.ndarray) else x for name, x in params.items()
        }
        values = {"trial": trial, "here": self.here, "python": sys.executable} | params
        folder = self.trials / f"{trial:05d}"
        try:
            self._prepare(folder, params, values)
            status = self._run(folder, self.placeholders.arguments(self.arguments, values))
        except OSError as error:
            raise Abort(f"Trial {trial} could not be started: {error}") from None
        if status:
            complaint = last_line(tail(folder / STDERR)) or last_line(tail(folder / STDOUT))
            return Failure(f"{_ending(status)}: {complaint:.300}" if complaint else _ending(status))
        try:
            return self.reader.read(folder / self.output)
        except Unreadable as error:
            return Failure(str(error))

    def _anchored(self, argument: str) -> str:
        """The program runs elsewhere, so what lies beside the study needs its full path."""
        path = self.here / argument
        # A bare word such as "run" may match a folder by chance.
        exists = os.path.exists if "/" in argument else os.path.isfile
        own = Path(argument) in {Path(PARAMS), self.output, *self.templates}
        return os.path.join(self.here, argument) if exists(path) and not own else argument  # noqa: PTH118

    def _prepare(self, folder: Path, params: Params, values: dict[str, Any]) -> None:
        if folder.exists():  # an interrupted attempt's output must not pass for this one's
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        (folder / PARAMS).write_bytes(msgspec.json.encode(params) + b"\n")
        for name, text in self.templates.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            filled = self.placeholders.fill(text, values)
            (folder / name).write_bytes(filled.encode(errors="surrogateescape"))

    def _run(self, folder: Path, arguments: list[str]) -> int:
        # Files, not pipes: nothing blocks on a talkative program or on a child that it leaves.
        with (
            (folder / self.stdin).open("rb") as stdin,
            (folder / STDOUT).open("wb") as stdout,
            (folder / STDERR).open("wb") as stderr,
        ):
            try:
                process = subprocess.Popen(
                    arguments, cwd=folder, stdin=stdin, stdout=stdout, stderr=stderr
                )
            except OSError as error:
                raise Abort(f"Cannot run the program {arguments[0]!r}: {error.strerror}.") from None
        try:
            return process.wait()
        except BaseException:
            kill_tree(process.pid)
            process.wait()
            raise


def _inside(name: str) -> Path:
    path = Path(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise InputError(f"{name!r} must be a file in the trial's folder, such as 'result.json'.")
    return path


def _ending(status: int) -> str:
    if status > 0:
        return f"exit status {status}"
    return f"killed by signal {-status} ({signal.strsignal(-status)})"
