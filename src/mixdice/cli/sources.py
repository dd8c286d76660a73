"""The study that a command's arguments name: a study file, or a study.toml and a sheet."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from mixdice._util import files
from mixdice.cli import objective, output
from mixdice.cli.config import Config, load
from mixdice.cli.printing import use_study_file
from mixdice.errors import InputError, StorageError, warn
from mixdice.sheets.records import Record
from mixdice.sheets.sheet import Sheet, SheetOptions
from mixdice.space.tolerance import objection
from mixdice.store.sqlite import SQLiteStore
from mixdice.study.initial import Named
from mixdice.study.result import Result
from mixdice.study.study import Study

_SQLITE = b"SQLite format 3\0"
_MOST_EXPLAINED = 3


def open_study(path: Path, sheet: Path | None, options: SheetOptions, out: Path | None) -> Study:
    """The study to show. `out` is where it will be shown, which must not be one of its files."""
    files.refuse_overwrite(out, path, sheet)
    with path.open("rb") as file:
        is_study_file = path.suffix == ".db" or file.read(len(_SQLITE)) == _SQLITE
    if is_study_file and sheet is None:
        use_study_file(path)
        return Study.load(path)
    config = load(path)
    files.refuse_overwrite(out, config.storage, config.earlier_sheet)
    if sheet is not None:
        read = Sheet(sheet, config.space, config.goals, options)
        if read.skipped:
            click.echo(f"Skipped as units, totals or outdated: {row_list(read.skipped)}.", err=True)
        return study_of(config, read.records, sheet, options)
    if not config.storage.exists():
        raise InputError(
            f"There is no study file {config.storage} yet. Start with 'mixdice run {path}', or "
            f"name a sheet after {path}."
        )
    use_study_file(config.storage)
    return _as_configured(config)


def _as_configured(config: Config) -> Study:
    """The study file under the rules that the study.toml has now."""
    options = config.study_options
    version = str(options["version"]) if "version" in options else None
    changes = {"space": config.space, "goals": config.goals, "noisy": options.get("noisy")}
    try:
        file = SQLiteStore.load(config.storage, version, **changes)
    except StorageError as error:
        file = SQLiteStore.load(config.storage)
        warn(f"The study is shown as it was last run, since with {config.path} as it is, {error}")
    for edited in objective.edited_parts(config, file.source.fingerprint or {})[:1]:
        warn(
            f"{edited} has changed since these results, which may no longer hold. To find out: "
            f"mixdice run {config.path}"
        )
    return Study.of_file(file)


def announce_doubts(study: Study) -> Result:
    """Returns the result that it judged, which keeps the fitted model of a noisy study."""
    result = study.result()
    output.show_doubts(result, study.given)
    return result


def initial(config: Config, options: SheetOptions, besides: Path | None = None) -> Any:
    """The file's `initial`, for the library. A sheet's rows without a result are points to try."""
    path = config.earlier_sheet
    if path is None or (besides and files.same(path, besides)):
        return config.first_points
    if not path.exists():
        raise InputError(f"{config.path}: initial names {path}, which does not exist.")
    records = Sheet(path, config.space, config.goals, options).records
    return [x.params if x.outcome is None else _named(x, path) for x in records]


def study_of(
    config: Config, records: list[Record], sheet: Path, options: SheetOptions, **changes: Any
) -> Study:
    """A study in memory that knows a sheet's records."""
    finished = [record for record in records if record.outcome is not None]
    waiting = [record for record in records if record.outcome is None]
    known = [_named(x, sheet) for x in finished] + (initial(config, options, besides=sheet) or [])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*outside the space")  # said below, with the rows
        study = Study(config.space, initial=known, **config.study_options | changes)
    ids = [*range(len(finished)), *(study.add_pending(record.params).id for record in waiting)]
    outside = [x for x, ok in zip(finished + waiting, study.history.inside[ids]) if not ok]
    if outside:
        click.echo(
            f"Outside the bounds, steps or requirements, so kept but never recommended: "
            f"{row_list(x.row for x in outside)} of {sheet}.",
            err=True,
        )
        for record in outside[:_MOST_EXPLAINED]:
            reason = output.printable(objection(config.space, record.params))
            click.echo(f"  In row {record.row}, {reason}.", err=True)
    return study


def _named(record: Record, sheet: Path) -> Named:
    return Named(record.params, record.outcome, f"row {record.row} of {sheet}")


def row_list(rows: Iterable[int]) -> str:
    rows = sorted(rows)
    more = f" and {len(rows) - 12:,} more" if len(rows) > 12 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:12]))}{more}"
