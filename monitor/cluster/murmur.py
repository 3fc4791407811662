"""MurmurHash2 with the seed that Kafka's Java producer gives it."""

import numpy as np
from numpy.typing import NDArray

from monitor.jit.arrays import Bytes, Ints
from monitor.jit.compiler import kernel

SEED, FACTOR, WORD = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


@kernel(inline="always")
def _little_endian(text: Bytes, size: int) -> int:
    word = 0
    for position in range(size):
        word |= int(text[position]) << 8 * position
    return word


@kernel(_nrt=False)
def partition_keys(text: Bytes, lengths: NDArray[np.int32], partitions: int, out: Ints) -> None:
    """The partition of each key. The keys lie end to end in `text`."""
    start = 0
    for key, length in enumerate(lengths):
        rest, mixed = text[start : start + length], SEED ^ length
        while len(rest) >= 4:
            word = _little_endian(rest, 4) * FACTOR & WORD
            rest, mixed = rest[4:], (mixed * FACTOR ^ (word ^ word >> 24) * FACTOR) & WORD
        if len(rest):
            mixed = (mixed ^ _little_endian(rest, len(rest))) * FACTOR & WORD
        mixed = (mixed ^ mixed >> 13) * FACTOR & WORD
        out[key] = ((mixed ^ mixed >> 15) & 0x7FFFFFFF) % partitions
        start += length
