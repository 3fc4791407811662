"""Detectors' state, saved now and then. It saves time, and lets retention take the rows before it."""

import logging
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.detectors.base import STATE_FORMAT
from monitor.engine.definition import Definition
from monitor.jit.arrays import Floats
from monitor.storage.codec import decode, encode
from monitor.storage.database import Database, remove

log = logging.getLogger(__name__)

SCHEMA = """
CREATE TABLE snapshots (
    stream INTEGER PRIMARY KEY, generation INTEGER, position INTEGER, format INTEGER, checksum INTEGER,
    state BLOB
)
"""
NAMED = 0  # in place of a built-in detector's format: the named arrays of a user's


class Snapshot(NamedTuple):
    stream: int
    generation: int
    position: int  # the samples that the state has seen
    state: Floats | dict[str, np.ndarray]


class Packed(NamedTuple):
    """A snapshot as a row of the table."""

    stream: int
    generation: int
    position: int
    format: int
    checksum: int
    state: bytes | memoryview

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Packed":
        state = snapshot.state
        form, data = (NAMED, encode(state)) if isinstance(state, dict) else (STATE_FORMAT, state.data)
        return cls(*snapshot[:3], form, _checksum(snapshot[:3], data), data)


def _checksum(place: tuple[int, int, int], data: bytes | memoryview) -> int:
    return zlib.crc32(data, zlib.crc32(repr(tuple(map(int, place))).encode()))


class Snapshots:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.damaged = 0
        self._using = threading.Lock()
        try:
            self._database = Database(path, SCHEMA)
        except ValueError as error:
            self._start_afresh(error)

    def _start_afresh(self, error: Exception) -> None:
        self._report(f"{self._path} is damaged ({error}) and is replaced")
        remove(self._path)
        self._database = Database(self._path, SCHEMA)

    @contextmanager
    def _replaced_if_damaged(self) -> Iterator[None]:
        """Around a use of the whole table."""
        with self._using:
            try:
                yield
            except sqlite3.OperationalError:  # it may pass
                raise
            except sqlite3.DatabaseError as error:
                self._database.close()
                self._start_afresh(error)

    def _report(self, damage: str) -> None:
        self.damaged += 1
        log.error("%s; the state is rebuilt from the score log", damage)

    def _stow(self, snapshots: Iterable[Packed]) -> Iterable[Packed]:
        """The rows for the table, which here hold the states themselves."""
        return snapshots

    def _fetch(self, stowed: bytes | memoryview) -> bytes | memoryview:
        return stowed

    def restore(self, stream: Definition, position: int) -> Snapshot | None:
        """A sound snapshot of a stream's generation, from no later than `position`."""
        query = (
            "SELECT * FROM snapshots WHERE stream = ? AND generation = ? AND position <= ? AND format <= ?"
        )
        try:
            with self._database.read() as db:
                row = db.execute(query, (stream.number, stream.generation, position, STATE_FORMAT)).fetchone()
            if row is None:
                return None
            packed = Packed._make(row)
            data = self._fetch(packed.state)
            if _checksum(packed[:3], data) != packed.checksum:
                raise ValueError("wrong checksum")
            if packed.format == NAMED:
                return Snapshot(*packed[:3], decode(data, dict[str, np.ndarray]))
            state = np.frombuffer(data).copy()
            if packed.format < STATE_FORMAT:
                state = stream.settings.new_detector().migrated(state, stream.channels)
            return Snapshot(*packed[:3], state)
        except sqlite3.OperationalError:  # it may pass
            raise
        except (sqlite3.DatabaseError, TypeError, ValueError) as error:
            self._report(f"the snapshot of the stream {stream.name!r} is damaged ({error})")
            return None

    def positions(self) -> list[tuple[int, int, int]]:
        """Each snapshot's stream, generation and position."""
        query = "SELECT stream, generation, position FROM snapshots WHERE format <= ?"
        with self._replaced_if_damaged(), self._database.read() as db:
            return db.execute(query, (STATE_FORMAT,)).fetchall()
        return []

    def save(self, snapshots: Iterable[Snapshot], discarded: Iterable[int] = ()) -> None:
        rows = self._stow(map(Packed.of, snapshots))
        with self._replaced_if_damaged(), self._database.write(sync=True) as db:
            db.executemany("DELETE FROM snapshots WHERE stream = ?", zip(discarded))
            db.executemany("REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, ?)", rows)

    def close(self) -> None:
        self._database.close()
