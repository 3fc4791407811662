"""The service's latency, memory, start-up and growth on simulated noise.

python -m benchmarks.scale [PART...]
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from http.client import HTTPConnection

import numpy as np

from benchmarks.fleet import fleet
from benchmarks.load import drive, request
from benchmarks.probe import Prober, ask, bytes_written, cpu_seconds, memory
from benchmarks.speed_fleet import send, start_time, warm_up
from benchmarks.speed_json import posts, settle
from benchmarks.timing import rates
from tests.serving import Served

Results = Iterator[tuple[str, str]]
LINES = 5000  # in a request


def _digits(numbers: np.ndarray, width: int) -> np.ndarray:
    return numbers.reshape(-1, 1) // 10 ** np.arange(width - 1, -1, -1) % 10 + ord("0")


def _scrapes(streams: range, rounds: range) -> Iterator[bytes]:
    """Line protocol as from one Telegraf: a sample of each stream in turn."""
    together = max(LINES // len(streams), 1)
    lines = np.tile(np.frombuffer(b"m,s=000000 v=0000 0000000000\n", np.uint8), (together, len(streams), 1))
    lines[:, :, 4:10] = _digits(np.array(streams), 6)
    noise = _digits(np.random.default_rng(streams.start).normal(5000, 500, 1 << 20).astype(int), 4).astype(
        np.uint8
    )
    rng = np.random.default_rng(rounds.start)
    for first in rounds[::together]:
        lines[:, :, 13:17] = noise[rng.integers(1 << 19) :][: together * len(streams)].reshape(
            together, -1, 4
        )
        lines[:, :, 18:28] = _digits(1_600_000_000 + first + np.arange(together), 10)[:, None]
        yield request("/write?precision=s", lines[: rounds.stop - first].tobytes())


def feed(service: Served, streams: int, rounds: range) -> None:
    senders = [
        _scrapes(range(first, min(first + LINES, streams)), rounds) for first in range(0, streams, LINES)
    ]
    tally = drive(service.port, senders, 3600)
    assert set(tally.statuses) <= {204, 503}, tally
    settle(service)


def _spike(connection: HTTPConnection, round_: int) -> None:
    """Close the last alert and open another, then wait to see that one."""
    body, path = json.dumps({"values": [0] * 400 + [1e6]}), "/v1/streams/probe"
    while not (samples := json.loads(ask(connection, f"{path}/samples", body)).get("samples")):
        time.sleep(0.01)  # after a 503, which counts in the time
    while (json.loads(ask(connection, path))["alert"] or {}).get("fired") != samples - 1:
        time.sleep(0.0005)


def latency(folder: str) -> Results:
    with Served(folder, "--detector", "spc") as service:
        service.post("probe", np.random.default_rng(0).normal(size=1000), scores=True)
        for samples, connections in ((1, 512), (5000, 32)):
            path = "/v1/streams/{}/samples"
            full = drive(service.port, posts(path, samples, connections), 20)
            settle(service)
            half = full.accepted / (time.perf_counter() - full.start) / 2
            yield f"Full load for 20 s, {samples:,} a request", f"{2 * half * samples:,.0f} samples/s"
            time.sleep(10)  # for the checkpoints that it left to do
            with Prober(service, _spike) as prober:
                drive(service.port, posts(path, samples, connections), 15, rate=half)
            yield (
                f"Request to visible alert at {half * samples:,.0f} samples/s, {samples:,} a request",
                str(prober),
            )


def growth(folder: str) -> Results:
    for streams in (1000, 100_000):
        with Served(f"{folder}/{streams}", "--detector", "spc", "--train", 20) as service:
            empty, samples = memory(service), 20_000_000
            feed(service, streams, range(30))
            settled = (memory(service) - empty) / streams
            before = cpu_seconds(service), bytes_written(service)
            feed(service, streams, range(30, 30 + samples // streams))
            cpu, written = (
                (cpu_seconds(service) - before[0]) / samples,
                (bytes_written(service) - before[1]) / samples,
            )
            yield (
                f"CPU time and disk writes per sample, {streams:,} `spc` streams",
                f"{cpu * 1e9:.0f} ns, {written:.0f} bytes",
            )
            if streams > 1000:
                loaded = (memory(service) - empty) / streams  # with the file that a checkpoint has mapped
                time.sleep(10)
                yield (
                    "Memory per `spc` stream, all told: before that load, at its end, and 10 s later",
                    f"{settled:,.0f}, {loaded:,.0f} and {(memory(service) - empty) / streams:,.0f} bytes",
                )
                scrape, write = (
                    (lambda c, _: ask(c, "/metrics")),
                    (lambda c, _: ask(c, "/write", "m,s=000000 v=5000")),
                )
                with Prober(service, scrape, 0.5) as scrapes, Prober(service, write) as writes:
                    time.sleep(10)
                yield "A scrape of those streams", str(scrapes)
                yield "A write while they are scraped twice a second", str(writes)


def default_memory(folder: str) -> Results:
    """A state's size does not depend on the warm-up's length, so a short one saves time."""
    for what, series, kinds in (
        ("moving metric", 20_000, ("busy_total", "level", "noise")),
        ("constant", 100_000, ("constant", "idle_total")),
    ):
        with Served(f"{folder}/{series}", "--train", 100) as service:
            empty, shards = memory(service), fleet(series, start_time(200), kinds)
            with Prober(service) as prober:
                warm_up(service, shards, 200)
            time.sleep(10)
            yield f"`/healthz` while {series:,} `auto` streams are created and fitted", str(prober)
            yield (
                f"Memory per {what} with `auto`, all told",
                f"{(memory(service) - empty) / series / 1024:.1f} KiB",
            )


def default_latency(folder: str) -> Results:
    with Served(folder) as service:
        service.put("probe", detector="spc")
        service.post("probe", np.random.default_rng(0).normal(size=1000), scores=True)
        warm_up(service, shards := fleet(10_000, start_time(1900)))
        load, began = [list(shard.scrapes(200)) for shard in shards], time.perf_counter()
        send(service, load)
        half = sum(map(len, load)) / (time.perf_counter() - began) / 2
        for _ in range(3):
            load = [list(shard.scrapes(200)) for shard in shards]
            with Prober(service, _spike) as prober:
                drive(service.port, load, rate=half)
            yield (
                f"Request to visible alert at half of full load, {2000 * half:,.0f} `auto` samples/s",
                str(prober),
            )


def start(folder: str) -> Results:
    (rate,) = rates(
        (lambda: subprocess.run([sys.executable, "-m", "monitor", "--help"], capture_output=True), 1)
    )
    yield "`monitor --help`", f"{1 / rate:.2f} s"
    service = Served(folder, env=os.environ | {"NUMBA_CACHE_DIR": f"{folder}/compiled"})
    for label in ("The very first start", "A later start, with 100 `auto` streams"):
        began = time.perf_counter()
        with service:
            ready = time.perf_counter() - began
            began = time.perf_counter()
            service.post("0", np.arange(1100) % 7, scores=True)
            yield (
                f"{label}: ready; then 1,100 samples scored",
                f"{ready:.1f} s; {time.perf_counter() - began:.2f} s",
            )
            feed(service, 100, range(2000))
            service.stop()


def neighbours(folder: str) -> Results:
    with Served(folder, "--detector", "spc") as service:
        service.post("mine", np.random.default_rng(0).normal(size=50_000), scores=True)
        paths = "/v1/streams/mine/scores?start=-2000", "/v1/streams/mine/report"
        for before, rounds in itertools.pairwise((0, 200, 5000)):
            feed(service, 10_000, range(before, rounds))
            time.sleep(5)
            plot, report = rates(
                *((lambda path=path: service.request("GET", path).raise_for_status(), 1) for path in paths)
            )
            yield (
                f"One stream's plot and report, beside {rounds // 100} million rows of others",
                f"{1000 / plot:.1f} ms, {1000 / report:.0f} ms",
            )


def main(names: list[str]) -> None:
    print("| What | Measured |\n|---|---|")
    for part in (start, latency, growth, neighbours, default_memory, default_latency):
        if not names or part.__name__ in names:
            with tempfile.TemporaryDirectory() as folder:
                for what, measured in part(folder):
                    print(f"| {what} | {measured} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
