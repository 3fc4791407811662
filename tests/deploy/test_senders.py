"""Real senders report no lost sample, and the service holds what they sent."""

import itertools
import re
import signal
import subprocess
import threading
import time
from collections import defaultdict
from math import isnan

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from monitor.cli import main
from monitor.engine.names import series_name
from tests import programs
from tests.remote_writing import HEADERS, body
from tests.serving import Served, wait_until

MS = 10**6


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("senders"), "--detector", "spc") as served:
        yield served


def streams(service, search):
    return {stream["id"]: stream for stream in service.get("/v1/streams", search=search)["streams"]}


def held(service, folder, search):
    """By stream, the (nanoseconds, value)s that `export` gives, with a counter's readings as its values."""
    names = streams(service, search)
    for name in names:
        service.settled(name)
    path = folder / "export.parquet"
    result = CliRunner().invoke(main, ["export", "--data-dir", str(service.data_dir), "--out", str(path)])
    assert result.exit_code == 0, result.output
    table, found = pq.read_table(path), defaultdict(list)
    for row, at in zip(table.to_pylist(), table["timestamp"].cast(pa.int64()).to_pylist(), strict=True):
        if row["stream"] in names:
            reading = row.get("reading")
            found[row["stream"]].append((at, row["value"] if reading is None or isnan(reading) else reading))
    return {name: sorted(rows) for name, rows in found.items()}


def total(url, metric, **labels):
    """The sum of one of a sender's own metrics, which must be there."""
    families = text_string_to_metric_families(requests.get(f"{url}/metrics", timeout=30).text)
    samples = (one for family in families for one in family.samples if one.name == metric)
    values = [one.value for one in samples if labels.items() <= one.labels.items()]
    assert values, metric
    return sum(values)


EXPOSITION = """\
# TYPE shop_orders_total counter
shop_orders_total {rising}
# TYPE shop_sessions_count gauge
shop_sessions_count {wandering}
# TYPE shop_wait histogram
shop_wait_bucket{{le="+Inf"}} {rising}
shop_wait_count {rising}
shop_wait_sum {rising}.5
shop_pod{{name="{pod}"}} 1
"""

PROMETHEUS = """
global: {{scrape_interval: 100ms}}
scrape_configs:
  - {{job_name: shop, static_configs: [{{targets: ["{exporter}"]}}]}}
remote_write:
  - url: {service}/api/v1/write
    name: ours
    protobuf_message: {message}
    queue_config: {{batch_send_deadline: 100ms}}
    metadata_config: {{send: {apart}, send_interval: 1s}}
    write_relabel_configs: [{{source_labels: [__name__], regex: "shop_.*", action: keep}}]
"""


@pytest.mark.parametrize("message", ["prometheus.WriteRequest", "io.prometheus.write.v2.Request"])
def test_prometheus_3_writes_series_that_end(service, tmp_path, program, message):
    program("prometheus3")
    scrapes, closed = itertools.count(), threading.Event()

    def expose(_):
        k = next(scrapes)
        return "" if closed.is_set() else EXPOSITION.format(rising=3 * k, wandering=40 + k % 3, pod=k // 10)

    with programs.answering(expose) as exporter:
        instance, config = exporter.removeprefix("http://"), tmp_path / "prometheus.yml"
        apart = "false" if "v2" in message else "true"  # version 2.0 has metadata in each series
        config.write_text(
            PROMETHEUS.format(exporter=instance, service=service.url, message=message, apart=apart)
        )
        metadata = "--enable-feature=metadata-wal-records"
        with programs.prometheus(tmp_path, config, metadata, name="prometheus3") as url:
            wait_until(lambda: len(streams(service, instance)) >= 9, what="the fourth pod")
            closed.set()
            wait_until(
                lambda: all(one["ended"] for one in streams(service, instance).values()), what="the end"
            )
            wait_until(
                lambda: not total(url, "prometheus_remote_storage_samples_pending"), what="the replies"
            )
            assert total(url, "prometheus_remote_storage_samples_failed_total") == 0
            query = {"query": '{__name__=~"shop_.*"}[1h]'}
            stored = requests.get(f"{url}/api/v1/query", query, timeout=30).json()["data"]["result"]

    assert not re.findall(
        r"level=(?:ERROR|WARN).*component=remote.*", (tmp_path / "prometheus3.log").read_text()
    )
    assert held(service, tmp_path, instance) == {
        series_name(one["metric"].pop("__name__"), one["metric"].items()): [
            (round(1000 * seconds) * MS, float(value)) for seconds, value in one["values"]
        ]
        for one in stored
    }
    counters = {one["labels"]["__name__"] for one in streams(service, instance).values() if one["counter"]}
    assert counters == {"shop_orders_total", "shop_wait_bucket", "shop_wait_count", "shop_wait_sum"}


def test_vmagent_sends_a_backlog_out_of_order(service, tmp_path, program):
    program("vmagent")
    now = time.time_ns() // MS
    sent = {f"tank_{tank}": [(now - 1000 * k, 10.0 * k + tank) for k in range(601)] for tank in range(5)}
    small = "-remoteWrite.queues=4", "-remoteWrite.maxRowsPerBlock=100", "-remoteWrite.flushInterval=100ms"
    late = service.metric("monitor_samples_late_total")

    with programs.vmagent(tmp_path, f"{service.url}/api/v1/write", *small) as url:

        def push(which):
            data = body([(name, sorted(samples[which])) for name, samples in sent.items()])
            requests.post(f"{url}/api/v1/write", data, headers=HEADERS, timeout=30).raise_for_status()

        push(slice(3))
        wait_until(lambda: len(streams(service, "tank_")) == 5, what="the live samples")
        service.process.send_signal(signal.SIGSTOP)
        try:
            push(slice(3, None))
            wait_until(lambda: total(url, "vmagent_remotewrite_pending_data_bytes"), what="a backlog")
        finally:
            service.process.send_signal(signal.SIGCONT)
        wait_until(
            lambda: sum(map(len, held(service, tmp_path, "tank_").values())) >= 3005, 60, "the backlog"
        )
        assert service.metric("monitor_samples_late_total") == late + 5 * 598
        assert total(url, "vmagent_remotewrite_packets_dropped_total") == 0
        assert total(url, "vmagent_remotewrite_errors_total") == 0

    expected = {name: sorted((at * MS, value) for at, value in samples) for name, samples in sent.items()}
    assert held(service, tmp_path, "tank_") == expected


TELEGRAF = """
[agent]
  omit_hostname = true
  precision = "1ns"
  metric_batch_size = 50
  skip_processors_after_aggregators = true
[[inputs.file]]
  files = ["{lines}"]
  data_format = "influx"
[[outputs.influxdb]]
  urls = ["{service}"]
  database = "first"
  timeout = "60s"
  namepass = ["disk*"]
[[outputs.influxdb_v2]]
  urls = ["{service}"]
  organization = "plant"
  bucket = "none"
  bucket_tag = "bucket"
  exclude_bucket_tag = true
  timeout = "60s"
  namepass = ["boiler"]
"""


def test_telegraf_writes_both_versions_and_its_sources_stay_apart(service, tmp_path, program):
    times = [time.time_ns() - 10**9 * k for k in range(100, 0, -1)]
    series = ["disk_io,site=mill time", "disk,site=mill io_time"]
    series += [f"boiler,site=mill,bucket={bucket} heat" for bucket in "ab"]
    sent = [[(at, 1000.0 * which + k) for k, at in enumerate(times)] for which in range(4)]
    lines, config = tmp_path / "lines.txt", tmp_path / "telegraf.conf"
    lines.write_text(
        "".join(f"{one}={v} {at}\n" for one, rows in zip(series, sent, strict=True) for at, v in rows)
    )
    config.write_text(TELEGRAF.format(lines=lines, service=service.url))

    command = [program("telegraf"), "--config", config, "--once"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, re.findall(r"[EW]! \[(?:outputs|agent|telegraf).*", done.stderr)) == (0, [])
    names = [
        'disk_io_time{site="mill"}',
        'disk_io_time{_bucket="first",_measurement="disk",site="mill"}',
        'boiler_heat{site="mill"}',
        'boiler_heat{_bucket="b",_measurement="boiler",_org="plant",site="mill"}',
    ]
    assert held(service, tmp_path, "mill") == dict(zip(names, sent, strict=True))
