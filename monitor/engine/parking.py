"""The events of streams that wait for a fit, each stream's in order."""

import numpy as np

from monitor.engine.definition import Definition
from monitor.engine.events import Expiry, joined, weight
from monitor.engine.rows import Numbers, Rows, expand

Parked = Rows | Definition | Expiry  # an expiry is of one stream

FEW = 1 << 16  # values that are sooner looked through again than sorted


class _Sorted:
    """Rows from which some streams' are taken without a look at the others."""

    def __init__(self, rows: Rows) -> None:
        self._hold(rows.by_stream())

    def _hold(self, rows: Rows) -> None:
        self._rows, self._kept, self.size = rows, np.ones(rows.size, np.bool_), rows.size

    def rest(self) -> Rows:
        return self._rows if self.size == self._rows.size else self._rows.pick(self._kept)

    def take(self, streams: Numbers) -> list[Rows]:
        starts, stops = (self._rows.streams.searchsorted(streams, side) for side in ("left", "right"))
        if (starts == stops).all():
            return []
        positions = expand(starts, stops - starts)
        positions = positions[self._kept[positions]]
        taken = self._rows.pick(positions)
        self._kept[positions] = False
        self.size -= taken.size
        if 2 * self.size < self._rows.size:
            self._hold(self.rest())
        return [taken]


class Parking:
    def __init__(self) -> None:
        self._older: list[_Sorted | Definition | Expiry] = []
        self._newer: list[Parked] = []

    def add(self, event: Parked) -> None:
        self._newer.append(event)

    def events(self) -> list[Parked]:
        return [event.rest() if isinstance(event, _Sorted) else event for event in self._older] + self._newer

    def release(self, streams: set[int]) -> list[Parked]:
        """Give up all events of these streams, and a few of others, to be parked again."""
        newer, self._newer = self._newer, []
        if sum(map(weight, newer)) >= FEW:
            self._older += (_Sorted(event) if isinstance(event, Rows) else event for event in joined(newer))
            newer = []
        numbers = np.array(sorted(streams), np.int32)
        released: list[Parked] = []
        staying: list[_Sorted | Definition | Expiry] = []
        for event in self._older:
            if isinstance(event, _Sorted):
                released += event.take(numbers)
                staying += [event] if event.size else []
            elif (event.streams[0] if isinstance(event, Expiry) else event.number) in streams:
                released.append(event)
            else:
                staying.append(event)
        self._older = staying
        return released + newer
