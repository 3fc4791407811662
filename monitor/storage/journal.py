"""The journal: records become durable, and only then are applied, in one order."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from monitor.engine.records import Record
from monitor.storage.codec import decode, encode
from monitor.storage.database import DISK_ERRORS, Database

SLICE = 1 << 20  # bytes of records that are deleted together

Apply = Callable[[Any, Record], Any]  # takes a record's position, and returns what became of the record


class Journal(Protocol):
    numbered: bool  # whether batches should name known streams by number, which is shorter

    def follow(self, after: Any, apply: Apply) -> None:
        """Apply the records past the position `after`: kept ones at once, later ones as they come."""

    def append(self, records: list[Record]) -> list[Any]:
        """Make records durable, apply them, and return what became of each."""

    def trim(self, position: Any) -> None:
        """A checkpoint covers the records up to `position`."""

    def close(self) -> None: ...


class SqliteJournal:
    """Each `append` is one synced commit, which also deletes a slice or so of what a checkpoint covers.

    Deleting a record takes a read of all its pages, so all of them at once would hold up the next commit.
    """

    numbered = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self._database = Database(
            path, "CREATE TABLE records (position INTEGER PRIMARY KEY, data BLOB)", synced=True
        )
        self._covered = self._deleted = 0  # positions
        self._ends: list[int] = []  # of the slices that are left
        self._unsliced = 0  # bytes

    def follow(self, after: int, apply: Apply) -> None:
        self._position, self._apply = after, apply
        with self._database.read() as db:
            for position, data in db.execute(
                "SELECT * FROM records WHERE position > ? ORDER BY position", (after,)
            ):
                if position != self._position + 1 or data is None:
                    raise ValueError(
                        f"{self._path} is newer than the score log: restore the data folder as a whole"
                    )
                self._position = position
                apply(position, decode(data, Record))

    def append(self, records: list[Record]) -> list[Any]:
        first = self._position + 1
        rows = list(enumerate(map(encode, records), first))
        size = sum(len(data) for _, data in rows)
        due = min([self._covered, *self._ends[2 * size // SLICE :][:1]])  # so it shrinks faster than it grows
        with self._database.write() as db:
            self._delete(db, due)
            db.executemany("INSERT INTO records VALUES (?, ?)", rows)
        self._position += len(records)
        self._deleted, self._ends = due, [end for end in self._ends if end > due]
        self._unsliced += size
        if self._unsliced >= SLICE:
            self._ends.append(self._position)
            self._unsliced = 0
        return [self._apply(position, record) for position, record in enumerate(records, first)]

    def trim(self, position: int) -> None:
        self._covered = position

    def _delete(self, db: sqlite3.Connection, position: int) -> None:
        """An empty row stays at `position`, by which `follow` can tell that records are gone."""
        if position > self._deleted:
            db.execute("DELETE FROM records WHERE position <= ?", (position,))
            db.execute("INSERT INTO records VALUES (?, NULL)", (position,))

    def close(self) -> None:
        if self._covered > self._deleted:
            with suppress(*DISK_ERRORS), self._database.write() as db:  # or else the next run does it
                self._delete(db, self._covered)
        self._database.close()
