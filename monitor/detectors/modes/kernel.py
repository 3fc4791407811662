"""Judges a machine's channels by its load, and hides those that it judges from the rest of `auto`."""

import math
from typing import Any

import numpy as np

from monitor.alerts.notes import BLAMED, DRIFT, EXPECTED, KIND, LEVEL_SHIFT, LOWER, RELATION, STUCK, UPPER
from monitor.detectors.channels_kernel import rank
from monitor.detectors.driver import unpack
from monitor.detectors.modes.layout import BINS, FEATURES, ROWS, SPACING, parts
from monitor.detectors.modes.load import GAP, bin_of, describe, share
from monitor.detectors.welford import directed
from monitor.jit.arrays import Floats, Ints, Notes, Records
from monitor.jit.compiler import kernel
from monitor.jit.memory import scratch

EARLY_FITS = (144, 288, 576)  # rows: after one, two and four days, so that the first week is watched too,
LENIENCE = 2.0  # though with bands this many times as wide
MOVING = 0.03  # of the load's range: further from its recent average, it is starting or stopping
NEAR = 0.1  # of that range: further from every mode, it is in a new one
OUTGROWN = 6 * 3600.0  # seconds outside the range, after which a load without modes takes a new reference
RUNNING = 0.25  # of that range: wear shows above this, and is remembered below

RATE, MOST = 0.3, 4.0  # of the recent departure, and the most reaches that one sample adds to it
WEARING, MENDING, WANDERING = 8 * 3600.0, 900.0, 12 * 3600.0  # seconds that averages take
WORN = 0.6  # reaches: the lasting departure that alerts, if the channel does not wander
DOUBLINGS = 3.0  # of that departure, until it pages
ABRUPT = 2.0  # reaches: a departure that wear seldom makes at once
STILL_TIME, STILL_SAMPLES = 1800.0, 20.0  # without a change, a restless channel is stuck


@kernel(inline="always")
def _band(bands: Floats, row: int, channel: int, expected: float, reach: float) -> None:
    if len(bands):
        band = bands[row, channel]
        band[EXPECTED], band[LOWER], band[UPPER] = expected, expected - reach, expected + reach


@kernel(inline="always")
def _nearest_mode(machine: Any) -> float:
    nearest = math.inf
    for place in range(BINS):
        if machine.visited[place] and abs((place + 0.5) / BINS - machine.level) < abs(
            nearest - machine.level
        ):
            nearest = (place + 0.5) / BINS
    return nearest


@kernel(inline="always")
def _follow(sensor: Any, departure: float, seconds: float, wears: bool) -> None:
    """Take a departure, in reaches, into a channel's averages."""
    most = MOST + 2 * abs(sensor.lasting)
    sensor.recent += RATE * (min(max(departure, -most), most) - sensor.recent)
    if abs(sensor.recent) >= ABRUPT and abs(sensor.lasting) < WORN / 2:
        sensor.abrupt = max(sensor.abrupt, abs(departure))
    elif max(abs(sensor.recent), abs(sensor.lasting)) < WORN / 2 or abs(sensor.lasting) > 1.5 * sensor.abrupt:
        sensor.abrupt = 0.0
    if wears:
        mended = abs(sensor.lasting) > WORN / 2 and abs(sensor.recent) < abs(sensor.lasting) / 4
        pull = sensor.recent - sensor.lasting
        sensor.lasting += (
            share(seconds, MENDING) * pull if mended else share(seconds, WEARING) * min(max(pull, -1.0), 1.0)
        )


@kernel(inline="always")
def _score(sensor: Any, sign: float) -> tuple[float, int]:
    """A channel's score and its kind. Wear raises it slowly, and excuses a departure of its own size."""
    excused = 1.5 * abs(sensor.lasting) if sensor.recent * sensor.lasting > 0 else 0.0
    recent = directed(sensor.recent, sign)
    sudden = max(recent - excused, min(recent, 1.0)) ** 2
    worn = directed(sensor.lasting, sign) / (WORN + (1 - WORN) * sensor.wander)
    worn = 1 + math.log2(worn) / DOUBLINGS if worn > 1 else worn**2
    stuck = min(sensor.still_for / STILL_TIME, sensor.repeats / STILL_SAMPLES, 3.0)
    if stuck > max(sudden, worn):
        return stuck, STUCK
    return max(sudden, worn), DRIFT if worn >= 1 and not sensor.abrupt else RELATION


@kernel(_nrt=False)
def _judge(
    machine: Any, sensors: Records, seconds: float, values: Floats, bands: Floats, notes: Notes, row: int
) -> float:
    """Score a row, and put NaN in place of the values that are judged."""
    features, worst, load = (
        scratch(FEATURES, np.float64, FEATURES),
        scratch(BLAMED, np.float64, (1, BLAMED)),
        machine.load,
    )
    has_load, learning = math.isfinite(values[row, load]), machine.rows < ROWS
    if not has_load and machine.seen_at - machine.load_at > GAP:
        return math.nan
    describe(machine, machine.seen_at if has_load else machine.load_at, sensors[load].value, features)
    mode, place = _nearest_mode(machine), bin_of(machine.level)
    strange = abs(machine.level - mode) / (NEAR + 0.5 / BINS)
    steady = has_load and abs(machine.level - machine.settled) < MOVING
    if strange > 1 and not (machine.has_modes or learning):
        machine.beyond += min(seconds, GAP)
        machine.rows = ROWS if machine.beyond < OUTGROWN else 0
    for position in range(BLAMED):
        worst[0, position] = 0.0
    highest, astray, prompt = math.nan, 0, 0
    for channel in range(len(sensors)):
        sensor, value = sensors[channel], values[row, channel]
        if not (math.isfinite(value) and (sensor.driven or (channel == load and machine.has_modes))):
            continue
        if channel == load:
            _band(bands, row, load, machine.low + mode * machine.span, (NEAR + 0.5 / BINS) * machine.span)
            new = steady and strange > 1 and not learning
            _follow(sensor, math.copysign(2.0, machine.level - mode) if new else 0.0, 0.0, False)
        else:
            expected = sensor.offset
            for feature in range(FEATURES):
                expected += sensor.weights[feature] * features[feature]
            reach = sensor.reach[place] * (LENIENCE if learning else 1.0) + machine.doubt * sensor.lagging
            if strange <= 1:
                _band(bands, row, channel, expected, reach)
            if steady:
                departure = (value - expected) / reach if strange <= 1 else 0.0
                wears = strange <= 1 and machine.level > RUNNING and not learning
                _follow(sensor, departure, min(seconds, GAP), wears)
                # The weather shows at rest too, and wear does not.
                if sensor.wander > 0.5 and abs(sensor.recent) < 1 and not (wears and machine.has_modes):
                    sensor.offset += share(min(seconds, GAP), WANDERING) * sensor.recent * reach
        if not sensor.restless[place]:
            sensor.still_for = sensor.repeats = 0.0
        score, kind = _score(sensor, machine.sign)
        if channel != load and sensor.lagging < sensor.reach[place]:
            prompt, astray = prompt + 1, astray + (score >= 1)
        if not score <= highest:
            highest = score
            if len(notes):
                notes[row, KIND] = LEVEL_SHIFT if channel == load and kind != STUCK else kind
        if len(notes):
            rank(worst, notes[row:], 0, channel, score)
        values[row, channel] = math.nan
    if astray > max(1, 0.75 * prompt):  # then it is the load's own sensor that is off
        machine.doubt = max(machine.doubt, 0.5)
        if len(notes):
            rank(worst, notes[row:], 0, load, math.inf)
    return highest


@kernel(_nrt=False)
def watch(jobs: Ints, values: Floats, times: Ints, scores: Floats, bands: Floats, notes: Notes) -> int:
    """Score the jobs, moving their starts on, until one needs a fit. Returns that one, or -1."""
    channels = values.shape[1]
    for job in range(len(jobs)):
        state, start, stop = unpack(jobs, job)
        for row in range(start, stop if state[-1] > 1 and len(times) else 0):
            header, sensors, reference = parts(state, channels)
            machine, time = header[0], times[row] / 1e9
            seconds = max(time - machine.seen_at, 0.0)
            machine.seen_at, machine.waited, jobs[job, 2] = time, machine.waited + seconds, row + 1
            _remember(sensors, values, row, min(seconds, GAP), reference[: machine.rows])
            if machine.load >= 0:
                scores[row] = _judge(machine, sensors, seconds, values, bands, notes, row)
            if machine.rows < ROWS and machine.waited >= 0.95 * SPACING:
                for channel in range(channels):
                    reference[machine.rows, channel] = sensors[channel].value
                reference[machine.rows, channels] = time
                machine.rows, machine.waited = machine.rows + 1, 0.0
                if machine.rows == ROWS or (machine.weeks == 0 and machine.rows in EARLY_FITS):
                    return job
    return -1


@kernel(inline="always")
def _remember(sensors: Records, values: Floats, row: int, seconds: float, reference: Floats) -> None:
    for channel in range(len(sensors)):
        sensor, value = sensors[channel], values[row, channel]
        if math.isfinite(value):
            for earlier in range(len(reference) if math.isnan(sensor.value) else 0):
                reference[earlier, channel] = value
            same = value == sensor.value
            sensor.value, sensor.still_for, sensor.repeats = (
                value,
                same * (sensor.still_for + seconds),
                same * (sensor.repeats + 1),
            )


@kernel
def without_machines(jobs: Ints) -> Ints:
    """The jobs for the rest of each state."""
    shorter = jobs.copy()
    for job in range(len(jobs)):
        shorter[job, 1] -= int(unpack(jobs, job)[0][-1])
    return shorter


@kernel(_nrt=False)
def merge(
    rest: Floats,
    own: Floats,
    own_bands: Floats,
    own_notes: Notes,
    scores: Floats,
    bands: Floats,
    notes: Notes,
) -> None:
    """Give each row the higher of two scores with its notes, and the hidden channels their bands."""
    for row in range(len(own)):
        if math.isnan(own[row]):
            continue
        if not scores[row] >= own[row]:
            scores[row] = own[row]
            for note in range(notes.shape[1] if len(notes) else 0):
                notes[row, note] = own_notes[row, note]
        for channel in range(rest.shape[1] if len(bands) else 0):
            for part in range(bands.shape[2] if math.isnan(rest[row, channel]) else 0):
                bands[row, channel, part] = own_bands[row, channel, part]
