"""Labels, options and the states of methods as JSON, each with its exact type."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from mixdice import methods
from mixdice._util.arrays import Array
from mixdice.engine.method import Method
from mixdice.engine.task import State
from mixdice.errors import InputError

# What decoding raises for a snapshot that is damaged, or from other code.
UNREADABLE = (AttributeError, ImportError, KeyError, TypeError, ValueError)
_PLAIN = frozenset({type(None), bool, int, float, str})


def encode(value: Any, keep_array: Callable[[Array], Any] | None = None) -> Any:
    """JSON that `decode` turns back. Without `keep_array`, numpy's values become Python's."""
    if keep_array is None and isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if type(value) in _PLAIN:
        return value
    if keep_array and isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return keep_array(value)
    if isinstance(value, np.generic):
        return {"scalar": value.dtype.str, "value": value.item()}
    if type(value) is list:
        return [item if type(item) in _PLAIN else encode(item, keep_array) for item in value]
    if type(value) is tuple:
        return {"tuple": encode(list(value), keep_array)}
    if type(value) is dict:
        return {"dict": [encode(list(item), keep_array) for item in value.items()]}
    if isinstance(value, State):
        fields = {name: encode(getattr(value, name), keep_array) for name in _field_names(value)}
        # Our methods go by their public names, which stay when their modules move.
        if isinstance(value, Method) and type(value).__module__.startswith("mixdice."):
            return {"method": type(value).__name__, "options": fields}
        return {"state": f"{type(value).__module__}.{type(value).__qualname__}", "fields": fields}
    raise InputError(
        f"{value!r:.200} cannot be saved in a study file. It holds None, booleans, numbers, text, "
        "a method's numeric arrays and State dataclasses, and tuples, lists and dicts of those. "
        "For a label, use a name and look the object up."
    )


def decode(data: Any, fetch_array: Any = None) -> Any:
    match data:
        case list():
            return [decode(item, fetch_array) for item in data]
        case {"array": _}:
            return fetch_array(data)
        case {"scalar": dtype, "value": value}:
            return np.dtype(dtype).type(value)
        case {"tuple": items}:
            return tuple(decode(items, fetch_array))
        case {"dict": items}:
            return dict(decode(items, fetch_array))
        case {"method": name, "options": options}:
            kind = getattr(methods, name)
            if not issubclass(kind, Method):
                raise TypeError(f"{name} is not a method.")
            return kind(**{key: decode(value, fetch_array) for key, value in options.items()})
        case {"state": name, "fields": fields}:
            # A file can name only classes declared as states, and import only our methods.
            if name.startswith("mixdice.methods."):
                import_module(name.rpartition(".")[0])
            state: Any = object.__new__(State.kinds[name])
            for field, value in fields.items():
                object.__setattr__(state, field, decode(value, fetch_array))
            if _field_names(state) != list(fields):
                raise ValueError(f"The fields of {name} have changed.")
            return state
    return data


def _field_names(state: Any) -> list[str]:
    if dataclasses.is_dataclass(state):
        return [field.name for field in dataclasses.fields(state)]
    return list(vars(state))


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
    return value if isinstance(value, tuple(_PLAIN)) else repr(value)
