"""What a kind of variable is. A `Space` checks variables, because only it knows their names."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from numpy.random import Generator

from mixdice._util.arguments import whole_number
from mixdice._util.arrays import Array
from mixdice.errors import InputError

# A result this share of a range outside it still says something about the nearest edge.
NEAR = 0.1


class Column(NamedTuple):
    """How one element of a variable appears to methods. `Layout` explains the fields."""

    levels: int
    nominal: bool
    lower: float
    upper: float
    log: bool = False
    shift: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Variable(ABC):
    """Base of the kinds of variable. A point holds each element of one as a number, its code.

    A subclass that is declared with `kind="name"` can be saved, and named in a study.toml.
    """

    size: int | None = None
    when: Mapping[str, Any] | None = None

    kinds: ClassVar[dict[str, type["Variable"]]] = {}
    kind: ClassVar[str]
    config_keys: ClassVar[Mapping[str, Any]] = {}  # the types of its own keys in a study.toml

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind, Variable.kinds[kind] = kind, cls

    @property
    def width(self) -> int:
        """How many elements it has."""
        return 1 if self.size is None else int(self.size)

    @property
    @abstractmethod
    def count(self) -> int:
        """How many values one element can take; 0 for a continuum."""

    @property
    @abstractmethod
    def column(self) -> Column:
        """The range and scale of each element's code, from which points are sampled."""

    @abstractmethod
    def encode(self, values: Any, *, strict: bool) -> tuple[Array, Array]:
        """The nearest codes of some values, and how far each is off as a share of the range.

        Args:
            values: Single elements, as the user gives them.
            strict: Whether a value without a nearest code is an error, or only infinitely far off.
        """

    @classmethod
    @abstractmethod
    def decoder(cls, variables: list[Self]) -> Callable[[Array], Array]:
        """A function from a column of codes for each variable to their values.

        Args:
            variables: Variables of one `group`.
        """

    @property
    def group(self) -> Hashable:
        """Equal for variables that can be decoded together."""
        return id(self)

    def decode(self, codes: Array) -> Array:
        """The values that the objective gets.

        Args:
            codes: Legal codes.
        """
        return self.decoder([self])(codes)

    @abstractmethod
    def fault(self, value: Any) -> str:
        """Why it never takes a value, as a clause.

        Args:
            value: One that does not encode exactly.
        """

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Its own entries in a study file."""

    @classmethod
    def from_json(cls, **entries: Any) -> Self:
        """The variable that a study file describes.

        Args:
            entries: Those of `to_json`, and any `size` and `when`.
        """
        return cls(**entries)

    def check(self) -> None:
        """Raises `InputError` if its arguments make no sense."""
        if self.size is not None:
            whole_number("size", self.size)
        if self.when is not None and not isinstance(self.when, Mapping):
            raise InputError(f"when must map variable names to their values, not {self.when!r}.")


class Block(Variable):
    """A kind whose elements are nominal and change together, so it brings its own moves."""

    @abstractmethod
    def sample(self, count: int, rng: Generator) -> Array:
        """So many rows of codes, drawn uniformly."""

    @abstractmethod
    def move(self, codes: Array, element: int, rng: Generator) -> Array:
        """A neighbour of one row of codes that differs at this element."""


def shown(value: Any) -> str:
    """A value as its user would write it."""
    value = value.item() if hasattr(value, "dtype") and not value.ndim else value
    return repr(value).removesuffix(".0") if isinstance(value, float) else repr(value)
