"""The numbers in what a program wrote."""

import json
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from mixdice.errors import InputError, nearest
from mixdice.evaluators.command import units

MAX_OUTPUT_BYTES = 64 << 20

# Fortran writes 1.5D+03, and drops the letter from an exponent of three digits: 1.5+100.
_NUMBER = re.compile(
    r"(?P<digits>[+-]?(?:\d+\.?\d*|\.\d+))(?:[edq](?P<power>[+-]?\d+)|(?P<bare>[+-]\d{3}\b))?"
    r"|[+-]?(?:nan|inf(?:inity)?)\b",
    re.IGNORECASE,
)
_STRING_OR_D = re.compile(r'("(?:\\.|[^"\\])*")|(?<=\d)[dD](?=[+-]?\d)')
_GAP = re.compile(r"[\s:=]*")
_IN_WORD = re.compile(r"(?<=\w)\w")
_REST_OF_NAME = re.compile(r"(?<=\w)\w+[ \t:=]+[-+.\d]")
_MORE_DIGITS = re.compile(r",\d")
_SPACE = re.compile(r" ?")


class Unreadable(Exception):
    """Its message is the reason why the trial failed."""


class OutputReader:
    def __init__(self, names: Sequence[str], patterns: Mapping[str, str], whole_file: bool) -> None:
        self.names, self.whole_file = list(names), whole_file
        self.patterns = {name: _compiled(name, pattern) for name, pattern in patterns.items()}
        if patterns and (missing := [name for name in names if name not in patterns]):
            raise InputError(f"patterns has none for {missing[0]!r}, only for {list(patterns)}.")
        self._units: dict[str, str] = {}  # the first that each output came with

    def read(self, path: Path) -> dict[str, Any]:
        if not path.is_file():
            raise Unreadable(f"the program wrote no {path.name}")
        text = tail(path)
        if self.patterns:
            found = {name: self._search(name, text) for name in self.patterns}
            outputs = {name: value for name, value in found.items() if value is not None}
            if missing := [name for name in self.names if name not in outputs]:
                raise Unreadable(f"the pattern for {missing[0]!r} found nothing in {path.name}")
        else:
            is_json = self.whole_file and text.lstrip().startswith("{")
            outputs = self._parse(text.strip() if is_json else last_line(text), path.name)
        return outputs | {name: _measurement(name, outputs) for name in self.names}

    def _search(self, name: str, text: str) -> float | str | None:
        """The last match's first group or, if the pattern has none, what follows the match."""
        pattern = self.patterns[name]
        last = _last_match(pattern, text)
        if last is None or (pattern.groups and last[1] is None):
            return None
        start, end = last.span(1) if pattern.groups else (last.end(), last.end())
        start = _after(_GAP, text, start)
        # A group such as ([\d.]+) stops short of an exponent, which still belongs to the number.
        number = _NUMBER.match(text, start)
        if number and not pattern.groups and _MORE_DIGITS.match(text, number.end()):
            number = number if "." in number[0] else None  # 1,5 is not 1
        # A further output such as 3D may be text, so there the letters in a group are kept.
        letters = units.SUFFIX if name in self.names or _convention(pattern) else _SPACE
        rest_of_line = text[start : start + 40].partition("\n")[0]
        if not number or text[_after(letters, text, number.end()) : end].strip():
            return text[start:end] or rest_of_line
        try:
            return self._scaled(name, last, number)
        except Unreadable:
            if name in self.names:
                raise
            return rest_of_line

    def _scaled(self, name: str, match: re.Match[str], number: re.Match[str]) -> float | None:
        text, value = match.string, _number(number[0])
        start = _after(_SPACE, text, number.end())
        end = _after(units.SUFFIX, text, start)
        suffix, joined = text[start:end], start == number.end()
        convention = _convention(match.re)
        if not suffix or (convention is None and _spells_out(match, start)):
            return value
        # After a space come words, such as "passed", as often as units.
        counts = joined or (convention == "si" and match.end() >= end)
        factor = units.factor(suffix, convention) if counts else 1
        if factor is None or (factor != 1 and text[end : end + 1].isdigit()):  # as in 4k7
            raise Unreadable(
                f"{name} is {text[number.start() : end]}, whose {suffix!r} may be a scale factor "
                f"or a unit. For a unit, end the pattern in (\\S+){suffix}. For a scale factor, "
                "end it in (?P<spice>\\S+) or (?P<si>\\S+)."
            )
        first = suffix if convention or factor != 1 else self._units.setdefault(name, suffix)
        if units.differ_in_scale(first, suffix):
            raise Unreadable(
                f"{name} is in {suffix!r}, but was in {first!r} before. To convert both, end the "
                "pattern in (?P<si>\\S+) *\\w*."
            )
        return value and float(Decimal(str(value)) * Decimal(str(factor)))

    def _parse(self, text: str, source: str) -> dict[str, Any]:
        if (number := _number(text)) is not None:
            return {self.names[0]: number}
        try:
            outputs = json.loads(_STRING_OR_D.sub(lambda match: match[1] or "e", text))
        except (ValueError, RecursionError):
            outputs = None
        if not isinstance(outputs, dict):
            got = f"{text!r:.200}" if text else "nothing"
            raise Unreadable(f"expected a number or a JSON object to end {source}, got {got}")
        return outputs


def tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - MAX_OUTPUT_BYTES))
        return file.read().decode("utf-8-sig", "replace").replace("\r\n", "\n")


def last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].rpartition("\r")[2].strip()


def _compiled(name: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise InputError(f"The pattern for {name!r} is no regular expression: {error}.") from None


def _after(optional: re.Pattern[str], text: str, start: int) -> int:
    return optional.match(text, start).end()  # type: ignore[union-attr]


def _convention(pattern: re.Pattern[str]) -> str | None:
    return next((name for name in units.CONVENTIONS if name in pattern.groupindex), None)


def _spells_out(match: re.Match[str], suffix: int) -> bool:
    """Whether the pattern asks for this very suffix, as (\\S+)m does, which makes it the unit."""
    text = match.string
    if not match.re.groups or match.end(1) > suffix:
        return False
    changed = text[:suffix] + ("u" if text[suffix] == "k" else "k") + text[suffix + 1 :]
    return match.re.match(changed, match.start()) is None


def _last_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """A bare name such as mass means biomass or mass2 only if it never stands by itself."""
    last = whole = None
    for last in pattern.finditer(text):
        if not (_IN_WORD.match(text, last.start()) or _REST_OF_NAME.match(text, last.end())):
            whole = last
    return last if pattern.groups else whole or last


def _number(text: str) -> float | None:
    match = _NUMBER.fullmatch(text.strip())
    if match is None or match["digits"] is None:
        return float(text) if match else None
    return float(f"{match['digits']}e{match['power'] or match['bare'] or 0}")


def _measurement(name: str, outputs: dict[str, Any]) -> float:
    if name not in outputs:
        raise Unreadable(f"the output has no {name!r}. {nearest(name, outputs)}")
    value = outputs[name]
    number = float(value) if isinstance(value, bool) else _number(str(value))
    if number is None:
        raise Unreadable(f"{name} is not a number: {value!r:.200}")
    return number
