"""A shard whose journal is a partition, whose files are in the store, and whose alerts go to a topic."""

import asyncio
import functools
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import msgspec

from monitor.cluster.checkpoints import SNAPSHOTS, Checkpoints
from monitor.cluster.directory import Directory
from monitor.cluster.journal import NOTHING, Host, KafkaJournal
from monitor.cluster.membership import NotOwnerError
from monitor.cluster.news import News
from monitor.cluster.snapshots import SharedSnapshots
from monitor.engine.batch import Batch, Names
from monitor.engine.definition import Definition
from monitor.engine.events import Alerts
from monitor.engine.records import Record, Tick
from monitor.engine.rows import Rows
from monitor.engine.scorer import STEP_VALUES
from monitor.shard.shard import Shard, UnavailableError, UnconfirmedError
from monitor.storage.folder import describe_alerts
from monitor.storage.snapshots import Snapshots
from monitor.storage.store import Store

# How old a checkpoint may get: readers of the store see no further, and a new owner starts there. Since it
# holds a row for each stream, a large partition takes longer.
PUBLISH_SECONDS = 10.0
STREAMS_A_SECOND = 500
# Partitions that scored without a break would take the cores that requests need. So no backlog would form,
# and a step would fetch each stream's state from memory for a single sample.
REST = 0.05  # seconds after a step, unless a full one is ready or a request waits for scores


class _WatchedStore(Store):
    watcher: Callable[[Alerts], None]

    def commit(
        self, step: int, rows: list[Rows], changed: list[Alerts], definitions: list[Definition]
    ) -> None:
        super().commit(step, rows, changed, definitions)
        for alerts in changed:
            self.watcher(alerts)


class Partition(Shard):
    def __init__(
        self,
        host: Host,
        number: int,
        checkpoints: Checkpoints,
        commit: Callable[[int, str], None],
        announce: Callable[[bytes, bytes], None],
    ) -> None:
        self.number, self._checkpoints, self._commit_offset = number, checkpoints, commit
        self._announce = announce
        self.journal = KafkaJournal(host, number, self._publish)
        super().__init__(checkpoints.folder, self.journal)
        self.requests = 0  # being answered
        self._news = News()
        self._rests, self._roused = False, threading.Event()
        self._awaiting = 0  # requests that wait for scores

    def open(self) -> None:
        super().open()
        self._rests = True

    def _open_storage(self) -> tuple[Store, Snapshots]:
        store = _WatchedStore(self.folder, self._checkpoints.scores)
        store.watcher = self._tell
        return store, SharedSnapshots(self.folder / SNAPSHOTS, self._checkpoints.snapshots)

    @functools.cached_property
    def _directory(self) -> Directory:
        return Directory(self.catalog)

    def _interpret(self, record: Record) -> Any:
        if isinstance(record, Batch) and isinstance(record.names, Names):
            record = self._directory.numbered(record)
        return super()._interpret(record)

    def _apply(self, position: int, record: Record) -> Any:
        result = super()._apply(position, record)
        if self.unscored >= STEP_VALUES:
            self._roused.set()
        return result

    async def wait_scored(self, number: int, samples: int) -> None:
        self._awaiting += 1
        self._roused.set()
        try:
            await super().wait_scored(number, samples)
        finally:
            self._awaiting -= 1

    def _stepped(self) -> None:
        """On the scorer's thread."""
        super()._stepped()
        self._roused.clear()
        if self._rests and not self._awaiting and self.unscored < STEP_VALUES:
            self._roused.wait(REST)

    def _tell(self, alerts: Alerts) -> None:
        for alert in describe_alerts(self._news.among(alerts), self.catalog.definitions.__getitem__):
            del alert["start_time"]  # it would take a read of the score log
            self._announce(alert["stream"].encode(), msgspec.json.encode(alert))

    def _publish(self, position: int) -> None:
        with suppress(NotOwnerError):  # the new owner makes its own
            self._checkpoints.publish(lambda name: self._commit_offset(position, name))

    async def maintain(self, tick: Tick) -> None:
        age = time.monotonic() - self._cut_time
        due = age > max(PUBLISH_SECONDS, len(self.catalog.numbers) / STREAMS_A_SECOND)
        if due and (self.position != self._cut_position or self._checkpoints.scores.untidy):
            await asyncio.to_thread(self.checkpoint)
        if self.journal.assembler.unfinished:  # if its writer has died, any other record ends the wait
            await asyncio.gather(self.submit(NOTHING), return_exceptions=True)
        await super().maintain(tick)

    @contextmanager
    def serving(self) -> Iterator[Self]:
        """Around a request, which a handover waits for."""
        self.requests += 1
        try:
            yield self
        except (sqlite3.Error, OSError) as error:
            if self.closed:
                raise UnconfirmedError(f"partition {self.number} went to another node meanwhile") from error
            raise
        finally:
            self.requests -= 1

    def retire(self) -> None:
        """Take nothing more. Requests that hold this shard may outlast it."""

        def refuse(item: object) -> asyncio.Future[Any]:
            refusal = self._loop.create_future()
            refusal.set_exception(UnavailableError(f"partition {self.number} has just gone to another node"))
            return refusal

        self.submit = refuse

    def hand_over(self, orderly: bool) -> None:
        """Close. The next owner gets to work sooner if this one does not first upload every snapshot."""
        self._rests = False
        self._roused.set()
        if not orderly:
            self.journal.stop()
        self.close(save=orderly, snapshots=False)
        if orderly and self.keeper.trouble is None and self._checkpoints.scores.untidy:
            self._publish(self._cut_position)  # files were merged during the last checkpoint
