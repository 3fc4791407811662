"""The thread that runs the scorer and commits what it produces."""

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from itertools import product

from monitor.engine.definition import Definition
from monitor.engine.events import Alerts, Event, weight
from monitor.engine.orders import Fitted
from monitor.engine.rows import Rows
from monitor.engine.scorer import STEP_VALUES, Scorer
from monitor.shard.fitter import Fitter
from monitor.shard.snapshotter import Snapshotter
from monitor.storage.database import DISK_ERRORS
from monitor.storage.snapshots import Snapshots
from monitor.storage.store import Store

log = logging.getLogger(__name__)

RETRY = 0.5  # seconds between attempts on a full disk


AlertSink = Callable[[Alerts, Callable[[int], Definition]], None]  # gets changed alerts, and their streams
Task = Callable[[int], None]  # run once all that was put before it is committed, with the number of that step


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
        self._queue: queue.SimpleQueue[Event | Task | list[Fitted] | None] = queue.SimpleQueue()
        self.put = self._queue.put
        self._fitter = Fitter(store.log, snapshots, self.put)
        self.logged = 0  # values, since the start
        self.trouble: str | None = None  # why it cannot commit just now
        self.crash: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="score", daemon=True)
        self.start = self._thread.start

    def close(self) -> None:
        """After `stop_fitting`: score what was put and needs no further fit, then stop."""
        self._closing.set()
        self.put(None)
        self._thread.join()

    def stop_fitting(self) -> None:
        self._fitter.close()

    def _work(self) -> None:
        try:
            self._commit([])
            while self._take_step():
                pass
        except Exception as error:
            log.exception("scoring has stopped; the journal keeps what was acknowledged")
            self.crash = error
        self._stepped()

    def _take_step(self) -> bool:
        events: list[Event] = []
        fitted: list[Fitted] = []
        values = 0
        item = self._queue.get()
        while not (item is None or callable(item)):
            if isinstance(item, list):
                fitted += item
            else:
                events.append(item)
                values += weight(item)
            if values >= STEP_VALUES or self._queue.empty():
                break
            item = self._queue.get()
        if fitted:
            self._scorer.install(fitted)
            self._snapshotter.urgent.extend(result.number for result in fitted if result.costly)
        self._scorer.take(events)
        self._commit([event for event in events if isinstance(event, Definition)])
        if callable(item):
            item(self._step)
        self._stepped()
        return item is not None

    def _definition(self, number: int) -> Definition:
        return self._scorer.definitions.get(number) or self._store.streams.by_number([number])[0]

    def _commit(self, definitions: list[Definition]) -> None:
        output = self._scorer.collect()
        rows = Rows.join_by_width(output.rows)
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
            self.logged += part.values.size
        self._snapshotter.discard(output.discarded)
        self._snapshotter.retire(output.retired)
        for alerts, sink in product(output.alerts, self._sinks):
            sink(alerts, self._definition)
        if output.fits:
            self._fitter.order(output.fits)
