"""The alerts and streams of all partitions, kept up to date from their stores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np

from monitor.alerts.notes import SILENT
from monitor.detectors.times import SECOND
from monitor.engine.rows import with_fields
from monitor.incidents import scopes
from monitor.incidents.changes import ALERT, Changes, Cursor, Source
from monitor.incidents.grouping import group
from monitor.incidents.listing import Incidents, Streams
from monitor.incidents.mutes import Mute
from monitor.jit.arrays import Flags, Ints, Records


def _keys(alerts: Records) -> Ints:
    return (
        alerts["stream"].astype(np.int64) << 33
        | (alerts["fired"] & 0xFFFFFFFF) << 1
        | (alerts["kind"] == SILENT)
    )


def _muted(alerts: Records, sources: list[Source], mutes: Sequence[Mute]) -> Flags:
    muted, times = np.zeros(len(alerts), np.bool_), alerts["fired_at"] / SECOND
    for mute in mutes:
        during = np.flatnonzero((mute.start_time <= times) & (times <= mute.end_time))
        streams, slots = np.unique(alerts["stream"][during], return_inverse=True)
        muted[during] |= np.array([mute.covers(sources[k].name) for k in streams.tolist()], np.bool_)[slots]
    return muted


@dataclass
class _Partition:
    cursor: Cursor = Cursor()  # noqa: RUF009, since it is immutable
    horizon: float = -np.inf
    sources: dict[int, Source] = field(default_factory=dict)
    alerts: Records = field(default_factory=lambda: np.empty(0, ALERT))  # in order of stream and index


class Book:
    """One thread feeds it. What `incidents` returns never changes, and any thread may read it."""

    def __init__(self) -> None:
        self._partitions: dict[int, _Partition] = {}
        self._parsed: dict[str, tuple[bytes, bytes]] = {}  # by name: its scopes, and its hash
        self._index: tuple[Streams, scopes.Scopes] | None = None  # until the streams change

    def cursor(self, partition: int) -> Cursor:
        return self._partitions.get(partition, _Partition()).cursor

    def take(self, partition: int, changes: Changes) -> bool:
        """Returns whether the incidents may have changed."""
        if is_anew := changes.cursor.run != self.cursor(partition).run:
            self._partitions[partition] = _Partition()
        known = self._partitions[partition]
        if (known.cursor, known.horizon) == (changes.cursor, changes.horizon):
            return False
        known.cursor, known.horizon, before = changes.cursor, changes.horizon, known.alerts
        moved = {number: new for number, new in changes.streams.items() if known.sources.get(number) != new}
        for number, source in moved.items():
            if source:
                known.sources[number] = source
            else:
                del known.sources[number]
        if len(changes.alerts):
            both = np.concatenate([with_fields(changes.alerts, ALERT), before])
            known.alerts = both.take(np.unique(_keys(both), return_index=True)[1])
        gone = (known.alerts["written"] < changes.horizon) & ~(known.alerts["open"] | known.alerts["away"])
        if moved:
            gone |= np.isin(known.alerts["stream"], [number for number, new in moved.items() if not new])
        if gone.any():
            known.alerts = known.alerts.compress(~gone)
        if moved or is_anew:
            self._index = None
        return bool(is_anew or moved or known.alerts is not before)

    def _indexed(self, sources: list[Source]) -> tuple[Streams, scopes.Scopes]:
        self._parsed = {
            name: self._parsed.get(name)
            or (scopes.scopes_of(name), blake2b(name.encode(), digest_size=8).digest())
            for name, *_ in sources
        }
        packed, hashes = zip(*(self._parsed[source.name] for source in sources), strict=True)
        return Streams(sources, np.frombuffer(b"".join(hashes), "<u8")), scopes.index(list(packed))

    def incidents(self, mutes: Sequence[Mute] = ()) -> Incidents:
        parts = [np.empty(0, ALERT)]
        sources: list[Source] = []
        for _, known in sorted(self._partitions.items()):
            numbers = np.array(sorted(known.sources), np.int32)
            alerts = known.alerts.compress(
                np.isin(known.alerts["stream"], numbers)
            )  # a stream may follow them
            alerts["stream"] = len(sources) + numbers.searchsorted(alerts["stream"])
            parts.append(alerts)
            sources += map(known.sources.__getitem__, numbers.tolist())
        alerts = np.concatenate(parts)
        if not len(alerts):
            return Incidents.none()
        streams, index = self._index = self._index or self._indexed(sources)
        groups = group(alerts, alerts["stream"].astype(np.int64), index)
        return Incidents(streams, alerts, groups, _muted(alerts, sources, mutes))
