"""A table of byte strings. A Python object and a `dict` lookup for each would cost more than scoring."""

from array import array
from collections.abc import Callable

import numpy as np

from monitor.engine.batch import Names
from monitor.ingest import lookup
from monitor.jit.arrays import Ints

LONGEST = 1 << 14  # bytes of a key that a table keeps


class KeyTable:
    """Remembers the number that `learn` gives for each key.

    >>> KeyTable(len).numbers(Names.of(["one", "three", "one"])).tolist()
    [3, 5, 3]
    """

    def __init__(self, learn: Callable[[bytes], int]) -> None:
        self._learn = learn
        self._factors = np.random.default_rng().integers(1 << 32, size=LONGEST, dtype=np.uint32)
        self._buckets = np.full(1 << lookup.BITS, -1, np.int32)
        self._entries, self._stored = array("i"), bytearray()

    def find(self, keys: Names, stops: Ints | None = None) -> Ints:
        """Each key's number, or a negative one if it has not been learned. `stops` cuts the keys short."""
        (starts, ends), found = keys.spans(), np.empty(len(keys), np.int64)
        lookup.look_up(
            self._factors,
            self._buckets,
            np.frombuffer(self._entries, np.int32).reshape(-1, lookup.WIDTH),
            np.frombuffer(self._stored, np.uint8),
            keys.text,
            starts,
            ends if stops is None else stops,
            found,
        )
        return found

    def numbers(self, keys: Names) -> Ints:
        found = self.find(keys)
        if len(rows := np.flatnonzero(found < 0)):
            starts, stops = keys.spans()
            found[rows] = self._add(keys.text.data, starts[rows], stops[rows], ~found[rows])
        return found

    def _add(self, text: memoryview, starts: Ints, stops: Ints, buckets: Ints) -> list[int]:
        added: dict[bytes, int] = {}
        numbers = []
        for start, stop, bucket in zip(starts.tolist(), stops.tolist(), buckets.tolist(), strict=True):
            if (key := text[start:stop].tobytes()) not in added:
                added[key] = self._learn(key)
                if len(key) <= LONGEST:
                    size = len(self._stored)
                    self._stored += key
                    self._entries.extend((self._buckets[bucket], size, size + len(key), added[key]))
                    self._buckets[bucket] = len(self._entries) // lookup.WIDTH - 1
            numbers.append(added[key])
        return numbers
