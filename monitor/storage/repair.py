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
from monitor.storage.extents import BEGINNING, END, Extents, Ranges, chained
from monitor.storage.scorelog import register
from monitor.storage.segments import Segment, Shelf, UnreachableError

log = logging.getLogger(__name__)

_DIRECTORY = np.dtype([("stream", "<i4"), ("count", "<i4"), ("first", "<i8")])
PART = 1 << 21  # rows that are numbered anew at a time


def _listed(directory: bytes) -> Extents:
    streams, counts, firsts = (np.frombuffer(directory, _DIRECTORY)[name] for name in _DIRECTORY.names or ())
    rows = np.cumsum(counts, dtype=np.int32) - counts
    return Extents(streams, firsts, counts, rows, np.full(len(rows), BEGINNING), np.full(len(rows), END))


def _renumbered(shelf: Shelf, segments: list[Segment], streams: Ints, logged: Ints) -> list[Segment]:
    """Number these streams' rows by generation and time, so that each stream ends at `logged`."""
    parts, wanted = [], Ranges.of(streams.astype(np.int32))
    for file, segment in enumerate(segments):
        if (extents := segment.extents.select(wanted)).size:
            rows = shelf.read(segment, extents, bands=False)
            places = expand(extents.rows, extents.counts)
            parts.append((np.full(rows.size, file), places, rows.streams, rows.generations, rows.times))
    files, places, owners, generations, times = map(np.concatenate, zip(*parts, strict=True))
    order, indices = np.lexsort((times, generations, owners)), np.empty(len(times), np.int64)
    ranked = owners[order]
    to_end = ranked.searchsorted(ranked, "right") - np.arange(len(order))
    indices[order] = logged[ranked] - to_end
    renumbered = list(segments)
    for file in np.unique(files).tolist():
        own, old = slice(*files.searchsorted([file, file + 1])), segments[file].extents
        new = Extents.of(owners[own], indices[own], times[own], np.diff(places[own], prepend=-2) != 1)
        new = new._replace(rows=places[own][new.rows].astype(np.int32))
        new, _ = chained([old.pick(~np.isin(old.streams, streams)), new])
        renumbered[file] = segments[file]._replace(extents=new)
    return renumbered


def _sorted_out(shelf: Shelf, segments: list[Segment], logged: Ints) -> list[Segment]:
    """Number anew the streams in which two rows have one index, or a row has one that was never given."""
    extents, _ = chained([segment.extents for segment in segments])
    stops = extents.firsts + extents.counts
    wrong = stops > logged[extents.streams]
    wrong[1:] |= (extents.streams[1:] == extents.streams[:-1]) & (extents.firsts[1:] < stops[:-1])
    streams = np.unique(extents.streams[wrong])
    if not len(streams):
        return segments
    log.warning("a step of the clock had disordered %d streams, which are now in order of time", len(streams))
    parts = np.cumsum(np.bincount(extents.streams, extents.counts)[streams]) // PART
    for part in np.unique(parts):
        segments = _renumbered(shelf, segments, streams[parts == part], logged)
    return segments


def _restamped(segments: list[Segment]) -> list[Segment]:
    """No file may count as older than one with earlier rows, or retention would take the later ones first."""
    extents, files = chained([segment.extents for segment in segments])
    links = np.unique((files[:-1] << 32 | files[1:])[extents.streams[1:] == extents.streams[:-1]])
    earlier, later = links >> 32, links & 0xFFFFFFFF
    stamps = np.array([(segment.oldest, segment.newest) for segment in segments]).reshape(-1, 2)
    while (stamps[earlier] > stamps[later]).any():
        np.maximum.at(stamps, later, stamps[earlier])
    return [s._replace(oldest=a, newest=b) for s, (a, b) in zip(segments, stamps.tolist(), strict=True)]


def survey_files(db: sqlite3.Connection, shelf: Shelf, logged: Ints) -> None:
    """Replace each file's directory. `logged` is how many samples of each stream were put into files."""
    sound, unreadable = [], []
    for *head, directory in db.execute("SELECT * FROM files ORDER BY oldest").fetchall():
        try:
            sound.append(Segment._make([*head, shelf.survey(head[0])]))
        except UnreachableError:
            raise
        except OSError:  # it is reported when the log is opened
            unreadable.append(Segment._make([*head, _listed(directory)]))
    for segment in _restamped(_sorted_out(shelf, sound, logged) + unreadable):
        register(db, segment)
