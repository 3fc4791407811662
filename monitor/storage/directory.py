"""Which Parquet files count, and where in them each stream's rows are.

The extents stay in the database, in blocks of neighbouring streams: a month of 100,000 streams has gigabytes.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from monitor.storage.codec import compress, decompress
from monitor.storage.extents import BEGINNING, END, Extents, Ranges, Times
from monitor.storage.segments import Segment

SCHEMA = (
    """CREATE TABLE files (
        name TEXT PRIMARY KEY, channels INTEGER, oldest REAL, newest REAL, size INTEGER, streams INTEGER
    )""",
    "CREATE INDEX files_by_age ON files (oldest)",
    """CREATE TABLE extents (
        name TEXT, block INTEGER, stop INTEGER, earliest INTEGER, latest INTEGER, data BLOB,
        PRIMARY KEY (name, block)
    )""",
)
BLOCK = 512  # stream numbers


def add(db: sqlite3.Connection, segment: Segment, extents: Extents) -> None:
    db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", segment)
    for block, some in extents.split(extents.streams // BLOCK):
        bounds = map(int, ((some.firsts + some.counts).max(), some.earliest.min(), some.latest.max()))
        row = segment.name, block, *bounds, compress(some._asdict())
        db.execute("INSERT INTO extents VALUES (?, ?, ?, ?, ?, ?)", row)


def remove(db: sqlite3.Connection, name: str) -> None:
    for table in ("files", "extents"):
        db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))


def segments(db: sqlite3.Connection) -> list[Segment]:
    """Oldest first."""
    return list(map(Segment._make, db.execute("SELECT * FROM files ORDER BY oldest, rowid").fetchall()))


def _joined(rows: Iterable[tuple]) -> Extents:
    """From rows that end in a block's data."""
    return Extents.join([Extents(**decompress(data, dict[str, np.ndarray])) for *_, data in rows])


def extents_of(db: sqlite3.Connection, name: str) -> Extents:
    """All of a file's, or none if it does not count."""
    return _joined(db.execute("SELECT data FROM extents WHERE name = ? ORDER BY block", (name,)))


def find(
    db: sqlite3.Connection, channels: int, wanted: Ranges, times: Times | None = None
) -> Iterator[tuple[Segment, Extents]]:
    """The files that hold wanted rows, oldest first, and where."""
    query = """SELECT files.*, data FROM files CROSS JOIN extents USING (name)
        WHERE channels = ? AND block IN (SELECT value FROM json_each(?))
        AND stop > ? AND latest >= ? AND earliest <= ? ORDER BY oldest, files.rowid, block"""
    blocks = str(np.unique(wanted.streams // BLOCK).tolist())
    span = (times.since[0], times.until[-1]) if times else (BEGINNING, END)
    bounds = [int(bound) for bound in (wanted.starts.min(initial=END), *span)]
    for segment, rows in groupby(db.execute(query, (channels, blocks, *bounds)), lambda row: row[:-1]):
        if (extents := _joined(rows).select(wanted, times)).size:
            yield Segment._make(segment), extents
