"""Producers that write to a topic of their own making, faster than a node scores."""

import json
import signal
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from benchmarks.probe import memory
from monitor.cluster.reader import StoreReader
from monitor.engine.batch import Batch
from monitor.engine.records import Tick
from monitor.engine.scorer import STEP_VALUES
from monitor.shard.errors import UnavailableError
from tests.clustering import STEADY, Cluster
from tests.serving import wait_until

BACKLOG = 200_000
IDLE = json.dumps({"values": [1, 2, 3, 4] * 2500})  # packs to almost nothing
PACKED = {"compression.type": "zstd", "linger.ms": 50}
# A message for a topic that is missing waits until the topic is there.
AWAIT_TOPICS = "topic.metadata.propagation.max.ms=600000\ntopic.metadata.refresh.interval.ms=500\n"
LONG_REST = "from monitor.cluster import partition\npartition.REST = 3600"
NO_CHECKPOINTS = "from monitor.cluster import partition\npartition.PUBLISH_SECONDS = 3600"
NO_FITS = "from monitor.shard.fitter import Fitter\nFitter.order = lambda *_: None"


@pytest.fixture
def admin(broker):
    from confluent_kafka.admin import AdminClient

    return AdminClient({"bootstrap.servers": broker.address})


def create_topic(admin, name, config=None):
    from confluent_kafka.admin import NewTopic

    admin.create_topics([NewTopic(name, 1, config=config or {})])[name].result()


@pytest.fixture
def cluster(broker, admin, tmp_path):
    config = f'max_backlog = {BACKLOG}\ntrain = 100\n[[rules]]\nstream = "quick"\ndetector = "spc"'
    properties = STEADY + AWAIT_TOPICS
    with Cluster(tmp_path, broker.address, partitions=1, config=config, properties=properties) as made:
        create_topic(admin, f"{made.name}.journal", {"message.timestamp.after.max.ms": str(1 << 62)})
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
    read = 10_000 * (5000 - node.metric("monitor_consumer_lag"))
    assert read < node.metric("monitor_samples_scored_total") + 3 * BACKLOG < 10_000 * 5000
    assert memory(node, "VmHWM") - before < 300 << 20


def test_all_of_a_flood_is_scored_in_the_end_but_for_a_message_from_the_far_future(cluster, node):
    flood = [("quick", IDLE)] * 100
    cluster.produce([*flood, ("quick", IDLE, {"timestamp": time.time_ns()}), *flood], **PACKED)
    wait_until(lambda: time.sleep(0.2) or node.metric("monitor_samples_scored_total") == 2_000_000)
    (rejected,) = wait_until(lambda: cluster.messages("rejected"))
    assert b"is not in Unix milliseconds" in dict(rejected.headers())["reason"]


def test_writes_by_http_pass_an_open_transaction_and_a_new_owner_finds_the_same_order(cluster):
    from confluent_kafka import Producer

    cluster.prelude += NO_CHECKPOINTS
    (cluster.folder / "kafka.properties").write_text("")  # so that a killed node is replaced soon
    node = cluster.add()
    cluster.balanced()
    producer = Producer({"bootstrap.servers": cluster.brokers, "transactional.id": cluster.name})
    producer.init_transactions()

    def begin(value):
        producer.begin_transaction()
        producer.produce(f"{cluster.name}.journal", json.dumps({"values": [value]}), "quick")
        producer.flush()

    begin(-1)
    assert node.post("quick", [1]).json()["samples"] == 1
    producer.abort_transaction()
    begin(3)
    assert node.post("quick", [2]).json()["samples"] == 2
    producer.commit_transaction()
    wait_until(lambda: node.stream("quick")["samples"] == 3)
    begin(6)
    assert node.post("quick", [4]).json()["samples"] == 4
    for value, stop in enumerate((node.kill, node.stop)):  # from the journal alone, then from a checkpoint
        stop()
        node.start()
        cluster.balanced()
        assert node.post("quick", [5 + value / 2]).json()["samples"] == 5 + value
    producer.commit_transaction()
    wait_until(lambda: node.stream("quick")["samples"] == 7)
    assert node.logged("quick")[0].tolist() == [1, 2, 3, 4, 5, 5.5, 6]


def test_a_record_is_refused_while_the_journal_is_far_behind_and_taken_once_it_is_not(cluster, monkeypatch):
    from monitor.cluster import journal
    from monitor.cluster.kafka import Kafka

    monkeypatch.setattr(journal, "BEHIND", 1.0)
    kafka, applied = Kafka(cluster.brokers, cluster.name, {}), []
    host = SimpleNamespace(kafka=kafka, producer=journal.new_producer(kafka), partitions=1, count_lost=None)
    host.machines = ()
    host.crowded = lambda: any(isinstance(record, Batch) for record in applied)
    cluster.produce([("slow", IDLE)] * 100, **PACKED)
    reader = journal.KafkaJournal(host, 0, trim=None)
    reader.follow(0, lambda _, record: applied.append(record) or SimpleNamespace(reasons={}))

    def taken(record):
        with suppress(UnavailableError):
            return reader.append([record])

    try:
        wait_until(lambda: host.crowded() and reader.feed.delay > 1)
        with pytest.raises(UnavailableError, match="behind"):
            reader.append([Tick(1, 1)])
        host.crowded = lambda: False
        wait_until(lambda: taken(Tick(2, 2)))
    finally:
        reader.close()
    assert [record for record in applied if isinstance(record, Tick) and record.now] == [Tick(2, 2)]


def test_a_node_reads_no_further_while_its_outgoing_messages_pile_up_and_loses_none(cluster, node, admin):
    from monitor.cluster.outbox import FULL

    topic, junk = f"{cluster.name}.rejected", b"?" * 800_000
    room = FULL // len(junk) + 1
    admin.delete_topics([topic])[topic].result()
    wait_until(lambda: topic not in admin.list_topics().topics)
    cluster.produce([("quick", junk)] * (room + 20) + [("quick", {"values": [1]})], **PACKED)
    wait_until(lambda: node.metric("monitor_messages_rejected_total") >= room)
    time.sleep(1)  # for a node that does not wait to give itself away
    assert node.metric("monitor_messages_rejected_total") == room
    assert node.metric("monitor_consumer_lag") >= 21

    create_topic(admin, topic)
    wait_until(lambda: node.metric("monitor_samples_total") == 1)
    wait_until(lambda: len(cluster.messages("rejected")) == room + 20)


def test_small_posts_keep_to_their_streams_share_of_the_backlog(cluster):
    cluster.prelude += NO_FITS  # so the backlog stays, however fast the machine
    node = cluster.add()
    cluster.balanced()
    assert node.post("slow", [1, 2, 3, 4] * (BACKLOG // 4 - 1000)).ok
    refused, other = node.post("slow", [1]), node.post("other", [1])
    assert (refused.status_code, other.status_code) == (503, 200)
    assert "share" in refused.json()["error"]


def test_a_resting_partition_scores_for_a_request_that_waits_for_a_full_step_and_before_it_stops(cluster):
    cluster.prelude += LONG_REST
    node = cluster.add()
    cluster.balanced()
    for _ in range(3):
        node.post("quick", [1, 2, 3, 4] * 10)
    assert node.post("quick", [2], scores=True).json()["scores"][0] < 1
    for _ in range(3):
        node.post("quick", [1])
    node.post("quick", [1, 2, 3, 4] * (STEP_VALUES // 4))
    assert node.settled("quick")["scored"] == 124 + STEP_VALUES
    node.post("quick", [1])
    assert node.stop() == 0
    with StoreReader(cluster.store) as store:
        assert len(store.rows("quick")) == 125 + STEP_VALUES
