"""Writes checkpoints, on a thread of its own, and knows how much the last one leaves uncovered."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from monitor.shard.allocator import release_unused
from monitor.shard.clock import Clock
from monitor.shard.snapshotter import Changes, Snapshotter
from monitor.shard.worker import Task
from monitor.storage.store import Checkpoint, Store

log = logging.getLogger(__name__)

# A checkpoint follows whichever comes first.
CHECKPOINT_VALUES = 1 << 20  # or 16 for each stream, since it writes a row for each
CHECKPOINT_RECORDS = 10_000
CHECKPOINT_SECONDS = 300.0


class Checkpointer:
    """`secured` is told the journal's position once a checkpoint covers it."""

    def __init__(
        self,
        store: Store,
        snapshotter: Snapshotter,
        on_scorer: Callable[[Task], None],
        secured: Callable[[Any], None],
        clock: Clock,
    ) -> None:
        self._store, self._snapshotter, self._on_scorer = store, snapshotter, on_scorer
        self._secured, self._clock = secured, clock
        self.records = 0  # applied since the last checkpoint was started
        self._values = self._started = self._filed = 0  # in all; when the last was started; that one covers
        self._start_time = clock.elapsed()
        self.busy = False
        self.trouble: str | None = None  # why the last one failed
        self._thread = ThreadPoolExecutor(1, "checkpoint")

    @property
    def age(self) -> float:
        return self._clock.elapsed() - self._start_time

    @property
    def unfiled(self) -> int:
        """Values that the journal must keep, since no checkpoint covers them."""
        return self._values - self._filed

    def count(self, values: int) -> None:
        """A record has been applied, or late samples have been kept."""
        self._values += values
        self.records += 1

    def is_due(self, streams: int) -> bool:
        enough = self._values - self._started >= max(CHECKPOINT_VALUES, 16 * streams)
        return enough or self.records >= CHECKPOINT_RECORDS

    def start(self) -> int:
        """The catalog's half has been taken. Returns the values that it covers, for `write`."""
        self.records, self._started, self._start_time = 0, self._values, self._clock.elapsed()
        self.busy = True
        return self._values

    def write(self, checkpoint: Checkpoint, values: int) -> None:
        """On the scorer's thread, while its state is that of the checkpoint."""
        self._store.log.recent.cut()
        packed = self._thread.submit(checkpoint.packed)  # a task apart, so its tables are freed early
        moment = checkpoint.position, checkpoint.step, values
        self._thread.submit(self._write, *moment, packed, self._snapshotter.take())

    def _write(
        self, position: Any, step: int, values: int, packed: Future[bytes], snapshots: Changes
    ) -> None:
        try:
            self._store.checkpoint(step, packed.result())
            self._snapshotter.save(snapshots)
            self._on_scorer(lambda _: self._snapshotter.mark_saved(snapshots))
            self._secured(position)
            self._filed, self.trouble = values, None
        except Exception as error:  # the journal still has everything, and the next checkpoint tries again
            log.exception("a checkpoint failed")
            self.trouble = f"a checkpoint failed: {error}"
        self.busy = False
        release_unused()

    def close(self) -> None:
        self._thread.shutdown()
