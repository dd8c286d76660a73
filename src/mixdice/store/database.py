"""Transactions on the SQLite file, and the refusal of files that are not ours."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mixdice.errors import StorageError
from mixdice.store import migration, tables

APPLICATION_ID = int.from_bytes(b"mxdc")
FORMAT_VERSION = 2
LOCK_SECONDS = 300
POLL_SECONDS = 0.002


def begin(path: Path, *, write: bool, create: bool = False) -> sqlite3.Connection:
    """A new connection inside a transaction. Closing it rolls back.

    The journal is SQLite's default one: write-ahead logging fails on network file systems.
    """
    if not (path.parent.is_dir() if create else path.exists()):
        raise StorageError(f"There is no {'folder for the ' * create}study file {path}.")
    uri = f"{path.as_uri()}?mode={'rwc' if create else 'rw'}"
    db = sqlite3.connect(uri, timeout=0, isolation_level=None, check_same_thread=False, uri=True)
    try:
        _lock(db, write)
        db.execute(f"PRAGMA busy_timeout = {LOCK_SECONDS * 1000}")
        if create and path.stat().st_size == 0:
            _create(db)
        if _format_version(db, path) < FORMAT_VERSION:
            migration.view(db)
            if write:
                migration.convert(db)
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    except BaseException:
        db.close()
        raise
    return db


def check_integrity(db: sqlite3.Connection) -> None:
    (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict)


def is_busy(error: sqlite3.Error) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into ones that say what to do."""
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # the latter for a garbled schema
        advice = {
            sqlite3.SQLITE_NOTADB: "is not a mixdice study file",
            sqlite3.SQLITE_BUSY: f"has been locked by another process for {LOCK_SECONDS} s",
            sqlite3.SQLITE_FULL: "cannot grow: the disk is full. What was saved before is intact",
            sqlite3.SQLITE_IOERR: "cannot be written; is the disk full? What was saved is intact",
            sqlite3.SQLITE_READONLY: "is read-only, or its folder is",
            sqlite3.SQLITE_CANTOPEN: "cannot be opened; check the path and its permissions",
            sqlite3.SQLITE_TOOBIG: "cannot hold a value this large",
        }.get(_code(error), "is damaged, and was left as it is")
        raise StorageError(f"{path} {advice} ({error}).") from error


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _lock(db: sqlite3.Connection, write: bool) -> None:
    # SQLite's own waiting backs off to 100 ms, and would miss the gap between a run's commits.
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            if not db.in_transaction:
                # A commit outlasts a power cut only if the journal's deletion does, and on macOS
                # only if the drive's own cache is flushed.
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("PRAGMA fullfsync = ON")
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            db.execute("PRAGMA schema_version").fetchone()
            return
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(POLL_SECONDS)


def _create(db: sqlite3.Connection) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for schema in (*(table.schema for table in tables.TABLES), tables.ARRAYS):
        db.execute(f"CREATE TABLE {schema}")
    tables.STUDY.put(db, [(0, 0, 0, 0, None, 0, None)])
    tables.SOURCES.put(db, [(0, "{}")])


def _format_version(db: sqlite3.Connection, path: Path) -> int:
    if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise StorageError(f"{path} is not a mixdice study file.")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if not 1 <= version <= FORMAT_VERSION:
        raise StorageError(
            f"{path} has format version {version}, and this mixdice reads up to version "
            f"{FORMAT_VERSION}. If a newer mixdice wrote it, upgrade."
        )
    return int(version)
