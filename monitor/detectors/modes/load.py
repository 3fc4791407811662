"""What a machine's channels are predicted from."""

import math
from typing import Any

from monitor.detectors.modes.layout import BINS, DAILY, INSTANT, LAGS
from monitor.jit.arrays import Floats, Records
from monitor.jit.compiler import kernel

SETTLING = 120.0  # seconds that a start or a stop takes
GAP = 2400.0  # seconds without a sample, in which the load may have done anything
REST = 0.05  # of the load's range


@kernel(inline="always")
def share(seconds: float, lag: float) -> float:
    """How much of the way to its input an exponential average goes in so many seconds."""
    return -math.expm1(-seconds / lag)


@kernel(inline="always")
def bin_of(level: float) -> int:
    return int(min(max(level * BINS, 0.0), BINS - 1.0))


@kernel(_nrt=False)
def describe(machine: Any, time: float, value: float, features: Floats) -> None:
    """Follow the load to its next value, and write the features."""
    level, before = min(max((value - machine.low) / machine.span, -1.0), 2.0), machine.level
    seconds = max(time - machine.load_at, 0.0)
    machine.level, machine.load_at = level, time
    machine.settled += share(seconds, SETTLING) * (level - machine.settled)
    machine.doubt *= 1 - share(seconds, LAGS[2])
    machine.doubt += share(seconds, LAGS[1]) * (abs(level - before) / 2 + (seconds > GAP))
    for power in range(INSTANT - 1):
        features[power] = level**power
    features[INSTANT - 1] = level < REST  # a motor that stands draws nothing, and one that creeps a lot
    for lag in range(len(LAGS)):
        for power in range(2):
            mean = (level ** (power + 1) + before ** (power + 1)) / 2
            machine.averages[power, lag] += share(seconds, LAGS[lag]) * (mean - machine.averages[power, lag])
            features[INSTANT + 2 * lag + power] = machine.averages[power, lag]
    angle = time % 86_400 * (2 * math.pi / 86_400)
    features[DAILY], features[DAILY + 1] = math.sin(angle), math.cos(angle)


@kernel(_nrt=False)
def describe_all(header: Records, times: Floats, values: Floats, features: Floats, doubts: Floats) -> None:
    """`describe` from a fresh start."""
    machine = header[0]
    machine.load_at = -math.inf
    for row in range(len(times)):
        describe(machine, times[row], values[row], features[row])
        doubts[row] = machine.doubt
