"""Keeps the score log's files few and large."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from monitor.engine.rows import Rows
from monitor.storage.extents import Extents, chained, in_order
from monitor.storage.scorelog import ScoreLog
from monitor.storage.segments import DamagedError, Segment

FAN_IN = 16  # so a row is rewritten once for each sixteenfold growth of its file
FULL = 1 << 23  # values: a file this large stays as it is
LARGE = 1 << 19  # values: and so does one this large, if each stream has a long stretch of it
STRETCH = 1 << 13  # rows
PART = 1 << 18  # values in memory at a time


def _level(segment: Segment) -> int | None:
    """Files of one level are about equally large. A finished file has none."""
    values = segment.size * segment.channels
    if values >= FULL or (values >= LARGE and segment.size >= STRETCH * segment.streams):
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


def merged(scores: ScoreLog, segments: list[Segment], kept: list[Extents]) -> Iterator[Rows]:
    """The rows that are kept of some files, sorted, in parts of a bounded size. All of them, or an error."""
    extents, files = chained(kept)
    parts = np.cumsum(extents.counts) // max(PART // segments[0].channels, 1)
    for part in np.split(np.arange(len(parts)), np.flatnonzero(np.diff(parts)) + 1):
        wanted = extents.pick(part)
        found = [
            rows
            for file, some in wanted.split(files[part])
            for rows in scores.read_file(segments[file], some)
        ]
        if sum(rows.size for rows in found) < wanted.size:
            raise DamagedError("a file cannot be read")
        yield in_order(Rows.join(found))
