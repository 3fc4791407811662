"""The one table from bytes to streams: a series is decoded once, and after that known by its raw bytes."""

import time
from array import array
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import compress, islice
from typing import NamedTuple, Protocol

import msgspec
import numpy as np

from monitor.engine.batch import Batch, Names
from monitor.engine.names import name_problem
from monitor.engine.rows import Numbers
from monitor.ingest.grouping import FAULTY
from monitor.ingest.keys import KeyTable
from monitor.jit.arrays import Ints

MAX_NEW = 64 << 20  # bytes that one request may add to a table: about 100,000 series
MAX_TABLE = 128 << 20  # bytes, past which a table starts afresh
MAX_AGE = 3600  # seconds, after which it does so too, to be rid of series that have gone
ENTRY = 300  # bytes that a series takes beside its key and its name
CHUNK = 1000  # keys that are Python objects at a time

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
    flags: int = 0  # of its runs, or OWN
    source: int = 0  # above 0, tells it from other series of its name; below 0, which replica sends it


class TooLargeError(ValueError):
    """The same samples would be taken in smaller requests."""

    def __init__(self, limit: str) -> None:
        super().__init__(f"a request has at most {limit}: send smaller batches")


def chunks(keys: Iterator[bytes]) -> Iterator[Names]:
    return map(Names.joined, iter(lambda: list(islice(keys, CHUNK)), []))


class SeriesTable:
    """Gives each series a row, which holds until the next `begin`. It is for one thread.

    `describe` tells what a key stands for, or raises ValueError; without it, a key is a stream's name. The
    `catalog` is the one that the batches go to. A node of a cluster has none until a batch reaches its shard.
    """

    def __init__(self, catalog: Catalog | None, describe: Callable[[bytes], Series] | None = None) -> None:
        self._catalog, self._describe = catalog, describe
        self._forget()

    def _forget(self) -> None:
        self.keys = KeyTable(self._learn)
        self.names: list[str] = []
        self.flags, self.sources, self.has_sources = bytearray(), array("i"), False
        self.scratch = array("i")  # -1 for each row, between calls of `group`
        self._rows: dict[tuple[int, int], dict[str, int]] = {}  # keys that differ may spell the same series
        self._text, self._ends = bytearray(), array("q", [0])  # the names again, if there is no catalog
        self._streams = array("i")  # each one's number in the catalog, or -1
        self._revision = self._bytes = self._bytes_before = 0
        self._born = time.monotonic()

    def begin(self, afresh: bool = False) -> None:
        """Start on a request."""
        if afresh or self._bytes > MAX_TABLE or time.monotonic() - self._born > MAX_AGE:
            self._forget()
        self._bytes_before = self._bytes

    def _learn(self, key: bytes) -> int:
        if self._describe and self._bytes - self._bytes_before > MAX_NEW:
            raise TooLargeError(f"{MAX_NEW >> 20} MiB of new series")
        name, flags, source = _checked(self._describe, key) if self._describe else Series(key.decode())
        row = self._rows.setdefault((flags, source), {}).setdefault(name, len(self.names))
        if row == len(self.names):
            self.names.append(name)
            self.flags.append(flags)
            self.sources.append(source)
            self.has_sources |= source != 0
            self.scratch.append(-1)
            self._streams.append(-1)
            if not self._catalog:
                self._text += name.encode(errors="replace")
                self._ends.append(len(self._text))
        self._bytes += ENTRY + len(key) + len(name)
        return row

    def rows(self, keys: Iterable[Names]) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *map(self.keys.numbers, keys)])

    def address(self, rows: Ints) -> tuple[list[str] | Names, Numbers]:
        """The `names` and `streams` of a batch with a run for each of these rows."""
        if not self._catalog:
            text, ends = np.frombuffer(self._text, np.uint8), np.frombuffer(self._ends, np.int64)
            return Names.cut(text, ends[rows], ends[rows + 1]), ~np.arange(len(rows), dtype=np.int32)
        if self._revision != (revision := self._catalog.revision):
            self._revision, self._streams = revision, array("i", [-1]) * len(self.names)
        cache = np.frombuffer(self._streams, np.int32)
        streams = cache[rows]
        if not len(asked := np.flatnonzero(streams < 0)):
            return [], streams
        names = list(map(self.names.__getitem__, rows[asked].tolist()))
        streams[asked] = cache[rows[asked]] = np.array(self._catalog.numbers(names), np.int32)
        unknown = streams[asked] < 0
        streams[asked[unknown]] = ~np.arange(unknown.sum())
        return list(compress(names, unknown.tolist())), streams

    def numbered(self, batch: Batch) -> Batch:
        """A batch that names all its streams, with numbers in place of the names that the catalog knows."""
        self.begin()
        names, streams = self.address(self.keys.numbers(Names.of(batch.names)))
        return msgspec.structs.replace(batch, names=names, streams=streams[~batch.streams])


def _checked(describe: Callable[[bytes], Series], key: bytes) -> Series:
    try:
        series = describe(key)
    except ValueError as error:
        return Series(str(error), FAULTY)
    problem = name_problem(series.name)
    return Series(f"{series.name[:100]!r}: {problem}", FAULTY) if problem else series
