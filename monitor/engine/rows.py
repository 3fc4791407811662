"""Admitted samples as columns, as the scorer takes them and the score log keeps them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.jit.arrays import Flags, Floats, Ints, Records

Numbers = NDArray[np.int32]

LATE = -1  # the index of every late sample: it is kept beside its stream, and has no place in it
NO_BANDS, NO_READINGS = np.empty((0, 0, 3)), np.empty(0)


def stable_order(numbers: Numbers | Ints) -> Ints:
    """A stable `argsort` of 32-bit numbers. With positions in the low bits, the fastest sort will do."""
    keys = numbers.astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys


def expand(starts: Ints | Numbers, counts: Ints | Numbers) -> Ints:
    """The ranges `start` up to `start + count`, one after another."""
    return np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum(dtype=np.int64) - counts), counts)


def with_fields(table: Records, dtype: np.dtype) -> Records:
    """A stored table in today's layout. Fields are matched by name, and one that it lacks is zero.

    >>> stored = np.array([(1, 2)], [("gone", "i8"), ("kept", "i2")])
    >>> with_fields(stored, np.dtype([("kept", "i8"), ("new", "?")])).tolist()
    [(2, False)]
    """
    made = np.zeros(table.shape, dtype)
    for name in set(dtype.names or ()).intersection(table.dtype.names or ()):
        made[name] = table[name]
    return made


def _joined(columns: Sequence[np.ndarray], sizes: Sequence[int]) -> np.ndarray:
    """Where only some parts have a column, the others get NaN."""
    present = next((column for column in columns if len(column)), None)
    if present is None:
        return columns[0]
    return np.concatenate(
        [
            column if len(column) else np.full((size, *present.shape[1:]), np.nan)
            for column, size in zip(columns, sizes, strict=True)
            if size
        ]
    )


class Rows(NamedTuple):
    """Admitted samples of equally many channels. Each stream's rows are in order of index.

    `bands` and `readings` may have no rows, which stands for NaN throughout.
    """

    streams: Numbers
    generations: Numbers
    indices: Ints
    times: Ints
    values: Floats  # (rows, channels)
    scores: Floats
    bands: Floats = NO_BANDS  # (rows, channels, 3): expected, lower, upper
    readings: Floats = NO_READINGS  # (rows,): what a counter read, where `values` has its rate; else NaN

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
        return Rows._make(column.take(positions, axis=0) if len(column) else column for column in self)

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
        if len(parts) == 1:
            return parts[0]
        sizes = [part.size for part in parts]
        return Rows._make(_joined(columns, sizes) for columns in zip(*parts, strict=True))

    @staticmethod
    def late(streams: Numbers, times: Ints, values: Floats) -> "Rows":
        """Late samples as the score log keeps them: raw values, with no index, generation or score."""
        size = len(streams)
        return Rows(
            streams, np.full(size, LATE, np.int32), np.full(size, LATE), times, values, np.full(size, np.nan)
        )

    @staticmethod
    def join_by_width(parts: Sequence["Rows"]) -> list["Rows"]:
        widths = {part.channels for part in parts if part.size}
        return [Rows.join([part for part in parts if part.channels == width]) for width in sorted(widths)]
