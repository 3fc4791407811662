"""Chooses the detectors whose state a checkpoint saves."""

from collections import deque

import numpy as np

from monitor.engine.orders import Retired
from monitor.engine.scorer import Scorer
from monitor.storage.snapshots import Snapshot, Snapshots

# A snapshot is due after one new sample for every so many bytes of state, which bounds both the writing that
# a sample causes and the samples to score again after a crash.
BYTES_PER_SAMPLE = 80
FEWEST_SAMPLES = 2000
MOST_BYTES = 128 << 20  # of snapshots for one checkpoint, since the scorer pauses to copy them


class Snapshotter:
    """Its tables belong to the scorer's thread. Other threads only append to `urgent`."""

    def __init__(self, scorer: Scorer, snapshots: Snapshots) -> None:
        self._scorer, self._snapshots = scorer, snapshots
        self.urgent: deque[int] = deque()  # streams to snapshot at the next checkpoint
        self._discarded: set[int] = set()
        self._retired: dict[int, Snapshot] = {}

    def discard(self, numbers: list[int]) -> None:
        self._discarded.update(numbers)

    def retire(self, states: list[Retired]) -> None:
        self._retired |= {state.number: Snapshot(*state) for state in states}

    def _snapshot(self, number: int) -> Snapshot:
        return Snapshot(number, *self._scorer.state_of(number))

    def take(self) -> tuple[list[Snapshot], set[int]]:
        """Copies of the states most in need of a snapshot, and the streams whose snapshots can go."""
        numbers, unsaved, sizes = self._scorer.snapshot_needs()
        need = unsaved / np.maximum(sizes / BYTES_PER_SAMPLE, FEWEST_SAMPLES)
        need += np.isin(numbers, [self.urgent.popleft() for _ in range(len(self.urgent))])
        due = np.flatnonzero(need >= 1)
        due = due[np.argsort(-need[due])]
        due = due[np.cumsum(sizes[due]) - sizes[due] < MOST_BYTES]
        taken = [
            each._replace(state=each.state.copy()) for each in map(self._snapshot, numbers[due].tolist())
        ]
        for snapshot in taken:
            self._scorer.mark_saved(*snapshot[:3])
        retired, self._retired = self._retired, {}
        discarded, self._discarded = self._discarded, set()
        return [*retired.values(), *taken], discarded

    def save(self, snapshots: list[Snapshot], discarded: set[int]) -> None:
        """Write what `take` gave, on any thread."""
        if snapshots or discarded:
            self._snapshots.save(snapshots, discarded)

    def save_all(self) -> None:
        """Once the scorer has stopped at a checkpoint."""
        changed, _, sizes = self._scorer.snapshot_needs()
        parts = np.cumsum(sizes) // MOST_BYTES
        for part in np.unique(parts):
            self._snapshots.save(map(self._snapshot, changed[parts == part].tolist()))
