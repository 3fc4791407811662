"""Tells late samples from repeats, which have the stream, timestamp and raw values of a row that is kept."""

import logging
import sqlite3

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.rows import Rows
from monitor.jit.arrays import Flags, Floats
from monitor.storage.database import DISK_ERRORS, Database
from monitor.storage.extents import Ranges, Times
from monitor.storage.scorelog import ScoreLog

log = logging.getLogger(__name__)

# Format 1 kept only a counter's rates. Its samples before `stop` can be known by their timestamps alone.
SCHEMA = "CREATE TABLE without_readings (stream INTEGER PRIMARY KEY, stop INTEGER)"


def _raw(rows: Rows) -> Floats:
    """What was sent, with one spelling of NaN and of zero."""
    values = rows.values
    if len(rows.readings):
        values = np.where(np.isnan(rows.readings[:, None]), values, rows.readings[:, None])
    return np.where(np.isnan(values), np.nan, values + 0.0)


def _keys(rows: Rows, with_values: bool = True) -> pa.Array:
    words = np.column_stack([rows.streams, rows.times, *([_raw(rows).view(np.int64)] if with_values else [])])
    words = np.ascontiguousarray(words)
    return pa.Array.from_buffers(pa.binary(8 * words.shape[1]), rows.size, [None, pa.py_buffer(words)])


def _among(keys: pa.Array, others: pa.Array) -> Flags:
    return pc.is_in(keys, others).to_numpy(zero_copy_only=False)


def _without_readings(db: sqlite3.Connection, rows: Rows) -> Rows:
    streams, slots = np.unique(rows.streams, return_inverse=True)
    query = "SELECT stream, stop FROM without_readings WHERE stream IN (SELECT value FROM json_each(?))"
    stops = dict(db.execute(query, (str(streams.tolist()),)).fetchall())
    stop = np.array([stops.get(stream, 0) for stream in streams.tolist()], np.int64)[slots]
    return rows.pick((rows.indices >= 0) & (rows.indices < stop))


def new_among(database: Database, scores: ScoreLog, late: Rows, unlogged: list[Rows]) -> Flags:
    """Which rows repeat neither a logged row, nor an unlogged one, nor one before them."""
    if not late.size:
        return np.empty(0, np.bool_)
    keys, moments = _keys(late), np.unique(late.times)
    times = Times(moments, moments)
    new = pc.index_in(keys, keys).to_numpy() == np.arange(late.size)
    parts = [times.among(rows) for rows in unlogged if rows.channels == late.channels]
    try:
        parts.append(scores.read(late.channels, Ranges.of(np.unique(late.streams)), times, bands=False))
    except DISK_ERRORS as error:  # a sample kept twice is better than one lost
        log.warning("%d late samples are kept without a look for repeats: %s", late.size, error)
    known = Rows.join([Rows.empty(late.channels), *parts])
    new &= ~_among(keys, _keys(known))
    if known.size and new.any():
        with database.read() as db:
            new &= ~_among(_keys(late, False), _keys(_without_readings(db, known), False))
    return new
