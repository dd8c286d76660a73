"""A workbook's XML. Rows are added to it in place, and other parts stay byte for byte.

Loading and saving with a library would drop formulas' values, and whatever else it does not know.
"""

import io
import math
import posixpath
import re
import zipfile
from functools import cache
from typing import Any
from xml.dom import minidom

from mixdice.errors import InputError
from mixdice.sheets.cells import text_of
from mixdice.sheets.table import Row

WORKBOOK = "xl/workbook.xml"

_ROW = re.compile(rb'<(?:\w+:)?row [^>]*?\br="(\d+)"')
_KEPT = b"<!--rows above-->"
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)")


def stored(value: Any) -> tuple[str, str]:
    """A value's cell type (boolean, number or string) and its text in the XML."""
    if isinstance(value, int | float) and math.isfinite(value):
        return "b" if isinstance(value, bool) else "n", str(+value)
    # XML has no control characters; a workbook writes them as _x001B_.
    return "s", _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text_of(value))


@cache
def column_place(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1


def reference(number: int, place: int) -> str:
    return f"{_letters(place)}{number}"


def positions(pattern: re.Pattern[bytes], source: bytes) -> list[tuple[int, int]]:
    """The row numbers and column places of a pattern whose groups are the two halves of B7."""
    return [(int(number), column_place(x.decode())) for x, number in pattern.findall(source)]


def worksheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """The name of each worksheet's file in the archive."""
    targets = _related(archive, WORKBOOK, "worksheet")
    return {
        sheet.getAttribute("name"): targets[link.value]
        for sheet in find(parse(archive, WORKBOOK), "sheet")
        for link in sheet.attributes.values()
        if link.localName == "id" and link.value in targets
    }


def grown_tables(
    archive: zipfile.ZipFile, part: str, header: int, last: int, count: int
) -> dict[str, bytes]:
    """The tables that start at row `header` and reach row `last`, with `count` rows below that."""
    changed = {}
    for name in _related(archive, part, "table").values():
        document = parse(archive, name)
        table = document.documentElement
        start, _, end = table.getAttribute("ref").partition(":")
        bottom, right = _position(end or start)
        has_totals = table.getAttribute("totalsRowCount") not in ("", "0")  # which stay its end
        if _position(start)[0] == header and last <= bottom < last + count and not has_totals:
            for node in (table, *find(table, "autoFilter")):
                node.setAttribute("ref", f"{start}:{reference(last + count, right)}")
            changed[name] = document.toxml("utf-8")
    return changed


def _related(archive: zipfile.ZipFile, part: str, kind: str) -> dict[str, str]:
    """The parts of one kind that a part links to, by the link's id."""
    folder, name = posixpath.split(part)
    if (links := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return {}
    targets = {
        link.getAttribute("Id"): posixpath.join("/", folder, link.getAttribute("Target"))
        for link in find(parse(archive, links), "Relationship")
        if link.getAttribute("Type").endswith(f"/{kind}")
    }
    return {key: posixpath.normpath(target)[1:] for key, target in targets.items()}


def with_parts(archive: zipfile.ZipFile, changed: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for entry in archive.infolist():
            copy.writestr(entry, changed.get(entry.filename) or archive.read(entry))
    return file.getvalue()


def with_rows(source: bytes, first: int, rows: list[Row]) -> bytes:
    """A worksheet's XML with `rows` in the empty rows from number `first` on."""
    # The rows above are not parsed: there may be a million.
    above = [row.start() for row in _ROW.finditer(source) if int(row[1]) < first] or [0]
    kept = source[above[0] : above[-1]]
    document = minidom.parseString(source.replace(kept, _KEPT, 1) if kept else source)
    [grid] = find(document, "sheetData")
    for merged in find(document, "mergeCell"):  # it would hide the new values
        if _position(merged.getAttribute("ref").split(":")[-1])[0] >= first:
            _refuse_overlap(merged.getAttribute("ref"), first, rows)
    for number, values in enumerate(rows, first):
        row = _child(grid, "row", str(number))
        if row.hasAttribute("spans"):
            row.removeAttribute("spans")
        for place, value in enumerate(values):
            if value != "":
                _fill(_child(row, "c", reference(number, place)), value)
    for dimension in find(document, "dimension"):  # some readers stop where it says
        ends = dimension.getAttribute("ref").split(":")
        height, width = _position(ends[-1])
        last = reference(max(height, first + len(rows) - 1), max(width, len(rows[0]) - 1))
        dimension.setAttribute("ref", f"{ends[0]}:{last}")
    return document.toxml("utf-8").replace(_KEPT, kept, 1)


def _refuse_overlap(merged: str, first: int, rows: list[Row]) -> None:
    corners = merged.split(":")
    (top, left), (bottom, right) = _position(corners[0]), _position(corners[-1])
    covered = rows[max(top - first, 0) : bottom + 1 - first]
    if any(value != "" for row in covered for value in row[left : right + 1]):
        raise InputError(f"the new rows would fall in the merged cells {merged}. Unmerge them.")


def parse(archive: zipfile.ZipFile, part: str) -> Any:
    return minidom.parseString(archive.read(part))


def find(node: Any, tag: str) -> list[Any]:
    return node.getElementsByTagNameNS("*", tag)


def new(parent: Any, tag: str) -> Any:
    name = f"{parent.prefix}:{tag}" if parent.prefix else tag
    return parent.ownerDocument.createElementNS(parent.namespaceURI, name)


def _child(parent: Any, tag: str, reference: str) -> Any:
    """The row or cell at a reference. One that exists already, empty, keeps its formatting."""
    following = None
    for node in (node for node in reversed(parent.childNodes) if node.localName == tag):
        if not node.hasAttribute("r"):
            raise InputError("its rows are not numbered. Save it from a spreadsheet first.")
        if node.getAttribute("r") == reference:
            return node
        if _position(node.getAttribute("r")) < _position(reference):
            break
        following = node
    node = new(parent, tag)
    node.setAttribute("r", reference)
    return parent.insertBefore(node, following)


def _fill(cell: Any, value: Any) -> None:
    if find(cell, "f"):
        raise InputError(f"the cell {cell.getAttribute('r')} holds a formula. Use --out instead.")
    for node in list(cell.childNodes):
        cell.removeChild(node)
    kind, text = stored(value)
    cell.setAttribute("t", "inlineStr" if kind == "s" else kind)
    if kind == "s":
        holder = cell.appendChild(new(cell, "is")).appendChild(new(cell, "t"))
        holder.setAttribute("xml:space", "preserve")
    else:
        holder = cell.appendChild(new(cell, "v"))
    holder.appendChild(cell.ownerDocument.createTextNode(text))


def _position(reference: str) -> tuple[int, int]:
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :]), column_place(letters)


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(65 + place % 26)
