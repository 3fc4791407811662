"""Samples as they arrive, in columns."""

import struct
from collections.abc import Iterator, Sequence
from typing import Self

import msgspec
import numpy as np

from monitor.engine.admission_state import ENDED, TIMED
from monitor.engine.rows import Numbers
from monitor.jit.arrays import Bytes, Floats, Ints
from monitor.jit.strings import join

NO_SOURCES = np.empty(0, np.int32)


class Run(msgspec.Struct, gc=False):
    """The samples that one request brings for one stream."""

    name: str
    values: Floats  # (rows, channels)
    times: Ints | None = None
    offset: int | None = None
    channel_names: list[str] | None = None
    ended: bool = False


class Names(msgspec.Struct, eq=False):
    """A list of names as UTF-8, end to end, which a cluster routes and journals without an object for each.

    >>> Names.of(["pump", "température", "fan"]).pick(np.array([2, 1]))
    ['fan', 'température']
    """

    text: Bytes
    lengths: Numbers

    @classmethod
    def of(cls, names: "list[str] | Names") -> "Names":
        return names if isinstance(names, Names) else cls.joined(list(map(str.encode, names)))

    @classmethod
    def joined(cls, strings: list[bytes]) -> Self:
        lengths = bytearray(struct.pack(f"{len(strings)}i", *map(len, strings)))  # faster than `np.fromiter`
        return cls(np.frombuffer(bytearray().join(strings), np.uint8), np.frombuffer(lengths, np.int32))

    @classmethod
    def cut(cls, text: Bytes, starts: Ints, stops: Ints) -> Self:
        """A copy of each `text[start:stop]`."""
        lengths = (stops - starts).astype(np.int32)
        names = cls(np.empty(lengths.sum(), np.uint8), lengths)
        join(text, starts, stops, names.text)
        return names

    def spans(self) -> tuple[Ints, Ints]:
        """Where each name starts and stops."""
        stops = self.lengths.cumsum(dtype=np.int64)
        return stops - self.lengths, stops

    def pick(self, which: Numbers | Ints) -> Self:
        starts, stops = self.spans()
        return self.cut(self.text, starts[which], stops[which])

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[str]:
        text, (starts, stops) = self.text.tobytes(), self.spans()
        return (
            text[start:stop].decode() for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)
        )

    def __getitem__(self, position: int) -> str:
        (name,) = self.pick(np.array([position]))
        return name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Names) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


class Batch(msgspec.Struct, tag=True):
    """Runs of equally many channels. Run `k` is the rows `bounds[k]:bounds[k + 1]`, which may be none."""

    received: int  # the service's clock, in Unix nanoseconds
    names: list[str] | Names
    streams: Numbers  # for each run, its stream's number, or `~j` for the stream called `names[j]`
    bounds: Numbers
    flags: Bytes  # for each run, such as TIMED | COUNTER
    offsets: Ints  # for each run, the index of its first row or -1; empty if no run has one
    times: Ints  # for each row, Unix nanoseconds; empty if no run is TIMED
    values: Floats  # (rows, channels)
    channel_names: dict[int, list[str]] = {}  # by run
    # For each run, a number for who sends it, or 0; empty if all are. A name belongs to its first source.
    sources: Numbers = msgspec.field(default_factory=lambda: NO_SOURCES)

    @classmethod
    def named(
        cls, received: int, names: list[str] | Names, counts: Ints, flags: Bytes, times: Ints, values: Floats
    ) -> Self:
        """One run for each of `names`, of `counts` rows."""
        bounds = np.zeros(len(names) + 1, np.int32)
        np.cumsum(counts, out=bounds[1:])
        streams = ~np.arange(len(names), dtype=np.int32)
        return cls(received, names, streams, bounds, flags, np.empty(0, np.int64), times, values)

    @classmethod
    def of(cls, received: int, runs: Sequence[Run]) -> Self:
        """Many requests as one batch."""
        counts = np.array([len(run.values) for run in runs], np.int64)
        flags = np.array([TIMED * (run.times is not None) + ENDED * run.ended for run in runs], np.uint8)
        values = np.concatenate([run.values for run in runs])
        times = np.zeros(0, np.int64)
        if given := [run.times for run in runs if run.times is not None]:
            times = np.zeros(len(values), np.int64)
            times[np.repeat(flags & TIMED != 0, counts)] = np.concatenate(given)
        batch = cls.named(received, [run.name for run in runs], counts, flags, times, values)
        if any(run.offset is not None for run in runs):
            batch.offsets = np.array([-1 if run.offset is None else run.offset for run in runs], np.int64)
        batch.channel_names = {k: run.channel_names for k, run in enumerate(runs) if run.channel_names}
        return batch
