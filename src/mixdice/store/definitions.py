"""Spaces and the user's values as JSON."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from mixdice.errors import InputError
from mixdice.space import Binary, Categorical, Integer, Ordinal, Real, Space, Variable
from mixdice.space.variables import Labelled, Number

_KINDS: dict[str, type] = {
    kind.__name__.lower(): kind for kind in (Real, Integer, Ordinal, Categorical, Binary)
}
_PLAIN = (type(None), bool, int, float, str)


def dump_space(space: Space) -> str:
    variables = {}
    for name, variable in space.variables.items():
        try:
            variables[name] = _dump_variable(variable)
        except InputError as error:
            raise InputError(f"Variable {name!r}: {error}") from None
    expressions = [rule for rule in space.require if isinstance(rule, str)]
    callables = len(space.require) - len(expressions)
    return json.dumps({"variables": variables, "require": expressions, "callables": callables})


def load_space(text: str) -> Space:
    """The space, less the requirements that were callables."""
    definition = json.loads(text)
    variables = {name: _load_variable(**entry) for name, entry in definition["variables"].items()}
    return Space(variables, definition["require"])


def had_callables(text: str) -> bool:
    return json.loads(text)["callables"] > 0


def dump_value(value: Any) -> Any:
    """JSON that `load_value` turns back into an equal value of the same type."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if type(value) in _PLAIN:
        return value
    if type(value) is list:
        return [dump_value(item) for item in value]
    if type(value) is tuple:
        return {"tuple": dump_value(list(value))}
    if type(value) is dict:
        return {"dict": [dump_value(list(item)) for item in value.items()]}
    raise InputError(
        f"{value!r} cannot be saved in a study file, which holds None, booleans, numbers, text, "
        "and tuples, lists and dicts of those. Use a name as the label, and look the object up."
    )


def load_value(data: Any) -> Any:
    if isinstance(data, list):
        return [load_value(item) for item in data]
    if isinstance(data, dict):
        return (
            tuple(load_value(data["tuple"])) if "tuple" in data else dict(load_value(data["dict"]))
        )
    return data


def plain(value: Any) -> Any:
    """An extra output as JSON. No result is refused over one: the rest becomes its repr."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return value if isinstance(value, _PLAIN) else repr(value)


def _dump_variable(variable: Variable) -> dict[str, Any]:
    kind = next(name for name, kind in _KINDS.items() if isinstance(variable, kind))
    entry: dict[str, Any] = {"type": kind}
    if isinstance(variable, Number):
        number = int if kind == "integer" else float
        entry |= {"low": number(variable.low), "high": number(variable.high)}
        entry |= {"log": bool(variable.log), "step": variable.step and number(variable.step)}
    elif isinstance(variable, Labelled) and kind != "binary":
        entry["labels"] = dump_value(list(variable.labels))
    if variable.size is not None:
        entry["size"] = variable.width
    if variable.when:
        entry["when"] = {parent: _dump_condition(x) for parent, x in variable.when.items()}
    return entry


def _dump_condition(values: Any) -> Any:
    return dump_value(sorted(values, key=repr) if isinstance(values, set | range) else values)


def _load_variable(type: str, labels: Any = None, when: Any = None, **options: Any) -> Variable:
    when = when and {parent: load_value(values) for parent, values in when.items()}
    return _KINDS[type](*([load_value(labels)] if labels else []), when=when, **options)
