"""The `mixdice` command. Each command imports its work when called, so that --help is quick."""

import os
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from importlib import resources
from pathlib import Path
from typing import Any

import click

from mixdice import __version__
from mixdice._util import files
from mixdice.cli.commands.compare import compare
from mixdice.cli.printing import from_here
from mixdice.errors import InputError, MixdiceError, StorageError

MAX_BATCH = 100_000

_EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)
_Command = Callable[..., None]

_study = click.argument("study", type=_EXISTING, default="study.toml")
_sheet = click.argument("sheet", type=_EXISTING, required=False)
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class _CommandGroup(click.Group):
    """Shows errors and warnings as messages. Only an error in the user's code has a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except MixdiceError as error:
                raise click.ClickException(from_here(error)) from None
            except OSError as error:
                # An objective's own error carries the result so far.
                if hasattr(error, "result"):
                    raise
                if error.filename is not None:
                    message = f"{error.filename}: {error.strerror}.{files.advice(error)}"
                    raise click.ClickException(message) from None
                if error.errno not in files.DISK_FULL:
                    raise
                # Python would try the rest of standard output again at exit, with a traceback.
                sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115
                message = f"The output is incomplete: {error.strerror}.{files.advice(error)}"
                raise click.ClickException(message) from None


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {from_here(message)}", err=True)


def _sheet_options(command: _Command) -> _Command:
    @click.option("--encoding", default="utf-8", help="Of a CSV or TSV sheet.", show_default=True)
    @click.option(
        "--decimal", type=click.Choice(["point", "comma"]), help="Of the sheet's numbers."
    )
    @click.option("--worksheet", metavar="NAME", help="Where a workbook has several that fit.")
    @wraps(command)
    def with_options(encoding: str, decimal: str, worksheet: str | None, **others: Any) -> None:
        from mixdice.sheets.sheet import SheetOptions

        mark = {"point": ".", "comma": ","}.get(decimal)
        command(options=SheetOptions(encoding, mark, worksheet), **others)

    return with_options


@click.group(cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mixdice")
def main() -> None:
    """Find the best settings of a program, a function or an experiment.

    Start with 'mixdice init', which writes a study.toml to run and to edit.
    """


@main.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a commented study.toml and a small model."""
    names = "study.toml", "model.py"
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder / name} already exists. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_bytes((resources.files(__name__) / "starter" / name).read_bytes())
    click.echo(f"Wrote {folder / names[0]} and {names[1]}. Next: mixdice run {folder / names[0]}")


@main.command("run")
@_study
@_json
@_sheet_options
def run_command(study: Path, as_json: bool, options: Any) -> None:
    """Optimize a program or function, or resume.

    STUDY is a study.toml. Results are saved beside it as they come.
    """
    from mixdice.cli.commands.run import run

    run(study, as_json, options)


@main.command("suggest")
@click.argument("study", type=_EXISTING)
@click.argument("sheet", type=_FILE)
@click.option("-n", "count", type=click.IntRange(1, MAX_BATCH), help="How many. [default: batch]")
@click.option("-o", "--out", type=_FILE, help="Write the batch to this file.")
@click.option("--append", is_flag=True, help="Add the batch to the sheet.")
@_sheet_options
def suggest_command(
    study: Path, sheet: Path, count: int | None, out: Path | None, append: bool, options: Any
) -> None:
    """Give the next experiments for a sheet of results.

    STUDY is a study.toml. SHEET is a CSV, TSV or xlsx file, and need not exist yet.
    """
    from mixdice.cli.commands.suggest import suggest

    suggest(study, sheet, count, out, append, options)


@main.command()
@_study
@_sheet
@_json
@_sheet_options
def status(study: Path, sheet: Path | None, as_json: bool, options: Any) -> None:
    """Show the best so far, also during a run.

    STUDY is a study.toml or a study file. With a SHEET, its rows are shown instead.
    """
    from mixdice.cli import output, sources

    opened = sources.open_study(study, sheet, options, None)
    output.show(sources.announce_doubts(opened), opened.budget, as_json)


@main.command("export")
@_study
@_sheet
@click.option("-o", "--out", type=_FILE, help="A CSV, TSV or xlsx file. [default: print CSV]")
@_sheet_options
def export_command(study: Path, sheet: Path | None, out: Path | None, options: Any) -> None:
    """Write every trial as a row of a sheet.

    STUDY is a study.toml or a study file. With a SHEET, its rows are written instead.
    """
    from mixdice.cli import sources
    from mixdice.cli.commands.export import export

    opened = sources.open_study(study, sheet, options, out)
    sources.announce_doubts(opened)
    export(opened, out)


@main.command()
@_study
@_sheet
@click.option("-o", "--out", type=_FILE, help="[default: STUDY or SHEET, ending in .html]")
@_sheet_options
def report(study: Path, sheet: Path | None, out: Path | None, options: Any) -> None:
    """Write a report as one HTML file.

    STUDY is a study.toml or a study file. With a SHEET, the report is of its rows.
    """
    from mixdice.cli import sources
    from mixdice.report import write_report

    source = sheet or study
    path = out or source.with_suffix(".html")
    result = sources.announce_doubts(sources.open_study(study, sheet, options, path))
    try:
        write_report(result, path, title=source.stem)
    except StorageError as error:
        raise StorageError(f"{error}{'' if out else ' --out names the report.'}") from None
    click.echo(f"Wrote {path}.")


main.add_command(compare)
