"""The `spc` detector over channels and streams."""

import functools
from collections.abc import Callable

import numpy as np
from numba import carray, types

from monitor.detectors.channels_kernel import COLUMNS, each_channel
from monitor.detectors.welford import SIZE, welford
from monitor.jit.arrays import Floats, Ints, Notes
from monitor.jit.compiler import kernel
from monitor.jit.pointers import pointer, stack


@kernel
def _channel(
    state: Floats, values: Floats, _times: Ints, scores: Floats, _bands: Floats, _notes: Notes
) -> None:
    welford(state, values, scores)


update_streams = each_channel(_channel)


@kernel(nogil=False)  # letting go of the GIL takes longer than the score
def _update_value(address: int, value: float) -> float:
    cell = carray(stack(1, np.float64), 1)
    cell[0] = value
    welford(carray(pointer(address + 8 * COLUMNS, np.float64), SIZE), cell, cell)
    return cell[0]


@functools.cache
def value_scorer() -> Callable[[int, float], float]:
    """Scores a single channel's next value, given the address of its stream's state.

    It is the compiled function itself: Numba's choice of one by the arguments' types takes as long as a call.
    """
    return _update_value.compile((types.intp, types.float64))
