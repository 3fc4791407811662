"""The journal as one partition of a Kafka topic. A position is the offset of the next message.

`append` only produces. Records are applied as they are read back, in Kafka's order, so what a former owner or
any other producer writes is applied in the same way by every node that ever reads it.
"""

import logging
import threading
import uuid
from collections.abc import Callable
from contextlib import closing
from itertools import groupby
from typing import Any, Protocol

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from monitor.cluster import routing
from monitor.cluster.feed import Feed
from monitor.cluster.kafka import Kafka
from monitor.cluster.messages import Assembler, Framed, end_of, parts
from monitor.engine.batch import Batch, Run
from monitor.engine.records import Record, Tick
from monitor.ingest import json_samples
from monitor.shard.errors import UnavailableError, UnconfirmedError
from monitor.storage.codec import decode, encode
from monitor.storage.journal import Apply

log = logging.getLogger(__name__)

DELIVERY = 20.0  # seconds for a record to reach Kafka and come back
BEHIND = 5.0  # seconds of unread messages, past which a record is refused rather than queued behind them
NOTHING = Tick(0, 0)  # changes no stream


class Host(Protocol):
    """What a node's journals share."""

    kafka: Kafka
    producer: Producer
    partitions: int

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


class KafkaJournal:
    numbered = False  # a record may come back after others that its writer had not seen

    def __init__(self, host: Host, partition: int, trim: Callable[[int], None]) -> None:
        self._host, self._partition, self._trim = host, partition, trim
        self.assembler = Assembler()
        self.crash: Exception | None = None
        self._awaited: dict[str, Any] = {}  # by a record's id, what became of it
        self._answered = threading.Condition()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)

    def follow(self, after: int, apply: Apply) -> None:
        """Returns at once. The records kept so far have been applied when the first `append` has."""
        self._position, self._apply = after, apply
        self.feed = Feed(self._host.kafka, self._partition, after, self._host.count_lost)
        self._thread.start()

    def append(self, records: list[Record]) -> list[Any]:
        if self._stopped.is_set():
            raise UnavailableError(f"partition {self._partition} has just gone to another node")
        if (delay := self.feed.delay) > BEHIND:
            raise UnavailableError(f"partition {self._partition} is {delay:.0f} s behind in its journal")
        ids = [uuid.uuid4().hex for _ in records]
        unknown = UnconfirmedError("Kafka has not confirmed the request")
        awaited = self._awaited = dict.fromkeys(ids, unknown)
        for id_, record in zip(ids, records, strict=True):
            try:
                for value, headers in parts(id_, encode(record)):
                    self._host.producer.produce(
                        self._host.kafka.journal, value, partition=self._partition, headers=headers
                    )
            except (BufferError, KafkaException) as error:
                awaited[id_] = UnavailableError(f"cannot write the journal: {error}")
        with self._answered:
            self._answered.wait_for(
                lambda: self._stopped.is_set() or all(result is not unknown for result in awaited.values()),
                DELIVERY,
            )
        return list(awaited.values())

    def lag(self) -> int:
        """Messages that are yet to be read."""
        return max(self._host.kafka.end(self._partition) - self.feed.position, 0)

    def trim(self, position: int) -> None:
        """Kafka drops old records by itself."""
        self._trim(position)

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
            with closing(self.feed):
                while not self._stopped.is_set():
                    if self._host.crowded():
                        self._stopped.wait(0.01)
                    elif messages := self.feed.portion():
                        self._take(messages)
        except Exception as error:
            self.crash = error
            self.stop()

    def _take(self, messages: list[Message]) -> None:
        for kind, entries in groupby(self.assembler.take(messages), type):
            if kind is Framed:
                for entry in entries:
                    self._take_record(entry)  # type: ignore[arg-type]
            else:
                self._take_json(list(entries))  # type: ignore[arg-type]
        if self._position < end_of(messages[-1]) and not self.assembler.unfinished:
            self._apply_at(end_of(messages[-1]), NOTHING)  # so that a checkpoint gets past what was set aside

    def _apply_at(self, position: int, record: Record) -> Any:
        self._position = position
        return self._apply(position, record)

    def _take_record(self, entry: Framed) -> None:
        try:
            record = decode(entry.data, Record)
            if isinstance(record, Batch):
                routing.check(record)
            result = self._apply_at(end_of(entry.first), record)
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
        homes = routing.partitions_of([run.name for _, run in runs], self._host.partitions).tolist()
        for (message, _), home in zip(runs, homes, strict=True):
            if home != self._partition:
                reason = f"this key belongs in partition {home}: produce with partitioner=murmur2_random"
                self._host.set_aside(message, reason)
        here = [pair for pair, home in zip(runs, homes, strict=True) if home == self._partition]
        for (arrived, *_), alike in groupby(
            here, lambda pair: (pair[0].timestamp()[1], pair[1].values.shape[1], pair[1].channel_names)
        ):
            sources, some = zip(*alike, strict=True)
            outcome = self._apply_at(end_of(sources[-1]), Batch.of(arrived * 1_000_000, some))
            for run, reason in outcome.reasons.items():
                self._host.set_aside(sources[run], reason)

    def _decode(self, message: Message) -> Run | None:
        try:
            if not (key := message.key()):
                raise ValueError("the message has no key, which must be the stream's name")
            if not 0 <= (time := message.timestamp()[1]) <= 1000 * json_samples.LATEST:
                raise ValueError(f"the message's own timestamp, {time}, is not in Unix milliseconds")
            return json_samples.decode(key.decode(), message.value() or b"")
        except ValueError as error:
            self._host.set_aside(message, str(error))
            return None
