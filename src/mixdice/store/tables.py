"""The tables of a study file. Each row ends in a checksum, since SQLite keeps none."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import msgpack

Row = tuple[Any, ...]

_CHUNK = 5000


def checksum(*values: Any) -> int:
    return zlib.crc32(msgpack.encode(values))


class Table:
    def __init__(self, name: str, **columns: str) -> None:
        self.name, self.columns = name, list(columns)
        declared = ", ".join(f"{column} {kind}" for column, kind in columns.items())
        self.schema = f"{name} (id INTEGER PRIMARY KEY, {declared}, checksum INTEGER NOT NULL)"

    def put(self, db: sqlite3.Connection, rows: Iterable[Row]) -> None:
        """Adds or replaces rows, each of an id and then the columns."""
        places = "?, " * (len(self.columns) + 1)
        statement = f"INSERT OR REPLACE INTO {self.name} VALUES ({places}?)"
        db.executemany(statement, ((*row, checksum(*row)) for row in rows))

    def chunks(self, db: sqlite3.Connection, first: int = 0) -> Iterator[list[Row]]:
        """The rows from an id on, some thousands at a time."""
        cursor = db.execute(f"SELECT * FROM {self.name} WHERE id >= ? ORDER BY id", (first,))
        while rows := cursor.fetchmany(_CHUNK):
            yield list(map(self._verified, rows))

    def all(self, db: sqlite3.Connection) -> list[Row]:
        return [row for rows in self.chunks(db) for row in rows]

    def get(self, db: sqlite3.Connection, id: int) -> dict[str, Any]:
        row = db.execute(f"SELECT * FROM {self.name} WHERE id = ?", (id,)).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"row {id} of {self.name} is missing")
        return dict(zip(self.columns, self._verified(row)[1:]))

    def update(self, db: sqlite3.Connection, id: int, **changes: Any) -> None:
        before = self.get(db, id)
        if (after := before | changes) != before:
            self.put(db, [(id, *after.values())])

    def _verified(self, row: Row) -> Row:
        values = row[:-1]
        if checksum(*values) != row[-1]:
            raise sqlite3.DatabaseError(f"row {row[0]} of {self.name} does not match its checksum")
        return values


STUDY = Table(
    "study",
    revision="INTEGER NOT NULL",
    rewritten="INTEGER NOT NULL",
    trials="INTEGER NOT NULL",
    space="INTEGER",
    source="INTEGER NOT NULL",
    options="TEXT",
)
SPACES = Table("spaces", definition="TEXT NOT NULL")
SOURCES = Table("sources", definition="TEXT NOT NULL")
TRIALS = Table(
    "trials",
    space="INTEGER NOT NULL",
    origin="TEXT NOT NULL",
    point="BLOB NOT NULL",
    params="TEXT",
    source="INTEGER NOT NULL",
    status="TEXT NOT NULL",
    outputs="TEXT",
    error="TEXT",
    seconds="REAL",
    owner="TEXT",
    details="TEXT",
)
SNAPSHOT = Table("snapshot", fingerprint="TEXT NOT NULL", structure="TEXT NOT NULL")
TABLES = (STUDY, SPACES, SOURCES, TRIALS, SNAPSHOT)
ARRAYS = "arrays (digest TEXT PRIMARY KEY, data BLOB NOT NULL)"
