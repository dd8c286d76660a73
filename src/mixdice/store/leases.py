"""Which runs on a study file are alive.

A run holds the lock of an empty database beside the file. The system releases it however the
run ends, and other machines on a shared disk see that too, which a process id would not give.
"""

import glob
import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from mixdice.store.database import is_busy

_MARK = "-run-"
_TOKEN = "[0-9a-f]" * 16


class Lease:
    """Take it only while holding the study file's write lock, or it may be swept as dead."""

    def __init__(self, study: Path) -> None:
        self.token = secrets.token_hex(8)
        self._path = study.with_name(study.name + _MARK + self.token)
        self._db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        self._db.execute("PRAGMA journal_mode = OFF")
        self._db.execute("BEGIN EXCLUSIVE")

    def release(self) -> None:
        self._db.close()
        self._path.unlink(missing_ok=True)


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
