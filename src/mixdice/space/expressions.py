"""Expressions such as "plies * thickness <= 60", evaluated on a whole batch of points.

Arrays hold the batch on their last axis. A comparison gives its shortfall, not only its truth,
so that a repair can tell when it is getting closer.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
from simpleeval import InvalidExpression, OperatorNotDefined, SimpleEval

from mixdice.errors import InputError, nearest
from mixdice.models.arrays import Array
from mixdice.space.decoding import label_array
from mixdice.space.variables import Labelled, Variable

MAX_LENGTH = 20_000


def _stacked(value: Any) -> Any:
    """A written list as an array: its elements first, the batch last."""
    if isinstance(value, list | tuple):
        return np.array(np.broadcast_arrays(*map(np.atleast_1d, value)))
    return value


def _elements(value: Any) -> Array:
    """Reducing or indexing a single variable would run over the batch."""
    if np.ndim(array := _stacked(value)) != 2:
        raise TypeError("only a list or a variable with a size has elements.")
    return array


def _floats(value: Any) -> Any:
    """Labels such as [0.5, 1, 2] are held as objects."""
    value = _stacked(value)
    return (value * 1.0).astype(float) if np.asarray(value).dtype == object else value


def _arithmetic(function: np.ufunc, *terms: Any) -> Any:
    """In floats: whole numbers would overflow, and truths would not add up."""
    if len(terms) != function.nin:
        raise TypeError(f"{function.__name__} takes {function.nin} value, not {len(terms)}.")
    return function(*map(_floats, terms), dtype=float)


def _fold(combine: np.ufunc, *terms: Any) -> Any:
    return combine.reduce(_elements(terms[0]) * 1.0) if len(terms) == 1 else reduce(combine, terms)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "ceil", "floor", "round")},
    **{
        name: partial(_arithmetic, getattr(np, name))
        for name in ("cos", "exp", "log", "log2", "log10", "sin", "sqrt", "tan")
    },
    "all": lambda truths: _elements(truths).all(axis=0),
    "any": lambda truths: _elements(truths).any(axis=0),
    "max": partial(_fold, np.maximum),
    "min": partial(_fold, np.minimum),
    "sum": partial(_fold, np.add),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    node: partial(_arithmetic, function)
    for node, function in {
        ast.Add: np.add,
        ast.Sub: np.subtract,
        ast.Mult: np.multiply,
        ast.Div: np.divide,
        ast.FloorDiv: np.floor_divide,
        ast.Mod: np.mod,
        ast.Pow: np.power,
        ast.USub: np.negative,
        ast.UAdd: np.positive,
    }.items()
} | {ast.Not: np.logical_not}
_TESTS = ast.Compare | ast.BoolOp | ast.UnaryOp | ast.IfExp | ast.Call
_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


class Expression:
    def __init__(self, text: str, variables: Mapping[str, Variable]) -> None:
        self.text = text
        if len(text) > MAX_LENGTH:
            raise InputError(f"A requirement is longer than {MAX_LENGTH:,} characters.")
        try:
            self._tree = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, RecursionError, ValueError) as error:
            hint = " Write == to compare." if "=" in text.replace("==", "") else ""
            raise self._error(f"it is not an expression ({error.args[0]}).{hint}") from None
        if not isinstance(self._tree, _TESTS):
            raise self._error("it compares nothing. Write it as in 'x + y <= 10'.")
        nodes = list(ast.walk(self._tree))
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        for name in names - {*variables, *_FUNCTIONS, "pi"}:
            raise self._error(f"{name!r} is not a variable. {nearest(name, variables)}")
        self.names = [name for name in variables if name in names]
        for node in nodes:
            if isinstance(node, ast.Compare):
                self._check_labels(node, variables)

    def parts(self, variables: Mapping[str, Variable]) -> list["Expression"]:
        """What `and` joins, so that a variable which is switched off lifts only its own part."""
        if not isinstance(self._tree, ast.BoolOp) or isinstance(self._tree.op, ast.Or):
            return [self]
        texts = (
            ast.unparse(node) if isinstance(node, _TESTS) else f"({ast.unparse(node)}) != 0"
            for node in self._tree.values
        )
        return [part for text in texts for part in Expression(text, variables).parts(variables)]

    def shortfall(self, arrays: Mapping[str, Array]) -> Array:
        """0 for each point that obeys; otherwise positive, and larger further away."""
        evaluator = _Evaluator({"pi": np.pi} | {name: arrays[name].T for name in self.names})
        try:
            with np.errstate(all="ignore"):
                shortfall = evaluator.shortfall(self._tree)
        except OperatorNotDefined:
            raise self._error("it uses an operator that is not allowed (powers are **).") from None
        except (InvalidExpression, TypeError, ValueError, IndexError, ArithmeticError) as error:
            raise self._error(f"it cannot be evaluated: {error}") from None
        return shortfall.sum(axis=0) if shortfall.ndim > 1 else shortfall

    def _check_labels(self, node: ast.Compare, variables: Mapping[str, Variable]) -> None:
        """A mistyped label would make `!=` true everywhere, and `<` on text is alphabetical."""
        sides = [node.left, *node.comparators]
        items = [item for side in sides for item in getattr(side, "elts", [side])]
        for name in (side.id for side in sides if isinstance(side, ast.Name)):
            variable = variables.get(name)
            if not isinstance(variable, Labelled):
                continue
            ordered = any(type(op) in _ORDERS for op in node.ops)
            if ordered and any(isinstance(label, str) for label in variable.labels):
                raise self._error(f"the labels of {name!r} are text: use ==, != or in [...].")
            for text in (item.value for item in items if isinstance(item, ast.Constant)):
                if isinstance(text, str) and variable.find(text) < 0:
                    hint = nearest(text, variable.labels)
                    raise self._error(f"{text!r} is not a label of {name!r}. {hint}")

    def _error(self, reason: str) -> InputError:
        return InputError(f"Requirement {self.text!r}: {reason}")


class _Evaluator(SimpleEval):
    def __init__(self, names: dict[str, Any]) -> None:
        super().__init__(operators=_OPERATORS, functions=_FUNCTIONS, names=names)
        del self.nodes[ast.Attribute], self.nodes[ast.JoinedStr]
        self.nodes |= {
            ast.Compare: self._holds,
            ast.BoolOp: self._holds,
            ast.List: self._items,
            ast.Tuple: lambda node: tuple(self._items(node)),
            ast.Subscript: lambda node: _elements(self._eval(node.value))[_index(node.slice)],
            ast.IfExp: lambda node: np.where(*map(self._eval, (node.test, node.body, node.orelse))),
        }

    def shortfall(self, node: ast.expr) -> Array:
        if isinstance(node, ast.BoolOp):
            combine = np.add if isinstance(node.op, ast.And) else np.minimum
            return reduce(combine, map(self.shortfall, node.values))
        if isinstance(node, ast.Compare):
            sides = [self._eval(side) for side in (node.left, *node.comparators)]
            return reduce(np.add, map(_shortfall, node.ops, sides, sides[1:]))
        return np.logical_not(self._eval(node)) * 1.0

    def _holds(self, node: ast.expr) -> Array:
        return self.shortfall(node) == 0

    def _items(self, node: ast.List | ast.Tuple) -> list[Any]:
        return [self._eval(item) for item in node.elts]

    def _check_disallowed_items(self, item: Any) -> None:
        """Nothing to look for: there are no attributes, and names are arrays."""


def _index(node: ast.expr | None) -> Any:
    if isinstance(node, ast.Slice):
        return slice(*map(_index, (node.lower, node.upper, node.step)))
    if node and not isinstance(getattr(node, "operand", node), ast.Constant):
        raise TypeError("an index must be a number, as in ribs[0].")
    return node and ast.literal_eval(node)


def _shortfall(op: ast.cmpop, left: Any, right: Any) -> Array:
    if isinstance(op, ast.In | ast.NotIn):
        found = sum((_equal(left, item) for item in right), np.zeros(())) > 0
        return (found == isinstance(op, ast.NotIn)) * 1.0
    if isinstance(op, ast.NotEq | ast.IsNot):
        return _equal(left, right) * 1.0
    left, right = _side(left, right), _side(right, left)
    holds = _ORDERS.get(type(op), _equal)(left, right)
    gap = abs(np.subtract(left, right, dtype=float)) if _numeric(left, right) else 1.0
    return np.where(holds, 0.0, np.fmin(gap, 1e100) + 1e-100)


def _side(value: Any, other: Any) -> Any:
    """A written list or tuple is one label if the other side is a single variable's labels."""
    if not isinstance(value, list | tuple):
        return value
    labels = isinstance(other, np.ndarray) and other.dtype == object and other.ndim == 1
    return label_array([value]) if labels else _stacked(value)


def _equal(left: Any, right: Any) -> Array:
    left, right = _side(left, right), _side(right, left)
    if _numeric(left, right):
        # 0.1 + 0.2 == 0.3, as the user means it.
        scale = np.abs(right, dtype=float) + np.equal(right, 0)
        return abs(np.subtract(left, right, dtype=float)) <= 1e-13 * scale
    return np.asarray(left) == right


def _numeric(*sides: Any) -> bool:
    return all(np.asarray(side).dtype.kind in "biuf" for side in sides)
