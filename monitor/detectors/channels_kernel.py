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

from monitor.alerts.notes import ADAPTED, BLAME, BLAMED, KIND, LAG, WIDTH
from monitor.detectors.driver import UpdateStreams, unpack
from monitor.detectors.welford import welford
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.compiler import kernel
from monitor.jit.indirect import address_of, call
from monitor.jit.pointers import pointer, stack

START, STOP, LATE, COLUMNS = range(4)
BLOCK = 256  # rows that one channel scores before the next has its turn
_RANKS, _NOTES = BLOCK * BLAMED, BLOCK * WIDTH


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
def _block(update: int, combine: int, state: Floats, values: Floats, scores: Floats, notes: Notes) -> None:
    rows, channels = values.shape
    column = carray(stack(BLOCK, np.float64), rows)
    own = carray(stack(BLOCK, np.float64), rows)
    worst = carray(stack(_RANKS, np.float64), (rows, BLAMED))
    own_notes = carray(stack(_NOTES, np.int16), notes.shape)
    for channel in range(channels):
        for row in range(rows):
            column[row] = values[row, channel]
        for row in range(len(own_notes)):
            for position in range(BLAME):
                own_notes[row, position] = 0
        if state[COLUMNS * channel + LATE]:
            welford(_channel_state(state, channel), column, own)
        else:
            call(update, (_channel_state(state, channel), column, own, own_notes))
        call(combine, (state, channel, values, own, own_notes, scores))
        _blame(channel, own, own_notes, worst, notes)


@kernel
def _streams(update: int, combine: int, jobs: Ints, values: Floats, scores: Floats, notes: Notes) -> None:
    for job in range(len(jobs)):
        state, start, stop = unpack(jobs, job)
        if values.shape[1] == 1:
            column = carray(pointer(values.ctypes.data + 8 * start, np.float64), stop - start)
            call(update, (_channel_state(state, 0), column, scores[start:stop], notes[start:stop]))
            continue
        for first in range(start, stop, BLOCK):
            last = min(first + BLOCK, stop)
            _block(update, combine, state, values[first:last], scores[first:last], notes[first:last])


def each_channel(update: Any, combine: Any = _highest) -> UpdateStreams:
    """`update_streams` from a kernel for one channel, `update(state, values, scores, notes)`.

    Of many channels, the kernel `combine(state, channel, values, own, own_notes, scores)` folds each one's
    `own` scores into the rows'. It may change `own` and `own_notes`, by which blame is shared out. By default
    a row gets its highest score, which is NaN only if all are.
    """

    @functools.cache
    def addresses() -> tuple[int, int]:
        flat, rows, notes = np.empty(0), np.empty((0, 0)), np.empty((0, 0), np.int16)
        return address_of(update, flat, flat, flat, notes), address_of(
            combine, flat, 0, rows, flat, notes, flat
        )

    def update_streams(jobs: Ints, values: Floats, scores: Floats, notes: Notes) -> None:
        _streams(*addresses(), jobs, values, scores, notes)

    return update_streams
