"""The thread that runs the scorer and commits what it produces."""

import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from itertools import product
from typing import cast

from monitor.detectors import DETECTORS
from monitor.engine.definition import Definition
from monitor.engine.events import Alerts, Event, weight
from monitor.engine.orders import Fitted, Output
from monitor.engine.rows import LATE, Rows
from monitor.engine.scorer import STEP_VALUES, Scorer
from monitor.shard.fitter import Fitter
from monitor.shard.snapshotter import Snapshotter
from monitor.shard.user_detectors import Result, UserDetectors
from monitor.storage.database import DISK_ERRORS
from monitor.storage.snapshots import Snapshot, Snapshots
from monitor.storage.store import Store

log = logging.getLogger(__name__)

RETRY = 0.5  # seconds between attempts on a full disk


AlertSink = Callable[[Alerts, Callable[[int], Definition]], None]  # gets changed alerts, and their streams
Task = Callable[[int], None]  # run once all that was put before it is committed, with the number of that step


def _is_late(event: Event) -> bool:
    return isinstance(event, Rows) and event.indices[0] == LATE


class Worker:
    def __init__(
        self,
        scorer: Scorer,
        step: int,
        store: Store,
        snapshots: Snapshots,
        snapshotter: Snapshotter,
        sinks: Sequence[AlertSink],
        stepped: Callable[[], None],
    ) -> None:
        self._scorer, self._step, self._store = scorer, step, store
        self._snapshotter, self._sinks, self._stepped = snapshotter, sinks, stepped
        self._queue: queue.SimpleQueue[Event | Task | Sequence[Result] | None] = queue.SimpleQueue()
        self._fitter = Fitter(store.log, snapshots, self._queue.put)
        self.user_detectors = UserDetectors(store.log, snapshots, self._queue.put)
        self._tracking = threading.Lock()  # of the rows that are not yet logged:
        self._queued: deque[Rows] = deque()
        self._parked = scorer.unlogged()  # which so far holds no others
        self.unscored = sum(rows.values.size for rows in self._parked)  # their values
        self.trouble: str | None = None  # why it cannot commit just now
        self.crash: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="score", daemon=True)
        self.start = self._thread.start

    def put(self, item: Event | Task) -> None:
        """Late rows go straight to the log. Rows must come from one thread at a time."""
        if isinstance(item, Rows):
            with self._tracking:
                self._queued.append(item)
                self.unscored += item.values.size
        self._queue.put(item)

    def retry(self, numbers: list[int]) -> None:
        """Fit failed streams again."""

        def order(_step: int) -> None:
            self._scorer.retry(numbers)
            self._hand_out(self._scorer.collect())

        self._queue.put(order)

    def unlogged(self) -> list[Rows]:
        """All rows that were put and are not in the log, among some that are."""
        with self._tracking:
            return [*self._parked, *self._queued]

    def close(self) -> None:
        """After `stop_fitting`: score what was put and needs no further fit, then stop."""
        self._closing.set()
        self._queue.put(None)
        self._thread.join()

    def stop_fitting(self) -> None:
        self._fitter.close()
        self.user_detectors.close()

    def _work(self) -> None:
        try:
            self._commit([], [])
            while self._take_step():
                pass
        except Exception as error:
            log.exception("scoring has stopped; the journal keeps what was acknowledged")
            self.crash = error
        self._stepped()

    def _take_step(self) -> bool:
        events: list[Event] = []
        results: list[Result] = []
        values = 0
        item = self._queue.get()
        while not (item is None or callable(item)):
            if isinstance(item, list):
                results += item
            else:
                events.append(event := cast(Event, item))
                values += weight(event)
            if values >= STEP_VALUES or self._queue.empty():
                break
            item = self._queue.get()
        if results:
            self._snapshotter.keep(each for each in results if isinstance(each, Snapshot))
            self._scorer.install([each for each in results if not isinstance(each, Snapshot)])
            self._snapshotter.urgent.extend(r.number for r in results if isinstance(r, Fitted) and r.costly)
        self._scorer.take([event for event in events if not _is_late(event)])
        self._commit(
            [e for e in events if isinstance(e, Definition)], [e for e in events if isinstance(e, Rows)]
        )
        if callable(item):
            item(self._step)
        self._stepped()
        return item is not None

    def _definition(self, number: int) -> Definition:
        return self._scorer.definitions.get(number) or self._store.streams.by_number([number])[0]

    def _commit(self, definitions: list[Definition], taken: list[Rows]) -> None:
        output = self._scorer.collect()
        rows = Rows.join_by_width([*output.rows, *filter(_is_late, taken)])
        # A deletion that had to wait for a fit is written again, to take the alerts since with it.
        definitions += output.deleted
        self._step += 1
        while rows or output.alerts or definitions:
            try:
                self._store.commit(self._step, rows, output.alerts, definitions)
                break
            except DISK_ERRORS as error:
                if self.trouble is None:
                    log.error("cannot write the score log, and will keep trying: %s", error)
                self.trouble = f"cannot write the score log: {error}"
                if self._closing.wait(RETRY):
                    raise
        self.trouble = None
        for part in rows:
            self._scorer.logged(part)
        with self._tracking:
            self._parked = self._scorer.unlogged()
            self.unscored -= sum(part.values.size for part in rows)
            for _ in taken:
                self._queued.popleft()
        for alerts, sink in product(output.alerts, self._sinks):
            sink(alerts, self._definition)
        self._hand_out(output)

    def _hand_out(self, output: Output) -> None:
        users = self.user_detectors
        for retired in output.retired:
            if len(retired.state):
                self._snapshotter.keep([Snapshot(*retired)])
            else:
                users.retire(retired)
        self._snapshotter.discard(output.discarded)
        users.discard(output.discarded)
        for update in output.updates:
            users.update(update)
        if ours := [fit for fit in output.fits if fit.stream.settings.detector in DETECTORS]:
            self._fitter.order(ours)
        for fit in output.fits:
            if fit.stream.settings.detector not in DETECTORS:
                users.fit(fit)
