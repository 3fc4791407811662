"""Streams and alerts as the API shows them, from a shard's live tables."""

from typing import Any

import numpy as np

from monitor.alerts.severity import severity
from monitor.engine.admission_state import NEVER, SECOND
from monitor.engine.definition import Definition
from monitor.engine.dispatch import FAILED, PROGRESS, WAITING, WARMING
from monitor.engine.events import Alerts
from monitor.jit.arrays import Floats
from monitor.shard.shard import Shard
from monitor.storage.folder import describe_alerts

_STATES = {WARMING: "warming", WAITING: "fitting", FAILED: "failed"}


def describe(shard: Shard, stream: Definition) -> dict[str, Any]:
    number, scorer = stream.number, shard.scorer
    known = number < len(scorer.definitions)  # the scorer hears of a new stream a moment after the catalog
    current = known and scorer.definitions[number].generation == stream.generation
    progress = (scorer.progress[number] if known else np.zeros(1, PROGRESS)[0]).copy()
    gate = shard.catalog.gates[number].copy()
    state = _STATES.get(int(progress["phase"]), "scoring") if current else "warming"
    alert = None
    if known and (episode := scorer.latest[number : number + 1].copy())["open"][0]:
        (alert,) = describe_alerts(Alerts(np.array([number], np.int32), episode), lambda _: stream)
    return stream.describe() | {
        "origins": shard.catalog.rules.origins(stream.name, stream.overrides),
        "state": "expired" if gate["expired"] else state,
        "error": scorer.errors.get(number) if current else None,
        "ended": bool(gate["ended"]),
        "silent": bool(gate["silent_since"]),
        "samples": int(gate["samples"]),
        "scored": int(progress["scored"]),
        "last_timestamp": None if gate["last_time"] == NEVER else int(gate["last_time"]) / SECOND,
        "last_received": int(gate["arrived"]) / SECOND if gate["samples"] else None,
        "score": float(progress["score"]) if current else None,
        "alerts": int(progress["alerts"]),
        "alert": alert,
    }


def badness(shard: Shard) -> Floats:
    """For each stream by number, a rank: open alerts by severity, then failed fits, then by score."""
    size, scorer = len(shard.catalog.definitions), shard.scorer
    known = min(size, len(scorer.definitions))
    progress, latest = scorer.progress[:known], scorer.latest[:known]
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = np.nan_to_num(
            np.where(latest["open"], latest["peak"], progress["score"]) / progress["threshold"]
        )
    rank = np.zeros(size)
    rank[:known] = (
        ratio / (1 + np.abs(ratio)) + (progress["phase"] == FAILED) + latest["open"] * (2 + severity(latest))
    )
    gates = shard.catalog.gates[:size]
    return np.where(gates["silent_since"] > 0, 4, rank) - 10 * gates["ended"] * (rank < 2)


def list_streams(
    shards: list[Shard], search: str, worst_first: bool, start: int, limit: int
) -> dict[str, Any]:
    """A page of the streams whose names hold every word of `search`, in any letter case."""
    words = search.casefold().split()
    found = []
    for position, shard in enumerate(shards):
        numbers = shard.catalog.numbers.copy()
        ranks = badness(shard).tolist() if worst_first else None
        names = numbers if not words else [n for n in numbers if all(map(n.casefold().__contains__, words))]
        found += [(-ranks[numbers[name]] if ranks else 0.0, name, position, numbers[name]) for name in names]
    page = sorted(found)[start : start + limit]
    streams = [
        describe(shards[k], shards[k].catalog.definitions[number]) | ({"rank": -rank} if worst_first else {})
        for rank, _, k, number in page
    ]
    return {"streams": streams, "total": len(found)}


def list_alerts(
    shards: list[Shard], stream: str | None, active: bool, start: int, limit: int
) -> dict[str, Any]:
    """A page of alerts, newest first. With a `stream`, `shards` is its shard."""
    skip = start if len(shards) == 1 else 0
    described, total = [], 0
    for shard in shards:
        number = None if stream is None else shard.catalog.find(stream).number
        if active:
            found, count = _open_alerts(shard, number, slice(skip, start + limit))
        else:
            found, count = shard.store.history(number, skip, start + limit - skip)
        described += shard.reader.complete(found, shard.catalog.definitions.__getitem__)
        total += count
    if len(shards) > 1:
        described = sorted(described, key=lambda alert: -alert["fired_time"])[start : start + limit]
    return {"alerts": described, "total": total}


def _open_alerts(shard: Shard, number: int | None, page: slice) -> tuple[Alerts, int]:
    both = shard.scorer.open_alerts(), shard.catalog.open_silences()
    streams = np.concatenate([some.streams for some in both])
    episodes = np.concatenate([some.episodes for some in both])
    wanted = np.arange(len(streams)) if number is None else np.flatnonzero(streams == number)
    chosen = wanted[np.argsort(-episodes["fired_at"][wanted], kind="stable")][page]
    return Alerts(streams[chosen], episodes[chosen]), len(wanted)
