"""Finds byte strings in a hash table with chains, without making a Python object of any."""

import numpy as np
from numpy.typing import NDArray

from monitor.jit.arrays import Bytes, Ints
from monitor.jit.compiler import kernel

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
def look_up(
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
