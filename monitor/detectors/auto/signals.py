"""Each value of a waveform becomes the few signals that the members watch."""

import math
from typing import Any

import numpy as np

from monitor.jit.arrays import Floats
from monitor.jit.compiler import kernel

# Rows of `signals`, in units of the warm-up's deviation; NaN where unknown. The first two keep the full
# size of an outlier. The others come from the tamed value, so that one outlier does not ring for long.
EXCESS, MISS, VALUE, LEVEL, ERROR, SLOPE, SIGNALS = range(7)
ORDER = 32  # past changes in the linear forecast
LIMIT = 1e12  # units; squares must stay finite in float32
MEMORY = 4096  # samples over which the usual level and range are remembered
PULL = 3.0  # deviations; a value further off moves the level no more, so that a fault leaves it in place
STRETCH = 256  # samples over which a new place is measured
# The usual level and range jump to a stretch that lies this many of its widths away. A steady trend keeps
# within MEMORY / STRETCH of them.
REMOTE = 20.0
GAPS = 32  # values over which the usual gap is remembered

SOURCE = np.dtype(
    [
        ("center", "f8"),
        ("unit", "f8"),
        ("low", "f8"),  # the usual range
        ("high", "f8"),
        ("level", "f8"),
        ("deviation", "f8"),  # the mean distance from it
        ("seen", "f8"),
        ("lowest", "f8"),  # of the last values,
        ("highest", "f8"),
        ("stretch", "f8"),  # and how many those are
        ("last", "f8"),
        ("gap", "f8"),  # missing samples since the last value,
        ("usual_gap", "f8"),  # and how many usually lie between two values
        ("blind", "f8"),  # samples until the forecast has recovered from a gap
        ("weights", "f8", (ORDER,)),
        ("changes", "f8", (ORDER,)),  # newest first
    ]
)


@kernel(inline="always")
def _tame(source: Any, value: float) -> float:
    """Clip a value to one range's width outside the usual range, which then grows to hold it."""
    width = max(source.high - source.low, 1.0)
    tamed = min(max(value, source.low - width), source.high + width)
    source.low = min(source.low + (tamed - source.low) / MEMORY, tamed)
    source.high = max(source.high + (tamed - source.high) / MEMORY, tamed)
    return tamed


@kernel(inline="always")
def _settle(source: Any, value: float) -> None:
    """Move the usual level towards a value. After a run of error codes, creeping back would take too long."""
    source.seen = min(source.seen + 1, MEMORY)
    excess, most = value - source.level, PULL * max(source.deviation, 1.0)
    source.level += min(max(excess, -most), most) / source.seen
    source.deviation += (min(abs(excess), most) + 1e-9 - source.deviation) / source.seen
    source.lowest = min(source.lowest, value) if source.stretch else value
    source.highest = max(source.highest, value) if source.stretch else value
    source.stretch = (source.stretch + 1) % STRETCH
    if not source.stretch and abs(value - source.level) > REMOTE * max(source.highest - source.lowest, 1.0):
        source.low, source.high = source.lowest, source.highest
        source.level = (source.low + source.high) / 2


@kernel(inline="always")
def _value(source: Any, sample: float) -> float:
    """The sample in units. A gap no longer than usual, as a slow sensor leaves, holds the value before it."""
    if not math.isfinite(sample):
        source.gap += 1
        # A gap of one is usual once a tenth of the values follow one.
        return source.last if source.gap <= 2 * source.usual_gap + 0.8 else np.nan
    # One outage counts for little, and the constant keeps the mean out of slow subnormal numbers.
    source.usual_gap += (min(source.gap, 2 * source.usual_gap + 1) + 1e-9 - source.usual_gap) / GAPS
    source.gap = 0
    deviation = sample - source.center
    return min(max(deviation / source.unit, -LIMIT), LIMIT)


@kernel
def derive(source: Any, values: Floats, signals: Floats) -> None:
    """Write the signals of `values[i]` to `signals[:, i]`."""
    weights, changes = source.weights, source.changes
    for row in range(len(values)):
        expected = 0.0
        for lag in range(ORDER):
            expected += weights[lag] * changes[lag]
        for signal in range(SIGNALS):
            signals[signal, row] = np.nan
        value = _value(source, values[row])
        if not math.isnan(value):
            tamed = _tame(source, value)
            change = tamed - source.last
            signals[EXCESS, row] = value - source.level
            signals[VALUE, row] = tamed
            signals[LEVEL, row] = tamed - source.level
            if source.blind:
                source.blind -= 1
            else:
                signals[MISS, row] = value - source.last - expected
                signals[ERROR, row] = abs(change - expected)
                signals[SLOPE, row] = abs(change)
            source.last = tamed
            _settle(source, tamed)
        else:
            change = 0.0
            source.blind = min(source.blind + 1, ORDER) if source.blind else 2
        for lag in range(ORDER - 1, 0, -1):
            changes[lag] = changes[lag - 1]
        changes[0] = change
