"""A node of a cluster: it holds the partitions that the group gives it, for as long as it does."""

import asyncio
import functools
import logging
import shutil
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from typing import Any

import msgspec
from confluent_kafka import KafkaException, Message

from monitor.cluster.announcer import Announcer
from monitor.cluster.batcher import PostBatcher
from monitor.cluster.calls import Calls
from monitor.cluster.checkpoints import Checkpoints
from monitor.cluster.journal import new_producer
from monitor.cluster.kafka import Kafka, Seldom, read_properties
from monitor.cluster.membership import COMMIT, Membership, NotOwnerError, Tenure
from monitor.cluster.messages import PART
from monitor.cluster.outbox import Outbox
from monitor.cluster.partition import Partition, open_copy
from monitor.cluster.peers import MovedError, Peers
from monitor.cluster.reader import StoreReader
from monitor.cluster.routing import partition_of, partitions_of
from monitor.cluster.store import MANIFEST, POINTER, Manifest, absolute, open_store
from monitor.engine.admission import Outcome
from monitor.engine.batch import Batch
from monitor.engine.settings import Rules
from monitor.service.config import Config
from monitor.service.node import Node
from monitor.service.questions import Question, Reply
from monitor.shard.shard import Shard
from monitor.storage.folder import Folder
from monitor.storage.store import LOG

log = logging.getLogger(__name__)
rejections = log.getChild("rejections")
rejections.addFilter(Seldom())

COPIES = "partition-copies"  # in the data folder; emptied at each start
FINISH = 5.0  # seconds for a partition's requests before a handover
RETRY = 2.0  # seconds between attempts to take a partition over


class ClusterNode(Node):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        assert config.kafka and config.cluster and config.store
        properties = read_properties(config.kafka_config) if config.kafka_config else {}
        self.kafka = Kafka(config.kafka, config.cluster, properties)
        self.producer, self._outbox = new_producer(self.kafka), Outbox(self.kafka)
        self.machines = config.machines
        self._uri = absolute(config.store)
        self._store = open_store(self._uri)
        # These and `shards` are replaced whole, since other threads read them.
        self._served: dict[int, Partition] = {}
        self.reading: list[Partition] = []  # also those that are still catching up or closing
        self._holds: set[asyncio.Task[None]] = set()
        self.rejected = self.lost = 0
        self._crash: BaseException | None = None

    def claim_folder(self) -> None:
        if (self.folder / LOG).exists():
            raise ValueError(
                f"{self.folder} holds a single service's data, which a cluster does not read:"
                " name another --data-dir, and move the streams with `monitor export` and `monitor replay`"
            )
        super().claim_folder()
        shutil.rmtree(self.folder / COPIES, ignore_errors=True)
        self.partitions = self._agree_with_store(*self.kafka.prepare(self.config.partitions))
        (self.folder / POINTER).touch(0o600)  # the URI may hold a key
        (self.folder / POINTER).write_text(self._uri, "utf-8")

    async def start(self) -> None:
        partition_of("", self.partitions)  # compiles its kernel
        is_here, token = lambda number: number in self._served, lambda: self.config.token
        self.peers = Peers(self.kafka, self.partitions, is_here, token, self.note_interruption)
        self.calls = Calls(self, self.peers, self.held)
        self.batcher = PostBatcher(self.calls.post)
        self._threads = ThreadPoolExecutor(2 * self.partitions, "partition")
        on_loop = asyncio.get_running_loop().call_soon_threadsafe
        self._membership = Membership(self.kafka, self.address, lambda new: on_loop(self._begin, new))

    def _agree_with_store(self, journal: str, partitions: int, has_checkpoints: bool) -> int:
        ours, theirs = (
            Manifest(self.kafka.group, journal, partitions, machines=self.machines),
            self._store.manifest(),
        )
        topic, store = self.kafka.journal, self._store.root
        if self.config.partitions not in (None, partitions):
            raise ValueError(f"the topic {topic} has {partitions} partitions, and their number cannot change")
        if theirs is None:
            if has_checkpoints:
                raise ValueError(f"the cluster {ours.cluster} has checkpoints, but not in the store {store}")
        elif theirs.journal != journal:
            raise ValueError(
                f"the store {store} belongs to another topic, of a cluster called {theirs.cluster}"
            )
        elif theirs.partitions != partitions:
            raise ValueError(
                f"the topic {topic} has grown from {theirs.partitions} partitions to {partitions},"
                " which would part streams from their past"
            )
        elif theirs.machines != ours.machines:
            self._require_unmoved(theirs)
        if theirs != ours:  # after an upgrade, older nodes then refuse the store
            self._store.put(MANIFEST, msgspec.json.encode(ours))
        return partitions

    def _require_unmoved(self, theirs: Manifest) -> None:
        with StoreReader(self._uri) as reader:
            names = reader.streams()
        old, new = (
            partitions_of(names, theirs.partitions, each) for each in (theirs.machines, self.machines)
        )
        if moved := list(compress(names, old != new)):
            raise ValueError(
                f"the change of `machines` would part {len(moved):,} streams from their past, such as"
                f" {moved[0]!r}: export and delete them under the old configuration, and replay them after"
            )

    async def stop(self) -> None:
        await self._in_thread(self._membership.leave)
        await asyncio.gather(*self._holds, return_exceptions=True)
        await self.peers.close()
        self.release_folder()

    def _in_thread(self, function: Callable[..., Any], *arguments: Any) -> asyncio.Future[Any]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    def _begin(self, tenure: Tenure) -> None:
        def ended(hold: asyncio.Task[None]) -> None:
            self._holds.discard(hold)
            tenure.over.set()
            self._crash = self._crash or (None if hold.cancelled() else hold.exception())

        self._holds.add(hold := asyncio.create_task(self._hold(tenure)))
        hold.add_done_callback(ended)

    async def _hold(self, tenure: Tenure) -> None:
        """A tenure from start to end: restore, catch up, serve, hand over."""
        number, ending = tenure.partition, asyncio.shield(asyncio.wrap_future(tenure.ending))
        folder = self.folder / COPIES / f"{number}-{uuid.uuid4().hex}"
        checkpoints = Checkpoints(self._store, number, folder)
        while not await self._in_thread(self._restore, checkpoints, tenure):
            if (await asyncio.wait([ending], timeout=RETRY))[0]:
                return
        commit = functools.partial(self._commit, tenure)
        announcer = Announcer(functools.partial(self._outbox.send, self.kafka.alerts))
        loop = asyncio.get_running_loop()
        partition = await self._in_thread(Partition, self, number, checkpoints, commit, announcer, loop)
        self.reading = [*self.reading, partition]
        if await self._catch_up(partition.shard, ending):
            log.info("serving partition %d", number)
            self._serve(self._served | {number: partition})
            self.note_interruption()
        orderly = await ending and self._served.get(number) is partition
        self._serve({key: other for key, other in self._served.items() if other is not partition})
        deadline = time.monotonic() + FINISH * orderly
        while partition.requests and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        partition.shard.refuse(f"partition {number} has just gone to another node")
        (trouble,) = await asyncio.gather(
            self._in_thread(partition.hand_over, orderly), return_exceptions=True
        )
        log.info("gave up partition %d%s", number, f": {trouble}" if trouble else "")
        self.reading = [other for other in self.reading if other is not partition]
        await self._in_thread(shutil.rmtree, folder, True)

    def _serve(self, partitions: dict[int, Partition]) -> None:
        self._served, self.shards = partitions, {number: each.shard for number, each in partitions.items()}

    def _restore(self, checkpoints: Checkpoints, tenure: Tenure) -> bool:
        """Commit the last checkpoint again, now with this node's address, and fetch it."""
        try:
            (last,) = self.kafka.commits([tenure.partition]).values()
            self._membership.commit(tenure, last.position, last.checkpoint)
            checkpoints.restore(last.checkpoint)
        except (OSError, KafkaException, NotOwnerError) as error:
            log.error("cannot take over partition %d just now: %s", tenure.partition, error)
            return False
        return True

    async def _catch_up(self, shard: Shard, ending: asyncio.Future[bool]) -> bool:
        """Journal this node's rules. Once they have come back, so has everything before them."""
        while not ending.done():
            written = asyncio.gather(shard.submit(self._rules()), return_exceptions=True)
            await asyncio.wait([written, ending], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
            if not ending.done() and written.result() == [None]:
                await self._in_thread(shard.reset_counters)
                return True
            await asyncio.wait([ending], timeout=RETRY)
        return False

    def _commit(self, tenure: Tenure, position: int, checkpoint: str) -> None:
        self._outbox.flush(COMMIT)
        self._membership.commit(tenure, position, checkpoint)

    def _rules(self) -> Rules:
        """The limits are the whole cluster's, so a node that is left with all of it stays within them."""
        rules = self.config.engine_rules()
        streams, memory = (-(-limit // self.partitions) for limit in (rules.max_streams, rules.max_memory))
        return msgspec.structs.replace(rules, max_streams=streams, max_memory=memory)

    async def configure(self, config: Config) -> None:
        """What fails now is tried again every second, which also undoes a former owner's late rules."""
        if config.machines != self.machines:
            raise ValueError("in a cluster, a change of `machines` takes a restart of all nodes")
        self.config = config
        rules = self._rules()
        for shard in self.shards.values():
            shard.retention = config.retention
        behind = (shard.submit(rules) for shard in self.shards.values() if shard.rules != rules)
        await asyncio.gather(*behind, return_exceptions=True)

    def partition_of(self, name: str) -> int:
        return partition_of(name, self.partitions, self.machines)

    def shard(self, name: str) -> Shard:
        return self.held(self.partition_of(name)).shard

    def log_opener(self, name: str) -> Callable[[], Folder]:
        partition = self.held(self.partition_of(name))
        return functools.partial(open_copy, self._uri, partition.number, partition.folder)

    def holds(self, name: str) -> bool:
        return self.partition_of(name) in self._served

    def held(self, number: int) -> Partition:
        if number not in self._served:
            raise MovedError(f"partition {number} is changing hands")
        return self._served[number]

    async def write(self, batch: Batch) -> Outcome:
        return await self.calls.write(batch)

    async def ask(self, question: Question, partitions: list[int], patient: bool) -> list[Reply]:
        return await self.calls.put(question, partitions, patient)

    def trouble(self) -> str | None:
        return self.peers.trouble() or super().trouble()

    def crowded(self) -> bool:
        shards = [partition.shard for partition in self.reading]
        if any(shard.overfull for shard in shards) or self.disk_free < self.config.disk_reserve:
            return True
        return self._outbox.is_full() or sum(shard.unscored for shard in shards) >= self.config.max_backlog

    def count_lost(self, messages: int) -> None:
        self.lost += messages

    def set_aside(self, message: Message, reason: str) -> None:
        self.rejected += 1
        origin = f"{message.partition()}:{message.offset()}"
        rejections.warning("the message %s is set aside in %s: %s", origin, self.kafka.rejected, reason[:500])
        key, value = (
            data and data[:most] for data, most in ((message.key(), 1 << 14), (message.value(), PART))
        )
        self._outbox.send(
            self.kafka.rejected, key, value, headers={"reason": reason[:2000], "origin": origin}
        )

    async def run(self) -> None:
        await asyncio.gather(super().run(), self.peers.watch(), self._look_after())

    async def _look_after(self) -> None:
        while True:
            await asyncio.sleep(1)
            self.producer.poll(0)
            self._outbox.producer.poll(0)
            crashes = (each.journal.crash or each.shard.crash for each in self.reading)
            if crash := self._crash or self._membership.crash or next(filter(None, crashes), None):
                raise RuntimeError("this node cannot go on") from crash
            for partition in self.reading:
                await partition.maintain()
            await self.configure(self.config)
