"""The clock by which stored rows age."""

import sqlite3
import time
from collections.abc import Callable

from monitor.storage.database import Database

SCHEMA = "CREATE TABLE clock (seconds REAL, wall REAL)"
LONGEST_STOP = 365 * 86_400  # seconds; more between two runs is a clock that was never set


class AgeClock:
    """Counts seconds over all runs of a store, and never goes back.

    While the store is open the wall clock has no part in it, since a leap ahead would have the retention
    remove everything. It only measures the time between two runs.
    """

    def __init__(self, database: Database, monotonic: Callable[[], float]) -> None:
        with database.read() as db:
            seconds, wall = db.execute("SELECT * FROM clock").fetchone() or (0.0, time.time())
        stopped = time.time() - wall
        self._monotonic = monotonic
        self._offset: float = seconds + (stopped if 0 < stopped < LONGEST_STOP else 0) - monotonic()

    def now(self) -> float:
        return self._monotonic() + self._offset

    def save(self, db: sqlite3.Connection) -> None:
        db.execute("REPLACE INTO clock (rowid, seconds, wall) VALUES (1, ?, ?)", (self.now(), time.time()))
