"""Admitted samples as columns, as the scorer takes them and the score log keeps them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.jit.arrays import Flags, Floats, Ints

Numbers = NDArray[np.int32]


def stable_order(numbers: Numbers | Ints) -> Ints:
    """A stable `argsort` of 32-bit numbers. With positions in the low bits, the fastest sort will do."""
    keys = numbers.astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys


def expand(starts: Ints, counts: Ints) -> Ints:
    """The ranges `start` up to `start + count`, one after another."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


class Rows(NamedTuple):
    """Admitted samples of equally many channels. Each stream's rows are in order of index."""

    streams: Numbers
    generations: Numbers
    indices: Ints
    times: Ints
    values: Floats  # (rows, channels)
    scores: Floats

    @property
    def size(self) -> int:
        return len(self.streams)

    @property
    def channels(self) -> int:
        return self.values.shape[1]

    def pick(self, which: Flags | Ints | slice) -> "Rows":
        if isinstance(which, slice):
            return Rows._make(column[which] for column in self)
        positions = np.flatnonzero(which) if which.dtype == bool else which
        return Rows._make(column.take(positions, axis=0) for column in self)

    def by_stream(self) -> "Rows":
        """Sorted by stream, and within a stream still in order."""
        if (self.streams[1:] >= self.streams[:-1]).all():
            return self
        return self.pick(stable_order(self.streams))

    @staticmethod
    def empty(channels: int, size: int = 0) -> "Rows":
        numbers, integers = np.empty((2, size), np.int32), np.empty((2, size), np.int64)
        return Rows(
            numbers[0], numbers[1], integers[0], integers[1], np.empty((size, channels)), np.empty(size)
        )

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        return parts[0] if len(parts) == 1 else Rows._make(map(np.concatenate, zip(*parts, strict=True)))

    @staticmethod
    def join_by_width(parts: Sequence["Rows"]) -> list["Rows"]:
        widths = {part.channels for part in parts if part.size}
        return [Rows.join([part for part in parts if part.channels == width]) for width in sorted(widths)]
