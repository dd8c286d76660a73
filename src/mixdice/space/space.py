"""A search space: named variables, their conditions and known constraints."""

from collections.abc import Callable, Container, Iterable, Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import InputError, located
from mixdice.space.constraints.conditions import Conditions
from mixdice.space.constraints.expressions import Expression
from mixdice.space.decoding import Decoder
from mixdice.space.layout import Layout
from mixdice.space.variables import Variable

Params = dict[str, Any]
Requirement = str | Callable[[Params], bool]

MAX_COLUMNS = 100_000


class Space:
    """The settings that a search may try.

    Wherever a space is expected, a plain dict of variables serves too.

    Args:
        variables: The variables, by name.
        require: Rules that every point obeys, and that cost no evaluation to check. Each is an
            expression such as `"plies * thickness <= 60"`, or a function from `params` to a bool.

    Example:
        >>> import mixdice as md
        >>> space = md.Space({"a": md.Integer(1, 9), "b": md.Integer(1, 9)}, require=["a + b <= 4"])
        >>> md.maximize(lambda params: params["a"] * params["b"], space).best
        {'a': 2, 'b': 2}
    """

    def __init__(
        self,
        variables: Mapping[str, Variable],
        require: Iterable[Requirement] | Requirement | None = None,
    ) -> None:
        _check(variables)
        self.variables = dict(variables)
        ends = list(accumulate(variable.width for variable in variables.values()))
        if ends[-1] > MAX_COLUMNS:
            raise InputError(f"The space has {ends[-1]:,} variables; the limit is {MAX_COLUMNS:,}.")
        self.columns = dict(zip(variables, map(slice, [0, *ends], ends)))
        self.layout = Layout.of(variables.values())
        self.conditions = Conditions(self.variables, self.columns)
        self.decoder = Decoder(self.variables, self.columns)
        small = self.layout.discrete.all() and self.layout.levels.max() <= 256
        self.compact_dtype = np.dtype(np.uint8 if small else float)
        self._key_dtype = np.dtype((np.void, self.compact_dtype.itemsize * ends[-1]))

        single = isinstance(require, str) or callable(require)
        self.require: list[Any] = [require] if single else list(require or ())  # type: ignore[arg-type]
        for rule in self.require:
            if not isinstance(rule, str) and not callable(rule):
                raise InputError(f"A requirement is an expression or a callable, not {rule!r}.")
        rules = [Expression(rule, variables) for rule in self.require if isinstance(rule, str)]
        self.expressions = [part for rule in rules for part in rule.parts(variables)]
        self.callables = [rule for rule in self.require if callable(rule)]
        ruled = np.zeros(len(self.layout), dtype=bool)
        for name in (name for expression in self.expressions for name in expression.names):
            ruled[self.columns[name]] = True
        self.reals_in_expressions = np.flatnonzero(ruled & self.layout.real)
        for expression in self.expressions:
            expression.margin(self.decoder.arrays(self.layout.lower[None]))

    def __repr__(self) -> str:
        require = f", require={self.require!r}" if self.require else ""
        return f"Space({self.variables!r}{require})"

    @property
    def column_names(self) -> list[str]:
        """A name for each column: `ribs[0]`, `ribs[1]` and so on for an array."""
        return [
            name if variable.size is None else f"{name}[{element}]"
            for name, variable in self.variables.items()
            for element in range(variable.width)
        ]

    def decode(self, points: Array) -> list[Params]:
        """One dict for each point, without the variables that are switched off.

        Args:
            points: Points as methods hold them, one a row.
        """
        params = self.decoder.dicts(points)
        for name in self.conditions.names:
            for row in np.flatnonzero(~self.conditions.active(name, points)).tolist():
                del params[row][name]
        return params

    def decode_arrays(self, points: Array) -> dict[str, Array]:
        """One array for each variable. Where it is switched off a number is NaN, a label None.

        Args:
            points: Points as methods hold them, one a row.
        """
        arrays = self.decoder.arrays(points)
        for name in self.conditions.names:
            numeric = arrays[name].dtype.kind in "iuf"
            arrays[name] = arrays[name].astype(float if numeric else object)
            arrays[name][~self.conditions.active(name, points)] = np.nan if numeric else None
        return arrays

    def keys(self, points: Array) -> list[bytes]:
        """Equal exactly for the points that the objective cannot tell apart.

        Args:
            points: Points as methods hold them, one a row.
        """
        if self.conditions.names:
            points = np.where(self.conditions.mask(points), points, 0)
        if self.compact_dtype.kind == "f":
            points = points + 0.0  # -0.0 becomes 0.0
        return np.ascontiguousarray(points, self.compact_dtype).view(self._key_dtype)[:, 0].tolist()

    def active(self, points: Array) -> Array:
        """For each point and column, whether the variable is switched on.

        Args:
            points: Points as methods hold them, one a row.
        """
        return self.conditions.mask(points)

    def margins(self, points: Array) -> Array:
        """For each point and rule of `require`: positive by how far it is broken, or else not.

        Args:
            points: Points as methods hold them, one a row.
        """
        margins = np.full((len(points), len(self.expressions) + len(self.callables)), -1.0)
        arrays = self.decoder.arrays(points) if self.expressions else {}
        for column, expression in zip(margins.T, self.expressions):
            np.copyto(column, expression.margin(arrays), where=self.applies(expression, points))
        params = self.decode(points) if self.callables else []
        for column, rule in zip(margins.T[len(self.expressions) :], self.callables):
            column[:] = [-1.0 if obeys(rule, point) else 1.0 for point in params]
        return margins

    def rule_violation(self, points: Array) -> Array:
        """0 for each point that obeys `require`; otherwise positive, and larger further away.

        Args:
            points: Points as methods hold them, one a row.
        """
        return np.maximum(self.margins(points), 0).sum(axis=1)

    def applies(self, expression: Expression, points: Array) -> Array | bool:
        """A rule about a variable that is switched off does not apply.

        Args:
            expression: The rule.
            points: Points as methods hold them, one a row.
        """
        applies: Array | bool = True
        for name in set(expression.names).intersection(self.conditions.names):
            applies = applies & self.conditions.active(name, points)
        return applies


def as_space(space: Space | Mapping[str, Variable]) -> Space:
    return space if isinstance(space, Space) else Space(space)


def free_name(name: Any, taken: Container[str]) -> Any:
    """An output's column, which gets underscores where a variable has its name."""
    while name in taken:
        name = f"{name}_"
    return name


def _check(variables: Mapping[str, Variable]) -> None:
    if not isinstance(variables, Mapping) or not variables:
        raise InputError(f"A space needs a dict of one or more variables, not {variables!r}.")
    for name, variable in variables.items():
        if not isinstance(name, str) or not name:
            raise InputError(f"A variable's name must be text, not {name!r}.")
        with located(f"Variable {name!r}"):
            if not isinstance(variable, Variable):
                kinds = "Real, Integer, Ordinal, Categorical or Binary"
                raise InputError(f"expected a {kinds}, got {variable!r}.")
            variable.check()


def obeys(rule: Callable[[Params], Any], params: Params) -> bool:
    answer = rule(params)
    if not isinstance(answer, bool | np.bool_):
        raise InputError(f"A callable in require must return True or False, not {answer!r}.")
    return bool(answer)
