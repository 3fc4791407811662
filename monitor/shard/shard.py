"""One journal with its engine and its store. A cluster has one for each partition.

event loop ─► intake ─► journal ─► catalog ─► worker ─► store ◄─ keeper
                        commit     admit,     score  ▲    │
                                   answer            └─ fitter
"""

import asyncio
import logging
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from monitor.engine import admission
from monitor.engine.admission_state import GATE
from monitor.engine.batch import Batch
from monitor.engine.catalog import Catalog
from monitor.engine.records import Record, Relearn, Tick
from monitor.engine.rows import Rows
from monitor.engine.scorer import Scorer
from monitor.engine.settings import Rules
from monitor.engine.silence import overdue
from monitor.jit.arrays import Floats, Ints
from monitor.shard.fitter import LOST
from monitor.shard.intake import Intake
from monitor.shard.keeper import Keeper
from monitor.shard.view import View
from monitor.shard.worker import Cut, Worker
from monitor.storage.database import DISK_ERRORS
from monitor.storage.folder import Folder
from monitor.storage.journal import Journal
from monitor.storage.snapshots import Snapshots
from monitor.storage.store import Store

log = logging.getLogger(__name__)

# A checkpoint follows whichever comes first.
CHECKPOINT_VALUES = 1 << 20  # or 16 for each stream, since it writes a row for each
CHECKPOINT_RECORDS = 10_000
CHECKPOINT_SECONDS = 300.0


class UnavailableError(Exception):
    """Nothing was changed, and the same request may succeed later."""


class UnconfirmedError(Exception):
    """The request may have taken effect. Only samples with an offset or timestamps are safe to repeat."""


def empty_engine() -> tuple[Catalog, Scorer]:
    return Catalog(Rules(), [], np.zeros(0, GATE)), Scorer([])


class Shard:
    """Create it and `submit` to it on the event loop. `open` and `close` block: call them on a thread."""

    def __init__(self, folder: Path, journal: Journal) -> None:
        self.folder, self._journal = folder, journal
        self.closed = False
        self._loop = asyncio.get_running_loop()
        self._intake = Intake(self._commit)
        self.submit = self._intake.submit
        self._applying = threading.Lock()
        self._watchers: list[asyncio.Future[None]] = []
        self.skipped: Counter[str] = Counter()  # samples since the start, by reason
        self._admitted = self._cut_values = self._filed = 0  # values since the start
        self._cut_time, self.checkpointing = time.monotonic(), False

    def _open_storage(self) -> tuple[Store, Snapshots]:
        return Store(self.folder), Snapshots(self.folder / "snapshots.db")

    def open(self) -> None:
        """Restore the checkpoint and replay the journal."""
        self.store, self.snapshots = self._open_storage()
        self.reader = Folder(self.store)
        checkpoint, definitions = self.store.recover()
        if checkpoint is None:
            self.catalog, self.scorer = empty_engine()
        else:
            self.catalog = Catalog(checkpoint.rules, definitions, checkpoint.gates)
            self.scorer = Scorer(definitions, checkpoint.scorer)
            self.scorer.output.alerts += [self.scorer.open_alerts(), self.catalog.open_silences()]
            self._admitted = sum(
                event.values.size for event in checkpoint.scorer.parked if isinstance(event, Rows)
            )
        self.view = View(self.catalog, self._applying, self.scorer, self.store, self.snapshots, self.skipped)
        self.position = self._cut_position = checkpoint.position if checkpoint else 0
        self.keeper = Keeper(self.store, self.snapshots, self.scorer, self._journal.trim)
        step = checkpoint.step if checkpoint else 0
        self.worker = Worker(self.scorer, step, self.store, self.snapshots, self.keeper, self._stepped)
        try:
            self._journal.follow(self.position, self._apply)
        except BaseException:
            self.close(save=False)
            raise
        self.skipped.clear()

    def close(self, patience: float = 0.0, save: bool = True, snapshots: bool = True) -> None:
        """Wait up to `patience` seconds for the backlog, then stop. With `save`, at a checkpoint."""
        self._intake.close()
        self.drain(patience)
        self.worker.stop_fitting()
        with self._applying:
            if save:
                self.worker.put(self._cut())
            self.closed = True
            self.worker.close()
        try:
            self.keeper.close(save and snapshots and not self.worker.crash)
        except DISK_ERRORS as error:
            log.error("cannot save snapshots, so the next start rebuilds them: %s", error)
        for part in (self._journal, self.snapshots, self.store):
            part.close()

    def drain(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while self.unscored > 0 and not self.worker.crash and time.monotonic() < deadline:
            time.sleep(0.005)

    @property
    def unscored(self) -> int:
        """Values admitted but not yet scored."""
        return self._admitted - self.worker.logged

    @property
    def backlog(self) -> int:
        """Values taken in but not yet scored."""
        return self._intake.pending + self.unscored

    def backlog_of(self, name: str) -> int:
        number = self.catalog.numbers.get(name)
        if number is None:
            return 0
        gate = self.catalog.gates[number]
        return int((gate["samples"] - self.scored(number)) * gate["channels"])

    @property
    def unfiled(self) -> int:
        """Values that the journal must keep, since no checkpoint covers them."""
        return self._admitted - self._filed

    def _commit(self, records: list[Record]) -> list[Any]:
        if self._journal.numbered:
            records = [admission.numbered(self.catalog, r) if isinstance(r, Batch) else r for r in records]
        try:
            return self._journal.append(records)
        except DISK_ERRORS as error:
            raise UnavailableError(f"cannot write the journal: {error}") from error

    def _apply(self, position: int, record: Record) -> Any:
        with self._applying:
            try:
                result = self._interpret(record)
            except (ValueError, LookupError) as refusal:
                result = refusal
            self.position = position
            for event in self.catalog.events:
                self._admitted += event.values.size if isinstance(event, Rows) else 0
                self.worker.put(event)
            self.catalog.events.clear()
            values = max(CHECKPOINT_VALUES, 16 * len(self.catalog.definitions))
            if (
                self._admitted - self._cut_values >= values
                or position - self._cut_position >= CHECKPOINT_RECORDS
            ):
                self._start_checkpoint()
        return result

    def _interpret(self, record: Record) -> Any:
        match record:
            case Batch():
                outcome = admission.admit(self.catalog, record)
                if outcome.accepted < len(record.values):
                    self.skipped.update(outcome.skipped())
                return outcome
            case Rules():
                for problem in self.catalog.configure(record)[:10]:
                    log.warning("%s", problem)
            case Tick():
                self.catalog.tick(record)
            case _:
                self.catalog.command(record)
        return None

    def _cut(self) -> Cut:
        values = self._cut_values = self._admitted
        self._cut_position, self._cut_time, self.checkpointing = self.position, time.monotonic(), True

        def done(written: bool) -> None:
            self._filed = values if written else self._filed
            self.checkpointing = False

        return Cut(
            self.position,
            self.catalog.rules,
            self.catalog.gates[: len(self.catalog.definitions)].copy(),
            done,
        )

    def _start_checkpoint(self) -> None:
        if not self.checkpointing:
            self.worker.put(self._cut())

    def checkpoint(self) -> None:
        """Start a checkpoint, unless one is under way."""
        with self._applying:
            self._start_checkpoint()

    def _pinned(self) -> Ints:
        return np.flatnonzero(~self.catalog.gates["expired"][: len(self.catalog.definitions)])

    async def maintain(self, tick: Tick) -> None:
        """The chores of one second. A tick is journalled only if it changes something."""
        every = min(CHECKPOINT_SECONDS, (self.keeper.retention or np.inf) / 4)
        stale = self.position > self._cut_position or self.keeper.urgent
        overdue_values = self._admitted - self._cut_values >= 2 * CHECKPOINT_VALUES
        if self.keeper.trouble or overdue_values or (stale and time.monotonic() - self._cut_time > every):
            await asyncio.to_thread(self.checkpoint)
        self.keeper.tidy(self._pinned)
        records: list[Record] = []
        for number, error in list(self.scorer.errors.items()):
            stream = self.catalog.definitions[number]
            if (
                error == LOST
                and not stream.deleted
                and stream.generation == self.scorer.definitions[number].generation
            ):
                records.append(Relearn(stream.name))
        if any(map(len, overdue(self.catalog.gates, tick, self.catalog.rules.expire_after))):
            records.append(tick)
        await asyncio.gather(*map(self.submit, records), return_exceptions=True)

    def scored(self, number: int) -> int:
        progress = self.scorer.progress
        return int(progress["scored"][number]) if number < len(progress) else 0

    async def scores(self, name: str, indices: Ints) -> Floats:
        """A stream's scores at these indices, once it has them. NaN for -1, or a row that is not kept."""
        scores = np.full(len(indices), np.nan)
        if len(stored := indices[indices >= 0]):
            stream, stop = self.view.find(name), int(stored.max()) + 1
            await self.wait_scored(stream.number, stop)
            rows = await asyncio.to_thread(self.view.read, stream, int(stored.min()), stop)
            kept = np.isin(indices, rows.indices)
            scores[kept] = rows.scores[rows.indices.searchsorted(indices[kept])]
        return scores

    async def wait_scored(self, number: int, samples: int) -> None:
        while True:
            watcher = self._loop.create_future()
            self._watchers.append(watcher)
            if self.scored(number) >= samples:
                return
            if self.worker.crash or self.closed:
                raise UnconfirmedError("the samples are stored, but scoring has stopped")
            await watcher

    def _stepped(self) -> None:
        if self._watchers:
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        watchers, self._watchers = self._watchers, []
        for watcher in watchers:
            if not watcher.done():
                watcher.set_result(None)
