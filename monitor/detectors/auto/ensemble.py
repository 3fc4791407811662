"""Who the members of `auto` are, and how they learn a warm-up."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.detectors.auto import kernel as auto
from monitor.detectors.auto.members import (
    ABSENCE,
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
from monitor.detectors.auto.surprise import HORIZON
from monitor.detectors.auto.verdict import VOTERS
from monitor.detectors.base import NO_BANDS, NO_NOTES
from monitor.detectors.times import NO_TIMES
from monitor.detectors.warmup import filled
from monitor.jit.arrays import Floats, Records

REHEARSAL = 4096  # samples at the end of the warm-up that its start is compared with
FORECAST_ROWS = 20_000  # samples that the forecast is fitted on


class Member(NamedTuple):
    """What a member measures of which signal, over a window that it follows in a few steps."""

    measure: int
    signal: int
    window: int  # samples
    steps: int  # the most that the window is averaged down to
    share: float = 0.0  # of the `history` setting
    alone: float = 0.0  # the surprise at which it alerts by itself

    @property
    def span(self) -> int:
        return min(self.window, self.steps)

    @property
    def stride(self) -> int:
        return self.window // self.span

    @property
    def weight(self) -> float:
        """Less for the many that share the forecast's error, more for those that ignore a value's size."""
        if self.alone:
            return 1 / self.alone
        return (0.5 if self.signal == ERROR else 1.0) * {QUIET: 1.5, FORM: 3.0}.get(self.measure, 1.0)

    def memory(self, history: int) -> int:
        return memory_size(self.measure, self.span, int(self.share * history))


MEMBERS = (
    Member(SIZE, MISS, 1, 1),  # the kernels look for these two here
    Member(SIZE, EXCESS, 1, 1),
    *(Member(SIZE, LEVEL, window, PARTS) for window in (16, 128)),
    *(Member(SIZE, ERROR, window, PARTS) for window in (4, 16, 64)),
    *(Member(QUIET, SLOPE, window, PARTS) for window in (64, 256)),
    *(Member(QUIET, ERROR, window, PARTS) for window in (16, 64)),
    *(Member(SHAPE, VALUE, window, 32, share=1.0) for window in (4, 8, 16, 32, 64)),
    *(Member(SHAPE, VALUE, window, 32, share=0.5) for window in (128, 512)),
    # These two reach back two days at a sample in 15 s, so they know a nightly job after a night without.
    *(Member(measure, VALUE, 256, 32, share=0.75) for measure in (SHAPE, COURSE)),
    *(Member(FORM, VALUE, window, 32, share=1.0) for window in (16, 32, 64, 128, 256)),
    *(Member(ROUGHNESS, ERROR, window, steps, share=0.5) for window, steps in ((8, 8), (32, 8), (128, 16))),
    # No other member can second a spike that keeps coming back, slow wear, or a job that failed to run.
    Member(SIZE, MISS, 1, 1, alone=2.0),
    Member(SIZE, LEVEL, 128, PARTS, alone=2.0),
    *(Member(RHYTHM, VALUE, window, 32, share=0.75, alone=1.8) for window in (32, 192, 1024)),
    Member(ABSENCE, VALUE, 64, 2, share=0.75, alone=1.8),
)


def state_size(history: int) -> int:
    """The elements of one channel's state."""
    return auto.TABLES + (sum(member.memory(history) for member in MEMBERS) + 1) // 2


def _forecast(changes: Floats) -> tuple[Floats, Floats]:
    """Least-squares weights that predict a change from those before it, newest first, and their errors."""
    order = min(ORDER, max(len(changes) // 16, 2))
    rows = np.ascontiguousarray(sliding_window_view(changes, order + 1)[-FORECAST_ROWS:, ::-1])
    moments = np.einsum("ij,ik->jk", rows, rows)  # not BLAS, whose threads would change the rounding
    ridge = 1e-6 * moments[0, 0] + 1e-9
    weights = np.linalg.solve(moments[1:, 1:] + ridge * np.eye(order), moments[1:, 0])
    return np.pad(weights, (0, ORDER - order)), rows[:, 0] - np.einsum("ij,j", rows[:, 1:], weights)


def _lay_out(members: Records, history: int) -> None:
    for field in ("measure", "signal", "window", "span", "stride", "weight"):
        members[field] = [getattr(member, field) for member in MEMBERS]
    members["weight"][:VOTERS] /= members["weight"][:VOTERS].sum()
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


def study(values: Floats, history: int) -> tuple[Floats, Floats]:
    """The members' state after a warm-up that is in units of its own deviation, and their last readings."""
    state = np.zeros(state_size(history))
    header, members, yardsticks = auto.parts(state)
    _lay_out(members, history)
    _suit(header["source"], members, filled(values))
    header["outliers"]["seen"] = header["outliers"]["deviation"] = 1
    yardsticks["needed"] = yardsticks["skip"] = np.iinfo(np.int64).max  # they neither judge nor learn yet

    # A rehearsal fills the memory, so that each window of the warm-up is also measured against those after
    # it. Its own copy lies just out of reach.
    tables = state[: auto.TABLES]
    blank, rehearsal = tables.copy(), values[-REHEARSAL:]
    members["first"] = len(values)
    auto.update(state, rehearsal, NO_TIMES, np.empty(len(rehearsal)), NO_BANDS[:, 0], NO_NOTES)
    steps = members["steps"].copy()
    tables[:] = blank
    members["steps"] = members["first"] = steps
    members["reach"] = np.where(members["measure"] >= RHYTHM, 0, steps)  # the seam would break a rhythm
    early, late = values[:-HORIZON], values[-HORIZON:]
    readings = np.empty((len(MEMBERS), len(late)))
    auto.update(state, early, NO_TIMES, np.empty(len(early)), NO_BANDS[:, 0], NO_NOTES)
    auto.trace(state, late, np.empty(len(late)), NO_NOTES, readings)
    return state, readings
