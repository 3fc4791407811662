"""The alert sink that every shard has: it writes alerts to the store, many in one transaction."""

import threading
from contextlib import suppress

from monitor.storage.database import DISK_ERRORS
from monitor.storage.store import Store

INTERVAL = 0.25  # seconds between writes; other processes see an alert that much later


class AlertWriter:
    def __init__(self, store: Store) -> None:
        self._store, self._closing, self._alerted = store, threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="alerts", daemon=True)
        self._thread.start()

    def __call__(self, *_alerts: object) -> None:
        self._alerted.set()

    def _work(self) -> None:
        while not self._closing.is_set():
            self._alerted.wait()
            self._alerted.clear()
            with suppress(*DISK_ERRORS):  # the next checkpoint tries again, and tells of a failure
                self._store.flush()
            self._closing.wait(INTERVAL)

    def close(self) -> None:
        self._closing.set()
        self._alerted.set()
        self._thread.join()
