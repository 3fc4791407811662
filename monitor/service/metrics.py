"""Prometheus metrics, read from the engine's tables at each scrape."""

import math
import time
from collections import Counter
from collections.abc import Container, Iterator
from itertools import compress

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from monitor.alerts.notes import KINDS
from monitor.alerts.severity import CRITICAL, SEVERITIES, severity
from monitor.engine.admission import SKIPPED
from monitor.engine.admission_state import SECOND
from monitor.engine.dispatch import DORMANT, FAILED, SCORING, WAITING, WARMING
from monitor.engine.names import labels_of
from monitor.service.node import Node
from monitor.shard.shard import Shard

RECENT = 600 * SECOND  # a stream stays past the cap for this long after an alert, so that rules can see it
STATES = {"warming": [WARMING], "fitting": [WAITING], "scoring": [SCORING, DORMANT], "failed": [FAILED]}
PER_STREAM = {
    "monitor_anomaly_score": "The stream's latest score",
    "monitor_threshold": "The score at which the stream alerts",
    "monitor_alert_active": "1 while the stream has an open alert",
    "monitor_alerts_total": "Alerts that the stream has fired",
    "monitor_alert_last_timestamp_seconds": "The time of the last sample in the stream's latest alert",
    "monitor_stream_silent": "1 for a stream that has stopped sending",
}


class Totals(Collector):
    """The service as a whole. `undecoded` counts samples that were skipped before they reached a shard."""

    def __init__(self, node: Node, undecoded: Counter[str]) -> None:
        self._node, self._undecoded = node, undecoded

    def collect(self) -> Iterator[Metric]:
        node, config, shards = self._node, self._node.config, list(self._node.shards.values())
        counters = {
            "samples": ("Samples acknowledged", sum(s.catalog.gates["samples"].sum() for s in shards)),
            "samples_scored": (
                "Samples processed, warm-up included",
                sum(s.scorer.progress["scored"].sum() for s in shards),
            ),
            "requests_unavailable": ("Requests answered with 503", node.turned_away),
            "snapshots_damaged": (
                "Snapshots found damaged, and rebuilt",
                sum(s.snapshots.damaged for s in shards),
            ),
        }
        for name, (meaning, value) in counters.items():
            yield CounterMetricFamily(f"monitor_{name}", meaning, value)
        rules = [shard.catalog.rules for shard in shards]
        gauges = {
            "ready": ("1 while samples are being taken", node.trouble() is None),
            "backlog_values": ("Values taken in but not yet scored", sum(s.backlog for s in shards)),
            "backlog_limit_values": ("The backlog at which requests get 503", config.max_backlog),
            "disk_free_bytes": ("Free space at the data folder", node.disk_free),
            "disk_reserve_bytes": ("The free space at which requests get 503", config.disk_reserve),
            "memory_reserved_bytes": ("Memory set aside for streams", sum(s.catalog.memory for s in shards)),
            "memory_limit_bytes": ("The most that streams may take", sum(r.max_memory for r in rules)),
            "streams_limit": (
                "The most streams, not counting expired ones",
                sum(r.max_streams for r in rules),
            ),
            "config_reload_successful": ("0 if the last reload was refused", node.reloaded),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"monitor_{name}", meaning, float(value))
        skipped = CounterMetricFamily(
            "monitor_samples_skipped", "Samples that were not stored", labels=["reason"]
        )
        for reason in (*SKIPPED, "text"):
            skipped.add_metric([reason], self._undecoded[reason] + sum(s.skipped[reason] for s in shards))
        yield skipped
        streams = GaugeMetricFamily("monitor_streams", "Streams by state", labels=["state"])
        counts = sum(map(_count_states, shards), Counter[str]())
        for state in (*STATES, "expired"):
            streams.add_metric([state], counts[state])
        yield streams


def _count_states(shard: Shard) -> Counter[str]:
    size = len(shard.scorer.definitions)
    phases = shard.scorer.progress["phase"][:size][~shard.catalog.gates["expired"][:size]]
    counts = Counter({state: int(np.isin(phases, some).sum()) for state, some in STATES.items()})
    counts["expired"] = len(shard.catalog.numbers) - shard.catalog.active
    return counts


def streams_text(node: Node, names: Container[str]) -> str:
    """These metrics of each stream that alerts or lately did, and of the first `metrics_streams` others.

    They are no `Collector`: the library sorts and escapes a stream's labels anew for each of its lines.
    """
    lines: dict[str, list[str]] = {name: [] for name in PER_STREAM if name in names}
    shards = list(node.shards.values()) if lines else []
    for shard in shards:
        shown = _shown(shard, math.ceil(node.config.metrics_streams / len(shards)))
        for name, labels, values in _samples(shard, shown):
            if name in lines:
                texts = map(floatToGoString, values.tolist())
                lines[name] += [
                    f"{name}{{{these}}} {text}\n" for these, text in zip(labels, texts, strict=True)
                ]
    return "".join(_head(name) + "".join(some) for name, some in lines.items())


def _head(name: str) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP {name} {PER_STREAM[name]}\n# TYPE {name} {kind}\n"


def _shown(shard: Shard, cap: int) -> list[int]:
    size = len(shard.scorer.definitions)
    latest, gates = shard.scorer.latest[:size], shard.catalog.gates[:size]
    kept = ~gates["expired"]
    shown = kept & ((np.cumsum(kept) <= cap) | latest["open"] | (gates["silent_since"] > 0))
    shown |= latest["end_at"] > time.time_ns() - RECENT
    return [
        number for number in np.flatnonzero(shown).tolist() if not shard.catalog.definitions[number].deleted
    ]


def _samples(shard: Shard, numbers: list[int]) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Each metric's name, and its samples' labels and values."""
    scorer, silent = shard.scorer, shard.catalog.gates["silent_since"][numbers] > 0
    progress, latest, critical = scorer.progress[numbers], scorer.latest[numbers], scorer.critical[numbers]
    labels = [_labels(scorer.definitions[number].name) for number in numbers]
    yield "monitor_anomaly_score", labels, progress["score"]
    yield "monitor_threshold", labels, progress["threshold"]
    yield "monitor_alert_active", labels, latest["open"] | silent
    yield "monitor_alerts_total", labels, progress["alerts"]
    yield "monitor_stream_silent", list(compress(labels, silent)), silent[silent]
    critical["above"][severity(latest) == CRITICAL] = 0  # it is the latest itself
    for alerts in (latest, critical):
        rows = zip(labels, severity(alerts).tolist(), alerts["kind"].tolist(), strict=True)
        some = alerts["above"] > 0
        about = [
            f'kind="{KINDS[kind]}",severity="{SEVERITIES[level]}",{these}'
            for these, level, kind in compress(rows, some)
        ]
        yield "monitor_alert_last_timestamp_seconds", about, alerts["end_at"][some] / SECOND


def _labels(name: str) -> str:
    """The source's own `job` and `instance` get other names, so that the scrape's do not displace them."""
    source = labels_of(name)
    labels = {
        "source_instance": source.get("instance") or source.get("host"),
        "source_job": source.get("job"),
        "stream": name,
    }
    return ",".join([f'{key}="{_escaped(value)}"' for key, value in labels.items() if value])


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
