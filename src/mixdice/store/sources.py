"""Where a study's results came from: each version of its objective is a source."""

import sqlite3

import msgspec

from mixdice.store.tables import SOURCES


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    version: str | None = None  # as the user gave it
    fingerprint: dict[str, str] | None = None  # None until a run has seen the objective


def read(db: sqlite3.Connection) -> list[Source]:
    """All sources, by id."""
    return [msgspec.json.decode(text, type=Source) for _, text in SOURCES.all(db)]


def write(db: sqlite3.Connection, id: int, source: Source) -> None:
    SOURCES.put(db, [(id, msgspec.json.encode(source).decode())])
