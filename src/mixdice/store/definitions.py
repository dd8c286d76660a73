"""Spaces and the user's values as JSON."""

import json
from typing import Any

from mixdice.errors import InputError
from mixdice.space import Space, Variable
from mixdice.store.serialization import decode, encode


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


def _dump_variable(variable: Variable) -> dict[str, Any]:
    entry = {"type": variable.kind} | {key: encode(x) for key, x in variable.to_json().items()}
    if variable.size is not None:
        entry["size"] = variable.width
    if variable.when:
        entry["when"] = {parent: _dump_condition(x) for parent, x in variable.when.items()}
    return entry


def _dump_condition(values: Any) -> Any:
    return encode(sorted(values, key=repr) if isinstance(values, set | range) else values)


def _load_variable(type: str, when: Any = None, **options: Any) -> Variable:
    when = when and {parent: decode(values) for parent, values in when.items()}
    options = {key: decode(x) for key, x in options.items()}
    return Variable.kinds[type].from_json(when=when, **options)
