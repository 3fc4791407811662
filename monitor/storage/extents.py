"""Which rows a reader wants, and where in a file they are."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitor.engine.rows import LATE, Numbers, Rows, expand
from monitor.jit.arrays import Flags, Ints

BEGINNING, END = np.iinfo(np.int64).min, np.iinfo(np.int64).max


class Ranges(NamedTuple):
    """Ranges of streams' samples, from `start` up to `stop`, in ascending order and apart.

    A start of `LATE` takes in the late samples too.
    """

    streams: Numbers
    starts: Ints
    stops: Ints

    @classmethod
    def of(cls, streams: Sequence[int] | Numbers, start: int = LATE, stop: int = END) -> Self:
        return cls(np.asarray(streams, np.int32), np.full(len(streams), start), np.full(len(streams), stop))


class Times(NamedTuple):
    """Intervals of Unix nanoseconds, with both ends, in ascending order and apart."""

    since: Ints
    until: Ints

    @classmethod
    def between(cls, since: int, until: int) -> Self:
        return cls(np.array([since]), np.array([until]))

    def meet(self, earliest: Ints, latest: Ints) -> Flags:
        """Whether each of these other intervals shares a moment with ours."""
        met = (latest >= self.since[0]) & (earliest <= self.until[-1])
        if len(self.since) > 1:
            met[met] = self.since[self.until.searchsorted(earliest[met])] <= latest[met]
        return met

    def among(self, rows: Rows) -> Rows:
        return rows.pick(self.meet(rows.times, rows.times))


class Extents(NamedTuple):
    """Stretches of a file's rows, in order of stream and index.

    Each holds consecutive samples of one stream, or late ones, and lies within one row group.
    """

    streams: Numbers
    firsts: Ints  # the index of its first sample, or LATE
    counts: NDArray[np.int32]
    rows: NDArray[np.int32]  # where in the file it begins
    earliest: Ints  # bounds of its timestamps
    latest: Ints

    @classmethod
    def of(cls, streams: Numbers, indices: Ints, times: Ints, begins: Flags) -> Self:
        """The extents of rows that lie in this order. A new one also starts wherever `begins` says."""
        begins[1:] |= (streams[1:] != streams[:-1]) | (indices[1:] - indices[:-1] != (indices[:-1] != LATE))
        rows = np.flatnonzero(begins)
        counts = np.diff(rows, append=len(streams))
        bounds = np.minimum.reduceat(times, rows), np.maximum.reduceat(times, rows)
        return cls(streams[rows], indices[rows], counts.astype(np.int32), rows.astype(np.int32), *bounds)

    @classmethod
    def join(cls, parts: Sequence["Extents"]) -> Self:
        none = np.empty(0, np.int32)
        return cls._make(map(np.concatenate, zip([none] * len(cls._fields), *parts, strict=True)))

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    def pick(self, which: Flags | Ints | slice) -> Self:
        return type(self)._make(column[which] for column in self)

    def indices(self) -> Ints:
        indices = expand(self.firsts, self.counts)
        if (late := self.firsts == LATE).any():
            indices[np.repeat(late, self.counts)] = LATE
        return indices

    def select(self, wanted: Ranges, times: Times | None = None) -> Self:
        """Their parts that are wanted. With `times`, those that may hold such a timestamp."""
        low, high = (self.streams.searchsorted(wanted.streams, side) for side in ("left", "right"))
        some, asked = self.pick(expand(low, high - low)), np.repeat(np.arange(len(low)), high - low)
        late = some.firsts == LATE
        starts = np.maximum(some.firsts, wanted.starts[asked])
        stops = np.minimum(some.firsts + some.counts, wanted.stops[asked])
        counts = np.where(late, some.counts * (starts == LATE), np.maximum(stops - starts, 0))
        kept = counts > 0 if times is None else (counts > 0) & times.meet(some.earliest, some.latest)
        rows = (some.rows + (starts - some.firsts)).astype(np.int32)
        return some._replace(firsts=starts, counts=counts.astype(np.int32), rows=rows).pick(kept)

    def split(self, keys: NDArray[np.integer]) -> Iterator[tuple[int, Self]]:
        """Each key, and the extents that have it."""
        order = keys.argsort(kind="stable")
        for some in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else ():
            yield int(keys[some[0]]), self.pick(some)


def chained(parts: Sequence[Extents]) -> tuple[Extents, Ints]:
    """All these extents in order of stream and index, and the part that each is from."""
    extents = Extents.join(parts)
    order = np.lexsort((extents.firsts, extents.streams))
    return extents.pick(order), np.repeat(np.arange(len(parts)), [len(part.streams) for part in parts])[order]


def in_order(rows: Rows) -> Rows:
    """Sorted by stream and index, so each stream's late rows come first."""
    rows = rows.by_stream()
    if ((rows.indices[1:] < rows.indices[:-1]) & (rows.streams[1:] == rows.streams[:-1])).any():
        return rows.pick(np.lexsort((rows.indices, rows.streams)))
    return rows
