"""What a cluster costs beside the single service, and how long a node's death stops its streams.

python -m benchmarks.cluster [cpu] [failover]
"""

import json
import math
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.load import drive, request
from benchmarks.probe import cpu_seconds, memory
from deploy.cluster.broker import Broker
from monitor.engine.names import labels_of
from tests import remote_writing
from tests.clustering import Cluster
from tests.serving import Served, wait_until

CONFIG = "metrics_streams = 0"  # so that watching the counters costs little
WARM = 1200  # samples for each stream before anything is timed
AGED = 3200  # and before a kill: past the warm-up, about half the samples that come between two snapshots
STREAMS = 2000
NAMES = [
    f'node_network_speed{{device="eth{k % 4}",instance="host-{k // 4}:9100",job="node"}}'
    for k in range(STREAMS)
]


class Load(NamedTuple):
    connections: list[list[bytes]]  # the requests of each
    rate: float = math.inf  # requests a second


def signal(size: int, seed: int) -> list[float]:
    noise = np.random.default_rng(seed).normal(size=size)
    return (50 + 10 * np.sin(np.arange(size) * 2 * np.pi / 100) + noise).round(3).tolist()


def json_load(names: list[str], size: int, requests: int, connections: int = 16) -> Load:
    bodies = [json.dumps({"values": signal(size, seed)}).encode() for seed in range(requests)]
    shares = (names[k::connections] for k in range(connections))
    return Load([[request(Served.path(n, "/samples"), body) for body in bodies for n in s] for s in shares])


def scrapes(first: int, count: int, rate: float = math.inf) -> Load:
    """Prometheus's requests: one sample for each of 2,000 series."""
    values = np.array([signal(count, seed) for seed in range(STREAMS)]).T.tolist()
    labels = [labels_of(name) for name in NAMES]
    bodies = (
        remote_writing.body((each, [(15_000 * k, value)]) for each, value in zip(labels, row, strict=True))
        for k, row in enumerate(values, first)
    )
    return Load([[request("/api/v1/write", body, remote_writing.HEADERS) for body in bodies]], rate)


def total(nodes: list[Served], metric: str) -> float:
    return sum(node.metric(metric) for node in nodes)


def play(nodes: list[Served], load: Load) -> None:
    """Send everything to the first node, whichever owns it, and wait until it is scored."""
    tally = drive(nodes[0].port, load.connections, rate=load.rate)
    assert set(tally.statuses) <= {200, 204, 503}, tally
    wait_until(lambda: time.sleep(0.2) or not total(nodes, "monitor_backlog_values"), 600)


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*.log"))


class Cost(NamedTuple):
    """Of one sample."""

    nodes: float  # µs of CPU
    broker: float  # µs of CPU
    kept: float  # bytes in Kafka


def costs(nodes: list[Served], loads: list[Load], broker: Broker) -> Iterator[Cost]:
    def spent() -> np.ndarray:
        seconds = sum(map(cpu_seconds, nodes)), cpu_seconds(broker)
        return np.array([*np.multiply(seconds, 1e6), size_of(broker.folder / "logs")])

    play(nodes, json_load(NAMES, WARM, 1))
    for load in loads:
        samples, before = total(nodes, "monitor_samples_scored_total"), spent()
        play(nodes, load)
        yield Cost(*(spent() - before) / (total(nodes, "monitor_samples_scored_total") - samples))


def table(*rows: Sequence[str]) -> None:
    """In Markdown, as in docs/cluster.md."""
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    print(head, "|---" * len(rows[0]) + "|", *body, "", sep="\n", flush=True)


def micros(value: float) -> str:
    return f"{value:.{int(value < 10)}f} µs"


def cpu(folder: Path, broker: Broker) -> None:
    loads = {
        "Remote write, 2,000 series, 12 times a second": scrapes(0, 200, rate=12),
        "The same, as fast as it is taken": scrapes(200, 400),
        "JSON, 1,000 samples": json_load(NAMES[:100], 1000, 10),
        "JSON, 1 sample, 256 senders": json_load(NAMES[:256], 1, 60, connections=256),
    }
    with Served(folder / "single", config=CONFIG) as single:
        columns = [list(costs([single], list(loads.values()), broker))]
    for count, partitions in ((1, 1), (1, 2), (3, 6)):
        home = folder / str(partitions)
        with Cluster(home, broker.address, partitions=partitions, config=CONFIG) as cluster:
            nodes = [cluster.add() for _ in range(count)]
            cluster.balanced()
            empty = sum(map(memory, nodes))
            columns.append(list(costs(nodes, list(loads.values()), broker)))
            grown = sum(map(memory, nodes)) - empty
    rows = []
    for name, base, *others in zip(loads, *columns, strict=True):
        ratios = (f"{micros(cost.nodes)}, {cost.nodes / base.nodes:.2f}x" for cost in others)
        rows.append([name, micros(base.nodes), *ratios, micros(others[-1].broker)])
    setups = (
        "Single service",
        "A node with 1 partition",
        "With 2",
        "3 nodes (6 partitions), all sent to one",
    )
    table(["Requests", *setups, "Their broker"], *rows)
    print(
        f"The 3 nodes: {grown / STREAMS / 1024:.0f} KiB a stream, {empty / 3 / 2**20:.0f} MiB a node;"
        f" {columns[-1][0].kept:.0f} bytes in Kafka for a sample by remote write\n"
    )


def failover(folder: Path, broker: Broker) -> None:
    """From `kill -9` of one node in three until every stream has had a new sample scored."""
    rows = []
    with Cluster(folder / "failover", broker.address, partitions=6, config=CONFIG) as cluster:
        survivors = [cluster.add(), cluster.add()]
        for known, count in pairwise((0, 100, 1000)):
            dying = cluster.add()
            cluster.balanced()
            play(cluster.nodes, json_load(NAMES[known:count], AGED, 1))
            scored = total(cluster.nodes, "monitor_samples_scored_total")
            died, before = time.monotonic(), sum(map(cpu_seconds, survivors))
            dying.kill()
            cluster.nodes.remove(dying)
            time.sleep(1)  # a post on a connection that is just breaking would get 504
            play(survivors, json_load(NAMES[:count], 1, 1, connections=50))
            seconds, spent = time.monotonic() - died, sum(map(cpu_seconds, survivors)) - before
            assert total(survivors, "monitor_samples_scored_total") == scored + count
            assert cluster.metric("monitor_streams", state="scoring") == count
            rows.append([f"{count:,}", f"{seconds:.1f} s", f"{spent:.1f} s"])
    table(["Streams", "All score again after", "CPU time of the other two nodes"], *rows)


def main() -> None:
    parts: dict[str, Callable[[Path, Broker], None]] = {"cpu": cpu, "failover": failover}
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder, "kafka")) as broker:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder), broker)


if __name__ == "__main__":
    main()
