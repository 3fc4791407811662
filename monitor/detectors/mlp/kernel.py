"""The `mlp` detector: how far each value lies from what a small network predicts from the ones before."""

import math
from typing import Any

import numpy as np

from monitor.alerts.notes import ADAPTED, ECHO, EXPECTED, LOWER, UPPER
from monitor.alerts.policy import HOLD, RELEASE
from monitor.detectors.channels_kernel import each_channel
from monitor.detectors.mlp.steps import HIGHEST as HIGHEST_VALUE
from monitor.detectors.mlp.steps import LOWEST, MOVED, OFFSET, QUIET, follow, stirred
from monitor.detectors.mlp.steps import SIZE as STEP_SIZE
from monitor.detectors.welford import HIGHEST, directed
from monitor.jit.arrays import Floats, Ints, Notes, Singles
from monitor.jit.compiler import kernel
from monitor.jit.dense import singles, tile
from monitor.jit.memory import scratch
from monitor.jit.simd import TILE, TOGETHER, dot, load, relu

WINDOW = 20
HIDDEN = TILE

# LEVEL is the residual that scores 1, and RANGE that of the warm-up's values, both in UNITs. GAP counts
# the values in a row that were guessed, DOUBT the samples until a long gap has left the window.
# A sparse channel has a value every STRIDE rows, and SINCE counts the rows after its last one.
CENTER, UNIT, BIAS, LEVEL, RANGE, SIGN, GAP, DOUBT, STRIDE, SINCE, STEP = range(11)
SINGLES = STEP + STEP_SIZE
# Then, in single precision: the hidden layer, the output weights, the newest window, and the CLEAN one.
# That has predictions in place of a fault's values, and gives the band while the newest holds a loud sample.
OUTPUT = HIDDEN * (WINDOW + 1)
RECENT = OUTPUT + HIDDEN
CLEAN = RECENT + WINDOW
SIZE = SINGLES + (CLEAN + WINDOW) // 2

LONG_GAP = 3  # after so many guesses in a row, the window has lost the signal's phase
LIMIT = 1e6  # on inputs, so that single precision cannot overflow
BLOCK = 240
_LINE, _AHEAD = WINDOW + BLOCK + TOGETHER, BLOCK + TOGETHER


@kernel(_nrt=False)
def _predict(network: Singles, line: Singles, first: int, stop: int, predictions: Singles) -> None:
    """Predict from each window of `line` that starts at `first` to `stop`, a few at a time."""
    for row in range(first, stop, TOGETHER):
        hidden, output = tile(network, 0, line, row, WINDOW), load(network, OUTPUT)
        for later in range(TOGETHER):
            predictions[np.uint64(row + later)] = dot(relu(hidden[later]), output)


@kernel(inline="always")
def _band(state: Floats, expected: float, reach: float, bands: Floats, row: int) -> None:
    expected = state[CENTER] + (expected + state[STEP + OFFSET]) * state[UNIT]
    reach *= state[UNIT]
    bands[row, EXPECTED], bands[row, LOWER], bands[row, UPPER] = expected, expected - reach, expected + reach


@kernel(_nrt=False)
def _expect(state: Floats, value: float, reach: float) -> float:
    """The prediction from the clean window, which takes that in place of a value beyond its `reach`."""
    network = singles(state, SINGLES)
    expected = state[BIAS] + dot(relu(tile(network, 0, network, CLEAN, WINDOW)[0]), load(network, OUTPUT))
    for position in range(CLEAN, CLEAN + WINDOW - 1):
        network[position] = network[position + 1]
    bounded = min(max(expected, state[STEP + LOWEST]), state[STEP + HIGHEST_VALUE])
    network[CLEAN + WINDOW - 1] = value if abs(value - expected) <= reach else bounded
    return expected


@kernel(_nrt=False)
def _block(state: Floats, values: Floats, scores: Floats, bands: Floats, notes: Notes) -> int:
    """Score values until they end or their offset changes, and return how many that was."""
    network, step, offset = singles(state, SINGLES), state[STEP:], state[STEP + OFFSET]
    center, gain, bias, sign = state[CENTER], 1 / state[UNIT], state[BIAS], state[SIGN]
    level, strict, lenient = state[LEVEL], 1 / state[LEVEL], 1 / max(state[LEVEL], state[RANGE])
    line = scratch(_LINE, np.float32, _LINE)
    predictions = scratch(_AHEAD, np.float32, _AHEAD)
    rows = len(values)
    for position in range(WINDOW):
        line[position] = network[RECENT + position]
    for row in range(rows):
        line[WINDOW + row] = min(LIMIT, max(-LIMIT, (values[row] - center) * gain - offset))
    for later in range(TOGETHER):
        line[WINDOW + rows + later] = 0
    _predict(network, line, np.int64(0), rows, predictions)
    gap, doubt, stale = int(state[GAP]), int(state[DOUBT]), 0
    eventful = sign != 0 or doubt > 0 or stirred(step, 0.0)
    for row in range(rows):  # most blocks need no more than this loop, which vectorises
        scores[row] = abs((values[row] - center) * gain - offset - (bias + predictions[row])) * strict
        eventful |= not scores[row] < RELEASE
    for row in range(0 if eventful else len(bands)):
        _band(state, bias + predictions[row], level, bands, row)
    gap = gap if eventful else 0
    for row in range(rows if eventful else 0):
        if row < stale:  # a guess has changed this window
            _predict(network, line, row, row + 1, predictions)
        predicted = bias + predictions[row]
        value = (values[row] - center) * gain - offset
        residual, reach = value - predicted, max(level, state[RANGE]) if doubt else level
        missing = not math.isfinite(values[row])
        # A jump the ignored way is guessed too, or its echo in the next predictions would alert.
        if missing or residual * sign < -level:
            scores[row] = math.nan if missing else 0.0
            line[WINDOW + row] = min(max(predicted, -state[RANGE]), state[RANGE])
            gap, stale = gap + 1, row + 1 + WINDOW
            doubt = WINDOW if gap >= LONG_GAP else doubt
        else:
            scores[row] = min(directed(residual, sign) * (lenient if doubt else strict), HIGHEST)
            gap, doubt = 0, max(doubt - 1, 0)
        expected, tainted = predicted, step[QUIET] > HOLD - WINDOW
        if tainted or scores[row] >= RELEASE:
            for position in range(0 if tainted else WINDOW):
                network[CLEAN + position] = line[row + position]
            expected = _expect(state, value, reach)
            if len(notes):
                notes[row, ECHO] = tainted and abs(value - expected) <= reach
        if len(bands) and not missing:
            _band(state, expected, reach, bands, row)
        if stirred(step, scores[row]) and not missing:
            if len(notes):
                notes[row, ADAPTED] = step[MOVED]
            if follow(step, min(LIMIT, max(-LIMIT, (values[row] - center) * gain)), scores[row]):
                rows = row + 1
                break
    for position in range(WINDOW):
        network[RECENT + position] = line[rows + position]
    state[GAP], state[DOUBT] = gap, doubt
    return rows


@kernel(inline="always")
def due(since: Any, stride: int) -> Any:
    """Whether a sparse channel's network takes a row: it has a value, or one is half a stride overdue."""
    return (since == 0) | ((since > stride) & (since % stride == stride // 2))


@kernel(_nrt=False)
def update(state: Floats, values: Floats, _times: Ints, scores: Floats, bands: Floats, notes: Notes) -> None:
    """Score one channel's values."""
    first, stride = 0, int(state[STRIDE])
    while first < len(values):
        if stride > 1:
            state[SINCE] = 0 if math.isfinite(values[first]) else state[SINCE] + 1
            if not due(int(state[SINCE]), stride):
                scores[first] = math.nan
                first += 1
                continue
        rows = slice(first, first + (1 if stride > 1 else BLOCK))
        first += _block(state, values[rows], scores[rows], bands[rows], notes[rows])


update_streams = each_channel(update)
