"""Checks of the arguments that users give."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from mixdice.errors import InputError, nearest


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}. {nearest(value, choices)}")


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int; 1e4 counts as one."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def positive_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) > 0:
        raise InputError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)
