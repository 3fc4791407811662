"""Where the parts of one channel's state lie.

What every sample touches comes first, in one header. The calendar's history and the routine's ring follow,
and are touched once a slot. Only a waveform has the rest: the members, their baselines and their memory.
"""

from typing import Any

import numpy as np

from monitor.detectors.auto.baseline import BASELINE
from monitor.detectors.auto.bounds import BOUNDS
from monitor.detectors.auto.calendar import DAYS
from monitor.detectors.auto.expectation import EXPECTATION
from monitor.detectors.auto.explain import EVENT
from monitor.detectors.auto.features import PEAKS
from monitor.detectors.auto.members import MEMBER
from monitor.detectors.auto.routine import DAYS as RING_DAYS
from monitor.detectors.auto.routine import SUMMARY
from monitor.detectors.auto.signals import SOURCE
from monitor.detectors.auto.waveform import MEMBERS, SURPRISES
from monitor.jit.arrays import Floats, Records, Singles
from monitor.jit.compiler import kernel
from monitor.jit.memory import view

HEADER = np.dtype(
    [("sign", "f8"), ("model", EXPECTATION), ("peaks", PEAKS), ("event", EVENT), ("bounds", BOUNDS)],
    align=True,
)
WAVEFORM = np.dtype([("source", SOURCE), ("surprises", SURPRISES)])

_HEADER = HEADER.itemsize // 8
# From the start of the waveform's part
_MEMBERS = WAVEFORM.itemsize // 8
_BASELINES = _MEMBERS + MEMBERS * MEMBER.itemsize // 8
TABLES = _BASELINES + MEMBERS * BASELINE.itemsize // 8


@kernel
def metric_size(slots: int, periods: int) -> int:
    """The elements of a state without members, whose day has so many slots and periods."""
    return _HEADER + (slots * DAYS + 1) // 2 + periods * RING_DAYS * SUMMARY // 2


@kernel(inline="always")
def metric_parts(state: Floats) -> tuple[Any, Singles, Singles, Floats]:
    """The header, the history, the ring, and the waveform's part, which may be empty."""
    header = view(state, 0, HEADER, 1)[0]
    slots, periods = header.model.calendar.slots, header.model.routine.periods
    history = view(state, _HEADER, np.float32, (slots, DAYS))
    ring = view(state, _HEADER + (slots * DAYS + 1) // 2, np.float32, (periods * RING_DAYS, SUMMARY))
    return header, history, ring, state[metric_size(slots, periods) :]


@kernel(inline="always")
def waveform_parts(part: Floats) -> tuple[Any, Records, Records, Singles]:
    """The waveform's header, its members, their baselines, and their memory."""
    return (
        view(part, 0, WAVEFORM, 1)[0],
        view(part, _MEMBERS, MEMBER, MEMBERS),
        view(part, _BASELINES, BASELINE, MEMBERS),
        view(part, TABLES, np.float32, 2 * (len(part) - TABLES)),
    )


@kernel
def has_members(state: Floats) -> bool:
    """Whether this is the state of a waveform."""
    return len(metric_parts(state)[3]) > 0


def tables(part: Floats) -> tuple[Records, Records, Records]:
    """The first three of `waveform_parts`, for NumPy."""
    return (
        part[:_MEMBERS].view(WAVEFORM),
        part[_MEMBERS:_BASELINES].view(MEMBER),
        part[_BASELINES:TABLES].view(BASELINE),
    )
