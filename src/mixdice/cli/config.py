"""study.toml, checked key by key."""

import dataclasses
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from mixdice._util import files
from mixdice._util.arguments import check_choice
from mixdice.engine.method import Method
from mixdice.errors import InputError, located, nearest
from mixdice.methods import as_method
from mixdice.space import Space, Variable
from mixdice.trials.goals import Bounds, Goals

MAX_MEGABYTES = 10

_Number = int | float
_Table = dict[str, Any]
_Types = Mapping[str, Any]

# Keywords of `Study`, further keywords of `optimize`, and what describes the objective.
_STUDY: _Types = {
    "budget": _Number,
    "seed": int,
    "batch": int,
    "noisy": bool,
    "repeats": bool,
    "version": str | _Number,
}
_RUN: _Types = {
    "workers": int,
    "timeout": _Number,
    "max_time": _Number,
    "target": _Number,
    "vectorized": bool,
}
_PROGRAM: _Types = {
    "command": list[str | _Number],
    "templates": dict[str, str],
    "stdin": str,
    "output": str,
    "patterns": dict[str, str],
}
_KEYS: _Types = {
    **_STUDY,
    **_RUN,
    **_PROGRAM,
    "function": str,
    "variables": _Table,
    "require": list[str] | str,
    "objectives": _Table,
    "constraints": _Table,
    "method": str | _Table,
    "initial": list[_Table] | str,
    "storage": str,
    "executor": str,
}

_TYPE_WORDS = {"str": "text", "int": "whole number", "float": "number", "object": "table"}


@dataclass(frozen=True)
class Config:
    path: Path
    space: Space
    goals: Goals
    study_options: dict[str, Any]  # keywords of both `Study` and `optimize`
    run_options: dict[str, Any]  # keywords of `optimize` alone
    program: dict[str, Any]
    function: str | None
    executor: str | None
    storage: Path
    first_points: list[dict[str, Any]] | None
    earlier_sheet: Path | None


def load(path: Path) -> Config:
    if path.suffix.lower() in (".db", ".csv", ".tsv", ".xlsx"):
        raise InputError(f"Expected a study.toml, which describes the variables, not {path}.")
    data = files.read_bytes(path, MAX_MEGABYTES)
    with located(path):
        return _config(path, _checked(_parse(data), _KEYS, "", ["variables"]))


def beside(path: Path, name: str) -> Path:
    """What a path in the file means."""
    return path.parent / Path(name).expanduser()


def _parse(data: bytes) -> _Table:
    try:
        text = data.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text, which a TOML file must be.") from None
    except RecursionError:
        raise InputError("its lists or tables are nested too deeply.") from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1].strip(" \t\r")
        raise InputError(f"it is not valid TOML. {error}: {line!r:.200}") from None


def _config(path: Path, table: _Table) -> Config:
    _refuse_misplaced(table)
    variables = {name: _variable(name, entry) for name, entry in table["variables"].items()}
    constraints = {name: _bounds(name, x) for name, x in table.get("constraints", {}).items()}
    goals = Goals(_objectives(table.get("objectives", {"value": "min"})), constraints)
    study_options = _pick(table, _STUDY) | {
        "objectives": goals.objectives,
        "constraints": constraints,
        "method": _method(table.get("method", "auto")),
    }
    initial = table.get("initial")
    return Config(
        path=path,
        space=Space(variables, table.get("require")),
        goals=goals,
        study_options=study_options,
        run_options=_pick(table, _RUN),
        program=_pick(table, _PROGRAM),
        function=table.get("function"),
        executor=table.get("executor"),
        storage=beside(path, table.get("storage", f"{path.stem}.db")),
        first_points=None if isinstance(initial, str) else initial,
        earlier_sheet=beside(path, initial) if isinstance(initial, str) else None,
    )


def _refuse_misplaced(table: _Table) -> None:
    """A line added at the end of the file belongs, in TOML, to the last table."""
    for section in ("variables", "constraints", "objectives"):
        for key, value in table.get(section, {}).items():
            is_direction = section == "objectives" and str(value).lower()[:3] in ("min", "max")
            if key in _KEYS and not isinstance(value, dict) and not is_direction:
                raise InputError(f"{key} is under [{section}]. Move it above the first [table].")


def _variable(name: str, entry: Any) -> Variable:
    where = f"variables.{name}."
    if not isinstance(entry, dict):
        raise InputError(f'write {where[:-1]} as in {{ type = "real", low = 0, high = 1 }}.')
    kinds, shared = Variable.kinds, {"type": str, "size": int, "when": _Table}
    any_kind = {key: x for kind in kinds.values() for key, x in kind.config_keys.items()}
    word = _checked(entry, shared | any_kind, where, ["type"])["type"].lower()
    check_choice(f"{where}type", word, list(kinds))
    kind = kinds[word]
    required = [x.name for x in dataclasses.fields(kind) if x.default is dataclasses.MISSING]
    _checked(entry, {**kind.config_keys, **shared}, where, required)
    return kind(**{key: value for key, value in entry.items() if key != "type"})


def _objectives(entries: _Table) -> _Table:
    if not entries:
        raise InputError('[objectives] is empty. Add a line such as mass = "min".')
    for name, direction in entries.items():
        with located(f"objectives.{name}"):
            Goals({name: direction})
    return entries


def _bounds(name: str, entry: Any) -> Bounds:
    if not isinstance(entry, dict) or not entry:
        raise InputError(f"write constraints.{name} as in {{ max = 250 }} or {{ min = 0 }}.")
    _checked(entry, {"min": _Number, "max": _Number}, f"constraints.{name}.")
    return entry.get("min"), entry.get("max")


def _method(entry: str | _Table) -> Method[Any]:
    options = {"name": entry} if isinstance(entry, str) else dict(entry)
    method: Any = as_method(options.pop("name", "auto"))
    keys = dict.fromkeys(["name", *(field.name for field in dataclasses.fields(method))], Any)
    return dataclasses.replace(method, **_checked(options, keys, "method."))


def _checked(table: _Table, types: _Types, where: str, required: Iterable[str] = ()) -> _Table:
    for key, value in table.items():
        if key not in types:
            raise InputError(f"there is no key {where + key!r}. {nearest(key, types)}")
        try:
            msgspec.convert(value, types[key])
        except msgspec.ValidationError as error:
            expected = (
                str(error).partition(", got")[0].replace("`", "").replace("int | float", "float")
            )
            words = re.sub(r"\w+", lambda word: _TYPE_WORDS.get(word[0], word[0]), expected)
            hint = " Write each argument in quotes, in a [list]." if key == "command" else ""
            raise InputError(
                f"{where}{key} cannot be {value!r:.200}. {words.replace('|', 'or')}.{hint}"
            ) from None
    for key in required:
        if key not in table:
            raise InputError(f"the key {where + key!r} is missing.")
    return table


def _pick(table: _Table, keys: Iterable[str]) -> _Table:
    return {key: table[key] for key in keys if key in table}
