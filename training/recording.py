"""Runs `auto` over samples, and keeps the network's inputs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.alerts.notes import BAND
from monitor.detectors.auto.detector import HISTORY, Auto
from monitor.detectors.auto.features import FEATURES
from monitor.detectors.auto.fitting import fit
from monitor.detectors.auto.kernel import INPUTS, NO_FEATURES, NO_WEIGHTS, trace
from monitor.detectors.auto.layout import HEADER, has_members
from monitor.detectors.driver import NO_NOTES
from monitor.detectors.error_codes import without_error_codes
from monitor.jit.arrays import Floats, Ints
from training.streams import Stream

GRAIN = 25  # inputs are kept as bytes, in steps of 1 / GRAIN
BLOCK = 1024


class Recording(NamedTuple):
    """What `auto` made of some samples. A sample that the network would not see has inputs of 0."""

    inputs: NDArray[np.uint8]
    bands: Floats


def fitted(stream: Stream) -> Floats:
    """The channel's state after the stream's warm-up."""
    warmup = without_error_codes(stream.values[: stream.train, None], Auto.min_warmup)[:, 0]
    return fit(warmup, stream.times[: stream.train], 0.0, HISTORY)


def pace(state: Floats) -> tuple[float, float]:
    """A state's samples in a minute, and its patience."""
    model = state[: HEADER.itemsize // 8].view(HEADER)["model"][0]
    return float(model["pace"]), float(model["patience"])


def skip(state: Floats, values: Floats, times: Ints) -> None:
    """Advance the state over the values. No input depends on a score, so this needs no weights."""
    trace(state, NO_WEIGHTS, values, times, np.empty(len(values)), np.empty((0, BAND)), NO_NOTES, NO_FEATURES)


def record(state: Floats, values: Floats, times: Ints) -> Recording:
    """`skip`, keeping the inputs and the bands."""
    width = INPUTS if has_members(state) else FEATURES
    found = Recording(np.empty((len(values), width), np.uint8), np.full((len(values), BAND), np.nan))
    for first in range(0, len(values), BLOCK):
        block = slice(first, first + BLOCK)
        inputs = np.zeros((len(values[block]), width), np.float32)
        scores = np.empty(len(inputs))
        trace(state, NO_WEIGHTS, values[block], times[block], scores, found.bands[block], NO_NOTES, inputs)
        inputs *= GRAIN
        inputs += 0.5
        found.inputs[block] = inputs
    return found
