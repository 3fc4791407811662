"""Reads a data folder, while its service runs or after it has stopped."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from monitor.alerts.alert import Alert
from monitor.alerts.summary import Subject
from monitor.engine.admission_state import SECOND
from monitor.engine.definition import Definition
from monitor.engine.events import Alerts
from monitor.engine.names import labels_of
from monitor.engine.records import UnknownStreamError
from monitor.engine.rows import LATE, Rows
from monitor.incidents.changes import Source
from monitor.incidents.listing import alert_id
from monitor.storage import scan
from monitor.storage.extents import BEGINNING, END, Ranges, Times
from monitor.storage.scorelog import as_table
from monitor.storage.store import LOG, Store


def describe_alerts(found: Alerts, definition_of: Callable[[int], Definition]) -> list[dict[str, Any]]:
    """Alerts as the API gives them. Where one began before it fired, only the score log has `start_time`."""
    described = []
    for number, episode in zip(found.streams.tolist(), found.episodes, strict=True):
        stream = definition_of(number)
        names, alert = stream.channel_names, Alert.of(episode, Subject(*Source.of(stream)))
        fired_time = int(episode["fired_at"]) / SECOND
        described.append(
            {
                "id": alert_id(stream.name, episode),
                "stream": stream.name,
                "labels": labels_of(stream.name),
                "kind": alert.kind,
                "severity": alert.severity,
                "start": alert.start,
                "fired": alert.fired,
                "paged": alert.paged,
                "end": alert.end,
                "start_time": fired_time if alert.start == alert.fired else None,
                "fired_time": fired_time,
                "paged_time": None if alert.paged is None else int(episode["paged_at"]) / SECOND,
                "end_time": None if alert.end is None else int(episode["end_at"]) / SECOND,
                "peak": alert.peak,
                "threshold": float(episode["threshold"]),
                "observed": alert.observed,
                "expected": alert.expected,
                "lower": alert.lower,
                "upper": alert.upper,
                "summary": alert.summary,
                "away": bool(episode["away"]),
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
        """As the API does, but for what only the engine knows."""
        return self.describe_all([name])[0] | {"muted": self.muted(name)}

    def muted(self, name: str) -> list[list[float]]:
        """The start and end, in Unix seconds, of each mute that covers a stream."""
        return [[mute.start_time, mute.end_time] for mute in self.store.mutes() if mute.covers(name)]

    def _find_all(self, names: Sequence[str]) -> list[Definition]:
        found = {stream.name: stream for stream in self.store.streams.by_name(names)}
        try:
            return [found[name] for name in names]
        except KeyError as error:
            raise UnknownStreamError(*error.args) from None

    def describe_all(self, names: Sequence[str]) -> list[dict[str, Any]]:
        return [
            stream.describe() | {"origins": dict.fromkeys(stream.overrides.given(), "api")}
            for stream in self._find_all(names)
        ]

    def rows(self, name: str, start: int = 0, limit: int | None = None) -> pa.Table:
        """The rows with the `limit` indices from `start`, or from the next that is kept. Empty at the end."""
        stream, log = self.find(name), self.store.log
        while (first := log.first_index(stream, max(start, 0))) is not None:
            rows = log.read_stream(stream, first, start := END if limit is None else first + limit)
            if rows.size or not limit:  # or else the read has come upon damage
                return as_table(rows)
        return as_table(Rows.empty(max(stream.channels, 1)))

    def between(
        self, name: str, since: int = BEGINNING, until: int = END, late_only: bool = False
    ) -> pa.Table:
        """The rows between two Unix nanoseconds, inclusive, in order of time. A late one's index is -1."""
        stream = self.find(name)
        wanted = Ranges.of([stream.number], LATE, 0 if late_only else END)
        rows = self.store.log.read(max(stream.channels, 1), wanted, Times.between(since, until))
        return as_table(scan.by_time(rows, rows.times))

    def portions(self, names: Sequence[str]) -> list[scan.Portion]:
        return scan.portions(self.store.log, self._find_all(names))

    def portion(self, portion: scan.Portion) -> pa.Table:
        return scan.read(self.store.log, portion)

    def samples(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """All rows of these streams, late ones too, in tables as `scan.read` gives them."""
        return map(self.portion, self.portions(names))

    def alerts(self, stream: str) -> list[dict[str, Any]]:
        """All of a stream's alerts, newest first."""
        definition = self.find(stream)
        found, _ = self.store.history(definition.number)
        return self.complete(found, lambda _: definition)

    def complete(self, found: Alerts, definition_of: Callable[[int], Definition]) -> list[dict[str, Any]]:
        """Describe alerts, each with the time of its start from the score log."""
        described = describe_alerts(found, definition_of)
        pending: dict[int, dict[tuple[int, int], dict[str, Any]]] = defaultdict(dict)  # by width and place
        for number, alert in zip(found.streams.tolist(), described, strict=True):
            if alert["start_time"] is None:
                pending[definition_of(number).channels][number, alert["start"]] = alert
        for channels, alerts in pending.items():
            streams, starts = np.array(sorted(alerts)).T
            rows = self.store.log.read(
                channels, Ranges(streams.astype(np.int32), starts, starts + 1), bands=False
            )
            for number, index, time in zip(rows.streams, rows.indices, rows.times.tolist(), strict=True):
                alerts[number, index]["start_time"] = time / SECOND
        return described


def open_folder(path: Path | str) -> Folder:
    if not Path(path, LOG).is_file():
        raise ValueError(f"{path} is not a data folder of `monitor serve`: it has no {LOG}")
    return Folder(Store(Path(path).resolve(), writable=False))
