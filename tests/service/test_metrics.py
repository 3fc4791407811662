import re
import subprocess
import time

import numpy as np
import pytest

from monitor.service.metric_names import PER_STREAM, SERVICE
from tests.programs import DEPLOY
from tests.serving import Served, wait_until

LAST = "monitor_alert_last_timestamp_seconds"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    options = "--detector", "spc", "--train", 100
    with Served(tmp_path_factory.mktemp("metrics"), *options, config="metrics_streams = 1") as running:
        running.put("first")
        yield running


def play(service, name, *faults, end=None):
    """Quiet samples a millisecond apart, with each of the faults between them. Returns their timestamps."""
    quiet = np.tile([-1.0, 1.0], 5000)
    values = np.concatenate([quiet, *(part for fault in faults for part in (fault, quiet[:100]))])
    times = (end or time.time()) - np.arange(len(values))[::-1] / 1000
    assert service.post(name, values, timestamps=times.tolist()).ok
    service.settled(name)
    return times


def test_the_cap_hides_quiet_streams_but_none_that_has_just_alerted(service, name):
    play(service, "quiet")
    times = play(service, name, [4])
    assert service.metric("monitor_threshold", stream="first") == 1
    assert service.metric("monitor_threshold", stream="quiet") is None
    assert service.metric("monitor_alert_active", stream=name) == 0
    assert service.metric(LAST, stream=name, severity="info") == pytest.approx(times[10_000], abs=1e-4)
    service.request("DELETE", service.path(name))
    assert service.metric(LAST, stream=name) is None


def test_a_mild_alert_does_not_hide_the_critical_one_before_it(service, name):
    play(service, name, [100] * 150, [15])
    assert [alert["severity"] for alert in service.alerts(name)] == ["critical", "warning"]
    assert service.metric(LAST, stream=name, severity="critical") < service.metric(
        LAST, stream=name, severity="warning"
    )


def test_each_channel_has_its_value_and_the_band_that_the_log_has(service, name):
    rows = np.tile([[-1.0, 10.0], [1.0, 30.0]], (100, 1))
    rows[-1, 0] = 50  # it alerts, and so is shown past the cap
    service.post(name, rows, channels=["flow", 'he"at'])
    service.settled(name)
    logged = service.get(service.path(name, "/scores"), start=-1)
    columns = {
        "value": "values",
        "expected": "expected",
        "expected_lower": "lower",
        "expected_upper": "upper",
    }
    for metric, column in columns.items():
        shown = [service.metric(f"monitor_{metric}", stream=name, channel=each) for each in ("flow", 'he"at')]
        assert shown == pytest.approx(logged[column][0], rel=1e-3, abs=0.01)


def test_one_silent_series_of_a_live_source_warns_and_a_silent_source_is_critical(service):
    alive, dead, alone = 'a{host="live"}', 'b{host="live"}', 'a{host="gone"}'
    for each in (alive, dead, alone):
        service.put(each, silence_after="2s")
        service.post(each, [-1, 1] * 60)
        service.settled(each)

    def silent(name, severity):
        service.post(alive, [0])
        return service.metric("monitor_stream_silent", stream=name, severity=severity)

    wait_until(lambda: silent(alone, "critical") and silent(dead, "warning"), 30)
    assert [service.stream(each)["silence"] for each in (dead, alone)] == ["warning", "critical"]


def test_a_page_names_its_incident_and_a_mute_takes_it_away_until_it_is_removed(service, name):
    times = play(service, name, [100] * 150)
    (incident,) = wait_until(
        lambda: service.get("/v1/incidents", search=name, severity="critical")["incidents"]
    )
    assert service.metric(LAST, stream=name, incident=incident["id"])
    assert service.metric("monitor_incident_info", incident=incident["id"]) == 1
    body = {"stream": name, "start_time": times[0], "end_time": times[-1]}
    mute = service.request("POST", "/v1/mutes", json=body).json()
    assert service.metric(LAST, stream=name) is None
    assert service.metric("monitor_alerts_total", stream=name) == 1
    assert service.stream(name)["muted"] == [[times[0], times[-1]]]
    service.request("DELETE", f"/v1/mutes/{mute['id']}")
    assert service.metric(LAST, stream=name)


def test_a_page_outlasts_its_alert_while_the_values_are_away_until_they_are_accepted(service, name):
    values = np.tile([-1.0, 1.0], 10_000)
    values[10_000:] += 100
    times = time.time() - np.arange(len(values))[::-1]
    service.post(name, values, timestamps=times.tolist())
    (alert,) = service.alerts(name)
    assert alert["end_time"] < times[-1] - 600
    assert service.metric(LAST, stream=name, severity="critical") == pytest.approx(times[-1], abs=1e-3)
    service.request("POST", service.path(name, "/accept"))
    wait_until(lambda: service.metric(LAST, stream=name) is None, 30)


def test_an_alert_in_posted_history_has_the_time_of_its_samples(service):
    play(service, "first", [4], end=1e9)
    assert 1e9 - 1 < service.metric(LAST, stream="first") < 1e9


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ('up{instance="a:1",job="b"}', {"source_instance": "a:1", "source_job": "b"}),
        ('cpu_idle{host="a",service="db"}', {"source_instance": "a", "host": "a", "service": "db"}),
        (
            'odd{a-b="1",a_b="2",le="3",severity="low"}',
            {"a_b": "1", "source_a_b": "2", "source_severity": "low"},
        ),
        ('a"b\n\\ é', {}),
    ],
)
def test_prometheus_can_read_any_name_and_route_on_its_source(service, program, name, source):
    play(service, name, [100] * 150)
    assert service.metric(LAST, stream=name, severity="critical", **source)
    text = service.request("GET", "/metrics").content
    checked = subprocess.run([program("promtool"), "check", "metrics"], input=text, capture_output=True)
    assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize("file", ["rules.yml", "grafana/sigmawatch.json", "../docs/alerting.md"])
def test_shipped_files_name_only_metrics_that_exist_and_the_docs_all_of_them(service, file):
    served = set(re.findall(r"# TYPE (monitor_\w+)", service.request("GET", "/metrics").text))
    named = set(re.findall(r"\bmonitor_\w+", (DEPLOY / file).read_text()))
    assert served == (PER_STREAM | SERVICE).keys()
    assert named == served if "docs" in file else named <= served
