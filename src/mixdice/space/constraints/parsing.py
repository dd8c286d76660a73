"""The tree of an expression, with what Python's parser lacks: any name, and sums of any length."""

import ast
import keyword
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

_WORDS = {"and", "or", "not", "if", "else", "in", "is"}
_STRING = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_NUMBER = r"(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)[eE][-+]?\d+"  # its sign is no operator
_TOKEN = rf"{_STRING}|#.*|{_NUMBER}|\w+|\s+|\S"
_ENDS_OF_A_SUM = {*_WORDS, *",:<>=!"}
# Python nests a sum one level for each term, and gives up after some hundreds.
_MOST_NESTED_TERMS = 30


def parse(text: str, variables: Collection[str], built_in: Collection[str]) -> ast.expr:
    """A variable such as `opt.lr` becomes one `Name`, written bare or in backticks."""
    odd = [x for x in variables if x in text and _is_odd(x, variables, built_in)]
    bare = (re.escape(x) + r"(?!\w)" * x[-1].isalnum() for x in sorted(odd, key=len, reverse=True))
    prefix = "_" * (1 + max(map(len, re.findall("_+", text)), default=0))
    names: dict[str, str] = {}
    tokens = []
    for match in re.finditer(f"({'|'.join(['`[^`]+`', *bare])})|{_TOKEN}", text.strip()):
        if match[1]:
            names[alias := f"{prefix}{len(names)}"] = match[1].removeprefix("`").removesuffix("`")
        tokens.append(f" {alias} " if match[1] else match[0])
    tree = ast.parse(_flat_sums(tokens), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    return tree


def _is_odd(name: str, variables: Collection[str], built_in: Collection[str]) -> bool:
    """Whether Python cannot read a name. `a-b` stays a difference if `a` and `b` are variables."""
    if name.isascii() and name.isidentifier():
        return keyword.iskeyword(name) and name not in (*_WORDS, "True", "False", "None")
    if not any(map(str.isalpha, name)):
        return False
    try:
        nodes = list(ast.walk(ast.parse(name, mode="eval")))
    except (SyntaxError, ValueError):
        return True
    return any(
        isinstance(node, ast.Attribute)
        or (isinstance(node, ast.Name) and node.id not in variables and node.id not in built_in)
        for node in nodes
    )


@dataclass
class _Bracket:
    """The text within one pair of brackets: what is settled, and the sum that is being read."""

    text: str = ""
    terms: list[str] = field(default_factory=lambda: [""])  # all but the first begin with a sign

    def end_sum(self, end: str) -> str:
        first, *others = self.terms
        if len(self.terms) > _MOST_NESTED_TERMS:
            signed = ", ".join(f"{term[0]}({term[1:]})" for term in others)
            self.terms = [f" sum(+({first}), {signed}) "]
        self.text += "".join(self.terms) + end
        self.terms = [""]
        return self.text


def _flat_sums(tokens: Iterable[str]) -> str:
    """The text with each long sum as one call, which adds in the same order."""
    brackets, after_value = [_Bracket()], False
    for token in tokens:
        if token.startswith("#"):
            continue
        if token in ("(", "["):
            brackets.append(_Bracket(token))
        elif token in (")", "]") and len(brackets) > 1:
            inner = brackets.pop().end_sum(token)
            brackets[-1].terms[-1] += inner
        elif token in _ENDS_OF_A_SUM:
            brackets[-1].end_sum(token)
        elif token in ("+", "-") and after_value:
            brackets[-1].terms.append(token)
        else:
            brackets[-1].terms[-1] += token
        if not token.isspace():
            after_value = token not in _ENDS_OF_A_SUM and token not in "([+-*/%"
    return "".join(bracket.end_sum("") for bracket in brackets).strip()
