"""The samples that a channel's state of format 2 remembers, from which it is fitted anew.

Its shortest shape member kept each of the last `history` values, less a fading mean, and that mean.
"""

import numpy as np

from monitor.jit.arrays import Floats

# Places in a state of format 2
CENTER, UNIT, MEMORY = 1, 2, 3143
MEMBER = 1715 + 11 * 22
HISTORY, START, STEPS, FIRST, MEAN = (MEMBER + field for field in (5, 7, 9, 10, 17))
SPAN, SLACK, RATE = 4, 64, 0.5


def remembered(state: Floats) -> Floats:
    """The samples, oldest first."""
    history, start, steps, first = state[[HISTORY, START, STEPS, FIRST]].view(np.int64).tolist()
    newest = start + history + SPAN + SLACK + -steps % SLACK
    changes = state[MEMORY:].view(np.float32)[newest:][: min(history, steps - first)].astype(float)
    means_before = state[MEAN] - RATE * np.cumsum(changes)
    return state[CENTER] + state[UNIT] * (means_before + changes)[::-1]
