"""Reals and integers."""

import math
import numbers
from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from mixdice._util.arguments import positive_number
from mixdice._util.arrays import Array
from mixdice.errors import InputError
from mixdice.space.variables import NEAR, Column, Variable, shown

# Points are rows of doubles, whose halves are exact up to here.
MAX_LEVELS = 2**52


@dataclass(frozen=True)
class Number(Variable):
    """A real's code is its value. With a step, it is the count of steps from `low`."""

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    step: float | None = None

    config_keys: ClassVar[Mapping[str, Any]] = {
        **dict.fromkeys(["low", "high", "step"], int | float),
        "log": bool,
    }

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
        """How many values it can take; 0 for a continuum."""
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

    @property
    def column(self) -> Column:
        if not self.count:
            return Column(0, False, float(self.low), float(self.high), bool(self.log))
        shift = self.low / self.spacing
        return Column(self.count, False, 0.0, self.count - 1.0, bool(self.log), shift)

    def encode(self, values: Any, *, strict: bool) -> tuple[Array, Array]:
        values = _finite_numbers(values)
        codes = np.clip(values, self.low, self.high)
        outside = abs(values - codes) / ((self.high - self.low) or 1.0)
        if not self.count:
            return codes, outside
        codes = np.minimum(np.rint((codes - self.low) / self.spacing), self.count - 1)
        on_grid = abs(self.decode(codes) - values) <= 1e-6 * self.spacing
        return codes, np.where(on_grid, 0.0, np.maximum(outside, NEAR))

    @classmethod
    def decoder(cls, variables: list[Self]) -> Callable[[Array], Array]:
        if not variables[0].count:
            return np.array
        low, step, high, scale = np.array(
            [(x.low, x.spacing, x.high, x.decimal_scale) for x in variables], dtype=float
        ).T
        if scale[0]:
            low, step = np.rint(low * scale), np.rint(step * scale)
        return partial(_grid, low, step, np.maximum(scale, 1), high)

    @property
    def group(self) -> Hashable:
        return type(self), self.count > 0, self.count > 0 and self.decimal_scale > 0

    def fault(self, value: Any) -> str:
        if value < self.low:
            return f"below its lower bound {shown(self.low)}"
        if value > self.high:
            return f"above its upper bound {shown(self.high)}"
        (nearest,) = self.decode(self.encode([value], strict=False)[0])
        return f"between its steps of {shown(self.spacing)} (nearest: {shown(nearest)})"

    def to_json(self) -> dict[str, Any]:
        number = int if isinstance(self, Integer) else float
        bounds = {"low": number(self.low), "high": number(self.high)}
        return bounds | {"log": bool(self.log), "step": self.step and number(self.step)}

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
class Real(Number, kind="real"):
    """A float between two bounds.

    Args:
        low: The least value.
        high: The greatest value.
        log: Search on a log scale, where 0.001 is as far from 0.01 as 0.1 is from 1.
        step: Take only the values `low`, `low + step` and so on.
        size: Makes it an array of so many elements.
        when: The values that other variables must have for it to exist, as in `{"metal": ["tin"]}`.

    Example:
        >>> import mixdice as md
        >>> space = {"rate": md.Real(1e-5, 0.1, log=True), "width": md.Real(1, 8, step=0.5)}
        >>> md.Study(space).ask().params["width"] % 0.5
        0.0
    """


@dataclass(frozen=True)
class Integer(Number, kind="integer"):
    """An int between two bounds, both included.

    Args:
        low: The least value.
        high: The greatest value.
        log: Search on a log scale, where 1 is as far from 10 as 100 is from 1,000.
        step: Take only the values `low`, `low + step` and so on.
        size: Makes it an array of so many elements.
        when: The values that other variables must have for it to exist, as in `{"metal": ["tin"]}`.
    """

    @classmethod
    def decoder(cls, variables: list[Self]) -> Callable[[Array], Array]:
        return partial(_integers, *np.array([(x.low, x.spacing) for x in variables], np.int64).T)

    @property
    def spacing(self) -> float:
        return float(self.step or 1)

    def check(self) -> None:
        super().check()
        for name, number in (("low", self.low), ("high", self.high), ("step", self.spacing)):
            if number != int(number) or abs(number) > MAX_LEVELS:
                raise InputError(f"{name} must be a whole number within ±2^52, not {number!r}.")


def _integers(low: Array, step: Array, levels: Array) -> Array:
    return levels.astype(np.int64) * step + low


def _grid(low: Array, step: Array, scale: Array, high: Array, levels: Array) -> Array:
    # Dividing whole numbers gives 0.3, where 3 * 0.1 gives 0.30000000000000004.
    return np.minimum((levels * step + low) / scale, high)


def _finite_numbers(values: Any) -> Array:
    if not isinstance(values, np.ndarray):
        for kind, value in dict(zip(map(type, values), values)).items():
            if not issubclass(kind, numbers.Real | np.bool_):
                raise InputError(f"expected a finite number, got {value!r}.")
    array = np.asarray(values, dtype=float)
    for value in array[~np.isfinite(array)]:
        raise InputError(f"expected a finite number, got {value}.")
    return array.clip(-1e300, 1e300)


def _decimal(number: float) -> Decimal:
    return Decimal(repr(float(number)))
