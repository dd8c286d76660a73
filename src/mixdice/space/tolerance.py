"""Results that users give: which miss the space only by measuring error, and why others miss it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.errors import InputError
from mixdice.space.constraints.expressions import Expression
from mixdice.space.constraints.uncertainty import Uncertain
from mixdice.space.encoding import Encoded, encode, given_values
from mixdice.space.numeric import Real
from mixdice.space.space import Params, Space, obeys
from mixdice.space.variables import Variable, shown

# A real may be off by 1% of itself, and a trifle more, so that thirds written as 0.33 make a whole.
_ERROR = 0.0102
# Whoever sets a narrow range far from zero, such as 1000 to 1001, measures more finely.
_OF_RANGE = 0.02
# Midway between two steps is another setting, unless the steps are too fine to be hit.
_OF_STEP, _TOO_FINE = 0.25, 0.002
_ROUNDING = 1e-15  # of the range: 1 - 0.9 - 0.1 is below a bound of 0


def within_error(space: Space, params: list[Params], encoded: Encoded) -> Array:
    """Whether each row is legal or misses only by measuring error, which only reals have."""
    within, arrays = _true_values(space, params, encoded)
    for expression in space.expressions:
        rows = np.flatnonzero(within & space.applies(expression, encoded.points))
        within[rows] = _may_hold(space, expression, {x: arrays[x][rows] for x in expression.names})
    if space.callables:
        rows = np.flatnonzero(within)
        for row, legal, exact in zip(rows, space.decode(encoded.points[rows]), encoded.exact[rows]):
            check = obeys if exact else _obeys_outside
            point = legal if exact else _as_given(legal, arrays, int(row))
            within[row] = all(check(rule, point) for rule in space.callables)
    return within


def objection(space: Space, params: Params) -> str:
    """Why a row is not in the space, as a clause; empty if it is. A clear miss comes first."""
    return min(_faults(space, params), key=lambda fault: fault[0], default=(True, ""))[1]


def _true_values(
    space: Space, params: list[Params], encoded: Encoded
) -> tuple[Array, dict[str, Array]]:
    """Whether each row's values are close to legal ones; and the values, with reals as given."""
    close, arrays = encoded.near, space.decoder.arrays(encoded.points)
    for name, variable in space.variables.items():
        off = encoded.distances[:, space.columns[name]] > 0
        rows = np.flatnonzero(off.any(axis=1))
        if not isinstance(variable, Real):
            close[rows] = False
        elif len(rows):
            legal = arrays[name][rows]
            given = given_values(variable, name, [params[row] for row in rows.tolist()])
            true = np.where(off[rows].reshape(legal.shape), _floats(given, legal.shape), legal)
            close[rows] &= _close(variable, true, legal).reshape(len(rows), -1).all(axis=1)
            arrays[name][rows] = true
    return close, arrays


def _floats(values: list[Any], shape: tuple[int, ...]) -> Array:
    return np.array(values, dtype=float).reshape(shape).clip(-1e300, 1e300)


def _error(variable: Real, values: Array) -> Array:
    span = variable.high - variable.low
    return np.minimum(_ERROR * abs(values), _OF_RANGE * span if span else np.inf)


def _close(variable: Real, true: Array, legal: Array) -> Array:
    """Whether values are within measuring error of the bounds, and of their nearest steps."""
    bounded = np.clip(true, variable.low, variable.high)
    rounding = 0 if variable.log else _ROUNDING * (variable.high - variable.low)
    close = abs(true - bounded) <= _error(variable, bounded) + rounding
    if variable.step:
        hair = np.maximum(_OF_STEP * variable.step, _TOO_FINE * abs(legal))
        error = _error(variable, np.where(legal == 0, variable.step, legal))
        close &= abs(bounded - legal) <= np.minimum(hair, error)
    return close


def _may_hold(space: Space, expression: Expression, arrays: dict[str, Array]) -> Array:
    errors = {
        name: _error(variable, arrays[name])
        for name in expression.names
        if isinstance(variable := space.variables[name], Real)
    }
    holds = expression.margin(arrays) <= 0
    if holds.all() or not errors:
        return holds
    with np.errstate(all="ignore"):
        excused = Uncertain(arrays, errors, _ERROR).may_hold(expression.tree)
    return holds | np.atleast_2d(excused).all(axis=0)


def _as_given(legal: Params, arrays: dict[str, Array], row: int) -> Params:
    return {x: arrays[x][row] if arrays[x].ndim > 1 else arrays[x].item(row) for x in legal}


def _obeys_outside(rule: Callable[[Params], bool], params: Params) -> bool:
    try:
        return obeys(rule, params)
    except Exception:  # it was written for legal values
        return False


def _faults(space: Space, params: Params) -> Iterator[tuple[bool, str]]:
    """Each fault, after whether it could be excused. Rules are judged only on readable values."""
    switches, known, readable = np.full((1, len(space.layout)), np.nan), {}, True
    for name in space.conditions.order:
        variable = space.variables[name]
        if not space.conditions.active(name, switches)[0]:
            continue
        try:
            values = given_values(variable, name, [params])
        except InputError:
            wrong = f"does not have {variable.size} values" if name in params else "is missing"
            yield False, f"{name} {wrong}"
            readable = False
            continue
        known[name] = params[name]
        for place, value in enumerate(values):
            code, excused, fault = _judge(variable, value)
            switches[0, space.columns[name].start + place] = np.nan if fault else code
            if fault:
                element = name if variable.size is None else f"{name}[{place}]"
                yield excused, f"{element} is {shown(value)}, {fault}"
                readable &= excused
    for name in params:
        if name not in space.variables:
            yield False, f"it has a value for {name}, which is not a variable"
    if readable:
        yield from _broken_rules(space, known)
    for name in params:
        if name in space.variables and name not in known:
            yield True, f"it has a value for {name}, which its other values switch off"


def _judge(variable: Variable, value: Any) -> tuple[float, bool, str]:
    """A value's nearest code, whether it is within measuring error, and what is wrong with it."""
    try:
        codes, off = variable.encode([value], strict=False)
    except (InputError, OverflowError):
        return np.nan, False, "which is not a finite number"
    if not off[0]:
        return codes[0], True, ""
    excused = (
        isinstance(variable, Real)
        and _close(variable, _floats([value], (1,)), variable.decode(codes))[0]
    )
    return codes[0], bool(excused), variable.fault(value)


def _broken_rules(space: Space, params: Params) -> Iterator[tuple[bool, str]]:
    encoded = encode(space, [params], strict=False)
    _, arrays = _true_values(space, [params], encoded)
    for expression in space.expressions:
        if (expression.margin(arrays) * space.applies(expression, encoded.points) > 0).any():
            with np.errstate(all="ignore"):
                miss = np.max(Uncertain(arrays, {}, 0).miss(expression.tree))
            by = f" by {miss:.3g}" if 0 < miss < np.inf else ""
            yield bool(_may_hold(space, expression, arrays).all()), f"it breaks {expression}{by}"
    point = _as_given(space.decode(encoded.points)[0], arrays, 0)
    for rule in space.callables:
        if not _obeys_outside(rule, point):
            yield False, f"it breaks the requirement {getattr(rule, '__name__', rule)}"
