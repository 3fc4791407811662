"""What to expect of a sample, and how far it lies from that.

A sample has three residuals: NEAR, from the forecast; LOCAL, from the expected course at its recent height;
and FAR, from the expected value itself. Sizes are mean absolute residuals, 0.8 of a Gaussian's deviation.
Durations are in samples at one a minute; a stream's `pace` converts them.
"""

import math
from typing import Any

import numpy as np

from monitor.detectors.auto.calendar import CALENDAR, LEVEL, advance, forget, profile, turn
from monitor.detectors.auto.forecast import FORECAST, correct, predict, restart
from monitor.detectors.auto.inlining import inlined
from monitor.detectors.auto.routine import ERROR, HIGH, LOW, NOISE, ROUTINE, forget_periods, note, turn_period
from monitor.jit.arrays import Floats, Ints, Singles

NEAR, LOCAL, FAR, RESIDUALS = range(4)
# Exponential averages of the scaled residuals: the first two of LOCAL, the others of FAR.
WINDOWS = (2.5, 8.0, 2.5, 8.0, 30.0, 120.0)
LIMITS = (12.0, 10.0, 12.0, 8.0, 4.0, 3.0)  # on what one sample adds, so that an outlier leaves no echo
AVERAGES, FIRST_FAR = len(WINDOWS), 2
LARGEST = 1e12  # units; squares must stay finite in float32
FINEST = 1e-4  # units; the least size of a residual
MATERIAL = 0.01  # of its value: on a stream that seldom moves, a smaller change does not page
AWAY = 5.0  # sizes at which a residual or an average has departed
RECENT, LASTING = 15.0, 60.0  # the local height's window, and how long it ignores a departure
NARROWEST = 4.5  # scales; 3.6 deviations of a Gaussian
WIDENING = 100.0  # with this, the band settles where less than 1 sample in 200 lies beyond each end
YOUNG = 30  # samples that are learned whatever their size

EXPECTATION = np.dtype(
    [
        ("center", "f8"),  # values are `(sample - center) / unit`
        ("unit", "f8"),  # 0 as long as the stream is constant
        ("sample", "f8"),  # the last
        ("parked", "f8"),  # the sample of the longest rest
        ("seen", "f8"),
        ("level", "f8"),  # a line through the last days,
        ("slope", "f8"),  # for each step,
        ("fitted", "f8"),  # and how many samples it rests on
        ("former", "f8"),  # the centre before a change was last learned
        ("pace", "f4"),  # samples in a minute, within limits
        ("memory", "f4"),  # samples over which sizes are learned
        ("patience", "f4"),  # the most samples before a departure is learned as normal
        ("signed", "f4"),  # whether a sample has been negative
        ("value", "f4"),  # of the last sample, as are the next six
        ("expected", "f4"),
        ("span", "f4"),  # the width of the routine range
        ("floor", "f4"),
        ("residuals", "f4", (RESIDUALS,)),
        ("scales", "f4", (RESIDUALS,)),  # their sizes at this time of day
        ("scaled", "f4", (RESIDUALS,)),
        ("sizes", "f4", (RESIDUALS,)),  # over all the day
        ("averages", "f4", (AVERAGES,)),
        ("average_sizes", "f4", (AVERAGES,)),
        ("rates", "f4", (AVERAGES,)),
        ("unrest", "f4", (2,)),  # the size of the scaled NEAR residual, over 8 and over 60 samples
        ("widths", "f4", (2,)),  # of the band, above and below, in scales of FAR
        ("height", "f4"),  # the recent FAR residual outside departures,
        ("latest", "f4"),  # and within them too
        ("held", "f4"),  # samples for which the height has ignored a departure,
        ("jump", "f4"),  # and the scaled NEAR residual that began it
        ("away", "f4"),  # samples for which the stream has been away from the expected value
        ("back", "f4"),  # samples for which it has been back at its former centre
        ("adapted", "f4"),  # samples since the centre moved
        ("still", "f4"),  # samples since the value changed,
        ("rest", "f4"),  # and how many that usually is at a change
        ("longest", "f4"),  # about the longest of those rests
        ("gap", "f4"),  # steps that were lately missing
        ("uneven", "f4"),  # how far a step usually lies from 1
        ("silence", "f4"),  # the last gap in hours, on a stream that is sent at uneven times
        ("steps", "f4"),  # since the last value
        ("forecast", FORECAST),
        ("calendar", CALENDAR),
        ("routine", ROUTINE),
    ],
    align=True,
)


@inlined
def clipped(value: float, limit: float) -> float:
    """The value, kept within `limit` of 0."""
    return min(max(value, -limit), limit)


@inlined
def _trust(model: Any) -> float:
    """How fast the level is learned: hardly at all in a departure."""
    return 0.03 if model.away else 1.0


@inlined
def _set_scales(model: Any) -> None:
    """The residuals' sizes at this time of day."""
    sizes, scales, usual = model.sizes, model.scales, model.routine.usual
    resting = (model.rest / (model.rest + 1)) ** 4
    model.floor = FINEST + 1e-6 * abs(model.expected)
    if resting > 1e-9:
        model.floor += min(resting * MATERIAL / 10 * abs(model.center / model.unit + model.expected), LARGEST)
    model.span = max(model.routine.range[HIGH] + model.routine.range[LOW], 6 * model.floor)
    noise = sizes[NEAR] if math.isnan(usual[NOISE]) else 0.75 * usual[NOISE] + 0.2 * sizes[NEAR]
    error = sizes[FAR] if math.isnan(usual[ERROR]) else 0.6 * usual[ERROR] + 0.4 * sizes[FAR]
    scales[NEAR] = noise + model.floor
    scales[LOCAL] = max(sizes[LOCAL] + noise - sizes[NEAR], 0.5 * sizes[LOCAL], noise) + model.floor
    scales[FAR] = max(error, noise, model.calendar.doubt) + model.floor


@inlined
def expect(model: Any, history: Singles, ring: Singles, times: Ints, row: int) -> None:
    """Move to the time of a sample, and set what is expected of it."""
    calendar, routine = model.calendar, model.routine
    steps = advance(calendar, times, row)
    model.steps += steps
    model.silence = max(steps, 0) * calendar.stride * 24 / calendar.slots if model.uneven > 0.05 else 0.0
    model.uneven += ((abs(steps - 1) > 0.4) + 1e-9 - model.uneven) / 256
    model.level += steps * model.slope
    if math.floor(calendar.position) != calendar.slot:
        spread = model.sizes[FAR] + FINEST
        turn(calendar, history, model.level, spread, 10 * spread + model.span, _trust(model))
        period = calendar.slot * routine.periods // calendar.slots
        if period != routine.period:
            turn_period(routine, ring, period)
    model.expected = model.level + profile(calendar)
    _set_scales(model)


@inlined
def write_band(model: Any, expected: float, above: float, below: float, bands: Floats, row: int) -> None:
    """Write a band that is given in units. It is not negative unless a sample has been."""
    lowest = -math.inf if model.signed else 0.0
    for part, value in enumerate((0.0, -below, above)):
        bands[row, part] = max(model.center + model.unit * (expected + value), lowest)


@inlined
def observe(model: Any, sample: float) -> None:
    """Set the residuals of a finite sample, and their averages, after `expect`."""
    residuals, scaled, averages = model.residuals, model.scaled, model.averages
    model.value = clipped((sample - model.center) / model.unit, LARGEST)
    residuals[FAR] = model.value - model.expected
    residuals[LOCAL] = residuals[FAR] - model.height
    residuals[NEAR] = model.value - predict(model.forecast, model.expected)
    missing = abs(model.steps) - 1
    model.gap, model.steps = max(missing, 0.7 * model.gap if model.gap > 0.01 else 0.0), 0
    if missing > RECENT * max(model.pace, 1):  # the recent past is stale
        residuals[NEAR] = residuals[LOCAL] = min(abs(residuals[FAR]), abs(residuals[LOCAL])) * np.sign(
            residuals[FAR]
        )
        model.height = clipped(residuals[FAR], AWAY * model.scales[FAR])
        restart(model.forecast, model.expected + model.height, model.expected)
    for kind in range(RESIDUALS):
        scaled[kind] = residuals[kind] / model.scales[kind] if model.seen >= YOUNG else 0.0
    for index in range(AVERAGES):
        new = clipped(
            scaled[LOCAL if index < FIRST_FAR else FAR], LIMITS[index] + 8 * model.average_sizes[index]
        )
        averages[index] += model.rates[index] * (new + 1e-9 - averages[index])
    if sample == model.sample:
        model.still += 1
    else:
        if not model.away:
            model.rest += (min(model.still, 4 * model.rest + 4) + 1e-9 - model.rest) / min(model.seen + 1, 64)
        longer = model.still
        if longer > model.longest:  # a machine stops at one value each time; a sensor sticks at any
            longer = (
                math.sqrt((model.longest + 1) * longer)
                if model.away and model.sample != model.parked
                else longer
            )
            model.parked = model.sample
        model.longest = max(model.longest * (1 - 0.25 / model.memory), longer, 1e-9)
        model.still = 0
    model.sample, model.signed = sample, model.signed or sample < 0


@inlined
def _follow_height(model: Any) -> None:
    """The local height follows the FAR residual, but waits for a while after a sudden departure."""
    far, rate = model.residuals[FAR], 1 / max(RECENT * model.pace, 6)
    model.latest += rate * (far + 1e-12 - model.latest)
    size = abs(model.scaled[LOCAL]) / max(model.unrest[1], 1)
    if size > AWAY or (model.held and min(size, abs(model.averages[0])) > AWAY / 3):
        if not model.held:
            model.jump, model.latest = model.scaled[NEAR], far
        model.held += 1
        if model.held > max(LASTING * model.pace, 12):
            model.height, model.held = model.latest, 0
    else:
        model.height += rate * (model.residuals[LOCAL] + 1e-12)
        model.held = model.jump = 0
    if model.held and abs(model.scaled[FAR]) < 1 < abs(model.height) / model.scales[FAR] / AWAY:
        model.height, model.held = far, 0  # back from a departure that it had followed


@inlined
def _learn_sizes(model: Any) -> None:
    rate = (0.25 if model.away else 1.0) / min(model.seen, model.memory)
    for kind in range(RESIDUALS):
        size, usual = abs(model.residuals[kind]), model.sizes[kind]
        if model.seen > YOUNG:
            size = min(
                size, max(AWAY * max(model.scales[kind], usual), 0.0 if model.away else model.span / 4)
            )
        model.sizes[kind] += rate * (size + 1e-12 - usual)
    for index in range(AVERAGES):
        usual = model.average_sizes[index]
        size = max(min(abs(model.averages[index]), 3 * usual), 0.2 * math.sqrt(model.rates[index]))
        model.average_sizes[index] += min(rate, model.rates[index] / 4) * (size - usual)
    near = min(abs(model.scaled[NEAR]), AWAY * max(model.unrest[1], 1)) + 1e-9
    model.unrest[0] += (near - model.unrest[0]) / 8
    model.unrest[1] += (near - model.unrest[1]) / 60
    rate = max(1 / model.memory, 1 / (model.seen + 300))
    for end, outward in ((HIGH, model.scaled[FAR]), (LOW, -model.scaled[FAR])):
        width = model.widths[end]
        widening = WIDENING * width / (1 + model.away / model.pace) if outward > width else 0.0
        model.widths[end] += rate * (widening - (width - NARROWEST) / 2)


@inlined
def _learn_level(model: Any) -> None:
    """The recursion of a least-squares line (Morrison 1969), whose memory stops growing at three days."""
    count = model.fitted = min(model.fitted + 1, max(0.75 * model.memory, 8))
    miss = model.value - model.level
    if count > YOUNG:
        miss = _trust(model) * clipped(miss, 3 * model.scales[FAR] + abs(model.expected - model.level))
    share = 1 / (count * (count + 1))
    model.level += (4 * count - 2) * share * miss
    model.slope += 6 * share * miss if count > 1 else 0.0


@inlined
def _move(model: Any, history: Singles, ring: Singles, center: float, samples: float) -> None:
    """Take a new centre as normal, and forget the samples that led there."""
    slots = math.ceil(samples * model.calendar.stride)
    forget(model.calendar, history, slots)
    forget_periods(model.routine, ring, slots * model.routine.periods // model.calendar.slots + 1)
    restart(model.forecast, model.expected, model.expected)
    model.former, model.center = model.center, center
    model.away = model.back = model.held = model.height = model.latest = model.adapted = 0
    for index in range(AVERAGES):
        model.averages[index] = 0


@inlined
def _trend_broke(model: Any) -> bool:
    """Whether a stream that followed a clear trend has fallen back, as a sawtooth does."""
    rise = abs(model.slope) * model.fitted
    calendar = model.calendar
    matters = calendar.weights[LEVEL] > 0.3 or calendar.recorded < 7 * calendar.slots
    is_clear = matters and rise > max(10 * model.sizes[NEAR], abs(model.latest) / 10)
    return is_clear and model.slope * model.latest < 0


@inlined
def _loosen(model: Any) -> None:
    """The stream is less steady than it seemed."""
    model.sizes[FAR] = max(model.sizes[FAR], abs(model.latest) / 2)
    model.former, model.away, model.slope = model.center, 0, 0
    for index in range(FIRST_FAR, AVERAGES):
        model.average_sizes[index] = max(model.average_sizes[index], 1)


@inlined
def _watch_departure(model: Any, history: Singles, ring: Singles, warming: bool) -> None:
    """A departure that outlasts the patience is the new normal; its end, the old one again."""
    furthest = 0.0
    for index in range(FIRST_FAR + 1, AVERAGES):
        furthest = max(furthest, abs(model.averages[index]) / model.average_sizes[index])
    far = furthest > AWAY * max(model.unrest[1], 1) or min(abs(model.scaled[FAR]), model.held * 2) > 2 * AWAY
    frozen = model.still > 1.2 * model.longest + 20
    model.away = model.away + 1 if (far or frozen) and not warming else max(model.away * 0.9 - 1, 0)
    model.adapted += 1
    former = (model.sample - model.former) / model.unit - model.expected
    is_back = abs(former) < AWAY * model.scales[FAR] < abs(model.residuals[FAR]) / 2
    model.back = model.back + 1 if is_back else 0
    if model.back > 8:
        _move(model, history, ring, model.former, model.back)
        model.former = model.center
    elif model.away > LASTING * model.pace and _trend_broke(model):
        _loosen(model)
    elif model.away > min(model.patience, max(model.seen / 3, 1000)):
        last_move = abs(model.center - model.former) / model.unit
        if frozen:
            model.rest, model.longest = model.still / 10, 10 * model.still
        if frozen and not far:
            model.away = 0
        elif model.adapted < 3 * model.away and abs(model.latest) < 10 * last_move:
            _loosen(model)  # it has left again at once, as a ramp does
        else:
            center = (
                model.sample - model.unit * model.expected
                if frozen
                else model.center + model.unit * model.latest
            )
            _move(model, history, ring, center, model.away)


@inlined
def learn(model: Any, history: Singles, ring: Singles, warming: bool) -> None:
    """Learn from the sample that was observed. In a warm-up, nothing is a departure."""
    model.seen += 1
    model.calendar.total += model.value
    model.calendar.count += 1
    resting = model.still > LASTING  # which says nothing of the noise to come
    residuals = model.sizes if resting else model.residuals
    note(model.routine, model.value, abs(residuals[NEAR]), abs(residuals[FAR]))
    usual_miss = model.scales[NEAR] * max(model.unrest[1], 1) if model.seen > YOUNG else model.span
    rate = max(0.005, 1 / (model.seen / 4 + 16))
    correct(model.forecast, model.value, model.expected, model.residuals[NEAR], usual_miss, rate)
    _follow_height(model)
    if not resting or abs(model.scaled[FAR]) > 1:
        _learn_sizes(model)
    _watch_departure(model, history, ring, warming)
    if model.adapted and not model.back:  # or the sample is measured from the wrong centre
        _learn_level(model)
