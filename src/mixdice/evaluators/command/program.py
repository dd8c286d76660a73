"""An external program as an objective. No shell is involved."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mixdice.errors import Abort, InputError
from mixdice.evaluators.base import Job, NumberedObjective
from mixdice.evaluators.command.output import OutputReader, Unreadable, tail
from mixdice.evaluators.command.placeholders import Placeholders
from mixdice.evaluators.worker import ending, kill_tree
from mixdice.space import Params, Space
from mixdice.trials.goals import Failure, Observation
from mixdice.trials.reasons import FOLDER_NOTE

PARAMS, STDOUT, STDERR = "params.json", "stdout.txt", "stderr.txt"
_WRITES_TO = re.compile(r"-o|--?out(put)?([-_]?file)?")  # an option before the name of an output
_SHOWN_LINES, _SHOWN_CHARACTERS = 5, 200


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
        self._definition = {
            "command": list(arguments),
            "program": None if (here / arguments[0]).exists() else shutil.which(arguments[0]),
            "templates": dict(templates or {}),
            "patterns": dict(patterns or {}),
            "streams": [f"<{stdin}", f">{output}"],
        }
        self.arguments = list(map(self._anchored, arguments, ["", *arguments]))
        for argument in arguments:
            self.placeholders.check(argument, "command")
        for name, text in self.templates.items():
            self.placeholders.check(text, f"The template for {name}")

    @property
    def definition(self) -> Any:
        return self._definition

    def __call__(self, params: Params, trial: int, check: int = 0) -> Any:
        params = {
            name: x.tolist() if isinstance(x, np.ndarray) else x for name, x in params.items()
        }
        values = {"trial": trial, "here": self.here, "python": sys.executable} | params
        folder = self._folder(trial, check)
        try:
            self._prepare(folder, params, values)
            status = self._run(folder, self.placeholders.arguments(self.arguments, values))
        except OSError as error:
            raise Abort(f"Trial {trial} could not be started: {error}") from None
        if status:
            complaint = _last_lines(folder / STDERR) or _last_lines(folder / STDOUT)
            return self._failure(folder, ending(status), complaint)
        try:
            return self.reader.read(folder / self.output)
        except Unreadable as error:
            return self._failure(folder, str(error), _last_lines(folder / STDERR))

    def adopt(self, job: Job, trial: int, reading: Observation) -> Observation:
        old, new = self._folder(job.rows[0], job.check), self._folder(trial, 0)
        with suppress(OSError):  # no result is lost over its folder's name
            _clear(new, (old / PARAMS).read_bytes())
            old.rename(new)
        return reading._replace(error=reading.error and reading.error.replace(old.name, new.name))

    def _folder(self, trial: int, check: int) -> Path:
        return self.trials / (f"{trial:05d}-check{check}" if check else f"{trial:05d}")

    def _failure(self, folder: Path, what: str, complaint: str) -> Failure:
        place = folder.relative_to(self.trials.parent)  # still right after the study is moved
        return Failure(f"{what}{': ' * bool(complaint)}{complaint}\n{FOLDER_NOTE}{place}")

    def _anchored(self, argument: str, before: str) -> str:
        """The program runs elsewhere, so what lies beside the study needs its full path."""
        path = self.here / argument
        # A bare word such as "run" may match a folder by chance.
        exists = os.path.exists if "/" in argument else os.path.isfile
        own = Path(argument) in {Path(PARAMS), self.output, *self.templates}
        own |= bool(_WRITES_TO.fullmatch(before)) and len(Path(argument).parts) == 1
        return os.path.join(self.here, argument) if exists(path) and not own else argument  # noqa: PTH118

    def _prepare(self, folder: Path, params: Params, values: dict[str, Any]) -> None:
        settings = msgspec.json.encode(params) + b"\n"
        _clear(folder, settings)
        folder.mkdir(parents=True)
        (folder / PARAMS).write_bytes(settings)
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


def set_aside(folder: Path) -> Path:
    names = (folder.with_name(f"{folder.name}-old{number}") for number in count(1))
    return folder.rename(next(name for name in names if not name.exists()))


def _clear(folder: Path, settings: bytes) -> None:
    """An earlier attempt's output must not pass for the next one's. Another trial's is kept."""
    if (folder / PARAMS).is_file() and (folder / PARAMS).read_bytes() == settings:
        shutil.rmtree(folder)
    elif folder.exists():
        set_aside(folder)


def _inside(name: str) -> Path:
    path = Path(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise InputError(f"{name!r} must be a file in the trial's folder, such as 'result.json'.")
    return path


def _last_lines(path: Path) -> str:
    """The real error is often followed by a harmless note."""
    lines = [line.strip() for line in tail(path).rstrip()[-20_000:].splitlines() if line.strip()]
    return "\n".join(line[:_SHOWN_CHARACTERS] for line in lines[-_SHOWN_LINES:])
