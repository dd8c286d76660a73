"""What can be seen of an objective without calling it: its code, its data and its files.

A fingerprint has a digest for each part, by name. It only decides whether results are checked, so
a part that changes for no reason costs a few evaluations and nothing else.
"""

import dis
import os
import re
import site
import sys
import sysconfig
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache, partial
from itertools import islice
from numbers import Number
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from mixdice.evaluators.base import Recipe
from mixdice.study.checks import named_files
from mixdice.study.checks.named_files import digest

Parts = dict[str, str]
_Children = Iterable[tuple[str, Any]]

FILE = "file "  # starts the name of a file's part
_MOST_PARTS, _MOST_FILES, _MOST_FOLDERS = 5000, 200, 10
_MOST_ITEMS = 50  # of a container whose items are parts of their own
_MOST_OBJECTS = 10  # of a larger container, that are taken apart all the same
_MOST_ELEMENTS = 4_000_000  # of a larger array or list, an even choice counts
_PLAIN = (type(None), Number, np.generic, str, bytes, bytearray, range)
# A digest would let the reader of a study file test guesses of a secret. And of the user's script,
# only what the objective reaches counts.
_IGNORED = re.compile(r"(passw(or)?d|secret|token|_key|credentials?|__file__)\W*$", re.IGNORECASE)


class Fingerprint:
    """The objective as it is now. Files are named by their paths from the study file."""

    def __init__(self, objective: Any, study_file: Path) -> None:
        self.parts: Parts = {}
        self.files: dict[str, tuple[Path, Any]] = {}  # each file's path and stamp, by its part
        self._study_file, self._folders = study_file, [Path.cwd()]
        self._mutable: set[str] = set()
        self._texts: list[str] = []
        self._seen: dict[int, Any] = {}
        if isinstance(objective, Recipe):
            self._folders.append(objective.here)
            objective = objective.definition
        self._package = str(getattr(objective, "__module__", "")).partition(".")[0]
        queue = deque([("objective", objective)])
        while queue and len(self.parts) < _MOST_PARTS:
            with suppress(Exception):  # any object at all may be within the objective's reach
                queue += self._look_at(*queue.popleft())
        # A path is often put together from a folder and a name that stand far apart.
        texts = dict.fromkeys(self._texts)
        named = (base / x[:500] for x in texts for base in self._folders)
        self._folders = [*dict.fromkeys([*self._folders, *filter(os.path.isdir, named)])]
        for text in texts:
            with suppress(OSError, ValueError):
                self._add_files(named_files.named_in_text(text, self._folders[:_MOST_FOLDERS]))

    def of_constants(self) -> str:
        """One digest of the code, and of the values that are in no list, dict or set."""
        names = [x for x in self.parts if x not in self._mutable and "[" not in x]
        return digest(repr([self.parts[name] for name in names if not name.startswith(FILE)]))

    def differences(self, earlier: Parts) -> list[str]:
        """The names of the earlier parts that are different now."""
        return [name for name, was in earlier.items() if self.parts.get(name) != was]

    def _look_at(self, name: str, value: Any) -> _Children:
        """Adds the part for a value, and returns the values within it."""
        if isinstance(value, str | PurePath):
            if not _IGNORED.search(name):
                self.parts[name] = digest(str(value))
                self._texts.append(str(value))
            return ()
        if isinstance(value, _PLAIN):
            self.parts[name] = digest(repr(value))
            return ()
        if id(value) in self._seen:
            return ()
        self._seen[id(value)] = value
        summary, children = self._take_apart(name, value)
        self.parts[name] = digest(summary)
        return children

    def _take_apart(self, name: str, value: Any) -> tuple[Any, _Children]:
        if isinstance(value, FunctionType) and self._is_users(value):
            return self._function(name, value)
        if isinstance(value, partial):
            return "partial", _under(name, value.keywords | {"": value.func, "*": value.args})
        if isinstance(value, MethodType):
            return "method", _under(name, {"": value.__func__, "self": value.__self__})
        if isinstance(value, tuple) and len(value) <= _MOST_ITEMS:
            return str(len(value)), _under(name, {str(at): x for at, x in enumerate(value)})
        if isinstance(value, Mapping | list | tuple | set | frozenset | deque):
            self._mutable.add(name)
            return _container(name, value)
        if type(value).__module__.startswith("pandas") and hasattr(value, "to_numpy"):
            value = value.to_numpy()
        if isinstance(value, np.ndarray):
            chosen = value.flat[:: 1 + value.size // _MOST_ELEMENTS]
            # Records have gaps between their fields, which may hold anything.
            return repr(chosen.tolist()) if value.dtype.kind in "OV" else chosen.tobytes(), ()
        return self._object(name, value)

    def _function(self, name: str, function: FunctionType) -> tuple[str, _Children]:
        steps = list(_instructions(function.__code__))
        names = dict.fromkeys(x for _, x in steps if isinstance(x, str))
        reached = {"defaults": function.__defaults__, "keywords": function.__kwdefaults__}
        for variable, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):  # not assigned yet
                reached[variable] = cell.cell_contents
        children = list(_under(name, reached | vars(function)))
        beside = Path(function.__code__.co_filename).absolute().parent
        if "__file__" in names and beside not in self._folders:
            self._folders.append(beside)
        for operation, argument in steps:
            if operation == "LOAD_CONST" and isinstance(argument, str):
                self._texts.append(argument)
            elif operation == "IMPORT_NAME":
                self._add_files(named_files.modules_named(argument, [beside]))
            elif operation in ("LOAD_GLOBAL", "LOAD_NAME") and argument in function.__globals__:
                children.append(
                    (f"{function.__module__}.{argument}", function.__globals__[argument])
                )
        # Of a module, only what the function may take from it counts.
        modules: set[ModuleType] = set()
        for _, module in children:
            if isinstance(module, ModuleType) and module not in modules and self._is_users(module):
                modules.add(module)
                used = {key: vars(module)[key] for key in names if key in vars(module)}
                children += _under(module.__name__, used)
        return repr(steps), children

    def _object(self, name: str, value: Any) -> tuple[str, _Children]:
        kind = value if isinstance(value, type | FunctionType | np.ufunc) else type(value)
        held = {} if isinstance(value, ModuleType) else dict(getattr(value, "__dict__", {}))
        if isinstance(value, type):
            held = {
                f"{each.__name__}.{key}": getattr(x, "fget", None) or getattr(x, "__func__", x)
                for each in filter(self._is_users, value.__mro__)
                for key, x in vars(each).items()
                if not key.startswith("__") or isinstance(x, FunctionType)
            }
        elif is_dataclass(value) or self._is_users(type(value)):
            slots = getattr(value, "__slots__", ())
            held |= {key: getattr(value, key, None) for key in slots} | {"class": type(value)}
        elif hasattr(kind, "predict") or hasattr(kind, "fit") or "interpolate" in kind.__module__:
            held = {"state": value.__getstate__()}  # a model: its steps, and what it has learned
        elif not isinstance(value, Namespace | SimpleNamespace):
            # A library's object has settings and data, and workings of its own.
            held = {
                key: x
                for key, x in held.items()
                if isinstance(x, np.ndarray | FunctionType)
                or (isinstance(x, _PLAIN) and not key.startswith("_"))
            }
        return getattr(value, "__name__", kind.__name__), _under(name, held)

    def _is_users(self, thing: FunctionType | ModuleType | type) -> bool:
        """Whether it is code that the user may edit, and not a library's."""
        module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__ or ""
        package = module.partition(".")[0]
        if isinstance(thing, FunctionType):
            file = thing.__code__.co_filename
        elif package in sys.stdlib_module_names:
            return False
        else:
            file = getattr(sys.modules.get(module), "__file__", None) or ""
        is_own = package == self._package and package not in sys.stdlib_module_names
        return is_own or not file.startswith(_library_folders())

    def _add_files(self, paths: Iterable[Path]) -> None:
        queue = deque(paths)
        while queue and len(self.files) < _MOST_FILES:
            path = queue.popleft().resolve()
            # The study's own files change with every run.
            is_ours = path in (self._study_file, self._study_file.with_suffix(".toml"))
            if (name := FILE + self._short(path)) not in self.files and not is_ours:
                self.files[name] = path, named_files.stamp(path)
                self.parts[name] = named_files.file_digest(path)
                queue += named_files.named_in_file(path, self._folders)

    def _short(self, path: Path) -> str:
        folder = self._study_file.parent
        return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def changed_files(parts: Parts, study_file: Path) -> list[str]:
    paths = {x: study_file.parent / x.removeprefix(FILE) for x in parts if x.startswith(FILE)}
    return [name for name, path in paths.items() if named_files.file_digest(path) != parts[name]]


def _under(name: str, children: Mapping[str, Any]) -> _Children:
    return [(f"{name}.{key}", child) for key, child in children.items()]


def _container(name: str, value: Any) -> tuple[str, _Children]:
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)  # the order of text in a set differs between processes
    items = value.items() if isinstance(value, Mapping) else enumerate(value)
    if len(value) > _MOST_ITEMS:
        objects = (
            (f"{name}[{at}]", x) for at, (_, x) in enumerate(items) if hasattr(x, "__dict__")
        )
        return repr(_plain_contents(value, 3)), list(islice(objects, _MOST_OBJECTS))
    children = [(f"{name}[{_plain_contents(key, 1)!r:.60}]", item) for key, item in items]
    return repr([key for key, _ in children]), children


def _plain_contents(value: Any, depth: int) -> Any:
    """The numbers and text in a large container."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, np.ndarray) and value.dtype != object:
        return digest(value.flat[:: 1 + value.size // 1000].tobytes())
    if not depth or not isinstance(value, Mapping | list | tuple | deque):
        return type(value).__name__
    items = value.items() if isinstance(value, Mapping) else value
    step = 1 + len(value) // 100_000
    return [_plain_contents(item, depth - 1) for item in islice(items, 0, None, step)]


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """The steps of some code and of the functions inside it, whatever lines they are on."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        elif isinstance(step.argval, frozenset):
            yield step.opname, sorted(map(repr, step.argval))
        else:
            yield step.opname, step.arg if "FAST" in step.opname else step.argval


@cache
def _library_folders() -> tuple[str, ...]:
    standard = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    ours = str(Path(__file__).parents[2])
    folders = (*standard, *site.getsitepackages(), site.getusersitepackages(), ours)
    return (*(folder + os.sep for folder in folders), "<frozen ")
