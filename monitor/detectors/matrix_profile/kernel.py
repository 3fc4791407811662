"""A streaming left matrix profile: the distance from the newest window to its nearest earlier one.

The state is a header, the covariance of the newest window with the window at each lag, and the tapes.
Covariances follow the centred recurrence of SCAMP (Zimmerman et al. 2019), so a sample costs one pass over
the history whatever the window.
"""

import math
from typing import Any

import numpy as np

from monitor.alerts.notes import KIND, SHAPE
from monitor.detectors.channels_kernel import each_channel
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.compiler import kernel
from monitor.jit.memory import view
from monitor.jit.tape import SLACK, head, rewind

WINDOW, HISTORY, NORMALIZE, SIGN, UNIT, LEVEL, LAST, STEPS, FIRST, HEADER = range(10)
# What is kept of each sample and of the window that ends with it.
VALUE, MEAN, HALF_CHANGE, CENTRED_SUM, WEIGHT, ENERGY, TAPES = range(7)
MAX_STEP = 1e4  # units; the rounding error that a larger one leaves in the covariances would show
FLAT = 1e-5  # units; a window with less deviation than this has no shape to z-normalise


@kernel(inline="always")
def exclusion(window: int) -> int:
    """The smallest lag of a neighbour. Closer windows overlap too much to count; the rule is STUMPY's."""
    return (window + 3) // 4 + 1


def state_size(history: int) -> int:
    """The elements of one channel's state."""
    return HEADER + history + TAPES * (history + SLACK)


@kernel
def _describe(tapes: Floats, now: int, window: int, normalize: bool) -> None:
    """Fill in the tapes for the window that ends with the value at `now`."""
    values = tapes[VALUE, now : now + window + 1]
    mean = squares = 0.0
    for lag in range(window):
        mean += values[lag]
    mean /= window
    for lag in range(window):
        squares += (values[lag] - mean) ** 2
    weight = 1 / math.sqrt(max(squares / window, FLAT**2)) if normalize else 1.0
    tapes[MEAN, now] = mean
    tapes[HALF_CHANGE, now] = (values[0] - values[window]) / 2
    tapes[CENTRED_SUM, now] = values[0] - mean + values[window] - tapes[MEAN, now + 1]
    tapes[WEIGHT, now] = weight
    tapes[ENERGY, now] = squares * weight**2


@kernel
def _covariance(tapes: Floats, now: int, then: int, window: int) -> float:
    ours, theirs = tapes[VALUE, now:], tapes[VALUE, then:]
    total = 0.0
    for lag in range(window):
        total += (ours[lag] - tapes[MEAN, now]) * (theirs[lag] - tapes[MEAN, then])
    return total


@kernel(fastmath={"contract"})
def _nearest(covariances: Floats, tapes: Floats, now: int, first: int) -> Any:
    """Advance the covariances with the windows from `first` on, and return the least squared distance."""
    changes, sums = tapes[HALF_CHANGE, first:], tapes[CENTRED_SUM, first:]
    weights, energies = tapes[WEIGHT, first:], tapes[ENERGY, first:]
    change, centred = tapes[HALF_CHANGE, now], tapes[CENTRED_SUM, now]
    weight, energy = 2 * tapes[WEIGHT, now], tapes[ENERGY, now]
    least = np.float32(np.inf).view(np.int32)
    for lag in range(len(covariances)):
        covariance = covariances[lag] + change * sums[lag] + centred * changes[lag]
        covariances[lag] = covariance
        squared = np.float32(energy + energies[lag] - weight * weights[lag] * covariance)
        least = min(least, squared.view(np.int32))  # floats order as their bits do, and this vectorises
    return max(np.int32(least).view(np.float32), 0.0)


@kernel
def _leaning(values: Floats, window: int) -> float:
    """The largest change in the newest window from one window earlier, with its sign."""
    largest = 0.0
    for lag in range(window):
        change = values[lag] - values[lag + window]
        if abs(change) > abs(largest):
            largest = change
    return largest


@kernel
def profile(state: Floats, values: Floats, scores: Floats, reach: int) -> None:
    """Score each value by its window's distance to the nearest one in the last `reach` samples."""
    window, history = int(state[WINDOW]), int(state[HISTORY])
    covariances = state[HEADER : HEADER + history]
    tapes = view(state, HEADER + history, np.float64, (TAPES, history + SLACK))
    closest = exclusion(window)
    for row in range(len(values)):
        if not math.isfinite(values[row]):
            scores[row] = np.nan
            continue
        step = int(state[STEPS])
        if step % SLACK == 0:
            rewind(state[HEADER + history :], history + SLACK)
        now = head(step)
        change = (values[row] - state[LAST]) / state[UNIT]
        tapes[VALUE, now] = tapes[VALUE, now + 1] + min(max(change, -MAX_STEP), MAX_STEP)
        state[LAST], state[STEPS] = values[row], step + 1
        _describe(tapes, now, window, state[NORMALIZE] > 0)
        lags = min(step + 1 - int(state[FIRST]), reach) - window - closest + 1
        if lags < 1:
            scores[row] = 0.0
            continue
        # The oldest lag may be new. One other is recomputed in turn, so that rounding never builds up.
        for lag in (lags - 1, step % lags):
            covariances[lag] = _covariance(tapes, now + 1, now + 1 + closest + lag, window)
        scores[row] = math.sqrt(_nearest(covariances[:lags], tapes, now, now + closest)) / state[LEVEL]
        if state[SIGN] and state[SIGN] * _leaning(tapes[VALUE, now:], window) < 0:
            scores[row] = 0.0


@kernel
def _channel(
    state: Floats, values: Floats, _times: Ints, scores: Floats, _bands: Floats, notes: Notes
) -> None:
    profile(state, values, scores, int(state[HISTORY]))
    for row in range(len(notes)):
        notes[row, KIND] = SHAPE


update_streams = each_channel(_channel)
