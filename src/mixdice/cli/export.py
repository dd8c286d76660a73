"""`mixdice export`: every trial as a row that `suggest` reads back."""

from collections.abc import Iterator
from heapq import merge
from pathlib import Path
from typing import Any

import click

from mixdice import files
from mixdice.cli.sheets.records import FAILED, variable_cells
from mixdice.cli.sheets.sheet import file_bytes
from mixdice.cli.sheets.table import Row, column_names
from mixdice.cli.sheets.text import Dialect
from mixdice.study import Study

_NOTES = ("trial", "status", "feasible", "error", "seconds")


def export(study: Study, out: Path | None) -> None:
    if out:
        files.replace(out, file_bytes(out, _rows(study), Dialect()))
    else:
        click.echo(Dialect().file(_rows(study)), nl=False)


def _rows(study: Study) -> Iterator[Row]:
    result, pending = study.result(), study.pending
    names = result.history.goals.names
    extras = list(dict.fromkeys(name for row in result.history.extras.values() for name in row))
    yield column_names(study.space, map(str, [*names, *extras, *_NOTES]))
    finished = set(result.rows.tolist())  # a run may have finished more in the meantime
    pending = [trial for trial in pending if trial.id not in finished]
    for trial in merge(result.trials, pending, key=lambda trial: trial.id):
        outputs = trial.outputs
        if trial.status == "failed":
            outputs = outputs | dict.fromkeys(names, FAILED)
        feasible = "" if trial.status == "pending" else trial.feasible
        notes = trial.id, trial.status, feasible, trial.error, trial.seconds
        values = [*map(outputs.get, [*names, *extras]), *notes]
        yield variable_cells(study.space, trial.params) + list(map(_cell, values))


def _cell(value: Any) -> Any:
    if value is None:
        return ""
    return value.tolist() if hasattr(value, "tolist") else value
