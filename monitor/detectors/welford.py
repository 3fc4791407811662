"""The distance of each sample from the running mean, in running standard deviations (Welford, 1962).

Nothing tells a sensor's error code from a lasting step until it ends. So both are learned, but the moments
from before such an excursion are kept, and come back if the values do.

The moments learn a fault, but the band must not follow it. So the first value outside holds the band still,
until the values and the moments are back in it, or the values have stayed away for long.
"""

import math

from monitor.alerts.notes import EXPECTED, LOWER, UPPER
from monitor.jit.arrays import Floats
from monitor.jit.compiler import kernel

# The moments are those of `(x - CENTER) / UNIT`, so that no scale of data overflows its squares.
COUNT, MEAN, SQUARES, CENTER, UNIT, SIGMAS, SIGN = range(7)
# Of an excursion: the moments from before it, and the distance from that mean at which a value belongs to it.
# AWAY rises with each such value, up to ENOUGH, and falls with any other; at 0 there is no excursion.
# SETTLED counts such values since the last one that was clipped, which was LAST_CLIPPED.
OLD_COUNT, OLD_MEAN, OLD_SQUARES, BORDER, AWAY, SETTLED, LAST_CLIPPED = range(7, 14)
# Of a band that is held. OUTSIDE rises with each value outside it and falls with the others; at 0 none is.
HELD_MEAN, HELD_SPREAD, OUTSIDE, SIZE = range(14, 18)

ENOUGH = 10  # samples before there is a deviation to speak of
CLIP = 10.0  # deviations: what lies further out is learned as if it lay here
ABSURD = 1e3  # deviations: from here an excursion begins, or from CLIP with a value that repeats exactly
RESOLUTION = 1e-14  # of the center: a change below some 50 units in the last place is rounding
SMALLEST = 1e-300  # of a unit, which must have an inverse
PATIENCE = 1024  # values outside a band after which their level is the usual one
INSIDE = 0.1  # what a value inside it takes off their count
AGREED = 0.2  # deviations: moments that have moved by less still give the same band
HIGHEST = 1e30  # scores stay finite, in single precision too


@kernel(inline="always")
def directed(deviation: float, sign: float) -> float:
    """The size of a deviation that goes the way of `sign` (1 up, -1 down, 0 both), else 0."""
    return abs(deviation) if deviation * sign >= 0 or sign == 0 else 0.0


@kernel(inline="always")
def _floor(center: float, unit: float) -> float:
    """The least deviation, in units. Around zero, where rounding has no size, the unit stands in."""
    return RESOLUTION * max(abs(center) / unit, 1.0)


@kernel(inline="always")
def _returned(state: Floats, position: float) -> bool:
    """Follow an excursion to its next value, and say whether that ends it."""
    if abs(position - state[OLD_MEAN]) > state[BORDER]:
        state[AWAY] = min(state[AWAY] + 1, ENOUGH)
        state[SETTLED] += 1
    elif state[OLD_SQUARES]:  # beside a constant any change is absurd, a valve's first moves too
        state[AWAY] -= 1
    return state[AWAY] == 0


@kernel(inline="always")
def _departs(state: Floats, value: float, distance: float, spread: float) -> bool:
    """Whether a value that is clipped begins an excursion. It may do so from one that has been learned."""
    free = state[AWAY] == 0 or state[SETTLED] > ENOUGH
    begins = free and (distance > ABSURD * spread or value == state[LAST_CLIPPED])
    if begins:
        state[AWAY], state[BORDER] = 1, min(ABSURD * spread, distance / 2)
    state[SETTLED], state[LAST_CLIPPED] = 0, value
    return begins


@kernel(inline="always")
def _hold(state: Floats, position: float, mean: float, spread: float) -> bool:
    """Hold the band for one more value, and say whether to go on doing so."""
    if state[OUTSIDE] == 0:
        state[HELD_MEAN], state[HELD_SPREAD] = mean, spread
    if abs(position - state[HELD_MEAN]) > state[SIGMAS] * state[HELD_SPREAD]:
        state[OUTSIDE] = state[OUTSIDE] + 1 if state[OUTSIDE] < PATIENCE else 0
    elif state[OUTSIDE] > INSIDE:
        state[OUTSIDE] -= INSIDE
    elif abs(mean - state[HELD_MEAN]) + abs(spread - state[HELD_SPREAD]) < AGREED * spread:
        state[OUTSIDE] = 0
    return state[OUTSIDE] > 0


@kernel(inline="always")
def _band(state: Floats, mean: float, spread: float, bands: Floats, row: int) -> None:
    if state[OUTSIDE]:
        mean, spread = state[HELD_MEAN], state[HELD_SPREAD]
    expected, reach = state[CENTER] + mean * state[UNIT], state[SIGMAS] * spread * state[UNIT]
    bands[row, EXPECTED], bands[row, LOWER], bands[row, UPPER] = expected, expected - reach, expected + reach


@kernel(_nrt=False, forceinline=True)
def welford(state: Floats, values: Floats, scores: Floats, bands: Floats) -> None:
    """Score each value against the moments from before it, then learn it."""
    count, mean, squares = state[COUNT], state[MEAN], state[SQUARES]
    center, gain, floor = state[CENTER], 1 / state[UNIT], _floor(state[CENTER], state[UNIT])
    sigmas, sign = state[SIGMAS], state[SIGN]
    away, held = state[AWAY] > 0, state[OUTSIDE] > 0
    share, weight = 1 / (count - 1), 1 / count  # of a sample, in the variance and in the mean
    for row in range(len(values)):
        value = values[row]
        if not math.isfinite(value):
            scores[row] = math.nan
            continue
        if count == 0:
            state[CENTER], state[UNIT] = value, max(abs(value), SMALLEST) if value else 1.0
            center, gain, floor = value, 1 / state[UNIT], _floor(value, state[UNIT])
        if away and _returned(state, (value - center) * gain):
            count, mean, squares, away = state[OLD_COUNT], state[OLD_MEAN], state[OLD_SQUARES], False
            share, weight = 1 / (count - 1), 1 / count
        deviation = (value - center) * gain - mean
        spread = max(math.sqrt(squares * share), floor) if count >= ENOUGH else HIGHEST
        scores[row] = min(directed(deviation, sign) / (sigmas * spread), HIGHEST) if count >= ENOUGH else 0.0
        if len(bands) and count >= ENOUGH:
            _band(state, mean, spread, bands, row)
        if held or abs(deviation) > sigmas * spread:
            held = count >= ENOUGH and _hold(state, (value - center) * gain, mean, spread)
        share, weight = weight, 1 / (count + 1)
        # A branch, not `min`: the next sample then need not wait for this one's square root.
        if abs(deviation) > CLIP * spread:
            if _departs(state, value, abs(deviation), spread):
                state[OLD_COUNT], state[OLD_MEAN], state[OLD_SQUARES], away = count, mean, squares, True
            mean += math.copysign(CLIP * spread, deviation) * weight
            squares += (CLIP * spread) ** 2 * (1 - weight)
        else:
            mean += deviation * weight
            squares += deviation * deviation * (1 - weight)
        count += 1
    state[COUNT], state[MEAN], state[SQUARES] = count, mean, squares
