"""A stream that has never moved needs only a few numbers, from which its whole state follows once it does."""

import math

import numpy as np

from monitor.alerts.notes import EXPECTED, LOWER, UPPER
from monitor.detectors.auto.expectation import MATERIAL
from monitor.detectors.driver import OUTGROWN
from monitor.detectors.times import NO_TIMES
from monitor.jit.arrays import Floats, Ints
from monitor.jit.compiler import kernel
from monitor.jit.memory import view

CONSTANT = np.dtype(
    [
        ("value", "f8"),
        ("since", "i8"),  # samples after the warm-up
        ("moved", "i8"),
        ("length", "i8"),  # of the warm-up,
        ("last_time", "i8"),  # the time of its last sample,
        ("step", "i8"),  # and the usual nanoseconds between its samples, or 0
    ]
)
SIZE = CONSTANT.itemsize // 8
MARGIN = 0.4 * MATERIAL  # of the value, for its band


def of_warmup(values: Floats, times: Ints) -> Floats | None:
    """The small state, if the warm-up has only one value."""
    known = values[np.isfinite(values)]
    if known.min() != known.max():
        return None
    last, step = (times[-1], np.median(np.diff(times))) if len(times) else (0, 0)
    if len(times) and step < 1:  # they repeat or go back, which only the whole state makes sense of
        return None
    return np.array([(known[0], 0, 0, len(values), last, step)], CONSTANT).view(np.float64)


def history(state: Floats) -> tuple[Floats, Ints, int]:
    """The warm-up that a small state stands for, its times, and how many more samples it has had."""
    value, since, _, length, last, step = state.view(CONSTANT).item()
    return np.full(length, value), last - step * np.arange(length)[::-1] if step else NO_TIMES, since


@kernel(_nrt=False)
def update(state: Floats, values: Floats, scores: Floats, bands: Floats) -> None:
    constant = view(state, 0, CONSTANT, 1)[0]
    for row in range(len(values)):
        value, known = values[row], math.isfinite(values[row])
        constant.moved |= known and value != constant.value
        constant.since += not constant.moved
        scores[row] = OUTGROWN if constant.moved else 0.0 if known else math.nan
        if len(bands) and scores[row] == 0:
            margin = MARGIN * abs(value)
            bands[row, EXPECTED], bands[row, LOWER], bands[row, UPPER] = value, value - margin, value + margin
