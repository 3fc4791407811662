"""A member's readings are set against its own earlier ones.

Readings come in blocks, and the baseline is made of the blocks' highest. A surprise of 0 is the usual
highest reading of a block, and 1 is about the most that normal data gives.
"""

import math
from typing import Any

import numpy as np

from monitor.jit.arrays import Floats
from monitor.jit.compiler import kernel

BLOCKS = 96  # a block is this share of all that was learned,
LONGEST_BLOCK = 512  # up to so many samples
HORIZON = 2**17  # samples over which blocks are forgotten
MIN_SPREAD = 0.45  # readings are logarithms, so this is a ratio
PATIENCE = 600  # samples after which readings that stay high are the new normal

BASELINE = np.dtype(
    [
        ("skip", "i8"),  # readings to ignore while the member's window fills
        ("needed", "i8"),  # readings to learn before judging any
        ("window", "i8"),  # readings closer than this are not independent
        ("give", "f8"),  # the share of the way that the peak moves to a higher reading
        ("youth", "f8"),  # the peak also fades as `learned` to minus this power: early peaks are often flukes
        ("caution", "f8"),  # how much wider the spread is while only one window has been learned
        ("learned", "i8"),
        ("block", "i8"),  # the length of this block,
        ("filled", "i8"),  # how much of it has come,
        ("top", "f8"),  # and its highest reading
        ("mean", "f8"),  # of the blocks' highest readings
        ("variance", "f8"),
        ("peak", "f8"),
        ("ceiling", "f8"),  # the most that is learned of a block,
        ("held", "i8"),  # which stands until `learned` passes this
        ("high", "i8"),  # samples in an unbroken run of high blocks,
        ("plateau", "f8"),  # where they have levelled off,
        ("recent", "f8"),  # and the level of the last few
        ("usual", "f8"),
        ("spread", "f8"),
    ]
)


@kernel(inline="always")
def adapted(baseline: Any) -> bool:
    """Whether readings have been high for so long that they are now judged against that."""
    return baseline.high >= max(PATIENCE, 3 * baseline.block)


@kernel(inline="always")
def _learn(baseline: Any) -> None:
    top = baseline.top
    if baseline.learned >= baseline.needed:
        # A fault must not hide its return. While it lasts, what is learned of it rises only once a window.
        if not baseline.high or baseline.learned > baseline.held or adapted(baseline):
            baseline.ceiling = baseline.mean + baseline.spread
            baseline.held = baseline.learned + baseline.window
        is_high = top > baseline.mean + baseline.spread / 2
        baseline.recent = (baseline.recent + top) / 2 if baseline.high else top
        if not baseline.high or top > baseline.plateau + baseline.spread / 2:  # still rising
            baseline.high, baseline.plateau = 0, top
        baseline.high = baseline.high + baseline.block if is_high else 0
        top = min(top, baseline.ceiling)
        if top < baseline.mean - baseline.spread:  # nor must a standstill widen the spread
            top = baseline.mean - baseline.spread / 4
    baseline.learned += baseline.block
    rate = baseline.block / min(baseline.learned, HORIZON)
    deviation = top - baseline.mean
    baseline.mean += rate * deviation
    baseline.variance += rate * ((1 - rate) * deviation * deviation - baseline.variance)
    fading = baseline.block / HORIZON + baseline.youth * baseline.block / baseline.learned
    baseline.peak += fading * (baseline.mean - baseline.peak)
    baseline.peak = top if rate == 1 else baseline.peak + baseline.give * max(top - baseline.peak, 0.0)
    width = baseline.peak - baseline.mean + math.sqrt(baseline.variance) / 2
    baseline.spread = max(width, MIN_SPREAD) * (1 + baseline.caution * baseline.window / baseline.learned)
    # A rise on top of a level that was learned is judged against that level.
    before = max(baseline.usual, baseline.mean) if baseline.high else baseline.mean
    baseline.usual = baseline.recent if adapted(baseline) else before
    baseline.block = min(max(baseline.block, baseline.learned // BLOCKS), LONGEST_BLOCK)
    baseline.filled = 0


@kernel
def compare(baseline: Any, readings: Floats) -> None:
    """Replace each reading with its surprise, or with NaN while too little is known, and learn from it."""
    for row in range(len(readings)):
        reading = readings[row]
        if math.isnan(reading):
            continue
        ready = baseline.learned >= baseline.needed
        readings[row] = (reading - baseline.usual) / baseline.spread if ready else np.nan
        if baseline.skip:
            baseline.skip -= 1
            continue
        baseline.top = max(baseline.top, reading) if baseline.filled else reading
        baseline.filled += 1
        if baseline.filled == baseline.block:
            _learn(baseline)
