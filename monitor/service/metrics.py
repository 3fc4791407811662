"""Prometheus metrics, read from the shards' views at each scrape."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from itertools import compress
from typing import Any

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from monitor.alerts.episode import CRITICAL, SEVERITIES, WARNING
from monitor.alerts.notes import KINDS
from monitor.detectors.times import SECOND
from monitor.engine.admission import SKIPPED
from monitor.incidents import Mute
from monitor.service import metric_labels
from monitor.service.metric_names import OWN_METRICS, PER_STREAM
from monitor.service.node import Node
from monitor.shard.view import STATES, Latest

RECENT = 600 * SECOND  # a stream stays past the cap for this long after an alert, so that rules can see it
BANDS = ("monitor_value", "monitor_expected", "monitor_expected_lower", "monitor_expected_upper")

Samples = tuple[str, list[str], np.ndarray]  # a metric's name, and its samples' labels and values


def family(name: str, value: float | dict[str, int], label: str = "") -> Metric:
    """One of `OWN_METRICS`: a single value, or one for each value of a `label`."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    if not isinstance(value, dict):
        return kind(name, OWN_METRICS[name], float(value))
    metric = kind(name, OWN_METRICS[name], labels=[label])
    for key, each in value.items():
        metric.add_metric([key], each)
    return metric


class Totals(Collector):
    """The service as a whole. `undecoded` counts samples that were skipped before they reached a shard."""

    def __init__(self, node: Node, undecoded: Counter[str]) -> None:
        self._node, self._undecoded = node, undecoded

    def collect(self) -> Iterator[Metric]:
        node, config, totals = self._node, self._node.config, self._node.totals()
        values = {
            "monitor_samples_total": totals.samples,
            "monitor_samples_scored_total": totals.scored,
            "monitor_samples_late_total": totals.late,
            "monitor_log_files_damaged": totals.files_damaged,
            "monitor_requests_unavailable_total": node.turned_away,
            "monitor_snapshots_damaged_total": totals.snapshots_damaged,
            "monitor_notifications_sent_total": node.notifier.counts["sent"],
            "monitor_notifications_failed_total": node.notifier.counts["failed"],
            "monitor_ready": node.trouble() is None,
            "monitor_backlog_values": node.backlog,
            "monitor_backlog_limit_values": config.max_backlog,
            "monitor_disk_free_bytes": node.disk_free,
            "monitor_disk_reserve_bytes": config.disk_reserve,
            "monitor_memory_reserved_bytes": totals.memory,
            "monitor_memory_limit_bytes": totals.max_memory,
            "monitor_streams_limit": totals.max_streams,
            "monitor_config_reload_successful": node.reloaded,
        }
        yield from map(family, values, values.values())
        skipped = dict.fromkeys((*SKIPPED, *self._undecoded), 0) | (totals.skipped + self._undecoded)
        yield family("monitor_samples_skipped_total", skipped, "reason")
        yield family("monitor_streams", {state: totals.states[state] for state in STATES}, "state")


class Notified:
    """Which incident each recent alert belongs to, and which alerts are muted."""

    def __init__(self, incidents: list[dict[str, Any]], mutes: list[Mute]) -> None:
        self._mutes, self._incidents = mutes, defaultdict(list)
        for incident in incidents:
            for name in incident["streams"]:
                self._incidents[name].append(incident)

    def labels(self, name: str, fired_at: int, severity: int, kind: str | None = None) -> str | None:
        """Those of an alert, or None if it is muted."""
        fired = fired_at / SECOND
        if any(mute.start_time <= fired <= mute.end_time and mute.covers(name) for mute in self._mutes):
            return None
        ids = (
            each["id"] for each in self._incidents[name] if each["start_time"] <= fired <= each["last_time"]
        )
        return metric_labels.written(
            {"incident": next(ids, None), "kind": kind, "severity": SEVERITIES[severity]}
        )


def streams_text(node: Node, names: Container[str]) -> str:
    """These metrics of each stream that alerts or lately did, and of the first `metrics_streams` others.

    They are no `Collector`: the library sorts and escapes a stream's labels anew for each of its lines.
    """
    lines: dict[str, list[str]] = {name: [] for name in PER_STREAM if name in names}
    views = node.views() if lines else []
    since = time.time_ns() - RECENT
    incidents = node.tracker.incidents.changed_since(since) if lines else []
    notified = Notified(incidents, node.tracker.mutes)
    paging = [each for each in incidents if each["notify_severity"] == "critical"]
    about = [
        metric_labels.written({"incident": each["id"], "summary": each["summary"]})[:-1] for each in paging
    ]
    samples = [("monitor_incident_info", about, np.ones(len(about)))]
    for view in views:
        latest = view.latest(math.ceil(node.config.metrics_streams / len(views)), since)
        labels = [metric_labels.of_stream(stream.name) for stream in latest.streams]
        samples += [*_values(latest, labels), *_alerts(latest, labels, notified)]
    for name, labels, values in samples:
        if name in lines:
            texts = map(floatToGoString, values.tolist())
            lines[name] += [f"{name}{{{these}}} {text}\n" for these, text in zip(labels, texts, strict=True)]
    return "".join(_head(name) + "".join(some) for name, some in lines.items())


def _head(name: str) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP {name} {PER_STREAM[name]}\n# TYPE {name} {kind}\n"


def _values(latest: Latest, labels: list[str]) -> Iterator[Samples]:
    yield "monitor_anomaly_score", labels, latest.score
    yield "monitor_threshold", labels, latest.threshold
    yield "monitor_alert_active", labels, latest.alert["open"] | latest.silent | (latest.away > 0)
    yield "monitor_alerts_total", labels, latest.alerts
    channels = [
        channel + these
        for stream, these in zip(latest.streams, labels, strict=True)
        for channel in metric_labels.of_channels(stream)
    ]
    values = np.concatenate([np.empty((0, len(BANDS))), *latest.values])
    for name, column in zip(BANDS, values.T, strict=True):
        known = ~np.isnan(column)  # so that a graph has a gap, and a stream in its warm-up costs no series
        yield name, list(compress(channels, known)), column[known]


def _alerts(latest: Latest, labels: list[str], notified: Notified) -> Iterator[Samples]:
    """What the rules fire on. An alert whose values are still away counts as going on."""
    silences, ends = [], {}
    for row in np.flatnonzero(latest.silent).tolist():
        severity = CRITICAL if latest.pages[row] else WARNING
        if about := notified.labels(latest.streams[row].name, int(latest.silent_since[row]), severity):
            silences.append(about + labels[row])
    latest.critical["above"][latest.alert["severity"] == CRITICAL] = 0  # it is the latest itself
    for alerts in (latest.alert, latest.critical):
        for row in np.flatnonzero(alerts["above"]).tolist():
            fired_at, end_at, severity, kind = alerts[["fired_at", "end_at", "severity", "kind"]].item(row)
            if about := notified.labels(latest.streams[row].name, fired_at, severity, KINDS[kind]):
                ends[about + labels[row]] = max(end_at, latest.away[row] * (severity == CRITICAL)) / SECOND
    yield "monitor_stream_silent", silences, np.ones(len(silences))
    yield "monitor_alert_last_timestamp_seconds", list(ends), np.array(list(ends.values()))
