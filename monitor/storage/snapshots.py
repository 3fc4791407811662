"""Detectors' state, saved now and then. It only saves time: the score log can rebuild any of it."""

import logging
import sqlite3
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.detectors.base import STATE_FORMAT
from monitor.jit.arrays import Floats
from monitor.storage.database import Database, remove

log = logging.getLogger(__name__)

SCHEMA = """
CREATE TABLE snapshots (
    stream INTEGER PRIMARY KEY, generation INTEGER, position INTEGER, format INTEGER, checksum INTEGER,
    state BLOB
)
"""


class Snapshot(NamedTuple):
    stream: int
    generation: int
    position: int  # the samples that the state has seen
    state: Floats

    def checksum(self) -> int:
        return zlib.crc32(self.state.data, zlib.crc32(repr(self[:3]).encode()))


class Snapshots:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.damaged = 0
        try:
            self._database = Database(path, SCHEMA)
        except ValueError as error:
            self._start_afresh(error)

    def _start_afresh(self, error: Exception) -> None:
        self._report(f"{self._path} is damaged ({error}) and is replaced")
        remove(self._path)
        self._database = Database(self._path, SCHEMA)

    def _report(self, damage: str) -> None:
        self.damaged += 1
        log.error("%s; the state is rebuilt from the score log", damage)

    def _stow(self, snapshot: Snapshot) -> bytes | memoryview:
        """What the table holds for a state: here, the state itself."""
        return snapshot.state.data

    def _fetch(self, stowed: bytes) -> bytes:
        return stowed

    def load(self, stream: int, generation: int, position: int) -> Snapshot | None:
        """A sound snapshot of this generation, from no later than `position`."""
        query = "SELECT * FROM snapshots WHERE stream = ? AND generation = ? AND position <= ? AND format = ?"
        try:
            with self._database.read() as db:
                row = db.execute(query, (stream, generation, position, STATE_FORMAT)).fetchone()
            if row is None:
                return None
            snapshot = Snapshot(stream, generation, row[2], np.frombuffer(self._fetch(row[5])).copy())
            if snapshot.checksum() != row[4]:
                raise ValueError("wrong checksum")
        except (sqlite3.DatabaseError, TypeError, ValueError) as error:
            self._report(f"the snapshot of stream number {stream} is damaged ({error})")
            return None
        return snapshot

    def positions(self) -> list[tuple[int, int, int]]:
        """Each snapshot's stream, generation and position."""
        with self._database.read() as db:
            query = "SELECT stream, generation, position FROM snapshots WHERE format = ?"
            return db.execute(query, (STATE_FORMAT,)).fetchall()

    def save(self, snapshots: Iterable[Snapshot], discarded: Iterable[int] = ()) -> None:
        rows = (
            (*snapshot[:3], STATE_FORMAT, snapshot.checksum(), self._stow(snapshot)) for snapshot in snapshots
        )
        try:
            with self._database.write(sync=True) as db:
                db.executemany("DELETE FROM snapshots WHERE stream = ?", zip(discarded))
                db.executemany("REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, ?)", rows)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            self._database.close()
            self._start_afresh(error)

    def close(self) -> None:
        self._database.close()
