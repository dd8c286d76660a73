"""Variables whose values are labels: ordinals, categories and bits."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import InputError, nearest
from mixdice.space.variables import Column, Variable

MAX_LABELS = 100_000
_Label = str | bool | int | float
_LABELS = list[_Label | list[_Label]]


@dataclass(frozen=True)
class Labelled(Variable):
    """A label's code is its position."""

    @property
    @abstractmethod
    def _given(self) -> Any: ...

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """The labels, in the order given."""
        given = self._given.tolist() if isinstance(self._given, np.ndarray) else self._given
        return tuple(islice(given, MAX_LABELS + 1))  # enough to refuse an endless one

    @property
    def count(self) -> int:
        return len(self.labels)

    @property
    def column(self) -> Column:
        return Column(self.count, not isinstance(self, Ordinal), 0.0, self.count - 1.0)

    def encode(self, values: Any, *, strict: bool) -> tuple[Array, Array]:
        positions = np.array(list(map(self.position if strict else self.find, values)), dtype=float)
        return np.maximum(positions, 0), np.where(positions < 0, np.inf, 0.0)

    @classmethod
    def decoder(cls, variables: list[Self]) -> Callable[[Array], Array]:
        labels = [label for variable in variables for label in variable.labels]
        offsets = np.cumsum([0, *(variable.count for variable in variables[:-1])])
        return partial(_look_up, label_array(labels), offsets)

    @property
    def group(self) -> Hashable:
        return label_array(list(self.labels)).dtype.kind

    def fault(self, value: Any) -> str:
        return f"which is not one of its {next(iter(self.config_keys), 'choices')}"

    def to_json(self) -> dict[str, Any]:
        return {"labels": list(self.labels)} if self.config_keys else {}

    @classmethod
    def from_json(cls, **entries: Any) -> Self:
        return cls(**{key: entries.pop("labels") for key in cls.config_keys}, **entries)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label_key(label): position for position, label in enumerate(self.labels)}

    def find(self, value: Any) -> int:
        """The position of a label, or -1.

        Args:
            value: The label. Unless 2.0 is a label itself, it finds 2.
        """
        position = self._positions.get(label_key(value))
        if position is not None:
            return position
        loose = _untyped(label_key(value))
        matches = [at for key, at in self._positions.items() if _untyped(key) == loose]
        return matches[0] if len(matches) == 1 else -1

    def position(self, value: Any) -> int:
        """The position of a label.

        Args:
            value: The label. Anything else is an error.
        """
        position = self.find(value)
        if position < 0:
            raise InputError(f"{value!r} is not one of its labels. {nearest(value, self.labels)}")
        return position

    def check(self) -> None:
        super().check()
        # A set's order changes from process to process, and a seeded run would change with it.
        unordered = isinstance(self._given, set | frozenset | str | bytes)
        if unordered or not isinstance(self._given, Iterable):
            raise InputError(f"its labels must be a list, not {self._given!r}.")
        if self.count > MAX_LABELS:
            raise InputError(f"it has more than {MAX_LABELS:,} labels. Use an Integer.")
        if not self.labels:
            raise InputError("it has no choices.")
        for position, label in enumerate(self.labels):
            if self._positions[label_key(label)] != position:
                raise InputError(f"{label!r} is given twice.")


@dataclass(frozen=True)
class Ordinal(Labelled, kind="ordinal"):
    """One of several labels whose order matters, such as sizes of bolts.

    Args:
        levels: The labels, in order. The objective gets the very objects.
        size: Makes it an array of so many elements.
        when: The values that other variables must have for it to exist, as in `{"metal": ["tin"]}`.
    """

    levels: Iterable[Any]
    config_keys: ClassVar[Mapping[str, Any]] = {"levels": _LABELS}

    @property
    def _given(self) -> Any:
        return self.levels


@dataclass(frozen=True)
class Categorical(Labelled, kind="categorical"):
    """One of several labels that have no order, such as materials.

    Args:
        choices: The labels. The objective gets the very objects; True, 1 and 1.0 are three.
        size: Makes it an array of so many elements.
        when: The values that other variables must have for it to exist, as in `{"metal": ["tin"]}`.

    Example:
        >>> import mixdice as md
        >>> space = {"metal": md.Categorical(["tin", "zinc"])}
        >>> md.minimize(lambda params: len(params["metal"]), space).best
        {'metal': 'tin'}
    """

    choices: Iterable[Any]
    config_keys: ClassVar[Mapping[str, Any]] = {"choices": _LABELS}

    @property
    def _given(self) -> Any:
        return self.choices


@dataclass(frozen=True)
class Binary(Labelled, kind="binary"):
    """A bit: 0 or 1.

    Args:
        size: Makes it an array of so many elements.
        when: The values that other variables must have for it to exist, as in `{"metal": ["tin"]}`.
    """

    @property
    def _given(self) -> Any:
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


def label_array(labels: list[Any]) -> Array:
    """A plain array where that gives the very labels back, else an array of objects."""
    types = set(map(type, labels))
    if len(types) == 1 and types <= {bool, int, float, str}:
        plain = np.array(labels)
        if type(plain.item(0)) in types and plain.tolist() == labels:
            return plain
    return np.fromiter(labels, object, len(labels))


def _look_up(table: Array, offsets: Array, levels: Array) -> Array:
    return table[levels.astype(np.intp) + offsets]
