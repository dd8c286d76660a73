"""`mixdice export`: every trial as a row that `suggest` reads back."""

from collections.abc import Iterator
from heapq import merge
from itertools import chain
from pathlib import Path
from typing import Any

from mixdice._util import files
from mixdice.cli.printing import print_bytes
from mixdice.sheets.cells import text_of
from mixdice.sheets.outputs import NOTES, is_export_within
from mixdice.sheets.records import FAILED, OUTDATED, variable_cells
from mixdice.sheets.sheet import file_bytes
from mixdice.sheets.table import Row, column_names
from mixdice.sheets.text import Dialect
from mixdice.study.result import Trial
from mixdice.study.study import Study


def export(study: Study, out: Path | None) -> None:
    rows = _rows(study)
    if out is None:
        print_bytes(Dialect().file(rows))
        return
    header = next(rows)
    data = file_bytes(out, chain([header], rows), Dialect())
    widths = len(study.space.layout), len(study.history.goals.names)
    kind = "an export of these same trials"
    files.check_output(out, kind, lambda path: is_export_within(path, data, header, *widths))
    files.replace(out, data)


def _rows(study: Study) -> Iterator[Row]:
    # In this order a trial that a run finishes in the meantime is in both, and not in neither.
    pending, result = study.pending, study.result()
    names = result.history.goals.names
    extras = list(dict.fromkeys(name for row in result.history.extras.values() for name in row))
    yield column_names(study.space, map(str, [*names, *extras, *NOTES]))
    last = None
    for trial in merge(result.trials, pending, key=lambda trial: trial.id):
        if trial.id == last:
            continue
        last = trial.id
        feasible = "" if trial.status == "pending" else trial.feasible
        notes = trial.id, trial.status, feasible, trial.error, trial.seconds
        values = [*_results(trial, names), *map(trial.outputs.get, extras), *notes]
        yield variable_cells(study.space, trial.params) + list(map(_cell, values))


def _results(trial: Trial, names: list[str]) -> list[Any]:
    if trial.status == FAILED:
        return [FAILED] * len(names)
    values = list(map(trial.outputs.get, names))
    if trial.status == OUTDATED:
        # The word is in the result's own cell, so that it survives the loss of other columns.
        return [OUTDATED if x is None else f"{OUTDATED}: {text_of(x)}" for x in values]
    return values


def _cell(value: Any) -> Any:
    if value is None:
        return ""
    return value.tolist() if hasattr(value, "tolist") else value
