"""11.4% is 0.114, as in a spreadsheet, unless the column seems to count to 100."""

from collections.abc import Iterable

from mixdice.errors import InputError
from mixdice.sheets.cells import Numbers, is_percentage
from mixdice.sheets.table import SheetTable
from mixdice.space import Space
from mixdice.space.numeric import Number
from mixdice.trials.goals import Goals


def refuse_doubtful(table: SheetTable, space: Space, goals: Goals, numbers: Numbers) -> None:
    columns = list(table.places)
    for name, variable in space.variables.items():
        if isinstance(variable, Number):
            for column in columns[space.columns[name]]:
                shares = _shares(table, column, numbers)
                if any(variable.low <= 100 * x <= variable.high for x in shares.values()):
                    _compare(column, shares, (variable.low, variable.high), "has the bound")
    for name, column in zip(goals.names, columns[len(space.layout) :]):
        if shares := _shares(table, column, numbers):
            plain = (cell for cell in table.column(column) if not is_percentage(cell))
            others = (x for cell in plain for x in numbers.candidates(cell)[:1])
            _compare(column, shares, others, "also holds")
            bounds = [x for x in goals.constraints.get(name, ()) if x is not None]
            _compare(column, shares, bounds, "has the bound")


def _shares(table: SheetTable, column: str, numbers: Numbers) -> dict[int, float]:
    """A column's percentages by row, less 0%, which has only one meaning."""
    return {
        number: share
        for number, cell in zip(table.rows, table.column(column))
        if is_percentage(cell)
        for share in numbers.candidates(cell)[:1]
        if share
    }


def _compare(column: str, shares: dict[int, float], others: Iterable[float], has: str) -> None:
    number, share = max(shares.items(), key=lambda item: abs(item[1]))
    other = max((x for x in others if abs(x) < float("inf")), key=abs, default=0)
    # A fraction seldom passes 1, and 0.5 beside 0.3% is likelier to be 0.5% than 50%.
    if abs(other) > min(max(1, 2 * abs(share)), 30 * abs(share)):
        raise InputError(
            f"row {number}, column {column!r}: {100 * share:g}% may mean {share:g} or "
            f"{100 * share:g}, since the column {has} {other:g}. Write the column's numbers "
            "without %, in the study's unit (in a workbook, clear the percent format first)."
        )
