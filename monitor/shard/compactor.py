"""Applies the retention to the score log and merges its small files, on a thread of its own."""

import logging
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from monitor.shard.allocator import release_unused
from monitor.shard.clock import Clock
from monitor.shard.view import View
from monitor.storage.extents import END
from monitor.storage.store import Store

log = logging.getLogger(__name__)

PINNED = 30 * 86_400  # seconds past the retention for which a detector can keep rows that it needs
INTERVAL = 60.0  # seconds between applications of the retention, each of which lists every snapshot


class Compactor:
    """`holding` is told of streams that keep old rows for want of a newer snapshot."""

    def __init__(self, store: Store, view: View, holding: Callable[[list[int]], None], clock: Clock) -> None:
        self._store, self._view, self._holding, self._clock = store, view, holding, clock
        self._applied = -math.inf
        self._thread, self._closing = ThreadPoolExecutor(1, "compact"), threading.Event()
        self._round: Future[None] | None = None

    def start(self, retention: float | None) -> None:
        """Start a round, unless one is under way."""
        if not self._closing.is_set() and (self._round is None or self._round.done()):
            self._round = self._thread.submit(self._compact, retention)

    def _compact(self, retention: float | None) -> None:
        try:
            if retention and self._clock.elapsed() - self._applied >= min(INTERVAL, retention / 10):
                self._applied, needed_from = self._clock.elapsed(), self._view.needed_from()
                self._store.apply_retention(retention + PINNED, np.full_like(needed_from, END))
                self._holding(self._store.apply_retention(retention, needed_from).tolist())
            while not self._closing.is_set() and self._store.merge((retention or math.inf) / 4):
                release_unused()
        except Exception:
            log.exception("compacting the score log failed")

    def close(self) -> None:
        self._closing.set()
        self._thread.shutdown()
