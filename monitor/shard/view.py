"""All that others may read of a shard. Nothing else outside the engine knows how its tables are laid out."""

import functools
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from monitor.alerts.episode import EPISODE
from monitor.detectors.times import SECOND
from monitor.engine.admission_state import ADMISSION, SKEW
from monitor.engine.catalog import Catalog
from monitor.engine.counters import NEVER
from monitor.engine.definition import Definition
from monitor.engine.dispatch import DORMANT, FAILED, PROGRESS, SCORING, WAITING, WARMING
from monitor.engine.events import Alerts
from monitor.engine.records import Reference, UnknownStreamError
from monitor.engine.rows import Numbers, Rows, with_fields
from monitor.engine.scorer import Scorer
from monitor.engine.settings import needs
from monitor.engine.table import StreamTable
from monitor.incidents import Changes, Cursor
from monitor.jit.arrays import Flags, Floats, Ints, Records
from monitor.shard.archives import StoredArchives
from monitor.shard.reference import choose
from monitor.storage.alerts import AlertFilter
from monitor.storage.database import DISK_ERRORS
from monitor.storage.folder import Folder, describe_alerts
from monitor.storage.snapshots import Snapshots
from monitor.storage.store import Store

_STATES = {WARMING: "warming", WAITING: "fitting", SCORING: "scoring", DORMANT: "scoring", FAILED: "failed"}
STATES = ("warming", "fitting", "scoring", "failed", "expired")


@dataclass
class Counts:
    """What has happened since the start. It is written under the catalog's lock."""

    skipped: Counter[str] = field(default_factory=Counter)
    late: int = 0
    refused_at: float | None = None

    def reset(self) -> None:
        self.skipped, self.late, self.refused_at = Counter(), 0, None


class Totals(NamedTuple):
    """A shard's streams as a whole, or those of several shards."""

    samples: int  # that have a place in their streams
    late: int  # those since the start that came after newer ones
    scored: int  # processed, warm-up included
    memory: int  # bytes
    max_memory: int
    max_streams: int
    snapshots_damaged: int
    files_damaged: int  # of the score log
    watched: int  # streams that are scoring, and have neither ended nor fallen silent
    states: Counter[str]  # streams in each of STATES
    skipped: Counter[str]  # samples since the start that were not stored, by reason


class Latest(NamedTuple):
    """How some streams stand just now: a copy, with a row in each column for each of `streams`."""

    streams: list[Definition]
    score: Floats
    threshold: Floats
    alerts: Ints  # how many it has fired
    silent: Flags
    silent_since: Ints  # or 0
    pages: Flags  # whether that silence is critical
    values: list[Floats]  # for each channel, the latest scored value and its band
    alert: Records  # its newest EPISODE, whose `above` is 0 if it has had none
    critical: Records  # and its newest critical one
    away: Ints  # its newest sample's time while its values stay away after a critical alert, else 0


def _rows(table: StreamTable, column: str, numbers: Numbers) -> Records:
    """Zeros for a stream that the table lacks: the scorer hears of one a moment after the catalog."""
    rows = np.zeros(len(numbers), table[column].dtype)
    known = np.flatnonzero((numbers >= 0) & (numbers < len(table.slot_of)))
    known = known[table.slot_of[numbers[known]] >= 0]
    rows[known] = table.rows(column, numbers[known])
    return rows


def _warmup(stream: Definition, progress: np.void) -> dict[str, Any]:
    """How far a warm-up has come. It ends by its samples or by its span, but not without enough present."""
    samples, lacking = int(progress["position"] - progress["start"]), max(int(progress["lacking"]), 0)
    length, span = stream.warmup
    done = max(samples / length, progress["elapsed"] / span if span else 0)
    done = min(done, 1 - lacking / needs(stream.settings, 1)[0])
    return {
        "samples": samples,
        "seconds": int(progress["elapsed"]) / SECOND if span else None,
        "progress": float(done),
    }


class View:
    """Any thread may ask. A method may wait for a record to be applied, or read the disk."""

    def __init__(
        self,
        catalog: Catalog,
        archives: StoredArchives,
        applying: threading.Lock,
        scorer: Scorer,
        store: Store,
        snapshots: Snapshots,
        counts: Counts,
    ) -> None:
        self._catalog, self._applying, self._scorer = catalog, applying, scorer
        self._archives = archives
        self._store, self._snapshots, self._counts = store, snapshots, counts
        self.folder = Folder(store)  # what has been logged, as a stopped service's data folder gives it

    @property
    def revision(self) -> int:
        """Rises when an answer of `numbers` may no longer hold."""
        return self._catalog.revision

    @property
    def active(self) -> int:
        """How many streams have not expired."""
        return self._catalog.active

    @property
    def refused_at(self) -> float | None:
        """When, in Unix seconds, a stream was last refused at `max_streams` or `max_memory`."""
        return self._counts.refused_at

    def numbers(self, names: Iterable[str]) -> list[int]:
        """The number by which a batch may name each of these streams, or -1 if it has to give the name."""
        return list(map(self._catalog.admitting.get, names, repeat(-1)))

    def definition(self, number: int) -> Definition:
        with self._applying:
            return self._catalog.definition(number)

    def _find(self, name: str) -> Definition:
        if name in self._catalog.numbers:
            return self._catalog.definitions[self._catalog.numbers[name]]
        if archived := self._archives.find(name):
            return archived
        raise UnknownStreamError(name)

    def find(self, name: str) -> Definition:
        """Raises `UnknownStreamError` if there is no such stream."""
        with self._applying:
            return self._find(name)

    def _progress(self, numbers: Numbers) -> Records:
        """Under the scorer's lock. A stream whose rows are out with a user's detector is scoring."""
        rows = _rows(self._scorer.table, "progress", numbers)
        if lent := list(self._scorer.lent):
            rows["phase"][np.isin(numbers, lent)] = SCORING
        return rows

    def scored(self, stream: Definition) -> int:
        """How many of a stream's samples have reached the score log."""
        with self._scorer.lock:
            if stream.number in self._scorer.table:
                return int(self._scorer.progress_of(stream.number)["scored"])
        return int(stream.archived.progress["scored"][0]) if stream.archived else 0

    def backlogs(self, numbers: list[int]) -> Ints:
        """Each stream's values that are admitted but not yet scored."""
        with self._applying, self._scorer.lock:
            streams = np.array(numbers, np.int32)
            admitted, progress = (
                _rows(self._catalog.table, "admission", streams),
                _rows(self._scorer.table, "progress", streams),
            )
        return np.maximum(admitted["samples"] - progress["scored"], 0) * admitted["channels"]

    def read(self, stream: Definition, start: int, stop: int) -> Rows:
        """A stream's logged rows with indices from `start` up to `stop`."""
        return self._store.log.read_stream(stream, start, stop)

    def describe(self, name: str) -> dict[str, Any]:
        """A stream as the API gives it."""
        with self._applying, self._scorer.lock:
            stream, rules, scorer = self._find(name), self._catalog.rules, self._scorer
            numbers = np.array([number := stream.number], np.int32)
            if archived := stream.archived:
                (admitted,), current = with_fields(archived.admission, ADMISSION), True
                (progress,), episode = with_fields(archived.progress, PROGRESS), np.zeros(1, EPISODE)
            else:
                admitted = self._catalog.row(number).copy()
                current = (
                    number in scorer.table and scorer.definitions[number].generation == stream.generation
                )
                (progress,), episode = self._progress(numbers), _rows(scorer.table, "latest", numbers)
        state, alert = _STATES[int(progress["phase"])] if current else "warming", None
        state, warmup = "expired" if admitted["expired"] else state, None
        if state == "warming":
            warmup = _warmup(stream, progress if current else np.zeros(1, PROGRESS)[0])
        if episode["open"][0]:
            (alert,) = describe_alerts(Alerts(numbers, episode), lambda _: stream)
        return stream.describe() | {
            "origins": rules.origins(stream.name, stream.overrides),
            "state": state,
            "warmup": warmup,
            "error": scorer.errors.get(number) if current else None,
            "ended": bool(admitted["ended"]),
            "silent": bool(admitted["silent_since"]),
            "silence": ("critical" if admitted["pages"] else "warning") if admitted["silent_since"] else None,
            "samples": int(admitted["samples"]),
            "scored": int(progress["scored"]),
            "last_timestamp": None if admitted["last_time"] == NEVER else int(admitted["last_time"]) / SECOND,
            "last_received": int(admitted["arrived"]) / SECOND if admitted["samples"] else None,
            "score": float(progress["score"]) if current else None,
            "alerts": int(progress["alerts"]),
            "alert": alert,
        }

    def names(self) -> list[str]:
        """Of the streams in memory."""
        with self._applying:
            return list(self._catalog.numbers)

    def all_names(self) -> set[str]:
        return {*self.names(), *self._store.streams.all_names()}

    def archived(self, words: list[str], limit: int) -> tuple[list[str], int]:
        """The first names of the other streams that hold all `words`, and how many those are."""
        if not self._archives.count:
            return [], 0
        streams = self._store.streams
        return [stream.name for stream in streams.archived(words, 0, limit)], streams.count_archived(words)

    def ranks(self) -> dict[str, float]:
        """By name, how badly each stream is doing: open alerts by severity, failed fits, then by score."""
        with self._applying, self._scorer.lock:
            names = list(self._catalog.numbers)
            numbers = np.fromiter(self._catalog.numbers.values(), np.int32, len(names))
            admitted = self._catalog.table.rows("admission", numbers)
            progress, latest = (
                _rows(self._scorer.table, column, numbers) for column in ("progress", "latest")
            )
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = np.nan_to_num(
                np.where(latest["open"], latest["peak"], progress["score"]) / progress["threshold"]
            )
        rank = ratio / (1 + np.abs(ratio)) + (progress["phase"] == FAILED)
        rank += latest["open"] * (2 + latest["severity"])
        rank = np.where(admitted["silent_since"] > 0, 3 + admitted["pages"], rank)
        return dict(zip(names, (rank - 10 * admitted["ended"] * (rank < 2)).tolist(), strict=True))

    def alerts(
        self, name: str | None, wanted: AlertFilter, start: int, limit: int
    ) -> tuple[list[dict[str, Any]], int]:
        """A page of one stream's alerts or of all, newest first, and how many there are."""
        number = None if name is None else self.find(name).number
        found, total = self._store.history(number, start, limit, wanted)
        return self.folder.complete(found, functools.cache(self.definition)), total

    def changes(self, since: Cursor) -> Changes:
        """The alerts and streams that a book of incidents lacks."""
        return self._store.changes(since)

    def current(self, names: list[str], now: int) -> list[str]:
        """Those of the streams that have an open alert of the present, rather than of posted history."""
        with self._applying, self._scorer.lock:
            numbers = np.array(self.numbers(names), np.int32)
            admitted = _rows(self._catalog.table, "admission", numbers)
            progress, latest, away = (
                _rows(self._scorer.table, c, numbers) for c in ("progress", "latest", "away")
            )
        caught_up = (progress["scored"] == admitted["samples"]) | (latest["end_at"] > now - SKEW)
        alerting = admitted["live"] & caught_up & (latest["open"] | away["away"])
        return list(compress(names, alerting | (admitted["silent_since"] > 0)))

    def memos(self, prefix: str) -> dict[str, bytes]:
        return {key: memo for key, memo in self._catalog.memos.items() if key.startswith(prefix)}

    def flush(self) -> None:
        """Let other processes see every alert so far."""
        with suppress(*DISK_ERRORS):
            self._store.flush()

    def failures(self) -> list[tuple[Definition, str]]:
        """The streams whose detector has failed, and why."""
        failures = self._scorer.failures()
        with self._applying:
            current = self._catalog.definitions
            return [
                (current[stream.number], error)
                for stream, error in failures
                if stream.number in current and current[stream.number].generation == stream.generation
            ]

    def reference(self, name: str, since: int, until: int) -> Reference:
        """What a stream would learn from between two Unix nanoseconds. Raises if that will not do."""
        return choose(self._store.log, self.find(name), since, until)

    def needed_from(self) -> Ints:
        """By stream number, the first sample that its detector's state could not be rebuilt without."""
        with self._applying:
            table, definitions = self._catalog.table, self._catalog.definitions.copy()
            needed = np.full(self._catalog.next_number, np.iinfo(np.int64).max)
            numbers = table.where()  # an expired stream stays for long enough to get its snapshot
            needed[numbers] = table.rows("admission", numbers)["start"]
        for number, stream in definitions.items():
            if stream.reference:
                needed[number] = stream.reference.start
        for number, generation, position in self._snapshots.positions():
            if number in definitions and generation == definitions[number].generation:
                needed[number] = max(needed[number], position)
        return needed

    def totals(self) -> Totals:
        catalog, admitted = self._catalog, self._catalog.table
        with self._applying, self._scorer.lock:
            progress = self._scorer.table["progress"]
            active = admitted.where(~admitted["admission"]["expired"])
            phases, rows = self._progress(active)["phase"], admitted.rows("admission", active)
            sending = ~rows["ended"] & (rows["silent_since"] == 0)
            states = Counter(expired=len(catalog.numbers) - catalog.active + self._archives.count)
            for phase, state in _STATES.items():
                states[state] += int(np.count_nonzero(phases == phase))
            return Totals(
                samples=int(admitted["admission"]["samples"].sum()) + catalog.archived_samples,
                scored=int(progress["scored"].sum()) + self._scorer.archived_samples,
                late=self._counts.late,
                memory=catalog.memory,
                max_memory=catalog.rules.max_memory,
                max_streams=catalog.rules.max_streams,
                snapshots_damaged=self._snapshots.damaged,
                files_damaged=len(self._store.log.damaged),
                watched=int(np.count_nonzero(np.isin(phases, (SCORING, DORMANT)) & sending)),
                states=states,
                skipped=self._counts.skipped.copy(),
            )

    def latest(self, quiet: int, since: int) -> Latest:
        """The streams that alert, or did after the Unix nanosecond `since`, and the first `quiet` of all."""
        with self._applying, self._scorer.lock:
            admitted, scored = self._catalog.table, self._scorer.table
            alerts = scored["latest"]
            shown = [
                admitted.where(~admitted["admission"]["expired"])[:quiet],
                admitted.where(admitted["admission"]["silent_since"] > 0),
                scored.where(alerts["open"] | scored["away"]["away"] | (alerts["end_at"] > since)),
            ]
            both = [n for n in np.unique(np.concatenate(shown)).tolist() if n in admitted and n in scored]
            streams, wide = [self._catalog.definitions[number] for number in both], self._scorer.wide
            numbers = np.array(both, np.int32)
            rows = admitted.rows("admission", numbers)
            progress, alerts, critical = (scored.rows(c, numbers) for c in ("progress", "latest", "critical"))
            away = scored.rows("away", numbers)["away"]
        newest = np.where(rows["last_time"] == NEVER, rows["arrived"], rows["last_time"])
        firsts = np.column_stack([progress["value"], progress["band"]])[:, None]
        return Latest(
            streams,
            progress["score"],
            progress["threshold"],
            progress["alerts"],
            rows["silent_since"] > 0,
            rows["silent_since"],
            rows["pages"],
            [wide.get(number, first) for number, first in zip(both, firsts, strict=True)],
            alerts,
            critical,
            newest * away,
        )
