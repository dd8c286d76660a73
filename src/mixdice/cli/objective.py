"""The objective that a study.toml names: a Python function or a program."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from mixdice._util import files
from mixdice.cli.config import Config, beside
from mixdice.errors import InputError, located, nearest
from mixdice.evaluators.base import Recipe
from mixdice.evaluators.command.program import Command, set_aside
from mixdice.study.checks.fingerprint import FILE, Fingerprint, changed_files

MAX_TEMPLATE_MEGABYTES = 100


@dataclass(frozen=True)
class Function(Recipe):
    """Travels to workers by name, so whatever its module holds need not be picklable."""

    here: Path
    reference: str

    def __call__(self, *arguments: Any) -> Any:
        return _find(self.here, self.reference)(*arguments)

    @property
    def definition(self) -> Any:
        """The function, and all that its file does when it loads."""
        return _find(self.here, self.reference), self.reference.rpartition(":")[0]


def edited_parts(config: Config, saved: dict[str, str]) -> list[str]:
    """What differs from a saved fingerprint, as far as that shows without running any code."""
    study_file = config.storage.resolve()
    try:
        differences = Fingerprint(_command(config), study_file).differences(saved)
    except (InputError, OSError):  # it is a function, or cannot be run at all
        differences = changed_files(saved, study_file)
    return [x.removeprefix(FILE) if x.startswith(FILE) else "The command" for x in differences]


def build(config: Config) -> Callable[..., Any]:
    with located(config.path):
        if config.function is None:
            return _command(config)
        if config.program:
            raise InputError(f"{next(iter(config.program))} cannot be used with function.")
        folder = config.path.parent.absolute()
        _find(folder, config.function)
        return Function(folder, config.function)


def trials_folder(config: Config) -> Path:
    return config.storage.with_name(config.storage.name.removesuffix(".db") + ".trials")


def set_old_folders_aside(config: Config) -> Path | None:
    """Renames the trials' folders of a study file that is gone, and returns their new place."""
    folder = trials_folder(config)
    if folder.is_dir() and any(folder.iterdir()) and not config.storage.exists():
        return set_aside(folder)
    return None


def _command(config: Config) -> Command:
    options, here = dict(config.program), config.path.parent
    if "command" not in options:
        raise InputError('say what to run: command = ["./simulate"] or function = "model.py:cost".')
    if config.run_options.get("vectorized"):
        raise InputError("vectorized needs a function, not a command.")
    # Whatever a template's encoding, its bytes reach the input file as they are.
    options["templates"] = {
        name: files.read_bytes(beside(config.path, source), MAX_TEMPLATE_MEGABYTES).decode(
            errors="surrogateescape"
        )
        for name, source in options.get("templates", {}).items()
    }
    arguments = list(map(str, options.pop("command")))
    trials = trials_folder(config)
    return Command(arguments, config.space, config.goals.names, here=here, trials=trials, **options)


@cache
def _find(folder: Path, reference: str) -> Callable[..., Any]:
    source, _, name = reference.rpartition(":")
    if not source or not name:
        raise InputError(f'write function as in "model.py:cost", not {reference!r}.')
    module = _import_file(folder / source) if source.endswith(".py") else _import(folder, source)
    function = getattr(module, name, None)
    if not callable(function):
        functions = [key for key, value in vars(module).items() if callable(value)]
        hint = nearest(name, functions) if functions else ""
        raise InputError(f"{source} has no function {name!r}. {hint}")
    return function


def _import(folder: Path, name: str) -> ModuleType:
    sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"cannot import {name}: {error}.") from None


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"there is no file {path}.")
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(spec.name, module)
    spec.loader.exec_module(module)
    return module
