"""The journal: records become durable, and only then are applied, in one order."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from monitor.engine.records import Record
from monitor.storage.codec import decode, encode
from monitor.storage.database import Database

Apply = Callable[[int, Record], Any]  # takes a record's position, and returns what became of the record


class Journal(Protocol):
    numbered: bool  # whether batches should name known streams by number, which is shorter

    def follow(self, after: int, apply: Apply) -> None:
        """Apply the records past the position `after`: kept ones at once, later ones as they come."""

    def append(self, records: list[Record]) -> list[Any]:
        """Make records durable, apply them, and return what became of each."""

    def trim(self, position: int) -> None:
        """A checkpoint covers the records up to `position`."""

    def close(self) -> None: ...


class SqliteJournal:
    """Each `append` is one synced commit."""

    numbered = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self._database = Database(
            path, "CREATE TABLE records (position INTEGER PRIMARY KEY, data BLOB)", synced=True
        )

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
        with self._database.write() as db:
            db.executemany("INSERT INTO records VALUES (?, ?)", rows)
        self._position += len(records)
        return [self._apply(position, record) for position, record in enumerate(records, first)]

    def trim(self, position: int) -> None:
        """An empty row stays at `position`, by which `follow` can tell that records are gone."""
        with self._database.write(sync=False) as db:  # appends wait for it, and nothing needs it to last
            db.execute("DELETE FROM records WHERE position <= ?", (position,))
            db.execute("INSERT INTO records VALUES (?, NULL)", (position,))

    def close(self) -> None:
        self._database.close()
