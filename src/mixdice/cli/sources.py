"""The study that a command's arguments name: a study file, or a study.toml and a sheet."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from mixdice import files
from mixdice.cli import config as configuration
from mixdice.cli.config import Config
from mixdice.cli.sheets.records import Record
from mixdice.cli.sheets.sheet import Sheet, SheetOptions
from mixdice.errors import InputError
from mixdice.study import Study

_SQLITE = b"SQLite format 3\0"


def open_study(path: Path, sheet: Path | None, options: SheetOptions, out: Path | None) -> Study:
    """The study to show. `out` is where it will be shown, which must not be one of its files."""
    files.refuse_overwrite(out, path, sheet)
    with path.open("rb") as file:
        is_study_file = path.suffix == ".db" or file.read(len(_SQLITE)) == _SQLITE
    if is_study_file and sheet is None:
        return Study.load(path)
    config = load_config(path)
    files.refuse_overwrite(out, config.storage, config.earlier_sheet)
    if sheet is not None:
        records = Sheet(sheet, config.space, config.goals, options).records
        # Otherwise the best would be the luckiest of a point's results.
        noisy = config.study_options.get("noisy", _has_replicates(records))
        return study_of(config, records, sheet, options, noisy=noisy)
    if not config.storage.exists():
        raise InputError(
            f"There is no study file {config.storage} yet. Start with 'mixdice run {path}', or "
            f"name a sheet after {path}."
        )
    return Study.load(config.storage)


def load_config(path: Path) -> Config:
    if path.suffix.lower() in (".db", ".csv", ".tsv", ".xlsx"):
        raise InputError(f"Expected a study.toml, which describes the variables, not {path}.")
    return configuration.load(path)


def initial(config: Config, options: SheetOptions, besides: Path | None = None) -> list[Any]:
    """The file's `initial`, for the library. A sheet's rows without a result are points to try."""
    path = config.earlier_sheet
    if path is None or (besides and files.same(path, besides)):
        return config.first_points
    if not path.exists():
        raise InputError(f"{config.path}: initial names {path}, which does not exist.")
    records = Sheet(path, config.space, config.goals, options).records
    return [x.params if x.outcome is None else (x.params, x.outcome) for x in records]


def study_of(
    config: Config, records: list[Record], sheet: Path, options: SheetOptions, **changes: Any
) -> Study:
    """A study in memory that knows a sheet's records."""
    finished = [record for record in records if record.outcome is not None]
    waiting = [record for record in records if record.outcome is None]
    known = [(x.params, x.outcome) for x in finished] + initial(config, options, besides=sheet)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*outside the space")  # said below, with the rows
        study = Study(config.space, initial=known, **config.study_options | changes)
    ids = [*range(len(finished)), *(study.add_pending(record.params).id for record in waiting)]
    outside = [x.row for x, ok in zip(finished + waiting, study.history.inside[ids]) if not ok]
    if outside:
        click.echo(
            f"Outside the bounds, steps or requirements, so kept but never recommended: "
            f"{row_list(outside)} of {sheet}.",
            err=True,
        )
    return study


def row_list(rows: Iterable[int]) -> str:
    rows = sorted(rows)
    more = f" and {len(rows) - 12:,} more" if len(rows) > 12 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:12]))}{more}"


def _has_replicates(records: list[Record]) -> bool:
    """Whether some point has two different results."""
    results = defaultdict(set)
    for record in records:
        if isinstance(record.outcome, dict):
            results[repr(record.params)].add(tuple(record.outcome.values()))
    return any(len(seen) > 1 for seen in results.values())
