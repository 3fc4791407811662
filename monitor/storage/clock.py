"""The clock by which stored rows age."""

import sqlite3
from collections.abc import Callable

from monitor.storage.database import Database

SCHEMA = "CREATE TABLE clock (seconds REAL)"


class AgeClock:
    """Counts the seconds for which a store has been open, over all of its runs.

    The wall clock has no part in it: one that leaps a year ahead would have the retention remove everything.
    """

    def __init__(self, database: Database, monotonic: Callable[[], float]) -> None:
        with database.read() as db:
            saved = db.execute("SELECT coalesce(max(seconds), 0) FROM clock").fetchone()[0]
        self._monotonic, self._offset = monotonic, saved - monotonic()

    def now(self) -> float:
        return self._monotonic() + self._offset

    def save(self, db: sqlite3.Connection) -> None:
        db.execute("REPLACE INTO clock (rowid, seconds) VALUES (1, ?)", (self.now(),))
