"""Lets any detector take angles: it sees values that go on past north instead of jumping.

A channel whose warm-up left a wide part of the circle free is cut open there for good. Any other is followed
around the circle, turn after turn. A stream's state ends with a reference and a rate for each channel, and
the period. An angle is taken on the turn that is nearest to the reference, which then moves at that rate.
"""

import numpy as np

from monitor.alerts.notes import BAND
from monitor.detectors.driver import UpdateStreams, one_job, unpack
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.compiler import kernel

FREE = 0.25  # of the circle
STRAYS = 0.005  # the share of a warm-up that may lie there even so
RATE = 0.5  # under 1, so that the way back from a spike is never taken for the rest of a turn
TURNS = 2  # a value further from zero is no angle but an error code, and is scored as it is


def learn(warmup: Floats, period: float) -> tuple[Floats, Floats]:
    """The end of a state after a warm-up, and that warm-up unwrapped."""
    table = np.tile([0.0, RATE], (warmup.shape[1], 1))
    for entry, column in zip(table, warmup.T, strict=True):
        if len(angles := column[np.abs(column) <= TURNS * period]):
            ordered, skipped = np.sort(angles % period), 1 + int(STRAYS * len(angles))
            gaps = np.append(ordered[skipped:], ordered[:skipped] + period) - ordered
            opposite = (ordered[gaps.argmax()] + gaps.max() / 2 + period / 2) % period
            entry[:] = (opposite, 0.0) if gaps.max() >= FREE * period else (angles[0], RATE)
    state, unwrapped = np.append(table, period), warmup.copy()
    _unwrap(one_job(state, len(warmup)), unwrapped)
    return state, unwrapped


@kernel
def _unwrap(jobs: Ints, values: Floats) -> None:
    channels = values.shape[1]
    for job in range(len(jobs)):
        state, start, stop = unpack(jobs, job)
        own, period = state[-2 * channels - 1 :], state[-1]
        for row in range(start, stop):
            for channel in range(channels):
                if abs(values[row, channel]) <= TURNS * period:
                    values[row, channel] += period * np.rint(
                        (own[2 * channel] - values[row, channel]) / period
                    )
                    own[2 * channel] += own[2 * channel + 1] * (values[row, channel] - own[2 * channel])


@kernel
def _turn_back(jobs: Ints, values: Floats, unwrapped: Floats, bands: Floats) -> None:
    """Move each band to the turn of its value, so that it may reach past either end of the scale."""
    for job in range(len(jobs)):
        for row in range(jobs[job, 2], min(jobs[job, 3], len(bands))):
            for channel in range(values.shape[1]):
                for part in range(BAND):
                    bands[row, channel, part] += values[row, channel] - unwrapped[row, channel]


def update(
    inner: UpdateStreams, jobs: Ints, values: Floats, times: Ints, scores: Floats, bands: Floats, notes: Notes
) -> None:
    """`update_streams` for angles, from the detector's own."""
    unwrapped = values.copy()
    _unwrap(jobs, unwrapped)
    inner(jobs - np.array([0, 2 * values.shape[1] + 1, 0, 0]), unwrapped, times, scores, bands, notes)
    _turn_back(jobs, values, unwrapped, bands)
