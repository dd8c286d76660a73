"""A search kept in step with its study file.

Every change happens under the file's write lock, after reading what other processes wrote, and
is committed with a snapshot of the search. So the file always holds a state that a run was in.
"""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mixdice.engine.settings import Settings
from mixdice.errors import InputError, MixdiceError, StorageError, counted, warn
from mixdice.space.sampling import with_new_labels
from mixdice.store import carry_over, database, definitions, options, sources
from mixdice.store.base import Store
from mixdice.store.leases import lease, live_tokens
from mixdice.store.serialization import UNREADABLE
from mixdice.store.snapshot import Snapshots
from mixdice.store.sources import Source
from mixdice.store.tables import SPACES, STUDY, TRIALS
from mixdice.store.trials import TrialRows, register_space
from mixdice.trials.history import OUTDATED, STATUSES, WITHDRAWN

DEFER_SECONDS = 0.8
# After another process has written, commits are not deferred for this long: it needs the lock.
_COURTESY_SECONDS = 3.0
_UNKNOWN_SOURCE = -1
_NOBODY = "nobody"  # the owner of a trial that any run may take


class SQLiteStore(Store):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Use `open` or `load`."""
        if not isinstance(path, str | os.PathLike) or "://" in str(path) or path == ":memory:":
            raise InputError(f"storage must be the path of a file, not {path!r}.")
        self.path = Path(path).expanduser().resolve()
        self.sources: list[Source] = []
        self.run_source = Source()  # the objective as a run on this store sees it
        self._version_shown: str | None = None
        self._db: sqlite3.Connection | None = None  # open only during a write transaction
        self._timer: threading.Timer | None = None
        self._timer_error: MixdiceError | None = None
        self._token: str | None = None  # of the run that is going
        self._courteous_until = 0.0
        self._lacks: str | None = None  # what only the user's script can supply
        self._identity: tuple[Any, ...] = ()
        self._revision: int | None = None  # of the file that memory reflects; None if none
        self._mine: set[int] = set()
        self._theirs: set[int] = set()  # pending with another live run
        self._changed: set[int] = set()  # saved trials that must be written again
        self._rewritten = False  # whether any of those had a result

    @classmethod
    def open(cls, path: str | os.PathLike[str], settings: Settings) -> "SQLiteStore":
        """Opens or creates the file for these settings."""
        store = cls(path)
        store._open(settings)
        return store

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], version: str | None = None, **changes: Any
    ) -> "SQLiteStore":
        """Opens the file with its own settings. Seen with `changes` to them, it is only to read."""
        store = cls(path)
        store._version_shown = version
        store._load(changes)
        return store

    @property
    def source(self) -> Source:
        """The objective whose results count."""
        return self.sources[self._rows.source]

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._mutex:
            if self._db is None:
                with self._reader() as db:
                    self._pull(db)
            yield

    @contextmanager
    def changing(self, *, defer: bool = False) -> Iterator[None]:
        with self._mutex:
            if self._db is None:
                self._raise_timer_error()
                with self._guarded():
                    self._db = database.begin(self.path, write=True)
                    self._pull(self._db)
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
        with ExitStack() as stack:
            with self.changing(), database.explained(self.path):
                self._token = stack.enter_context(lease(self.path))
            try:
                yield
            finally:
                self._token = None
                self.flush()

    def in_progress(self) -> int:
        self._mine &= self.search.history.pending
        return len(self._mine) + len(self._theirs)

    def awaits_tell(self, row: int) -> bool:
        return super().awaits_tell(row) and row not in self._theirs

    def take(self, count: int, *, fill: bool) -> list[int]:
        if self._lacks:
            raise InputError(
                f"{self.path} was made with {self._lacks}, which a file cannot hold. To ask for "
                "more trials, open it as you made it: Study(space, ..., storage=path)."
            )
        rows = super().take(count, fill=fill)
        self._changed.update(row for row in rows if row < self._rows.saved)
        if self._token is None:
            for row in rows:
                self._rows.owners.pop(row, None)
        else:
            self._mine.update(rows)
            self._rows.owners.update(dict.fromkeys(rows, self._token))
        return rows

    def release(self, rows: list[int]) -> None:
        super().release(rows)
        self._mine.difference_update(rows)
        self._rows.owners.update(dict.fromkeys(rows, _NOBODY))
        self._changed.update(rows)

    def reopen(self, rows: list[int]) -> list[int]:
        rows = super().reopen(rows)
        self._rewritten |= bool(rows)
        return rows

    def withdraw(self, rows: list[int]) -> None:
        """Takes back results that the user gave. They stay in the file, and count for nothing."""
        with self._rewriting() as db:
            for row in rows:
                TRIALS.update(db, row, status=STATUSES[WITHDRAWN])

    def describe_source(self, source: Source) -> None:
        """Says what the objective now looks like, whose results so far still hold."""
        if source != self.source:
            assert self._db is not None
            with database.explained(self.path):
                source.write(self._db, self._rows.source)
            self.sources[self._rows.source] = source

    def switch_source(
        self, source: Source | int, bringing: Iterable[int] = (), of_either: Iterable[int] = ()
    ) -> None:
        """Goes on with a new source, or an earlier one by its id. Other results are outdated.

        Trials that may be `of_either` source never count again.
        """
        leaders = carry_over.leaders(self.search.history, self.settings.budget)
        with self._rewriting() as db:
            id = source if isinstance(source, int) else len(self.sources)
            if isinstance(source, Source):
                source.write(db, id)
            STUDY.update(db, 0, source=id)
            for rows, theirs in ((bringing, id), (of_either, _UNKNOWN_SOURCE)):
                for row in rows:
                    TRIALS.update(db, row, source=theirs)
        if isinstance(source, Source):
            self.search.try_first(leaders)

    def use_version(self, version: str) -> None:
        """Goes on with the results that have this name for their objective."""
        history = self.search.history
        with self.changing():
            earlier = [id for id, source in enumerate(self.sources) if source.version == version]
            if version == self.source.version:
                return
            if not earlier and not len(history.finished()):
                self.describe_source(Source(version))
                return
            self.switch_source(earlier[-1] if earlier else Source(version))
        outdated = counted(len(history.with_status(OUTDATED)), "outdated result")
        warn(f"The objective's version is now {version!r}; {outdated} will only guide the search.")

    def _open(self, settings: Settings) -> None:
        super().__init__(settings)
        definition = definitions.dump_space(settings.space)
        with self._guarded():
            self._db = db = database.begin(self.path, write=True, create=True)
            database.check_integrity(db)
            before = STUDY.get(db, 0)
            with self._reconciling():
                if before["options"] is not None:
                    self.settings = options.reconcile(settings, before["options"])
            self._space_id = register_space(db, definition)
            text = options.dump_options(self.settings, self.search.method)
            STUDY.update(db, 0, space=self._space_id, options=text)
            self._attach(db)
            self._rewritten |= self._rows.mark_forbidden(db)
            if before["space"] not in (None, self._space_id):
                self._try_new_labels(SPACES.get(db, before["space"])["definition"])
        self._commit()

    def _load(self, changes: dict[str, Any]) -> None:
        with self._reader() as db:
            database.check_integrity(db)
            study = STUDY.get(db, 0)
            with self._reconciling():
                self._space_id = study["space"]
                definition = SPACES.get(db, self._space_id)["definition"]
                space = definitions.load_space(definition)
                settings = options.load_options(study["options"], space)
                if changes:
                    settings = options.for_reading(replace(settings, **changes))
                    settings = options.reconcile(settings, study["options"])
                    if definitions.dump_space(settings.space) != definition:
                        self._space_id = -1
            if definitions.had_callables(definition):
                self._lacks, self.knows_rules = "a callable in require", False
            elif isinstance(settings.method, options.Absent):
                self._lacks = "a method of your own"
            super().__init__(settings)
            self._attach(db)

    def _attach(self, db: sqlite3.Connection) -> None:
        self._rows = TrialRows(self.search.history, self._space_id, self.knows_rules)
        self._pull(db)

    def _try_new_labels(self, old_definition: str) -> None:
        """A search that starts from the old results would be slow to try what they never had."""
        search = self.search
        for best in carry_over.ranked(search.history)[:1]:
            old = definitions.load_space(old_definition)
            point = search.history.points[best].astype(float)
            points = with_new_labels(old, search.space, point, search.memory.anchor, search.rng)
            search.try_first(points)

    @contextmanager
    def _reader(self) -> Iterator[sqlite3.Connection]:
        with database.explained(self.path), closing(database.begin(self.path, write=False)) as db:
            yield db

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Inside, any error ends the write transaction."""
        try:
            with database.explained(self.path):
                yield
        except BaseException:
            self._roll_back()
            raise

    @contextmanager
    def _rewriting(self) -> Iterator[sqlite3.Connection]:
        """Inside, saved results may be changed in the file. The search then starts from those."""
        db = self._db
        assert db is not None
        with database.explained(self.path):
            self._write(db)
            yield db
            db.execute("DELETE FROM snapshot")
            self._read(db, STUDY.get(db, 0), whole=True)
            self._rows.mark_forbidden(db)
        self._rewritten = True

    def _pull(self, db: sqlite3.Connection) -> None:
        """Reads what has been written since memory was last in step with the file."""
        study = STUDY.get(db, 0)
        self._check_identity(db, study)
        if (revision := study["revision"]) != self._revision:
            # Runs that start together after an edit go on together.
            is_switched = self._token is not None and study["source"] != self._rows.source
            if is_switched and (
                self._mine or not sources.read(db)[study["source"]].holds_for(self.run_source)
            ):
                raise StorageError(
                    f"Another run has changed the objective of {self.path}, so this one stops. "
                    "To join it, start again with the same objective."
                )
            known, self._revision = self._revision, None
            if known is not None:
                self._courteous_until = time.monotonic() + _COURTESY_SECONDS
            self._read(db, study, whole=known is None or not study["rewritten"] <= known < revision)
            self._revision = revision
        owners = self._rows.owners
        foreign = owners.keys() - self._mine
        live = live_tokens(self.path) if foreign else set()
        self._theirs = {row for row in foreign if owners[row] in live}
        self._abandoned = foreign - self._theirs

    def _check_identity(self, db: sqlite3.Connection, study: dict[str, Any]) -> None:
        """No later run changes the seed, or a space once it is in the file."""
        identity = json.loads(study["options"])["seed"], SPACES.get(db, 1)
        if self._identity and identity != self._identity:
            raise StorageError(f"{self.path} was replaced by another study after it was opened.")
        self._identity = identity

    def _read(self, db: sqlite3.Connection, study: dict[str, Any], *, whole: bool) -> None:
        history, rows = self.search.history, self._rows
        if whole:
            history.clear()
            rows.forget()
            self.search, rows.source = self.settings.new_search(history), study["source"]
            text = options.dump_options(self.settings, self.search.method)
            self._snapshots = Snapshots(options.fingerprint(text, self._space_id))
        search, known = self.search, len(history)
        with self._reconciling():
            self.sources = sources.read(db)
            if self._version_shown not in (None, self.sources[study["source"]].version):
                self.sources.append(Source(self._version_shown))
                rows.source = [x.version for x in self.sources].index(self._version_shown)
            rows.read(db, study["trials"])
        if not self._snapshots.read(db, search):
            if search.memory.started:
                search.notice(range(known, len(history)))
            else:
                search.rng = self.settings.generator(len(history))
                search.memory.external_rows = sorted(history.pending)

    def _write(self, db: sqlite3.Connection) -> None:
        self._rows.write(db, self._changed)
        self._mine &= self.search.history.pending
        self._changed = set()
        STUDY.update(db, 0, trials=self._rows.saved)

    def _commit(self) -> None:
        if (db := self._db) is None:
            return
        assert self._revision is not None
        with self._guarded():
            self._write(db)
            if not self._lacks:
                self._snapshots.write(db, self.search)
            if db.total_changes:
                self._revision += 1
                rewritten = {"rewritten": self._revision} if self._rewritten else {}
                STUDY.update(db, 0, revision=self._revision, **rewritten)
            db.execute("COMMIT")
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
        self._revision, self._changed, self._mine = None, set(), set()
        self._close()

    def _close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._db is not None:
            self._db.close()
        self._timer = self._db = None
        self._rewritten = False

    @contextmanager
    def _reconciling(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            advice = "The file is unchanged; to start afresh, use another."
            raise StorageError(f"{self.path} cannot be resumed: {error} {advice}") from None
        except (*UNREADABLE, IndexError) as error:
            raise sqlite3.DatabaseError(repr(error)) from error
