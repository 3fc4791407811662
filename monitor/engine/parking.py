"""The events of streams that wait for a fit, each stream's in order."""

import numpy as np

from monitor.engine.definition import Definition
from monitor.engine.events import Ending, Expiry, Restored, joined, weight
from monitor.engine.rows import Numbers, Rows, expand

Change = Definition | Ending | Expiry | Restored  # each of one stream
Parked = Rows | Change

FEW = 1 << 16  # values that are sooner looked through again than sorted


def number_of(change: Change) -> int:
    if isinstance(change, Ending):
        return change.streams[0]
    return (change.stream if isinstance(change, Restored) else change).number


class _Sorted:
    """Rows from which some streams' are taken without a look at the others."""

    def __init__(self, rows: Rows) -> None:
        self._hold(rows.by_stream())

    def _hold(self, rows: Rows) -> None:
        self.rows, self._kept, self.size = rows, np.ones(rows.size, np.bool_), rows.size

    def rest(self) -> Rows:
        return self.rows if self.size == self.rows.size else self.rows.pick(self._kept)

    def take(self, streams: Numbers) -> list[Rows]:
        starts, stops = (self.rows.streams.searchsorted(streams, side) for side in ("left", "right"))
        if (starts == stops).all():
            return []
        positions = expand(starts, stops - starts)
        positions = positions[self._kept[positions]]
        taken = self.rows.pick(positions)
        self._kept[positions] = False
        self.size -= taken.size
        if 2 * self.size < self.rows.size:
            self._hold(self.rest())
        return [taken]


class Parking:
    def __init__(self) -> None:
        self._older: list[_Sorted | Change] = []
        self._newer: list[Parked] = []

    def add(self, event: Parked) -> None:
        self._newer.append(event)

    def events(self) -> list[Parked]:
        return [event.rest() if isinstance(event, _Sorted) else event for event in self._older] + self._newer

    def rows(self) -> list[Rows]:
        """The rows that are parked, among some that have been released."""
        events = (event.rows if isinstance(event, _Sorted) else event for event in self._older + self._newer)
        return [event for event in events if isinstance(event, Rows)]

    def release(self, streams: set[int]) -> list[Parked]:
        """Give up all events of these streams, and a few of others, to be parked again."""
        newer, self._newer = self._newer, []
        if sum(map(weight, newer)) >= FEW:
            self._older += (_Sorted(event) if isinstance(event, Rows) else event for event in joined(newer))
            newer = []
        numbers = np.array(sorted(streams), np.int32)
        released: list[Parked] = []
        staying: list[_Sorted | Change] = []
        for event in self._older:
            if isinstance(event, _Sorted):
                released += event.take(numbers)
                staying += [event] if event.size else []
            elif number_of(event) in streams:
                released.append(event)
            else:
                staying.append(event)
        self._older = staying
        return released + newer
