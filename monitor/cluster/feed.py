"""A partition's messages, a bounded portion at a time. What a node has no room for stays in Kafka."""

import logging
import time
from collections import deque
from collections.abc import Callable

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from monitor.cluster.kafka import REQUEST, Kafka
from monitor.cluster.messages import end_of

log = logging.getLogger(__name__)

AT_ONCE = 2000  # messages
PORTION = 1 << 19  # bytes, and one message more
FETCHING = {
    "queued.max.messages.kbytes": 4096,
    "fetch.queue.backoff.ms": 10,
    # A fetch is unpacked whole, and an idle sensor's JSON swells a thousandfold. A larger batch comes alone.
    "max.partition.fetch.bytes": 1 << 15,
}


class Feed:
    """`lost` is told of the messages that Kafka dropped before they were read."""

    def __init__(self, kafka: Kafka, partition: int, start: int, lost: Callable[[int], None]) -> None:
        needed = {"group.id": kafka.group, "enable.auto.commit": False, "auto.offset.reset": "error"}
        self._consumer = kafka.client(Consumer, needed, FETCHING)
        self._where, self._lost = TopicPartition(kafka.journal, partition, start), lost
        self._consumer.assign([self._where])
        self._fetched: deque[Message] = deque()
        self.position = self._goal = start  # the goal is where the partition ended at the goal's time
        self._goal_time, self._took = time.monotonic(), 0.0

    @property
    def delay(self) -> float:
        """Seconds that a new message would wait to be read, going by those before it."""
        return max(self._took, time.monotonic() - self._goal_time)

    def portion(self) -> list[Message]:
        """The next messages, or none after a short wait."""
        if not self._fetched and (first := self._consumer.poll(0.25)) is not None:
            self._fetched += [first, *self._consumer.consume(AT_ONCE, 0)]
        idle, messages, size = not self._fetched, [], 0
        while self._fetched and size < PORTION:
            message = self._fetched.popleft()
            if error := message.error():
                self._mend(error)
            else:
                messages.append(message)
                self.position, size = end_of(message), size + len(message)
        if idle or self.position >= self._goal:
            self._goal = self._consumer.get_watermark_offsets(self._where, cached=True)[1]
            now = time.monotonic()
            self._took = now - self._goal_time if self.position < self._goal and not idle else 0.0
            self._goal_time = now
        return messages

    def close(self) -> None:
        self._consumer.close()

    def _mend(self, error: KafkaError) -> None:
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            self._resume()
        elif error.fatal():
            raise KafkaException(error)
        else:
            log.warning("reading partition %d: %s", self._where.partition, error.str())

    def _resume(self) -> None:
        """Kafka no longer has the next message: go on from the first that it has, and say so."""
        where, position = self._where, self.position
        try:
            first, end = self._consumer.get_watermark_offsets(where, timeout=REQUEST)
        except KafkaException as error:
            log.warning("reading partition %d: %s", where.partition, error)
            first = end = position
        if first > position:
            self._lost(first - position)
            log.critical(
                "SAMPLES ARE LOST: Kafka dropped the messages %d to %d of partition %d before they were"
                " scored. Its streams go on without them. Raise retention.ms on the topic %s",
                *(position, first - 1, where.partition, where.topic),
            )
        elif end < position:
            self._lost(position - end)
            log.critical(
                "SAMPLES MAY BE LOST: partition %d of the topic %s ends at %d, but had %d messages."
                " The brokers have lost data",
                *(where.partition, where.topic, end, position),
            )
        self.position = self._goal = where.offset = min(max(position, first), end)
        self._consumer.assign([where])
