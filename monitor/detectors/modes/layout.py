"""The end of a machine's state: a header, a record for each channel, the reference week, and their size."""

from typing import Any

import numpy as np

from monitor.jit.arrays import Floats, Records
from monitor.jit.compiler import kernel
from monitor.jit.memory import view

SPACING, ROWS = 600.0, 1008  # the reference is a sample every so many seconds, for a week
BINS = 12  # of the load's range. The ones that it stays in are the machine's modes
LAGS = (900.0, 1800.0, 3600.0)  # seconds; their sums come close to any lag from ten minutes to over an hour
# A channel is a weighted sum of features: of the load now, of its averages, and of the time of day.
INSTANT = 5
DAILY = INSTANT + 2 * len(LAGS)
FEATURES = DAILY + 2

MACHINE = np.dtype(
    [
        ("sign", "f8"),
        ("rows", "i8"),  # of the reference so far
        ("weeks", "i8"),  # that have been filled
        ("seen_at", "f8"),  # Unix seconds, of the latest row
        ("waited", "f8"),  # since the reference took one
        ("load", "i8"),  # the channel that the others follow, or -1
        ("low", "f8"),  # its range, which is 0 to 1 below
        ("span", "f8"),
        ("has_modes", "i8"),  # whether it leaves gaps in that range
        ("visited", "f8", (BINS,)),
        ("load_at", "f8"),
        ("level", "f8"),  # the latest load
        ("settled", "f8"),  # its average over a few minutes
        ("averages", "f8", (2, len(LAGS))),  # of the load and of its square
        ("doubt", "f8"),  # in those, after a gap
        ("beyond", "f8"),  # seconds that a load without modes has spent outside its range
    ]
)
SENSOR = np.dtype(
    [
        ("value", "f8"),  # the latest
        ("driven", "i8"),  # whether the load explains it
        ("weights", "f8", (FEATURES,)),
        ("lagging", "f8"),  # how much of it comes from the load's averages
        ("reach", "f8", (BINS,)),  # half its band
        ("restless", "f8", (BINS,)),  # 1 where it does not repeat its values
        ("wander", "f8"),  # 0 for noise, up to 1 for what moves over days, such as the weather
        ("offset", "f8"),  # that such a channel has wandered
        ("recent", "f8"),  # its departure, in reaches, over a few samples
        ("lasting", "f8"),  # and over hours of running
        ("abrupt", "f8"),  # the departure with which that began at once, or 0
        ("still_for", "f8"),  # seconds and samples without a change
        ("repeats", "f8"),
    ]
)
_MACHINE, _SENSOR = MACHINE.itemsize // 8, SENSOR.itemsize // 8


def size(channels: int) -> int:
    """The elements that a machine adds to a state, the last of which holds this number."""
    return _MACHINE + channels * _SENSOR + ROWS * (1 + channels) + 1


@kernel(inline="always")
def parts(state: Floats, channels: int) -> tuple[Any, Records, Floats]:
    """The header, the channels, and the reference, whose rows are the values and then the time."""
    start = len(state) - int(state[-1])
    sensors = view(state, start + _MACHINE, SENSOR, channels)
    reference = view(state, start + _MACHINE + channels * _SENSOR, np.float64, (ROWS, channels + 1))
    return view(state, start, MACHINE, 1), sensors, reference
