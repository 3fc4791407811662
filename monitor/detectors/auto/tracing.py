"""All that `auto` says about a chunk of one channel, with the scores spread back to their cause."""

import numpy as np

from monitor.alerts.notes import BAND, WIDTH
from monitor.detectors.auto.kernel import NO_FEATURES, trace
from monitor.detectors.auto.layout import has_members
from monitor.detectors.auto.weights import Weights
from monitor.detectors.base import Trace, spread_back
from monitor.jit.arrays import Floats, Ints

WINDOW = 32  # samples


def traced(state: Floats, weights: Weights, values: Floats, times: Ints) -> Trace:
    """Score the values, and advance the channel's state."""
    scores, notes = np.empty(len(values)), np.zeros((len(values), WIDTH), np.int16)
    bands = np.full((len(values), BAND), np.nan)
    trace(state, weights[has_members(state)], values, times, scores, bands, notes, NO_FEATURES)
    if has_members(state):  # their windows notice an anomaly late
        located = spread_back(scores, 2 * WINDOW)
    else:
        located = (scores + spread_back(scores, WINDOW) + spread_back(scores[::-1], WINDOW)[::-1]) / 3
    return Trace(scores, located, bands[:, None], notes)
