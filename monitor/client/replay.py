"""Plays series through the service as live streams."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np

from monitor.client.http import Client, UnknownStreamError
from monitor.client.overlap import ADVICE, NEW, Overlap, overlap
from monitor.detectors import DETECTORS, detector
from monitor.detectors.times import NO_TIMES
from monitor.detectors.warmup import TRAIN, short_warmup
from offline_eval.series import Series

BATCH = 100_000  # values in a request: under 5 MB with their timestamps
CONNECTIONS = 8  # so that several streams share each of the service's commits
TICK = 0.05  # seconds between the requests for one stream, at most, when there is a rate


@dataclass
class Playback:
    """A series on its way into the stream of its name."""

    series: Series
    overlap: Overlap
    sent: int = 0  # samples that the stream holds by now
    skipped: int = 0  # of those, the ones that it held before
    late: int = 0  # and the ones that came too late to be scored
    shortened: bool = False  # whether its warm-up is, to fit the series

    @property
    def offset(self) -> int:
        return self.overlap.offset


def replay(
    client: Client,
    series: list[Series],
    settings: dict[str, Any] | None = None,
    rate: float | None = None,
    advance: Callable[[int], None] = lambda samples: None,
) -> list[Playback]:
    """Sends each series, and returns when all is scored. Run again, it sends only what the service lacks.

    `rate` is in samples a second for each stream; None is as fast as can be. `advance` is told
    of each batch of samples that the service has acknowledged.
    """
    given = settings or {}
    done, parts = [], Counter(one.name for one in series)
    with ThreadPool(CONNECTIONS) as pool:  # its threads, unlike an executor's, do not hold up Ctrl-C
        for wave in _waves(series):
            # Every stream is checked before any is changed.
            playbacks = pool.map(lambda one: _plan(client, one, given), wave)
            pool.map(lambda playback: _configure(client, playback, given), playbacks)
            pool.map(
                lambda one: _shorten_warmup(client, one), [p for p in playbacks if parts[p.series.name] == 1]
            )
            advance(sum(playback.skipped for playback in playbacks))
            for due in _rounds(playbacks, rate):
                for samples in pool.imap_unordered(lambda turn: _send(client, *turn), due):
                    advance(samples)
            names = [one.name for one in wave]
            pool.map(client.end, names)
            pool.map(lambda name: scored(client, name), names)
            done += playbacks
    return done


def scored(client: Client, name: str) -> dict[str, Any]:
    """Waits until the samples that a stream has now are scored, and returns its description."""
    stream = client.describe(name)
    samples = stream["samples"]
    pause = 0.002
    while stream["scored"] < samples and stream["state"] != "failed":
        time.sleep(pause)
        pause = min(pause * 1.3, 0.25)
        stream = client.describe(name)
    if stream["state"] == "failed":
        raise ValueError(f"the stream {name!r} failed: {stream['error']}")
    return stream


def _waves(series: list[Series]) -> list[list[Series]]:
    """Series that share a name, such as monthly exports, follow each other from the oldest on."""
    by_name: dict[str, list[Series]] = {}
    for one in series:
        if not one.values.shape[1]:
            raise ValueError(f"{one.name!r} has scores, but no values to replay")
        by_name.setdefault(one.name, []).append(one)
    for parts in by_name.values():
        parts.sort(key=lambda part: 0 if part.timestamps is None else int(part.timestamps[0]))
    depth = max(map(len, by_name.values()), default=0)
    return [[parts[i] for parts in by_name.values() if i < len(parts)] for i in range(depth)]


def _configure(client: Client, playback: Playback, given: dict[str, Any]) -> None:
    series = playback.series
    settings = ({"train": series.train} if series.train else {}) | given
    if settings and not playback.overlap.length:
        client.configure(series.name, **settings)


def _shorten_warmup(client: Client, playback: Playback) -> None:
    """A new stream with the default warm-up gets a shorter one, if its series would end within that."""
    series = playback.series
    times = NO_TIMES if series.timestamps is None else series.timestamps
    if playback.overlap != NEW or not short_warmup(series.values, times, 1):
        return
    stream = client.configure(series.name)
    least = detector(stream["detector"]).min_warmup if stream["detector"] in DETECTORS else 1
    train = short_warmup(series.values, times, least)
    if (stream["train"], stream["origins"]["train"]) == (TRAIN, "default") and train and train < len(series):
        client.configure(series.name, train=train)
        playback.shortened = True


def _plan(client: Client, series: Series, given: dict[str, Any]) -> Playback:
    if series.timestamps is None and isinstance(given.get("train"), str):
        raise ValueError(f"{series.name!r} has no timestamps, so its warm-up cannot be {given['train']}")
    try:
        stream = scored(client, series.name)
    except UnknownStreamError:
        return Playback(series, NEW)
    if not (samples := stream["samples"]):
        return Playback(series, NEW)
    width, names = series.values.shape[1], stream["channel_names"]
    if stream["channels"] != width or (names and series.channels and names != list(series.channels)):
        raise ValueError(
            f"the stream {series.name!r} has the channels {names or stream['channels']}, "
            f"and the file has {list(series.channels or ()) or width}. {ADVICE}"
        )
    shared = overlap(client, series, samples)
    for name, value in given.items():
        if shared.length and stream[name] != (stream[name] | value if name == "options" else value):
            raise ValueError(
                f"the stream {series.name!r} already holds this series, with {name} {stream[name]} "
                f"and not {value}. {ADVICE}"
            )
    held = shared.length if shared.exact else 0
    return Playback(series, shared, sent=held, skipped=held)


def _rounds(playbacks: list[Playback], rate: float | None) -> Iterator[list[tuple[Playback, int]]]:
    """For each round, where each stream's next batch stops. What a late round misses, the next makes up."""
    began = time.monotonic()
    while playing := [playback for playback in playbacks if playback.sent < len(playback.series)]:
        now = time.monotonic()
        due = []
        for playback in playing:
            length, width = playback.series.values.shape
            allowed = playback.overlap.length + 1 + int((now - began) * rate) if rate else length
            if (stop := min(allowed, length, playback.sent + max(BATCH // width, 1))) > playback.sent:
                due.append((playback, stop))
        yield due
        if rate:
            time.sleep(max(now + min(TICK, 1000 / rate) - time.monotonic(), 0))


def _send(client: Client, playback: Playback, stop: int) -> int:
    # Within the overlap only the service can tell late samples from repeats, which it does by their times.
    by_time = playback.sent < playback.overlap.length
    series, batch = (
        playback.series,
        slice(playback.sent, min(stop, playback.overlap.length) if by_time else stop),
    )
    rows = np.ascontiguousarray(series.values[batch], np.float64)
    values = rows.ravel() if rows.shape[1] == 1 else rows
    fields: dict[str, Any] = {"channels": series.channels} if series.channels else {}
    if series.timestamps is not None:
        seconds, rest = np.divmod(series.timestamps[batch], 10**9)
        fields["timestamps"] = seconds + rest / 1e9 if rest.any() else seconds
    reply = client.post(series.name, values, None if by_time else playback.offset + batch.start, **fields)
    if by_time:
        playback.late += reply["late"]
        playback.skipped += reply["skipped"]
    playback.sent = batch.stop
    return len(values)
