"""Timestamps as a clock that only runs forward, and tolerances in time as samples."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from offline_eval.metrics.labels import Ints

MINUTE = 60 * 10**9  # nanoseconds
DAY = 1440 * MINUTE
WEEK = 7 * DAY


def without_strays(times: Ints) -> Ints:
    """The times, with a lone one that is out of order, or a first or last one far off, at its neighbour's.

    >>> without_strays(np.array([-DAY * 9, 10, 20, 9999, 40, 50, 60])).tolist()
    [10, 10, 20, 40, 50, 50, 60]
    """
    if len(times) < 3:
        return times
    before, after, kept = times[:-2], times[2:], times.copy()
    kept[1:-1].clip(np.minimum(before, after), np.maximum(before, after), out=kept[1:-1])
    for end, inner, further in ((0, 1, 2), (-1, -2, -3)):
        if abs(kept[end] - kept[inner]) > max(DAY, 10 * abs(kept[inner] - kept[further])):
            kept[end] = kept[inner]
    return kept


def elapsed(times: Ints) -> Ints:
    """Nanoseconds from the first sample to each one. A clock that steps back goes on from where it was.

    A gap counts as a day at most, or as ten usual steps if that is longer.

    >>> elapsed(np.array([100, 110, 120, 120, 50, 50, 60, 70])).tolist()
    [0, 10, 20, 20, 20, 20, 30, 40]
    """
    times = without_strays(times)
    steps = np.diff(times, prepend=times[:1])
    if steps.max(initial=0) > DAY:
        np.minimum(steps, max(DAY, 10 * int(np.median(steps))), out=steps)
    return np.cumsum(np.maximum(steps, 0, out=steps), out=steps)


def earlier(clock: Ints, samples: Ints, duration: int) -> Ints:
    """The first sample within `duration` before each of these, one sample back at least."""
    return np.minimum(np.searchsorted(clock, clock[samples] - duration), samples - 1)


def later(clock: Ints, samples: Ints, duration: int) -> Ints:
    """The last sample within `duration` after each of these, one sample on at least."""
    return np.maximum(np.searchsorted(clock, clock[samples] + duration, "right") - 1, samples + 1)


def with_times(function: Callable[..., Any], times: Ints | None) -> Callable[..., Any]:
    """A detector or an alert policy, given these times as `datetime64` if it takes `timestamps`."""
    if times is None or "timestamps" not in inspect.signature(function).parameters:
        return function
    return partial(function, timestamps=times.astype("datetime64[ns]"))  # a copy, which it may change
