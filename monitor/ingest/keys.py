"""A hash table of byte strings, with chains. A Python object for each would cost more than scoring."""

from array import array
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from monitor.engine.batch import Names
from monitor.jit.arrays import Bytes, Ints
from monitor.jit.compiler import kernel

LONGEST = 1 << 14  # bytes of a key that a table keeps
BITS = 18  # of a bucket's number
# The columns of an entry: the next of its bucket or -1, where its key is stored, and what the key stands for.
NEXT, START, STOP, VALUE, WIDTH = range(5)


@kernel(inline="always")
def _is_key(entries: NDArray[np.int32], entry: int, stored: Bytes, key: Bytes) -> bool:
    other = stored[entries[entry, START] : entries[entry, STOP]]
    difference = np.uint8(len(other) != len(key))
    for at in range(min(len(key), len(other))):
        difference = np.uint8(difference | key[at] ^ other[at])
    return not difference


@kernel(inline="always")
def _bucket(factors: NDArray[np.uint32], key: Bytes) -> np.int64:
    """Vector multiply-shift: with random `factors`, no sender can choose keys that collide."""
    mixed = np.uint32(len(key) * factors[-1])
    for at in range(min(len(key), len(factors))):
        mixed = np.uint32(mixed + factors[at] * key[at])
    return np.int64(mixed >> 32 - BITS)


@kernel(_nrt=False)
def _look_up(
    factors: NDArray[np.uint32],
    buckets: NDArray[np.int32],
    entries: NDArray[np.int32],
    stored: Bytes,
    text: Bytes,
    starts: Ints,
    stops: Ints,
    found: Ints,
) -> None:
    """The value of each key `text[start:stop]`, or `~bucket` if it has none.

    Senders keep the order of their series, so the entry after the last one found is tried first.
    """
    entry = -1
    for row in range(len(found)):
        key, entry, bucket = text[starts[row] : stops[row]], entry + 1, -1
        while entry >= 0 and not (entry < len(entries) and _is_key(entries, entry, stored, key)):
            if bucket < 0:
                bucket = _bucket(factors, key)
                entry = buckets[bucket]
            else:
                entry = entries[entry, NEXT]
        found[row] = entries[entry, VALUE] if entry >= 0 else ~bucket


class KeyTable:
    """Remembers the number that `learn` gives for each key.

    >>> KeyTable(len).numbers(Names.of(["one", "three", "one"])).tolist()
    [3, 5, 3]
    """

    def __init__(self, learn: Callable[[bytes], int]) -> None:
        self._learn = learn
        self._factors = np.random.default_rng().integers(1 << 32, size=LONGEST, dtype=np.uint32)
        self._buckets = np.full(1 << BITS, -1, np.int32)
        self._entries, self._stored = array("i"), bytearray()

    def find(self, keys: Names, stops: Ints | None = None) -> Ints:
        """Each key's number, or a negative one if it has not been learned. `stops` cuts the keys short."""
        (starts, ends), found = keys.spans(), np.empty(len(keys), np.int64)
        _look_up(
            self._factors,
            self._buckets,
            np.frombuffer(self._entries, np.int32).reshape(-1, WIDTH),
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
                    self._buckets[bucket] = len(self._entries) // WIDTH - 1
            numbers.append(added[key])
        return numbers
