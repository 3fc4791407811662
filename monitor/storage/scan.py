"""Reads all rows of many streams, a portion at a time, in about one pass over the score log's files."""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from monitor.engine.definition import Definition
from monitor.engine.rows import LATE, Rows
from monitor.jit.arrays import Ints
from monitor.storage.extents import BEGINNING, END, Extents, Ranges, Times
from monitor.storage.scorelog import ScoreLog, as_table

PORTION = 1 << 19  # values from the Parquet files, roughly; the recent ones come on top
LOST = b"lost"  # in a table's metadata: a JSON list of what is damaged


class Portion(NamedTuple):
    """Whole streams, or of a long one a range of indices or of times."""

    streams: list[Definition]
    start: int = LATE
    stop: int = END
    times: Times | None = None


def by_time(rows: Rows, times: Ints) -> Rows:
    """Rows that are sorted by stream and index, with each stream's in order of `times` instead."""
    late = rows.indices == LATE
    if late.any() or ((times[1:] < times[:-1]) & (rows.streams[1:] == rows.streams[:-1])).any():
        return rows.pick(np.lexsort((late, times, rows.streams)))
    return rows


def _by_width(streams: list[Definition]) -> Iterator[tuple[int, Ranges]]:
    for channels in {stream.channels for stream in streams}:
        yield channels, Ranges.of(sorted(stream.number for stream in streams if stream.channels == channels))


def _pages(stream: Definition, extents: Extents) -> Iterator[Portion]:
    keys = extents.earliest if stream.timed else extents.firsts
    order = keys.argsort()
    pages = np.cumsum(extents.counts[order]) * stream.channels // PORTION
    cuts = np.unique(keys[order][np.flatnonzero(np.diff(pages)) + 1])
    for low, high in pairwise([BEGINNING, *cuts[cuts > BEGINNING].tolist(), END]):
        if stream.timed:
            yield Portion([stream], times=Times.between(low, high - 1))
        else:
            yield Portion([stream], max(low, LATE), high)


def portions(scores: ScoreLog, streams: list[Definition]) -> list[Portion]:
    """Streams whose numbers are neighbours share row groups, so they share a portion, in the order given."""
    streams = [stream for stream in streams if stream.channels]
    sizes: dict[int, float] = {}
    for channels, wanted in _by_width(streams):
        counts = np.zeros(len(wanted.streams))
        for extents in scores.filed(channels, wanted):
            counts += np.bincount(wanted.streams.searchsorted(extents.streams), extents.counts, len(counts))
        sizes.update(zip(wanted.streams.tolist(), channels * counts, strict=True))
    groups: list[list[int]] = []
    size: float = PORTION
    for position, stream in sorted(enumerate(streams), key=lambda pair: pair[1].number):
        if not groups or (size := size + sizes[stream.number]) > PORTION:
            groups.append([])
            size = sizes[stream.number]
        groups[-1].append(position)
    made: list[Portion] = []
    for group in sorted(map(sorted, groups)):
        first = streams[group[0]]
        if sizes[first.number] > PORTION:
            made += _pages(first, Extents.join([*scores.filed(first.channels, Ranges.of([first.number]))]))
        else:
            made.append(Portion([streams[position] for position in group]))
    return made


def read(scores: ScoreLog, portion: Portion) -> pa.Table:
    """The column `stream` and those of `as_table`. A stream that has senders' times is in their order."""
    tables: dict[int, pa.Table] = {}
    timed = [stream.number for stream in portion.streams if stream.timed]
    for channels, (numbers, _, _) in _by_width(portion.streams):
        rows = scores.read(channels, Ranges.of(numbers, portion.start, portion.stop), portion.times)
        table = as_table(by_time(rows, np.where(np.isin(rows.streams, timed), rows.times, rows.indices)))
        bounds = pairwise([*rows.streams.searchsorted(numbers).tolist(), rows.size])
        tables.update(zip(numbers.tolist(), (table[low:high] for low, high in bounds), strict=True))
    parts = [tables[stream.number] for stream in portion.streams]
    names = pa.array([stream.name for stream in portion.streams])
    names = names.take(np.repeat(np.arange(len(parts)), [len(part) for part in parts]))
    table = pa.concat_tables(parts).combine_chunks().add_column(0, "stream", names)
    return table.replace_schema_metadata({LOST: json.dumps(list(scores.damaged.values()))})
