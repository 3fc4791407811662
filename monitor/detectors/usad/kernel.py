"""The `usad` detector: how badly two autoencoders rebuild the newest window of all channels."""

import math

import numpy as np

from monitor.alerts.notes import BAND, BLAMED, ECHO
from monitor.detectors.channels_kernel import rank
from monitor.detectors.driver import each_stream
from monitor.detectors.welford import SIZE, directed, welford
from monitor.jit.arrays import Floats, Ints, Notes, Singles
from monitor.jit.compiler import kernel
from monitor.jit.dense import dense, rectified, singles
from monitor.jit.memory import scratch

# An error of FLOOR scores 0, and one of LEVEL 1. INPUTS is the window's length times the MODELLED channels.
ALPHA, FLOOR, LEVEL, SIGN, MODELLED, INPUTS, WIDE, NARROW, LATENT, HEADER = range(10)
# Then a row for each channel. One that varied in the warm-up has a SLOT in the window, and its LOW and GAIN
# scale it to 0..1. The others give the networks nothing to learn: their SLOT is -1, and MOMENTS watch them.
SLOT, LOW, GAIN, MOMENTS = range(4)
COLUMNS = MOMENTS + SIZE
# Then, in single precision: the window and its two reconstructions, each with SPARE room for whole tiles,
# and the weights of the encoder and of the two decoders.
SPARE = 32

MOST_UNITS = 128  # in a hidden layer
LIMIT = 1e6  # on scaled values, so that single precision cannot overflow
FAIR = 0.5  # if the newest row has less than this of its share of the error, the score is an echo
UNMODELLED = 2.0  # the highest score of a channel without a slot: a constant's deviations have no scale


@kernel(_nrt=False)
def _rebuild(state: Floats, weights: Singles, decoder: int, inputs: Singles, outputs: Singles) -> None:
    """Pass `inputs` through the encoder and one of the decoders, 0 or 1."""
    wide = scratch(MOST_UNITS, np.float32, int(state[WIDE]))
    narrow = scratch(MOST_UNITS, np.float32, int(state[NARROW]))
    latent = scratch(MOST_UNITS, np.float32, int(state[LATENT]))
    start = rectified(weights, np.int64(0), inputs, wide)
    start = rectified(weights, start, wide, narrow)
    start = rectified(weights, start, narrow, latent)
    start += decoder * (len(weights) - start) // 2
    start = rectified(weights, start, latent, narrow)
    start = rectified(weights, start, narrow, wide)
    dense(weights, start, wide, outputs)
    for position in range(len(outputs)):
        outputs[position] = np.float32(1) / (np.float32(1) + np.exp(-outputs[position]))


@kernel(_nrt=False)
def _advance(state: Floats, row: Floats, window: Singles, rebuilt: Singles) -> None:
    """Move the window on by `row`. A missing value is taken from the last reconstruction."""
    modelled = int(state[MODELLED])
    newest = len(window) - modelled
    later = window[modelled:]
    for position in range(newest):
        window[position] = later[position]
    # A jump the ignored way is cut off, or it would spoil the other values' reconstruction.
    lowest, highest = 0.0 if state[SIGN] > 0 else -LIMIT, 1.0 if state[SIGN] < 0 else LIMIT
    for channel in range(len(row)):
        entry = HEADER + COLUMNS * channel
        if state[entry + SLOT] >= 0:
            position = newest + int(state[entry + SLOT])
            scaled = min(max((row[channel] - state[entry + LOW]) * state[entry + GAIN], lowest), highest)
            window[position] = scaled if math.isfinite(row[channel]) else rebuilt[position]


@kernel(_nrt=False)
def _update(
    state: Floats, values: Floats, _times: Ints, scores: Floats, _bands: Floats, notes: Notes
) -> None:
    channels, inputs, modelled = values.shape[1], int(state[INPUTS]), int(state[MODELLED])
    memory, room = singles(state, HEADER + COLUMNS * channels), inputs + SPARE
    window, once, twice = memory[:inputs], memory[room:][:inputs], memory[2 * room :][:inputs]
    weights = memory[3 * room + inputs % 2 :]
    alpha, sign = state[ALPHA], state[SIGN]
    worst, own = scratch(BLAMED, np.float64, (1, BLAMED)), scratch(1, np.float64, 1)
    no_bands = scratch(1, np.float64, (0, BAND))
    for row in range(len(values)):
        _advance(state, values[row], window, once)
        if inputs:
            _rebuild(state, weights, np.int64(0), window, once)
            _rebuild(state, weights, np.int64(1), once, twice)
        for place in range(BLAMED):
            worst[0, place] = 0.0
        first = second = highest = 0.0
        present = False
        for channel in range(channels):
            if not math.isfinite(values[row, channel]):
                continue
            present = True
            entry = HEADER + COLUMNS * channel
            if state[entry + SLOT] < 0:
                welford(state[entry + MOMENTS :], values[row, channel : channel + 1], own, no_bands)
                highest = max(highest, min(own[0], UNMODELLED))
                blame = own[0] * state[LEVEL] ** 2 if own[0] >= 1 else 0.0
            else:
                blame = 0.0
                for position in range(int(state[entry + SLOT]), inputs, modelled):
                    blame += directed(np.float64(window[position] - once[position]), sign) ** 2
                    second += directed(np.float64(window[position] - twice[position]), sign) ** 2
                first += blame
            if len(notes) and channels > 1:
                rank(worst, notes[row:], 0, channel, blame)
        error = alpha * math.sqrt(first) + (1 - alpha) * math.sqrt(second)
        score = max((error - state[FLOOR]) / (state[LEVEL] - state[FLOOR]), highest)
        scores[row] = score if present else math.nan
        if len(notes) and score > highest:
            newest = 0.0
            for position in range(inputs - modelled, inputs):
                newest += (window[position] - once[position]) ** 2
            notes[row, ECHO] = newest * inputs < FAIR * first * modelled


update_streams = each_stream(_update)
