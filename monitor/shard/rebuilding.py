"""Builds detectors from the score log.

A first fit, a restart and the repair of a damaged snapshot are one job: start from a snapshot if there is a
sound one, else fit the warm-up; then score the logged samples since.
"""

import logging
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from monitor.detectors.base import Detector
from monitor.engine.definition import Definition
from monitor.engine.orders import Fit, Fitted
from monitor.engine.rows import Rows
from monitor.shard import reference
from monitor.storage.extents import Ranges
from monitor.storage.scorelog import ScoreLog
from monitor.storage.segments import UnreachableError
from monitor.storage.snapshots import Snapshots

log = logging.getLogger(__name__)

PAGE = 1 << 20  # values read at a time to catch up
COSTLY = 0.25  # seconds: a state that took longer to build is saved at the next checkpoint

LOST = "the samples that its detector learned from are no longer in the score log"


def timestamps(stream: Definition, rows: Rows) -> np.ndarray | None:
    """As a detector takes them. It never sees times of arrival."""
    return rows.times.view("datetime64[ns]") if stream.timed else None


def failure(stream: Definition, error: BaseException) -> Fitted:
    log.error("the stream %r gets no scores: %s", stream.name, error)
    return Fitted(stream.number, str(error) or type(error).__name__)


class Built(NamedTuple):
    detector: Detector
    start: int  # the sample that building it began at
    costly: bool  # whether it should be saved soon


class Rebuilder:
    def __init__(
        self,
        scores: ScoreLog,
        snapshots: Snapshots,
        update: Callable[[Definition, Detector, Rows], object],
    ) -> None:
        self._scores, self._snapshots, self._update = scores, snapshots, update

    def build(self, fits: list[Fit]) -> Iterator[tuple[Fit, Built | Exception]]:
        """Given fits of one width by rising number. One read gives each its warm-up and a share of a page."""
        channels = fits[0].stream.channels
        numbers = np.array([fit.stream.number for fit in fits], np.int32)
        try:
            origins = list(map(self._origin, fits))
            starts = np.array([start for start, _ in origins])
            stops = np.maximum(starts, [fit.warm for fit in fits]) + PAGE // len(fits) // channels
            stops = np.minimum(stops, [fit.position for fit in fits])
            rows = self._scores.read(channels, Ranges(numbers, starts, stops), bands=False, strict=True)
        except Exception as error:
            if len(fits) == 1 or isinstance(error, UnreachableError):
                yield from ((fit, error) for fit in fits)
            else:  # so that one file's trouble stays with the streams that need it
                yield from (result for fit in fits for result in self.build([fit]))
            return
        bounds = [*np.searchsorted(rows.streams, numbers).tolist(), rows.size]
        for k, (fit, (start, detector), stop) in enumerate(zip(fits, origins, stops.tolist(), strict=True)):
            began, own = time.thread_time(), rows.pick(slice(bounds[k], bounds[k + 1]))
            try:
                detector = self._advance(fit, detector, own, range(start, stop))
            except Exception as error:
                yield fit, error
            else:
                yield (
                    fit,
                    Built(
                        detector,
                        start,
                        time.thread_time() - began > COSTLY
                        or own.size < stop - start
                        or bool(fit.stream.reference),
                    ),
                )

    def _origin(self, fit: Fit) -> tuple[int, Detector | None]:
        """The sample to start from, and the detector there unless that is the start of the warm-up."""
        stream = fit.stream
        if saved := self._snapshots.restore(stream, fit.position):
            try:
                return saved.position, stream.settings.new_detector().resume(saved.state, stream.channels)
            except ValueError as error:  # a user's class may have changed since
                log.warning("the stream %r is rebuilt from the score log: %s", stream.name, error)
        if not stream.reference:
            return stream.generation_start, None
        if not (detector := reference.fitted(self._scores, stream, stream.reference)):
            raise LookupError(LOST)
        return stream.generation_start, detector

    def _advance(self, fit: Fit, detector: Detector | None, rows: Rows, indices: range) -> Detector:
        """Take a detector over `rows`, which should have those indices, and over the logged samples since."""
        stream, whole = fit.stream, rows.size == len(indices)
        if not whole and fit.position > fit.warm:
            raise LookupError(LOST)
        if detector is None:
            length = int(rows.indices.searchsorted(fit.warm))
            warmup, rows = rows.pick(slice(length)), rows.pick(slice(length, None))
            try:  # no score depends on a first fit yet, so it may do with what is left of its warm-up
                detector = stream.settings.new_detector().fit(warmup.values, timestamps(stream, warmup))
            except ValueError:
                if whole:
                    raise
                raise LookupError(LOST) from None
        if rows.size:
            self._update(stream, detector, rows)
        step = max(PAGE // stream.channels, 1)
        for start in range(indices.stop, fit.position, step):
            stop = min(start + step, fit.position)
            rows = self._scores.read_stream(stream, start, stop, bands=False, strict=True)
            if rows.size != stop - start:
                raise LookupError(LOST)
            self._update(stream, detector, rows)
        return detector
