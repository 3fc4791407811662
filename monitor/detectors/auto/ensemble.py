"""Who the members of `auto` are, and how they learn a warm-up."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.detectors.auto.baseline import BLOCKS, HORIZON, LONGEST_BLOCK, compare
from monitor.detectors.auto.kernel import read
from monitor.detectors.auto.layout import TABLES, tables
from monitor.detectors.auto.members import (
    CONTEXT,
    COURSE,
    FORM,
    PARTS,
    QUIET,
    RESOLUTION,
    RHYTHM,
    ROUGHNESS,
    SHAPE,
    SIZE,
    STILL,
    memory_size,
)
from monitor.detectors.auto.signals import ERROR, EXCESS, LEVEL, MISS, ORDER, SLOPE, VALUE
from monitor.detectors.auto.waveform import LINGER
from monitor.detectors.warmup import filled
from monitor.jit.arrays import Floats, Records

# With a give below 1, a lone event in the warm-up does not blunt a baseline.
GIVE, YOUTH, CAUTION = 0.4, 0.1, 1.5
PRELOAD = 4096  # samples at the end of the warm-up that its start is compared with
FORECAST_ROWS = 20_000  # samples that the forecast is fitted on


class Member(NamedTuple):
    """What a member measures of which signal, over a window that it follows in a few steps."""

    measure: int
    signal: int
    window: int  # samples
    steps: int  # the most that the window is averaged down to
    share: float = 0.0  # of the `history` setting

    @property
    def span(self) -> int:
        return min(self.window, self.steps)

    @property
    def stride(self) -> int:
        return self.window // self.span

    def memory(self, history: int) -> int:
        return memory_size(self.measure, self.span, int(self.share * history))


MEMBERS = (
    Member(SIZE, MISS, 1, 1),
    Member(SIZE, EXCESS, 1, 1),
    *(Member(SIZE, LEVEL, window, PARTS) for window in (16, 128)),
    *(Member(SIZE, ERROR, window, PARTS) for window in (4, 16, 64)),
    *(Member(QUIET, SLOPE, window, PARTS) for window in (64, 256)),
    *(Member(QUIET, ERROR, window, PARTS) for window in (16, 64)),
    *(Member(SHAPE, VALUE, window, 32, share=1.0) for window in (4, 8, 16, 32, 64)),
    *(Member(SHAPE, VALUE, window, 32, share=0.5) for window in (128, 512)),
    *(Member(measure, VALUE, 256, 32, share=0.75) for measure in (SHAPE, COURSE)),
    *(Member(FORM, VALUE, window, 32, share=1.0) for window in (16, 32, 64, 128, 256)),
    *(Member(ROUGHNESS, ERROR, window, steps, share=0.5) for window, steps in ((8, 8), (32, 8), (128, 16))),
    *(Member(RHYTHM, VALUE, window, 32, share=0.75) for window in (32, 192)),
)


def state_size(history: int) -> int:
    """The elements of the waveform's part of a state."""
    return TABLES + (sum(member.memory(history) for member in MEMBERS) + 1) // 2


def _forecast(changes: Floats) -> tuple[Floats, Floats]:
    """Least-squares weights that predict a change from those before it, newest first, and their errors."""
    order = min(ORDER, max(len(changes) // 16, 2))
    rows = np.ascontiguousarray(sliding_window_view(changes, order + 1)[-FORECAST_ROWS:, ::-1])
    moments = np.einsum("ij,ik->jk", rows, rows)  # not BLAS, whose threads would change the rounding
    ridge = 1e-6 * moments[0, 0] + 1e-9
    weights = np.linalg.solve(moments[1:, 1:] + ridge * np.eye(order), moments[1:, 0])
    return np.pad(weights, (0, ORDER - order)), rows[:, 0] - np.einsum("ij,j", rows[:, 1:], weights)


def _lay_out(members: Records, history: int) -> None:
    for field in ("measure", "signal", "window", "span", "stride"):
        members[field] = [getattr(member, field) for member in MEMBERS]
    members["history"] = [member.share * history for member in MEMBERS]
    members["stop"] = np.cumsum([member.memory(history) for member in MEMBERS])
    members["start"][1:] = members["stop"][:-1]
    members["reading"], members["power"] = np.nan, 1.0


def _suit(source: Records, members: Records, values: Floats) -> None:
    """Set the forecast, the starting point and each member's noise floor for these values."""
    changes = np.diff(values)
    source["weights"], errors = _forecast(changes)
    source["unit"], source["low"], source["high"] = 1.0, values.min(), values.max()
    source["last"] = source["level"] = members["mean"] = values[0]
    size, slope, error = (np.abs(signal).mean() + RESOLUTION for signal in (values, changes, errors))
    signal = members["signal"]
    members["typical"] = np.select(  # averaging n samples divides noise by the root of n
        [signal == EXCESS, signal == LEVEL, signal == SLOPE, signal == VALUE],
        [size, 4 * size / np.sqrt(members["window"]), slope, error / np.sqrt(members["stride"])],
        error,
    )
    # Where a value rests between its changes, as a valve's does, a window with none counts as half of one.
    rest, quiet = np.sum(changes == 0) / (np.count_nonzero(changes) or np.inf), members["measure"] == QUIET
    members["typical"][quiet] *= np.maximum(rest / 2 / members["window"][quiet] / STILL, 1)


def _read_warmup(part: Floats, values: Floats) -> Floats:
    """The members' last readings of the warm-up.

    Its end goes into their memory first, so that each window is also measured against those after it. Its
    own copy lies just out of reach.
    """
    members, blank, preload = tables(part)[1], part[:TABLES].copy(), values[-PRELOAD:]
    readings = np.empty((len(MEMBERS), min(len(values), HORIZON)))
    members["first"] = len(values)
    read(part, preload, readings)
    steps = members["steps"].copy()
    part[:TABLES] = blank
    members["steps"] = members["first"] = steps
    members["reach"] = np.where(members["measure"] == RHYTHM, 0, steps)  # the seam would break a rhythm
    for stop in reversed(range(len(values), 0, -HORIZON)):
        read(part, values[max(stop - HORIZON, 0) : stop], readings)
    return readings


def _calibrate(part: Floats, readings: Floats) -> None:
    """Learn the baselines and the records from the warm-up's readings, which become surprises."""
    waveform, members, baselines = tables(part)
    window, context = members["window"], (members["measure"] == RHYTHM) * members["stride"] * CONTEXT
    filling = window + 8 + context * 5 // 4
    baselines["window"], baselines["skip"], baselines["needed"] = window, filling, np.iinfo(np.int64).max
    baselines["block"] = np.clip(np.maximum(readings.shape[1], 2 * window) // BLOCKS, 1, LONGEST_BLOCK)
    baselines["give"], baselines["youth"], baselines["caution"] = GIVE, YOUTH, CAUTION
    for baseline, own in zip(baselines, readings, strict=True):
        compare(baseline, own.copy())
    baselines["needed"], baselines["give"] = np.maximum(2 * window, 32) + context, 1.0

    state, squares = waveform["surprises"], np.zeros(readings.shape[1])
    fading = np.arange(readings.shape[1]) * np.log(LINGER)
    for member in np.flatnonzero(baselines["learned"] >= baselines["needed"]).tolist():
        surprises = np.fmax(
            (readings[member] - baselines["usual"][member]) / baselines["spread"][member], 1e-9
        )
        surprises[: filling[member]] = 1e-9
        state["records"][0, member] = surprises.max()
        squares += np.exp(2 * (np.maximum.accumulate(np.log(surprises) - fading) + fading))
    state["records"][0, -1], state["samples"] = np.sqrt(squares.max() / len(MEMBERS)), readings.shape[1]


def study(values: Floats, center: float, unit: float, period: float, history: int) -> Floats:
    """The waveform's part of a state, after a warm-up that is given as `(samples - center) / unit`."""
    part = np.zeros(state_size(history))
    waveform, members, _ = tables(part)
    _lay_out(members, history)
    _suit(waveform["source"], members, filled(values))
    _calibrate(part, _read_warmup(part, values))
    waveform["source"]["center"], waveform["source"]["unit"] = center, unit
    waveform["surprises"]["period"] = period
    return part
