"""Applies the retention to the score log and merges its small files, on a thread of its own."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from monitor.shard.allocator import release_unused
from monitor.shard.view import View
from monitor.storage.store import Store

log = logging.getLogger(__name__)


class Compactor:
    """`holding` is told of streams that keep old rows for want of a newer snapshot."""

    def __init__(self, store: Store, view: View, holding: Callable[[list[int]], None]) -> None:
        self._store, self._view, self._holding = store, view, holding
        self._thread, self._closing = ThreadPoolExecutor(1, "compact"), threading.Event()
        self._round: Future[None] | None = None

    def start(self, retention: float | None) -> None:
        """Start a round, unless one is under way."""
        if not self._closing.is_set() and (self._round is None or self._round.done()):
            self._round = self._thread.submit(self._compact, retention)

    def _compact(self, retention: float | None) -> None:
        store, name_of = self._store, self._view.name
        try:
            if retention:
                self._holding(
                    store.retire(time.time() - retention, self._view.needed_from(), name_of).tolist()
                )
            while not self._closing.is_set() and store.merge((retention or math.inf) / 4, name_of):
                release_unused()
        except Exception:
            log.exception("compacting the score log failed")

    def close(self) -> None:
        self._closing.set()
        self._thread.shutdown()
