"""The jobs of a batch, by which one call from Python runs a detector over any number of streams.

A detector's `update_streams(jobs, values, times, scores, bands, notes)` scores `values[start:stop]` for each
row `(address, size, start, stop)` of `jobs`. A job names a stream's state by address, since Numba unpacks a
list of arrays far more slowly than it scores a sample. The caller keeps those arrays alive.

`times` are Unix nanoseconds, which a detector that was fitted without any ignores. `bands` has the shape
`(rows, channels, BAND)` and starts as NaN; `notes` start as zeros. Each of the three may have no rows.
"""

from collections.abc import Callable

import numpy as np
from numba import carray

from monitor.alerts.notes import BAND, EXPECTED, LOWER, UPPER
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.compiler import kernel
from monitor.jit.pointers import pointer

__all__ = ["BAND", "EXPECTED", "LOWER", "UPPER", "UpdateStreams", "unpack"]

UpdateStreams = Callable[[Ints, Floats, Ints, Floats, Floats, Notes], None]


@kernel(inline="always")
def unpack(jobs: Ints, job: int) -> tuple[Floats, int, int]:
    """A job's state, and the bounds of its rows."""
    return carray(pointer(jobs[job, 0], np.float64), jobs[job, 1]), jobs[job, 2], jobs[job, 3]
