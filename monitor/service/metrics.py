"""Prometheus metrics, read from the shards' views at each scrape."""

import math
import time
from collections import Counter
from collections.abc import Container, Iterator
from itertools import compress

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from monitor.alerts.episode import CRITICAL, SEVERITIES
from monitor.alerts.notes import KINDS
from monitor.detectors.times import SECOND
from monitor.engine.admission import SKIPPED
from monitor.engine.definition import Definition
from monitor.engine.names import labels_of
from monitor.service.metric_names import OWN_METRICS, PER_STREAM
from monitor.service.node import Node
from monitor.shard.view import STATES, Latest

RECENT = 600 * SECOND  # a stream stays past the cap for this long after an alert, so that rules can see it
BANDS = ("monitor_value", "monitor_expected", "monitor_expected_lower", "monitor_expected_upper")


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


def streams_text(node: Node, names: Container[str]) -> str:
    """These metrics of each stream that alerts or lately did, and of the first `metrics_streams` others.

    They are no `Collector`: the library sorts and escapes a stream's labels anew for each of its lines.
    """
    lines: dict[str, list[str]] = {name: [] for name in PER_STREAM if name in names}
    views = node.views() if lines else []
    for view in views:
        latest = view.latest(math.ceil(node.config.metrics_streams / len(views)), time.time_ns() - RECENT)
        for name, labels, values in _samples(latest):
            if name in lines:
                texts = map(floatToGoString, values.tolist())
                lines[name] += [
                    f"{name}{{{these}}} {text}\n" for these, text in zip(labels, texts, strict=True)
                ]
    return "".join(_head(name) + "".join(some) for name, some in lines.items())


def _head(name: str) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP {name} {PER_STREAM[name]}\n# TYPE {name} {kind}\n"


def _samples(latest: Latest) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Each metric's name, and its samples' labels and values."""
    labels, silent = [_labels(stream.name) for stream in latest.streams], latest.silent
    yield "monitor_anomaly_score", labels, latest.score
    yield "monitor_threshold", labels, latest.threshold
    yield "monitor_alert_active", labels, latest.alert["open"] | silent
    yield "monitor_alerts_total", labels, latest.alerts
    levels = np.where(latest.pages, "critical", "warning")
    silences = [
        f'severity="{level}",{these}' for these, level in compress(zip(labels, levels, strict=True), silent)
    ]
    yield "monitor_stream_silent", silences, silent[silent]
    channels = [
        channel + these
        for stream, these in zip(latest.streams, labels, strict=True)
        for channel in _channels(stream)
    ]
    values = np.concatenate([np.empty((0, len(BANDS))), *latest.values])
    for name, column in zip(BANDS, values.T, strict=True):
        known = ~np.isnan(column)  # so that a graph has a gap, and a stream in its warm-up costs no series
        yield name, list(compress(channels, known)), column[known]
    latest.critical["above"][latest.alert["severity"] == CRITICAL] = 0  # it is the latest itself
    for alerts in (latest.alert, latest.critical):
        rows = zip(labels, alerts["severity"].tolist(), alerts["kind"].tolist(), strict=True)
        some = alerts["above"] > 0
        about = [
            f'kind="{KINDS[kind]}",severity="{SEVERITIES[level]}",{these}'
            for these, level, kind in compress(rows, some)
        ]
        yield "monitor_alert_last_timestamp_seconds", about, alerts["end_at"][some] / SECOND


def _channels(stream: Definition) -> list[str]:
    """The label of each channel, with its comma. A single channel has none."""
    if stream.channels <= 1:
        return [""]
    return [f'channel="{_escaped(str(name))}",' for name in stream.channel_names or range(stream.channels)]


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
