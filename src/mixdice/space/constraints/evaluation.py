"""The value of an expression's tree on a whole batch of points.

Arrays hold the batch on their last axis. A comparison gives its margin, not only its truth:
positive by how far it fails, so that a repair can tell when it is getting closer, and else
negative by the room that is left.
"""

import ast
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from simpleeval import SimpleEval

from mixdice._util.arrays import Array
from mixdice.space.labels import label_array


def stacked(value: Any) -> Any:
    """A written list as an array: its elements first, the batch last."""
    if isinstance(value, list | tuple):
        return np.array(np.broadcast_arrays(*map(np.atleast_1d, value)))
    return value


def _elements(value: Any) -> Array:
    """Reducing or indexing a single variable would run over the batch."""
    if np.ndim(array := stacked(value)) != 2:
        raise TypeError("only a list or a variable with a size has elements.")
    return array


def _floats(value: Any) -> Any:
    """Labels such as [0.5, 1, 2] are held as objects."""
    value = stacked(value)
    return (value * 1.0).astype(float) if np.asarray(value).dtype == object else value


def _arithmetic(function: np.ufunc, *terms: Any) -> Any:
    """In floats: whole numbers would overflow, and truths would not add up."""
    if len(terms) != function.nin:
        raise TypeError(f"{function.__name__} takes {function.nin} value, not {len(terms)}.")
    return function(*map(_floats, terms), dtype=float)


def _fold(combine: np.ufunc, *terms: Any) -> Any:
    return combine.reduce(_elements(terms[0]) * 1.0) if len(terms) == 1 else reduce(combine, terms)


FUNCTIONS: dict[str, Callable[..., Any]] = {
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
ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


class TreeEvaluator(SimpleEval):
    def __init__(self, arrays: dict[str, Array]) -> None:
        """`arrays` are the variables' values as decoded, batch axis first."""
        names = {"pi": np.pi} | {name: array.T for name, array in arrays.items()}
        super().__init__(operators=_OPERATORS, functions=FUNCTIONS, names=names)
        del self.nodes[ast.Attribute], self.nodes[ast.JoinedStr]
        self.nodes |= {
            ast.Compare: self._holds,
            ast.BoolOp: self._holds,
            ast.List: self._items,
            ast.Tuple: lambda node: tuple(self._items(node)),
            ast.Subscript: lambda node: _elements(self._eval(node.value))[index(node.slice)],
            ast.IfExp: lambda node: np.where(*map(self._eval, (node.test, node.body, node.orelse))),
        }

    def margin(self, node: ast.expr) -> Array:
        if isinstance(node, ast.BoolOp):
            combine = _both if isinstance(node.op, ast.And) else np.minimum
            return reduce(combine, map(self.margin, node.values))
        if isinstance(node, ast.Compare):
            sides = [self._eval(side) for side in (node.left, *node.comparators)]
            return reduce(_both, map(_margin, node.ops, sides, sides[1:]))
        return np.where(self._eval(node), -1.0, 1.0)

    def _holds(self, node: ast.expr) -> Array:
        return self.margin(node) <= 0

    def _items(self, node: ast.List | ast.Tuple) -> list[Any]:
        return [self._eval(item) for item in node.elts]

    def _check_disallowed_items(self, item: Any) -> None:
        """Nothing to look for: there are no attributes, and names are arrays."""


def index(node: ast.expr | None) -> Any:
    if isinstance(node, ast.Slice):
        return slice(*map(index, (node.lower, node.upper, node.step)))
    if node and not isinstance(getattr(node, "operand", node), ast.Constant):
        raise TypeError("an index must be a number, as in ribs[0].")
    return node and ast.literal_eval(node)


def _both(first: Array, second: Array) -> Array:
    """What is missing adds up; otherwise the tighter margin counts."""
    return np.maximum(first, second) + np.maximum(np.minimum(first, second), 0)


def _margin(op: ast.cmpop, left: Any, right: Any) -> Array:
    if isinstance(op, ast.In | ast.NotIn):
        found = sum((_equal(left, item) for item in right), np.zeros(())) > 0
        return np.where(found == isinstance(op, ast.NotIn), 1.0, -1.0)
    if isinstance(op, ast.NotEq | ast.IsNot):
        return np.where(_equal(left, right), 1.0, -1.0)
    left, right = _side(left, right), _side(right, left)
    holds = ORDERS.get(type(op), _equal)(left, right)
    gap = abs(np.subtract(left, right, dtype=float)) if _numeric(left, right) else 1.0
    gap = np.fmin(gap, 1e100)
    return np.where(holds, -gap, gap + 1e-100)


def _side(value: Any, other: Any) -> Any:
    """A written list or tuple is one label if the other side is a single variable's labels."""
    if not isinstance(value, list | tuple):
        return value
    labels = isinstance(other, np.ndarray) and other.dtype == object and other.ndim == 1
    return label_array([value]) if labels else stacked(value)


def _equal(left: Any, right: Any) -> Array:
    left, right = _side(left, right), _side(right, left)
    if _numeric(left, right):
        # 0.1 + 0.2 == 0.3, as the user means it.
        scale = np.abs(right, dtype=float) + np.equal(right, 0)
        return abs(np.subtract(left, right, dtype=float)) <= 1e-13 * scale
    return np.asarray(left) == right


def _numeric(*sides: Any) -> bool:
    return all(np.asarray(side).dtype.kind in "biuf" for side in sides)
