"""The threads that build compiled detectors' state, many streams' from one read of the log."""

import logging
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable

from monitor.detectors.base import Detector
from monitor.engine.definition import Definition
from monitor.engine.orders import Fit, Fitted
from monitor.engine.rows import Rows
from monitor.shard.rebuilding import Built, Rebuilder, failure, timestamps
from monitor.shard.retries import delay_after
from monitor.storage.scorelog import ScoreLog
from monitor.storage.snapshots import Snapshots

log = logging.getLogger(__name__)

THREADS = 2  # so that one slow fit does not hold up all others
GROUP = 1000  # fits that share one read of the log,
GROUP_BYTES = 32 << 20  # unless their samples and snapshots take more than this
HANDOVER = 0.05  # seconds between handing finished fits to the scorer


def _update(stream: Definition, detector: Detector, rows: Rows) -> None:
    detector.update(rows.values, timestamps(stream, rows))


class Fitter:
    def __init__(
        self, scores: ScoreLog, snapshots: Snapshots, finished: Callable[[list[Fitted]], None]
    ) -> None:
        self._rebuilder, self._finished = Rebuilder(scores, snapshots, _update), finished
        self._orders: deque[Fit] = deque()
        self._attempts: Counter[int] = Counter()  # by stream, those that could not read
        self._changed = threading.Condition()
        self._closed = False
        self._threads = [threading.Thread(target=self._work, name="fit", daemon=True) for _ in range(THREADS)]
        for thread in self._threads:
            thread.start()

    def order(self, fits: list[Fit]) -> None:
        with self._changed:
            self._orders += fits
            self._changed.notify_all()

    def close(self) -> None:
        """Drop the orders that are left: a checkpoint holds them."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _next_group(self) -> list[Fit]:
        with self._changed:
            self._changed.wait_for(lambda: self._orders or self._closed)
            if self._closed:
                return []
            group, size = [self._orders.popleft()], 0
            kind = group[0].stream.settings.detector, group[0].stream.channels
            while self._orders and len(group) < GROUP and (size := size + group[-1].bytes) < GROUP_BYTES:
                if (self._orders[0].stream.settings.detector, self._orders[0].stream.channels) != kind:
                    break
                group.append(self._orders.popleft())
            return sorted(group, key=lambda fit: fit.stream.number)

    def _work(self) -> None:
        while group := self._next_group():
            results: list[Fitted] = []
            later: dict[float, list[Fit]] = defaultdict(list)
            handed = time.monotonic()
            for fit, built in self._rebuilder.build(group):
                number = fit.stream.number
                attempts = self._attempts.pop(number, 0)
                if isinstance(built, Built):
                    results.append(Fitted(number, built.detector.state, built.start, built.costly))
                elif delay := delay_after(built, attempts):
                    if not later:
                        log.warning("fits have to wait: %s", built)
                    self._attempts[number] = attempts + 1
                    later[delay].append(fit)
                else:
                    results.append(failure(fit.stream, built))
                if self._closed:
                    return
                if results and time.monotonic() - handed > HANDOVER:
                    self._finished(results)
                    results, handed = [], time.monotonic()
            if results:
                self._finished(results)
            for delay, fits in later.items():
                timer = threading.Timer(delay, self.order, [fits])
                timer.daemon = True
                timer.start()
