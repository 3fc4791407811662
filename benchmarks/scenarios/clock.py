"""When a simulated stream is sampled, and what the local clock shows then."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from monitor.jit.arrays import Floats

MINUTE, HOUR, DAY = 60, 3600, 86_400
STEPS = (15, MINUTE, 5 * MINUTE)
WORKDAYS, WEDNESDAY, SATURDAY = range(5), 2, 5

# When each zone's clocks went forward by an hour in 2025, in UTC.
SUMMER_TIME = {
    "Europe/Berlin": "2025-03-30T01:00",
    "Europe/London": "2025-03-30T01:00",
    "Europe/Helsinki": "2025-03-30T01:00",
    "America/New_York": "2025-03-09T07:00",
    "America/Los_Angeles": "2025-03-09T10:00",
    "Australia/Adelaide": "2025-10-04T16:30",
    "Pacific/Auckland": "2025-09-27T14:00",
}


@dataclass(frozen=True)
class Clock:
    """An even grid of samples. All times are in seconds, counted from the first sample unless said."""

    zone: str
    start: int  # Unix time
    step: int
    days: float
    change: float  # to summer time

    @classmethod
    def draw(cls, rng: Generator, step: int, days: float) -> Self:
        """From any hour of any weekday, with the change to summer time anywhere in the first four weeks."""
        zone = str(rng.choice(list(SUMMER_TIME)))
        change = int(rng.integers(28 * DAY))
        start = int(datetime.fromisoformat(SUMMER_TIME[zone]).replace(tzinfo=UTC).timestamp()) - change
        return cls(zone, start, step, days, change)

    def __len__(self) -> int:
        return len(self.seconds)

    def __str__(self) -> str:
        return f"every {self.step} s in {self.zone}, summer time from day {self.change / DAY:.1f}"

    @cached_property
    def seconds(self) -> Floats:
        return np.arange(0.0, self.days * DAY, self.step)

    @cached_property
    def local(self) -> Floats:
        """What the local clock shows, as seconds since 1970."""
        winter = datetime.fromtimestamp(self.start - HOUR, ZoneInfo(self.zone)).utcoffset()
        assert winter is not None
        return self.start + winter.total_seconds() + self.seconds + HOUR * (self.seconds >= self.change)

    @cached_property
    def hour(self) -> Floats:
        return self.local % DAY / HOUR

    @cached_property
    def weekday(self) -> NDArray[np.int64]:
        """0 is Monday."""
        return ((self.local // DAY).astype(np.int64) + 3) % 7

    def daily(self, hour: float, local: bool) -> Floats:
        """When a job runs that is set for this hour of each day, by the local clock or by winter time."""
        shown = self.local if local else self.local[0] + self.seconds
        return self.seconds[1:][np.diff((shown - hour * HOUR) // DAY) > 0]

    def in_week_four(
        self, rng: Generator, hours: tuple[float, float] = (0, 24), weekdays: Collection[int] = range(7)
    ) -> float:
        """A random moment between two samples."""
        fits = self.during(21 * DAY, 28 * DAY) & np.isin(self.weekday, weekdays)
        fits &= (hours[0] <= self.hour) & (self.hour < hours[1])
        return float(rng.choice(self.seconds[fits]) - rng.uniform(0.05, 0.95) * self.step)

    def during(self, start: float, end: float) -> NDArray[np.bool_]:
        return (start <= self.seconds) & (self.seconds < end)

    def with_gaps(self, rng: Generator, spared: tuple[float, float] = (0, 0)) -> NDArray[np.bool_]:
        """Which samples arrive: two to five gaps of up to three hours take the others."""
        arrived = np.ones(len(self), bool)
        for start in rng.uniform(HOUR, self.seconds[-1], rng.integers(2, 6)):
            length = np.exp(rng.uniform(np.log(2 * self.step), np.log(3 * HOUR)))
            arrived &= ~self.during(start, start + length)
        return arrived | self.during(*spared)

    def timestamps(self, rng: Generator) -> NDArray[np.datetime64]:
        """Half of all senders are late by up to 50 ms, as a scrape is."""
        late = rng.integers(0, rng.choice([1, 50]), len(self))
        return ((self.start + self.seconds.astype(np.int64)) * 1000 + late).astype("M8[ms]").astype("M8[ns]")

    def describe(self, moment: float) -> str:
        shown = datetime.fromtimestamp(self.start + moment, ZoneInfo(self.zone))
        return f"day {moment / DAY:.1f} ({shown:%a %H:%M})"
