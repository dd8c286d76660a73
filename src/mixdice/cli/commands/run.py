"""`mixdice run`."""

import atexit
import math
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import click

from mixdice.cli import objective, output, sources
from mixdice.cli.config import Config, load
from mixdice.cli.printing import use_study_file
from mixdice.errors import InputError, how_to_install
from mixdice.sheets.sheet import SheetOptions
from mixdice.study.optimize import optimize
from mixdice.study.result import Result

INTERRUPTED = 130


def run(path: Path, as_json: bool, options: SheetOptions) -> None:
    config = load(path)
    use_study_file(config.storage)
    budget = config.study_options.get("budget")
    if old := objective.set_old_folders_aside(config):
        click.echo(f"The trials' folders of an earlier study are now in {old}.", err=True)
    try:
        result = _optimize(config, as_json, options)
    except KeyboardInterrupt as interrupt:
        if hasattr(interrupt, "result"):
            interrupt.result.stop_reason = "interrupted"
            output.show(interrupt.result, budget, as_json)
        again = f"mixdice run {shlex.quote(str(path))}"
        click.echo(f"\nInterrupted. Finished trials are saved. To resume: {again}", err=True)
        sys.exit(INTERRUPTED)
    output.show_doubts(result, {})
    output.show(result, budget, as_json)
    if not as_json:
        click.echo(f"\nSaved in {config.storage}.")
    if result.failures and config.function is None:
        click.echo(f"Each trial's output is in {objective.trials_folder(config)}.", err=True)


def _optimize(config: Config, as_json: bool, options: SheetOptions) -> Result:
    run_options = config.run_options
    if config.function is None and config.executor is None:
        # A timeout runs the program under a worker, which ends it even if mixdice is killed.
        run_options = {"timeout": math.inf} | run_options
    with ExitStack() as stack:
        stack.enter_context(_termination_as_interrupt())
        if as_json:
            stack.enter_context(_printing_to_stderr())
        return optimize(
            objective.build(config),
            config.space,
            initial=sources.initial(config, options),
            storage=config.storage,
            executor=config.executor and stack.enter_context(_dask_client(config.executor)),
            **config.study_options,
            **run_options,
        )


def _dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f"executor needs Dask. {how_to_install('dask')}") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"There is no Dask scheduler at {address!r}: {error}") from None


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """A job scheduler's SIGTERM ends the run as cleanly as Ctrl-C."""

    def interrupt(number: int, frame: Any) -> None:
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(number, frame)

    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Also for workers and compiled code, which write to the descriptor, some only at exit."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
        atexit.register(os.dup2, 2, 1)
