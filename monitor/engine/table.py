"""A row for each stream that is in memory. Streams come and go, and their numbers only rise."""

import numpy as np

from monitor.engine.rows import Numbers
from monitor.jit.arrays import Flags, Ints, Records

ABSENT = -1


def _grown(array: np.ndarray, size: int, fill: int) -> np.ndarray:
    longer = np.zeros(max(size, len(array) * 3 // 2), array.dtype)
    if fill:
        longer[:] = fill
    longer[: len(array)] = array
    return longer


class StreamTable:
    """Columns of records in which a stream has a slot. A free slot holds zeros, and is used again.

    >>> table = StreamTable(np.array([7]), counts=np.ones(1, [("n", "i8")]))
    >>> table.add(9), table.remove(7), table.add(12), table.numbers.tolist()
    (1, None, 0, [12, 9])
    """

    def __init__(self, numbers: Numbers | Ints, **columns: Records) -> None:
        self.columns = columns
        self.numbers = numbers.astype(np.int32)  # by slot
        self.slot_of = np.full(numbers.max(initial=0) + 1, ABSENT, np.int32)  # by number
        self.slot_of[numbers] = np.arange(len(numbers))
        self._used, self._free = len(numbers), list[int]()

    def __getitem__(self, column: str) -> Records:
        return self.columns[column]

    def __contains__(self, number: int) -> bool:
        return number < len(self.slot_of) and self.slot_of[number] != ABSENT

    def add(self, number: int) -> int:
        """Give a stream a slot. Views of the columns may be stale afterwards."""
        slot = self._free.pop() if self._free else self._used
        self._used = max(self._used, slot + 1)
        if slot >= len(self.numbers):
            self.numbers = _grown(self.numbers, slot + 1, ABSENT)
            self.columns = {name: _grown(rows, len(self.numbers), 0) for name, rows in self.columns.items()}
        if number >= len(self.slot_of):
            self.slot_of = _grown(self.slot_of, number + 1, ABSENT)
        self.numbers[slot], self.slot_of[number] = number, slot
        return slot

    def remove(self, number: int) -> None:
        slot = int(self.slot_of[number])
        for rows in self.columns.values():
            rows[slot] = np.zeros((), rows.dtype)
        self.numbers[slot] = self.slot_of[number] = ABSENT
        self._free.append(slot)

    def where(self, chosen: Flags | None = None) -> Numbers:
        """The numbers, ascending, of all streams or of those in the chosen slots."""
        used = self.numbers != ABSENT
        return np.sort(self.numbers[used if chosen is None else used & chosen])

    def rows(self, column: str, numbers: Numbers | Ints) -> Records:
        """A copy of these streams' rows."""
        return self.columns[column].take(self.slot_of[numbers])
