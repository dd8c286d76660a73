"""The columns that a study needs, and where a grid of cells has them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from mixdice.errors import InputError, nearest
from mixdice.sheets.cells import Cell, folded, is_blank, text_of, written
from mixdice.space import Space
from mixdice.space.space import free_name

MAX_MEGABYTES = 250
MAX_ROWS = 1_048_576  # as in Excel
MAX_CELLS = 25_000_000
HEADER_WITHIN = 200

Row = list[Cell]


@dataclass(frozen=True)
class Header:
    at: int  # its place among the grid's rows
    cells: Row
    places: dict[str, list[int]]  # of the wanted columns that it has


@dataclass(frozen=True)
class SheetTable:
    header: Row
    places: dict[str, int]
    rows: dict[int, Row]  # by the number that a spreadsheet shows; none shorter than the header

    def column(self, name: str) -> list[Cell]:
        place = self.places[name]
        return [row[place] for row in self.rows.values()]


def column_names(space: Space, outputs: Iterable[str]) -> list[str]:
    """The variables' columns and then the others, each with underscores until its name is free."""
    names = dict.fromkeys(space.column_names)
    for name in outputs:
        names[free_name(name, names)] = None
    return list(names)


def empty_table(names: list[str]) -> SheetTable:
    return SheetTable(list(names), {name: place for place, name in enumerate(names)}, {})


def find_header(grid: Iterable[Row], names: Sequence[str]) -> Header:
    """The first of the top rows with the most of `names`, or else with the most text."""
    exact = {form: name for name in names for form in (name, written(name))}
    alike = Counter(map(folded, names))
    loose = {folded(name): name for name in names if alike[folded(name)] == 1}
    best = Header(0, [], {})
    for at, cells in enumerate(islice(grid, HEADER_WITHIN)):
        places, guesses = defaultdict(list), defaultdict(list)
        for place, cell in enumerate(cells):
            if (text := text_of(cell).strip()) in exact:
                places[exact[text]].append(place)
            elif folded(cell) in loose:
                guesses[loose[folded(cell)]].append(place)
        best = max(best, Header(at, cells, guesses | places), key=likeness)
        if len(best.places) == len(names):
            break
    return best


def likeness(header: Header) -> tuple[int, int]:
    return len(header.places), sum(not is_blank(cell) for cell in header.cells)


def table_under(header: Header, grid: list[Row], names: Sequence[str]) -> SheetTable:
    for name in names:
        if name not in header.places:
            taken = {place for places in header.places.values() for place in places}
            others = [x for at, x in enumerate(header.cells) if at not in taken and not is_blank(x)]
            hint = nearest(name, others) if others else ""
            found = f" {hint.replace('Did you mean', 'Is it')}" if hint.endswith("?") else ""
            raise InputError(
                f"there is no column {name!r} in the header (row {header.at + 1}).{found} "
                f"A sheet needs the columns {', '.join(names):.500}."
            )
        if len(header.places[name]) > 1:
            first, second = (place + 1 for place in header.places[name][:2])
            raise InputError(f"columns {first} and {second} are both called {name!r}. Rename one.")
    places = {name: header.places[name][0] for name in names}
    width = len(header.cells)
    check_size(cells=len(grid) * width)
    rows = {}
    for number, row in enumerate(grid[header.at + 1 :], header.at + 2):
        row = row + [""] * (width - len(row))
        empty = all(is_blank(row[place]) for place in places.values())
        # Batches that were pasted in may bring their header along.
        repeated = all(row[place] == header.cells[place] for place in places.values())
        if not empty and not repeated:
            rows[number] = row
    return SheetTable(header.cells, places, rows)


def check_size(rows: int = 0, cells: int = 0) -> None:
    for count, limit, unit in ((rows, MAX_ROWS, "rows"), (cells, MAX_CELLS, "cells")):
        if count > limit:
            raise InputError(
                f"it spans {count:,} {unit}. The limit is {limit:,}. Delete rows and columns that "
                "the study does not need."
            )
