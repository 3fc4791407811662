"""Simulated node exporters, as remote write requests: constants, counters, gauges and noise."""

from collections.abc import Iterator

import numpy as np

from benchmarks.load import request
from tests import remote_writing

STEP = 15  # seconds between scrapes
HOST = 500  # series
REQUEST = 2000  # series, as many as Prometheus sends at a time

# Of every 20 series. On an idle host, about as many of a real node exporter's never move.
KINDS = ["constant"] * 7 + ["idle_total"] * 5 + ["busy_total"] * 4 + ["level"] * 2 + ["noise"] * 2
_MARK = float(np.frombuffer(b"\x01\x02\x03\x04\x05\x06\x07\x40", np.float64)[0])


def _labels(series: int) -> dict[str, str]:
    return {
        "__name__": f"node_{series % HOST // 100}_{KINDS[series % len(KINDS)]}",
        "device": f"dev{series % 100 // len(KINDS)}-{series % len(KINDS)}",
        "instance": f"host-{series // HOST}.example:9100",
        "job": "node",
    }


class Shard:
    """The series of one request, which go on from one scrape to the next. `kinds` limits their mix."""

    def __init__(self, first: int, milliseconds: int, kinds: tuple[str, ...] = tuple(KINDS)) -> None:
        chosen = [k for k in range(len(KINDS)) if KINDS[k] in kinds]
        numbers = [
            n // len(chosen) * len(KINDS) + chosen[n % len(chosen)] for n in range(first, first + REQUEST)
        ]
        encoded = remote_writing.encode((_labels(n), [(milliseconds, _MARK)]) for n in numbers)
        self._body, self._time = np.frombuffer(encoded, np.uint8).copy(), milliseconds
        windows = np.lib.stride_tricks.sliding_window_view(self._body, 8)
        self._at = np.flatnonzero((windows == np.array([_MARK]).view(np.uint8)).all(axis=1))[:, None]
        self._kinds, self._rng = (
            np.array([KINDS[n % len(KINDS)] for n in numbers]),
            np.random.default_rng(first),
        )
        self._size = 10 ** self._rng.uniform(1, 6, REQUEST).round()
        self._values = self._size * 100

    def _advance(self) -> np.ndarray:
        noise, kinds = self._rng.normal(size=REQUEST), self._kinds
        self._values += (kinds == "busy_total") * (self._size * np.exp(noise / 4)).round()
        self._values += (kinds == "level") * (self._size * noise / 10).round()
        return self._values + (kinds == "noise") * self._size * noise

    def scrapes(self, count: int) -> Iterator[bytes]:
        for _ in range(count):
            self._time += 1000 * STEP
            varint = [self._time >> 7 * k & 127 | 128 * (k < 5) for k in range(6)]
            self._body[self._at + np.arange(8)] = self._advance().view(np.uint8).reshape(-1, 8)
            self._body[self._at + np.arange(9, 15)] = varint  # after the value and the timestamp's tag
            yield request("/api/v1/write", remote_writing.snappy(self._body.data), remote_writing.HEADERS)


def fleet(series: int, milliseconds: int, kinds: tuple[str, ...] = tuple(KINDS)) -> list[Shard]:
    return [Shard(first, milliseconds, kinds) for first in range(0, series, REQUEST)]
