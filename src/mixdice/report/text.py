"""Users' names and values as short text."""

from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.space import Space, Variable


def show(value: Any, digits: int = 6) -> str:
    if isinstance(value, np.ndarray):
        return ", ".join(show(element, digits) for element in value.tolist())
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def shorten(text: str, most: int) -> str:
    """Cuts out the middle: names often differ only at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[most // 2 + 1 - most :]}"


def label(value: Any, most: int = 28) -> str:
    """One short line that matplotlib draws as it is, and never reads as mathematics."""
    line = "".join(x if x.isprintable() else " " for x in shorten(show(value), most))
    return line.replace("$", r"\$")


def variable_of(space: Space, column: int) -> Variable:
    name = next(name for name, columns in space.columns.items() if column < columns.stop)
    return space.variables[name]


def values_of(space: Space, column: int, points: Array) -> Array:
    """The user's values for some entries of one column."""
    return variable_of(space, column).decode(points[:, None])[:, 0]
