"""Fits and runs users' detectors, which are plain Python, where they can hold up no other stream."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from monitor.detectors.base import Detector
from monitor.engine.definition import Definition
from monitor.engine.orders import Fit, Fitted, Retired, Update, Updated
from monitor.engine.rows import Rows
from monitor.shard.rebuilding import Built, Rebuilder, failure, timestamps
from monitor.shard.retries import delay_after
from monitor.shard.snapshotter import FEWEST_SAMPLES
from monitor.shard.supervisor import Job, Supervisor
from monitor.storage.scorelog import ScoreLog
from monitor.storage.snapshots import Snapshot, Snapshots

log = logging.getLogger(__name__)

CHUNK = 1000  # rows for one call of `update`
UPDATE_SECONDS, FIT_SECONDS = 60.0, 900.0  # for one call, after which its stream has failed
SNAPSHOT_SECONDS = 300.0  # between a stream's snapshots, unless `FEWEST_SAMPLES` come sooner

Result = Fitted | Updated | Snapshot


@dataclass
class _Held:
    stream: Definition
    detector: Detector
    saved: int = 0  # the position of its last snapshot
    saved_at: float = 0.0

    def snapshot(self, position: int) -> list[Result]:
        """The class's arrays, or nothing if it offers none."""
        self.saved, self.saved_at = position, time.monotonic()
        try:
            arrays = self.detector.snapshot()
        except ValueError as error:
            log.warning("the stream %r gets no snapshot: %s", self.stream.name, error)
            return []
        return [Snapshot(self.stream.number, self.stream.generation, position, arrays)] if arrays else []


def _score(job: Job, stream: Definition, detector: Detector, rows: Rows) -> Updated:
    traces = []
    for start in range(0, rows.size, CHUNK):
        job.allow(UPDATE_SECONDS)
        chunk = rows.pick(slice(start, start + CHUNK))
        traces.append(detector.trace(chunk.values, timestamps(stream, chunk)))
    scores, _, bands, notes = map(np.concatenate, zip(*traces, strict=True))
    return Updated(stream.number, rows._replace(scores=scores, bands=bands), notes)


class UserDetectors:
    """Holds a fitted detector for each of their streams. The scorer has one order at a time out for each."""

    def __init__(
        self, scores: ScoreLog, snapshots: Snapshots, finished: Callable[[list[Result]], None]
    ) -> None:
        self._scores, self._snapshots, self._finished = scores, snapshots, finished
        self._held: dict[int, _Held] = {}  # of the streams that have no order out
        self._supervisor = Supervisor()
        self.close = self._supervisor.close

    def fit(self, fit: Fit) -> None:
        self._submit(fit.stream, partial(self._fit, fit))

    def update(self, update: Update) -> None:
        self._submit(update.stream, partial(self._update, self._held.pop(update.stream.number), update.rows))

    def retire(self, retired: Retired) -> None:
        """Take a last snapshot of a stream that has expired."""
        held = self._held.pop(retired.number)

        def run(job: Job) -> list[Result]:
            job.allow(UPDATE_SECONDS)
            return held.snapshot(retired.position)

        def done(result: Any) -> None:
            if isinstance(result, list):
                self._finished(result)

        self._supervisor.submit(Job(held.stream.settings.detector, ~retired.number, run, done))

    def discard(self, numbers: list[int]) -> None:
        for number in numbers:
            self._held.pop(number, None)

    def busy(self) -> dict[int, Job]:
        """By stream, the orders that are out."""
        return {job.key: job for job in self._supervisor.jobs() if job.key >= 0}

    def give_up(self, job: Job) -> None:
        self._supervisor.give_up(job, f"{job.group} cannot keep up with its samples")

    def _submit(self, stream: Definition, run: Callable[[Job], tuple[_Held | None, list[Result]]]) -> None:
        def done(result: Any) -> None:
            if isinstance(result, BaseException):
                result = None, [failure(stream, result)]
            held, results = result
            if held:
                self._held[stream.number] = held
            self._finished(results)

        self._supervisor.submit(Job(stream.settings.detector, stream.number, run, done))

    def _fit(self, fit: Fit, job: Job) -> tuple[_Held | None, list[Result]]:
        rebuilder = Rebuilder(self._scores, self._snapshots, partial(_score, job))
        for attempts in count():
            job.allow(FIT_SECONDS)
            ((_, built),) = rebuilder.build([fit])
            if isinstance(built, Built):
                break
            if not (delay := delay_after(built, attempts)):
                raise built
            time.sleep(delay)
        assert isinstance(built, Built)
        if built.detector.compiled:  # the scorer runs it as it does ours
            return None, [Fitted(fit.stream.number, built.detector.state, built.start, built.costly)]
        held = _Held(fit.stream, built.detector)
        return held, [Fitted(fit.stream.number, np.empty(0), built.start), *held.snapshot(fit.position)]

    def _update(self, held: _Held, rows: Rows, job: Job) -> tuple[_Held | None, list[Result]]:
        updated, position = _score(job, held.stream, held.detector, rows), int(rows.indices[-1]) + 1
        due = position - held.saved >= FEWEST_SAMPLES or time.monotonic() - held.saved_at > SNAPSHOT_SECONDS
        return held, [updated, *(held.snapshot(position) if due else [])]
