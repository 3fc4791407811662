"""A partition's messages, a bounded portion at a time. What a node has no room for stays in Kafka."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from monitor.cluster.kafka import REQUEST, Kafka
from monitor.cluster.messages import end_of, offset_of

log = logging.getLogger(__name__)

AT_ONCE = 2000  # messages
COPIED = 64  # messages taken from the client at a time, since each is copied and may be large
PORTION = 1 << 19  # bytes, and one message more
FETCHING = {
    "queued.max.messages.kbytes": 4096,
    "fetch.queue.backoff.ms": 10,
    # A fetch is unpacked whole, and an idle sensor's JSON swells a thousandfold. A larger batch comes alone.
    "max.partition.fetch.bytes": 1 << 15,
}


class Feed:
    """All messages, or only the `committed` ones. `lost` is told of those that Kafka dropped unread."""

    def __init__(
        self, kafka: Kafka, partition: int, start: int, lost: Callable[[int], None], committed: bool
    ) -> None:
        needed = {
            "group.id": kafka.group,
            "enable.auto.commit": False,
            "auto.offset.reset": "error",
            "isolation.level": "read_committed" if committed else "read_uncommitted",
            "enable.partition.eof": committed,  # nothing else tells that aborted messages have been passed
        }
        self._consumer = kafka.client(Consumer, needed, FETCHING)
        self._where, self._lost = TopicPartition(kafka.journal, partition), lost
        self._fetched: deque[Message] = deque()
        self.seek(start)
        self._goal_time, self._took = time.monotonic(), 0.0

    @property
    def delay(self) -> float:
        """Seconds that a new message would wait to be read, going by those before it."""
        return max(self._took, time.monotonic() - self._goal_time)

    def seek(self, offset: int) -> None:
        # The goal is where the partition ended at the goal's time.
        self.position = self._goal = self._where.offset = offset
        self._fetched.clear()
        self._consumer.assign([self._where])

    def portion(self, stop: float = math.inf) -> list[Message]:
        """The next messages before the offset `stop`, or none after a short wait."""
        if not self._fetched and (first := self._consumer.poll(0.25)) is not None:
            self._fetched.append(first)
        messages: list[Message] = []
        idle, size = not self._fetched, 0
        while not idle and size < PORTION and len(messages) < AT_ONCE:
            if not self._fetched:
                self._fetched += self._consumer.consume(COPIED, 0)
            if not self._fetched:
                break
            message = self._fetched.popleft()
            if error := message.error():
                self._mend(error, message)
            elif offset_of(message) >= stop:
                self._fetched.appendleft(message)
                self.position = offset_of(message)
                break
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

    def _mend(self, error: KafkaError, message: Message) -> None:
        if error.code() == KafkaError._PARTITION_EOF:
            self.position = offset_of(message)
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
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
        self.seek(min(max(position, first), end))
