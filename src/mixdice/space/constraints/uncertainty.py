"""Whether a rule could hold, given how far each value in it may be off."""

import ast
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.space.constraints.evaluation import FUNCTIONS, ORDERS, TreeEvaluator, index, stacked


class Uncertain(TreeEvaluator):
    """Carries the variables' `errors` through a rule. No miss over `share` of a bound passes."""

    def __init__(self, arrays: dict[str, Array], errors: dict[str, Array], share: float) -> None:
        super().__init__(arrays)
        self._errors, self._share = errors, share

    def may_hold(self, node: ast.expr) -> Array:
        match node:
            case ast.BoolOp(op, parts):
                combine = np.logical_and if isinstance(op, ast.And) else np.logical_or
                return reduce(combine, map(self.may_hold, parts))
            case ast.IfExp(test, body, orelse):
                return np.where(self._eval(test), self.may_hold(body), self.may_hold(orelse))
            case ast.Call(ast.Name("all" | "any" as name), [truths]):
                return FUNCTIONS[name](self.may_hold(truths))
            case ast.List(items) | ast.Tuple(items):
                return stacked(list(map(self.may_hold, items)))
        links = ((self.margin(link) <= 0) | self._narrow(link) for link in _links(node))
        return reduce(np.logical_and, links)

    def miss(self, node: ast.expr) -> Array:
        """By how much a comparison of numbers fails; NaN where anything else does."""
        misses = (np.where(self.margin(link) > 0, self._gap(link), 0) for link in _links(node))
        return reduce(np.maximum, misses)

    def _gap(self, node: ast.expr) -> Any:
        """How far apart the sides of a comparison of numbers are; NaN for anything else."""
        try:
            left, right = (np.asarray(stacked(self._eval(side))) for side in _sides(node))
            if "U" in (left.dtype.kind, right.dtype.kind):
                return np.nan
            # Labels such as [0.5, 1, 2] are held as objects.
            return abs(left.astype(float) - right.astype(float))
        except (TypeError, ValueError):
            return np.nan

    def _narrow(self, node: ast.expr) -> Any:
        error = sum(map(self._error, _sides(node)))
        if not np.any(error):
            return False
        left, right = (abs(np.asarray(stacked(self._eval(side)), float)) for side in _sides(node))
        # Zero, as in `a + b - 100 == 0`, says nothing about the size of things.
        size = np.where((left == 0) | (right == 0), np.inf, np.maximum(left, right))
        gap = self._gap(node)
        # `x < 3` was written to rule out 3 itself.
        return (gap > 0) & (gap < np.minimum(error, self._share * size))

    def _error(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name) if name in self._errors:
                return self._errors[name].T
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return self._error(operand)
            case ast.List(items) | ast.Tuple(items):
                return stacked(list(map(self._error, items)))
            case ast.Subscript(array, place):
                shape = stacked(self._eval(array)).shape
                return np.broadcast_to(self._error(array), shape)[index(place)]
            case ast.IfExp(test, body, orelse):
                return np.where(self._eval(test), self._error(body), self._error(orelse))
            case ast.BinOp(left, op, right):
                function, terms = self.operators[type(op)], (left, right)
                first = self._change(function, terms, [self._error(left), 0])
                return first + self._change(function, terms, [0, self._error(right)])
            case ast.Call(ast.Name(name), arguments) if name not in ("all", "any"):
                # A function of several terms grows with each, so all can be moved at once.
                return self._change(FUNCTIONS[name], arguments, list(map(self._error, arguments)))
        return 0.0

    def _change(
        self, function: Callable[..., Any], terms: Sequence[ast.expr], errors: list[Any]
    ) -> Any:
        """The lesser change from moving the terms up and down: a jump is no measuring error."""
        if not any(map(np.any, errors)):
            return 0.0
        values = [self._eval(term) for term in terms]
        down, same, up = (
            function(*(stacked(x) + by * e if np.any(e) else x for x, e in zip(values, errors)))
            for by in (-1, 0, 1)
        )
        return np.fmin(abs(up - same), abs(down - same))


def _links(node: ast.expr) -> list[ast.expr]:
    """`a < b < c` as `a < b` and `b < c`."""
    if not isinstance(node, ast.Compare):
        return [node]
    sides = [node.left, *node.comparators]
    return [ast.Compare(left, [op], [right]) for left, op, right in zip(sides, node.ops, sides[1:])]


def _sides(node: ast.expr) -> tuple[ast.expr, ...]:
    """The two sides of a comparison that can be missed narrowly."""
    match node:
        case ast.Compare(left, [op], [right]) if type(op) in (*ORDERS, ast.Eq):
            return left, right
        case ast.UnaryOp(ast.Not(), ast.Compare(left, [op], [right])) if type(op) in ORDERS:
            return left, right
    return ()
