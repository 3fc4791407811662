"""The score log's recent rows, each a few 64-bit words."""

import numpy as np
from numpy.typing import NDArray

from monitor.jit.arrays import Ints
from monitor.jit.compiler import kernel

STREAM, INDEX, TIME, SCORE, VALUES = range(5)  # STREAM has the generation on top


@kernel(_nrt=False)
def pack(
    streams: NDArray[np.int32],
    generations: NDArray[np.int32],
    indices: Ints,
    times: Ints,
    values: Ints,
    scores: Ints,
    words: Ints,
    total: int,
) -> int:
    """Returns `total` plus all the words, wrapping around. Values and scores come as their bits."""
    for row in range(len(streams)):
        words[row, STREAM] = stream = np.int64(generations[row]) << 32 | streams[row]
        words[row, INDEX], words[row, TIME], words[row, SCORE] = indices[row], times[row], scores[row]
        total += stream + indices[row] + times[row] + scores[row]
        for channel in range(values.shape[1]):
            words[row, VALUES + channel] = values[row, channel]
            total += values[row, channel]
    return total


@kernel(_nrt=False)
def unpack(
    words: Ints,
    chosen: NDArray[np.uint32],
    streams: NDArray[np.int32],
    generations: NDArray[np.int32],
    indices: Ints,
    times: Ints,
    values: Ints,
    scores: Ints,
) -> None:
    """The `chosen` rows as columns again."""
    for row, at in enumerate(chosen):
        streams[row], generations[row] = np.int32(words[at, STREAM]), words[at, STREAM] >> 32
        indices[row], times[row], scores[row] = words[at, INDEX], words[at, TIME], words[at, SCORE]
        for channel in range(values.shape[1]):
            values[row, channel] = words[at, VALUES + channel]


@kernel(_nrt=False)
def counting_sort(streams: NDArray[np.int32], places: Ints, order: NDArray[np.uint32]) -> int:
    """A stable `argsort` of the streams that are not negative. Returns how many those are.

    `places` starts as zeros, one for each stream number.
    """
    for stream in streams:
        if stream >= 0:
            places[stream] += 1
    size = 0
    for stream in range(len(places)):
        places[stream], size = size, size + places[stream]
    for row, stream in enumerate(streams):
        if stream >= 0:
            order[places[stream]] = row
            places[stream] += 1
    return size
