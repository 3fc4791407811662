"""Finds byte strings in a hash table with chains, without making a Python object of any."""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.arrays import Bytes, Ints
from monitor.kernels.jit import kernel

BITS = 18  # of a bucket's number
# The columns of an entry: the next of its bucket or -1, where its key is stored, and what the key stands for.
NEXT, START, STOP, VALUE, WIDTH = range(5)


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

    The hash is vector multiply-shift: with random `factors`, no sender can choose keys that collide.
    """
    for row in range(len(found)):
        key = text[starts[row] : stops[row]]
        mixed = np.uint32(len(key) * factors[-1])
        for at in range(min(len(key), len(factors))):
            mixed = np.uint32(mixed + factors[at] * key[at])
        bucket = np.int64(mixed >> 32 - BITS)
        found[row], entry = ~bucket, buckets[bucket]
        while entry >= 0:
            other = stored[entries[entry, START] : entries[entry, STOP]]
            if len(other) == len(key):
                difference = np.uint8(0)
                for at in range(len(key)):
                    difference = np.uint8(difference | key[at] ^ other[at])
                if not difference:
                    found[row] = entries[entry, VALUE]
                    break
            entry = entries[entry, NEXT]
