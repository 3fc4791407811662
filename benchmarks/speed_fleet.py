"""Remote write from simulated node exporters, with default settings, beside Prometheus and VictoriaMetrics.

Each gets the same requests, encoded beforehand. A sample of ours counts once it is synced to disk and scored.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from benchmarks.fleet import STEP, Shard, fleet
from benchmarks.load import drive, request
from benchmarks.speed_json import settle
from benchmarks.timing import Row, rates
from monitor.detectors.warmup import TRAIN
from tests import programs
from tests.serving import Served

ROUNDS = 3
SAMPLES = 2_000_000  # in a round: enough to pay for its checkpoints
PEERS = "Prometheus' receiver", "VictoriaMetrics"

Load = list[list[bytes]]  # by connection


def start_time(scrapes: int) -> int:
    return (int(time.time()) - STEP * scrapes) * 1000


def send(target: Served | str, load: Load | list[Iterator[bytes]]) -> None:
    ours = isinstance(target, Served)
    tally = drive(target.port if ours else urlsplit(target).port, load, 3600)
    assert set(tally.statuses) <= {204, 503}, tally
    if ours:
        settle(target)


def warm_up(service: Served, shards: list[Shard], scrapes: int = TRAIN + 1) -> None:
    for first in range(0, scrapes, 50):  # so that no connection runs far ahead of the others
        send(service, [shard.scrapes(min(50, scrapes - first)) for shard in shards])
    assert service.metric("monitor_streams", state="scoring") == 2000 * len(shards)


def _sender(target: Served | str, loads: list[Load]) -> Callable[[], None]:
    remaining = iter(loads)
    return lambda: send(target, next(remaining))


def _peers(stack: ExitStack, folder: Path) -> list[str]:
    (config := folder / "prometheus.yml").write_text("")
    prometheus = programs.prometheus(folder, config, "--web.enable-remote-write-receiver")
    return [stack.enter_context(prometheus), stack.enter_context(programs.victoria_metrics(folder))]


def _rows(path: str, measured: list[float], target: float) -> Iterator[Row]:
    for peer, theirs, goal in zip(PEERS, measured[1:], (target, 0), strict=True):
        yield Row(path, peer, "samples", measured[0], theirs, goal)


def _steady(folder: Path, series: int, detector: str, target: float) -> Iterator[Row]:
    scrapes = SAMPLES // series
    shards = fleet(series, start_time(TRAIN + 2 + (ROUNDS + 1) * scrapes))
    with ExitStack() as stack:
        service = stack.enter_context(Served(folder, *["--detector", detector] * (detector != "auto")))
        warm_up(service, shards)
        loads = [[list(shard.scrapes(scrapes)) for shard in shards] for _ in range(ROUNDS + 1)]
        jobs = ((_sender(each, loads), SAMPLES) for each in (service, *_peers(stack, folder)))
        yield from _rows(
            f"Remote write, {series:,} series, `{detector}`", rates(*jobs, rounds=ROUNDS), target
        )
        if series >= 100_000:
            service.stop()
            began = time.perf_counter()
            service.start()
            ready = time.perf_counter() - began
            send(service, [shard.scrapes(1) for shard in shards])
            for what, seconds in (("answers", ready), ("has scored each", time.perf_counter() - began)):
                yield Row(f"A restart with those, until it {what}", "10 s", "starts", 1 / seconds, 0.1, 1)


def _from_empty(folder: Path, series: int = 10_000, scrapes: int = TRAIN + 100) -> Iterator[Row]:
    load = [list(shard.scrapes(scrapes)) for shard in fleet(series, start_time(scrapes))]
    measured = []
    with ExitStack() as stack:
        for each in (stack.enter_context(Served(folder)), *_peers(stack, folder)):
            began = time.perf_counter()
            for first in range(0, scrapes, 50):
                send(each, [some[first : first + 50] for some in load])
            measured.append(series * scrapes / (time.perf_counter() - began))
    yield from _rows(f"Remote write, {series:,} series, `auto`, from an empty start", measured, 0.5)


def _waveforms(folder: Path, streams: int = 16, samples: int = 5000) -> Iterator[Row]:
    noise = np.random.default_rng(0).normal(size=samples)
    body = str({"values": (np.sin(np.arange(samples) * np.pi / 25) + noise / 10).round(3).tolist()})
    load = [
        [request(f"/v1/streams/{k}/samples", body.replace("'", '"').encode())] * 10 for k in range(streams)
    ]
    core = min(os.sched_getaffinity(0))
    with (
        Served(folder / "all") as every,
        Served(folder / "one", prelude=f"import os; os.sched_setaffinity(0, [{core}])") as one,
    ):

        def post(service: Served) -> None:
            drive(service.port, load)
            settle(service)

        ours, theirs = rates(
            *((lambda each=each: post(each), 10 * streams * samples) for each in (every, one)), rounds=ROUNDS
        )
    yield Row("JSON, `auto` on 16 waveforms, all cores", "one core", "samples", ours, theirs, 1.6)


def rows() -> Iterator[Row]:
    for part, *arguments in (
        (_steady, 10_000, "auto", 1),
        (_steady, 10_000, "spc", 2),
        (_from_empty,),
        (_waveforms,),
        (_steady, 100_000, "auto", 1),
    ):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(Path(folder), *arguments)
