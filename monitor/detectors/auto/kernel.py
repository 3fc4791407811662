"""`auto` on one channel: an expectation, features, a score from the network, and an explanation.

The members of a waveform take a block of samples each in turn, so that a member's memory stays in the cache.
"""

import math
from typing import Any

import numpy as np

from monitor.alerts.notes import BAND
from monitor.detectors.auto.baseline import compare
from monitor.detectors.auto.bounds import ROUTINE, bounded
from monitor.detectors.auto.expectation import FAR, MATERIAL, NEAR, expect, learn, observe, write_band
from monitor.detectors.auto.explain import STIRRING, explain
from monitor.detectors.auto.features import FEATURES, describe
from monitor.detectors.auto.forecast import predict
from monitor.detectors.auto.layout import metric_parts, waveform_parts
from monitor.detectors.auto.members import measure
from monitor.detectors.auto.network import judge
from monitor.detectors.auto.routine import HIGH, LOW
from monitor.detectors.auto.signals import SIGNALS, derive
from monitor.detectors.auto.waveform import MEMBERS, WAVEFORM_FEATURES, summarise
from monitor.jit.arrays import Floats, Ints, Notes, Singles
from monitor.jit.compiler import kernel
from monitor.jit.memory import scratch

BLOCK = 128
INPUTS = FEATURES + WAVEFORM_FEATURES
FORECAST_WIDTH = 10.0  # usual misses
NO_WEIGHTS, NO_FEATURES = np.frombuffer(b"", np.float32), np.empty((0, 0), np.float32)
_SIGNALS, _READINGS = SIGNALS * BLOCK, MEMBERS * BLOCK


@kernel(_nrt=False)
def read(part: Floats, values: Floats, readings: Floats) -> None:
    """Write each member's reading of each value to `readings[member, row]`."""
    waveform, members, _, memory = waveform_parts(part)
    signals = scratch(_SIGNALS, np.float64, (SIGNALS, BLOCK))
    for first in range(0, len(values), BLOCK):
        stop = min(first + BLOCK, len(values))
        derive(waveform.source, values[first:stop], signals)
        for index in range(MEMBERS):
            member = members[index]
            measure(
                member,
                memory[member.start : member.stop],
                signals[member.signal],
                readings[index, first:stop],
            )


@kernel(_nrt=False)
def _surprise(part: Floats, values: Floats, surprises: Floats) -> None:
    baselines = waveform_parts(part)[2]
    read(part, values, surprises)
    for index in range(MEMBERS):
        compare(baselines[index], surprises[index, : len(values)])


@kernel(_nrt=False)
def _wake(model: Any, sample: float) -> bool:
    """Whether the stream has ever moved. A constant gets its unit from its first change."""
    if not model.unit:
        if sample == model.center or not math.isfinite(sample):
            model.rest += 1
            model.longest += 1
            return False
        model.unit = min(abs(model.center or sample), 1e300)
    return True


@kernel(_nrt=False)
def _band(model: Any, by_forecast: bool, bands: Floats, row: int) -> None:
    """Between events, a waveform's forecast is closer than its calendar, but it would follow a fault."""
    expected, scale = model.expected, model.scales[FAR]
    above, below = np.float64(model.widths[HIGH] * scale), np.float64(model.widths[LOW] * scale)
    if by_forecast and 2 * FORECAST_WIDTH * model.scales[NEAR] < (above + below) / 3:
        expected = predict(model.forecast, expected)
        above = below = FORECAST_WIDTH * model.scales[NEAR] * max(model.unrest[0], 1)
    write_band(model, expected, above, below, bands, row)


@kernel(_nrt=False)
def trace(
    state: Floats,
    weights: Singles,
    values: Floats,
    times: Ints,
    scores: Floats,
    bands: Floats,
    notes: Notes,
    features: Singles,
) -> None:
    """Score the values with these weights. `features[row]` gets the network's inputs, if it has rows.

    Without `weights` nothing is scored, and without `scores` the values are a warm-up.
    """
    header, history, ring, part = metric_parts(state)
    model, inputs = header.model, scratch(INPUTS, np.float32, INPUTS if len(part) else FEATURES)
    surprises = scratch(_READINGS, np.float64, (MEMBERS, BLOCK))
    for row in range(len(values)):
        if len(part) and row % BLOCK == 0:
            _surprise(part, values[row : row + BLOCK], surprises)
        sample = values[row]
        if len(scores):
            scores[row] = 0.0 if math.isfinite(sample) else math.nan
        if not _wake(model, sample):
            for end in range(BAND if len(bands) and math.isfinite(sample) else 0):
                bands[row, end] = sample + (0.0, -0.4, 0.4)[end] * MATERIAL * abs(sample)
            continue
        expect(model, history, ring, times, row)
        if not math.isfinite(sample):
            continue
        if len(bands):
            _band(model, len(part) > 0 and not header.event.left, bands, row)
        observe(model, sample)
        describe(model, header.peaks, inputs)
        if len(part):
            summarise(waveform_parts(part)[0].surprises, surprises, row % BLOCK, inputs[FEATURES:])
        for index in range(len(inputs) if len(features) else 0):
            features[row, index] = inputs[index]
        if len(weights):
            score = judge(weights, inputs, abs(model.scaled[FAR]) if header.peaks.earlier < ROUTINE else 0.0)
            score = bounded(header.bounds, model, header.peaks, header.event, score)
            explain(header.event, model, score, len(part) > 0, notes, row)
            scores[row] = 0.0 if score >= STIRRING and header.sign * header.event.sign < 0 else score
        learn(model, history, ring, len(scores) == 0)
