"""Finds out where the rows of format 1's Parquet files really are. The files themselves stay as they are.

Format 1 ordered its files by the wall clock. After a step of that clock it merged them out of order, and the
merged file's directory gave its rows wrong indices. The file's own `index` column was still right, until a
second merge wrote the wrong indices there too. Then only the timestamps are left to go by.
"""

import logging
import sqlite3

import numpy as np

from monitor.engine.rows import expand
from monitor.jit.arrays import Ints
from monitor.storage import directory
from monitor.storage.extents import BEGINNING, END, Extents, Ranges, chained
from monitor.storage.segments import Segment, Shelf, UnreachableError

log = logging.getLogger(__name__)

_DIRECTORY = np.dtype([("stream", "<i4"), ("count", "<i4"), ("first", "<i8")])
PART = 1 << 21  # rows that are numbered anew at a time


def _listed(stored: bytes) -> Extents:
    streams, counts, firsts = (np.frombuffer(stored, _DIRECTORY)[name] for name in _DIRECTORY.names or ())
    rows = np.cumsum(counts, dtype=np.int32) - counts
    return Extents(streams, firsts, counts, rows, np.full(len(rows), BEGINNING), np.full(len(rows), END))


def _renumber(shelf: Shelf, files: dict[Segment, Extents], streams: Ints, logged: Ints) -> None:
    """Number these streams' rows by generation and time, so that each stream ends at `logged`."""
    parts, wanted, segments = [], Ranges.of(streams.astype(np.int32)), list(files)
    for file, segment in enumerate(segments):
        if (extents := files[segment].select(wanted)).size:
            rows = shelf.read(segment, extents, bands=False)
            places = expand(extents.rows, extents.counts)
            parts.append((np.full(rows.size, file), places, rows.streams, rows.generations, rows.times))
    homes, places, owners, generations, times = map(np.concatenate, zip(*parts, strict=True))
    order, indices = np.lexsort((times, generations, owners)), np.empty(len(times), np.int64)
    ranked = owners[order]
    to_end = ranked.searchsorted(ranked, "right") - np.arange(len(order))
    indices[order] = logged[ranked] - to_end
    for file in np.unique(homes).tolist():
        own, old = slice(*homes.searchsorted([file, file + 1])), files[segments[file]]
        new = Extents.of(owners[own], indices[own], times[own], np.diff(places[own], prepend=-2) != 1)
        new = new._replace(rows=places[own][new.rows].astype(np.int32))
        files[segments[file]], _ = chained([old.pick(~np.isin(old.streams, streams)), new])


def _sort_out(shelf: Shelf, files: dict[Segment, Extents], logged: Ints) -> None:
    """Number anew the streams in which two rows have one index, or a row has one that was never given."""
    extents, _ = chained(list(files.values()))
    stops = extents.firsts + extents.counts
    wrong = stops > logged[extents.streams]
    wrong[1:] |= (extents.streams[1:] == extents.streams[:-1]) & (extents.firsts[1:] < stops[:-1])
    if len(streams := np.unique(extents.streams[wrong])):
        log.warning("a step of the clock disordered %d streams, which are now in order of time", len(streams))
    parts = np.cumsum(np.bincount(extents.streams, extents.counts)[streams]) // PART
    for part in np.unique(parts):
        _renumber(shelf, files, streams[parts == part], logged)


def _stamps(files: dict[Segment, Extents]) -> list[list[float]]:
    """No file may count as older than one with earlier rows, or retention would take the later ones first."""
    extents, homes = chained(list(files.values()))
    links = np.unique((homes[:-1] << 32 | homes[1:])[extents.streams[1:] == extents.streams[:-1]])
    earlier, later = links >> 32, links & 0xFFFFFFFF
    stamps = np.array([(segment.oldest, segment.newest) for segment in files]).reshape(-1, 2)
    while (stamps[earlier] > stamps[later]).any():
        np.maximum.at(stamps, later, stamps[earlier])
    return stamps.tolist()


def survey_files(db: sqlite3.Connection, shelf: Shelf, logged: Ints) -> None:
    """Make the directory anew. `logged` is how many samples of each stream were put into files."""
    files, unreadable = {}, {}
    for name, channels, oldest, newest, stored in db.execute(
        "SELECT * FROM files ORDER BY oldest"
    ).fetchall():
        segment = Segment.of(name, channels, oldest, newest, listed := _listed(stored))
        try:
            files[segment] = shelf.survey(name)
        except UnreachableError:
            raise
        except OSError:  # it is reported when the log is opened
            unreadable[segment] = listed
    _sort_out(shelf, files, logged)
    files |= unreadable
    for statement in ("DROP TABLE files", *directory.SCHEMA):
        db.execute(statement)
    for (segment, extents), (oldest, newest) in zip(files.items(), _stamps(files), strict=True):
        directory.add(db, segment._replace(oldest=oldest, newest=newest), extents)
