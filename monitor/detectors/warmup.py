"""Where a warm-up ends, and what of one channel's warm-up is fit to learn from."""

from datetime import timedelta
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.detectors import welford
from monitor.detectors.times import SECOND, nanoseconds
from monitor.jit.arrays import Floats, Ints

TRAIN, WEEK = 1000, 604_800 * SECOND  # by default, a warm-up is the shorter of these
MAX_TRAIN = 1_000_000
MAX_WARMUP_VALUES = 20_000_000  # samples times channels
GAPS = 4  # it takes so many gaps to fill a warm-up's span, so one wrong timestamp cannot

Train = int | str | timedelta | np.timedelta64 | None

GAP = 4.0  # an outlier lies this many times further from the median than the next sample in
OUTLIERS = 0.05  # the largest share of a warm-up that can be outliers


def present(rows: Floats) -> NDArray[np.bool_]:
    """Which rows have a value in some channel."""
    return np.logical_or.reduce(np.isfinite(rows), axis=1)


class Warmup(NamedTuple):
    """A warm-up ends after so many `samples`, or once it spans so many nanoseconds; 0 is no `span`."""

    samples: int
    span: int = 0

    @classmethod
    def of(cls, train: Train, channels: int = 1, timed: bool = True) -> "Warmup":
        """What the setting `train` means. Without timestamps a duration counts as the default.

        >>> Warmup.of(500), Warmup.of("2s"), Warmup.of(None, timed=False)
        (Warmup(samples=500, span=0), Warmup(samples=1000000, span=2000000000), Warmup(samples=1000, span=0))
        """
        if isinstance(train, str | timedelta | np.timedelta64):
            longest = cls(min(MAX_TRAIN, MAX_WARMUP_VALUES // channels), nanoseconds(train))
            return longest if timed else cls(TRAIN)
        if train is None:
            return cls(TRAIN, WEEK * timed)
        if not isinstance(train, Integral):
            raise ValueError(f'train is {train!r}: give a whole number of samples, or a duration like "7d"')
        return cls(int(train))


def warmup_length(rows: Floats, times: Ints, warmup: Warmup, minimum: int) -> int:
    """The rows that a warm-up takes, with as many more as it takes for `minimum` of them to be present.

    If there never are so many, it is all the rows.

    >>> warmup_length(np.array([[1.0], [np.nan], [2.0], [3.0], [4.0]]), np.arange(5), Warmup(3), minimum=3)
    4
    """
    length = warmup.samples
    if warmup.span:
        elapsed = np.diff(times[:length]).clip(0, warmup.span // GAPS).cumsum()
        if (within := int(np.searchsorted(elapsed, warmup.span))) < len(elapsed):
            length = within + 1
    if np.count_nonzero(present(rows[:length])) >= minimum:
        return length
    return min(int(np.searchsorted(np.cumsum(present(rows)), minimum)) + 1, len(rows))


def short_warmup(rows: Floats, times: Ints, minimum: int) -> int | None:
    """The `train` that commands take for a series too short for the default: half of it. Else None."""
    default = warmup_length(rows, times, Warmup.of(None, timed=len(times) > 0), minimum)
    return max(len(rows) // 2, minimum) if default > 0.9 * len(rows) else None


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
