"""Builds detectors' state from the score log, on threads of its own.

A first fit, a restart and the repair of a damaged snapshot are one job: start from a snapshot if there is a
sound one, else fit the warm-up; then score the logged samples since.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from monitor.engine.orders import Fit, Fitted
from monitor.jit.arrays import Floats
from monitor.storage.scorelog import ScoreLog
from monitor.storage.segments import Ranges, UnreachableError
from monitor.storage.snapshots import Snapshots

log = logging.getLogger(__name__)

THREADS = 2  # so that one slow fit does not hold up all others
GROUP = 1000  # fits that share one read of the log,
GROUP_BYTES = 32 << 20  # unless their samples and snapshots take more than this
PAGE = 1 << 20  # values read at a time to catch up
HANDOVER = 0.05  # seconds between handing finished fits to the scorer
RETRY = 1.0  # seconds between attempts on a shelf that does not answer
COSTLY = 0.25  # seconds: a state that took longer to build is saved at the next checkpoint

LOST = "the samples that its detector learned from are no longer in the score log"


class Fitter:
    def __init__(
        self, scores: ScoreLog, snapshots: Snapshots, finished: Callable[[list[Fitted]], None]
    ) -> None:
        self._scores, self._snapshots, self._finished = scores, snapshots, finished
        self._orders: deque[Fit] = deque()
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

    def _work(self) -> None:
        while group := self._next_group():
            results, handed = [], time.monotonic()
            for result in self._attempt(group):
                results.append(result)
                if self._closed:
                    return
                if time.monotonic() - handed > HANDOVER:
                    self._finished(results)
                    results, handed = [], time.monotonic()
            if results:
                self._finished(results)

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

    def _attempt(self, fits: list[Fit]) -> Iterator[Fitted]:
        """While the shelf is out of reach, streams wait rather than fail."""
        left = {fit.stream.number: fit for fit in fits}
        try:
            for result in self._build(fits):
                del left[result.number]
                yield result
        except UnreachableError as error:
            log.warning("%d fits have to wait: %s", len(left), error)
            time.sleep(RETRY)
            self.order(list(left.values()))

    def _build(self, fits: list[Fit]) -> Iterator[Fitted]:
        """One read of the log gives every stream its warm-up, and its share of a page after that."""
        channels = fits[0].stream.channels
        origins = list(map(self._origin, fits))
        numbers = np.array([fit.stream.number for fit in fits], np.int32)
        starts = np.array([start for start, _ in origins])
        stops = np.maximum(starts, [fit.warm for fit in fits]) + PAGE // len(fits) // channels
        stops = np.minimum(stops, [fit.position for fit in fits])
        try:
            rows = self._scores.read(channels, Ranges(numbers, starts, stops))
        except Exception as error:
            if len(fits) == 1:
                yield self._failure(fits[0], error)
            else:  # so that a damaged file fails only the streams that need it
                yield from (result for fit in fits for result in self._build([fit]))
            return
        parts = np.split(rows.values, np.searchsorted(rows.streams, numbers[1:]))
        for fit, (start, state), values, stop in zip(fits, origins, parts, stops.tolist(), strict=True):
            began = time.thread_time()
            try:
                state = self._advance(fit, state, _whole(values, stop - start), stop)
            except Exception as error:
                yield self._failure(fit, error)
            else:
                yield Fitted(fit.stream.number, state, start, time.thread_time() - began > COSTLY)

    def _origin(self, fit: Fit) -> tuple[int, Floats | None]:
        """The sample to start from, and the state there unless that is the start of the warm-up."""
        stream = fit.stream
        has_scored = fit.position > fit.warm
        saved = self._snapshots.load(stream.number, stream.generation, fit.position) if has_scored else None
        return (saved.position, saved.state) if saved else (stream.generation_start, None)

    def _advance(self, fit: Fit, state: Floats | None, values: Floats, position: int) -> Floats:
        """Take a state over `values`, which end at `position`, and over the logged samples from there on."""
        stream, detector = fit.stream, fit.stream.settings.new_detector()
        if state is None:
            length = fit.warm - stream.generation_start
            detector.fit(values[:length])
            values = values[length:]
        else:
            detector.resume(state, stream.channels)
        if len(values):
            detector.update(values)
        step = max(PAGE // stream.channels, 1)
        for start in range(position, fit.position, step):
            stop = min(start + step, fit.position)
            detector.update(_whole(self._scores.read_stream(stream, start, stop).values, stop - start))
        return detector.state

    def _failure(self, fit: Fit, error: Exception) -> Fitted:
        if isinstance(error, UnreachableError):
            raise error
        log.error("cannot fit the stream %r: %s", fit.stream.name, error)
        return Fitted(fit.stream.number, str(error) or type(error).__name__)


def _whole(values: Floats, expected: int) -> Floats:
    if len(values) != expected:
        raise LookupError(LOST)
    return values
