"""Housekeeping beside the scorer: alerts, checkpoints, snapshots, merging of files, and retention."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from monitor.engine.definition import Definition
from monitor.engine.dispatch import SCORING
from monitor.engine.scorer import Scorer
from monitor.jit.arrays import Ints
from monitor.shard.allocator import release_unused
from monitor.storage.database import DISK_ERRORS
from monitor.storage.snapshots import Snapshot, Snapshots
from monitor.storage.store import Checkpoint, Store

log = logging.getLogger(__name__)

# A snapshot is due after one new sample for every so many bytes of state, which bounds both the writing that
# a sample causes and the samples to score again after a crash.
BYTES_PER_SAMPLE = 80
FEWEST_SAMPLES = 2000
MOST_BYTES = 128 << 20  # of snapshots for one checkpoint, since the scorer pauses to copy them
FLUSH = 0.25  # seconds between writes of alerts, which other processes see that much later


class Keeper:
    def __init__(
        self, store: Store, snapshots: Snapshots, scorer: Scorer, secured: Callable[[int], None]
    ) -> None:
        self._store, self._snapshots, self._scorer, self._secured = store, snapshots, scorer, secured
        self.retention: float | None = None
        self.urgent: set[int] = set()  # streams to snapshot at the next checkpoint
        self.discarded: set[int] = set()  # and those whose snapshots it deletes
        self.trouble: str | None = None  # why the last checkpoint failed
        self._checkpoints = ThreadPoolExecutor(1, "checkpoint")
        self._tidying = ThreadPoolExecutor(1, "tidy")
        self._tidy: Future[None] | None = None
        self._closing, self.alerted = threading.Event(), threading.Event()
        self._flusher = threading.Thread(target=self._flush, name="alerts", daemon=True)
        self._flusher.start()

    def _flush(self) -> None:
        while not self._closing.is_set():
            self.alerted.wait()
            self.alerted.clear()
            with suppress(*DISK_ERRORS):  # the next checkpoint tries again, and tells of a failure
                self._store.flush()
            self._closing.wait(FLUSH)

    def _name(self, number: int) -> str:
        return self._scorer.definitions[number].name

    def _snapshot(self, number: int) -> Snapshot:
        position = int(self._scorer.progress["position"][number])
        return Snapshot(
            number, self._scorer.definitions[number].generation, position, self._scorer.states[number]
        )

    def _due(self) -> list[int]:
        """The streams most in need of a snapshot."""
        progress = self._scorer.progress
        need = (progress["position"] - progress["saved"]) / np.maximum(
            8 * progress["size"] / BYTES_PER_SAMPLE, FEWEST_SAMPLES
        )
        urgent = list(self.urgent)
        need[urgent] = np.where(need[urgent] > 0, need[urgent] + 1, 0)
        due = np.flatnonzero((need >= 1) & (progress["phase"] == SCORING))
        due = due[np.argsort(-need[due])]
        sizes = 8 * progress["size"][due]
        return due[np.cumsum(sizes) - sizes < MOST_BYTES].tolist()

    def begin(self, checkpoint: Checkpoint, done: Callable[[bool], None]) -> None:
        """Start a checkpoint. Called on the scorer's thread, while its state is that of the checkpoint."""
        self._store.log.recent.cut()
        due = self._due()
        snapshots = [taken._replace(state=taken.state.copy()) for taken in map(self._snapshot, due)]
        self._scorer.progress["saved"][due] = self._scorer.progress["position"][due]
        self.urgent.difference_update(due)
        discarded, self.discarded = self.discarded, set()
        packed = self._checkpoints.submit(checkpoint.packed)  # a task apart, so its tables are freed early
        moment = checkpoint.position, checkpoint.step
        self._checkpoints.submit(self._write, *moment, packed, snapshots, discarded, done)

    def _write(
        self,
        position: int,
        step: int,
        packed: Future[bytes],
        snapshots: list[Snapshot],
        discarded: set[int],
        done: Callable[[bool], None],
    ) -> None:
        try:
            self._store.checkpoint(step, packed.result(), self._name)
            if snapshots or discarded:
                self._snapshots.save(snapshots, discarded)
            self._secured(position)
            self.trouble = None
        except Exception as error:  # the journal still has everything, and the next checkpoint tries again
            log.exception("a checkpoint failed")
            self.trouble = f"a checkpoint failed: {error}"
        done(self.trouble is None)
        release_unused()

    def tidy(self, pinned: Callable[[], Ints]) -> None:
        """Start to merge files and apply the retention, which leaves `pinned` streams what they need."""
        if not self._closing.is_set() and (self._tidy is None or self._tidy.done()):
            self._tidy = self._tidying.submit(self._tidy_up, pinned)

    def _tidy_up(self, pinned: Callable[[], Ints]) -> None:
        try:
            if self.retention:
                holding = self._store.retire(
                    time.time() - self.retention, self._needed_from(pinned()), self._name
                )
                self.urgent.update(holding.tolist())
            while not self._closing.is_set() and self._store.merge(
                (self.retention or math.inf) / 4, self._name
            ):
                release_unused()
        except Exception:
            log.exception("tidying the score log failed")

    def _needed_from(self, pinned: Ints) -> Ints:
        """For each stream, the first sample that its detector's state could not be rebuilt without."""
        streams: list[Definition] = self._scorer.definitions[:]
        needed = np.full(len(streams), np.iinfo(np.int64).max)
        pinned = pinned[pinned < len(streams)]
        needed[pinned] = [streams[number].generation_start for number in pinned.tolist()]
        for number, generation, position in self._snapshots.positions():
            if number < len(streams) and generation == streams[number].generation:
                needed[number] = max(needed[number], position)
        return needed

    def close(self, save: bool) -> None:
        """Finish. With `save`, the scorer has stopped at a checkpoint, and every stream gets a snapshot."""
        self._closing.set()
        self.alerted.set()
        self._flusher.join()
        self._checkpoints.shutdown()
        self._tidying.shutdown()
        if save and self.trouble is None:
            progress = self._scorer.progress
            changed = np.flatnonzero(
                (progress["phase"] == SCORING) & (progress["position"] > progress["saved"])
            )
            parts = np.cumsum(8 * progress["size"][changed]) // MOST_BYTES
            for part in np.unique(parts):
                self._snapshots.save(map(self._snapshot, changed[parts == part].tolist()))
