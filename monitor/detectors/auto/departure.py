"""How far the recent average of a signal has departed from its usual place, in its usual deviations."""

import math
from typing import Any

import numpy as np

from monitor.jit.compiler import kernel

MEMORY = 2048  # samples that make up what is usual
ASTRAY = 3.0  # deviations; beyond them the average is learned as if it lay here,
RELUCTANCE = 32  # and this many times more slowly,
PATIENCE = 1024  # until, after so many samples, its new place and spread are taken as usual
SETTLING = 128  # samples that give that place and spread
BRIEF, ROUTINE = 20, 6.0  # an excursion of so few samples is learned, up to so many deviations
DOUBT = 2.0  # a deviation from `n` independent averages is widened by DOUBT / n
REACH = 300.0  # deviations, of one sample: what an outlier adds to the average soon fades
LEAST = 1e-6  # deviation, for signals that were standardised

DEPARTURE = np.dtype(
    [
        ("rate", "f8"),  # of the exponential average
        ("count", "f8"),
        ("average", "f8"),
        ("mean", "f8"),  # of the average,
        ("variance", "f8"),
        ("motion", "f8"),  # and the mean square of its steps
        ("new_mean", "f8"),  # over the last SETTLING samples
        ("new_variance", "f8"),
        ("astray", "f8"),  # samples, less a quarter of those since spent near the mean
        ("withheld", "f8"),  # from the variance, by the excursion under way
        ("settled", "f8"),  # the count when a new place was last taken as usual
    ]
)


@kernel
def depart(track: Any, value: float, trusted: bool) -> float:
    """Follow one more value and return the signed departure. A `trusted` value is learned in full."""
    if not math.isfinite(value):
        return 0.0
    track.count += 1
    spread = math.sqrt(track.variance) + LEAST
    if not trusted:
        value = min(max(value, track.new_mean - REACH * spread), track.new_mean + REACH * spread)
    step = max(track.rate, 1 / track.count) * (value - track.average)
    track.average += step
    offset = track.average - track.mean
    # 1 for independent values; near 0 for a signal that wanders, such as a temperature, whose past says
    # little about how far it may go.
    steadiness = min(track.motion / (2 * track.rate * spread**2), 1.0)
    spread /= max(steadiness, LEAST) ** 0.2
    spread *= 1 + DOUBT / (track.rate * min(track.count, MEMORY))
    departure = offset / spread

    weight = 1 / min(track.count, MEMORY)
    if not trusted:
        step = min(abs(step), ASTRAY * math.sqrt(track.motion) + LEAST)
        if abs(departure) > ASTRAY:
            track.astray += 1
            track.withheld += weight * min(offset**2, (ROUTINE * spread) ** 2)
            weight, offset = weight / RELUCTANCE, math.copysign(ASTRAY * spread, offset)
        else:
            # Brief excursions count after all, or a spiky signal would look ever calmer, and alert.
            track.variance += track.withheld if track.astray <= BRIEF else 0.0
            track.astray, track.withheld = max(track.astray - 0.25, 0.0), 0.0
    track.mean += weight * offset
    track.variance += weight * ((1 - weight) * offset**2 - track.variance)
    track.motion += weight * (step**2 - track.motion) if track.count > 1 else 0.0

    offset, weight = track.average - track.new_mean, 1 / min(track.count, SETTLING)
    track.new_mean += weight * offset
    track.new_variance += weight * ((1 - weight) * offset**2 - track.new_variance)
    if track.astray > PATIENCE:
        track.mean, track.variance = track.new_mean, max(track.variance, track.new_variance)
        track.astray, track.withheld, track.settled = 0.0, 0.0, track.count
    return departure
