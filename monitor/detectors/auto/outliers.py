"""The last stage of `auto`: outliers too common to alert on still rank above the samples around them."""

import math
from typing import Any

import numpy as np

from monitor.alerts.policy import RELEASE
from monitor.detectors.auto.signals import EXCESS, MEMORY, MISS
from monitor.jit.arrays import Floats
from monitor.jit.compiler import kernel

FAR = 3.2  # usual deviations at which a sample is half an outlier
FILLER = 0.65  # how much of the way to RELEASE being an outlier takes a score: it never holds an alert open

OUTLIERS = np.dtype([("seen", "f8"), ("deviation", "f8")])


@kernel
def rank_outliers(
    usual: Any, signals: Floats, surprises: Floats, sign: float, outlying: Floats, scores: Floats
) -> None:
    """Write how much of an outlier each sample is, from 0 to 1, and raise low scores by that.

    An outlier is far from both the level and the forecast. The first two members watch these distances.
    """
    for row in range(len(scores)):
        outlying[row] = 0.0
        excess, miss = abs(signals[EXCESS, row]), abs(signals[MISS, row])
        if math.isnan(miss):
            continue
        usual.seen = min(usual.seen + 1, MEMORY)
        usual.deviation += (min(excess, 3 * usual.deviation) + 1e-3 - usual.deviation) / usual.seen
        lower = min(surprises[0, row], 0.0) + min(surprises[1, row], 0.0)  # than the largest that are usual
        if scores[row] < RELEASE and sign * signals[EXCESS, row] >= 0 and not math.isnan(lower):
            power = (min(excess, miss) / (FAR * usual.deviation)) ** 4
            outlying[row] = power / (1 + power) * math.exp(lower / 2)
            scores[row] += (RELEASE - scores[row]) * FILLER * outlying[row]
