"""The third stage of `auto`: a member's readings are set against its own earlier ones.

Readings come in blocks, and the yardstick is made of the blocks' highest. A surprise of 0 is the usual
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

YARDSTICK = np.dtype(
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
def adapted(yardstick: Any) -> bool:
    """Whether readings have been high for so long that they are now judged against that."""
    return yardstick.high >= max(PATIENCE, 3 * yardstick.block)


@kernel(inline="always")
def _learn(yardstick: Any) -> None:
    top = yardstick.top
    if yardstick.learned >= yardstick.needed:
        # A fault must not hide its return. While it lasts, what is learned of it rises only once a window.
        if not yardstick.high or yardstick.learned > yardstick.held or adapted(yardstick):
            yardstick.ceiling = yardstick.mean + yardstick.spread
            yardstick.held = yardstick.learned + yardstick.window
        is_high = top > yardstick.mean + yardstick.spread / 2
        yardstick.recent = (yardstick.recent + top) / 2 if yardstick.high else top
        if not yardstick.high or top > yardstick.plateau + yardstick.spread / 2:  # still rising
            yardstick.high, yardstick.plateau = 0, top
        yardstick.high = yardstick.high + yardstick.block if is_high else 0
        top = min(top, yardstick.ceiling)
        if top < yardstick.mean - yardstick.spread:  # nor must a standstill widen the spread
            top = yardstick.mean - yardstick.spread / 4
    yardstick.learned += yardstick.block
    rate = yardstick.block / min(yardstick.learned, HORIZON)
    deviation = top - yardstick.mean
    yardstick.mean += rate * deviation
    yardstick.variance += rate * ((1 - rate) * deviation * deviation - yardstick.variance)
    fading = yardstick.block / HORIZON + yardstick.youth * yardstick.block / yardstick.learned
    yardstick.peak += fading * (yardstick.mean - yardstick.peak)
    yardstick.peak = top if rate == 1 else yardstick.peak + yardstick.give * max(top - yardstick.peak, 0.0)
    width = yardstick.peak - yardstick.mean + math.sqrt(yardstick.variance) / 2
    yardstick.spread = max(width, MIN_SPREAD) * (1 + yardstick.caution * yardstick.window / yardstick.learned)
    # A rise on top of a level that was learned is judged against that level.
    before = max(yardstick.usual, yardstick.mean) if yardstick.high else yardstick.mean
    yardstick.usual = yardstick.recent if adapted(yardstick) else before
    yardstick.block = min(max(yardstick.block, yardstick.learned // BLOCKS), LONGEST_BLOCK)
    yardstick.filled = 0


@kernel
def judge(yardstick: Any, readings: Floats) -> None:
    """Replace each reading with its surprise, or with NaN while too little is known, and learn from it."""
    for row in range(len(readings)):
        reading = readings[row]
        if math.isnan(reading):
            continue
        ready = yardstick.learned >= yardstick.needed
        readings[row] = (reading - yardstick.usual) / yardstick.spread if ready else np.nan
        if yardstick.skip:
            yardstick.skip -= 1
            continue
        yardstick.top = max(yardstick.top, reading) if yardstick.filled else reading
        yardstick.filled += 1
        if yardstick.filled == yardstick.block:
            _learn(yardstick)
