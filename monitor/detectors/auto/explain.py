"""The fifth stage of `auto`: what kind of event is under way, since when, and which way it points."""

import math
from typing import Any

import numpy as np

from monitor.alerts.notes import ADAPTED, DRIFT, KIND, LAG, LEVEL_SHIFT, NOISE, SHAPE, SPIKE, STUCK
from monitor.alerts.policy import HOLD, RELEASE
from monitor.detectors.auto.members import QUIET, RESOLUTION
from monitor.detectors.auto.signals import BEND, LEVEL, MISS, SLOPE, VALUE
from monitor.detectors.auto.surprise import adapted
from monitor.jit.arrays import Floats, Notes, Records
from monitor.jit.compiler import kernel

BRIEF = 8  # samples; a spike is over within this many
SLOW = 64  # samples; a drift takes at least this many
STIRRING = 0.5  # the score from which something may be beginning
ROUGH = 2.5  # times the usual bend; Gaussian noise exceeds it in one sample of twenty
MAX_LAG = 2**15 - 1

EVENT = np.dtype(
    [
        ("previous", "f8", (2,)),  # values, newest first
        ("level", "f8"),  # the mean of late of the median of three values, which a lone spike does not move
        ("bend", "f8"),  # the mean bend of late,
        ("usual_bend", "f8"),  # and outside events
        ("still", "i8"),  # samples since the value last changed
        ("rest", "f8"),  # and how many that has lately been at a change, outside events
        ("stirring", "i8"),  # samples since the score was last low
        ("steady", "i8"),  # samples since the last jump,
        ("before", "f8"),  # and the level before the jumps began
        ("loudest", "f8"),
        ("sign", "f8"),
        ("left", "i8"),  # samples until the event is over; 0 if there is none
        ("age", "i8"),
        ("sudden", "i8"),
        ("worst", "f8"),  # its largest miss,
        ("jumps", "i8"),  # and how many came near that
        ("rough", "i8"),  # its samples with a large bend
        ("origin", "f8"),  # the level at its onset,
        ("furthest", "f8"),  # the largest distance of a value from that,
        ("away", "i8"),  # and for how many samples in a row the value has stayed far from it
        ("kind", "i8"),
    ]
)


@kernel(inline="always")
def _watch(event: Any, signals: Floats, row: int, score: float, jumped: bool) -> None:
    """Keep what an event will need to know of the time before it."""
    if jumped and event.steady > BRIEF:
        event.before = event.level
    event.steady = 0 if jumped else event.steady + 1
    if signals[SLOPE, row] > 0 and not event.left:
        event.rest += (event.still + 1e-9 - event.rest) / BRIEF  # never a slow subnormal number
    event.still = event.still + 1 if signals[SLOPE, row] == 0 else 0
    event.stirring = event.stirring + 1 if score >= STIRRING else 0
    value, previous = signals[VALUE, row], event.previous
    median = min(max(value, min(previous[0], previous[1])), max(previous[0], previous[1]))
    event.level += (median - event.level) / BRIEF
    previous[0], previous[1] = value, previous[0]
    if not math.isnan(signals[BEND, row]):
        event.bend += (signals[BEND, row] - event.bend) / (2 * BRIEF)
        event.usual_bend += 0.0 if event.left else (signals[BEND, row] - event.usual_bend) / SLOW
    # The sign is that of the event's start, until something much louder happens.
    event.loudest = event.loudest * (1 - 1 / 256) if event.loudest > STIRRING / 2 else 0.0
    if score >= STIRRING:
        if score > 2 * event.loudest:
            event.sign = signals[MISS if jumped else LEVEL, row]
        event.loudest = max(event.loudest, score)


@kernel(inline="always")
def _begin(event: Any, usual_level: float) -> None:
    event.sudden = event.steady <= BRIEF
    event.age = event.steady if event.sudden else max(event.stirring - 1, event.still)
    event.origin = event.before if event.sudden else usual_level
    event.jumps = event.rough = event.away = event.kind = 0
    event.worst, event.furthest = 0.0, BRIEF * RESOLUTION


@kernel(inline="always")
def _follow(event: Any, signals: Floats, row: int, jumped: bool) -> None:
    # A burst lasts for a while in the level, and would pass for a step.
    value = signals[VALUE, row] if event.sudden and event.steady <= 2 * BRIEF else event.level
    miss, distance = abs(signals[MISS, row]), abs(value - event.origin)
    if jumped and miss > event.worst / 3:
        event.worst = max(event.worst, miss)
        event.jumps += 1
    event.rough += signals[BEND, row] > ROUGH * event.usual_bend
    # Between rare counts the level stays a little below the mean. Beside the counts, that is no departure.
    event.furthest = max(event.furthest, distance, abs(signals[VALUE, row] - event.origin) / BRIEF)
    event.away = event.away + 1 if distance > event.furthest / 3 else 0


@kernel(inline="always")
def _kind(event: Any, level: float, quiet: float) -> int:
    """The simplest account of the event so far, given the surprise at its level and at its quietness."""
    brief = event.sudden and event.jumps <= BRIEF // 2
    restless = event.rest < BRIEF  # unlike rare counts, which come to rest after every event
    if event.kind in (LEVEL_SHIFT, DRIFT) or (event.kind == STUCK and restless):
        return event.kind
    if event.still >= max(event.age, HOLD):  # what surprised is a change that did not come
        return STUCK
    if event.away > SLOW and not event.sudden and level >= max(quiet, 1.0):
        return DRIFT
    jumped = event.sudden and event.still <= event.age  # a value that freezes misses its forecast too
    if event.away > BRIEF and jumped and (level >= 1 or (brief and event.away >= event.age)):
        return LEVEL_SHIFT
    if restless and event.still >= BRIEF and quiet >= 1 and not (brief and event.still < HOLD):
        return STUCK
    if event.kind == NOISE or event.rough > max(1.5 * BRIEF, event.age / 4):
        return NOISE
    return SPIKE if brief else SHAPE


@kernel(inline="always")
def _lasts(event: Any, learned: bool) -> bool:
    """Whether the signal is still changed. Only the members can tell that of a shape."""
    if event.kind in (LEVEL_SHIFT, DRIFT):
        return event.away > 2 * BRIEF
    if event.kind == NOISE:
        return event.bend > 1.5 * event.usual_bend
    if event.kind == STUCK:
        return event.still > HOLD
    return event.kind == SHAPE and learned


@kernel
def explain(
    event: Any,
    members: Records,
    yardsticks: Records,
    signals: Floats,
    surprises: Floats,
    sign: float,
    scores: Floats,
    notes: Notes,
) -> None:
    """Write the notes of the samples in an event, and silence an event that points against `sign`.

    The first member is the one that watches each sample's miss.
    """
    for row in range(len(scores)):
        score = scores[row]
        if math.isnan(score):
            continue
        jumped = surprises[0, row] >= 1
        _watch(event, signals, row, score, jumped)
        if score >= RELEASE:
            if not event.left:
                _begin(event, signals[VALUE, row] - signals[LEVEL, row])
            event.left = HOLD + 1
        if event.left:
            _follow(event, signals, row, jumped)
            level, quiet, learned = 0.0, 0.0, False
            for index in range(len(members)):
                member, surprise = members[index], surprises[index, row]
                if member.signal == LEVEL and surprise > level:
                    level = surprise
                if member.measure == QUIET and surprise > quiet:
                    quiet = surprise
                learned |= adapted(yardsticks[index])
            if score >= RELEASE:
                event.kind = _kind(event, level, quiet)
            if len(notes):
                notes[row, KIND], notes[row, LAG] = event.kind, min(event.age, MAX_LAG)
                notes[row, ADAPTED] = _lasts(event, learned)
            event.age += 1
            event.left -= 1
        if score >= STIRRING and sign * event.sign < 0:
            scores[row] = 0.0
