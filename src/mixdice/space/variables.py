"""The five kinds of variable. A `Space` checks them, because only it knows their names."""

import math
import numbers
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from mixdice.errors import InputError, nearest, positive_number, whole_number

# Points are rows of doubles, whose halves are exact up to here.
MAX_LEVELS = 2**52
MAX_LABELS = 100_000


@dataclass(frozen=True, kw_only=True)
class Variable:
    """`size` makes it an array; with `when` it exists only while others have the given values."""

    size: int | None = None
    when: Mapping[str, Any] | None = None

    @property
    def width(self) -> int:
        return 1 if self.size is None else int(self.size)

    @property
    def count(self) -> int:
        """How many values one element can take; 0 for a continuum."""
        raise NotImplementedError

    def check(self) -> None:
        if self.size is not None:
            whole_number("size", self.size)
        if self.when is not None and not isinstance(self.when, Mapping):
            raise InputError(f"when must map variable names to their values, not {self.when!r}.")


@dataclass(frozen=True)
class Number(Variable):
    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    step: float | None = None

    def __post_init__(self) -> None:
        # Bounds taken from data may be float32 or int8, whose arithmetic overflows.
        for name in ("low", "high", "step"):
            if isinstance(number := getattr(self, name), np.generic):
                object.__setattr__(self, name, number.item())

    @property
    def spacing(self) -> float:
        """The distance between levels; 0 for a continuum."""
        return float(self.step or self.low == self.high)

    @cached_property
    def count(self) -> int:
        if not self.spacing:
            return 0
        steps = (_decimal(self.high) - _decimal(self.low)) / _decimal(self.spacing)
        return int(steps + Decimal("1e-9")) + 1

    @cached_property
    def decimal_scale(self) -> float:
        """The power of ten that makes every level whole, or 0 if doubles cannot hold that."""
        exponents = (_decimal(x).normalize().as_tuple().exponent for x in (self.low, self.spacing))
        places = max(0, -min(map(int, exponents)))
        exact = places <= 22 and max(abs(self.low), abs(self.high)) * 10.0**places <= MAX_LEVELS
        return 10.0**places if exact else 0.0

    def check(self) -> None:
        super().check()
        for name, bound in (("low", self.low), ("high", self.high)):
            if not isinstance(bound, numbers.Real) or not abs(bound) <= 1e300:
                raise InputError(f"{name} must be a finite number (up to 1e300), not {bound!r}.")
        if self.low > self.high:
            raise InputError(f"low ({self.low}) is above high ({self.high}).")
        if self.log and self.low <= 0:
            raise InputError(f"a log scale needs low above 0, not {self.low}.")
        if self.step is not None and math.isinf(positive_number("step", self.step)):
            raise InputError("step must be finite.")
        if self.count > MAX_LEVELS:
            raise InputError("it has more than 2^52 levels. Use a Real without a step.")


@dataclass(frozen=True)
class Real(Number):
    """A float from `low` to `high`; with `step`, only low, low + step and so on."""


@dataclass(frozen=True)
class Integer(Number):
    """An int from `low` to `high`, both included."""

    @property
    def spacing(self) -> float:
        return float(self.step or 1)

    def check(self) -> None:
        super().check()
        for name, number in (("low", self.low), ("high", self.high), ("step", self.spacing)):
            if number != int(number) or abs(number) > MAX_LEVELS:
                raise InputError(f"{name} must be a whole number within ±2^52, not {number!r}.")


@dataclass(frozen=True)
class Labelled(Variable):
    @property
    def given(self) -> Any:
        raise NotImplementedError

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        given = self.given.tolist() if isinstance(self.given, np.ndarray) else self.given
        return tuple(islice(given, MAX_LABELS + 1))  # enough to refuse an endless one

    @property
    def count(self) -> int:
        return len(self.labels)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label_key(label): position for position, label in enumerate(self.labels)}

    def find(self, value: Any) -> int:
        """The position of a label, or -1. Unless 2.0 is a label itself, it finds 2."""
        position = self._positions.get(label_key(value))
        if position is not None:
            return position
        loose = _untyped(label_key(value))
        matches = [at for key, at in self._positions.items() if _untyped(key) == loose]
        return matches[0] if len(matches) == 1 else -1

    def position(self, value: Any) -> int:
        position = self.find(value)
        if position < 0:
            raise InputError(f"{value!r} is not one of its labels. {nearest(value, self.labels)}")
        return position

    def check(self) -> None:
        super().check()
        # A set's order changes from process to process, and a seeded run would change with it.
        unordered = isinstance(self.given, set | frozenset | str | bytes)
        if unordered or not isinstance(self.given, Iterable):
            raise InputError(f"its labels must be a list, not {self.given!r}.")
        if self.count > MAX_LABELS:
            raise InputError(f"it has more than {MAX_LABELS:,} labels. Use an Integer.")
        if not self.labels:
            raise InputError("it has no choices.")
        for position, label in enumerate(self.labels):
            if self._positions[label_key(label)] != position:
                raise InputError(f"{label!r} is given twice.")


@dataclass(frozen=True)
class Ordinal(Labelled):
    """One of `levels`, whose order matters."""

    levels: Iterable[Any]

    @property
    def given(self) -> Any:
        return self.levels


@dataclass(frozen=True)
class Categorical(Labelled):
    """One of `choices`, which have no order."""

    choices: Iterable[Any]

    @property
    def given(self) -> Any:
        return self.choices


@dataclass(frozen=True)
class Binary(Labelled):
    """0 or 1."""

    @property
    def given(self) -> Any:
        return (0, 1)


def label_key(label: Any) -> tuple[str, Any]:
    """Equal for equal labels of one type: True, 1 and 1.0 are three labels."""
    if type(label) in (str, int):
        return type(label).__name__, label
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, tuple | list):
        return type(label).__name__, tuple(map(label_key, label))
    if isinstance(label, dict):
        return "dict", frozenset(map(label_key, label.items()))
    if isinstance(label, float) and math.isnan(label):
        return "nan", None
    return type(label).__name__, label if isinstance(label, Hashable) else id(label)


def _untyped(key: Any) -> Any:
    kind, value = key
    return tuple(map(_untyped, value)) if kind in ("tuple", "list") else value


def _decimal(number: float) -> Decimal:
    return Decimal(repr(float(number)))
