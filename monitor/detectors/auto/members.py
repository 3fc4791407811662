"""Each member of `auto` measures one way of being unusual, at one time scale.

Most members are nearest-neighbour searches whose window fades exponentially. The squared distance to the
past at each lag is then one multiply-add a sample, and rounding errors fade with it.
"""

import math
from typing import Any

import numpy as np

from monitor.jit.arrays import Floats, Singles
from monitor.jit.compiler import kernel
from monitor.jit.tape import SLACK, head, rewind

# What a member measures:
SIZE = 0  # the signal's mean over the window
QUIET = 1  # how small that is
SHAPE = 2  # the distance to the nearest earlier window, without the local mean
FORM = 3  # the same without the local amplitude either
ROUGHNESS = 4  # the distance to the nearest earlier window of the signal's logarithm
COURSE = 5  # the distance to the nearest earlier window as it is
RHYTHM = 6  # how abruptly a long window parts from its nearest earlier one

PARTS = 8  # a mean slides in this many steps a window
CONTEXT = 256  # steps over which a rhythm's window fades
INHERITED = 0.5  # the share of its own squared distance that a neighbour passes on
STILL = 0.02  # of its typical size: a signal counts as no quieter than this
RESOLUTION = 1e-3  # units; smaller differences are not told apart

MEMBER = np.dtype(
    [
        ("measure", "i8"),
        ("signal", "i8"),
        ("window", "i8"),  # samples
        ("stride", "i8"),  # samples that are averaged into one step
        ("span", "i8"),  # steps in the window
        ("history", "i8"),  # steps
        ("start", "i8"),  # its part of the memory
        ("stop", "i8"),
        ("steps", "i8"),
        ("first", "i8"),  # the search goes back to this step,
        ("reach", "i8"),  # or this many steps if that is further
        ("phase", "i8"),  # samples since the last step,
        ("present", "i8"),  # how many of them had a value,
        ("total", "f8"),  # and the sum of those
        ("doubt", "i8"),  # rises in a gap, and falls as the window fills again
        ("typical", "f8"),  # the size of the signal's noise in the warm-up
        ("mean", "f8"),
        ("power", "f8"),
        ("nearest", "f8"),
        ("largest", "f8"),
        ("reading", "f8"),  # the logarithm of the last measurement; NaN if there is none
    ]
)


def memory_size(measure: int, steps: int, history: int) -> int:
    """The float32 elements that a member needs whose window has so many steps."""
    if measure in (SIZE, QUIET):
        return PARTS
    rows = 3 if measure in (SHAPE, COURSE) else 2
    return rows * (history + steps + SLACK)


@kernel(inline="always")
def _lags(member: Any, steps: int) -> int:
    """How many earlier windows can be searched. The nearest ends `steps` ago, so none overlaps the newest."""
    return min(member.history, max(member.reach, member.steps - member.first) - 2 * steps)


@kernel(fastmath={"contract"})
def advance(
    distances: Singles, past: Singles, penalties: Singles, share: float, new: float, fade: float
) -> Any:
    """Add `new` to the squared distance at each lag; return the least, with a share of its penalty."""
    value, keep, weight = np.float32(new), np.float32(fade), np.float32(share)
    least = np.float32(np.inf).view(np.int32)
    for lag in range(len(distances)):
        difference = past[lag] - value
        # The constant keeps a distance of zero from fading into slow subnormal numbers.
        distance = keep * distances[lag] + (difference * difference + np.float32(1e-20))
        distances[lag] = distance
        # Floats that are not negative order as their bits do, and an integer minimum vectorises.
        least = min(least, np.float32(distance + weight * penalties[lag]).view(np.int32))
    return np.int32(least).view(np.float32)


@kernel(inline="always")
def _guess(distances: Singles, past: Singles) -> float:
    """What the nearest neighbour did next. It stands in for a missing value, which keeps cycles in phase."""
    best = 0
    for lag in range(len(distances)):
        if distances[lag] < distances[best]:
            best = lag
    return past[best]


@kernel(inline="always")
def _mistimed(member: Any, new: float, nearest: float) -> float:
    """The factor by which one step raised the distance. A size not seen of late is left to other members."""
    factor = math.sqrt(max(1.0, nearest / (member.nearest + 4 * member.typical**2)))
    familiar = abs(new) <= 2 * member.largest
    member.nearest, member.largest = nearest, max(abs(new), member.largest * (1 - 0.25 / CONTEXT))
    return factor if familiar else 1.0


@kernel(inline="always")
def _profile(member: Any, memory: Singles, value: float) -> float:
    """One step of a search over windows. The memory holds the distances, the past, and its penalties."""
    steps = member.span
    length = member.history + steps + SLACK
    rate = 2 / steps
    now, lags = head(member.steps), max(_lags(member, steps), 0)
    if member.steps % SLACK == 0:
        rewind(memory[length:], length)
    distances, past = memory[:lags], memory[length + now + steps :]
    if lags > 1 and distances[lags - 1] == 0:  # a new lag must not look like a perfect match
        distances[lags - 1] = distances[lags - 2]
    if math.isnan(value):
        new = _guess(distances, past)
        member.mean += new * (math.sqrt(member.power) if member.measure == FORM else 1.0) * rate
    elif member.measure == COURSE:
        new = value
    elif member.measure == ROUGHNESS:
        new = math.log(value + 0.3 * member.typical)
    else:
        new = value - member.mean
        member.mean += new * rate
        if member.measure == FORM:
            member.power += (new * new + 1e-4 - member.power) * rate
            new /= math.sqrt(member.power)
        elif member.measure == RHYTHM:  # over so long a window, noise would drown a brief event
            new = math.copysign(max(abs(new) - 3 * member.typical, 0.0), new)
    memory[length + now] = new
    if lags == 0:
        return np.nan
    fade = 1 - (1 / CONTEXT if member.measure == RHYTHM else rate)
    if member.measure in (SHAPE, COURSE):
        nearest = advance(distances, past, memory[2 * length + now + steps :], INHERITED, new, fade)
        memory[2 * length + now] = nearest
    else:
        nearest = advance(distances, past, past, 0.0, new, fade)
    if member.measure == RHYTHM:
        return _mistimed(member, new, nearest)
    return math.sqrt(nearest * rate)


@kernel(inline="always")
def _mean(member: Any, memory: Singles, value: float) -> float:
    parts = member.span
    memory[member.steps % parts] = value
    total = 0.0
    for part in range(parts):
        total += memory[part]
    return abs(total) / parts


@kernel(inline="always")
def _read(member: Any, memory: Singles, value: float) -> float:
    """Take one step, and return the logarithm of the measurement."""
    if member.measure > QUIET:
        reading = _profile(member, memory, value) + RESOLUTION
    elif math.isnan(value):
        return np.nan
    elif member.measure == SIZE:
        reading = _mean(member, memory, value) + 0.5 * member.typical + RESOLUTION
    else:
        reading = 1 / (_mean(member, memory, value) + STILL * member.typical)
    member.steps += 1
    return math.log(reading)


@kernel
def measure(member: Any, memory: Singles, signal: Floats, readings: Floats) -> None:
    """Write the logarithm of the member's latest measurement at each sample to `readings`."""
    for row in range(len(readings)):
        if not math.isnan(signal[row]):
            member.total += signal[row]
            member.present += 1
        member.phase += 1
        if member.phase == member.stride:
            reading = _read(member, memory, member.total / member.present)
            member.doubt = (
                max(member.doubt - 1, 0) if member.present else min(member.doubt + 2, 3 * member.span - 2)
            )
            member.reading = reading if member.present and member.doubt <= member.span // 2 else np.nan
            member.phase = member.present = 0
            member.total = 0.0
        readings[row] = member.reading
