"""Remote write and line protocol, beside Prometheus' receiver and InfluxDB.

Each gets the same requests, encoded beforehand, for series that it knows already. A sample of ours counts
once it is synced to disk and scored. InfluxDB syncs too; Prometheus does not.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

import cramjam
import numpy as np
import requests

from benchmarks.load import drive, request
from benchmarks.speed_json import settle
from benchmarks.timing import Row, rates
from monitor.ingest import prometheus_schema as schema
from tests import programs, remote_writing
from tests.serving import Served

SERIES = 10_000
TRAIN = 10
FIRST = TRAIN + 1  # samples of each series in the first round, which is not timed and waits for the fits
STEPS = 110  # and in each of the others: enough for each to pay for a checkpoint
ROUNDS = 3
START = int(time.time() - 600) * 1000  # recent, or Prometheus would refuse the samples

Encoder = Callable[[range], Callable[[int, list[float]], bytes]]


def _tags(series: int) -> dict[str, str]:
    mode = ("idle", "user", "system", "iowait", "steal")[series % 5]
    return {"cpu": str(series // 5 % 20), "instance": f"host-{series // 100}.example:9100", "mode": mode}


def _remote_write(series: range) -> Callable[[int, list[float]], bytes]:
    labelled = [({"__name__": "node_cpu_usage"} | _tags(k) | {"job": "node"}, [(1, 1)]) for k in series]
    message = schema.Request.FromString(
        remote_writing.encode((dict(sorted(a.items())), b) for a, b in labelled)
    )
    samples = [one.samples[0] for one in message.v1]

    def encode(milliseconds: int, values: list[float]) -> bytes:
        for sample, value in zip(samples, values, strict=True):
            sample.timestamp, sample.value = milliseconds, value
        return request(
            "/api/v1/write", remote_writing.snappy(message.SerializeToString()), remote_writing.HEADERS
        )

    return encode


def _lines(series: range) -> Callable[[int, list[float]], bytes]:
    keys = ["cpu," + ",".join(map("=".join, _tags(k).items())) for k in series]

    def encode(milliseconds: int, values: list[float]) -> bytes:
        lines = (
            f"{key} usage={value} {milliseconds}000000\n" for key, value in zip(keys, values, strict=True)
        )
        return request("/write?db=bench", "".join(lines).encode())

    return encode


def _rounds(encoder: Encoder, size: int) -> list[list[list[bytes]]]:
    """Each round's requests by connection. As with Prometheus' shards, a series keeps to one connection."""
    rng = np.random.default_rng(0)
    shards = [encoder(range(first, first + size)) for first in range(0, SERIES, size)]
    times = START + 1000 * np.arange(FIRST + ROUNDS * STEPS)
    return [
        [[encode(at, rng.normal(50, 5, size).tolist()) for at in some.tolist()] for encode in shards]
        for some in np.split(times, range(FIRST, len(times), STEPS))
    ]


def _sender(url: str, rounds: list[list[list[bytes]]], service: Served | None = None) -> Callable[[], None]:
    remaining = iter(rounds)

    def send() -> None:
        load = next(remaining)
        tally = drive(urlsplit(url).port, load)
        assert tally.accepted == sum(map(len, load)), tally
        if service:
            settle(service)

    return send


def _compare(
    folder: Path, peer: str, rounds: list[list[list[bytes]]], limit: Callable[[], object]
) -> list[float]:
    with Served(folder, "--detector", "spc", "--train", TRAIN, config="metrics_streams = 0") as service:
        jobs = _sender(service.url, rounds, service), _sender(peer, rounds), limit
        measured = rates(*((job, SERIES * STEPS) for job in jobs), rounds=ROUNDS)
        assert service.metric("monitor_samples_scored_total") == SERIES * (FIRST + ROUNDS * STEPS)
    return measured


def _bodies(rounds: list[list[list[bytes]]]) -> list[bytes]:
    return [whole.partition(b"\r\n\r\n")[2] for connection in rounds[1] for whole in connection]


def _prometheus_row(folder: Path) -> Row:
    rounds = _rounds(_remote_write, 2000)
    bodies = _bodies(rounds)

    def parse() -> None:
        for body in bodies:
            schema.Request.FromString(bytes(cramjam.snappy.decompress_raw(body)))

    (config := folder / "prometheus.yml").write_text("")
    with programs.prometheus(folder, config, "--web.enable-remote-write-receiver") as peer:
        ours, theirs, limit = _compare(folder / "ours", peer, rounds, parse)
    path = "Remote write, 10,000 series, 2,000 a request, `spc`"
    return Row(path, "Prometheus' receiver", "samples", ours, theirs, 1, "Snappy and Protobuf alone", limit)


def _influxdb_row(folder: Path) -> Row:
    rounds = _rounds(_lines, 5000)
    bodies = _bodies(rounds)

    def look_up() -> None:
        for body in bodies:
            set(body.split(b"\n"))

    with programs.influxdb(folder) as peer:
        requests.post(f"{peer}/query", {"q": "CREATE DATABASE bench"}, timeout=60).raise_for_status()
        ours, theirs, limit = _compare(folder / "ours", peer, rounds, look_up)
    path = "Line protocol, 10,000 series, 5,000 lines a request, `spc`"
    return Row(path, "InfluxDB", "samples", ours, theirs, 2, "splitting and hashing the lines", limit)


def rows() -> Iterator[Row]:
    for row in (_prometheus_row, _influxdb_row):
        with tempfile.TemporaryDirectory() as folder:
            yield row(Path(folder))
