"""Every logged row: the recent ones in plain files, the rest in Parquet, and one reader for both."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from monitor.engine.definition import Definition
from monitor.engine.rows import Rows
from monitor.storage import directory
from monitor.storage.database import Database
from monitor.storage.extents import END, Extents, Ranges, Times, in_order
from monitor.storage.recent import Recent, RecentFile
from monitor.storage.segments import (
    TIMESTAMP,
    DamagedError,
    Names,
    Segment,
    Shelf,
    UnreachableError,
    band_columns,
    group_size,
    new_name,
    reading_column,
)

log = logging.getLogger(__name__)

SCHEMA = ";".join([*directory.SCHEMA, "CREATE TABLE strays (name TEXT PRIMARY KEY)"])
GROUPS = 8  # row groups that are decoded at a time
BUSY = 1 << 20  # values in one checkpoint: under such load, packing them hard is left to a later merge
NAMED = 5  # streams that a report of damage names

Located = tuple[Segment, Extents]


class ReplacedError(FileNotFoundError):
    """A file was merged into another, or retired, since the reader looked it up."""


def filed_step(db: sqlite3.Connection) -> int:
    """The last step whose rows are in Parquet files."""
    return db.execute("SELECT coalesce(max(step), 0) FROM checkpoint").fetchone()[0]


def as_table(rows: Rows) -> pa.Table:
    """Rows as the API and the reports give them. A value, or a part of a band, is a list of channels."""
    bounds = pa.array(np.arange(rows.size + 1, dtype=np.int32) * rows.channels)
    lists = {
        name: pa.ListArray.from_arrays(bounds, column.reshape(-1))
        for name, column in {"value": rows.values, **band_columns(rows)}.items()
    }
    return pa.table(
        {
            "index": rows.indices,
            "generation": rows.generations,
            "timestamp": pa.array(rows.times, TIMESTAMP),
            "value": lists.pop("value"),
            "score": rows.scores,
            **lists,
            "reading": reading_column(rows),
        }
    )


class ScoreLog:
    """A file counts once `files` names it. `strays` names those that are being written, or were replaced.

    A row's place comes from its index alone, never from its file's. Rows that cannot be read are left out,
    and `damaged` tells of each such file.
    """

    def __init__(self, database: Database, shelf: Shelf, recent: Recent, names: Names) -> None:
        self._database, self.shelf, self.recent, self._names = database, shelf, recent, names
        self.damaged: dict[str, str] = {}  # by a file's name, what is wrong and what it held
        self.outdated: Callable[[], bool] = bool  # for a copy of the database: whether there is a newer one

    def segments(self) -> list[Segment]:
        with self._database.read() as db:
            return directory.segments(db)

    def extents(self, segment: Segment) -> Extents:
        with self._database.read() as db:
            return directory.extents_of(db, segment.name)

    def filed(self, channels: int, wanted: Ranges) -> Iterator[Extents]:
        """Where the wanted rows are in each Parquet file."""
        with self._database.read() as db:
            yield from (extents for _, extents in directory.find(db, channels, wanted))

    def _sources(
        self, channels: int, wanted: Ranges, times: Times | None = None
    ) -> tuple[list[Located], list[RecentFile]]:
        """Rows leave the recent files only once they are in the others, hence the order."""
        recent = self.recent.view(channels)
        with self._database.read() as db:
            segments, filed = list(directory.find(db, channels, wanted, times)), filed_step(db)
        recent = [file for file in recent if file.first > filed]
        for file in recent:
            if file.damage:
                self._report(file.path.name, file.damage)
        return segments, recent

    def read(
        self,
        channels: int,
        wanted: Ranges,
        times: Times | None = None,
        bands: bool = True,
        strict: bool = False,
    ) -> Rows:
        """The wanted rows, sorted by stream and index. With `times`, only those that have such a timestamp.

        Without `bands`, those may be left out. With `strict`, an error that may pass is raised.
        """
        while True:
            segments, recent = self._sources(channels, wanted, times)
            try:
                parts = [
                    rows if times is None else times.among(rows)
                    for segment, extents in segments
                    for rows in self.read_file(segment, extents, bands, strict)
                ]
                break
            except ReplacedError:
                if self.outdated():
                    raise
        lacking = np.maximum(wanted.stops.astype(float) - wanted.starts, 0).sum() - sum(p.size for p in parts)
        found = (rows for file in reversed(recent) for rows in file.find(wanted, times))
        filed = len(parts)
        while (lacking > 0 or wanted.starts.min(initial=0) < 0) and (rows := next(found, None)) is not None:
            parts.insert(filed, rows)
            lacking -= rows.size
        return in_order(Rows.join([Rows.empty(channels), *parts]))

    def read_stream(self, stream: Definition, start: int = 0, stop: int = END, **options: bool) -> Rows:
        return self.read(max(stream.channels, 1), Ranges.of([stream.number], start, stop), None, **options)

    def read_file(
        self,
        segment: Segment,
        extents: Extents,
        bands: bool = True,
        strict: bool = False,
        groups: int = GROUPS,
    ) -> Iterator[Rows]:
        """Those of some extents that can be read, in parts."""
        for _, some in extents.split(extents.rows // (groups * group_size(segment.channels))):
            try:
                rows = self.shelf.read(segment, some, bands)
            except OSError as error:
                self._note(segment, error)
                if isinstance(error, DamagedError) and groups > 1:  # the other row groups may be sound
                    yield from self.read_file(segment, some, bands, strict, 1)
                elif strict and not isinstance(error, DamagedError | FileNotFoundError):
                    raise
            else:
                yield rows

    def check(self, all_files: bool) -> None:
        """See whether damaged files are whole again. With `all_files`, look for any cut short or gone."""
        for segment in self.segments():
            try:
                if segment.name in self.damaged:
                    extents = self.extents(segment)
                    for _, some in extents.split(extents.rows // group_size(segment.channels)):
                        self.shelf.read(segment, some)
                    del self.damaged[segment.name]
                elif all_files:
                    self.shelf.check(segment.name)
            except OSError as error:
                self._note(segment, error)

    def _note(self, segment: Segment, error: OSError) -> None:
        """Report a file that cannot be read, or raise if the file is not at fault."""
        if isinstance(error, UnreachableError):
            raise error
        with self._database.read() as db:
            counts = db.execute("SELECT 1 FROM files WHERE name = ?", (segment.name,)).fetchone()
        if not counts or self.outdated():
            raise ReplacedError(f"{self.shelf.path(segment.name)} has been replaced") from error
        if segment.name in self.damaged:
            return
        streams = np.unique(self.extents(segment).streams).tolist()
        names = ", ".join(map(repr, self._names(streams[:NAMED])))
        names += f" and {len(streams) - NAMED:,} more streams" * (len(streams) > NAMED)
        fault = "is missing" if isinstance(error, FileNotFoundError) else f"cannot be read ({error})"
        path = self.shelf.path(segment.name)
        self._report(segment.name, f"{path} {fault}; it held {segment.size:,} samples of {names}")

    def _report(self, name: str, damage: str) -> None:
        if name not in self.damaged and self.damaged.setdefault(name, damage) is damage:
            log.error("the score log's file %s", damage)

    def first_index(self, stream: Definition, start: int = 0) -> int | None:
        """A stream's first logged sample from `start` on: retention or damage may have taken some."""
        wanted = Ranges.of([stream.number], start)
        segments, recent = self._sources(max(stream.channels, 1), wanted)
        for segment, extents in sorted(segments, key=lambda pair: pair[1].firsts[0]):
            if segment.name not in self.damaged:
                return int(extents.firsts[0])
            if readable := [int(rows.indices.min()) for rows in self.read_file(segment, extents, False)]:
                return min(readable)
        return min((int(rows.indices[0]) for file in recent for rows in file.find(wanted)), default=None)

    def file_recent(self, step: int, now: float) -> list[Located]:
        """Write the recent rows up to `step` to files, for `swap` to put in their place."""
        with self._database.read() as db:
            filed = filed_step(db)
        return [
            self.write(channels, (now, now), parts, compact=values < BUSY)
            for channels, values, parts in self.recent.between(filed, step)
        ]

    def write(
        self, channels: int, span: tuple[float, float], parts: Iterable[Rows], compact: bool = True
    ) -> Located:
        """A new file that does not count yet."""
        name = new_name(channels)
        with self._database.write() as db:
            db.execute("INSERT INTO strays VALUES (?)", (name,))
        try:
            extents = self.shelf.write(name, channels, parts, self._names, compact)
        except OSError:
            self.remove_strays([name])
            raise
        return Segment.of(name, channels, *span, extents), extents

    def swap(self, db: sqlite3.Connection, added: list[Located], removed: list[Segment]) -> None:
        for new, extents in added:
            directory.add(db, new, extents)
            db.execute("DELETE FROM strays WHERE name = ?", (new.name,))
        for old in removed:
            directory.remove(db, old.name)
            db.execute("INSERT INTO strays VALUES (?)", (old.name,))

    def remove_strays(self, names: list[str] | None = None) -> None:
        """Delete files that do not count: these, or, while nothing is being written, all."""
        if names is None:
            with self._database.read() as db:
                names = [name for (name,) in db.execute("SELECT name FROM strays").fetchall()]
        for name in names:
            self.shelf.delete(name)
            self.damaged.pop(name, None)
        with self._database.write() as db:
            db.executemany("DELETE FROM strays WHERE name = ?", zip(names))
