"""`mixdice compare`. Only click is imported before the command is called."""

from pathlib import Path
from typing import Any

import click

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("records", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-m", "--method", "methods", multiple=True, help="A name, or FILE.py:NAME.")
@click.option("-p", "--problem", "problems", multiple=True, help="See above.")
@click.option("-b", "--budget", type=click.IntRange(1), default=1000, show_default=True)
@click.option("-s", "--seeds", type=click.IntRange(1, 10**6), default=11, show_default=True)
@click.option("--tolerance", type=click.FloatRange(0), help="This near the optimum is solved.")
@click.option("--repeats", is_flag=True, help="Count a repeated point as an evaluation.")
@click.option("--storage", type=_FILE, help="Record the runs here, and resume from there.")
@click.option("--workers", type=click.IntRange(1), default=1, help="Runs at a time.")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="A folder.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def compare(**arguments: Any) -> None:
    """Compare methods on problems, with tests and plots.

    RECORDS are files from an earlier --storage, whose runs are shown too. A problem is one of:

    \b
      max-sat:50              a built-in problem and its size
      rastrigin:4,3,3         with 4 reals, 3 ordinals and 3 nominals
      coco:bbob-mixint,1,10   a COCO suite, function and dimension
      ioh:BBOB,1,10           an IOH class, function and dimension
      mine.py:make            your function from a seed to a Problem
    """
    from mixdice.cli.commands.comparing import run_comparison

    run_comparison(**arguments)
