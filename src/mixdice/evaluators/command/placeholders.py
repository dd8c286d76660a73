"""Placeholders such as {plies}, {ribs[3]} and {thickness:8.3f} in arguments and input files."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from mixdice.errors import Abort, InputError, nearest
from mixdice.space import Space

# Braces around anything but a name are the program's own: JSON, C, awk.
_FIELD = re.compile(
    r"\{(?P<literal>\{[^{}\n]+\})\}"
    r"|\{(?P<name>[^{}\[\]:\n]+)(?:\[(?P<element>\d+)\])?(?::(?P<format>[^{}\s]+))?\}"
)


class Placeholders:
    def __init__(self, space: Space, others: Iterable[str]) -> None:
        sizes = {name: variable.size for name, variable in space.variables.items()}
        self._known = dict.fromkeys(others) | sizes

    def check(self, text: str, where: str) -> None:
        """Refuses a mistyped placeholder, which would reach the program as it is."""
        for field in _FIELD.finditer(text):
            name, element = field["name"], field["element"]
            if name in self._known:
                if element and int(element) >= (self._known[name] or 0):
                    raise InputError(f"{where} has {field[0]}, but {name!r} has no such element.")
            elif name and name.isidentifier() and not text.endswith("$", 0, field.start()):
                raise InputError(
                    f"{where} has {field[0]}, which is not a variable. "
                    f"{nearest(name, self._known)} To keep the braces, write {{{field[0]}}}."
                )

    def fill(self, text: str, values: dict[str, Any]) -> str:
        """A variable that is switched off leaves nothing."""

        def replace(field: re.Match[str]) -> str:
            if field["name"] in self._known:
                return " ".join(_words(field, values))
            literal = field["literal"] and _FIELD.fullmatch(field["literal"])
            return literal[0] if literal and literal["name"].isidentifier() else field[0]

        return _FIELD.sub(replace, text)

    def arguments(self, arguments: Sequence[str], values: dict[str, Any]) -> list[str]:
        """An array on its own gives an argument per element; a switched-off option is left out."""
        filled: list[str] = []
        for before, argument in zip(["", *arguments], arguments):
            fields = [x for x in _FIELD.finditer(argument) if x["name"] in self._known]
            alone = len(fields) == 1 and fields[0][0] == argument
            off = bool(fields) and all(field["name"] not in values for field in fields)
            if off and alone and re.fullmatch(r"--?[^\W\d][\w-]*", before):
                filled.pop()
            elif alone and not off:
                filled += _words(fields[0], values)
            elif not (off and argument.startswith("-")):
                filled.append(self.fill(argument, values))
        return filled


def _words(field: re.Match[str], values: dict[str, Any]) -> list[str]:
    value = values.get(field["name"], [])
    if field["element"] and value:
        value = value[int(field["element"])]
    items = value if isinstance(value, list) else [value]
    try:
        return [format(x, field["format"]) if field["format"] else _text(x) for x in items]
    except (TypeError, ValueError) as error:
        raise Abort(f"Cannot write {value!r} as {field[0]}: {error}.") from None


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value < 0:
        return format(Decimal(repr(value)), "f")  # argparse takes -1e-05 for an option
    return str(value)
