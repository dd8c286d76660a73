"""The search's memory as JSON and raw arrays. It is a cache: the trials are the record."""

import dataclasses
import hashlib
import json
import sqlite3
from functools import partial
from typing import Any

import numpy as np

from mixdice._util.arrays import Array
from mixdice.engine.search import Search, SearchState
from mixdice.store.serialization import UNREADABLE, decode, encode
from mixdice.store.tables import SNAPSHOT


class _Encoder:
    """Encodes successive values, and hashes only the arrays that are new in each."""

    def __init__(self) -> None:
        # By id. Arrays are never changed in place, and holding one keeps its id its own.
        self.arrays: dict[int, tuple[Array, dict[str, Any]]] = {}

    def __call__(self, value: Any) -> str:
        before, self.arrays = self.arrays, {}

        def keep(array: Array) -> dict[str, Any]:
            entry = self.arrays[id(array)] = before.get(id(array)) or (array, _describe(array))
            return entry[1]

        return json.dumps(encode(value, keep))


class Snapshots:
    """One search's snapshots. What has not changed is not written again."""

    def __init__(self, fingerprint: str) -> None:
        self._fingerprint = fingerprint
        self._structure = ""
        self._stored: set[str] = set()
        self._state_encoder, self._rest_encoder = _Encoder(), _Encoder()
        self._state, self._state_text = None, "null"

    def write(self, db: sqlite3.Connection, search: Search) -> None:
        memory = search.memory
        if memory.state is not self._state:
            self._state_text, self._state = self._state_encoder(memory.state), memory.state
        rest = [dataclasses.replace(memory, state=None), search.rng.bit_generator.state]
        structure = f"[{self._state_text}, {self._rest_encoder(rest)}]"
        if structure == self._structure:
            return
        arrays = self._state_encoder.arrays | self._rest_encoder.arrays
        needed = {entry["array"]: (array, entry["order"]) for array, entry in arrays.values()}
        db.executemany("DELETE FROM arrays WHERE digest = ?", zip(self._stored - needed.keys()))
        for digest in needed.keys() - self._stored:
            array, order = needed[digest]
            db.execute("INSERT INTO arrays VALUES (?, ?)", (digest, array.tobytes(order)))
        SNAPSHOT.put(db, [(0, self._fingerprint, structure)])
        self._structure, self._stored = structure, set(needed)

    def read(self, db: sqlite3.Connection, search: Search) -> bool:
        """Restores the search, if the file has a snapshot that fits it."""
        self._stored = {digest for (digest,) in db.execute("SELECT digest FROM arrays")}
        self._structure = ""
        try:
            text = {key: text for _, key, text in SNAPSHOT.all(db)}[self._fingerprint]
            state, (memory, rng_state) = decode(json.loads(text), partial(_fetch, db))
        except (*UNREADABLE, sqlite3.DatabaseError):  # no trial is lost without the cache
            return False
        # The fingerprint cannot tell that a callable in `require` has changed.
        if search.space.require and search.space.rule_violation(_points_to_come(memory)).any():
            return False
        search.restore(dataclasses.replace(memory, state=state), rng_state)
        self._structure = text
        return True


def _points_to_come(memory: SearchState) -> Array:
    untaken = [drawn.points[len(drawn.rows) :] for drawn in memory.unlearned]
    return np.concatenate([memory.anchor[None], memory.queued, *untaken])


def _describe(array: Array) -> dict[str, Any]:
    # BLAS rounds differently for each memory order, so an exact resume keeps it.
    order: Any = "F" if array.ndim > 1 and array.strides[0] < array.strides[-1] else "C"
    digest = _digest(array.tobytes(order))
    return {"array": digest, "dtype": array.dtype.str, "shape": array.shape, "order": order}


def _fetch(db: sqlite3.Connection, entry: dict[str, Any]) -> Array:
    (data,) = db.execute("SELECT data FROM arrays WHERE digest = ?", (entry["array"],)).fetchone()
    if _digest(data) != entry["array"]:
        raise sqlite3.DatabaseError("an array does not match its digest")
    array = np.frombuffer(data, entry["dtype"]).reshape(entry["shape"], order=entry["order"])
    return array.copy("K")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
