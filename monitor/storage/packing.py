"""The score log's recent rows, each a few 64-bit words."""

import numpy as np
from numpy.typing import NDArray

from monitor.engine.rows import LATE
from monitor.jit.arrays import Floats, Ints
from monitor.jit.compiler import kernel

# KEY has the generation on top, and below it twice the stream's number, plus one unless the row is late.
# From VALUES on, each channel has four words: its value and its band.
KEY, INDEX, TIME, SCORE, READING, VALUES = range(6)
SEAL = -1  # the key of a row that ends a step, whose INDEX is the sum of the step's words
NAN = int(np.array(np.nan).view(np.int64))
# Adding this many times a band's width to a number, and taking it off again, rounds the number to a power of
# two near 1/4096 of the width, at any scale and offset. The bits below are then zero, and take no room.
ROUNDING = 2.0**40


@kernel(_nrt=False)
def pack(
    streams: NDArray[np.int32],
    generations: NDArray[np.int32],
    indices: Ints,
    times: Ints,
    values: Ints,
    scores: Ints,
    bands: Ints,
    readings: Ints,
    words: Ints,
) -> int:
    """Returns the sum of all the words, wrapping around. Floats come as their bits."""
    total = 0
    for row in range(len(streams)):
        key = np.int64(generations[row]) << 32 | 2 * np.int64(streams[row]) + (indices[row] != LATE)
        reading = readings[row] if len(readings) else NAN
        words[row, KEY], words[row, INDEX], words[row, TIME] = key, indices[row], times[row]
        words[row, SCORE], words[row, READING] = scores[row], reading
        total += key + indices[row] + times[row] + scores[row] + reading
        for channel in range(values.shape[1]):
            at = VALUES + 4 * channel
            words[row, at] = values[row, channel]
            total += values[row, channel]
            for part in range(3):
                words[row, at + 1 + part] = word = bands[row, channel, part] if len(bands) else NAN
                total += word
    return total


@kernel(_nrt=False)
def unpack(
    words: Ints,
    floats: Floats,
    chosen: NDArray[np.uint32],
    streams: NDArray[np.int32],
    generations: NDArray[np.int32],
    indices: Ints,
    times: Ints,
    values: Floats,
    scores: Floats,
    bands: Floats,
    readings: Floats,
) -> None:
    """The `chosen` rows as columns again, with their bands rounded.

    `floats` is a view of `words`. `bands` is `(3, rows, channels)`, so each part is a column for Parquet.
    """
    for row, source in enumerate(chosen):
        streams[row], generations[row] = (words[source, KEY] & 0xFFFFFFFF) >> 1, words[source, KEY] >> 32
        indices[row], times[row] = words[source, INDEX], words[source, TIME]
        scores[row], readings[row] = floats[source, SCORE], floats[source, READING]
        for channel in range(values.shape[1]):
            at = VALUES + 4 * channel
            values[row, channel] = floats[source, at]
            shift = ROUNDING * (floats[source, at + 3] - floats[source, at + 2])
            shift = shift if shift < 1e300 else 0.0
            for part in range(3):
                bands[part, row, channel] = floats[source, at + 1 + part] + shift - shift


@kernel(_nrt=False)
def verify(words: Ints, keys: NDArray[np.int32]) -> int:
    """Fills in each row's key. Returns how many rows lead up to the last seal, or -1 if one fails."""
    total = sealed = 0
    for row in range(len(words)):
        keys[row] = words[row, KEY] << 32 >> 32
        if words[row, KEY] != SEAL:
            for word in range(words.shape[1]):
                total += words[row, word]
        elif words[row, INDEX] == total:
            total, sealed = 0, row + 1
        else:
            return -1
    return sealed


@kernel(_nrt=False)
def counting_sort(keys: NDArray[np.int32], places: Ints, order: NDArray[np.uint32]) -> int:
    """A stable `argsort` of the keys that are not negative. Returns how many those are.

    `places` starts as zeros, one for each key.
    """
    for key in keys:
        if key >= 0:
            places[key] += 1
    size = 0
    for key in range(len(places)):
        places[key], size = size, size + places[key]
    for row, key in enumerate(keys):
        if key >= 0:
            order[places[key]] = row
            places[key] += 1
    return size
