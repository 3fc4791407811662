"""Every scored row: the recent ones in plain files, the rest in Parquet, and one reader for both."""

import sqlite3
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from monitor.engine.definition import Definition
from monitor.engine.rows import Rows
from monitor.storage.database import Database
from monitor.storage.recent import END, Recent, find
from monitor.storage.segments import EXTENT, TIMESTAMP, Namer, Ranges, Segment, Shelf, new_name

SCHEMA = """
CREATE TABLE files (name TEXT PRIMARY KEY, channels INTEGER, oldest REAL, newest REAL, directory BLOB);
CREATE TABLE strays (name TEXT PRIMARY KEY)
"""


def _range(stream: Definition, start: int, stop: int) -> Ranges:
    return Ranges(np.array([stream.number], np.int32), np.array([start]), np.array([stop]))


def filed_step(db: sqlite3.Connection) -> int:
    """The last step whose rows are in Parquet files."""
    return db.execute("SELECT coalesce(max(step), 0) FROM checkpoint").fetchone()[0]


def as_table(rows: Rows) -> pa.Table:
    """One stream's rows as the API and the reports give them."""
    bounds = np.arange(rows.size + 1, dtype=np.int32) * rows.channels
    return pa.table(
        {
            "index": rows.indices,
            "generation": rows.generations,
            "timestamp": pa.array(rows.times, TIMESTAMP),
            "value": pa.ListArray.from_arrays(bounds, rows.values.reshape(-1)),
            "score": rows.scores,
        }
    )


class ScoreLog:
    """A file counts once `files` names it. `strays` names those that are being written, or were replaced."""

    def __init__(self, database: Database, shelf: Shelf, recent: Recent) -> None:
        self._database, self.shelf, self.recent = database, shelf, recent
        self._segments: dict[str, Segment] = {}

    def segments(self, db: sqlite3.Connection) -> list[Segment]:
        """The files, oldest first."""
        known, current = self._segments, {}
        for (name,) in db.execute("SELECT name FROM files").fetchall():
            if name in known:
                current[name] = known[name]
            else:
                *head, directory = db.execute("SELECT * FROM files WHERE name = ?", (name,)).fetchone()
                current[name] = Segment(*head, np.frombuffer(directory, EXTENT))  # type: ignore[call-arg]
        self._segments = current
        return sorted(current.values(), key=lambda segment: segment.oldest)

    def read(self, channels: int, wanted: Ranges) -> Rows:
        """The wanted rows, sorted by stream and index."""
        try:
            return self._read(channels, wanted)
        except FileNotFoundError:  # it was merged into another file meanwhile
            return self._read(channels, wanted)

    def read_stream(self, stream: Definition, start: int = 0, stop: int = END) -> Rows:
        return self.read(max(stream.channels, 1), _range(stream, start, stop))

    def first_index(self, stream: Definition) -> int | None:
        """A stream's oldest logged sample: retention may have removed those before it."""
        segments, recent = self._parts(max(stream.channels, 1), _range(stream, 0, END))
        for segment in segments:
            position = np.searchsorted(segment.streams, stream.number)
            if position < len(segment.streams) and segment.streams[position] == stream.number:
                return int(segment.directory["first"][position])
        return min((int(rows.indices[0]) for rows in recent), default=None)

    def _parts(self, channels: int, wanted: Ranges) -> tuple[list[Segment], Iterator[Rows]]:
        """The files and the recent rows. Rows leave the latter only once in the former, hence the order."""
        view = self.recent.view(channels)
        with self._database.read() as db:
            segments = [segment for segment in self.segments(db) if segment.channels == channels]
            filed = filed_step(db)
        return segments, find([words for first, words in view.items() if first > filed], wanted)

    def _read(self, channels: int, wanted: Ranges) -> Rows:
        segments, recent = self._parts(channels, wanted)
        filed = [rows for segment in segments if (rows := self.shelf.read(segment, wanted)) is not None]
        lacking = int(np.maximum(wanted.stops - wanted.starts, 0).sum()) - sum(rows.size for rows in filed)
        newest_first = []
        while lacking > 0 and (rows := next(recent, None)) is not None:
            newest_first.append(rows)
            lacking -= rows.size
        return Rows.join([Rows.empty(channels), *filed, *reversed(newest_first)]).by_stream()

    def file_recent(self, step: int, now: float, name_of: Namer) -> list[Segment]:
        """Write the recent rows up to `step` to files, for `swap` to put in their place."""
        with self._database.read() as db:
            filed = filed_step(db)
        return [
            self.write(channels, now, now, parts, name_of)
            for channels, parts in self.recent.between(filed, step)
        ]

    def write(
        self, channels: int, oldest: float, newest: float, parts: Iterable[Rows], name_of: Namer
    ) -> Segment:
        """A new file that does not count yet."""
        name = new_name(channels)
        with self._database.write() as db:
            db.execute("INSERT INTO strays VALUES (?)", (name,))
        try:
            return Segment(name, channels, oldest, newest, self.shelf.write(name, channels, parts, name_of))
        except OSError:
            self.shelf.delete(name)
            raise

    def swap(self, db: sqlite3.Connection, added: list[Segment], removed: list[Segment]) -> None:
        for new in added:
            row = (new.name, new.channels, new.oldest, new.newest, new.directory.tobytes())
            db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", row)
            db.execute("DELETE FROM strays WHERE name = ?", (new.name,))
        for old in removed:
            db.execute("DELETE FROM files WHERE name = ?", (old.name,))
            db.execute("INSERT INTO strays VALUES (?)", (old.name,))

    def remove_strays(self, names: list[str] | None = None) -> None:
        """Delete files that do not count: these, or, while nothing is being written, all."""
        if names is None:
            with self._database.read() as db:
                names = [name for (name,) in db.execute("SELECT name FROM strays").fetchall()]
        for name in names:
            self.shelf.delete(name)
        with self._database.write() as db:
            db.executemany("DELETE FROM strays WHERE name = ?", zip(names))
