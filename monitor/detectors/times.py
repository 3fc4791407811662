"""Timestamps and durations as users write them, and as kernels take them: in nanoseconds."""

import re
import sys
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.jit.arrays import Ints

SECOND = 1_000_000_000
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}
LATEST = 9e9  # seconds either side of 1970 that int64 nanoseconds can hold
NO_TIMES = np.empty(0, np.int64)
_NANOSECONDS = np.dtype("datetime64[ns]")
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


def nanoseconds(duration: str | timedelta | np.timedelta64) -> int:
    """The length of a duration, which as text is a number and a unit.

    >>> nanoseconds("1.5m") == nanoseconds(timedelta(seconds=90)) == 90 * SECOND
    True
    """
    if not isinstance(duration, str):
        seconds = float(np.timedelta64(duration) / np.timedelta64(1, "s"))
    elif parts := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdwy])", duration.lower()):
        seconds = float(parts[1]) * SECONDS[parts[2]]
    else:
        raise ValueError(f'a duration is a number and a unit, like "90s", "12h" or "7d", not {duration!r}')
    if not 0 < seconds < LATEST:
        raise ValueError(f"a duration is longer than 0 and shorter than centuries, not {duration!r}")
    return round(seconds * SECOND)


def zone_of(timestamps: Any) -> tzinfo | None:
    """The zone of pandas' times or of datetimes."""
    if hasattr(timestamps, "dtype") and timestamps.dtype != object:
        return getattr(timestamps.dtype, "tz", None)
    return None if timestamps is None else getattr(next(iter(timestamps), None), "tzinfo", None)


def _in_utc(moment: Any) -> Any:
    if hasattr(moment, "to_datetime64"):  # pandas' Timestamp, which has nanoseconds
        return moment.to_datetime64()
    return moment.astimezone(UTC).replace(tzinfo=None) if getattr(moment, "tzinfo", None) else moment


def _plain(timestamps: Any) -> np.ndarray:
    """Timestamps as a flat array, with pandas' times and datetimes as `datetime64`."""
    dtype = getattr(timestamps, "dtype", np.dtype(float))
    if not isinstance(dtype, np.dtype) and getattr(dtype, "kind", "") == "M":
        index = sys.modules["pandas"].DatetimeIndex(timestamps)
        return (index.tz_convert(None) if index.tz else index).to_numpy()
    given = np.ravel(timestamps)
    if given.dtype == object and all(moment is None or isinstance(moment, date) for moment in given):
        return np.array([np.datetime64(_in_utc(moment)) for moment in given])
    return given


def as_time(timestamp: Any) -> int:
    """`as_times` for one sample, without an array where that can be."""
    if isinstance(timestamp, float | int) and abs(timestamp) <= LATEST:
        return round(timestamp * 1e6) * 1000
    if type(timestamp) is np.datetime64:
        moment = timestamp.item()
        if isinstance(moment, datetime) and 1700 < moment.year < 2200:
            return (moment - _EPOCH) // _MICROSECOND * 1000
        if isinstance(moment, int) and timestamp.dtype == _NANOSECONDS:
            return moment
    return int(as_times(timestamp, 1)[0])


def as_times(timestamps: ArrayLike | None, samples: int) -> Ints:
    """Each sample's Unix nanoseconds, from `datetime64`, datetimes or Unix seconds; none for None.

    >>> as_times(np.array(["1970-01-01T00:01"], "datetime64[m]"), 1) == as_times([60], 1)
    array([ True])
    """
    if timestamps is None:
        return NO_TIMES
    given = _plain(timestamps)
    if len(given) != samples:
        raise ValueError(f"there are {samples} samples but {len(given)} timestamps")
    if given.dtype.kind not in "Miuf":
        raise ValueError(f"timestamps must be datetime64, datetimes or Unix seconds, not {given.dtype}")
    dated = given.dtype.kind == "M"
    if given.dtype == "datetime64[ns]":
        faulty = np.isnat(given)
    else:
        faulty = ~(np.abs(given.astype("datetime64[s]").view(np.int64) * 1.0 if dated else given) <= LATEST)
    if faulty.any():
        row = int(faulty.argmax())
        raise ValueError(f"timestamps[{row}] is {given[row]}: missing, or centuries away as Unix seconds")
    if dated:
        return np.require(given.astype("datetime64[ns]", copy=False).view(np.int64), None, ["C", "W", "A"])
    # Today's Unix seconds as floats are exact to the microsecond and no further.
    return np.rint(given * 1e6).astype(np.int64) * (SECOND // 1_000_000)
