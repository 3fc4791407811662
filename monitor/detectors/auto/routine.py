"""What is routine around this time of day: how high and low the stream goes, how noisy it is, what is due.

A ring holds a summary of each half hour of the last eight days. What happened on two days is routine.
"""

import math
from typing import Any

import numpy as np

from monitor.jit.arrays import Singles
from monitor.jit.compiler import kernel
from monitor.jit.memory import scratch

PERIODS, DAYS = 48, 8  # of a day, at most; in the ring
# A summary. The lowest value is negated, so that both ends are treated alike.
HIGH, LOW, NOISE, ERROR, SUMMARY = range(5)
ENDS = 2

ROUTINE = np.dtype(
    [
        ("period", "i8"),
        ("periods", "i8"),  # in a day
        ("count", "f4"),  # of this period's samples
        ("summary", "f4", (SUMMARY,)),  # of this period so far, with sums for the means
        ("usual", "f4", (SUMMARY,)),  # around this time; NaN until two days are known
        ("due", "f4", (ENDS,)),  # what is usually reached by an hour ago,
        ("reached", "f4", (ENDS,)),  # and what has been reached since an hour before that
        ("range", "f4", (ENDS,)),  # what was reached on two days of the last eight
        ("daily", "f4", (ENDS, DAYS)),
    ],
    align=True,
)


@kernel(_nrt=False)
def note(routine: Any, value: float, noise: float, error: float) -> None:
    """Add a sample, with the sizes of its two residuals."""
    summary, reached = routine.summary, routine.reached
    for end, outward in ((HIGH, value), (LOW, -value)):
        summary[end] = max(summary[end], outward) if routine.count else outward
        reached[end] = max(reached[end], outward)
    summary[NOISE] += noise
    summary[ERROR] += error
    routine.count += 1


@kernel(_nrt=False)
def _over(ring: Singles, part: int, first: int, last: int) -> float:
    """The extreme or the mean of one part of the periods `first` to `last`; NaN if none is known."""
    most, total, count, place = -math.inf, 0.0, 0, first % len(ring)
    for _ in range(last + 1 - first):
        if not math.isnan(ring[place, part]):
            most, total, count = max(most, ring[place, part]), total + ring[place, part], count + 1
        place = place + 1 if place + 1 < len(ring) else 0
    return math.nan if not count else most if part < ENDS else total / count


@kernel(_nrt=False)
def _across_days(ring: Singles, part: int, first: int, last: int, median: bool) -> float:
    """The second highest, or the lower median, of `_over` on the last seven days, if two are known."""
    ranked, count, periods = scratch(DAYS, np.float64, DAYS), 0, len(ring) // DAYS
    for day in range(1, DAYS):
        value, place = _over(ring, part, first - day * periods, last - day * periods), count
        if not math.isnan(value):
            while place and ranked[place - 1] < value:
                ranked[place] = ranked[place - 1]
                place -= 1
            ranked[place], count = value, count + 1
    return math.nan if count < 2 else ranked[count // 2 if median else 1]


@kernel(_nrt=False)
def _widen(routine: Any, new_day: bool) -> None:
    """Enter the period that has ended in its day's extremes, and find the second highest of those."""
    for end in range(ENDS):
        daily = routine.daily[end]
        daily[0] = max(daily[0], routine.summary[end])
        first = second = -math.inf
        for value in daily:
            first, second = max(first, value), max(second, min(first, value))
        routine.range[end] = second
        if new_day:
            for day in range(DAYS - 1, 0, -1):
                daily[day] = daily[day - 1]
            daily[0] = -math.inf


@kernel(_nrt=False)
def turn_period(routine: Any, ring: Singles, period: int) -> None:
    """Record the period that has ended, and look up what is usual in this one."""
    periods, hour = routine.periods, routine.periods // 24
    if routine.count:
        for part in range(SUMMARY):
            ring[routine.period % len(ring), part] = routine.summary[part] / (
                routine.count if part >= ENDS else 1
            )
        _widen(routine, period // periods != routine.period // periods)
    routine.period, routine.count = period, 0
    routine.summary[NOISE] = routine.summary[ERROR] = 0
    for part in range(SUMMARY):
        around = hour if part < ENDS else hour // 2
        routine.usual[part] = _across_days(ring, part, period - around, period + around, part == ERROR)
    first, last = period - hour - 2, period - hour - 1
    for end in range(ENDS):
        due = _across_days(ring, end, first, last, np.bool_(True))
        last_week = _over(ring, end, first - 7 * periods, last - 7 * periods)
        routine.due[end] = last_week if last_week < due else due
        reached = _over(ring, end, first - hour - 1, period - 1)
        routine.reached[end] = math.inf if math.isnan(reached) else reached


@kernel(_nrt=False)
def forget_periods(routine: Any, ring: Singles, periods: int) -> None:
    """Drop the last periods, the one under way included, and today's and yesterday's extremes."""
    routine.count = routine.summary[NOISE] = routine.summary[ERROR] = 0
    for period in range(routine.period - min(periods, len(ring)), routine.period):
        for part in range(SUMMARY):
            ring[period % len(ring), part] = math.nan
    for end in range(ENDS):
        routine.daily[end, 0] = routine.daily[end, 1] = routine.daily[end, 2]
