"""Which runs on a study file are alive.

A run holds the lock of an empty database beside the file. The system releases it however the
run ends, and other machines on a shared disk see that too, which a process id would not give.
"""

import glob
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mixdice.store.database import is_busy

_MARK = "-run-"
_TOKEN = "[0-9a-f]" * 16


@contextmanager
def lease(study: Path) -> Iterator[str]:
    """Gives a run's token. Enter under the study file's write lock, or it may be swept as dead."""
    live_tokens(study, sweep=True)
    token = secrets.token_hex(8)
    path = study.with_name(study.name + _MARK + token)
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("BEGIN EXCLUSIVE")
            yield token
    finally:
        path.unlink(missing_ok=True)


def live_tokens(study: Path, *, sweep: bool = False) -> set[str]:
    """The tokens of the runs that are alive. With `sweep`, deletes what dead ones left."""
    tokens = set()
    for path in study.parent.glob(glob.escape(study.name) + _MARK + _TOKEN):
        if _is_held(path):
            tokens.add(path.name.rpartition(_MARK)[2])
        elif sweep:
            with suppress(OSError):
                path.unlink()
    return tokens


def _is_held(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return is_busy(error)
    return False
