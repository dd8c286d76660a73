"""What one cell means. A workbook's cell may hold a number, a truth or a date; others hold text."""

import datetime
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum
from typing import Any

from mixdice.errors import InputError, nearest
from mixdice.space.labels import Binary, Labelled

Cell = Any


class Percentage(float):
    """A workbook's number that is shown with a percent sign: 0.114 for 11.4%."""


class NoValue(Enum):
    """A workbook's cell that would pass for empty or for 0, and what to say if it is read."""

    UNCALCULATED = (
        "it is a formula that no spreadsheet has calculated. Open the workbook in one, recalculate "
        "it (Ctrl+Alt+F9 in Excel, Ctrl+Shift+F9 in LibreOffice), and save it."
    )
    MERGED = "it is merged with another cell. Unmerge them, and give each its own value."


_SPACES = " \u00a0\u2009\u202f'’"
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eEdD][+-]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+(?:[{mark}]\d*)?)"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans(mark + "dD", ".ee", other + _SPACES) for mark, other in (".,", ",.")
}
_LOOKALIKES = str.maketrans("−–－＋．，％", "---+.,%")
_LONGEST_NUMBER = 400
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE = re.compile(r"-\d+(?:[.,]\d+)?")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def is_percentage(cell: Cell) -> bool:
    return cell.rstrip().endswith(("%", "％")) if type(cell) is str else type(cell) is Percentage


def folded(cell: Cell) -> str:
    """Text without the differences that nobody means: case, spacing, composed accents."""
    return " ".join(unicodedata.normalize("NFKC", text_of(cell)).casefold().split())


def text_of(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.time) and not value.second:
        return value.isoformat("minutes")
    return str(value)


def written(value: Any, decimal: str = ".") -> str:
    """A value for a CSV file. An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, float):
        return str(value).replace(".", decimal)
    text = text_of(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def readings(cell: Cell) -> dict[str, float]:
    """The number in a cell, by each decimal mark under which it is one."""
    if isinstance(cell, int | float):
        return dict.fromkeys(_FORMS, float(cell))
    if not isinstance(cell, str) or len(text := cell.strip()) > _LONGEST_NUMBER:
        return {}
    if not text.isascii():
        text = text.translate(_LOOKALIKES)
    if text.endswith("%") and not is_percentage(text := text[:-1]):
        # In floats 11.4 / 100 is not 0.114.
        return {mark: float(Decimal(str(x)).scaleb(-2)) for mark, x in readings(text).items()}
    return {
        mark: float(text.translate(_TO_PYTHON[mark]))
        for mark, form in _FORMS.items()
        if form.fullmatch(text)
    }


class Numbers:
    """Reads a sheet's numbers. 1.234 and 1,234 are read only as its other numbers bear out."""

    def __init__(self, cells: Iterable[Cell], usual: str, stated: str | None) -> None:
        self._values: dict[Cell, float] = {}
        self._doubtful: dict[str, dict[str, float]] = {}
        marks, grouped = set(), False
        for cell in set(cells):
            found = readings(cell)
            if len(found) == 2 and found["."] != found[","]:
                self._doubtful[cell] = found
                continue
            for mark, value in found.items():
                self._values[cell] = value
                if len(found) == 1:
                    marks.add(mark)
                    grouped = grouped or ("," if mark == "." else ".") in cell
        self.decimal = stated or (next(iter(marks)) if len(marks) == 1 else usual)
        for cell, found in self._doubtful.items():
            if stated or (len(marks) < 2 and (grouped or self.decimal in cell)):
                self._values[cell] = found[self.decimal]

    def candidates(self, cell: Cell) -> list[float]:
        return [self._values[cell]] if cell in self._values else [*readings(cell).values()]

    def read(self, cell: Cell) -> float:
        if cell in self._values:
            return self._values[cell]
        if cell in self._doubtful:
            small, large = sorted(self._doubtful[cell].values(), key=abs)
            raise InputError(
                f"{cell!r} may mean {small:g} or {large:g}. Name the sheet's decimal mark with "
                "--decimal point or --decimal comma."
            )
        _refuse_empty(cell)
        advice = _date_hint(cell) or " Write the number alone."
        raise InputError(f"{text_of(cell)!r:.100} is not a number.{advice}")


class Labels:
    """Finds a variable's labels as they come back from a person or a spreadsheet."""

    def __init__(self, variable: Labelled, numbers: Numbers) -> None:
        self._labels, self._numbers = variable.labels, numbers
        self._exact = {written(label): label for label in self._labels}
        if len(self._exact) < len(self._labels):
            raise InputError("two of its labels look the same in a sheet. Rename one.")
        self._exact |= {text_of(label): label for label in self._labels}
        self._loose: dict[str | float, list[Any]] = defaultdict(list)
        for label in self._labels:
            keys: set[Any] = {folded(label), folded(written(label)), *readings(label).values()}
            if isinstance(label, bool) or isinstance(variable, Binary):
                keys |= {word for word, truth in _TRUTHS.items() if truth == label}
            for key in keys:
                self._loose[key].append(label)

    def read(self, cell: Cell) -> Any:
        if isinstance(cell, str) and cell in self._exact:
            return self._exact[cell]
        # A workbook's number 1 may have been typed as "1" or as "01".
        by_text = folded(cell) in self._loose and type(cell) not in (int, float, Percentage)
        keys = [folded(cell)] if by_text else self._numbers.candidates(cell)
        matches = {written(x): x for key in keys for x in self._loose.get(key, ())}
        if len(matches) == 1:
            return matches.popitem()[1]
        if matches:
            options = " or ".join(map(repr, matches.values()))
            raise InputError(f"{cell!r} may mean {options}. Write one of them, as text.")
        _refuse_empty(cell)
        text = text_of(cell).strip()
        hint = nearest(text, self._labels) + _date_hint(cell)
        if "Did you mean" not in hint:
            hint += " To retire a label, keep it in the list and rule it out with require."
        raise InputError(f"{text!r:.100} is not one of its labels. {hint}")


def _refuse_empty(cell: Cell) -> None:
    if isinstance(cell, NoValue):
        raise InputError(cell.value)
    if is_blank(cell):
        raise InputError("the value is missing. Fill it in, also if it is the same as above.")


def _date_hint(cell: Cell) -> str:
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
        return " The spreadsheet took it for a date or time: change the cell's format, and retype."
    return ""
