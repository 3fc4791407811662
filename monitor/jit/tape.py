"""A bounded history that is always contiguous, newest first, so that loops over it vectorise.

A tape has `SLACK` more elements than it remembers. Its head moves towards the front, and once in `SLACK`
steps everything is moved back: cheaper than a ring's two pieces, and half the size of a doubled ring.
"""

from typing import Any

from numpy.typing import NDArray

from monitor.jit.compiler import kernel

SLACK = 64


@kernel(inline="always")
def head(step: int) -> int:
    """Where the entry of `step` lies; the one `lag` steps older lies `lag` further on."""
    return SLACK - 1 - step % SLACK


@kernel
def rewind(tapes: NDArray[Any], length: int) -> None:
    """Make room in tapes of one length that lie end to end, before a step that is a multiple of `SLACK`."""
    for first in range(0, len(tapes), length):
        for stop in range(first + length, first + SLACK, -SLACK):
            start = max(stop - SLACK, first + SLACK)
            source, target = tapes[start - SLACK :], tapes[start:stop]
            for position in range(len(target)):
                target[position] = source[position]
