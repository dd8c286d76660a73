"""Files of format 1. They are read as they are, and converted when they are first written to."""

import json
import sqlite3
from typing import Any

from mixdice.store import tables

# Each table of today, as a query on those of format 1.
_QUERIES = {
    tables.STUDY: "SELECT 0, revision, 0, trials, space, 0, options(options) FROM main.study",
    tables.SPACES: "SELECT id, definition FROM main.spaces",
    tables.SOURCES: "SELECT 0, '{}'",
    # A trial that was saved with its values lay outside its space, perhaps by a callable.
    tables.TRIALS: """
        SELECT id, space, origin, point, params, 0, status, outputs, error, seconds, owner,
        CASE WHEN params IS NOT NULL THEN '{"forbidden": true}' END FROM main.trials
    """,
    tables.SNAPSHOT: "SELECT 0, '', '' WHERE 0",
}


def view(db: sqlite3.Connection) -> None:
    """Makes the file look like one of today's to this connection, without changing it."""
    db.create_function("checksum", -1, tables.checksum)
    db.create_function("options", 1, _options)
    for table, query in _QUERIES.items():
        columns = ", ".join(["id", *table.columns])
        db.execute(
            f"CREATE TEMP VIEW {table.name} AS WITH old ({columns}) AS ({query}) "
            f"SELECT *, checksum({columns}) FROM old"
        )


def convert(db: sqlite3.Connection) -> None:
    """Makes the `view` the file's real content."""
    for table in tables.TABLES:
        db.execute(f"CREATE TABLE main.new_{table.schema}")
        db.execute(f"INSERT INTO main.new_{table.name} SELECT * FROM temp.{table.name}")
        db.execute(f"DROP VIEW temp.{table.name}")
    for table in tables.TABLES:
        db.execute(f"DROP TABLE IF EXISTS {table.name}")
        db.execute(f"ALTER TABLE new_{table.name} RENAME TO {table.name}")


def _options(text: str) -> str:
    options = json.loads(text, object_hook=_method)
    return json.dumps(options | {"noisy": options["noisy"] or None})


def _method(entry: dict[str, Any]) -> dict[str, Any]:
    """Format 1 named our methods by their modules."""
    if entry.keys() == {"state", "fields"} and entry["state"].startswith("mixdice.methods."):
        return {"method": entry["state"].rpartition(".")[2], "options": entry["fields"]}
    return entry
