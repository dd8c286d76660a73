"""Printing: a sheet as bytes, and the folders of trials as paths that the user can open."""

import re
import sys
from pathlib import Path

import click

from mixdice.trials.reasons import FOLDER_NOTE

_STUDY_FOLDER = "mixdice.study_folder"


def use_study_file(path: Path) -> None:
    """Tells `from_here` which study file this command's messages are about."""
    click.get_current_context().meta[_STUDY_FOLDER] = path.parent


def from_here(text: object) -> str:
    """A failure names its folder from the study file; the user needs it from the current folder."""
    folder = click.get_current_context().meta.get(_STUDY_FOLDER, Path())
    return re.sub(f"(?<={FOLDER_NOTE}).+", lambda place: str(folder / place[0]), str(text))


def print_bytes(data: bytes) -> None:
    """Bytes, so that a redirected sheet is UTF-8 whatever the locale."""
    sys.stdout.flush()
    rest = memoryview(data)
    while rest:  # under PYTHONUNBUFFERED a disk that fills up takes a part, without an error
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
