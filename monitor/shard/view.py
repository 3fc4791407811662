"""All that others may read of a shard. Nothing else outside the engine knows how its tables are laid out."""

import threading
from collections import Counter
from collections.abc import Iterable
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from monitor.alerts.severity import severity
from monitor.engine.admission_state import NEVER, SECOND
from monitor.engine.batch import Batch
from monitor.engine.catalog import Catalog
from monitor.engine.definition import Definition
from monitor.engine.dispatch import DORMANT, FAILED, PROGRESS, SCORING, WAITING, WARMING
from monitor.engine.events import Alerts
from monitor.engine.rows import Rows
from monitor.engine.scorer import Scorer
from monitor.jit.arrays import Flags, Floats, Ints, Records
from monitor.storage.folder import Folder, describe_alerts
from monitor.storage.snapshots import Snapshots
from monitor.storage.store import Store

_STATES = {WARMING: "warming", WAITING: "fitting", SCORING: "scoring", DORMANT: "scoring", FAILED: "failed"}
STATES = ("warming", "fitting", "scoring", "failed", "expired")


class Totals(NamedTuple):
    """A shard's streams as a whole, or those of several shards."""

    samples: int  # acknowledged
    scored: int  # processed, warm-up included
    memory: int  # bytes
    max_memory: int
    max_streams: int
    snapshots_damaged: int
    states: Counter[str]  # streams in each of STATES
    skipped: Counter[str]  # samples since the start that were not stored, by reason


class Latest(NamedTuple):
    """How some streams stand just now: a copy, with a row in each column for each of `streams`."""

    streams: list[Definition]
    score: Floats
    threshold: Floats
    alerts: Ints  # how many it has fired
    silent: Flags
    alert: Records  # its newest EPISODE, whose `above` is 0 if it has had none
    critical: Records  # and its newest critical one


class View:
    """Any thread may ask. A method may wait for a record to be applied, or read the disk."""

    def __init__(
        self,
        catalog: Catalog,
        applying: threading.Lock,
        scorer: Scorer,
        store: Store,
        snapshots: Snapshots,
        skipped: Counter[str],
    ) -> None:
        self._catalog, self._applying, self._scorer = catalog, applying, scorer
        self._store, self._snapshots, self._skipped = store, snapshots, skipped
        self.folder = Folder(store)  # what has been logged, as a stopped service's data folder gives it

    @property
    def revision(self) -> int:
        """Rises when an answer of `numbers` may no longer hold."""
        return self._catalog.revision

    @property
    def active(self) -> int:
        """How many streams have not expired."""
        return self._catalog.active

    def numbers(self, names: Iterable[str]) -> list[int]:
        """The number by which a batch may name each of these streams, or -1 if it has to give the name."""
        return list(map(self._catalog.admitting.get, names, repeat(-1)))

    def name_of(self, batch: Batch, run: int) -> str:
        return self._catalog.name_of(batch, run)

    def name(self, number: int) -> str:
        return self._catalog.definitions[number].name

    def find(self, name: str) -> Definition:
        """Raises `UnknownStreamError` if there is no such stream."""
        with self._applying:
            return self._catalog.find(name)

    def scored(self, stream: Definition) -> int:
        """How many of a stream's samples have reached the score log."""
        progress = self._scorer.progress
        return int(progress["scored"][stream.number]) if stream.number < len(progress) else 0

    def backlog_of(self, name: str) -> int:
        """A stream's values that are admitted but not yet scored."""
        with self._applying:
            if name not in self._catalog.numbers:
                return 0
            stream = self._catalog.find(name)
            samples = int(self._catalog.gates["samples"][stream.number])
        return (samples - self.scored(stream)) * stream.channels

    def read(self, stream: Definition, start: int, stop: int) -> Rows:
        """A stream's logged rows with indices from `start` up to `stop`."""
        return self._store.log.read_stream(stream, start, stop)

    def first_index(self, stream: Definition) -> int | None:
        """A stream's oldest logged sample: retention may have removed those before it."""
        return self._store.log.first_index(stream)

    def describe(self, name: str) -> dict[str, Any]:
        """A stream as the API gives it."""
        with self._applying:
            stream, rules, scorer = self._catalog.find(name), self._catalog.rules, self._scorer
            number = stream.number
            admitted = self._catalog.gates[number].copy()
        known = number < len(scorer.definitions)  # the scorer hears of a stream a moment after the catalog
        current = known and scorer.definitions[number].generation == stream.generation
        progress = (scorer.progress[number] if known else np.zeros(1, PROGRESS)[0]).copy()
        state = _STATES[int(progress["phase"])] if current else "warming"
        alert = None
        if known and (episode := scorer.latest[number : number + 1].copy())["open"][0]:
            (alert,) = describe_alerts(Alerts(np.array([number], np.int32), episode), lambda _: stream)
        return stream.describe() | {
            "origins": rules.origins(stream.name, stream.overrides),
            "state": "expired" if admitted["expired"] else state,
            "error": scorer.errors.get(number) if current else None,
            "ended": bool(admitted["ended"]),
            "silent": bool(admitted["silent_since"]),
            "samples": int(admitted["samples"]),
            "scored": int(progress["scored"]),
            "last_timestamp": None if admitted["last_time"] == NEVER else int(admitted["last_time"]) / SECOND,
            "last_received": int(admitted["arrived"]) / SECOND if admitted["samples"] else None,
            "score": float(progress["score"]) if current else None,
            "alerts": int(progress["alerts"]),
            "alert": alert,
        }

    def names(self) -> list[str]:
        with self._applying:
            return list(self._catalog.numbers)

    def ranks(self) -> dict[str, float]:
        """By name, how badly each stream is doing: open alerts by severity, failed fits, then by score."""
        with self._applying:
            numbers = self._catalog.numbers.copy()
            admitted = self._catalog.gates[: len(self._catalog.definitions)].copy()
        known = min(len(admitted), len(self._scorer.definitions))
        progress, latest = self._scorer.progress[:known], self._scorer.latest[:known]
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = np.nan_to_num(
                np.where(latest["open"], latest["peak"], progress["score"]) / progress["threshold"]
            )
        rank = np.zeros(len(admitted))
        rank[:known] = ratio / (1 + np.abs(ratio)) + (progress["phase"] == FAILED)
        rank[:known] += latest["open"] * (2 + severity(latest))
        rank = np.where(admitted["silent_since"] > 0, 4, rank) - 10 * admitted["ended"] * (rank < 2)
        return dict(zip(numbers, rank[list(numbers.values())].tolist(), strict=True))

    def alerts(
        self, name: str | None, active: bool, start: int, limit: int
    ) -> tuple[list[dict[str, Any]], int]:
        """A page of one stream's alerts or of all, newest first, and how many there are."""
        number = None if name is None else self.find(name).number
        if active:
            found, total = self._open_alerts(number, slice(start, start + limit))
        else:
            found, total = self._store.history(number, start, limit)
        return self.folder.complete(found, self._catalog.definitions.__getitem__), total

    def _open_alerts(self, number: int | None, page: slice) -> tuple[Alerts, int]:
        with self._applying:
            both = self._scorer.open_alerts(), self._catalog.open_silences()
        streams, episodes = map(np.concatenate, zip(*both, strict=True))
        wanted = np.arange(len(streams)) if number is None else np.flatnonzero(streams == number)
        chosen = wanted[np.argsort(-episodes["fired_at"][wanted], kind="stable")][page]
        return Alerts(streams[chosen], episodes[chosen]), len(wanted)

    def failures(self) -> list[tuple[Definition, str]]:
        """The streams whose detector has failed, and why."""
        with self._applying:
            errors = [
                (self._catalog.definitions[n], error) for n, error in self._scorer.errors.copy().items()
            ]
        return [
            (stream, error)
            for stream, error in errors
            if not stream.deleted and stream.generation == self._scorer.definitions[stream.number].generation
        ]

    def needed_from(self) -> Ints:
        """By stream number, the first sample that its detector's state could not be rebuilt without."""
        streams = self._scorer.definitions[:]
        with self._applying:
            expired = self._catalog.gates["expired"][: len(streams)].copy()
        needed = np.where(expired, np.iinfo(np.int64).max, [stream.generation_start for stream in streams])
        for number, generation, position in self._snapshots.positions():
            if number < len(streams) and generation == streams[number].generation:
                needed[number] = max(needed[number], position)
        return needed

    def totals(self) -> Totals:
        catalog, size = self._catalog, len(self._scorer.definitions)
        with self._applying:
            phases = self._scorer.progress["phase"][:size][~catalog.gates["expired"][:size]]
            states = Counter(expired=len(catalog.numbers) - catalog.active)
            for phase, state in _STATES.items():
                states[state] += int(np.count_nonzero(phases == phase))
            return Totals(
                samples=int(catalog.gates["samples"].sum()),
                scored=int(self._scorer.progress["scored"].sum()),
                memory=catalog.memory,
                max_memory=catalog.rules.max_memory,
                max_streams=catalog.rules.max_streams,
                snapshots_damaged=self._snapshots.damaged,
                states=states,
                skipped=self._skipped.copy(),
            )

    def latest(self, quiet: int, since: int) -> Latest:
        """The streams that alert, or did after the Unix nanosecond `since`, and the first `quiet` of all."""
        scorer, size = self._scorer, len(self._scorer.definitions)
        with self._applying:
            alerts, admitted = scorer.latest[:size], self._catalog.gates[:size]
            kept, silent = ~admitted["expired"], admitted["silent_since"] > 0
            shown = kept & ((np.cumsum(kept) <= quiet) | alerts["open"] | silent) | (alerts["end_at"] > since)
            streams = [self._catalog.definitions[number] for number in np.flatnonzero(shown).tolist()]
        streams = [stream for stream in streams if not stream.deleted]
        rows = [stream.number for stream in streams]
        progress = scorer.progress[rows]
        return Latest(
            streams,
            progress["score"],
            progress["threshold"],
            progress["alerts"],
            silent[rows],
            scorer.latest[rows],
            scorer.critical[rows],
        )
