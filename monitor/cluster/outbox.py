"""What a node tells other programs through Kafka: alerts, and the messages that it has set aside."""

import itertools
import logging
import threading
import time
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from monitor.cluster.kafka import Kafka, Seldom
from monitor.cluster.messages import OVERHEAD

log = logging.getLogger(__name__)
log.addFilter(Seldom())

FULL = 32 << 20  # bytes that wait to be sent, at which the journals wait too


class Outbox:
    """Sends without waiting, and keeps trying. A checkpoint waits for it, so a crash only makes it repeat."""

    def __init__(self, kafka: Kafka) -> None:
        needed = {"enable.idempotence": True, "message.timeout.ms": 0, "queue.buffering.max.messages": 0}
        self.producer = kafka.client(Producer, needed, {"partitioner": "murmur2_random"})
        self._tickets = itertools.count()
        self._unsent: set[int] = set()
        self._size, self._counting = 0, threading.Lock()

    def send(self, topic: str, key: bytes | None, value: bytes | None, **options: Any) -> None:
        ticket, size = next(self._tickets), OVERHEAD + len(key or b"") + len(value or b"")

        def done(error: object, _message: object = None) -> None:
            with self._counting:
                self._unsent.discard(ticket)
                self._size -= size
            if error:
                log.error("a message for the topic %s is lost: %s", topic, error)

        with self._counting:
            self._unsent.add(ticket)
            self._size += size
        try:
            self.producer.produce(topic, value, key, on_delivery=done, **options)
        except (BufferError, KafkaException) as error:
            done(error)

    def is_full(self) -> bool:
        if self._size >= FULL:
            self.producer.poll(0)
        return self._size >= FULL

    def flush(self, patience: float) -> None:
        """Wait for what has been sent so far, but not for what is sent meanwhile."""
        awaited, deadline = self._unsent.copy(), time.monotonic() + patience
        while awaited := awaited & self._unsent:
            if time.monotonic() > deadline:
                raise KafkaException(KafkaError(KafkaError._MSG_TIMED_OUT))
            self.producer.poll(0.01)
