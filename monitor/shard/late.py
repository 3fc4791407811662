"""Keeps late samples, once each. Telling them from repeats reads the log, so it has a thread of its own."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

import numpy as np

from monitor.engine.admission import Outcome
from monitor.engine.rows import Rows
from monitor.jit.arrays import Flags
from monitor.storage.store import Store

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Unsettled(Outcome):
    """Its receipts count every late row as a repeat. `settled` gets the outcome that tells them apart."""

    settled: Future[Outcome] = field(default_factory=Future)


def _settled(outcome: Outcome, new: Flags) -> Outcome:
    assert outcome.late
    receipts = outcome.receipts.copy()
    counts = np.bincount(outcome.late.runs[new], minlength=len(receipts))
    receipts["late"] += counts
    receipts["accepted"] += counts
    return Outcome(receipts, outcome.bounds, outcome.indices, outcome.reasons)


class LateSamples:
    """`keep` gets the new rows, and how many others were repeats.

    It is called under `lock`, which callers of `check`, `settle` and `waiting` hold too. So a checkpoint has
    each late row either in its log, or among those that wait.
    """

    def __init__(
        self,
        store: Store,
        lock: threading.Lock,
        unlogged: Callable[[], list[Rows]],
        keep: Callable[[Rows, int], None],
    ) -> None:
        self._store, self._lock, self._unlogged, self._keep = store, lock, unlogged, keep
        self._waiting: list[tuple[Rows, Future[Flags]]] = []
        self.values = 0  # of those that wait
        self._thread = ThreadPoolExecutor(1, "late")
        self._closed = False

    def waiting(self) -> list[Rows]:
        return [rows for rows, _ in self._waiting]

    def check(self, rows: Rows) -> Future[Flags]:
        """Which of the rows were new, once those are kept."""
        if not (self._waiting or self._closed):
            self._thread.submit(self._work)
        self._waiting.append((rows, new := Future[Flags]()))
        self.values += rows.values.size
        return new

    def settle(self, outcome: Outcome) -> Unsettled:
        assert outcome.late
        result = Unsettled(outcome.receipts, outcome.bounds, outcome.indices, outcome.reasons, outcome.late)
        checked = self.check(Rows.late(*outcome.late[:3]))
        checked.add_done_callback(lambda new: result.settled.set_result(_settled(outcome, new.result())))
        return result

    def _work(self) -> None:
        with self._lock:
            waiting = self._waiting[:]
        while waiting:
            group = [each for each in waiting if each[0].channels == waiting[0][0].channels]
            rows = Rows.join([rows for rows, _ in group])
            try:
                new = self._store.new_among(rows, self._unlogged())
            except Exception:  # they are acknowledged, and a sample kept twice is better than one lost
                log.exception("late samples are kept without a look for repeats")
                new = np.ones(rows.size, np.bool_)
            done = {future for _, future in group}
            with self._lock:
                self._keep(rows.pick(new), int(np.count_nonzero(~new)))
                self.values -= rows.values.size
                self._waiting = [each for each in self._waiting if each[1] not in done]
                waiting = self._waiting[:]
            parts = np.split(new, np.cumsum([rows.size for rows, _ in group[:-1]], dtype=np.int64))
            for (_, future), part in zip(group, parts, strict=True):
                future.set_result(part)

    def drain(self) -> None:
        """Finish with those that wait now."""
        with self._lock:
            futures = [future for _, future in self._waiting]
        wait(futures)

    def close(self) -> None:
        """Finish with those that wait. Any that come later only wait."""
        with self._lock:
            self._closed = True
        self._thread.shutdown()
