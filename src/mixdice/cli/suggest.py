"""`mixdice suggest`: the next batch for a sheet."""

from dataclasses import replace
from pathlib import Path

import click

from mixdice import files
from mixdice.cli import sources
from mixdice.cli.config import Config
from mixdice.cli.sheets.records import Record
from mixdice.cli.sheets.sheet import Sheet, SheetOptions, file_bytes
from mixdice.errors import InputError
from mixdice.goals import Failure
from mixdice.space import Params
from mixdice.study import Study


def suggest(
    path: Path,
    sheet_path: Path,
    count: int | None,
    out: Path | None,
    append: bool,
    options: SheetOptions,
) -> None:
    config = sources.load_config(path)
    if out and files.same(out, sheet_path):
        raise InputError(f"--out would overwrite {sheet_path}. To add to it, use --append.")
    files.refuse_overwrite(out, path, config.storage, config.earlier_sheet)
    sheet = Sheet(sheet_path, config.space, config.goals, options)
    count = count or config.study_options.get("batch", 1)
    changes = _options(config, len(sheet.records), count)
    study = sources.study_of(config, sheet.records, sheet_path, options, **changes)
    rows = [sheet.row(params) for params in _ask(study, count)]
    if out:
        files.replace(out, file_bytes(out, [sheet.header, *rows], sheet.dialect))
    if append and rows:
        sheet.append(rows)
    if not out:
        click.echo(replace(sheet.dialect, newline="\n").text([sheet.header, *rows]), nl=False)
    notes = [_census(sheet_path, sheet.records)]
    if len(rows) < count:
        notes.append(f"The space is exhausted: it had {len(rows)} untried settings left.")
    if len(sheet.records) + len(rows) > config.study_options.get("budget", float("inf")):
        notes.append(f"This goes past the budget of {config.study_options['budget']}.")
    if append:
        notes.append(f"Added {len(rows)} to it.")
    click.echo(" ".join(notes), err=True)


def _options(config: Config, rows: int, count: int) -> dict[str, int | None]:
    seed = config.study_options.get("seed")
    return {
        "batch": count,
        "budget": None,  # the method starts afresh for each batch, so it is chosen by the rows
        # One stream for every batch would draw the last batch again, if its values were rounded.
        "seed": None if seed is None else seed * 2**32 + rows,
    }


def _ask(study: Study, count: int) -> list[Params]:
    """A noisy study may repeat a point, but not one whose result is still to come."""
    space, history = study.space, study.history
    waiting = set(space.keys(history.points[[x for x in history.pending if history.inside[x]]]))
    batch: list[Params] = []
    for _ in range(20):
        trials = study.ask(count - len(batch))
        keys = space.keys(history.points[[trial.id for trial in trials]])
        batch += [trial.params for trial, key in zip(trials, keys) if key not in waiting]
        if len(batch) == count or not trials:
            break
    return batch


def _census(path: Path, records: list[Record]) -> str:
    if not records:
        return f"{path} has no experiments yet." if path.exists() else f"{path} does not exist yet."
    pending = [record.row for record in records if record.outcome is None]
    failed = sum(isinstance(record.outcome, Failure) for record in records)
    where = f" ({sources.row_list(pending)})" if pending else ""
    complete = len(records) - len(pending) - failed
    return f"{path}: {complete:,} complete, {failed:,} failed, {len(pending):,} pending{where}."
