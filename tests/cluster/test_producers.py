"""Producers that write to a topic of their own making, faster than a node scores."""

import json
import signal
import time
from types import SimpleNamespace

import pytest

from benchmarks.probe import memory
from monitor.engine.records import Tick
from monitor.service.shard import UnavailableError
from tests.clustering import Cluster
from tests.serving import wait_until

BACKLOG = 200_000
IDLE = json.dumps({"values": [1, 2, 3, 4] * 2500})  # packs to almost nothing
PACKED = {"compression.type": "zstd", "linger.ms": 50}


@pytest.fixture
def cluster(broker, tmp_path):
    from confluent_kafka.admin import AdminClient, NewTopic

    config = f'max_backlog = {BACKLOG}\ntrain = 100\n[[rules]]\nstream = "quick"\ndetector = "spc"'
    with Cluster(tmp_path, broker.address, partitions=1, config=config) as made:
        admin = AdminClient({"bootstrap.servers": broker.address})
        topic = NewTopic(f"{made.name}.journal", 1, config={"message.timestamp.after.max.ms": str(1 << 62)})
        admin.create_topics([topic])[topic.topic].result()
        yield made


@pytest.fixture
def node(cluster):
    node = cluster.add()
    cluster.balanced()
    return node


def test_a_flood_waits_in_kafka_and_not_in_memory(cluster, node):
    before = memory(node)
    node.process.send_signal(signal.SIGSTOP)
    cluster.produce([("slow", IDLE)] * 5000, **PACKED)
    node.process.send_signal(signal.SIGCONT)
    wait_until(lambda: time.sleep(0.2) or node.metric("monitor_samples_scored_total") > 2 * BACKLOG)
    assert node.metric("monitor_backlog_values") < 3 * BACKLOG
    assert node.metric("monitor_consumer_lag") > 4000
    assert memory(node, "VmHWM") - before < 300 << 20


def test_all_of_a_flood_is_scored_in_the_end_but_for_a_message_from_the_far_future(cluster, node):
    flood = [("quick", IDLE)] * 100
    cluster.produce([*flood, ("quick", IDLE, {"timestamp": time.time_ns()}), *flood], **PACKED)
    wait_until(lambda: time.sleep(0.2) or node.metric("monitor_samples_scored_total") == 2_000_000)
    (rejected,) = wait_until(lambda: cluster.messages("rejected"))
    assert b"is not in Unix milliseconds" in dict(rejected.headers())["reason"]


def test_a_record_is_refused_while_the_journal_is_far_behind_and_taken_once_it_is_not(cluster, monkeypatch):
    from monitor.cluster import journal
    from monitor.cluster.kafka import Kafka

    monkeypatch.setattr(journal, "BEHIND", 1.0)
    kafka, applied = Kafka(cluster.brokers, cluster.name, {}), []
    host = SimpleNamespace(kafka=kafka, producer=journal.new_producer(kafka), partitions=1, count_lost=None)
    host.crowded = lambda: bool(applied)
    cluster.produce([("slow", IDLE)] * 100, **PACKED)
    reader = journal.KafkaJournal(host, 0, trim=None)
    reader.follow(0, lambda _, record: applied.append(record) or SimpleNamespace(reasons={}))
    try:
        wait_until(lambda: applied and reader.feed.delay > 1)
        with pytest.raises(UnavailableError, match="behind"):
            reader.append([Tick(1, 1)])
        host.crowded = lambda: False
        wait_until(lambda: reader.feed.position == 100 and reader.feed.delay < 0.5)
        reader.append([Tick(2, 2)])
    finally:
        reader.close()
    assert [record for record in applied if isinstance(record, Tick)] == [Tick(2, 2)]


def test_small_posts_keep_to_their_streams_share_of_the_backlog(node):
    assert node.post("slow", [1, 2, 3, 4] * (BACKLOG // 4 - 1000)).ok
    refused, other = node.post("slow", [1]), node.post("other", [1])
    assert (refused.status_code, other.status_code) == (503, 200)
    assert "share" in refused.json()["error"]
