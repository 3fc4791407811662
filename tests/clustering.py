"""Nodes of a cluster as real subprocesses, on a real broker."""

import json
import subprocess
import uuid
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path

from deploy.cluster.broker import Broker, free_port
from tests.serving import Served, wait_until

USER, PASSWORD = "sigmawatch", "only-for-tests%#"
# So that a node that is paused or starved keeps its partitions, and does not think itself behind in them.
STEADY = "session.timeout.ms=120000\n"
NEVER_BEHIND = "from monitor.cluster import journal\njournal.BEHIND = journal.DELIVERY = 120.0\n"


class SecuredBroker(Broker):
    """With a second listener, at `secure_address`, that wants TLS and a password."""

    def __init__(self, folder):
        super().__init__(folder)
        self.secure_address = f"127.0.0.1:{free_port()}"
        self.certificate, key, both = (folder / name for name in ("certificate.pem", "key.pem", "both.pem"))
        making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=k -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*making.split(), "-keyout", key, "-out", self.certificate], check=True)
        both.write_text(key.read_text() + self.certificate.read_text())
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        self.settings |= {
            "listeners": f"{self.settings['listeners']},SASL_SSL://{self.secure_address}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": both.as_posix(),
        }


class Cluster(ExitStack):
    def __init__(
        self, folder, brokers, *arguments, partitions=3, store=None, token=None, properties="", **options
    ):
        super().__init__()
        self.folder, self.name, self.partitions = Path(folder), f"test-{uuid.uuid4().hex[:8]}", partitions
        self.brokers = brokers
        self.store = store or str(self.folder / "store")
        self.arguments = ["--kafka", brokers, "--cluster", self.name, "--store", self.store, *arguments]
        self.arguments += ["--token", token] if token else []
        if properties:
            (file := self.folder / "kafka.properties").write_text(properties)
            self.arguments += ["--kafka-config", file]
        self.prelude = NEVER_BEHIND * (STEADY in properties) + (options.pop("prelude", None) or "")
        self.options, self.token, self.nodes = options, token, []

    def node(self, *arguments):
        """A node that has not been started."""
        folder = self.folder / f"node-{uuid.uuid4().hex[:8]}"
        arguments = *self.arguments, "--partitions", self.partitions, *arguments
        return Served(folder, *arguments, prelude=self.prelude, **self.options)

    def add(self):
        self.nodes.append(node := self.enter_context(self.node()))
        node.session.headers["Authorization"] = self.token and f"Bearer {self.token}"
        return node

    def balanced(self):
        """Wait until the partitions are shared out evenly among `nodes`, and every node can reach all."""

        def even():
            shares = [Served.metric(node, "monitor_partitions") for node in self.nodes]
            return sum(shares) == self.partitions and max(shares) - min(shares) <= 1

        wait_until(even, 120, "an even share")
        for node in self.nodes:
            wait_until(lambda node=node: node.request("GET", "/v1/streams?limit=0").ok)

    def metric(self, name, **labels):
        """The sum over the nodes that have it, or None."""
        values = [Served.metric(node, name, **labels) for node in self.nodes]
        return sum(value or 0 for value in values) if values.count(None) < len(values) else None

    def owner(self, name):
        """The node whose /metrics have this stream."""
        (found,) = [n for n in self.nodes if Served.metric(n, "monitor_threshold", stream=name) is not None]
        return found

    def produce(self, messages, **settings):
        """Write (key, value) pairs straight to the journal, and return where each went."""
        from confluent_kafka import Producer

        settings = {"partitioner": "murmur2_random", "enable.idempotence": True} | settings
        producer, reports = Producer({"bootstrap.servers": self.brokers} | settings), []
        for key, value, *more in messages:
            value = json.dumps(value) if isinstance(value, dict) else value
            options = {"on_delivery": lambda *report: reports.append(report)} | dict(*more)
            producer.produce(f"{self.name}.journal", value, key, **options)
        assert producer.flush(60) == 0
        assert not any(error for error, _ in reports)
        return [message for _, message in reports]

    def messages(self, topic):
        """All that the cluster's topic of alerts, or of rejected messages, holds."""
        from confluent_kafka import Consumer, TopicPartition

        settings = {"bootstrap.servers": self.brokers, "group.id": "tests", "enable.partition.eof": True}
        with Consumer(settings | {"enable.auto.commit": False, "fetch.wait.max.ms": 10}) as consumer:
            consumer.assign([TopicPartition(f"{self.name}.{topic}", 0, 0)])
            return list(takewhile(lambda message: not message.error(), iter(consumer.poll, None)))
