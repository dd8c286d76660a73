"""`mixdice suggest`: the next batch for a sheet."""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from mixdice._util import files
from mixdice.cli import sources
from mixdice.cli.config import Config, load
from mixdice.cli.printing import print_bytes
from mixdice.errors import InputError
from mixdice.sheets import locks
from mixdice.sheets.records import Record
from mixdice.sheets.sheet import Sheet, SheetOptions, file_bytes
from mixdice.space import Params, Space
from mixdice.space.encoding import encode
from mixdice.study.study import Study
from mixdice.trials.goals import Failure


def suggest(
    path: Path,
    sheet_path: Path,
    count: int | None,
    out: Path | None,
    append: bool,
    options: SheetOptions,
) -> None:
    config = load(path)
    if out and files.same(out, sheet_path):
        raise InputError(f"--out would overwrite {sheet_path}. To add to it, use --append.")
    files.refuse_overwrite(out, path, config.storage, config.earlier_sheet)
    count = count or config.study_options.get("batch", 1)
    with locks.appending(sheet_path) if append else nullcontext():
        sheet = Sheet(sheet_path, config.space, config.goals, options)
        if out:
            files.check_output(out, "a batch for this sheet", sheet.is_batch)
        batch, listed = _choose(config, sheet, count, options)
        rows = list(map(sheet.row, batch))
        new = [row for at, row in enumerate(rows) if at not in listed]
        if out:
            files.replace(out, file_bytes(out, [sheet.header, *rows], sheet.dialect))
        if append and new:
            sheet.append(new)
    notes = [_row_counts(sheet)]
    if listed:
        notes.append(
            f"It lists every setting, so the batch is chosen from those marked pending: "
            f"{sources.row_list(listed.values())}. Clear that word in the rows that you start."
        )
    if len(rows) < count:
        notes.append(f"The space is exhausted: it had {len(rows)} untried settings left.")
    planned = len(sheet.records) - (len(sheet.listed) if listed else 0) + len(rows)
    if planned > config.study_options.get("budget", float("inf")):
        notes.append(f"This goes past the budget of {config.study_options['budget']}.")
    if append:
        notes.append(f"Added {len(new)} to it.")
    try:
        if not out:
            print_bytes(replace(sheet.dialect, newline="\n").text([sheet.header, *rows]).encode())
    finally:  # whether rows were added matters most when printing them fails
        click.echo(" ".join(notes), err=True)


def _choose(
    config: Config, sheet: Sheet, count: int, options: SheetOptions
) -> tuple[list[Params], dict[int, int]]:
    """The batch, and by place in it the rows of the sheet that list its settings already."""
    space, listed = config.space, sheet.listed
    if listed and not _cover(space, sheet.records):
        listed = set()
    records = [record for record in sheet.records if record.row not in listed]
    if (seed := config.study_options.get("seed")) is not None:
        # One stream for every batch would draw the last batch again, if its values were rounded.
        seed = seed * 2**32 + len(records)
    # No budget: the method starts afresh for each batch, so it is chosen by the rows.
    changes = {"batch": count, "budget": None, "seed": seed}
    study = sources.study_of(config, records, sheet.path, options, **changes)
    sources.announce_doubts(study)
    batch = _ask(study, count)
    if not batch and (waiting := [x.row for x in records if x.outcome is None]):
        raise InputError(
            f"{sheet.path} has every setting already, and waits for {sources.row_list(waiting)}. "
            "Fill in those results, or write pending as the result of each row that is not "
            "started: the batch is then chosen from those."
        )
    if not listed:
        return batch, {}
    candidates = [record for record in sheet.records if record.row in listed]
    rows = dict(zip(_keys(space, [x.params for x in candidates]), (x.row for x in candidates)))
    return batch, {at: rows.pop(key) for at, key in enumerate(_keys(space, batch)) if key in rows}


def _cover(space: Space, records: list[Record]) -> bool:
    """Whether the records have every setting that the space allows."""
    if not all(variable.count for variable in space.variables.values()):
        return False
    with warnings.catch_warnings(action="ignore"):  # of rows outside, which are named later
        known = [(record.params, 0) for record in records]
        return not Study(space, method="random", seed=0, initial=known).ask(1)


def _keys(space: Space, params: list[Params]) -> list[Any]:
    return list(space.keys(encode(space, params, strict=False).points))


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


def _row_counts(sheet: Sheet) -> str:
    path, records = sheet.path, sheet.records
    skipped = f" Skipped as units, totals or outdated: {sources.row_list(sheet.skipped)}."
    skipped *= bool(sheet.skipped)
    if not records:
        return f"{path} {'has no experiments' if path.exists() else 'does not exist'} yet.{skipped}"
    pending = [record.row for record in records if record.outcome is None]
    failed = sum(isinstance(record.outcome, Failure) for record in records)
    where = f" ({sources.row_list(pending)})" if pending else ""
    complete = len(records) - len(pending) - failed
    counts = f"{complete:,} complete, {failed:,} failed, {len(pending):,} pending"
    return f"{path}: {counts}{where}.{skipped}"
