"""What the wire formats share: a series is decoded once, and after that known by its raw bytes."""

import time
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from monitor.engine.batch import Batch, Numbers
from monitor.engine.catalog import Catalog
from monitor.engine.names import name_problem
from monitor.ingest.keys import Keys, KeyTable
from monitor.kernels.admission import ENDED
from monitor.kernels.arrays import Flags, Floats, Ints

MAX_SAMPLES = 1_000_000  # in one request
MAX_NEW = 64 << 20  # bytes that one request may add to a table: about 100,000 series
MAX_TABLE = 128 << 20  # bytes, past which a table starts afresh
ENTRY = 300  # bytes that a series takes beside its key and its name

# Flags of a series beside those of a run. Its samples go no further.
OWN = 64  # it is the service's own output, coming back
FAULTY = 128  # in place of a name it has a reason


class TooLargeError(ValueError):
    """The same samples would be taken in smaller requests."""

    def __init__(self, limit: str) -> None:
        super().__init__(f"a request has at most {limit}: send smaller batches")


@dataclass(slots=True)
class Decoded:
    """A request's batch, and what was left out of it."""

    batch: Batch
    skipped: Counter[str]  # samples, by reason
    problems: list[str]  # the first few reasons for the "invalid" ones


def excerpt(raw: bytes) -> str:
    return repr(raw[:100].decode(errors="replace"))


class SeriesTable:
    """Numbers the series of one wire format, for one thread. A number holds until the next `begin`.

    `describe` turns a key into a stream's name and its runs' flags, or raises ValueError. Given the `catalog`
    that the batches go to, they name the streams that it knows by number.
    """

    def __init__(self, describe: Callable[[bytes], tuple[str, int]], catalog: Catalog | None = None) -> None:
        self._describe, self._catalog = describe, catalog
        self._forget()

    def _forget(self) -> None:
        self._keys = KeyTable(self._learn)
        self._numbers: dict[int, dict[str, int]] = {}  # by flags; keys that differ may spell the same series
        self._names: list[str] = []
        self._flags = bytearray()
        self._streams = array("i")  # each one's number in the catalog, or -1
        self._revision = self._bytes = self._bytes_before = 0

    def begin(self, afresh: bool = False) -> None:
        """Start on a request."""
        if afresh or self._bytes > MAX_TABLE:
            self._forget()
        self._bytes_before = self._bytes

    def _learn(self, key: bytes) -> int:
        if self._bytes - self._bytes_before > MAX_NEW:
            raise TooLargeError(f"{MAX_NEW >> 20} MiB of new series")
        try:
            name, flags = self._describe(key)
            if problem := name_problem(name):
                raise ValueError(f"{name[:100]!r}: {problem}")
        except ValueError as error:
            name, flags = str(error), FAULTY
        number = self._numbers.setdefault(flags, {}).setdefault(name, len(self._names))
        if number == len(self._names):
            self._names.append(name)
            self._flags.append(flags)
            self._streams.append(-1)
        self._bytes += ENTRY + len(key) + len(name)
        return number

    def numbers(self, chunks: Iterable[Keys]) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *map(self._keys.numbers, chunks)])

    def _address(self, series: Ints) -> tuple[list[str], Numbers]:
        """A batch's `names` and `streams`."""
        if self._catalog and self._revision != self._catalog.revision:
            self._revision, self._streams = self._catalog.revision, array("i", [-1]) * len(self._names)
        streams = np.frombuffer(self._streams, np.int32)[series]
        unknown = np.flatnonzero(streams < 0)
        names = list(map(self._names.__getitem__, series[unknown].tolist()))
        if self._catalog and names:  # for the next request
            known = list(map(self._catalog.admitting.get, names, repeat(-1)))
            np.frombuffer(self._streams, np.int32)[series[unknown]] = known
        streams[unknown] = ~np.arange(len(unknown))
        return names, streams

    def gather(self, series: Ints, times: Ints, values: Floats, stale: Flags | None = None) -> Decoded:
        """One run for each series of these rows. A `stale` row is no sample, but the end of its series."""
        flags = np.frombuffer(self._flags, np.uint8)[series]
        own, faulty = flags & OWN > 0, flags & FAULTY > 0
        skipped = Counter(ignored=int(own.sum()), invalid=int(faulty.sum()))
        problems = [self._names[number] for number in dict.fromkeys(series[faulty][:10].tolist())]
        order = np.flatnonzero(flags < OWN)
        order = order[np.argsort(series[order], kind="stable")]
        starts = np.flatnonzero(np.diff(series[order], prepend=-1))
        firsts = order[starts]
        flags, counts = flags[firsts], np.diff(starts, append=len(order))
        if stale is not None and (marks := stale[order]).any():
            latest = np.repeat(np.maximum.reduceat(times[order], starts), counts)
            flags[np.logical_or.reduceat(marks & (times[order] == latest), starts)] |= ENDED
            counts -= np.add.reduceat(marks, starts)
            order = order[~marks]
        names, streams = self._address(series[firsts])
        bounds = np.concatenate([[0], np.cumsum(counts)], dtype=np.int32)
        columns = flags, np.empty(0, np.int64), times[order], values[order].reshape(-1, 1)
        return Decoded(Batch(time.time_ns(), names, streams, bounds, *columns), skipped, problems)
