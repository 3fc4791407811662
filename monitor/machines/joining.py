"""One machine's samples while they wait for the other sensors' to arrive.

The service's clock comes in as `now`, from the journal, so the same records always make the same rows.
"""

from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from monitor.detectors.times import SECOND
from monitor.jit.arrays import Floats, Ints, Records
from monitor.machines.grid import Held, samples_of, slot_of, to_rows

SETTLE = 5 * SECOND  # without a new member, before the first row fixes the channels
MAX_WAITING = 1_000_000  # samples


class Timing(NamedTuple):
    """In nanoseconds."""

    interval: int
    wait: int
    hold: int | None


class Arrival(Struct, frozen=True):
    """The samples that arrived within a second."""

    at: int
    samples: Records
    first: int  # of their times
    last: int

    @classmethod
    def of(cls, at: int, samples: Records) -> Self:
        return cls(at, samples, int(samples["time"].min()), int(samples["time"].max()))


class Joint(Struct, frozen=True):
    """It never changes in place, so a checkpoint can keep it as it is."""

    members: tuple[str, ...] = ()
    newest: tuple[int, ...] = ()  # the time of each member's last sample
    held: Held = field(default_factory=lambda: Held.nothing(0))
    waiting: tuple[Arrival, ...] = ()
    settles_at: int = 0
    rows: int = 0  # made so far

    def with_member(self, name: str, now: int) -> "Joint":
        """The rows begin anew, with one more channel."""
        members = (*self.members, name)
        return Joint(members, (*self.newest, 0), Held.nothing(len(members)), self.waiting, now + SETTLE)

    def with_samples(self, name: str, times: Ints, values: Floats, now: int) -> "Joint":
        channel, waiting = self.members.index(name), self.waiting
        newest = (*self.newest[:channel], int(times[-1]), *self.newest[channel + 1 :])
        samples = samples_of(channel, times, values)
        if waiting and abs(now - waiting[-1].at) < SECOND:
            now, samples, waiting = (
                waiting[-1].at,
                np.concatenate([waiting[-1].samples, samples]),
                waiting[:-1],
            )
        return replace(self, newest=newest, waiting=(*waiting, Arrival.of(now, samples)))

    def due(self, timing: Timing, now: int) -> int | None:
        """The end of the last slot that is complete or overdue, if any samples wait before it."""
        is_full = sum(len(arrival.samples) for arrival in self.waiting) > MAX_WAITING
        if now < self.settles_at and not is_full:
            return None
        slot = min(self.newest) // timing.interval if len(self.members) > 1 else self.held.slot
        overdue = [a.last for a in self.waiting if is_full or now - a.at >= timing.interval + timing.wait]
        if overdue:
            slot = max(slot, int(slot_of(max(overdue), timing.interval)))
        end = (slot + 1) * timing.interval - timing.interval // 2
        return end if any(arrival.first < end for arrival in self.waiting) else None

    def take_rows(self, end: int, timing: Timing, now: int) -> tuple[Ints, Floats, "Joint"]:
        """The times and values of the rows before `end`, and the joint without them."""
        samples = np.concatenate([a.samples[a.samples["time"] < end] for a in self.waiting if a.first < end])
        waiting = tuple(
            a if a.first >= end else Arrival.of(a.at, a.samples[a.samples["time"] >= end])
            for a in self.waiting
            if a.last >= end
        )
        held, first = self.held, int(slot_of(samples["time"].min(), timing.interval))
        if max(first, now // timing.interval) < held.slot - 1:  # the last row's time was a wrong one
            held = replace(held, slot=first - 1)
        times, values, held = to_rows(samples, held, timing.interval, timing.hold)
        return times, values, replace(self, held=held, waiting=waiting, rows=self.rows + len(times))
