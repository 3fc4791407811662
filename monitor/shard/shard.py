"""One journal with its engine and its store. A cluster has one for each partition.

event loop ─► intake ─► journal ─► catalog ───────────► worker ─► store ◄─ checkpointer, compactor
                        commit     admit,  └─► late ─►  score  ▲    │
                                   answer      samples         └─ fitter, users' detectors
"""

import asyncio
import functools
import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from monitor.detectors.times import SECOND
from monitor.engine import admission, commands
from monitor.engine.admission import Outcome
from monitor.engine.batch import Batch, Names
from monitor.engine.catalog import Catalog
from monitor.engine.chores import due_chores
from monitor.engine.definition import Definition
from monitor.engine.lifecycle import open_silences
from monitor.engine.records import LimitError, Record, Relearn, Tick
from monitor.engine.rows import Rows
from monitor.engine.scorer import STEP_VALUES, Scorer
from monitor.engine.settings import Rules
from monitor.ingest.series import SeriesTable
from monitor.jit.arrays import Floats, Ints
from monitor.shard.alert_writer import AlertWriter
from monitor.shard.archives import StoredArchives
from monitor.shard.checkpointer import CHECKPOINT_SECONDS, CHECKPOINT_VALUES, Checkpointer
from monitor.shard.clock import Clock
from monitor.shard.compactor import Compactor
from monitor.shard.errors import UnavailableError, UnconfirmedError
from monitor.shard.intake import Intake, Item
from monitor.shard.late import LateSamples
from monitor.shard.rebuilding import LOST
from monitor.shard.retries import Retries
from monitor.shard.snapshotter import Snapshotter
from monitor.shard.view import Counts, View
from monitor.shard.worker import AlertSink, Worker
from monitor.storage.database import DISK_ERRORS
from monitor.storage.journal import Journal, SqliteJournal
from monitor.storage.snapshots import Snapshots
from monitor.storage.store import Checkpoint, Store

log = logging.getLogger(__name__)

UNFILED = 16 * CHECKPOINT_VALUES  # beyond this, checkpoints are not keeping up


def open_shard(folder: Path, loop: asyncio.AbstractEventLoop, clock: Clock) -> "Shard":
    """The shard of a data folder."""
    journal = SqliteJournal(folder / "journal.db")
    return Shard(journal, Store(folder, clock=clock.elapsed), Snapshots(folder / "snapshots.db"), loop, clock)


class Shard:
    """Creating one restores the checkpoint and replays the journal. That and `close` block, so they belong on
    a thread; `submit` and the coroutines belong on `loop`. It closes the storage that it was given.

    After a step, scoring pauses for `rest` seconds, unless a full step is ready or a request waits for it.
    """

    def __init__(
        self,
        journal: Journal,
        store: Store,
        snapshots: Snapshots,
        loop: asyncio.AbstractEventLoop,
        clock: Clock,
        sinks: Sequence[AlertSink] = (),
        rest: float = 0.0,
    ) -> None:
        self._journal, self._storage, self._loop, self._rest = journal, (snapshots, store), loop, rest
        self.retention: float | None = None  # seconds
        self.closed = False
        self._applying = threading.Lock()  # held by whoever changes or reads the catalog
        self._watchers: list[asyncio.Future[None]] = []
        self._roused = threading.Event()
        self.clock, self._counts, self._retries = clock, Counts(), Retries()

        checkpoint, definitions = store.recover()
        self._archives = StoredArchives(store.streams)
        self._position: Any = checkpoint.position if checkpoint else 0
        images = (checkpoint.catalog, checkpoint.scorer) if checkpoint else (None, None)
        catalog = self._catalog = Catalog(self._archives, images[0], definitions, store.streams.next_number())
        self._scorer = Scorer(definitions, images[1], lambda: catalog.rules.max_memory - catalog.overhead)
        if checkpoint:
            self._scorer.output.alerts += (
                self._scorer.open_alerts(),
                self._scorer.away_alerts(),
                open_silences(catalog),
            )

        self.view = View(
            catalog, self._archives, self._applying, self._scorer, store, snapshots, self._counts
        )
        self._directory = SeriesTable(self.view)
        self._snapshotter = Snapshotter(self._scorer, snapshots)
        with suppress(sqlite3.DatabaseError):  # the next use reports a damaged table
            self._snapshotter.discard_newer(catalog.next_number)
        self._alert_writer = AlertWriter(store)
        step, sinks = checkpoint.step if checkpoint else 0, [self._alert_writer, *sinks]
        self._worker = Worker(self._scorer, step, store, snapshots, self._snapshotter, sinks, self._stepped)
        self._late = LateSamples(store, self._applying, self._worker.unlogged, self._keep_late)
        self._checkpointer = Checkpointer(store, self._snapshotter, self._worker.put, journal.trim, clock)
        self._compactor = Compactor(store, self.view, self._snapshotter.urgent.extend, clock)
        self._intake = Intake(self._commit, loop, clock)
        self._worker.start()
        try:
            with self._applying:
                for rows in checkpoint.late if checkpoint else []:
                    self._late.check(rows)
            journal.follow(self._position, self._apply)
        except BaseException:
            self.close(save=False)
            raise
        self.reset_counters()

    def close(self, patience: float = 0.0, save: bool = True, snapshots: bool = True) -> None:
        """Wait up to `patience` seconds for the backlog, then stop. With `save`, at a checkpoint."""
        if self.closed:
            return
        self._rest = 0.0
        self._roused.set()
        self._intake.close()
        self._late.close()
        self.drain(patience)
        self._worker.stop_fitting()
        with self._applying:
            if save:
                self._cut()
            self.closed = True
        self._worker.close()
        for thread in (self._alert_writer, self._checkpointer, self._compactor):
            thread.close()
        try:
            if save and snapshots and not (self.crash or self._checkpointer.trouble):
                self._snapshotter.save_all()
        except DISK_ERRORS as error:
            log.error("cannot save snapshots, so the next start rebuilds them: %s", error)
        for part in (self._journal, *self._storage):
            part.close()

    def drain(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while self.unscored > 0 and not self.crash and time.monotonic() < deadline:
            time.sleep(0.005)

    def reset_counters(self) -> None:
        """What was replayed had been counted before."""
        self._late.drain()
        with self._applying:
            self._counts.reset()

    @property
    def rules(self) -> Rules:
        return self._catalog.rules

    @property
    def crash(self) -> Exception | None:
        """What has stopped the scoring for good."""
        return self._worker.crash

    @property
    def unscored(self) -> int:
        """Values admitted but not yet scored."""
        return self._late.values + self._worker.unscored

    @property
    def backlog(self) -> int:
        """Values taken in but not yet scored."""
        return self._intake.pending + self.unscored

    @property
    def overfull(self) -> bool:
        """Whether so much lacks a checkpoint that no more should be taken."""
        return self._checkpointer.unfiled > UNFILED

    def trouble(self) -> str | None:
        """Why samples cannot be stored just now."""
        behind = self._checkpointer.trouble or "writing the score log has fallen behind"
        return self._worker.trouble or (behind if self.overfull else None)

    def backlog_of(self, name: str) -> int:
        """A stream's unscored values; while a user's detector is busy with it, those of all such streams."""
        busy, (number,) = self._worker.user_detectors.busy(), self.view.numbers([name])
        return int(self.view.backlogs(list(busy) if number in busy else [number]).sum())

    def shed(self, most: int) -> None:
        """Fail the streams that users' detectors are furthest behind with, until `most` values are left."""
        busy = self._worker.user_detectors.busy()
        backlogs, jobs = self.view.backlogs(list(busy)), list(busy.values())
        order = np.argsort(backlogs)
        for position in order[np.cumsum(backlogs[order]) > most].tolist():
            self._worker.user_detectors.give_up(jobs[position])

    def submit(self, item: Item) -> asyncio.Future[Any]:
        """Journal and apply a run or a record. See `Intake` for the result."""
        return self._intake.submit(item)

    def refuse(self, reason: str) -> None:
        """Take nothing more."""
        self._intake.refusal = reason

    def _commit(self, records: list[Record]) -> list[Any]:
        if self._journal.numbered:
            records = [admission.numbered(self._catalog, r) if isinstance(r, Batch) else r for r in records]
        try:
            return self._journal.append(records)
        except DISK_ERRORS as error:
            raise UnavailableError(f"cannot write the journal: {error}") from error

    def _apply(self, position: Any, record: Record) -> Any:
        with self._applying:
            try:
                result = self._interpret(record)
            except Exception as error:
                result = self._explain(record, error)
            self._position, events = position, self._catalog.events
            self._checkpointer.count(sum(event.values.size for event in events if isinstance(event, Rows)))
            for event in events:
                self._worker.put(event)
            if left := self._archives.follow(events):
                self._worker.put(functools.partial(self._archived, left))
            events.clear()
            if isinstance(result, Outcome) and result.late:  # now that the rows before them are on their way
                result = self._late.settle(result)
            if not self._checkpointer.busy and self._checkpointer.is_due(self._catalog.active):
                self._cut()
        if self._rest and self._worker.unscored >= STEP_VALUES:
            self._roused.set()
        return result

    def _interpret(self, record: Record) -> Any:
        if isinstance(record, Batch) and isinstance(record.names, Names):
            record = self._directory.numbered(record)
        outcome = commands.apply(self._catalog, record)
        self._counts.late += int(outcome.receipts["late"].sum()) if outcome else 0  # those that it scores
        if outcome and outcome.accepted < len(outcome.indices):
            skipped = outcome.skipped()
            skipped["repeat"] -= len(outcome.late.runs) if outcome.late else 0  # that is not known yet
            self._counts.skipped.update(skipped)
            if skipped["limit"]:
                self._counts.refused_at = self.clock.now() / SECOND
        return outcome

    def _explain(self, record: Record, error: Exception) -> Exception:
        """A command may be refused. A batch holds many requests, and nothing in it can be their fault."""
        if isinstance(error, LimitError):
            self._counts.refused_at = self.clock.now() / SECOND
        if isinstance(error, ValueError | LookupError) and not isinstance(record, Batch):
            return error
        log.error("a record of the journal could not be applied", exc_info=error)
        return UnconfirmedError(f"the request was journalled, but could not be applied: {error}")

    def _keep_late(self, new: Rows, repeats: int) -> None:
        self._counts.late += new.size
        self._counts.skipped["repeat"] += repeats
        if new.size:
            self._checkpointer.count(new.values.size)
            self._worker.put(new)

    def _archived(self, left: list[Definition], _step: int) -> None:
        with self._applying:
            self._archives.committed(left)

    def _cut(self) -> None:
        """The catalog's half of a checkpoint travels in the scorer's queue, so both are of one moment."""
        position, catalog, values = self._position, self._catalog.image(), self._checkpointer.start()
        late = self._late.waiting()

        def complete(step: int) -> None:
            self._checkpointer.write(Checkpoint(position, step, catalog, self._scorer.image(), late), values)

        self._worker.put(complete)

    def checkpoint(self, age: float = 0.0, always: bool = True) -> None:
        """Start a checkpoint, unless one is under way or younger than `age`, or it would hold nothing new."""
        with self._applying:
            last = self._checkpointer
            if not (last.busy or self.closed) and last.age >= age and (always or last.records):
                self._cut()

    async def maintain(self, tick: Tick) -> None:
        """The chores of one second."""
        records = await asyncio.to_thread(self._chores, tick)
        await asyncio.gather(*map(self.submit, records), return_exceptions=True)

    def _chores(self, tick: Tick) -> list[Record]:
        """Returns the records that are called for. A tick is journalled only if it changes something."""
        if self._checkpointer.trouble or self._checkpointer.is_due(self._catalog.active):
            self.checkpoint()
        every = min(CHECKPOINT_SECONDS, (self.retention or np.inf) / 4)
        self.checkpoint(every, always=self._snapshotter.is_waiting)
        self._compactor.start(self.retention)
        failures = self.view.failures()
        records: list[Record] = [Relearn(stream.name) for stream, error in failures if error == LOST]
        failed = [stream.number for stream, error in failures if error != LOST]
        if again := self._retries.due(failed, self.clock.elapsed()):
            self._worker.retry(again)
        with self._applying, self._scorer.lock:
            return [*records, *due_chores(self._catalog, self._scorer, tick)]

    async def scores(self, name: str, indices: Ints) -> Floats:
        """A stream's scores at these indices, once it has them. NaN for -1, or a row that is not kept."""
        scores = np.full(len(indices), np.nan)
        if len(stored := indices[indices >= 0]):
            stream, stop = await asyncio.to_thread(self.view.find, name), int(stored.max()) + 1
            await self._wait_scored(stream, stop)
            rows = await asyncio.to_thread(self.view.read, stream, int(stored.min()), stop)
            kept = np.isin(indices, rows.indices)
            scores[kept] = rows.scores[rows.indices.searchsorted(indices[kept])]
        return scores

    async def _wait_scored(self, stream: Definition, samples: int) -> None:
        while True:
            self._watchers.append(watcher := self._loop.create_future())
            self._roused.set()
            if self.view.scored(stream) >= samples:
                return
            if self.crash or self.closed:
                raise UnconfirmedError("the samples are stored, but scoring has stopped")
            await watcher

    def _stepped(self) -> None:
        """On the scorer's thread."""
        self._roused.clear()
        if self._watchers:
            self._loop.call_soon_threadsafe(self._wake)
        elif self._rest and self._worker.unscored < STEP_VALUES:
            self._roused.wait(self._rest)

    def _wake(self) -> None:
        watchers, self._watchers = self._watchers, []
        for watcher in watchers:
            if not watcher.done():
                watcher.set_result(None)
