"""Runs a single-channel kernel on each channel of a stream, and ranks the channels to blame.

The state starts with a table that has a row `(start, stop, late)` for each channel: where that channel's
own state lies, and whether it was missing from the warm-up. Running moments watch a late channel, since
they alone can learn without a fit.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from monitor.alerts.notes import ADAPTED, BAND, BLAME, BLAMED, ECHO, KIND, LAG, WIDTH
from monitor.detectors.driver import NO_NOTES, unpack
from monitor.detectors.times import NO_TIMES
from monitor.detectors.welford import welford
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.compiler import kernel
from monitor.jit.indirect import address_of, call, entry_of
from monitor.jit.memory import floats_at, prefetch, scratch, view

START, STOP, LATE, COLUMNS = range(4)
BLOCK = 256  # rows that one channel scores before the next has its turn
AHEAD, HOT = 3, 256  # so many jobs ahead, the first elements of a state are fetched: every sample needs those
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


@kernel(_nrt=False)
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


@kernel(_nrt=False)
def _highest(
    _state: Floats, channel: int, values: Floats, own: Floats, _notes: Notes, scores: Floats
) -> None:
    for row in range(len(values)):
        if channel == 0 or own[row] > scores[row] or math.isnan(scores[row]):
            scores[row] = own[row]


@kernel(_nrt=False)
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
    column = scratch(BLOCK, np.float64, rows)
    own = scratch(BLOCK, np.float64, rows)
    worst = scratch(_RANKS, np.float64, (rows, BLAMED))
    own_bands = scratch(_BANDS, np.float64, (len(bands), BAND))
    own_notes = scratch(_NOTES, np.int16, notes.shape)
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
            welford(_channel_state(state, channel), column, own, own_bands)
        else:
            call(update, (_channel_state(state, channel), column, times, own, own_bands, own_notes))
        for row in range(len(bands)):
            for part in range(BAND):
                bands[row, channel, part] = own_bands[row, part]
        call(combine, (state, channel, values, own, own_notes, scores))
        _blame(channel, own, own_notes, worst, notes)


@kernel(_nrt=False)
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
    column = view(values, 0, np.float64, len(values))
    column_bands = view(bands, 0, np.float64, (len(bands), BAND))
    for job in range(len(jobs)):
        if job + AHEAD < len(jobs):
            prefetch(jobs[job + AHEAD, 0], min(jobs[job + AHEAD, 1], HOT))
        state, start, stop = unpack(jobs, job)
        if values.shape[1] == 1:
            rows, state = slice(start, stop), _channel_state(state, 0)
            call(update, (state, column[rows], times[rows], scores[rows], column_bands[rows], notes[rows]))
            continue
        for first in range(start, stop, BLOCK):
            rows = slice(first, min(first + BLOCK, stop))
            _block(update, combine, state, values[rows], times[rows], scores[rows], bands[rows], notes[rows])


@kernel(nogil=False, _nrt=False, forceinline=True)  # letting go of the GIL takes longer than a score
def _value(update: int, address: int, value: float, time: int | None) -> float:
    state = _channel_state(floats_at(address, int(floats_at(address, COLUMNS)[STOP])), 0)
    values, scores = scratch(1, np.float64, 1), scratch(1, np.float64, 1)
    values[0], times = value, scratch(1, np.int64, int(time is not None))
    if time is not None:
        times[0] = time
    call(
        update,
        (state, values, times, scores, scratch(1, np.float64, (0, BAND)), scratch(1, np.int16, (0, WIDTH))),
    )
    return scores[0]


@kernel(nogil=False, _nrt=False)
def _untimed_value(update: int, address: int, value: float) -> float:
    return _value(update, address, value, None)


class EachChannel:
    """`update_streams` from a kernel for one channel, `update(state, values, times, scores, bands, notes)`.

    Of many channels, the kernel `combine(state, channel, values, own, own_notes, scores)` folds each one's
    `own` scores into the rows'. It may change `own` and `own_notes`, by which blame is shared out. By default
    a row gets its highest score, which is NaN only if all are.
    """

    def __init__(self, update: Any, combine: Any = _highest) -> None:
        self._update, self._combine = update, combine

    @functools.cached_property
    def _addresses(self) -> tuple[int, int]:
        flat, rows = np.empty(0), np.empty((0, 0))
        update = address_of(self._update, flat, flat, NO_TIMES, flat, rows, NO_NOTES)
        return update, address_of(self._combine, flat, 0, rows, flat, NO_NOTES, flat)

    def __call__(self, *arrays: Any) -> None:
        _streams(*self._addresses, *arrays)

    def value_scorer(self, state: Floats, timed: bool) -> Callable[..., float]:
        """Scores a single channel's next value, and time. Passing arrays would take five times as long."""
        job = self._addresses[0], state.ctypes.data
        entry = entry_of(_value, *job, 0.0, 0) if timed else entry_of(_untimed_value, *job, 0.0)
        return functools.partial(entry, *job)


each_channel = EachChannel
