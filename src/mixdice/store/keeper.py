"""A search kept in step with its study file.

Every change happens under the file's write lock, after reading what other processes wrote, and
is committed with a snapshot of the search. So the file always holds a state that a run was in.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mixdice.errors import InputError, MixdiceError, StorageError
from mixdice.keeper import Keeper
from mixdice.settings import Settings
from mixdice.space.sampling import with_new_labels
from mixdice.store import database, definitions, options, trials
from mixdice.store.leases import Lease, live_tokens
from mixdice.store.snapshot import UNREADABLE, Snapshots

DEFER_SECONDS = 0.8
# After another process has written, commits are not deferred for this long: it needs the lock.
_COURTESY_SECONDS = 3.0


class FileKeeper(Keeper):
    def __init__(self, path: str | os.PathLike[str], settings: Settings | None) -> None:
        """Opens or creates the file for these settings; with None, takes the file's own."""
        if not isinstance(path, str | os.PathLike) or "://" in str(path) or path == ":memory:":
            raise InputError(f"storage must be the path of a file, not {path!r}.")
        self._path = Path(path).expanduser().resolve()
        self._db: sqlite3.Connection | None = None  # open only during a write transaction
        self._timer: threading.Timer | None = None
        self._timer_error: MixdiceError | None = None
        self._lease: Lease | None = None
        self._courteous_until = 0.0
        self._lacks: str | None = None  # what only the user's script can supply
        self._identity: tuple[Any, ...] = ()
        self._revision: int | None = None  # of the file that memory reflects; None if none
        self._forget_trials()
        with database.explained(self._path):
            if settings is None:
                self._load()
            else:
                self._open(settings)

    def _forget_trials(self) -> None:
        self._saved = 0
        self._saved_pending: set[int] = set()
        self._owners: dict[int, str] = {}  # of pending trials, as the file has them
        self._mine: set[int] = set()
        self._theirs: set[int] = set()  # pending with another live run
        self._adopted: set[int] = set()

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._mutex:
            if self._db is None:
                with database.explained(self._path), self._reader() as db:
                    self._pull(db)
            yield

    @contextmanager
    def changing(self, *, defer: bool = False) -> Iterator[None]:
        with self._mutex:
            if self._db is None:
                self._start_writing()
            try:
                yield
            except InputError:
                self._commit()
                raise
            except BaseException:
                self._roll_back()  # the search may be half changed
                raise
            if not defer or (self._timer is None and time.monotonic() < self._courteous_until):
                self._commit()
            elif self._timer is None:
                self._timer = threading.Timer(DEFER_SECONDS, self._commit_late)
                self._timer.start()

    def flush(self) -> None:
        with self._mutex:
            self._raise_timer_error()
            self._commit()

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.changing(), database.explained(self._path):
            live_tokens(self._path, sweep=True)
            lease = self._lease = Lease(self._path)
        try:
            yield
        finally:
            try:
                self.flush()
            finally:
                lease.release()
                self._lease = None

    def in_progress(self) -> int:
        self._mine &= self.search.history.pending
        return len(self._mine) + len(self._theirs)

    def awaits_tell(self, row: int) -> bool:
        return super().awaits_tell(row) and row not in self._theirs

    def take(self, count: int, *, fill: bool) -> list[int]:
        if self._lacks:
            raise InputError(
                f"{self._path} was made with {self._lacks}, which a file cannot hold. To ask for "
                "more trials, open it as you made it: Study(space, ..., storage=path)."
            )
        history = self.search.history
        orphans = self._owners.keys() - self._theirs - self._mine if self._owners else ()
        rows = sorted(row for row in orphans if row in history.pending and history.inside[row])
        # What a dead run left comes first and by itself, as it would have.
        rows = rows[:count]
        self._adopted.update(rows)
        if not rows or (fill and self._lease is None):
            rows += self.search.take(count - len(rows), fill=fill)
        if self._lease is not None:
            self._mine.update(rows)
        return rows

    def _open(self, settings: Settings) -> None:
        super().__init__(settings)
        definition = definitions.dump_space(settings.space)
        self._db = db = database.begin(self._path, write=True, create=True)
        try:
            database.check_integrity(db)
            old_id, old_options = db.execute("SELECT space, options FROM study").fetchone()
            with self._reconciling():
                if old_options is not None:
                    self.settings = options.reconcile(settings, old_options)
            text = options.dump_options(self.settings, self.search.method)
            self._space_id = trials.register_space(db, definition)
            self._snapshots = Snapshots(options.fingerprint(text, self._space_id))
            self._pull(db)
            if (old_id, old_options) != (self._space_id, text):
                db.execute("UPDATE study SET space = ?, options = ?", (self._space_id, text))
            self._identity = self._identify(db)
            if old_id not in (None, self._space_id):
                self._try_new_labels(trials.space_definition(db, old_id))
        except BaseException:
            self._roll_back()
            raise
        self._commit()

    def _load(self) -> None:
        with self._reader() as db:
            database.check_integrity(db)
            with self._reconciling():
                self._space_id, text = db.execute("SELECT space, options FROM study").fetchone()
                definition = trials.space_definition(db, self._space_id)
                settings = options.load_options(text, definitions.load_space(definition))
            if definitions.had_callables(definition):
                self._lacks = "a callable in require"
            elif isinstance(settings.method, options.Absent):
                self._lacks = "a method of your own"
            self._identity = self._identify(db)
            super().__init__(settings)
            text = options.dump_options(settings, self.search.method)
            self._snapshots = Snapshots(options.fingerprint(text, self._space_id))
            self._pull(db)

    def _try_new_labels(self, old_definition: str) -> None:
        """A search that starts from the old results would be slow to try what they never had."""
        search, best = self.search, self.result().best_trial
        if best is not None:
            old = definitions.load_space(old_definition)
            point = search.history.points[best.id].astype(float)
            search.try_first(
                with_new_labels(old, search.space, point, search.memory.anchor, search.rng)
            )

    def _reader(self) -> closing[sqlite3.Connection]:
        return closing(database.begin(self._path, write=False))

    def _start_writing(self) -> None:
        self._raise_timer_error()
        with database.explained(self._path):
            self._db = database.begin(self._path, write=True)
            try:
                self._pull(self._db)
            except BaseException:
                self._roll_back()
                raise

    def _pull(self, db: sqlite3.Connection) -> None:
        """Reads what has been written since memory was last in step with the file."""
        if self._identity and self._identity != self._identify(db):
            raise StorageError(f"{self._path} was replaced by another study after it was opened.")
        (revision,) = db.execute("SELECT revision FROM study").fetchone()
        if revision != self._revision:
            known, self._revision = self._revision, None
            if known is not None and revision > known:
                self._courteous_until = time.monotonic() + _COURTESY_SECONDS
            else:
                self.search = self.settings.new_search()
                self._forget_trials()
            self._read_trials_and_snapshot(db)
            self._revision = revision
        foreign = self._owners.keys() - self._mine
        live = live_tokens(self._path) if foreign else set()
        self._theirs = {row for row in foreign if self._owners[row] in live}

    def _identify(self, db: sqlite3.Connection) -> tuple[Any, ...]:
        """What no later run changes: the seed, and a space once it is in the file."""
        query = "SELECT options, definition FROM study, spaces WHERE id = ?"
        found = db.execute(query, (self._space_id,)).fetchone()
        return (options.seed(found[0]), found[1]) if found else ()

    def _read_trials_and_snapshot(self, db: sqlite3.Connection) -> None:
        search, history = self.search, self.search.history
        with self._reconciling():
            self._owners = trials.read(db, history, self._space_id, trust=self._lacks is not None)
        if not self._snapshots.read(db, search):
            if search.memory.started:
                search.notice(range(self._saved, len(history)))
            else:
                search.rng = self.settings.generator(len(history))
                search.memory.guests = sorted(history.pending)
        self._saved, self._saved_pending = len(history), set(history.pending)

    def _commit(self) -> None:
        if (db := self._db) is None:
            return
        assert self._revision is not None
        history, revision = self.search.history, self._revision
        token = self._lease and self._lease.token
        self._mine &= history.pending
        mine = dict.fromkeys(self._mine, token) if token else {}
        try:
            with database.explained(self._path):
                changed = (self._saved_pending - history.pending) | self._adopted
                trials.update(db, history, {row for row in changed if row < self._saved}, mine.get)
                trials.insert(db, history, self._saved, self._space_id, mine.get)
                if not self._lacks:
                    self._snapshots.write(db, self.search)
                if db.total_changes:
                    revision += 1
                    db.execute(
                        "UPDATE study SET revision = ?, trials = ?", (revision, len(history))
                    )
                db.execute("COMMIT")
        except BaseException:
            self._roll_back()
            raise
        self._owners = {
            row: name for row, name in self._owners.items() if row not in changed
        } | mine
        self._saved, self._saved_pending, self._adopted = len(history), set(history.pending), set()
        self._revision = revision
        self._close()

    def _commit_late(self) -> None:
        """Runs on the timer, so that a long evaluation after fast ones holds nothing back."""
        with self._mutex:
            if self._timer is threading.current_thread():
                try:
                    self._commit()
                except MixdiceError as error:
                    self._timer_error = error
                time.sleep(2 * database.POLL_SECONDS)  # a waiting process takes the lock now

    def _raise_timer_error(self) -> None:
        error, self._timer_error = self._timer_error, None
        if error is not None:
            raise error

    def _roll_back(self) -> None:
        self._revision = None
        self._close()

    def _close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._db is not None:
            self._db.close()
        self._timer = self._db = None

    @contextmanager
    def _reconciling(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            advice = "The file is unchanged; to start afresh, use another."
            raise StorageError(f"{self._path} cannot be resumed: {error} {advice}") from None
        except (*UNREADABLE, IndexError) as error:
            raise sqlite3.DatabaseError(repr(error)) from error
