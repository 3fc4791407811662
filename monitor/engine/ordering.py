"""Whether a sample's timestamp lets it follow the samples of its stream.

A sample that is not past the newest would be late. So that one wrong timestamp does not make all that follow
it late, a stream remembers its last leap in time. If the samples then go on inside that gap, and the leap was
a lone sample or led into the future, the stream goes on with them, and what came after the leap has strayed.
"""

import math
from typing import Any

from monitor.detectors.times import SECOND
from monitor.engine.counters import NEVER
from monitor.jit.compiler import kernel

LEAP = 3.0  # times the step before it
AHEAD = 5 * SECOND  # of the service's clock, from which a timestamp is in the future
FAR = 60 * SECOND  # and from which no retry of it will come when the clock has caught up

IN_ORDER, RESUMES, BEHIND = range(3)

FIELDS = [
    ("last_time", "i8"),  # of the newest sample
    ("step", "f8"),  # from the one before it
    ("gap_from", "i8"),  # the samples on either side of the last leap
    ("gap_to", "i8"),
    ("stray_from", "i8"),  # the first and last of the samples that strayed, and the last one's value
    ("stray_to", "i8"),
    ("stray", "f8"),
    ("has_strays", "?"),
]


@kernel(inline="always")
def _step(stream: Any, time: int) -> float:
    return float(time) - float(stream.last_time)


@kernel(inline="always")
def _may_have_strayed(stream: Any, time: int, value: float, now: int) -> bool:
    """Whether this could be a sample that strayed, sent again."""
    if not (stream.has_strays and stream.stray_from <= time <= stream.stray_to):
        return False
    if stream.stray_from == stream.stray_to:
        return not (value < stream.stray or value > stream.stray)
    return time > now + AHEAD or _step(stream, time) > LEAP * stream.step > 0


@kernel(inline="always")
def place(stream: Any, time: int, value: float, now: int) -> int:
    """Where a sample belongs. One that RESUMES takes the stream back to before its last leap."""
    if time > stream.last_time:
        return BEHIND if _may_have_strayed(stream, time, value, now) else IN_ORDER
    if not stream.gap_from < time < stream.gap_to or _may_have_strayed(stream, time, value, now):
        return BEHIND
    first, last = stream.gap_to, stream.last_time
    if stream.has_strays and stream.stray_to > stream.gap_from:  # the stream would meet those again too
        first, last = min(first, stream.stray_from), max(last, stream.stray_to)
    if first < last and not (time <= now + AHEAD and first > now + FAR):
        return BEHIND
    stream.stray_from, stream.stray_to, stream.has_strays = first, last, True
    stream.stray = stream.previous if stream.previous_time == last else math.nan
    stream.last_time = stream.gap_to = stream.gap_from
    stream.step = 0.0
    return RESUMES


@kernel(inline="always")
def advance(stream: Any, time: int, now: int) -> bool:
    """Make `time` the newest, and say whether it leaps into the future."""
    step = _step(stream, time)
    leaps, ahead = step > LEAP * stream.step, time > now + AHEAD
    if (leaps or ahead) and (stream.gap_to <= now or step > float(stream.gap_to) - float(stream.gap_from)):
        stream.gap_from, stream.gap_to = stream.last_time, time
    known = stream.step > 0
    stream.step = 0.0 if stream.last_time == NEVER else step
    stream.last_time = time
    return leaps and known and ahead
