"""Runs a single-channel kernel on each channel of a stream, and ranks the channels to blame.

The state starts with a table that has a row `(start, stop, late)` for each channel: where that channel's
own state lies, and whether it was missing from the warm-up. Running moments watch a late channel, since
they alone can learn without a fit.
"""

import functools
import math
from typing import Any

import numpy as np
from numba import carray

from monitor.alerts.notes import ADAPTED, BLAME, BLAMED, ECHO, KIND, LAG, WIDTH
from monitor.detectors.driver import BAND, UpdateStreams, unpack
from monitor.detectors.times import NO_TIMES
from monitor.detectors.welford import welford
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.compiler import kernel
from monitor.jit.indirect import address_of, call
from monitor.jit.pointers import pointer, stack

START, STOP, LATE, COLUMNS = range(4)
BLOCK = 256  # rows that one channel scores before the next has its turn
_RANKS, _BANDS, _NOTES = BLOCK * BLAMED, BLOCK * BAND, BLOCK * WIDTH


@kernel(inline="always")
def _channel_state(state: Floats, channel: int) -> Floats:
    """The part of a stream's state that belongs to one channel."""
    return state[int(state[COLUMNS * channel + START]) : int(state[COLUMNS * channel + STOP])]


@kernel(inline="always")
def rank(worst: Floats, notes: Notes, row: int, channel: int, score: float) -> None:
    """Put `channel` in its place among those blamed for `row`, whose scores are `worst[row]`."""
    place = BLAMED
    while place > 0 and score > worst[row, place - 1]:
        place -= 1
        if place + 1 < BLAMED:
            worst[row, place + 1] = worst[row, place]
            notes[row, BLAME + place + 1] = notes[row, BLAME + place]
    if place < BLAMED:
        worst[row, place] = score
        notes[row, BLAME + place] = channel + 1


@kernel
def _blame(channel: int, own: Floats, own_notes: Notes, worst: Floats, notes: Notes) -> None:
    """Rank `channel` in each row by its `own` scores. A row keeps the notes of its worst channel."""
    for row in range(len(notes)):
        if channel == 0:
            for place in range(BLAMED):
                worst[row, place] = 0.0
        if own[row] > worst[row, 0]:
            notes[row, KIND], notes[row, LAG] = own_notes[row, KIND], own_notes[row, LAG]
            notes[row, ECHO] = own_notes[row, ECHO]
        notes[row, ADAPTED] |= own_notes[row, ADAPTED]
        rank(worst, notes, row, channel, own[row])


@kernel
def _highest(
    _state: Floats, channel: int, values: Floats, own: Floats, _notes: Notes, scores: Floats
) -> None:
    for row in range(len(values)):
        if channel == 0 or own[row] > scores[row] or math.isnan(scores[row]):
            scores[row] = own[row]


@kernel
def _block(
    update: int,
    combine: int,
    state: Floats,
    values: Floats,
    times: Ints,
    scores: Floats,
    bands: Floats,
    notes: Notes,
) -> None:
    rows, channels = values.shape
    column = carray(stack(BLOCK, np.float64), rows)
    own = carray(stack(BLOCK, np.float64), rows)
    worst = carray(stack(_RANKS, np.float64), (rows, BLAMED))
    own_bands = carray(stack(_BANDS, np.float64), (len(bands), BAND))
    own_notes = carray(stack(_NOTES, np.int16), notes.shape)
    for channel in range(channels):
        for row in range(rows):
            column[row] = values[row, channel]
        for row in range(len(own_notes)):
            for position in range(BLAME):
                own_notes[row, position] = 0
        for row in range(len(bands)):
            for part in range(BAND):
                own_bands[row, part] = math.nan
        if state[COLUMNS * channel + LATE]:
            welford(_channel_state(state, channel), column, own)
        else:
            call(update, (_channel_state(state, channel), column, times, own, own_bands, own_notes))
        for row in range(len(bands)):
            for part in range(BAND):
                bands[row, channel, part] = own_bands[row, part]
        call(combine, (state, channel, values, own, own_notes, scores))
        _blame(channel, own, own_notes, worst, notes)


@kernel
def _streams(
    update: int,
    combine: int,
    jobs: Ints,
    values: Floats,
    times: Ints,
    scores: Floats,
    bands: Floats,
    notes: Notes,
) -> None:
    column = carray(pointer(values.ctypes.data, np.float64), len(values))
    column_bands = carray(pointer(bands.ctypes.data, np.float64), (len(bands), BAND))
    for job in range(len(jobs)):
        state, start, stop = unpack(jobs, job)
        if values.shape[1] == 1:
            call(
                update,
                (
                    _channel_state(state, 0),
                    column[start:stop],
                    times[start:stop],
                    scores[start:stop],
                    column_bands[start:stop],
                    notes[start:stop],
                ),
            )
            continue
        for first in range(start, stop, BLOCK):
            last = min(first + BLOCK, stop)
            _block(
                update,
                combine,
                state,
                values[first:last],
                times[first:last],
                scores[first:last],
                bands[first:last],
                notes[first:last],
            )


def each_channel(update: Any, combine: Any = _highest) -> UpdateStreams:
    """`update_streams` from a kernel for one channel, `update(state, values, times, scores, bands, notes)`.

    Of many channels, the kernel `combine(state, channel, values, own, own_notes, scores)` folds each one's
    `own` scores into the rows'. It may change `own` and `own_notes`, by which blame is shared out. By default
    a row gets its highest score, which is NaN only if all are.
    """

    @functools.cache
    def addresses() -> tuple[int, int]:
        flat, rows, notes = np.empty(0), np.empty((0, 0)), np.empty((0, 0), np.int16)
        return address_of(update, flat, flat, NO_TIMES, flat, rows, notes), address_of(
            combine, flat, 0, rows, flat, notes, flat
        )

    def update_streams(
        jobs: Ints, values: Floats, times: Ints, scores: Floats, bands: Floats, notes: Notes
    ) -> None:
        _streams(*addresses(), jobs, values, times, scores, bands, notes)

    return update_streams
