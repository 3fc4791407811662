"""A past stretch of a stream that its detector learns from, in place of a new warm-up."""

import numpy as np

from monitor.detectors.base import Detector
from monitor.detectors.warmup import MAX_TRAIN, MAX_WARMUP_VALUES, present
from monitor.engine.definition import Definition
from monitor.engine.records import Reference
from monitor.engine.rows import Rows
from monitor.engine.settings import needs
from monitor.storage.extents import END, Ranges, Times
from monitor.storage.scorelog import ScoreLog


def _normal(reference: Reference, rows: Rows) -> Rows:
    """The incidents stay as gaps, so that the rest keeps its rhythm."""
    values = rows.values.copy()
    for start, end in reference.left_out:
        values[(start <= rows.indices) & (rows.indices <= end)] = np.nan
    return rows._replace(values=values)


def choose(log: ScoreLog, stream: Definition, since: int, until: int) -> Reference:
    """The logged samples between two Unix nanoseconds, without the marked incidents, if they will do."""
    channels = max(stream.channels, 1)
    rows = log.read(channels, Ranges.of([stream.number], 0, END), Times.between(since, until), bands=False)
    start, stop = (int(rows.indices[0]), int(rows.indices[-1]) + 1) if rows.size else (0, 0)
    if stop - start > (most := min(MAX_TRAIN, MAX_WARMUP_VALUES // channels)):
        raise ValueError(
            f"that time has {stop - start:,} samples, and this stream learns from {most:,} at most"
        )
    marks = (
        mark for mark in stream.marks if mark.label != "false" and mark.start < stop and mark.end >= start
    )
    reference = Reference(start, stop, tuple((mark.start, mark.end) for mark in marks))
    count, least = int(present(_normal(reference, rows).values).sum()), needs(stream.settings, channels)[0]
    if count < least:
        raise ValueError(
            f"that time has {count:,} logged samples outside marked incidents,"
            f" and {stream.settings.detector} needs {least}"
        )
    return reference


def fitted(log: ScoreLog, stream: Definition, reference: Reference) -> Detector | None:
    """None if the log no longer has the samples."""
    rows = _normal(reference, log.read_stream(stream, *reference[:2], bands=False, strict=True))
    detector = stream.settings.new_detector()
    if present(rows.values).sum() < detector.min_warmup:
        return None
    return detector.fit(rows.values, rows.times.view("datetime64[ns]") if stream.timed else None)
