"""The jobs of a batch, by which one call from Python runs a detector over any number of streams.

A detector's `update_streams(jobs, values, times, scores, bands, notes)` scores `values[start:stop]` for each
row `(address, size, start, stop)` of `jobs`. A job names a stream's state by address, since Numba unpacks a
list of arrays far more slowly than it scores a sample. The caller keeps those arrays alive.

`times` are Unix nanoseconds, which a detector that was fitted without any ignores. `bands` has the shape
`(rows, channels, BAND)` and starts as NaN; `notes` start as zeros. Each of the three may have no rows.

A state may start small. Once its kernel needs more, it scores that row and all later ones OUTGROWN, and
learns nothing from them. The caller asks the detector for a `grown` state, and runs those rows again.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from monitor.alerts.notes import BAND, WIDTH
from monitor.detectors.times import NO_TIMES
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.compiler import kernel
from monitor.jit.indirect import address_of, call
from monitor.jit.memory import floats_at

UpdateStreams = Callable[[Ints, Floats, Ints, Floats, Floats, Notes], None]

OUTGROWN = -np.inf
NO_NOTES = np.empty((0, WIDTH), np.int16)
NO_BANDS = np.empty((0, 1, BAND))


def one_job(state: Floats, rows: int) -> Ints:
    """The jobs for a single stream's rows."""
    return np.array([[state.ctypes.data, len(state), 0, rows]], np.int64)


def run(
    update_streams: UpdateStreams,
    state: Floats,
    rows: Floats,
    times: Ints = NO_TIMES,
    bands: Floats = NO_BANDS,
    notes: Notes = NO_NOTES,
) -> Floats:
    """The scores of one stream's next rows."""
    scores = np.empty(len(rows))
    update_streams(one_job(state, len(rows)), rows, times, scores, bands, notes)
    return scores


@kernel(inline="always")
def unpack(jobs: Ints, job: int) -> tuple[Floats, int, int]:
    """A job's state, and the bounds of its rows."""
    return floats_at(jobs[job, 0], jobs[job, 1]), jobs[job, 2], jobs[job, 3]


@kernel(_nrt=False)
def _streams(
    update: int, jobs: Ints, values: Floats, times: Ints, scores: Floats, bands: Floats, notes: Notes
) -> None:
    for job in range(len(jobs)):
        state, start, stop = unpack(jobs, job)
        rows = slice(start, stop)
        call(update, (state, values[rows], times[rows], scores[rows], bands[rows], notes[rows]))


def each_stream(update: Any) -> UpdateStreams:
    """`update_streams` from a kernel for one stream, `update(state, values, times, scores, bands, notes)`."""
    flat, rows = np.empty(0), np.empty((0, 0))
    address = functools.cache(lambda: address_of(update, flat, rows, NO_TIMES, flat, NO_BANDS, NO_NOTES))
    return lambda *arrays: _streams(address(), *arrays)
