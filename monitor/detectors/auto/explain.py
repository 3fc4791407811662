"""What kind of event is under way, since when, and which way it points."""

from typing import Any

import numpy as np

from monitor.alerts.notes import ADAPTED, DRIFT, KIND, LAG, LEVEL_SHIFT, NOISE, SHAPE, SPIKE, STUCK
from monitor.alerts.policy import HOLD, RELEASE
from monitor.detectors.auto.baseline import PATIENCE
from monitor.detectors.auto.expectation import AWAY, FAR, NEAR
from monitor.detectors.auto.inlining import inlined
from monitor.jit.arrays import Notes

BRIEF = 8  # samples; a spike is over within this many
SLOW = 64  # samples; a drift takes at least this many
STIRRING = 0.5  # the score from which something may be beginning
ROUGH = 3.0  # times the usual miss; Gaussian noise exceeds it in one sample of sixty
MAX_LAG = 2**15 - 1

EVENT = np.dtype(
    [
        ("stirring", "i4"),  # samples since the score was last low
        ("steady", "i4"),  # samples since the last jump
        ("aside", "i4"),  # samples for which the stream has kept well to one side of the expected value
        ("left", "i4"),  # samples until the event is over; 0 if there is none
        ("age", "i4"),
        ("sudden", "i4"),
        ("rough", "i4"),  # how often it has missed its forecast on the other side
        ("kind", "i4"),
        ("loudest", "f4"),
        ("sign", "f4"),
        ("miss", "f4"),  # the last of those
    ]
)


@inlined
def _watch(event: Any, model: Any, score: float) -> None:
    """Keep what an event will need to know of the time before it."""
    jumped, far = abs(model.scaled[NEAR]) > AWAY, model.scaled[FAR]
    event.steady = 0 if jumped else min(event.steady + 1, MAX_LAG)
    event.stirring = min(event.stirring + 1, MAX_LAG) if score >= STIRRING else 0
    quick, slow, slowest = model.averages[-3], model.averages[-2], model.averages[-1]
    aside = abs(far) > AWAY / 2 and far * quick > 0
    drifts = abs(slowest) > AWAY / 2 * model.average_sizes[-1] and slow * slowest > 0 and not event.sudden
    event.aside = min(event.aside + 1, MAX_LAG) if aside or drifts else 0
    # The sign is that of the event's start, until something much louder happens.
    event.loudest = event.loudest * (1 - 1 / 16) if event.loudest > STIRRING / 2 else 0.0
    if score >= STIRRING:
        if score > 2 * event.loudest:
            event.sign = far if jumped or abs(far) > AWAY / 2 else quick
        event.loudest = max(event.loudest, score)


@inlined
def _kind(event: Any, model: Any, waveform: bool) -> int:
    """The simplest account of the event so far."""
    if event.kind in (LEVEL_SHIFT, DRIFT, STUCK):
        return event.kind
    if model.still >= max(event.age, BRIEF):  # what surprised is a change that did not come
        return STUCK
    if (
        event.sudden
        and event.aside > BRIEF
        and event.aside >= event.age - BRIEF
        and event.rough <= BRIEF // 2 + event.age // 8
    ):
        return LEVEL_SHIFT
    if not event.sudden and event.aside > SLOW * (4 if waveform else 1):
        return DRIFT
    if model.still > 2 * BRIEF * (model.rest + 1):
        return STUCK
    if event.kind == NOISE or event.rough > max(BRIEF, event.age / 6):
        return NOISE
    return (
        SPIKE
        if event.sudden and event.rough <= BRIEF // 2 + event.age // 16 and event.aside <= BRIEF
        else SHAPE
    )


@inlined
def _lasts(event: Any, model: Any) -> bool:
    """Whether the signal is still changed."""
    if event.kind in (LEVEL_SHIFT, DRIFT):
        return event.aside > 2 * BRIEF or (model.adapted < event.age and model.former != model.center)
    if event.kind == NOISE:
        return model.unrest[0] > 1.5
    if event.kind == STUCK:
        return model.still > BRIEF
    return event.kind == SHAPE and event.age > PATIENCE


@inlined
def explain(event: Any, model: Any, score: float, waveform: bool, notes: Notes, row: int) -> None:
    """Follow the event under way, if any, and write the sample's notes."""
    _watch(event, model, score)
    if score >= RELEASE:
        if not event.left:
            event.sudden = event.steady <= BRIEF and model.still <= event.steady
            gradual = max(event.stirring - 1, event.aside, int(min(model.still, MAX_LAG)))
            event.age, event.rough, event.kind = event.steady if event.sudden else gradual, 0, 0
        event.left = HOLD + 1
    if not event.left:
        event.sudden = 0
        return
    miss = model.scaled[NEAR]
    if abs(miss) > ROUGH and miss * event.miss <= 0:
        event.rough, event.miss = event.rough + 1, miss
    if score >= RELEASE:
        event.kind = _kind(event, model, waveform)
    if len(notes):
        notes[row, KIND], notes[row, LAG] = event.kind, min(event.age, MAX_LAG)
        notes[row, ADAPTED] = _lasts(event, model)
    event.age = min(event.age + 1, 2**30)
    event.left -= 1
