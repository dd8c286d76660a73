"""Rules such as "plies * thickness <= 60", checked against the variables that they name."""

import ast
import keyword
import re
from collections.abc import Mapping

import numpy as np
from simpleeval import InvalidExpression, OperatorNotDefined

from mixdice._util.arrays import Array
from mixdice.errors import InputError, nearest
from mixdice.space.constraints.evaluation import FUNCTIONS, ORDERS, TreeEvaluator
from mixdice.space.constraints.parsing import parse
from mixdice.space.labels import Labelled
from mixdice.space.variables import Variable

MAX_LENGTH = 20_000
_BUILT_IN = {*FUNCTIONS, "pi"}
_TOO_DEEP = "it is nested too deeply. Only a sum can have many hundreds of terms."
_TESTS = ast.Compare | ast.BoolOp | ast.UnaryOp | ast.IfExp | ast.Call


class Expression:
    def __init__(
        self, text: str, variables: Mapping[str, Variable], tree: ast.expr | None = None
    ) -> None:
        self.text = text
        self.tree = tree or self._parse(variables)
        nodes = list(ast.walk(self.tree))
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        for name in sorted(names - {*variables, *_BUILT_IN}):
            # Of a mistyped `opt.lr`, only `opt` is a name.
            dotted = re.search(rf"(?<![\w.]){re.escape(name)}(\.\w+)+", text)
            name = dotted[0] if dotted else name
            raise self._error(f"{name!r} is not a variable. {nearest(name, variables)}")
        self._check_quotes(nodes, variables)
        self.names = [name for name in variables if name in names]
        for node in nodes:
            if isinstance(node, ast.Compare):
                self._check_labels(node, variables)

    def __str__(self) -> str:
        """Quoted, and without the middle of a long text."""
        return repr(
            self.text if len(self.text) <= 200 else f"{self.text[:60]} ... {self.text[-40:]}"
        )

    def parts(self, variables: Mapping[str, Variable]) -> list["Expression"]:
        """What `and` joins, so that a variable which is switched off lifts only its own part."""
        if not isinstance(self.tree, ast.BoolOp) or isinstance(self.tree.op, ast.Or):
            return [self]
        trees = (
            node
            if isinstance(node, _TESTS)
            else ast.Compare(node, [ast.NotEq()], [ast.Constant(0)])
            for node in self.tree.values
        )
        try:
            parts = [Expression(ast.unparse(tree), variables, tree) for tree in trees]
        except RecursionError:
            raise self._error(_TOO_DEEP) from None
        return [piece for part in parts for piece in part.parts(variables)]

    def margin(self, arrays: Mapping[str, Array]) -> Array:
        """For each point: positive where the rule is broken, and larger further away."""
        evaluator = TreeEvaluator({name: arrays[name] for name in self.names})
        try:
            with np.errstate(all="ignore"):
                margin = evaluator.margin(self.tree)
        except RecursionError:
            raise self._error(_TOO_DEEP) from None
        except OperatorNotDefined:
            raise self._error("it uses an operator that is not allowed (powers are **).") from None
        except (InvalidExpression, TypeError, ValueError, IndexError, ArithmeticError) as error:
            raise self._error(f"it cannot be evaluated: {error}") from None
        if margin.ndim < 2:
            return margin
        return np.maximum(margin, 0).sum(axis=0) + np.minimum(margin.max(axis=0, initial=-1e100), 0)

    def _parse(self, variables: Mapping[str, Variable]) -> ast.expr:
        if len(self.text) > MAX_LENGTH:
            raise InputError(f"A requirement is longer than {MAX_LENGTH:,} characters.")
        try:
            tree = parse(self.text, variables, _BUILT_IN)
        except (RecursionError, MemoryError):  # the latter is how the parser's own stack ends
            raise self._error(_TOO_DEEP) from None
        except (SyntaxError, ValueError) as error:
            raise self._error(
                f"it is not an expression ({error.args[0]}).{self._hint(variables)}"
            ) from None
        if not isinstance(tree, _TESTS):
            raise self._error("it compares nothing. Write it as in 'x + y <= 10'.")
        return tree

    def _hint(self, variables: Mapping[str, Variable]) -> str:
        if re.search("(?<![<>=!])=(?!=)", self.text):
            return " Write == to compare."
        for name in variables:
            if keyword.iskeyword(name) or not name.isidentifier():
                return f" Spell names exactly; any can be put in backticks, as in `{name}`."
        return ""

    def _check_labels(self, node: ast.Compare, variables: Mapping[str, Variable]) -> None:
        """A mistyped label would make `!=` true everywhere, and `<` on text is alphabetical."""
        sides = [node.left, *node.comparators]
        items = [item for side in sides for item in getattr(side, "elts", [side])]
        for name in (side.id for side in sides if isinstance(side, ast.Name)):
            variable = variables.get(name)
            if not isinstance(variable, Labelled):
                continue
            ordered = any(type(op) in ORDERS for op in node.ops)
            if ordered and any(isinstance(label, str) for label in variable.labels):
                raise self._error(f"the labels of {name!r} are text: use ==, != or in [...].")
            for text in (item.value for item in items if isinstance(item, ast.Constant)):
                if isinstance(text, str) and variable.find(text) < 0:
                    hint = nearest(text, variable.labels)
                    raise self._error(f"{text!r} is not a label of {name!r}. {hint}")

    def _check_quotes(self, nodes: list[ast.AST], variables: Mapping[str, Variable]) -> None:
        """`'flow rate' != 0` compares text with a number, and would hold everywhere."""
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(text := node.value, str):
                labelled = (x for x in variables.values() if isinstance(x, Labelled))
                if text in variables and all(x.find(text) < 0 for x in labelled):
                    raise self._error(
                        f"{text!r} in quotes is text. Write `{text}` for the variable."
                    )

    def _error(self, reason: str) -> InputError:
        return InputError(f"Requirement {self}: {reason}")
