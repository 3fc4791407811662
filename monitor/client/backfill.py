"""Warms streams up with a Prometheus server's history."""

import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

import cramjam

from monitor.client.http import Client, UnknownStreamError
from monitor.client.prometheus import Prometheus
from monitor.client.relabeling import Relabeling
from monitor.ingest import prometheus_schema as schema
from monitor.ingest.prometheus_series import Type, stream_name
from monitor.jit.arrays import Floats
from monitor.service.receivers import is_own

CHUNK = 100_000  # samples in one request
GAIN = 1.25  # how many times its own samples a history must have, for a stream to start over with it
THREADS = 4  # so that Prometheus and the service work at the same time


@dataclass(frozen=True)
class Filled:
    """What became of one series."""

    stream: str
    outcome: Literal["warm", "warming", "warm before", "ignored", "refused"]
    samples: int = 0  # that were added
    reason: str = ""


class Backfill:
    """Fills streams under the names of remote write, so that live samples go on where the history ends.

    Streams that are past their warm-up are left alone, unless `relearn` is set.
    """

    def __init__(
        self, source: Prometheus, client: Client, relabeling: Relabeling, duration: str, relearn: bool = False
    ) -> None:
        self._source, self._client, self._relabeling = source, client, relabeling
        self._duration, self._relearn = duration, relearn
        self._types = source.types()
        self._replica_labels = client.status()["replica_labels"]
        self._locks: dict[str, threading.Lock] = {}  # relabelling may give several series one name

    def fill(self, series: Iterable[dict[str, str]]) -> Iterator[Filled]:
        """Send the series that Prometheus stores under these labels."""
        with ThreadPoolExecutor(THREADS) as threads:
            yield from threads.map(self._fill, series)

    def _fill(self, stored: dict[str, str]) -> Filled:
        sent = self._relabeling.apply(stored) or {}
        labels = {name: value for name, value in sent.items() if name not in self._replica_labels}
        name = stream_name(labels or stored)
        if not labels or is_own(labels["__name__"], labels):
            return Filled(name, "ignored")
        with self._locks.setdefault(name, threading.Lock()):
            before = self._describe(name)
            if before and _is_warm(before) and not self._relearn:
                return Filled(name, "warm before")
            history = self._source.history(stored, self._duration)
            try:
                if not len(history) or not self._send(name, labels, history, before):
                    return Filled(name, "ignored")
            except ValueError as error:
                return Filled(name, "refused", reason=str(error))
            after = self._describe(name)
        assert after
        added = after["samples"] - (before["samples"] if before else 0)
        return Filled(name, "warm" if _is_warm(after) else "warming", added)

    def _describe(self, name: str) -> dict[str, Any] | None:
        """A stream, once it is known whether its samples so far end its warm-up."""
        try:
            stream = self._client.describe(name)
            sent = stream["samples"]
            while stream["state"] == "warming" and stream["scored"] < min(sent, stream["samples"]):
                time.sleep(0.05)
                stream = self._client.describe(name)
        except UnknownStreamError:
            return None
        return stream

    def _send(
        self, name: str, labels: dict[str, str], history: Floats, before: dict[str, Any] | None
    ) -> bool:
        """Returns False if a rule ignores the stream."""
        if self._client.post(name, [], 0).get("ignored"):
            return False
        learned = before["samples"] - before["generation_start"] if before else 0
        if not (before and before["samples"]):
            self._write(labels, history[:1])
            history, offset = history[1:], 1
        elif len(history) <= GAIN * learned:
            self._write(labels, history[history[:, 0] > (before["last_timestamp"] or 0)])
            return True
        else:
            # Live samples came first, so the history would be late. It gets a generation of its own.
            self._write(labels, history[-1:])
            offset = self._client.relearn(name)["generation_start"]
        # With an offset, timestamps may go back. Should a live sample slip in, it displaces one old sample.
        for start in range(0, len(history), CHUNK):
            seconds, values = history[start : start + CHUNK].T.copy()
            self._client.post(name, values, offset + start, timestamps=seconds)
        return True

    def _write(self, labels: dict[str, str], samples: Floats) -> None:
        """Remote write is slower than JSON, but tells the metric's type."""
        families = [(family, kind) for family, kind in self._types if labels["__name__"].startswith(family)]
        for start in range(0, len(samples), CHUNK):
            request = schema.Request()
            request.v1.add(
                labels=[{"name": name, "value": value} for name, value in sorted(labels.items())],
                samples=[
                    {"timestamp": round(1000 * seconds), "value": value}
                    for seconds, value in samples[start : start + CHUNK].tolist()
                ],
            )
            for family, kind in families:
                request.metadata.add(type=Type.named(kind), family=family.encode())
            self._client.write(bytes(cramjam.snappy.compress_raw(request.SerializeToString())))


def _is_warm(stream: dict[str, Any]) -> bool:
    return stream["score"] is not None if stream["state"] == "expired" else stream["state"] != "warming"
