"""Chooses the detectors whose state a checkpoint saves."""

from collections import deque

import numpy as np

from monitor.engine.dispatch import SCORING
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

    def discard(self, numbers: list[int]) -> None:
        self._discarded.update(numbers)

    def _snapshot(self, number: int) -> Snapshot:
        position = int(self._scorer.progress["position"][number])
        return Snapshot(
            number, self._scorer.definitions[number].generation, position, self._scorer.states[number]
        )

    def take(self) -> tuple[list[Snapshot], set[int]]:
        """Copies of the states most in need of a snapshot, and the streams whose snapshots can go."""
        progress = self._scorer.progress
        need = (progress["position"] - progress["saved"]) / np.maximum(
            8 * progress["size"] / BYTES_PER_SAMPLE, FEWEST_SAMPLES
        )
        urgent = [self.urgent.popleft() for _ in range(len(self.urgent))]
        need[urgent] = np.where(need[urgent] > 0, need[urgent] + 1, 0)
        due = np.flatnonzero((need >= 1) & (progress["phase"] == SCORING))
        due = due[np.argsort(-need[due])]
        sizes = 8 * progress["size"][due]
        due = due[np.cumsum(sizes) - sizes < MOST_BYTES]
        progress["saved"][due] = progress["position"][due]
        discarded, self._discarded = self._discarded, set()
        return [
            each._replace(state=each.state.copy()) for each in map(self._snapshot, due.tolist())
        ], discarded

    def save(self, snapshots: list[Snapshot], discarded: set[int]) -> None:
        """Write what `take` gave, on any thread."""
        if snapshots or discarded:
            self._snapshots.save(snapshots, discarded)

    def save_all(self) -> None:
        """Once the scorer has stopped at a checkpoint."""
        progress = self._scorer.progress
        changed = np.flatnonzero((progress["phase"] == SCORING) & (progress["position"] > progress["saved"]))
        parts = np.cumsum(8 * progress["size"][changed]) // MOST_BYTES
        for part in np.unique(parts):
            self._snapshots.save(map(self._snapshot, changed[parts == part].tolist()))
