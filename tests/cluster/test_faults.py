"""Three nodes take 100 streams while a node dies, one hangs, one joins and the broker restarts."""

import itertools
import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pyarrow.dataset
import pytest
import requests
from numpy.testing import assert_array_equal
from requests.adapters import HTTPAdapter

from monitor.client.http import PATIENT
from monitor.cluster.reader import StoreReader
from tests.clustering import Cluster
from tests.serving import Served, as_json, wait_until

pytestmark = pytest.mark.timeout(900)

STREAMS, SENDERS, TRAIN, CHUNK = 100, 5, 300, 200
OPTIONS = "--train", TRAIN, "--max-streams", 10_000
NAMES = [f"sensor/{k}" for k in range(STREAMS)]


def chunk(stream, number):
    """Noise with a spike in every third chunk. Every tenth stream has two channels."""
    values = np.random.default_rng([stream, number]).normal(size=(CHUNK, 1 + (stream % 10 == 0)))
    values[stream % CHUNK] += 25 * (number > 1 and (number + stream) % 3 == 0)
    return values


def body(stream, number):
    """Half of the streams give an offset; the others rely on their timestamps."""
    indices = range(number * CHUNK, (number + 1) * CHUNK)
    fields = {"values": as_json(chunk(stream, number)), "timestamps": [1e9 + index for index in indices]}
    return fields | ({"offset": indices[0]} if stream % 2 else {})


class Traffic:
    """Each sender posts to whichever node is next, and has one more stream that it cannot repeat safely."""

    def __init__(self, cluster):
        self._cluster, self._done = cluster, threading.Event()
        self._turns = itertools.count()
        self.chunks = [0] * STREAMS  # acknowledged
        self.sure, self.unsure = ([[] for _ in range(SENDERS)] for _ in range(2))
        self._pool = ThreadPoolExecutor(SENDERS)
        self._senders = [self._pool.submit(self._send, sender) for sender in range(SENDERS)]

    def _post(self, name, fields):
        """The status, or None if there was no answer."""
        nodes = self._cluster.nodes[:]
        url = nodes[next(self._turns) % len(nodes)].url + Served.path(name, "/samples")
        try:
            response = requests.post(url, json=fields, timeout=12)
        except requests.RequestException:
            return None
        assert response.status_code in (200, 503, 504), response.text
        time.sleep(0.05 if response.ok else 0.2)
        return response.status_code

    def _send(self, sender):
        count = 0
        while not self._done.is_set():
            for stream in range(sender, STREAMS, SENDERS):
                while self._post(NAMES[stream], body(stream, self.chunks[stream])) != 200:
                    if self._done.is_set() and not self.finishing:
                        return
                self.chunks[stream] += 1
                if stream % 3:
                    continue
                count += 1
                status = self._post(f"bare/{sender}", {"values": [count]})
                if status != 503:
                    (self.sure if status == 200 else self.unsure)[sender].append(count)

    def goes_on(self, rounds=1):
        """Wait until every stream has had more chunks acknowledged."""
        target = np.add(self.chunks, rounds)

        def reached():
            for sender in self._senders:
                assert not sender.done(), sender.result()
            return (self.chunks >= target).all()

        wait_until(reached, 120, "the traffic")

    def stop(self, finishing):
        self.finishing = finishing
        self._done.set()
        self._pool.shutdown()


def suffer(cluster, broker, traffic):
    dying, hanging, _ = cluster.nodes
    traffic.goes_on(2)
    wait_until(lambda: time.sleep(1) or len(published(cluster)) >= STREAMS, 120, "checkpoints")
    traffic.goes_on()

    dying.kill()
    cluster.nodes.remove(dying)
    traffic.goes_on()

    hanging.process.send_signal(signal.SIGSTOP)
    cluster.nodes.remove(hanging)
    cluster.balanced()
    traffic.goes_on()
    hanging.process.send_signal(signal.SIGCONT)
    cluster.nodes.append(hanging)
    wait_until(lambda: "has lost its partitions" in hanging.log.read_text())
    cluster.balanced()

    cluster.add()
    cluster.balanced()
    traffic.goes_on()

    broker.stop()
    broker.start()
    traffic.goes_on(2)


def published(cluster):
    with StoreReader(cluster.store) as store:
        return store.streams()


def patient(service):
    """It asks again after a 503: on a busy machine a node may lose its partitions, or a backlog fill up."""
    service.session.mount("http://", HTTPAdapter(max_retries=PATIENT))
    return service


def seen(service):
    return {name: (*service.logged(name), service.alerts(name)) for name in NAMES}


@pytest.fixture(scope="module")
def run(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with Cluster(folder, broker.address, *OPTIONS, partitions=6) as cluster:
        for _ in range(3):
            cluster.add()
        cluster.balanced()
        traffic, survived = Traffic(cluster), False
        try:
            suffer(cluster, broker, traffic)
            survived = True
        finally:
            traffic.stop(survived)
        cluster.balanced()
        clustered = seen(patient(cluster.nodes[0]))
        bare = [patient(cluster.nodes[-1]).logged(f"bare/{sender}")[0].tolist() for sender in range(SENDERS)]
        exits = [node.stop() for node in cluster.nodes]
    with patient(Served(folder / "single", *OPTIONS)) as single:
        for stream, name in enumerate(NAMES):
            values = np.concatenate([chunk(stream, number) for number in range(traffic.chunks[stream])])
            assert single.post(name, values, timestamps=(1e9 + np.arange(len(values))).tolist()).ok
        expected = seen(single)
    return SimpleNamespace(
        cluster=cluster, traffic=traffic, clustered=clustered, bare=bare, exits=exits, expected=expected
    )


def test_samples_scores_and_alerts_equal_a_single_services(run):
    for name, (values, scores, alerts) in run.expected.items():
        assert_array_equal(run.clustered[name][0], values)
        assert_array_equal(run.clustered[name][1], scores)
        assert run.clustered[name][2] == alerts
    assert sum(bool(alerts) for _, _, alerts in run.expected.values()) == STREAMS


def test_samples_without_offset_or_timestamps_are_neither_lost_nor_doubled(run):
    for logged, sure, unsure in zip(run.bare, run.traffic.sure, run.traffic.unsure, strict=True):
        assert len(set(logged)) == len(logged)
        assert [value for value in logged if value not in unsure] == sure


def test_the_store_has_every_row_once_after_the_nodes_have_stopped(run):
    assert run.exits == [0, 0, 0]
    with StoreReader(run.cluster.store) as store:
        for name, (_, scores, alerts) in run.expected.items():
            assert_array_equal(store.rows(name)["score"].to_numpy(), scores)
            assert store.alerts(name)[::-1] == alerts
    files = pyarrow.dataset.dataset(f"{run.cluster.store}/scores").to_table(columns=["stream", "index"])
    rows = sum(len(scores) for _, scores, _ in run.expected.values()) + sum(map(len, run.bare))
    assert len(files) == len(files.group_by(["stream", "index"]).aggregate([])) == rows


def test_the_topic_has_every_alert_under_its_id_and_no_other(run):
    told = [json.loads(message.value()) for message in run.cluster.messages("alerts")]
    told = {(alert["id"], alert["end"]) for alert in told if alert["stream"] in NAMES}
    expected = {(alert["id"], alert["end"]) for _, _, alerts in run.expected.values() for alert in alerts}
    assert expected <= told
    assert told <= expected | {(id_, None) for id_, _ in expected}
