"""The service apart from HTTP: its shards, its clock, and whether it can take more."""

import asyncio
import contextlib
import logging
import operator
import shutil
import socket
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import filelock

from monitor.detectors.times import SECOND
from monitor.engine.admission import Outcome
from monitor.engine.batch import Batch
from monitor.engine.records import Tick
from monitor.notify.notifier import Notifier
from monitor.notify.receivers import Notify
from monitor.service.config import Config
from monitor.service.questions import HOME, Question, Reply, answer
from monitor.service.tracker import Tracker
from monitor.shard.clock import Clock
from monitor.shard.errors import UnavailableError
from monitor.shard.shard import Shard, open_shard
from monitor.shard.view import Totals, View
from monitor.storage.folder import Folder, open_folder
from monitor.storage.segments import make_folder

log = logging.getLogger(__name__)

CATCH_UP = 1.0  # seconds to spend on the journal's tail before answering requests
DRAIN = 20.0  # seconds to spend on the backlog before stopping; the rest is scored after the next start


class Node:
    """One shard on the embedded journal. A cluster's node overrides how shards come and go."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.folder = Path(config.data_dir).resolve()
        self.partitions = 1
        self.shards: dict[int, Shard] = {}
        self.directory: View | None = None  # numbers the streams, where one shard has them all for good
        self.disk_free = 0
        self.turned_away = 0  # requests answered with 503
        self.reloaded = True  # False after a configuration was refused
        self.clock = Clock()
        self.address = ""  # its own URL, once it has a port
        self.tracker = Tracker(self)
        self.notifier = Notifier(self.tracker, self.clock)
        self._interrupted = self.clock.elapsed()  # from then on, every sample has been taken
        self._lock = filelock.FileLock(self.folder / "lock", timeout=0, thread_local=False)

    def claim_folder(self) -> None:
        if self.folder.is_file():
            raise ValueError(f"the data folder {self.folder} is a file")
        make_folder(self.folder)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise ValueError(f"another service is using the data folder {self.folder}") from None
        self.disk_free = shutil.disk_usage(self.folder).free

    def release_folder(self) -> None:
        self._lock.release()

    def take_port(self, port: int) -> None:
        host = socket.getfqdn() if self.config.host in ("0.0.0.0", "::") else self.config.host
        self.address = (
            self.config.advertise or f"http://{f'[{host}]' if ':' in host else host}:{port}"
        ).rstrip("/")

    async def start(self) -> None:
        """Get ready for requests."""
        shard = await asyncio.to_thread(open_shard, self.folder, asyncio.get_running_loop(), self.clock)
        self.shards[0], self.directory = shard, shard.view
        await self.configure(self.config)
        await asyncio.to_thread(shard.drain, CATCH_UP)

    async def stop(self) -> None:
        for shard in self.shards.values():
            await asyncio.to_thread(shard.close, DRAIN)
        self.release_folder()

    def shard(self, name: str) -> Shard:
        """The shard of a stream, whether or not the stream exists."""
        return self.shards[0]

    def holds(self, name: str) -> bool:
        """Whether a stream's shard is on this node just now."""
        return True

    def view(self, name: str) -> View:
        return self.shard(name).view

    def log_opener(self, name: str) -> Callable[[], Folder]:
        """What opens the log that has a stream, read-only. It can be pickled for another process."""
        return partial(open_folder, self.folder)

    def views(self) -> list[View]:
        return [shard.view for shard in list(self.shards.values())]

    def totals(self) -> Totals:
        totals = Totals._make([0] * len(Totals._fields))._replace(states=Counter(), skipped=Counter())
        for view in self.views():
            totals = Totals._make(map(operator.add, totals, view.totals()))
        return totals

    @property
    def backlog(self) -> int:
        """Values taken in but not yet scored."""
        return sum(shard.backlog for shard in list(self.shards.values()))

    async def write(self, batch: Batch) -> Outcome:
        """Store a batch of any streams, given by name or by their number in `directory`."""
        self.require_room()
        return await self.shards[0].submit(batch)

    async def ask(self, question: Question, partitions: list[int], patient: bool) -> list[Reply]:
        """Each partition's reply. Unless `patient`, only of those that can be reached just now."""
        return [await answer(question, number, self.shards[number]) for number in partitions]

    async def configure(self, config: Config) -> None:
        rules = config.engine_rules()
        for shard in list(self.shards.values()):
            if shard.rules != rules:
                await shard.submit(rules)
            shard.retention = config.retention
        self.config = config

    def trouble(self) -> str | None:
        """Why samples cannot be taken just now."""
        if self.disk_free < self.config.disk_reserve:
            return f"the disk is down to its reserve of {self.config.disk_reserve:,} bytes"
        backlog = 0
        for shard in self.shards.values():
            if trouble := shard.trouble():
                return trouble
            backlog += shard.backlog
        return "the backlog of samples to score is full" if backlog >= self.config.max_backlog else None

    def note_interruption(self) -> None:
        """Senders may have been held up until now, which is no silence of their streams."""
        self._interrupted = self.clock.elapsed()

    def require_room(self, name: str | None = None) -> None:
        """Raise unless samples can be taken just now, of the stream `name` if one is given."""
        if trouble := self.trouble():
            self.note_interruption()
            raise UnavailableError(trouble)
        if name is not None:
            shard, share = self.shard(name), self.config.max_backlog // 4
            if shard.backlog > share and shard.backlog_of(name) > share:
                raise UnavailableError("this stream's share of the backlog is full")

    async def run(self) -> None:
        """Until cancelled, or until a shard's scoring crashes."""
        await asyncio.gather(self._maintain(), self.tracker.run(), self.notifier.run(self._notifying))

    def _notifying(self) -> tuple[tuple[Notify, ...], str] | None:
        return (self.config.notify, self.config.external_url or self.address) if HOME in self.shards else None

    async def _maintain(self) -> None:
        last = self.clock.now()
        self.note_interruption()
        while True:
            await asyncio.sleep(1)
            with contextlib.suppress(OSError):
                self.disk_free = shutil.disk_usage(self.folder).free
            now = self.clock.now()
            if self.trouble() or not 0 < now - last < 5 * SECOND:  # a pause of ours, or a step of the clock
                self.note_interruption()
            last, since = now, now - int((self.clock.elapsed() - self._interrupted) * SECOND)
            for shard in (shards := list(self.shards.values())):
                if shard.crash:
                    raise RuntimeError("scoring has stopped") from shard.crash
                await shard.maintain(Tick(now, since))
                if self.backlog >= 0.9 * self.config.max_backlog:  # before all senders are turned away
                    await asyncio.to_thread(shard.shed, self.config.max_backlog // (2 * len(shards)))
