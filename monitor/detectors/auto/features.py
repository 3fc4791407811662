"""The network's inputs from the calendar model. They are ratios, so none depends on a stream's unit.

The first TRACKED say how unusual a sample is. Each comes three times: as it is, by how much it exceeds its
usual highest in an hour, and by how much it exceeds its record of the last days. For the RANKED among
them, a last input says how few hours have reached it.
"""

import math
from typing import Any

import numpy as np

from monitor.detectors.auto.calendar import GUESSES, LEVEL, outside
from monitor.detectors.auto.expectation import AVERAGES, FAR, LOCAL, NARROWEST, NEAR
from monitor.detectors.auto.inlining import inlined
from monitor.detectors.auto.routine import ENDS, HIGH, LOW
from monitor.jit.arrays import Singles

TRACKED, OTHERS = 16, 40
RANKED = (0, 1, 2, 3, 4, 10, 14, 15)  # of the tracked
BINS, WIDTH = 24, 0.375  # of the logarithms
NEARLY = 0.3
FEATURES = 3 * TRACKED + OTHERS + len(RANKED)
LARGEST = 10.0  # logarithm to base 2; the network is not trained on more
HOUR = 60  # samples at one a minute
USUAL, FADING = 48, 200  # hours over which the usual highest is learned, and over which a record fades
GIVE = 0.35  # the share of the way that a record moves to a higher peak: one fault must not hide the next

PEAKS = np.dtype(
    [
        ("highest", "f4", (TRACKED,)),  # in this hour
        ("usual", "f4", (TRACKED,)),
        ("records", "f4", (TRACKED,)),
        ("lingering", "f4", (2,)),  # fading maxima of the NEAR and LOCAL residuals
        ("outside", "f4"),  # the average distance from the expected course an hour either way
        ("samples", "f4"),  # in this hour
        ("hours", "f4"),
        ("earlier", "f4"),  # hours with a departure as large and as long as this sample's
        ("reached", "f4", (len(RANKED), BINS + 1)),  # the share of hours in which each bin was
    ],
    align=True,
)


@inlined
def compress(inputs: Singles) -> None:
    """`log2(1 + abs(x))` within 0.09, read from the bits of the float, which vectorises."""
    for index in range(len(inputs)):
        bits = np.float32(abs(inputs[index]) + np.float32(1)).view(np.int32)
        inputs[index] = np.float32(bits - (127 << 23)) * np.float32(2.0**-23)


@inlined
def beyond(value: float, ends: Singles) -> float:
    """How far a value lies outside a highest and a negated lowest one; 0 if those are unknown."""
    return 0.0 if math.isnan(ends[HIGH]) else max(value - ends[HIGH], -value - ends[LOW], 0.0)


@inlined
def _overdue(routine: Any) -> float:
    """By how much the stream has fallen short of an extreme that was due."""
    most = 0.0
    for end in range(ENDS):
        if routine.due[end] - routine.reached[end] > most:
            most = routine.due[end] - routine.reached[end]
    return most


@inlined
def _measure(model: Any, peaks: Any, tracked: Singles, others: Singles) -> None:
    calendar, routine = model.calendar, model.routine
    residuals, scaled, scales, lingering = model.residuals, model.scaled, model.scales, peaks.lingering
    per_far, per_span, per_noise = 1 / scales[FAR], 20 / model.span, 1 / (model.sizes[NEAR] + model.floor)
    above = model.value - model.level
    unshifted = per_far * outside(calendar, above)
    peaks.outside += model.rates[1] * (min(max(unshifted, -30.0), 30.0) + 1e-9 - peaks.outside)
    guesses, overdue = calendar.guesses, _overdue(routine)
    unusual = beyond(model.value, routine.usual)

    tracked[0], tracked[1], tracked[2] = scaled[NEAR], scaled[LOCAL], scaled[FAR]
    for index in range(AVERAGES):
        tracked[3 + index] = model.averages[index] / model.average_sizes[index]
    tracked[9], tracked[10], tracked[11] = peaks.outside, model.unrest[0], model.unrest[1]
    tracked[12], tracked[13] = model.still, overdue / scales[LOCAL]
    tracked[14], tracked[15] = max(residuals[LOCAL], 0) * per_noise, min(residuals[LOCAL], 0) * per_noise

    others[0], others[1], others[2] = (
        scaled[NEAR] / (model.unrest[1] + 0.2),
        unshifted,
        unusual / scales[LOCAL],
    )
    nearest = abs(residuals[FAR])
    for guess in range(GUESSES):
        if calendar.weights[guess] > 0.1 or calendar.weeks < 2:
            nearest = min(nearest, abs(above - guesses[guess]))
    others[3] = per_far * nearest
    others[4], others[5], others[6] = (
        residuals[NEAR] * per_span,
        residuals[LOCAL] * per_span,
        residuals[FAR] * per_span,
    )
    others[7], others[8], others[9] = (
        beyond(model.value, routine.range) * per_span,
        unusual * per_span,
        overdue * per_span,
    )
    others[10], others[11], others[12] = lingering[NEAR], lingering[LOCAL], model.jump
    others[13], others[14] = model.held / model.pace, model.away / model.pace
    others[15] = scaled[NEAR] if scaled[NEAR] * scaled[FAR] < 0 else 0.0  # on the way back
    others[16] = scaled[LOCAL] if scaled[LOCAL] * scaled[FAR] < 0 else 0.0
    others[17], others[18], others[19] = (
        0.5 / (model.unrest[1] + 0.02),
        4 * model.still / (model.longest + 8),
        model.gap,
    )
    # What kind of stream this is, and how well it is known.
    others[20], others[21], others[22] = model.rest, model.pace, min(model.seen, 8000) / 500
    others[23], others[24] = min(calendar.recorded / calendar.slots, 10), min(calendar.weeks, 2)
    others[25], others[26] = scales[NEAR] * per_noise, scales[FAR] * per_noise
    others[27], others[28] = scales[LOCAL] / scales[NEAR], model.span * per_noise / 8
    others[29], others[30] = 3 * calendar.weights[LEVEL], 4 * model.average_sizes[AVERAGES - 1]
    others[31] = max(model.widths[HIGH if scaled[FAR] > 0 else LOW] - NARROWEST, 0)
    others[32] = model.silence
    ratio = 0.0 if model.signed else 20 / (2 * abs(model.center / model.unit + model.value) + model.span / 20)
    others[33], others[34] = min(abs(residuals[LOCAL] * ratio), 60), min(abs(residuals[FAR] * ratio), 60)
    others[35] = model.averages[0] if model.averages[0] * model.averages[3] < 0 else 0.0
    # How much of a large residual an hour either way accounts for.
    large = max(abs(scaled[FAR]) - 3, 0.0) / (scaled[FAR] ** 2 + 1)
    others[36] = 8 * large * max(abs(scaled[FAR]) - 2 * abs(unshifted), 0.0)
    others[37] = (
        0.0
        if math.isnan(routine.usual[HIGH])
        else 8 * large * max(abs(scaled[FAR]) - 2 * unusual * per_far, 0.0)
    )
    for kind in (NEAR, LOCAL):
        lingering[kind] = max(min(abs(scaled[kind]), 100), 0.8 * lingering[kind], 1e-9)


@inlined
def share_of_hours(reached: Singles, value: float) -> float:
    """The share of hours in which a tracked feature reached this value."""
    position = min(max(value / WIDTH, 0.0), BINS - 1e-3)
    place = int(position)
    return reached[place] + (position - place) * (reached[place + 1] - reached[place])


@inlined
def _end_hour(peaks: Any) -> None:
    peaks.hours += 1
    peaks.samples = 0
    rate = 1 / min(peaks.hours, 2 * FADING)
    for rank, index in enumerate(RANKED):
        reached = peaks.reached[rank]
        for place in range(BINS + 1):
            share = min(max(peaks.highest[index] / WIDTH + 1 - place, 1e-9), 1.0)
            reached[place] += rate * (share - reached[place])
    for index in range(TRACKED):
        highest, usual, record = peaks.highest[index], peaks.usual[index], peaks.records[index]
        peaks.usual[index] += (min(highest, usual + 1 + 16 / peaks.hours**2) + 1e-9 - usual) / min(
            peaks.hours, USUAL
        )
        share = max(GIVE, 1 / peaks.hours) if highest > record else 1 / FADING
        peaks.records[index] += share * (min(highest, record + 2 + 16 / peaks.hours) + 1e-9 - record)
        peaks.highest[index] = 0


@inlined
def describe(model: Any, peaks: Any, inputs: Singles) -> None:
    """Write the FEATURES of the sample that `model` has just observed."""
    tracked, others = inputs[:TRACKED], inputs[3 * TRACKED : FEATURES]
    _measure(model, peaks, tracked, others)
    compress(tracked)
    for rank, index in enumerate(RANKED):
        share = share_of_hours(peaks.reached[rank], tracked[index])
        others[OTHERS + rank] = (1 - share) / (share + 1 / min(peaks.hours + 1, FADING))
    # In how many hours the stream went nearly as far this way, and stayed away nearly as long.
    hours, side = min(peaks.hours, 2 * FADING), int(model.residuals[LOCAL] < 0)
    others[38] = min(4 * hours * share_of_hours(peaks.reached[6 + side], tracked[14 + side] - NEARLY), 40)
    others[39] = min(4 * hours * share_of_hours(peaks.reached[4], tracked[4] - NEARLY), 40)
    peaks.earlier = min(others[38], others[39]) / 4
    compress(others)
    nothing, largest = np.float32(0), np.float32(LARGEST)
    for index in range(TRACKED):
        value = inputs[index]
        peaks.highest[index] = max(peaks.highest[index], value)
        inputs[TRACKED + index] = max(value - peaks.usual[index], nothing)
        inputs[2 * TRACKED + index] = max(value - peaks.records[index], nothing)
    for index in range(FEATURES):
        inputs[index] = min(inputs[index], largest)
    peaks.samples += 1
    # An event is one peak, however long it lasts.
    if peaks.samples >= max(HOUR * model.pace, 24) and not (model.away or model.held):
        _end_hour(peaks)
