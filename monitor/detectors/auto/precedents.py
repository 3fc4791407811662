"""What happened in the warm-up is normal, however long ago.

The members forget a rare event, and are surprised when it returns. But they are surprised in the same way:
each precedent is the pattern of their surprises at one loud moment of the warm-up.
"""

import math

import numpy as np
from numba import carray

from monitor.jit.arrays import Singles
from monitor.jit.compiler import kernel
from monitor.jit.pointers import stack

PRECEDENTS = 48


@kernel(fastmath={"contract"})
def nearest(precedents: Singles, pattern: Singles) -> float:
    """The distance of a pattern from the nearest column of `precedents[member, precedent]`."""
    squares = carray(stack(PRECEDENTS, np.float32), PRECEDENTS)
    for precedent in range(PRECEDENTS):
        squares[precedent] = 0
    for member in range(len(pattern)):
        own, earlier = pattern[member], precedents[member]
        for precedent in range(PRECEDENTS):
            squares[precedent] += (own - earlier[precedent]) * (own - earlier[precedent])
    least = squares[0]
    for precedent in range(PRECEDENTS):
        least = min(least, squares[precedent])
    return math.sqrt(least)
