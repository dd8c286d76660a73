"""Whether a file is an earlier batch or export, which a new one replaces without any loss."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from mixdice._util import files
from mixdice.errors import InputError
from mixdice.sheets import text, workbook
from mixdice.sheets.cells import Cell, folded, is_blank, text_of, written
from mixdice.sheets.records import FAILED, OUTDATED
from mixdice.sheets.table import MAX_MEGABYTES, Row

NOTES = ("trial", "status", "feasible", "error", "seconds")


def is_batch(path: Path, header: Row, settings: Collection[int], encoding: str) -> bool:
    """Whether the file has these columns, and only settings in them."""
    names = [written(cell) for cell in header]
    rows = _aligned(_grid(files.read_bytes(path, MAX_MEGABYTES), names, encoding), names)
    others = [place for place in range(len(header)) if place not in settings]
    return rows is not None and all(is_blank(row[place]) for row in rows for place in others)


def is_export_within(path: Path, new: bytes, names: list[str], settings: int, results: int) -> bool:
    """Whether the export `new` has all that the file holds. It starts with so many columns of
    settings, and then of results."""
    if path.stat().st_size > len(new) + MAX_MEGABYTES * 10**6:
        return False
    # Both pass through one reader, so that equal values are equal cells.
    old, (header, *rows) = (_grid(data, names, "utf-8") for data in (path.read_bytes(), new))
    earlier = _aligned(old, header)
    if earlier is None or not set(header[-len(NOTES) :]) <= set(old[0]):
        return False
    unchanged = set(map(tuple, rows)).intersection(map(tuple, earlier))
    later = defaultdict(list)
    for row in rows:
        if tuple(row) not in unchanged:
            later[tuple(row[:settings])].append(row[settings:])
    return all(
        any(_follows(row[settings:], other, results) for other in later[tuple(row[:settings])])
        for row in earlier
        if tuple(row) not in unchanged
    )


def _follows(old: Row, new: Row, results: int) -> bool:
    """Whether `new` may be the same trial later on. Both are outputs and then NOTES."""
    *outputs, trial, status, feasible, error, seconds = old
    *new_outputs, _, new_status, _, new_error, new_seconds = new
    retried = status in ("pending", FAILED) and (status, seconds) != (new_status, new_seconds)
    if retried and status == FAILED:  # what the failed attempt gave is no loss
        outputs, error = ["" if cell == FAILED else cell for cell in outputs[:results]], ""
    return (
        all(_value(cell) in ("", _value(other)) for cell, other in zip(outputs, new_outputs))
        and text_of(trial).isdecimal()
        and status in ("pending", "complete", FAILED, OUTDATED, new_status)
        and folded(feasible) in ("", "true", "false")
        and error in ("", new_error)
        and (seconds in ("", new_seconds) or retried)
    )


def _value(cell: Cell) -> str:
    """A result stays the same when it becomes outdated."""
    return text_of(cell).removeprefix(OUTDATED).removeprefix(": ").removesuffix(".0")


def _aligned(grid: list[Row], header: Row) -> list[Row] | None:
    """The grid's rows in the columns of `header`; None if it has anything in other columns."""
    if not grid:
        return None
    own, rows = grid[0], [row for row in grid[1:] if any(cell != "" for cell in row)]
    if any(not is_blank(cell) for row in rows for cell in row[len(own) :]):
        return None
    rows = [row + [""] * (len(own) - len(row)) for row in rows]
    if own == header:
        return rows
    places = {_name(cell): place for place, cell in enumerate(own)}
    if len(places) < len(own) or "" in places or not places.keys() <= set(map(_name, header)):
        return None
    order = [places.get(_name(cell)) for cell in header]
    return [["" if place is None else row[place] for place in order] for row in rows]


def _name(cell: Cell) -> str:
    return folded(cell).removeprefix("'")


def _grid(data: bytes, names: list[str], encoding: str) -> list[Row]:
    """The cells of a file that holds nothing else; none for any other file."""
    try:
        if data.startswith(workbook.SIGNATURE):
            return workbook.bare_grid(data)
        return text.bare_grid(data, names, encoding)
    except InputError:
        return []
