"""Samples of several sensors as rows on a grid of time.

Slot `k` stands for the time `k * interval`, and takes the samples that lie nearer to that than to any other.
It has a row if any sensor has a sample in it, so a gap stays a gap. Each sensor gives the row its nearest
sample in the slot, or else its latest earlier one for as long as that is held.
"""

import statistics
from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from monitor.detectors.times import SECOND, nanoseconds
from monitor.jit.arrays import Floats, Ints, Records

SAMPLE = np.dtype([("channel", np.int32), ("time", np.int64), ("value", np.float64)])
PATIENCE = 10  # by default a value is held for this many times its sensor's longest pause, counted in rows
LONGEST_HOLD = 10_000  # rows

_SUBSECOND = [digit * 10**power for power in range(9) for digit in (1, 2, 5)]
_WHOLE = [unit * count for unit in (1, 60) for count in (1, 2, 5, 10, 15, 20, 30)]
_ROUND = np.array(_SUBSECOND + [SECOND * each for each in _WHOLE + [3600 * h for h in (1, 2, 3, 6, 12, 24)]])


def samples_of(channel: int, times: Ints, values: Floats) -> Records:
    samples = np.empty(len(times), SAMPLE)
    samples["channel"], samples["time"], samples["value"] = channel, times, values
    return samples


def slot_of(times: Ints | int, interval: int) -> Ints:
    return np.add(times, interval // 2) // interval


class Held(Struct, frozen=True):
    """What the rows so far leave to the next ones, for each channel."""

    values: Floats
    ages: Ints
    pauses: Ints  # the longest yet
    slot: int = -(1 << 62)  # of the last row

    @classmethod
    def nothing(cls, channels: int) -> Self:
        return cls(np.full(channels, np.nan), np.zeros(channels, np.int64), np.zeros(channels, np.int64))


def to_rows(samples: Records, held: Held, interval: int, hold: int | None) -> tuple[Ints, Floats, Held]:
    """The times and values of the rows that these samples make, and what is held after them.

    A sample that comes after its slot's row was made only replaces the value that is held.
    """
    samples = samples[np.argsort(samples["time"], kind="stable")]
    channel, slot = samples["channel"], np.maximum(slot_of(samples["time"], interval), held.slot)
    slots, row = np.unique(np.append(held.slot, slot), return_inverse=True)  # row 0 is the last one made
    row, shape = row[1:], (len(slots), len(held.values))
    latest, heard = np.empty(shape), np.zeros(shape, bool)
    latest[0] = held.values
    latest[row, channel], heard[row, channel] = samples["value"], True

    source = np.maximum.accumulate(heard * np.arange(len(slots))[:, None])  # the row of each latest sample
    clock = np.arange(len(slots)) if hold is None else slots
    ages = clock[:, None] - clock[source] + (source == 0) * held.ages * ~heard[0]
    values = np.take_along_axis(latest, source, axis=0)
    was_known = np.isfinite(values[:-1])
    pauses = np.maximum.accumulate(np.vstack([held.pauses, (ages[:-1] + 1) * (heard[1:] & was_known)]))
    after = Held(values[-1].copy(), ages[-1].copy(), pauses[-1].copy(), int(slots[-1]))

    limit = (PATIENCE * pauses).clip(PATIENCE, LONGEST_HOLD) if hold is None else hold // interval
    values[ages > limit] = np.nan
    nearest_last = np.argsort(-np.abs(samples["time"] - slot * interval), kind="stable")
    values[row[nearest_last], channel[nearest_last]] = samples["value"][nearest_last]
    return slots[1:] * interval, values[1:], after


def on_grid(sensors: Sequence[tuple[Ints, Floats]], interval: str | None = None) -> tuple[Ints, Floats]:
    """Whole recordings of several sensors as the rows that `[[machines]]` would make of them.

    Args:
        sensors: Each one's times in Unix nanoseconds, and its values.
        interval: Such as "1m". By default it is the round one nearest to that of most sensors, and if they
            already share their times, those are kept.

    Returns:
        The rows' times, and their values of shape `(rows, sensors)`.

    >>> flow, speed = ([59, 121, 180], [1.0, 2.0, 3.0]), ([62], [900.0])
    >>> times, rows = on_grid([(np.array(t) * SECOND, np.array(v)) for t, v in (flow, speed)])
    >>> (times // SECOND).tolist(), rows.tolist()
    ([60, 120, 180], [[1.0, 900.0], [2.0, 900.0], [3.0, 900.0]])
    """
    samples = np.concatenate([samples_of(channel, *sensor) for channel, sensor in enumerate(sensors)])
    step = nanoseconds(interval) if interval else _usual_interval(sensors, np.unique(samples["time"]))
    return to_rows(samples, Held.nothing(len(sensors)), step, None)[:2]


def _usual_interval(sensors: Sequence[tuple[Ints, Floats]], times: Ints) -> int:
    # A sensor that reports only changes skips steps, so its shorter ones tell its rate.
    steps = [
        np.quantile(own.astype(float), 0.25) for each, _ in sensors if len(own := np.diff(np.unique(each)))
    ]
    usual = statistics.median_low(steps or [1])
    interval = int(_ROUND[np.abs(np.log(_ROUND / usual)).argmin()])
    return 1 if len(times) <= 1.1 * len(np.unique(slot_of(times, interval))) else interval
