"""The values that a workbook stores for its formulas: which to trust, and which go stale."""

import re
import zipfile
from collections.abc import Callable, Iterator
from typing import Any
from xml.sax.saxutils import escape

from mixdice.sheets import xlsx

_ANY = re.compile(rb"<(?:\w+:)?f[ >/]")
_CELL = re.compile(
    rb"(?P<start><(?:\w+:)?c (?P<attributes>[^>]*)>\s*"
    rb"<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</(?:\w+:)?f>))\s*"
    rb"(?:<(?:\w+:)?v\b[^<>]*>(?P<value>[^<]*)</(?:\w+:)?v>)?"
)
_REFERENCE = re.compile(rb'\br="([A-Z]+)(\d+)"')
# Says that fullCalcOnLoad is ours. A program that saves the workbook anew drops the comment.
_CALCULATED = "mixdice: the stored values of formulas were calculated"
_BEFORE_CALC_PR = ("sheets", "functionGroups", "externalReferences", "definedNames")


def present(source: bytes) -> bool:
    return _ANY.search(source) is not None


def uncalculated(archive: zipfile.ZipFile, source: bytes) -> Iterator[tuple[int, int]]:
    """The row numbers and column places of a worksheet's formulas that have no real value."""
    if not present(source):
        return
    placeholder = b"0" if _has_placeholders(xlsx.parse(archive, xlsx.WORKBOOK)) else None
    for cell in _CELL.finditer(source):
        is_text = b't="str"' in cell["attributes"]  # whose value may well be empty
        if not is_text and cell["value"] in (None, b"", placeholder):
            yield from _positions(cell)


def refreshed(
    archive: zipfile.ZipFile, worksheet: str, source: bytes, needed: Callable[[int, int], bool]
) -> dict[str, bytes]:
    """The parts to write when a worksheet's XML becomes `source`, so that formulas follow it.

    Excel obeys fullCalcOnLoad. LibreOffice calculates only formulas without a stored value, so
    values that may be stale are dropped, but for those `needed` to read the worksheet again.
    """
    book, parts = xlsx.parse(archive, xlsx.WORKBOOK), xlsx.worksheet_parts(archive)
    own = parts.pop(worksheet)
    changed = {own: _without_values(source, needed)}
    others = {name: xml for name, part in parts.items() if present(xml := archive.read(part))}
    if not others and not present(source):
        return changed
    stale = [worksheet]
    for name in stale:  # grows as it goes
        reference = _reference_to(book, name)
        for other in [other for other, xml in others.items() if reference.search(xml)]:
            changed[parts[other]] = _without_values(others.pop(other), lambda *_: False)
            stale.append(other)
    if _calc_pr(book).getAttribute("fullCalcOnLoad") not in ("1", "true"):
        if not _has_placeholders(book):
            book.documentElement.insertBefore(book.createComment(_CALCULATED), _calc_pr(book))
        _calc_pr(book).setAttribute("fullCalcOnLoad", "1")
        changed[xlsx.WORKBOOK] = book.toxml("utf-8")
    return changed


def _has_placeholders(book: Any) -> bool:
    """XlsxWriter stores 0 for a formula. It asks for a calculation on loading or, in manual mode,
    says that there was none on saving; a spreadsheet that has calculated does neither."""
    settings = _calc_pr(book)
    if getattr(settings.previousSibling, "data", None) == _CALCULATED:
        return False
    on_load, on_save = map(settings.getAttribute, ("fullCalcOnLoad", "calcOnSave"))
    return on_load in ("1", "true") or on_save in ("0", "false")


def _calc_pr(book: Any) -> Any:
    """The calculation properties, added at their place in the schema if there are none."""
    root = book.documentElement
    for found in xlsx.find(root, "calcPr"):
        return found
    before = [node for node in root.childNodes if node.localName in _BEFORE_CALC_PR][-1]
    return root.insertBefore(xlsx.new(root, "calcPr"), before.nextSibling)


def _reference_to(book: Any, worksheet: str) -> re.Pattern[bytes]:
    """Finds a formula that names the worksheet, or a name defined on it."""
    quoted = worksheet.replace("'", "''")
    names = [
        rf"\b{re.escape(name.getAttribute('name'))}\b"
        for name in xlsx.find(book, "definedName")
        if name.firstChild and quoted in name.firstChild.data
    ]
    own = re.escape(escape(quoted)).replace("'", "(?:'|&apos;)") + "(?:'|&apos;)?[!:]"
    return re.compile(rf"<(?:\w+:)?f\b[^<]*?(?:{'|'.join([own, *names])})".encode())


def _without_values(source: bytes, needed: Callable[[int, int], bool]) -> bytes:
    def emptied(cell: re.Match[bytes]) -> bytes:
        kept = not cell["value"] or all(needed(*position) for position in _positions(cell))
        return cell[0] if kept else cell["start"]

    return _CELL.sub(emptied, source) if present(source) else source


def _positions(cell: re.Match[bytes]) -> list[tuple[int, int]]:
    """The cell's one position, or none if it does not state it."""
    return xlsx.positions(_REFERENCE, cell["attributes"])
