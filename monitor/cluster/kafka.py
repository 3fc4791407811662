"""A cluster's clients, topics and group, and the questions that a node asks the brokers."""

import configparser
import logging
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType

PARTITIONS = 6  # each one that a request touches costs a record
STARTUP = 30.0  # seconds for the brokers to answer and the topics to appear
REQUEST = 3.0  # seconds for one question

Client = TypeVar("Client")


class Topic(NamedTuple):
    id: str
    partitions: int
    has_checkpoints: bool


class Commit(NamedTuple):
    """What a partition's owner tells the cluster. Kafka takes it from no one else."""

    position: int
    checkpoint: str  # empty before the first
    owner: str  # its URL; empty once it has handed over

    @classmethod
    def of(cls, offset: TopicPartition) -> Self:
        checkpoint, _, owner = (offset.metadata or "").partition(" ")
        return cls(max(offset.offset, 0), checkpoint, owner)

    def offset(self, topic: str, partition: int) -> TopicPartition:
        return TopicPartition(topic, partition, self.position, f"{self.checkpoint} {self.owner}")


class Seldom(logging.Filter):
    """Lets one line of each kind through in ten seconds. A broker's absence would fill the log."""

    def __init__(self) -> None:
        self._hidden: dict[object, float] = {}  # until when

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() < self._hidden.get(record.msg, 0):
            return False
        self._hidden[record.msg] = time.monotonic() + 10
        return True


log = logging.getLogger(__name__)
log.addFilter(Seldom())


def read_properties(path: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, delimiters="=")
    try:
        parser.read_string("[kafka]\n" + Path(path).read_text("utf-8-sig"))
    except configparser.Error as error:  # its message would quote the line, which may hold a password
        raise ValueError(f"{path}: each line must be `property=value`, and no property twice") from error
    return dict(parser["kafka"])


def _replicas(admin: AdminClient, brokers: list[int]) -> int:
    """As many as the group's own commits have, since the default for new topics is mostly 1.

    Redpanda and hosted brokers do not tell that, so there it is Kafka's default for the commits.
    """
    broker = ConfigResource(ResourceType.BROKER, str(next(iter(brokers), 0)))
    try:
        settings = admin.describe_configs([broker], request_timeout=STARTUP)[broker].result()
        return int(settings["offsets.topic.replication.factor"].value)
    except (KafkaException, KeyError, TypeError):
        return 3 if len(brokers) >= 3 else 1  # Redpanda takes only odd numbers


class Kafka:
    def __init__(self, brokers: str, cluster: str, properties: dict[str, str]) -> None:
        self.brokers, self.group, self._properties = brokers, cluster, properties
        self.journal, self.alerts, self.rejected = (
            f"{cluster}.{t}" for t in ("journal", "alerts", "rejected")
        )
        self._last_error = ""
        needed = {"group.id": cluster, "enable.auto.commit": False, "isolation.level": "read_committed"}
        # Not an admin client: librdkafka's can hang or crash the process while the group has no coordinator.
        self._observer = self.client(Consumer, needed)
        self._asking = threading.Lock()

    def client(
        self, kind: type[Client], needed: dict[str, Any], usual: dict[str, Any] | None = None
    ) -> Client:
        """The user's properties win over what is `usual`, but not over what is `needed`."""
        quick = {"reconnect.backoff.max.ms": 1000, "socket.nagle.disable": True, "log_level": 3}
        settings = quick | (usual or {}) | self._properties | needed | {"bootstrap.servers": self.brokers}
        try:
            return kind(settings, logger=log)  # type: ignore[call-arg]
        except KafkaException as error:
            raise ValueError(f"Kafka's properties: {error.args[0].str()}") from error

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error.str()

    def prepare(self, partitions: int | None) -> Topic:
        """Create the topics that are missing."""
        admin, deadline = self.client(AdminClient, {"error_cb": self._note}), time.monotonic() + STARTUP
        while True:
            try:
                self._create_topics(admin, partitions or PARTITIONS)
                asked = admin.describe_topics(TopicCollection([self.journal]), request_timeout=STARTUP)
                topic = asked[self.journal].result()
                commits = self.commits(range(len(topic.partitions))).values()
                return Topic(str(topic.topic_id), len(commits), any(each.checkpoint for each in commits))
            except KafkaException as error:
                admin.poll(0.2)
                if time.monotonic() > deadline:
                    cause = self._last_error or error.args[0].str()
                    raise ValueError(f"cannot use Kafka at {self.brokers}: {cause}") from error

    def _create_topics(self, admin: AdminClient, partitions: int) -> None:
        known = admin.list_topics(timeout=REQUEST)
        self._last_error = ""
        wanted = {self.journal: partitions, self.alerts: 1, self.rejected: 1}
        if not (missing := [name for name in wanted if name not in known.topics]):
            return
        replicas = _replicas(admin, list(known.brokers))
        config = {"min.insync.replicas": str(replicas // 2 + 1), "message.timestamp.type": "LogAppendTime"}
        topics = [NewTopic(name, wanted[name], replicas, config=config) for name in missing]
        for creation in admin.create_topics(topics, request_timeout=STARTUP).values():
            creation.result()  # if another node was first, the next attempt finds the topic

    def commits(self, partitions: Iterable[int]) -> dict[int, Commit]:
        """Each partition's last commit."""
        with self._asking:
            self._observer.poll(0)
            found = self._observer.committed([TopicPartition(self.journal, n) for n in partitions], REQUEST)
        for each in found:
            if each.error:
                raise KafkaException(each.error)
        return {each.partition: Commit.of(each) for each in found}

    def end(self, partition: int) -> int:
        """A partition's stable offset: where it ends, or where its oldest open transaction begins."""
        with self._asking:
            return self._observer.get_watermark_offsets(TopicPartition(self.journal, partition), REQUEST)[1]
