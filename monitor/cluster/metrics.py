"""What a node of a cluster adds to `/metrics`."""

import contextlib
from collections.abc import Iterator

from confluent_kafka import KafkaException
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from monitor.cluster.node import ClusterNode


class ClusterMetrics(Collector):
    def __init__(self, node: ClusterNode) -> None:
        self._node = node

    def collect(self) -> Iterator[Metric]:
        node = self._node
        yield GaugeMetricFamily("monitor_partitions", "Partitions that this node serves", len(node.shards))
        yield GaugeMetricFamily(
            "monitor_cluster_partitions", "Partitions of the whole cluster", node.partitions
        )
        counters = {
            "requests_forwarded": ("Requests sent on to other nodes", node.peers.forwarded),
            "messages_rejected": ("Producers' messages that were set aside", node.rejected),
            "messages_lost": ("Messages that Kafka dropped before a checkpoint covered them", node.lost),
        }
        for name, (meaning, value) in counters.items():
            yield CounterMetricFamily(f"monitor_{name}", meaning, value)
        lag = GaugeMetricFamily(
            "monitor_consumer_lag", "Messages of the journal that are yet to be read", labels=["partition"]
        )
        with contextlib.suppress(KafkaException):  # `monitor_ready` tells of that
            for number, journal in {shard.number: shard.journal for shard in node.reading}.items():
                lag.add_metric([str(number)], max(node.kafka.end(number) - journal.feed.position, 0))
        yield lag
