"""Where a warm-up ends, and what of one channel's warm-up is fit to learn from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.detectors import welford
from monitor.jit.arrays import Floats

GAP = 4.0  # an outlier lies this many times further from the median than the next sample in
OUTLIERS = 0.05  # the largest share of a warm-up that can be outliers


def present(rows: Floats) -> NDArray[np.bool_]:
    """Which rows have a value in some channel."""
    return np.logical_or.reduce(np.isfinite(rows), axis=1)


def warmup_length(rows: Floats, train: int, minimum: int) -> int:
    """`train`, or as many more rows as it takes for `minimum` of them to be present.

    If there never are so many, it is all the rows.

    >>> warmup_length(np.array([[1.0], [np.nan], [2.0], [3.0], [4.0]]), train=3, minimum=3)
    4
    """
    if np.count_nonzero(present(rows[:train])) >= minimum:
        return train
    return min(int(np.searchsorted(np.cumsum(present(rows)), minimum)) + 1, len(rows))


class Scale(NamedTuple):
    """`(x - center) / unit` takes a channel's ordinary values into -1 to 1."""

    center: float
    unit: float


def standardise(values: Floats) -> tuple[Floats, Scale]:
    """One channel's values on their `Scale`, with NaN for missing ones and for outliers.

    Outliers are the few values beyond a wide gap, so heavy tails, rare counts and a valve's rarer
    position are all kept.

    >>> standardise(np.array([4.0, 5.0, 6.0] * 10 + [1e9]))[0][-3:]
    array([ 0.,  1., nan])
    """
    known = np.sort(values[np.isfinite(values)])
    if not len(known):
        return np.full(len(values), np.nan), Scale(0.0, 1.0)
    center = float(known[len(known) // 2])
    with np.errstate(over="ignore", invalid="ignore"):
        far = np.sort(np.abs(known - center))[-int(OUTLIERS * len(known)) - 2 :]
        # Where the channel is constant but for rare values, only a lone one is an outlier.
        gaps = np.flatnonzero((far[1:] > GAP * far[:-1]) & ((far[:-1] > 0) | (far[-2:][0] == 0)))
        reach = min(float(far[gaps[0] if len(gaps) else -1]), np.finfo(float).max)
        scale = Scale(center, max(reach or abs(center) or 1.0, welford.SMALLEST))
        deviations = values - center
        return np.where(np.abs(deviations) <= reach, deviations / scale.unit, np.nan), scale


def moments(values: Floats, sigmas: float, sign: float) -> Floats:
    """The state of `welford` after one channel's warm-up, which may be empty; `sigmas` deviations score 1."""
    scaled, scale = standardise(values)
    known = scaled[np.isfinite(scaled)]
    mean = known.sum() / max(len(known), 1)
    state = np.zeros(welford.SIZE)
    state[welford.COUNT] = len(known)
    state[welford.MEAN] = mean
    state[welford.SQUARES] = np.square(known - mean).sum()
    state[welford.CENTER], state[welford.UNIT] = scale
    state[welford.SIGMAS] = sigmas
    state[welford.SIGN] = sign
    return state


def filled(scaled: Floats) -> Floats:
    """Standardised values with their gaps bridged by straight lines; zeros if there are none."""
    known = np.flatnonzero(~np.isnan(scaled))
    return np.interp(np.arange(len(scaled)), known, scaled[known]) if len(known) else np.zeros(len(scaled))
