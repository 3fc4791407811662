"""What the wire formats share: a series is decoded once, and after that known by its raw bytes."""

import time
from array import array
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from monitor.detectors.times import SECOND
from monitor.engine.admission import MAX_AHEAD
from monitor.engine.batch import Batch, Names
from monitor.engine.names import name_problem
from monitor.engine.rows import Numbers
from monitor.ingest.grouping import LEFT_OUT, group
from monitor.ingest.keys import Keys, KeyTable
from monitor.jit.arrays import Flags, Floats, Ints

MAX_SAMPLES = 1_000_000  # in one request
MAX_NEW = 64 << 20  # bytes that one request may add to a table: about 100,000 series
MAX_TABLE = 128 << 20  # bytes, past which a table starts afresh
ENTRY = 300  # bytes that a series takes beside its key and its name

# Flags of a series beside those of a run. Its samples go no further.
OWN = LEFT_OUT  # it is the service's own output, coming back
FAULTY = 2 * LEFT_OUT  # in place of a name it has a reason


# Whether a metric with these labels is the service's own output.
IsOwn = Callable[[str, Container[str]], bool]


def never(_metric: str, _labels: Container[str]) -> bool:
    return False


class Catalog(Protocol):
    """Numbers the streams that it knows, and gives -1 for others. Its answers hold for one revision."""

    @property
    def revision(self) -> int: ...

    def numbers(self, names: Iterable[str]) -> list[int]: ...


class Series(NamedTuple):
    """What a key stands for."""

    name: str  # of its stream
    flags: int
    source: int = 0  # tells it from other series of that name, in formats that can have such


class TooLargeError(ValueError):
    """The same samples would be taken in smaller requests."""

    def __init__(self, limit: str) -> None:
        super().__init__(f"a request has at most {limit}: send smaller batches")


@dataclass(slots=True)
class Decoded:
    """A request's batch, and what was left out of it."""

    batch: Batch
    name_of: Callable[[int], str]  # a run's stream
    samples: int  # that were sent, with the markers that end a series
    skipped: Counter[str]  # samples, by reason
    problems: list[str]  # the first few reasons for those that were refused
    other_name: Callable[[int], str] = str  # for a run with a source, if its name belongs to another

    @property
    def refused(self) -> int:
        return self.skipped["invalid"] + self.skipped["future"]

    def renamed(self, runs: Flags) -> Batch:
        """Some of the runs, under their other names."""
        batch, counts = self.batch, np.diff(self.batch.bounds).astype(np.int64)
        names, rows = list(map(self.other_name, np.flatnonzero(runs).tolist())), np.repeat(runs, counts)
        columns = counts[runs], batch.flags[runs], batch.times[rows], batch.values[rows]
        return Batch.named(batch.received, names, *columns)


def excerpt(raw: bytes) -> str:
    return repr(raw[:100].decode(errors="replace"))


class SeriesTable:
    """Numbers the series of one wire format, for one thread. A number holds until the next `begin`.

    `describe` turns a key into a `Series`, or raises ValueError. Given the `catalog`
    that the batches go to, they name the streams that it knows by number. Without one, as in a cluster, they
    have every name, as `Names`.
    """

    def __init__(self, describe: Callable[[bytes], Series], catalog: Catalog | None = None) -> None:
        self._describe, self._catalog = describe, catalog
        self._forget()

    def _forget(self) -> None:
        self._keys = KeyTable(self._learn)
        self._numbers: dict[
            tuple[int, int], dict[str, int]
        ] = {}  # keys that differ may spell the same series
        self._names: list[str] = []
        self._text, self._ends = bytearray(), array("q", [0])  # the names again, if there is no catalog
        self._flags, self._sources = bytearray(), array("i")
        self._streams = array("i")  # each one's number in the catalog, or -1
        self._places = array("i")  # for `group`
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
            name, flags, source = self._describe(key)
            if problem := name_problem(name):
                raise ValueError(f"{name[:100]!r}: {problem}")
        except ValueError as error:
            name, flags, source = str(error), FAULTY, 0
        number = self._numbers.setdefault((flags, source), {}).setdefault(name, len(self._names))
        if number == len(self._names):
            self._names.append(name)
            self._flags.append(flags)
            self._sources.append(source)
            self._streams.append(-1)
            self._places.append(-1)
            if not self._catalog:
                self._text += name.encode(errors="replace")
                self._ends.append(len(self._text))
        self._bytes += ENTRY + len(key) + len(name)
        return number

    def numbers(self, chunks: Iterable[Keys]) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *map(self._keys.numbers, chunks)])

    def known(self, keys: Keys) -> Ints:
        """Like `numbers`, but a key that is new is not learned, and gets a negative number."""
        return self._keys.find(keys)

    def _address(self, series: Ints) -> tuple[list[str] | Names, Numbers]:
        """A batch's `names` and `streams`."""
        if not self._catalog:
            text, ends = np.frombuffer(self._text, np.uint8), np.frombuffer(self._ends, np.int64)
            return Names.cut(text, ends[series], ends[series + 1]), ~np.arange(len(series), dtype=np.int32)
        if self._revision != self._catalog.revision:
            self._revision, self._streams = self._catalog.revision, array("i", [-1]) * len(self._names)
        streams = np.frombuffer(self._streams, np.int32)[series]
        unknown = np.flatnonzero(streams < 0)
        if not len(unknown):
            return [], streams
        names = list(map(self._names.__getitem__, series[unknown].tolist()))
        known = self._catalog.numbers(names)
        np.frombuffer(self._streams, np.int32)[series[unknown]] = known  # for the next request
        streams[unknown] = ~np.arange(len(unknown))
        return names, streams

    def gather(self, series: Ints, times: Ints, values: Floats) -> Decoded:
        """One run for each series of these rows. A row from the far future is refused, and costs no other."""
        now = time.time_ns()
        if times.max(initial=0) <= now + MAX_AHEAD:
            return self._gather(now, series, times, values)
        ahead = (times > now + MAX_AHEAD) & (np.frombuffer(self._flags, np.uint8)[series] < LEFT_OUT)
        decoded = self._gather(now, series[~ahead], times[~ahead], values[~ahead])
        decoded.samples, decoded.skipped["future"] = len(series), int(ahead.sum())
        for row in np.flatnonzero(ahead)[:1]:
            when = np.datetime64(int(times[row]) // SECOND, "s")
            problem = f"the timestamp {when}Z is more than a day ahead of the service's clock"
            decoded.problems.append(f"{self._names[series[row]]}: {problem}")
        return decoded

    def _gather(self, now: int, series: Ints, times: Ints, values: Floats) -> Decoded:
        size, series_flags = len(series), np.frombuffer(self._flags, np.uint8)
        places, bits = np.frombuffer(self._places, np.int32), values.view(np.int64)
        run_series, latest, order = np.empty((3, size), np.int64)
        flags, bounds = np.empty(size, np.uint8), np.zeros(size + 1, np.int32)
        runs, left_out = group(
            series_flags, places, series, times, bits, run_series, flags, bounds, latest, order
        )
        order = order[: bounds[runs]]
        columns = flags[:runs], np.empty(0, np.int64), times[order], values[order].reshape(-1, 1)
        names, streams = self._address(run_series[:runs])
        batch = Batch(now, names, streams, bounds[: runs + 1], *columns)
        if (sources := np.frombuffer(self._sources, np.int32)[run_series[:runs]]).any():
            batch.sources = sources
        every_name = self._names
        decoded = Decoded(batch, lambda run: every_name[run_series[run]], size, Counter(), [])
        if left_out:
            faulty = series[series_flags[series] & FAULTY > 0]
            decoded.skipped.update(ignored=left_out - len(faulty), invalid=len(faulty))
            decoded.problems += [self._names[number] for number in dict.fromkeys(faulty[:10].tolist())]
        return decoded
