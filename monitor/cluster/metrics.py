"""What a node of a cluster adds to `/metrics`."""

import contextlib
from collections.abc import Iterator

from confluent_kafka import KafkaException
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from monitor.cluster.node import ClusterNode
from monitor.service.metrics import family


class ClusterMetrics(Collector):
    def __init__(self, node: ClusterNode) -> None:
        self._node = node

    def collect(self) -> Iterator[Metric]:
        node = self._node
        yield family("monitor_partitions", len(node.shards))
        yield family("monitor_cluster_partitions", node.partitions)
        yield family("monitor_requests_forwarded_total", node.peers.forwarded)
        yield family("monitor_messages_rejected_total", node.rejected)
        yield family("monitor_messages_lost_total", node.lost)
        lags = {}
        with contextlib.suppress(KafkaException):  # `monitor_ready` tells of that
            for partition in node.reading:
                lags[str(partition.number)] = partition.journal.lag()
        yield family("monitor_consumer_lag", lags, "partition")
