"""Two nodes that reach Kafka by TLS with a password, and keep their score log in an S3 bucket."""

import csv
import http.client
import json
import signal
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing

import numpy as np
import pyarrow.fs
import pytest
from numpy.testing import assert_array_equal

import monitor
from deploy.cluster.broker import free_port
from monitor.cluster.checkpoints import COMMITTED
from monitor.cluster.messages import HEADER
from monitor.cluster.reader import StoreReader
from monitor.cluster.routing import partition_of, partitions_of
from monitor.cluster.store import open_store
from tests.clustering import PASSWORD, STEADY, USER, Cluster
from tests.remote_writing import HEADERS, body
from tests.serving import wait_until

OPTIONS = "--detector", "spc", "--train", 100


@pytest.fixture(scope="module")
def bucket():
    """The URI of a folder in a local S3 server. It names keys and a region, so nothing is looked up."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    uri = f"s3://key:secret@scores/plant?endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
    with pytest.MonkeyPatch.context() as patch, subprocess.Popen(command, stderr=subprocess.PIPE) as server:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        try:
            assert any(b"Running on" in line for line in server.stderr)
            server.stderr.close()
            pyarrow.fs.FileSystem.from_uri(f"{uri}&allow_bucket_creation=true")[0].create_dir("scores")
            yield uri
        finally:
            server.kill()


@pytest.fixture(scope="module")
def cluster(broker, bucket, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    properties = STEADY + (
        f"# a comment\nsecurity.protocol=SASL_SSL\nssl.ca.location={broker.certificate}\n"
        f"sasl.mechanism=PLAIN\nsasl.username={USER}\nsasl.password={PASSWORD}\n"
    )
    with Cluster(folder, broker.secure_address, *OPTIONS, properties=properties, store=bucket) as made:
        made.brokers = broker.address
        made.add()
        made.add()
        made.balanced()
        yield made


@pytest.fixture
def node(cluster):
    return cluster.nodes[0]


def spiked(size, *spikes):
    values = np.random.default_rng(0).uniform(-1, 1, size)
    values[list(spikes)] = 15
    return values


def samples(node, name):
    return node.request("GET", node.path(name)).json().get("samples")


def alerts_and_a_page(node, **page):
    """None if the alerts changed meanwhile, as when another test's stream falls silent."""
    before, paged, after = (node.get("/v1/alerts", **query)["alerts"] for query in ({}, page, {}))
    return (before, paged) if before == after else None


def run(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "monitor", *map(str, arguments)], capture_output=True, text=True
    )


def test_streams_are_where_kafkas_own_partitioner_puts_them(cluster):
    keys = ["é" * (k % 3) + uuid.UUID(int=k**19).hex[: k % 32] + "x" for k in range(100)]
    sent = cluster.produce((key, {"values": []}) for key in keys)
    assert [m.partition() for m in sent] == partitions_of([m.key().decode() for m in sent], 3).tolist()


def test_producers_samples_are_admitted_like_any_others(cluster, node, name):
    values = spiked(300, 200)
    pieces = [{"values": values[start : start + 60].tolist(), "offset": start} for start in range(0, 300, 50)]
    cluster.produce((name, piece) for piece in pieces for _ in range(2))
    wait_until(lambda: samples(node, name) == 300)
    assert node.post(name, values[250:], offset=250).json()["skipped"] == 50
    assert_array_equal(node.logged(name)[1], monitor.score(values, train=100, detector="spc").score)


def test_a_bad_message_is_set_aside_with_its_cause_and_the_next_one_counts(cluster, node, name):
    here, elsewhere = ({"partition": (partition_of(name, 3) + step) % 3} for step in (0, 1))
    bad = {
        "not JSON": (name, b'{"values": [1,'),
        "send null": (name, b'{"values": [NaN]}'),
        "truncated": (name, None),
        "no key": (None, {"values": [1]}, here),
        "utf-8": (b"\xff", {"values": [1]}, here),
        "murmur2_random": (name, {"values": [1]}, elsewhere),
        "hole": (name, {"values": [1], "offset": 7}),
        "rows have 2": (name, {"values": [[1, 2]]}),
        "1,024 characters": ("x" * 500_000, {"values": [1] * 160_000}),
        "cannot be applied": (name, b"junk", {"headers": {HEADER: "id 0 1"}}),
    }
    counted, before = cluster.metric("monitor_messages_rejected_total"), len(cluster.messages("rejected"))
    cluster.produce([(name, {"values": [1]}), *bad.values(), (name, {"values": [2]})])
    wait_until(lambda: samples(node, name) == 2)
    wait_until(lambda: len(cluster.messages("rejected")) == before + len(bad))
    reasons = [
        dict(message.headers())["reason"].decode() for message in cluster.messages("rejected")[before:]
    ]
    assert [cause for cause in bad if not any(cause in reason for reason in reasons)] == []
    assert cluster.metric("monitor_messages_rejected_total") == counted + len(bad)
    assert node.logged(name)[0].tolist() == [1, 2]
    wait_until(lambda: cluster.metric("monitor_consumer_lag", partition=str(here["partition"])) == 0)


def test_half_a_record_from_a_dead_node_does_not_hold_up_producers(cluster, node, name):
    cluster.produce([(name, b"half", {"headers": {HEADER: "id 0 2"}}), (name, {"values": [1]})])
    wait_until(lambda: samples(node, name) == 1)


def test_a_request_larger_than_a_kafka_message_is_stored_through_either_node(cluster, name):
    values = np.random.default_rng(0).uniform(-1, 1, 300_000)
    for node, half in zip(cluster.nodes, np.split(values, 2), strict=True):
        assert node.post(name, half).json()["accepted"] == len(half)
    assert_array_equal(node.logged(name)[0], values)


def test_a_batch_is_split_among_the_owners_and_lists_join_them_again(cluster, name):
    names = [f"{name}_{k:02}" for k in range(30)]
    series = [(each, list(enumerate(spiked(150, 110 + k)))) for k, each in enumerate(names)]
    assert cluster.nodes[0].request("POST", "/api/v1/write", data=body(series), headers=HEADERS).ok
    for each in names:
        assert cluster.nodes[1].settled(each)["samples"] == 150
    assert {cluster.owner(each) for each in names} == set(cluster.nodes)
    for node in cluster.nodes:
        page = node.get("/v1/streams", search=name, start=7, limit=10)
        assert (page["total"], [stream["id"] for stream in page["streams"]]) == (30, names[7:17])
        alerts, page = wait_until(lambda node=node: alerts_and_a_page(node, start=3, limit=9))
        assert [alert["stream"] for alert in alerts if alert["stream"] in names] == names[::-1]
        assert page == alerts[3:12]


def test_each_of_a_crowd_of_small_posts_gets_its_own_answer(cluster, node, name):
    def post(k):
        fields = {"values": [[k] * (1 + k % 2)] * (1 + k % 5), "offset": 9 * (k % 7 == 0)}
        connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", node.port)))
        connection.request("POST", node.path(f"{name}-{k}", "/samples"), json.dumps(fields))
        return connection

    before = node.metric("monitor_requests_forwarded_total")
    with ExitStack() as stack:
        node.process.send_signal(signal.SIGSTOP)  # so that it finds them all waiting
        try:
            crowd = [post(k) for k in range(100)]
        finally:
            node.process.send_signal(signal.SIGCONT)
        for k, connection in enumerate(crowd):
            answer = connection.getresponse()
            assert json.load(answer).get("samples", answer.status) == (1 + k % 5 if k % 7 else 409)
    assert node.metric("monitor_requests_forwarded_total") > before
    assert set(cluster.nodes[1].logged(f"{name}-99")[0].flat) == {99}


def test_an_alert_is_told_as_it_opens_and_as_it_closes(cluster, node, name):
    def told():
        return [json.loads(m.value()) for m in cluster.messages("alerts") if m.key() == name.encode()]

    for part in np.split(spiked(500, 150), [151, 152, 153]):
        node.post(name, part, scores=True)
    wait_until(lambda: len(told()) >= 2)
    (alert,) = node.alerts(name)
    assert [(each["id"], each["end"]) for each in told()] == [(alert["id"], None), (alert["id"], 150)]


def test_report_and_export_read_the_store_while_the_nodes_run(cluster, node, name):
    values = spiked(2000, 700)
    node.post(name, values)

    def published():
        with StoreReader(cluster.store) as store:
            return name in store.streams() and len(store.rows(name)) == 2000

    wait_until(lambda: time.sleep(1) or published())
    exported = run("export", "--store", cluster.store, "--stream", name)
    assert [float(row["value"]) for row in csv.DictReader(exported.stdout.splitlines())] == values.tolist()
    report = run("report", "--data-dir", node.data_dir, "--stream", name, "--json", "-")
    assert json.loads(report.stdout)["recommended"]["threshold"] > 0


def test_an_exported_log_is_played_into_the_cluster_with_the_same_scores(node, name, tmp_path):
    names = {f"{name}/a": spiked(400, 300), f"{name}/b": spiked(800, 500).reshape(-1, 2)}
    for each, values in names.items():
        node.post(each, values, timestamps=list(range(400)))
    before = [(*node.logged(each), node.alerts(each)) for each in names]
    run(
        "export",
        "--url",
        node.url,
        *(f"--stream={each}" for each in names),
        "--out",
        tmp_path / "log.parquet",
    )
    for each in names:
        node.request("DELETE", node.path(each))
    played = run("replay", tmp_path / "log.parquet", "--url", node.url)
    assert played.returncode == 0, played.stderr
    for each, (values, scores, alerts) in zip(names, before, strict=True):
        assert_array_equal(node.logged(each)[0], values)
        assert_array_equal(node.logged(each)[1], scores)
        assert [a["fired_time"] for a in node.alerts(each)] == [a["fired_time"] for a in alerts] != []


def test_reloaded_rules_reach_every_partition(cluster, node, name):
    names = [f"{name}-{k}" for k in range(12)]
    for each in names:
        node.post(each, [1])
    for member in cluster.nodes:
        member.config.write_text(f'[[rules]]\nmatch = "{name}-*"\nthreshold = 7')
        member.process.send_signal(signal.SIGHUP)
    wait_until(lambda: all(node.stream(each)["threshold"] == 7 for each in names))


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--partitions", "5", "has 3 partitions"),
        ("--store", "{folder}/elsewhere", "has checkpoints, but not in the store"),
        ("--cluster", "another", "belongs to another topic"),
    ],
)
def test_a_node_that_disagrees_with_its_cluster_refuses_to_start(cluster, option, value, cause):
    wait_until(lambda: COMMITTED in str(open_store(cluster.store).names()))
    command = cluster.node(option, value.format(folder=cluster.folder)).command
    refused = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (refused.returncode, cause in refused.stderr) == (1, True), refused.stderr


def test_after_a_full_stop_it_goes_on_and_says_what_kafka_dropped_meanwhile(cluster, node, name):
    from confluent_kafka import TopicPartition
    from confluent_kafka.admin import AdminClient

    values = spiked(6000, 5500)
    node.put(name, threshold=2)
    node.post(name, values[:5000], scores=True)
    assert [member.stop() for member in cluster.nodes] == [0, 0]
    *_, kept = cluster.produce((name, {"values": part}) for part in ([9], [9], values[5000:].tolist()))
    admin = AdminClient({"bootstrap.servers": cluster.brokers})
    for deletion in admin.delete_records(
        [TopicPartition(kept.topic(), kept.partition(), kept.offset())]
    ).values():
        deletion.result()
    cluster.nodes[:] = []
    fresh = cluster.add()
    cluster.balanced()
    assert_array_equal(fresh.logged(name)[1], monitor.score(values, train=100, detector="spc").score)
    assert fresh.stream(name)["threshold"] == 2
    # The node that stopped last may have journalled its rules there, as it began to take over.
    assert fresh.metric("monitor_messages_lost_total") >= 2
    assert "SAMPLES ARE LOST" in fresh.log.read_text()
    cluster.add()  # the other tests count on two
    cluster.balanced()
