"""Where a study's results came from: each version of its objective is a source."""

import sqlite3

import msgspec

from mixdice.store.tables import SOURCES


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    version: str | None = None  # as the user gave it
    fingerprint: dict[str, str] | None = None  # None until a run has seen the objective

    def holds_for(self, seen: "Source") -> bool:
        """Whether an objective that looks like this is the one that gave these results."""
        parts = self.fingerprint or {}
        is_like = parts.items() <= (seen.fingerprint or {}).items()
        return bool(parts) and is_like and self.version == seen.version

    def write(self, db: sqlite3.Connection, id: int) -> None:
        SOURCES.put(db, [(id, msgspec.json.encode(self).decode())])

    def without(self, names: set[str]) -> "Source":
        parts = self.fingerprint
        return Source(self.version, parts and {x: parts[x] for x in parts if x not in names})


def read(db: sqlite3.Connection) -> list[Source]:
    """All sources, by id."""
    return [msgspec.json.decode(text, type=Source) for _, text in SOURCES.all(db)]
