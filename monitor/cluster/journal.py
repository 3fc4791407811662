"""The journal as one partition of a Kafka topic.

`append` only produces. Records are applied as they are read back, in the `Sequencer`'s order, so what a
former owner or any other producer writes is applied in the same way by every node that ever reads it.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, Protocol

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from monitor.cluster import routing
from monitor.cluster.feed import Feed
from monitor.cluster.kafka import Kafka
from monitor.cluster.messages import Framed, end_of, offset_of, parts
from monitor.cluster.sequencer import MARKER, Position, Sequencer, first_offset
from monitor.engine.batch import Batch, Run
from monitor.engine.records import Record, Tick
from monitor.ingest import json_samples
from monitor.shard.errors import UnavailableError, UnconfirmedError
from monitor.storage.codec import decode, encode
from monitor.storage.journal import Apply

log = logging.getLogger(__name__)

DELIVERY = 20.0  # seconds for a record to reach Kafka and come back
BEHIND = 5.0  # seconds of unread messages, past which a record is refused rather than queued behind them
FAR = 100  # messages that are sooner skipped than read
NOTHING = Tick(0, 0)  # changes no stream


class Host(Protocol):
    """What a node's journals share."""

    kafka: Kafka
    producer: Producer
    partitions: int
    machines: routing.Machines

    def crowded(self) -> bool:
        """Whether reading should wait for scoring."""

    def set_aside(self, message: Message, reason: str) -> None: ...

    def count_lost(self, messages: int) -> None: ...


def new_producer(kafka: Kafka) -> Producer:
    def report(error: KafkaError, message: Message) -> None:
        log.error("Kafka did not confirm a record for partition %s: %s", message.partition(), error.str())

    needed = {
        "enable.idempotence": True,
        "acks": "all",
        "message.timeout.ms": int(1000 * DELIVERY),
        "delivery.report.only.error": True,
        "on_delivery": report,
    }
    return kafka.client(Producer, needed, {"linger.ms": 0, "compression.type": "lz4"})


class _StoppedError(Exception):
    pass


class KafkaJournal:
    numbered = False  # a record may come back after others that its writer had not seen

    def __init__(self, host: Host, partition: int, trim: Callable[[int], None]) -> None:
        self._host, self._partition, self._trim = host, partition, trim
        self._committed_feed: Feed | None = None  # only once a producer has written
        self._producing = threading.Lock()  # so that no marker comes between a record's parts
        self._marked = -1, 0.0  # the markers read before the last was written, and until when to wait for it
        self.crash: Exception | None = None
        self._awaited: dict[str, Any] = {}  # by a record's id, what became of it
        self._answered = threading.Condition()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)

    def follow(self, after: Position, apply: Apply) -> None:
        """Returns at once. The records kept so far have been applied when the first `append` has."""
        self._position, self._apply = after, apply
        self._sequencer = Sequencer(after, self._committed)
        self.feed = self._open_feed(first_offset(after), committed=False)
        self._thread.start()

    def _open_feed(self, start: int, committed: bool) -> Feed:
        return Feed(self._host.kafka, self._partition, start, self._host.count_lost, committed)

    def append(self, records: list[Record]) -> list[Any]:
        if self._stopped.is_set():
            raise UnavailableError(f"partition {self._partition} has just gone to another node")
        if (delay := self.feed.delay) > BEHIND:
            raise UnavailableError(f"partition {self._partition} is {delay:.0f} s behind in its journal")
        encoded = {uuid.uuid4().hex: encode(record) for record in records}  # all, before any is produced
        unknown = UnconfirmedError("Kafka has not confirmed the request")
        awaited = self._awaited = dict.fromkeys(encoded, unknown)
        for id_, data in encoded.items():
            try:
                self._produce(id_, data)
            except (BufferError, KafkaException) as error:
                awaited[id_] = UnavailableError(f"cannot write the journal: {error}")
        with self._answered:
            self._answered.wait_for(
                lambda: self._stopped.is_set() or all(result is not unknown for result in awaited.values()),
                DELIVERY,
            )
        return list(awaited.values())

    def _produce(self, id_: str, data: bytes) -> None:
        with self._producing:
            for value, headers in parts(id_, data):
                self._host.producer.produce(
                    self._host.kafka.journal, value, partition=self._partition, headers=headers
                )

    def lag(self) -> int:
        """Messages that could be applied, and are not yet."""
        return max(self._host.kafka.end(self._partition) - first_offset(self._position), 0)

    def trim(self, position: Position) -> None:
        """Kafka drops old records by itself."""
        self._trim(first_offset(position))

    def stop(self) -> None:
        """Read no more, and let nothing wait for its record."""
        with self._answered:
            self._stopped.set()
            self._answered.notify_all()

    def close(self) -> None:
        self.stop()
        self._thread.join()

    def _work(self) -> None:
        try:
            while True:
                self._take(self._read(self.feed))
                self._mark()
        except _StoppedError:
            pass
        except Exception as error:
            self.crash = error
            self.stop()
        for feed in filter(None, (self.feed, self._committed_feed)):
            feed.close()

    def _read(self, feed: Feed, *stop: int) -> list[Message]:
        while self._host.crowded() and not self._stopped.wait(0.01):
            pass
        if self._stopped.is_set():
            raise _StoppedError
        return feed.portion(*stop)

    def _committed(self, start: int, stop: int) -> Iterator[list[Message]]:
        feed = self._committed_feed = self._committed_feed or self._open_feed(start, committed=True)
        if start - feed.position > FAR:
            feed.seek(start)
        reached = feed.position
        while reached <= (reached := feed.position) < stop:  # it goes back only if the brokers lost data
            if messages := [message for message in self._read(feed, stop) if offset_of(message) >= start]:
                yield messages

    def _mark(self) -> None:
        """Let in the producers' messages that are in no open transaction, and the records behind any."""
        sequencer, (markers, deadline) = self._sequencer, self._marked
        if sequencer.pending and (sequencer.markers != markers or time.monotonic() > deadline):
            with suppress(BufferError, KafkaException):  # it is tried again after the next read
                stable = self._host.kafka.end(self._partition)
                if sequencer.held or stable > sequencer.pending.start:
                    self._produce(MARKER, b"%d %d" % (stable, sequencer.read))
                    self._marked = sequencer.markers, time.monotonic() + DELIVERY

    def _take(self, messages: list[Message]) -> None:
        if messages and (offset := offset_of(messages[0])) < self._sequencer.read:  # the brokers lost data
            self._sequencer, self._marked = Sequencer(offset, self._committed), (-1, 0.0)
            if self._committed_feed:
                self._committed_feed.seek(offset)
        for entry in self._sequencer.take(messages):
            if isinstance(entry, Framed):
                self._take_record(entry)
            else:
                self._take_json(entry)
            self._move_on()
        self._move_on()

    def _move_on(self) -> None:
        """So that a checkpoint gets past markers, and past what was set aside."""
        if self._position != self._sequencer.position():
            self._apply_next(NOTHING)

    def _apply_next(self, record: Record, before: int | None = None) -> Any:
        self._position = self._sequencer.position(before)
        return self._apply(self._position, record)

    def _take_record(self, entry: Framed) -> None:
        try:
            record = decode(entry.data, Record)
            if isinstance(record, Batch):
                routing.check(record)
            result = self._apply_next(record)
        except Exception as error:  # every later owner would stumble on it too
            self._host.set_aside(entry.first, f"a node's record cannot be applied: {error}")
            result = error
        with self._answered:
            if entry.id in self._awaited:
                self._awaited[entry.id] = result
                self._answered.notify_all()

    def _take_json(self, messages: list[Message]) -> None:
        """Messages that reached the broker together, and have the same channels, make one batch.

        Another node may fetch them in other portions, so each must fare as it would alone.
        """
        runs = [(message, run) for message in messages if (run := self._decode(message))]
        homes = routing.partitions_of(
            [run.name for _, run in runs], self._host.partitions, self._host.machines
        ).tolist()
        for (message, _), home in zip(runs, homes, strict=True):
            if home != self._partition:
                reason = f"this key belongs in partition {home}: produce with partitioner=murmur2_random"
                reason += ", but a machine's member to the machine's partition" * bool(self._host.machines)
                self._host.set_aside(message, reason)
        here = [pair for pair, home in zip(runs, homes, strict=True) if home == self._partition]
        for (arrived, *_), alike in groupby(
            here, lambda pair: (pair[0].timestamp()[1], pair[1].values.shape[1], pair[1].channel_names)
        ):
            sources, some = zip(*alike, strict=True)
            outcome = self._apply_next(Batch.of(arrived * 1_000_000, some), end_of(sources[-1]))
            failed = isinstance(outcome, Exception)
            reasons = dict.fromkeys(range(len(some)), str(outcome)) if failed else outcome.reasons
            for position, reason in reasons.items():
                self._host.set_aside(sources[position], reason)

    def _decode(self, message: Message) -> Run | None:
        try:
            if not (key := message.key()):
                raise ValueError("the message has no key, which must be the stream's name")
            if not 0 <= (arrived := message.timestamp()[1]) <= 1000 * json_samples.LATEST:
                raise ValueError(f"the message's own timestamp, {arrived}, is not in Unix milliseconds")
            return json_samples.decode(key.decode(), message.value() or b"")
        except ValueError as error:
            self._host.set_aside(message, str(error))
            return None
