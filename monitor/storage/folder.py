"""Reads a data folder, while its service runs or after it has stopped."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from monitor.alerts.alert import Alert
from monitor.alerts.notes import SILENT
from monitor.alerts.severity import SEVERITIES, severity
from monitor.engine.admission_state import SECOND
from monitor.engine.definition import Definition
from monitor.engine.events import Alerts
from monitor.engine.records import UnknownStreamError
from monitor.storage.recent import END
from monitor.storage.scorelog import as_table
from monitor.storage.segments import Ranges
from monitor.storage.store import LOG, Store


def describe_alerts(found: Alerts, definition_of: Callable[[int], Definition]) -> list[dict[str, Any]]:
    """Alerts as the API gives them. Where one began before it fired, only the score log has `start_time`."""
    described = []
    for number, episode, level in zip(
        found.streams.tolist(), found.episodes, severity(found.episodes), strict=True
    ):
        stream, alert = definition_of(number), Alert.of(episode)
        fired_time = int(episode["fired_at"]) / SECOND
        names = stream.channel_names
        described.append(
            {
                "id": f"{stream.name}#{alert.fired}{'-silent' * bool(episode['kind'] == SILENT)}",
                "stream": stream.name,
                "kind": alert.kind,
                "severity": SEVERITIES[level],
                "start": alert.start,
                "fired": alert.fired,
                "end": alert.end,
                "start_time": fired_time if alert.start == alert.fired else None,
                "fired_time": fired_time,
                "end_time": None if alert.end is None else int(episode["end_at"]) / SECOND,
                "peak": alert.peak,
                "threshold": float(episode["threshold"]),
                "outcome": alert.outcome,
                "blame": [{"channel": channel, "name": names and names[channel]} for channel in alert.blame],
            }
        )
    return described


class Folder:
    """Streams, rows and alerts as of the latest commit."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def find(self, name: str) -> Definition:
        for stream in self.store.streams.by_name([name]):
            return stream
        raise UnknownStreamError(name)

    def streams(self) -> list[str]:
        return self.store.streams.all_names()

    def describe(self, name: str) -> dict[str, Any]:
        return self.find(name).describe()

    def rows(self, name: str, start: int = 0, limit: int | None = None) -> pa.Table:
        """Up to `limit` rows from the index `start`, or from the oldest one that is kept."""
        stream = self.find(name)
        if limit is None:
            return as_table(self.store.log.read_stream(stream, start, END))
        start = max(start, self.store.log.first_index(stream) or 0)
        return as_table(self.store.log.read_stream(stream, start, start + limit))

    def alerts(self, stream: str) -> list[dict[str, Any]]:
        """All of a stream's alerts, newest first."""
        definition = self.find(stream)
        found, _ = self.store.history(definition.number)
        return self.complete(found, lambda _: definition)

    def complete(self, found: Alerts, definition_of: Callable[[int], Definition]) -> list[dict[str, Any]]:
        """Describe alerts, each with the time of its start from the score log."""
        described = describe_alerts(found, definition_of)
        starts = found.episodes["start"]
        pending = np.flatnonzero(starts < found.episodes["fired"])
        pending = pending[np.lexsort((starts[pending], found.streams[pending]))]
        widths = np.array([definition_of(number).channels for number in found.streams[pending].tolist()])
        while len(pending):  # each read takes, of each stream of one width, its earliest starts
            streams, firsts, slots = np.unique(found.streams[pending], return_index=True, return_inverse=True)
            low = starts[pending[firsts]]
            now = (widths == widths[0]) & (
                starts[pending] - low[slots] < (1 << 20) // (widths * len(streams)) + 1
            )
            high = low.copy()
            np.maximum.at(high, slots[now], starts[pending[now]] + 1)
            rows = self.store.log.read(int(widths[0]), Ranges(streams, low, high))
            for position in pending[now].tolist():
                first, stop = np.searchsorted(
                    rows.streams, found.streams[position] + np.arange(2, dtype=np.int32)
                )
                if first < stop and first <= (row := first + starts[position] - rows.indices[first]) < stop:
                    described[position]["start_time"] = int(rows.times[row]) / SECOND
            pending, widths = pending[~now], widths[~now]
        return described


def open_folder(path: Path | str) -> Folder:
    if not Path(path, LOG).is_file():
        raise ValueError(f"{path} is not a data folder of `monitor serve`: it has no {LOG}")
    return Folder(Store(Path(path).resolve(), writable=False))
