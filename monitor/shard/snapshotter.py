"""Chooses the detectors whose state a checkpoint saves."""

from collections import deque
from collections.abc import Iterable
from copy import deepcopy

import numpy as np

from monitor.engine.scorer import Scorer
from monitor.storage.snapshots import Snapshot, Snapshots

# A snapshot is due after one new sample for every so many bytes of state, which bounds both the writing that
# a sample causes and the samples to score again after a crash.
BYTES_PER_SAMPLE = 80
FEWEST_SAMPLES = 2000
MOST_BYTES = 128 << 20  # of snapshots for one checkpoint, since the scorer pauses to copy them

Changes = dict[int, Snapshot | None]  # by stream, its new snapshot, or None if its old one can go


class Snapshotter:
    """Its tables belong to the scorer's thread. Other threads only append to `urgent`."""

    def __init__(self, scorer: Scorer, snapshots: Snapshots) -> None:
        self._scorer, self._snapshots = scorer, snapshots
        self.urgent: deque[int] = deque()  # streams to snapshot at the next checkpoint
        self._unsaved: Changes = {}  # what the scorer's own tables could not give again

    @property
    def is_waiting(self) -> bool:
        """Whether a checkpoint is wanted even if no record has come."""
        return bool(self.urgent or self._unsaved)

    def keep(self, snapshots: Iterable[Snapshot]) -> None:
        """Save states that the scorer does not hold."""
        for snapshot in snapshots:
            stream = self._scorer.definitions.get(snapshot.stream)
            if stream is None or stream.generation == snapshot.generation:
                self._unsaved[snapshot.stream] = snapshot

    def discard(self, numbers: list[int]) -> None:
        self._unsaved |= dict.fromkeys(numbers)

    def discard_newer(self, next_number: int) -> None:
        """In a folder that was copied while its service ran, snapshots may be ahead of the checkpoint."""
        scorer = self._scorer
        newer = [
            number
            for number, _, position in self._snapshots.positions()
            if number >= next_number
            or (number in scorer.table and position > scorer.progress_of(number)["position"])
        ]
        self.save(dict.fromkeys(newer))

    def _snapshot(self, number: int) -> Snapshot:
        return Snapshot(number, *self._scorer.state_of(number))

    def take(self) -> Changes:
        """What a checkpoint is to save, with copies of the states most in need of it."""
        numbers, unsaved, sizes = self._scorer.snapshot_needs()
        need = unsaved / np.maximum(sizes / BYTES_PER_SAMPLE, FEWEST_SAMPLES)
        need += np.isin(numbers, [self.urgent.popleft() for _ in range(len(self.urgent))])
        due = np.argsort(-need)[: np.count_nonzero(need >= 1)]
        chosen = numbers[due[np.cumsum(sizes[due]) - sizes[due] < MOST_BYTES]]
        taken = {number: deepcopy(self._snapshot(number)) for number in chosen.tolist()}
        self._unsaved = {number: each for number, each in self._unsaved.items() if number not in taken}
        return self._unsaved | taken

    def save(self, changes: Changes) -> None:
        """On any thread, once the checkpoint is written."""
        if changes:
            discarded = [number for number, snapshot in changes.items() if snapshot is None]
            self._snapshots.save(filter(None, changes.values()), discarded)

    def mark_saved(self, changes: Changes) -> None:
        for number, snapshot in changes.items():
            if snapshot:
                self._scorer.mark_saved(*snapshot[:3])
            if self._unsaved.get(number) is snapshot:
                self._unsaved.pop(number, None)

    def save_all(self) -> None:
        """Once the scorer has stopped at a checkpoint."""
        numbers, _, sizes = self._scorer.snapshot_needs()
        parts = np.cumsum(sizes) // MOST_BYTES
        for part in np.unique(parts):
            self._snapshots.save(map(self._snapshot, numbers[parts == part].tolist()))
