"""Finds a sensor's error codes, such as -9999, where a warm-up has too many for them to pass as outliers.

They are a channel's largest values in size, so the zeros of a machine at rest are none. They lie beyond a gap
that is measured in ranges of the other values, so a valve's second position is none either.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.detectors.warmup import OUTLIERS
from monitor.jit.arrays import Floats

STUCK_GAP = 10.0  # enough for a single run of one value
ABSURD_GAP = 300.0  # for one value that comes and goes, or a single run of any values
LEAST_CODE = 99.0  # a smaller value that comes and goes is a switch's position, beside rounding errors
VARIED = 10  # distinct values; with fewer, a gap may be a mere step of the sensor's resolution


def _are_errors(values: Floats, far: NDArray[np.bool_], gap: float) -> bool:
    where, distinct = np.flatnonzero(far), np.unique(values[far])
    stuck = len(distinct) <= max(len(where) / 20, 1)  # a sensor may have a few codes
    if stuck and gap > ABSURD_GAP and np.abs(distinct).min() >= LEAST_CODE:
        return True
    if np.ptp(where) > 1.5 * len(where) or far.mean() > 0.5 or len(np.unique(values[~far])) < VARIED:
        return False
    return stuck or (gap > ABSURD_GAP and not far[-1])  # varying values that stay are a step


def _largest_valid(values: Floats, minimum: int) -> float:
    """The size beyond which these finite values are errors."""
    sizes = np.sort(np.abs(values))[: len(values) - int(OUTLIERS * len(values))]
    inner, outer = sizes[minimum - 1 : -1], sizes[minimum:]
    # The range of the values below a gap is at least that of their sizes.
    for last in np.flatnonzero(outer - inner > STUCK_GAP * (inner - sizes[:1])):
        far = np.abs(values) > inner[last]
        gap = (outer[last] - inner[last]) / (np.ptp(values[~far]) or np.inf)
        if gap > STUCK_GAP and _are_errors(values, far, gap):
            return float(inner[last])
    return np.inf


def without_error_codes(rows: Floats, minimum: int) -> Floats:
    """A warm-up with NaN for its error codes, in the channels that have `minimum` other values.

    >>> without_error_codes(np.array([[4.0], [-9999.0], [-9999.0], [5.0], [3.0]]), minimum=3).ravel()
    array([ 4., nan, nan,  5.,  3.])
    """
    with np.errstate(over="ignore"):
        limits = [_largest_valid(column[np.isfinite(column)], minimum) for column in rows.T]
    return np.where(np.abs(rows) > limits, np.nan, rows)
