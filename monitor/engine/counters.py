"""A counter's readings become rates; and whether a stream that is named like a counter is one."""

import math
from typing import Any

from monitor.detectors.times import SECOND
from monitor.jit.compiler import kernel

NEVER = -(2**63)  # in place of a time
DOUBT = 5  # readings after a fall, in which a counter that does not move is taken to be misread

# The evidence that a stream is no counter: each rise takes 1 away, and each fall adds to it.
FALL, FALL_TO_ZERO = 3, 2  # the latter is a fall by half or more, as in a restart
REFUTED, CONVINCED = 8, 200  # from the first it is a gauge, until it has risen so many times more than fallen

FIELDS = [
    ("previous_time", "i8"),  # the last reading, of any stream of one channel
    ("previous", "f8"),
    ("earlier_time", "i8"),  # the one before it, in case the last has a wrong timestamp
    ("earlier", "f8"),
    ("high_time", "i8"),  # the reading from which it last fell, or 0 once it is past that again
    ("high", "f8"),
    ("rate", "f8"),  # the last one that was not in doubt
    ("since_fall", "i4"),  # readings
    ("gauge_evidence", "i2"),
]


@kernel(inline="always")
def _after_fall(stream: Any, value: float, time: int, rate: float) -> float:
    """Only what follows tells a restart from a misreading: it goes on from the new value or from the old."""
    stream.since_fall = min(stream.since_fall, DOUBT) + 1
    fresh = stream.since_fall <= DOUBT
    if value >= stream.high:
        resumed = (value - stream.high) / ((time - stream.high_time) / SECOND)
        mostly_regained = 2 * (value - stream.high) < value - stream.previous
        stream.high_time = 0
        if abs(resumed - stream.rate) < abs(rate - stream.rate) and (fresh or mostly_regained):
            return resumed
    elif rate == 0 and fresh and stream.rate:
        return math.nan
    return rate


@kernel(inline="always")
def rate_of(stream: Any, value: float, time: int) -> float:
    """A counter's rise per second up to this reading, or NaN where it cannot be known."""
    if not math.isfinite(value) or time == stream.previous_time:
        return math.nan
    if time < stream.previous_time:
        stream.previous, stream.previous_time = stream.earlier, stream.earlier_time
    rate = math.nan
    if NEVER < stream.previous_time < time:
        seconds = (float(time) - float(stream.previous_time)) / SECOND
        if value < stream.previous:
            if not stream.high_time or stream.since_fall > DOUBT:
                stream.high, stream.high_time = stream.previous, stream.previous_time
            stream.since_fall = 0
            # Counted from zero, a restart gives about the usual rate. Any other is a false spike or dip.
            if stream.rate / 2 <= value / seconds <= 2 * stream.rate:
                rate = value / seconds
        else:
            rate = (value - stream.previous) / seconds
            if stream.high_time and stream.high_time < time:
                rate = _after_fall(stream, value, time, rate)
            if rate > 0 or (rate == 0 and not stream.high_time):
                stream.rate = rate
    stream.earlier, stream.earlier_time = stream.previous, stream.previous_time
    stream.previous, stream.previous_time = value, time
    return rate


@kernel(inline="always")
def weigh(evidence: int, previous: float, value: float) -> int:
    """The evidence that a stream is a gauge, after one more reading. It is negative while it is one."""
    if not (value < previous or value > previous):
        return evidence
    change = -1 if value > previous else FALL_TO_ZERO if 2 * value <= previous else FALL
    if evidence < 0:
        return max(evidence - change, -CONVINCED)
    return -CONVINCED if evidence + change >= REFUTED else max(evidence + change, 0)
