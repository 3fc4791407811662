"""What a stream did at this time of day, on the last three days and in the last three weeks.

The history holds the mean of each slot of the day, five minutes long at least. A slot's place depends on its
time alone and is never cleared, so a gap or a wrong clock costs only the slots that it touches. Nothing
depends on where midnight lies, so there are no time zones, and summer time is found in the values.
"""

import math
from typing import Any

import numpy as np

from monitor.detectors.auto.inlining import inlined
from monitor.jit.arrays import Ints, Singles
from monitor.jit.compiler import kernel

SLOTS, DAYS = 288, 21  # of a day, at most; in the history
LEVEL, DAILY, WEEKLY, GUESSES = range(4)
EARLIER, NOW, LATER, SHIFTS = range(4)
CLEARER = 0.4  # usual residuals by which a shift of an hour must fit better to be summer time

CALENDAR = np.dtype(
    [
        ("position", "f8"),  # of the last sample, in slots
        ("stride", "f8"),  # slots between two samples, usually
        ("duration", "f8"),  # of a slot, in nanoseconds; 0 where samples are counted
        ("phase", "f8"),  # puts regular samples in the middle of their step, so that jitter moves none
        ("slot", "i8"),
        ("slots", "i8"),  # in a day
        ("total", "f4"),  # of this slot's values,
        ("count", "f4"),  # and their number
        # All that follows is relative to the stream's level.
        ("profile", "f4", (3,)),  # the blend of the guesses for the last slot, this one and the next
        ("shifted", "f4", (SHIFTS,)),  # the blend for an hour earlier, for now, and for an hour later
        ("misses", "f4", (SHIFTS,)),  # of those, over the last day
        ("doubt", "f4"),  # the guesses' mean distance from the blend
        ("guesses", "f4", (GUESSES,)),  # for this slot
        ("weights", "f4", (GUESSES,)),
        ("regrets", "f4", (GUESSES,)),  # how much further each lies from a slot's mean than the best does
        ("offsets", "f4", (GUESSES,)),  # growth since the days that each looks back to
        ("recorded", "f4"),  # slots
        ("weeks", "f4"),  # of which this slot is known
    ],
    align=True,
)


@inlined
def advance(calendar: Any, times: Ints, row: int) -> float:
    """Move to a sample's time. Returns the usual steps since the last, counting a day at most either way."""
    before = calendar.position
    if len(times) and calendar.duration:
        calendar.position = times[row] / calendar.duration + calendar.phase
    else:
        calendar.position += calendar.stride
    return min(max(calendar.position - before, -calendar.slots), calendar.slots) / calendar.stride


@inlined
def _median(first: float, second: float, third: float, fallback: float, reach: float) -> float:
    """Of three days, with `fallback` for an unknown one. A lone day may be a fault, so it has a `reach`."""
    unknown = math.isnan(first) + math.isnan(second) + math.isnan(third)
    first = fallback if math.isnan(first) else first
    second = fallback if math.isnan(second) else second
    third = fallback if math.isnan(third) else third
    if unknown == 2:
        return fallback + min(max(first + second + third - 3 * fallback, -reach), reach)
    return max(min(first, second), min(max(first, second), third))


@kernel(_nrt=False)
def _look_up(calendar: Any, history: Singles, slot: int, level: float, reach: float) -> tuple[float, float]:
    """The daily and the weekly guess for a slot."""
    day, days = slot // calendar.slots + DAYS, history[slot % calendar.slots]
    lag = level - calendar.offsets[DAILY]
    daily = _median(
        days[(day - 1) % DAYS] - lag, days[(day - 2) % DAYS] - lag, days[(day - 3) % DAYS] - lag, 0.0, reach
    )
    lag = level - calendar.offsets[WEEKLY]
    oldest = days[day % DAYS] - lag if slot >= calendar.slot else math.nan  # today has taken its place
    return daily, _median(days[(day - 7) % DAYS] - lag, days[(day - 14) % DAYS] - lag, oldest, daily, reach)


@inlined
def _blend(calendar: Any, guesses: tuple[float, float]) -> float:
    return calendar.weights[DAILY] * guesses[0] + calendar.weights[WEEKLY] * guesses[1]


@inlined
def _weigh(calendar: Any, mean: float, spread: float, trust: float) -> None:
    """Weigh each guess by its regret to the power of -4, after a slot with this mean."""
    guesses, regrets, weights = calendar.guesses, calendar.regrets, calendar.weights
    calendar.recorded += 1
    best = min(abs(mean), abs(mean - guesses[DAILY]), abs(mean - guesses[WEEKLY]))
    rate, total = max(trust, 0.25) / min(calendar.recorded, 7 * calendar.slots), 0.0
    for guess in range(GUESSES):
        regrets[guess] += rate * (abs(mean - guesses[guess]) - best + 0.01 * spread - regrets[guess])
    least = min(regrets[LEVEL], regrets[DAILY], regrets[WEEKLY])
    for guess in range(GUESSES):
        weights[guess] = max(least / regrets[guess], 1e-3) ** 4
        total += weights[guess]
    for guess in range(GUESSES):
        weights[guess] /= total
    for guess in range(DAILY, GUESSES):
        if guesses[guess] != guesses[guess - 1]:  # or it only stood in for one that is unknown
            miss = min(max(mean - guesses[guess], -2 * spread), 2 * spread)
            calendar.offsets[guess] += trust * miss / max(calendar.slots, 24)


@inlined
def _follow_summer_time(calendar: Any, mean: float, spread: float) -> None:
    """Move the clock by an hour once the stream has kept to that for some hours."""
    misses, hour = calendar.misses, (calendar.slots + 12) // 24
    for shift in range(SHIFTS):
        miss = min(abs(mean - calendar.shifted[shift]) / spread, 4.0)
        misses[shift] += (miss + 1e-9 - misses[shift]) / calendar.slots
    best = EARLIER if misses[EARLIER] < misses[LATER] else LATER
    if calendar.duration and calendar.recorded > 3 * calendar.slots and misses[best] < misses[NOW] - CLEARER:
        calendar.phase += (best - NOW) * hour
        calendar.position += (best - NOW) * hour
        misses[NOW] = misses[best]
        misses[EARLIER] = misses[LATER] = misses[NOW] + CLEARER


@kernel(_nrt=False)
def turn(calendar: Any, history: Singles, level: float, spread: float, reach: float, trust: float) -> None:
    """Record the slot that has ended, and look up the one at the calendar's position."""
    if calendar.count:
        mean = calendar.total / calendar.count
        history[calendar.slot % calendar.slots, calendar.slot // calendar.slots % DAYS] = mean
        _weigh(calendar, mean - level, spread, trust)
        _follow_summer_time(calendar, mean - level, spread)
    slot = calendar.slot = math.floor(calendar.position)
    calendar.total = calendar.count = 0
    guesses, hour = _look_up(calendar, history, slot, level, reach), (calendar.slots + 12) // 24
    now = _blend(calendar, guesses)
    calendar.guesses[DAILY], calendar.guesses[WEEKLY] = guesses
    calendar.profile[0] = _blend(calendar, _look_up(calendar, history, slot - 1, level, reach))
    calendar.profile[1] = now
    calendar.profile[2] = _blend(calendar, _look_up(calendar, history, slot + 1, level, reach))
    calendar.shifted[EARLIER] = _blend(calendar, _look_up(calendar, history, slot - hour, level, reach))
    calendar.shifted[NOW] = now
    calendar.shifted[LATER] = _blend(calendar, _look_up(calendar, history, slot + hour, level, reach))
    calendar.doubt = calendar.weeks = 0
    for guess in range(GUESSES):
        calendar.doubt += calendar.weights[guess] * abs(calendar.guesses[guess] - now)
        known = history[slot % calendar.slots, (slot // calendar.slots + 7 * guess) % DAYS]
        calendar.weeks += not math.isnan(known)


@inlined
def profile(calendar: Any) -> float:
    """The blend at the calendar's position, on a line between the middles of the slots."""
    along = calendar.position - calendar.slot - 0.5
    now = calendar.profile[1]
    return now + abs(along) * (calendar.profile[2 if along > 0 else 0] - now)


@inlined
def outside(calendar: Any, value: float) -> float:
    """How far a value lies above, or below, all that is expected within an hour either way."""
    earlier, now, later = calendar.shifted[EARLIER], calendar.shifted[NOW], calendar.shifted[LATER]
    return max(value - max(earlier, now, later), 0.0) + min(value - min(earlier, now, later), 0.0)


@kernel(_nrt=False)
def forget(calendar: Any, history: Singles, slots: int) -> None:
    """Drop the last slots, the one under way included."""
    calendar.total = calendar.count = 0
    for slot in range(calendar.slot - min(slots, DAYS * calendar.slots), calendar.slot):
        history[slot % calendar.slots, slot // calendar.slots % DAYS] = math.nan
