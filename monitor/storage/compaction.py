"""Keeps the score log's files few and large, and removes what has outlived the retention."""

from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from monitor.engine.rows import Rows
from monitor.jit.arrays import Ints
from monitor.storage.segments import Ranges, Segment, Shelf

FAN_IN = 16  # so a row is rewritten once for each sixteenfold growth of its file
FULL = 1 << 23  # values: a file this large stays as it is
LARGE = 1 << 19  # values: and so does one this large, if each stream has a long stretch of it
STRETCH = 1 << 13  # rows
PART = 1 << 19  # values in memory at a time


def _level(segment: Segment) -> int | None:
    """Files of one level are about equally large. A finished file has none."""
    values = segment.size * segment.channels
    if values >= FULL or (values >= LARGE and segment.size >= STRETCH * len(segment.streams)):
        return None
    return int(np.log(2 * values) / np.log(FAN_IN))


def next_merge(segments: list[Segment], span: float) -> list[Segment]:
    """Neighbours in time that are worth merging, and were written within `span` seconds; or none."""
    for channels in {segment.channels for segment in segments}:
        alike = [segment for segment in segments if segment.channels == channels]
        for finished, neighbours in groupby(alike, lambda segment: _level(segment) is None):
            if not finished and (chosen := _choose(list(neighbours), span)):
                return chosen
    return []


def _choose(segments: list[Segment], span: float) -> list[Segment]:
    """The first stretch with `FAN_IN` files of its highest level. Smaller ones between them go along."""
    levels = [_level(segment) or 0 for segment in segments]
    for level in sorted(set(levels)):
        start = count = 0
        for stop, segment in enumerate(segments):
            if levels[stop] > level:
                start, count = stop + 1, 0
                continue
            count += levels[stop] == level
            while start < stop and segment.newest - segments[start].oldest > span:
                count -= levels[start] == level
                start += 1
            if count == FAN_IN:
                return segments[start : stop + 1]
    return []


def extent_of(segments: list[Segment]) -> Ranges:
    """All the rows of neighbouring files."""
    size = max(segment.streams[-1] for segment in segments) + 1
    starts, stops = np.full(size, np.iinfo(np.int64).max), np.zeros(size, np.int64)
    for segment in segments:
        streams, extents = segment.streams, segment.directory
        starts[streams] = np.minimum(starts[streams], extents["first"])
        stops[streams] = np.maximum(stops[streams], extents["first"] + extents["count"])
    streams = np.flatnonzero(stops).astype(np.int32)
    return Ranges(streams, starts[streams], stops[streams])


def still_needed(segment: Segment, needed_from: Ints) -> Ranges:
    """The rows of a file that are at or past each stream's `needed_from`."""
    streams, starts, stops = extent_of([segment])
    starts = np.maximum(starts, needed_from[streams])
    return Ranges(*(column[starts < stops] for column in (streams, starts, stops)))  # type: ignore[arg-type]


def merged(shelf: Shelf, segments: list[Segment], wanted: Ranges) -> Iterator[Rows]:
    """The wanted rows of some files, sorted, in parts of a bounded size."""
    counts = wanted.stops - wanted.starts
    ends = np.cumsum(counts)
    step = max(PART // segments[0].channels, 1)
    for low, high in pairwise(range(0, int(ends[-1]) + step, step)):
        some = slice(np.searchsorted(ends, low, side="right"), np.searchsorted(ends, high) + 1)
        shift = wanted.stops[some] - ends[some]
        part = Ranges(
            wanted.streams[some],
            np.maximum(wanted.starts[some], low + shift),
            np.minimum(wanted.stops[some], high + shift),
        )
        if found := [rows for segment in segments if (rows := shelf.read(segment, part)) is not None]:
            yield Rows.join(found).by_stream()
