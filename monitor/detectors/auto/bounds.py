"""What holds whatever the networks say. They have seen few extreme samples, and cannot be trusted there."""

import math
from typing import Any

import numpy as np

from monitor.alerts.notes import STUCK
from monitor.alerts.policy import RELEASE
from monitor.detectors.auto.calendar import outside
from monitor.detectors.auto.expectation import AWAY, FAR, FIRST_FAR, LOCAL, MATERIAL, NEAR
from monitor.detectors.auto.features import beyond, share_of_hours
from monitor.detectors.auto.inlining import inlined
from monitor.detectors.auto.routine import HIGH

GROSS = 9.0  # usual residuals; 7 deviations of a Gaussian
LIGHT_TAIL = 0.08  # the share of hours in which a stream may come near that, and still alert on a lone spike
DECAYED = 0.6  # of its peak: a departure below this is dying down
SELDOM = 4  # samples between changes
SHIFTED = 0.1  # the most of a residual that a shift of an hour may leave
ROUTINE = 1.5  # earlier hours with such a departure
RECOVERING = 0.97  # of its peak
NO_PAGE = 1.5

BOUNDS = np.dtype(
    [
        ("peak", "f4"),  # the FAR residual that began the sudden departure under way
        ("gross", "f4"),  # whether that is like no two earlier ones
    ]
)


@inlined
def _least(bounds: Any, model: Any, peaks: Any, unshifted: float) -> float:
    """A gross spike on a stream with light tails alerts. A gross departure that is new and holds pages."""
    scaled, far = model.scaled, model.residuals[FAR]
    size = min(abs(scaled[FAR]), 1.5 * unshifted / model.scales[FAR])
    if not math.isnan(model.routine.usual[HIGH]) and not bounds.gross:
        size = min(size, 3 * beyond(model.value, model.routine.usual) / model.scales[FAR])
    if size < AWAY or far * bounds.peak < 0:
        bounds.peak = bounds.gross = 0
        return 0.0
    if not model.held and not bounds.gross:
        bounds.peak = far
    holds = abs(far) > DECAYED * abs(bounds.peak) and size > GROSS
    if holds and model.held and abs(scaled[LOCAL]) > GROSS and (abs(model.jump) > AWAY or size > 3 * GROSS):
        bounds.gross = bounds.gross or peaks.earlier < ROUTINE
    if bounds.gross and holds:
        return 2 + math.log(size / GROSS)
    spike = min(size, abs(scaled[NEAR]), abs(scaled[LOCAL]))
    if spike > GROSS and model.rest < 1 and share_of_hours(peaks.reached[LOCAL], 3.0) < LIGHT_TAIL:
        return 1 + math.log2(spike / GROSS)
    return 1.0 if bounds.gross else 0.0


@inlined
def bounded(bounds: Any, model: Any, peaks: Any, event: Any, score: float) -> float:
    """The score of the sample that was observed, within its bounds.

    These never page: a slight change of a stream that seldom moves, a routine that comes up to an hour early
    or late, and a sudden departure that has come twice before and is already on its way back.
    """
    residual, unshifted = abs(model.residuals[FAR]), abs(outside(model.calendar, model.value - model.level))
    score = max(score, _least(bounds, model, peaks, unshifted))
    side = np.sign(model.averages[FIRST_FAR])
    is_away = model.away > 0 and side * model.scaled[FAR] > AWAY / 2 < side * model.averages[FIRST_FAR]
    if event.left and (is_away or (event.kind == STUCK and model.still > model.longest)):
        score = max(score, RELEASE)  # an alert stays open while its cause lasts
    if score <= NO_PAGE:
        return score
    is_slight = model.rest > SELDOM and residual * model.unit < MATERIAL * abs(model.sample)
    is_shifted = (
        model.calendar.duration > 0 and unshifted < SHIFTED * residual and abs(model.scaled[FAR]) > AWAY
    )
    is_restart = peaks.earlier >= ROUTINE and model.held > 0 and residual < RECOVERING * abs(bounds.peak)
    return NO_PAGE if is_slight or is_shifted or is_restart else score
