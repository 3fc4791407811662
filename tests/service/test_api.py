import gzip
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import requests
from numpy.testing import assert_array_equal

import monitor
from monitor.detectors import DETECTORS
from tests.serving import wait_until


def noise(size, channels=None, spike=None, seed=0):
    values = np.random.default_rng(seed).uniform(-1, 1, size if channels is None else (size, channels))
    if spike is not None:
        values[spike] = 15
    return values


def spans(alerts):
    """A stream may fall silent while a slow machine fits it."""
    return [(a["start"], a["fired"], a["end"], a["kind"]) for a in alerts if a["kind"] != "silent"]


@pytest.mark.parametrize("channels", [None, 3])
@pytest.mark.parametrize("detector", DETECTORS)
def test_scores_bands_and_alerts_equal_the_librarys(service, name, detector, channels):
    values = noise(1500, channels, spike=900)
    values[[20, 700]] = np.nan
    expected = monitor.score(values, train=400, detector=detector)
    assert service.put(name, detector=detector, train=400).ok
    for chunk in np.split(values, [1, 399, 402, 901]):
        assert service.post(name, chunk).json()["accepted"] == len(chunk)
    logged, scores = service.logged(name)
    assert_array_equal(logged, values)
    assert_array_equal(scores, expected.score)
    page = service.get(service.path(name, "/scores"))
    for column in ("expected", "lower", "upper"):
        np.testing.assert_allclose(np.array(page[column], float), getattr(expected, column), atol=0.01)
    assert expected.alerts
    assert spans(service.alerts(name)) == [(a.start, a.fired, a.end, a.kind) for a in expected.alerts]


def test_a_request_can_wait_for_its_scores(service, name):
    values = noise(300)
    expected = monitor.score(values, train=100, detector="spc").score
    first = service.post(name, values[:150], scores=True).json()["scores"]
    assert first[:100] == [None] * 100
    assert first[100:] == expected[100:150].tolist()
    again = service.post(name, values[120:], scores=True, offset=120).json()
    assert (again["skipped"], again["scores"]) == (30, expected[120:].tolist())


def test_scores_come_in_the_order_sent_with_null_for_late_samples(service, name):
    values = noise(103)
    service.post(name, values[:101], timestamps=list(range(101)))
    scores = service.post(name, [values[102], 9, values[101]], scores=True, timestamps=[102, 50, 101]).json()
    expected = monitor.score(values, train=100, detector="spc").score
    assert scores["scores"] == [expected[102], None, expected[101]]


def test_an_offset_makes_a_retry_safe_and_a_hole_a_conflict(service, name):
    assert service.post(name, [1, 2, 3], offset=0).json() == {
        "accepted": 3,
        "late": 0,
        "skipped": 0,
        "samples": 3,
    }
    assert service.post(name, [2, 3, 4], offset=1).json() == {
        "accepted": 1,
        "late": 0,
        "skipped": 2,
        "samples": 4,
    }
    hole = service.post(name, [9], offset=5)
    assert hole.status_code == 409
    assert "has 4 samples" in hole.json()["error"]
    assert service.logged(name)[0].tolist() == [1, 2, 3, 4]


def test_repeats_are_skipped_and_late_samples_kept_once_and_plotted(service, name):
    def counters():
        repeats = service.metric("monitor_samples_skipped_total", reason="repeat")
        return np.array([repeats, service.metric("monitor_samples_late_total")])

    before = counters()
    assert service.post(name, [3, 1, 2, 4], timestamps=[30, 10, 20, "1970-01-01T01:00:40+01:00"]).ok
    for new in (2, 0):
        answer = service.post(name, [7, 8, 3], timestamps=[25, 5, 30]).json()
        assert answer == {"accepted": new, "late": new, "skipped": 3 - new, "samples": 4}
    assert service.logged(name)[0].tolist() == [1, 2, 3, 4]
    assert (counters() - before).tolist() == [4, 2]
    plot = wait_until(
        lambda: (found := service.get(service.path(name, "/plot")))["late_timestamps"] and found
    )
    assert (plot["timestamps"], plot["late_timestamps"], plot["period"]) == (
        [10, 20, 30, 40],
        [5, 25],
        [5, 40],
    )
    assert plot["channels"][0]["late"] == [8, 7]
    exported = pa.ipc.open_stream(service.request("POST", "/v1/export", params={"stream": name}).content)
    assert exported.read_all()["value"].to_pylist() == [[8], [1], [2], [7], [3], [4]]


def test_a_counters_late_totals_are_plotted_as_rates_and_its_readings_are_kept(service, name):
    service.put(name, counter=True)
    service.post(name, [100, 130, 160], timestamps=[100, 110, 120])
    service.post(name, [0, 20, 60], timestamps=[10, 20, 30])
    service.settled(name)
    assert service.get(service.path(name, "/scores"))["readings"] == [100, 130, 160]
    assert wait_until(lambda: service.get(service.path(name, "/plot"))["channels"][0]["late"]) == [2, 4]


def test_a_plot_is_thinned_in_order_of_time_and_one_wrong_timestamp_does_not_squeeze_it(service, name):
    times = 1e9 + np.arange(9000)
    times[4000] = 1e5
    service.post(name, noise(9000, 2, spike=(1001, 1)), timestamps=times.tolist(), offset=0)
    service.settled(name)
    plot = service.get(service.path(name, "/plot"), channels="1")
    assert len(plot["indices"]) <= 4000
    assert plot["channels"][0]["values"][plot["indices"].index(1001)] == 15
    assert (plot["timestamps"], plot["period"]) == (sorted(plot["timestamps"]), [1e9, 1e9 + 8999])
    assert "2 channels" in service.request("GET", service.path(name, "/plot?channels=2")).json()["error"]


def test_alerts_say_what_was_expected_and_are_filtered(service, name):
    values = noise(3000, spike=[1000])
    values[2000:2030] = 100
    for stream in (f"{name} a", f"{name} b"):
        service.post(stream, values, timestamps=(60 * np.arange(3000) + 1e9).tolist())
    service.settled(f"{name} a")
    spike, step = service.alerts(f"{name} b")
    assert (spike["observed"], spike["paged"], step["severity"]) == (15, None, "critical")
    assert spike["lower"] < spike["expected"] < spike["upper"] < 15
    assert spike["summary"].startswith("15, where ")
    assert step["paged_time"] == 1e9 + 60 * step["paged"] <= step["fired_time"] + 300

    def fired(**query):
        found = service.get("/v1/alerts", **{"search": name} | query)
        assert found["total"] == len(found["alerts"])
        return [alert["fired"] for alert in found["alerts"]]

    assert fired(severity="critical") == fired(since=step["fired_time"] + 60) == [2000, 2000]
    assert fired(until=step["fired_time"] - 1) == [1000, 1000]
    assert fired(search=f"{name.upper()} none-such") == fired(since=1e9, until=1e9 + 60) == []
    assert fired(stream=f"{name} a", severity="warning") == [1000]


def test_a_warm_up_in_time_says_how_far_it_is(service, name):
    service.put(name, train="10h")
    service.post(name, noise(241), timestamps=(60 * np.arange(241) + 1e9).tolist())
    assert service.settled(name)["warmup"] == {"samples": 241, "seconds": 14_400, "progress": 0.4}


def test_a_request_cannot_have_a_module_imported(service, name):
    assert "not available" in service.put(name, detector="examples.robust_z:RobustZ").json()["error"]


def test_times_that_the_service_assigns_never_count_as_repeats(service, name):
    service.post(name, [1, 1])
    assert service.post(name, [1], timestamps=[5]).json()["accepted"] == 1
    assert service.post(name, [1]).json() == {"accepted": 1, "late": 0, "skipped": 0, "samples": 4}


@pytest.mark.parametrize(
    ("ahead", "cause"),
    [(3 * 365 * 86400, "a day ahead"), (999 * time.time(), "milliseconds")],
    ids=["years", "milliseconds"],
)
def test_a_timestamp_in_the_future_does_not_make_later_ones_late(service, name, ahead, cause):
    now = time.time()
    service.post(name, [1], timestamps=[now - 2])
    service.post(name, [2], timestamps=[now - 1])
    refused = service.post(name, [9, 9], timestamps=[now - 0.5, now + ahead])
    assert refused.status_code == 400
    assert cause in refused.json()["error"]
    assert service.post(name, [3], timestamps=[now]).json() == {
        "accepted": 1,
        "late": 0,
        "skipped": 0,
        "samples": 3,
    }


def test_alerts_in_history_carry_the_samples_timestamps(service, name):
    times = time.time() // 1 - 7 * 86400 + 600 * np.arange(1000)
    service.post(name, noise(1000, spike=500), timestamps=times.tolist())
    (alert,) = service.alerts(name)
    assert alert["start_time"] == alert["fired_time"] == alert["end_time"] == times[500]


def test_a_debounced_alert_starts_at_its_first_flagged_sample(service, name):
    service.put(name, debounce=3)
    values = noise(1000, spike=[300, 600, 601, 602]) + 0.0
    values[[601, 602]] = 30
    service.post(name, values[:601], timestamps=list(range(601)))
    service.post(name, values[601:], timestamps=list(range(601, 1000)))
    (alert,) = service.alerts(name)
    assert (alert["start"], alert["fired"], alert["start_time"], alert["fired_time"]) == (600, 602, 600, 602)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b'{"values": [1, 2', "not JSON"),
        (b'{"values": [1, NaN]}', "send null"),
        (b'{"values": [1, "two"]}', "values[1]"),
        (b'{"values": [1e999]}', "values[0]"),
        (b'{"value": [1]}', "value"),
        (b"[1, 2]", "object"),
        (b'{"values": [1, [2]]}', "values[0]"),
        (b'{"values": [[1, 2], [3]]}', "values[1]"),
        (b'{"values": [[]]}', "1 to 512"),
        (b'{"values": [[' + b"0," * 512 + b"0]]}", "1 to 512"),
        (b'{"values": ' + b"[" * 100_000, "values[0][0]"),
        (b'{"values": [1], "timestamps": [1, 2]}', "2 timestamps"),
        (b'{"values": [1], "timestamps": ["2024-01-01T00:00:00"]}', "timezone"),
        (b'{"values": [1], "timestamps": [8e9]}', "ahead"),
        (b'{"values": [1], "offset": -1}', "offset"),
        (b'{"values": [1], "offset": 1}', "hole"),
        (b'{"values": [[1, 2]], "channels": ["a", "a"]}', "different names"),
        (b'{"values": [1], "channels": ["\xff"]}', "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_names_its_cause_and_changes_nothing(service, name, body, cause):
    refused = service.request("POST", service.path(name, "/samples"), data=body)
    assert refused.status_code in (400, 409)
    assert cause in refused.json()["error"]
    assert service.request("GET", service.path(name)).status_code == 404


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"detector": "magic"}, "spc"),
        ({"train": 5}, "at least"),
        ({"train": 10**9}, "train"),
        ({"threshold": 0}, "`threshold` must be a number above 0"),
        ({"direction": "sideways"}, "`direction` cannot be 'sideways'"),
        ({"treshold": 2}, "there is no key `treshold`"),
    ],
)
def test_bad_settings_name_their_cause_and_change_nothing(service, name, settings, cause):
    assert cause in service.put(name, **settings).json()["error"]
    assert service.request("GET", service.path(name)).status_code == 404
    before = service.put(name, debounce=2).json()
    assert service.put(name, debounce=3, **settings).status_code == 400
    assert service.stream(name)["debounce"] == before["debounce"]


def test_a_row_of_the_wrong_width_or_names_is_refused(service, name):
    service.post(name, [[1, 2, 3]], channels=["a", "b", "c"])
    assert "has 3 channels, but these rows have 2" in service.post(name, [[1, 2]]).json()["error"]
    assert "['a', 'b', 'c']" in service.post(name, [[1, 2, 3]], channels=["c", "b", "x"]).json()["error"]
    assert service.post(name, []).json()["accepted"] == 0
    assert service.stream(name)["samples"] == 1


def test_a_row_may_name_some_of_its_channels(service, name):
    for rows in ([{"flow": 1, "heat": 2}], [{"heat": 3}]):
        assert service.request("POST", service.path(name, "/samples"), json={"values": rows}).ok
    assert_array_equal(service.logged(name)[0], [[1, 2], [np.nan, 3]])


def test_an_alert_blames_channels_by_name(service, name):
    service.post(name, noise(400, 3, spike=(300, 1)), channels=["flow", "heat", "load"])
    (alert,) = service.alerts(name)
    assert alert["blame"][0] == {"channel": 1, "name": "heat"}


@pytest.mark.parametrize("compressed", [False, True])
def test_a_body_past_the_limit_is_refused(service, name, compressed):
    body = b'{"values": [' + b"0," * (9 << 20) + b"0]}"
    options = (
        {"data": gzip.compress(body, 1), "headers": {"Content-Encoding": "gzip"}}
        if compressed
        else {"data": body}
    )
    refused = requests.post(service.url + service.path(name, "/samples"), timeout=60, **options)
    assert refused.status_code == 413
    assert "16,777,216 bytes" in refused.json()["error"]


def test_a_threshold_acts_from_the_next_sample_and_leaves_scores_alone(service, name):
    values = noise(900, spike=[300, 700])
    service.post(name, values[:500])
    described = service.put(name, threshold=50).json()
    assert (described["generation"], described["origins"]["threshold"]) == (0, "api")
    service.post(name, values[500:])
    assert [alert["fired"] for alert in service.alerts(name)] == [300]
    assert_array_equal(service.logged(name)[1], monitor.score(values, train=100, detector="spc").score)
    assert service.put(name, threshold=None).json()["threshold"] == 1


@pytest.mark.parametrize(
    ("method", "suffix", "body"), [("PUT", "", {"train": 150}), ("POST", "/relearn", None)]
)
def test_a_new_generation_warms_up_again_and_indices_go_on(service, name, method, suffix, body):
    values = noise(600, spike=299)
    service.post(name, values[:300])
    for _ in range(2):  # the second changes nothing
        described = service.request(method, service.path(name, suffix), json=body).json()
        assert (described["generation"], described["generation_start"], described["state"]) == (
            1,
            300,
            "warming",
        )
    service.post(name, values[300:])
    old = monitor.score(values[:300], train=100, detector="spc").score
    new = monitor.score(values[300:], train=described["train"], detector="spc").score
    assert_array_equal(service.logged(name)[1], np.r_[old, new])
    assert service.get(service.path(name, "/scores"))["generations"] == [0] * 300 + [1] * 300
    assert [(a["fired"], a["end"], a["outcome"]) for a in service.alerts(name)] == [(299, 299, "interrupted")]


def test_a_stream_waits_for_enough_samples_that_are_not_missing(service, name):
    service.post(name, [np.nan] * 150)
    assert service.settled(name)["state"] == "warming"
    service.post(name, noise(100))
    scores = service.logged(name)[1]
    assert np.flatnonzero(~np.isnan(scores))[0] == 150 + DETECTORS["spc"].min_warmup


def test_a_counter_is_scored_as_its_rate(service, name):
    service.put(name, counter=True)
    service.post(name, [100, 130, None, 190, 20], timestamps=[0, 10, 20, 30, 40])
    assert_array_equal(service.logged(name)[0], [np.nan, 3, np.nan, 3, 2])


def test_scores_are_paged_as_json_and_as_arrow(service, name):
    service.post(name, range(250))
    service.settled(name)
    path = service.path(name, "/scores")
    page = service.get(path, start=100, limit=20)
    assert (page["values"], page["next"]) == (list(range(100, 120)), 120)
    assert service.get(path, start=-2)["values"] == [248, 249]
    assert service.get(path, start=999)["values"] == []
    table = pa.ipc.open_stream(service.request("GET", path, params={"format": "arrow", "start": 248}).content)
    assert table.read_all().select(["index", "value"]).to_pydict() == {
        "index": [248, 249],
        "value": [[248], [249]],
    }
    assert "limit" in service.request("GET", path, params={"limit": "many"}).json()["error"]


@pytest.mark.parametrize(
    "odd", ["../../x", "<script>", 'a"b\n', "=1+1", "température/1", 'up{job="a"}', "100%", "a b+c?"]
)
def test_any_text_is_a_name(service, odd):
    service.post(odd, noise(150, spike=149))
    assert service.settled(odd)["id"] == odd
    assert service.alerts(odd)[0]["stream"] == odd
    assert service.metric("monitor_alert_active", stream=odd) == 1
    assert odd in [stream["id"] for stream in service.get("/v1/streams")["streams"]]


def test_names_that_differ_in_case_are_different_streams(service):
    service.post("Pump", [1])
    service.post("pump", [2, 3])
    assert [service.stream(name)["samples"] for name in ("Pump", "pump")] == [1, 2]


def test_a_name_past_the_limit_is_refused(service):
    assert "1,024 characters" in service.post("é" * 1025, [1]).json()["error"]
    assert service.post("é" * 1024, [1]).ok


def test_a_deleted_stream_starts_afresh(service, name):
    service.post(name, noise(150, spike=149))
    service.settled(name)
    assert service.request("DELETE", service.path(name)).status_code == 204
    assert service.request("DELETE", service.path(name)).status_code == 404
    for active in ("true", "false"):
        wait_until(lambda a=active: name not in str(service.get("/v1/alerts", active=a)))
    assert service.metric("monitor_alert_active", stream=name) is None
    service.post(name, [[1, 2]])
    assert service.logged(name)[0].tolist() == [[1, 2]]
    assert service.alerts(name) == []


def test_streams_are_searched_paged_and_listed_worst_first(service, name):
    for suffix, spike in (("a", None), ("b", 149), ("c", None)):
        service.post(f"{name} {suffix}", noise(150, spike=spike))
        service.settled(f"{name} {suffix}")
    found = service.get("/v1/streams", search=name.upper(), start=1, limit=1)
    assert (found["total"], [stream["id"] for stream in found["streams"]]) == (3, [f"{name} b"])
    worst = service.get("/v1/streams", search=name, order="worst")["streams"][0]
    assert (worst["id"], worst["alert"]["fired"]) == (f"{name} b", 149)
    assert f"{name} b" in [alert["stream"] for alert in service.get("/v1/alerts", active="true")["alerts"]]


def test_marks_are_set_replaced_and_taken_back(service, name):
    service.post(name, range(10))

    def mark(start, end, label):
        return service.request(
            "PUT", service.path(name, "/marks"), json={"start": start, "end": end, "label": label}
        )

    mark(2, 3, "real")
    assert mark(2, 3, "false").json()["marks"] == [{"start": 2, "end": 3, "label": "false"}]
    assert "10 samples" in mark(5, 10, "missed").json()["error"]
    assert mark(2, 3, None).json()["marks"] == []


def test_metrics_count_samples_and_keep_an_alert_that_has_closed(service, name):
    before, began = service.metric("monitor_samples_total"), time.time()
    service.post(name, noise(500, spike=200))
    described = service.settled(name)
    assert service.metric("monitor_samples_total") == before + 500
    wait_until(lambda: service.metric("monitor_samples_scored_total") == before + 500)  # other tests' too
    assert service.metric("monitor_anomaly_score", stream=name) == described["score"]
    assert service.metric("monitor_alert_active", stream=name) == 0
    assert service.metric("monitor_alerts_total", stream=name) == 1
    assert began <= service.metric("monitor_alert_last_timestamp_seconds", stream=name) <= time.time()


def test_a_scrape_can_ask_for_some_metrics_alone(service):
    text = service.request("GET", "/metrics?name[]=monitor_ready&name[]=monitor_samples_total").text
    names = {line.split()[0] for line in text.splitlines() if not line.startswith("#")}
    assert names == {"monitor_ready", "monitor_samples_total"}


def test_concurrent_requests_are_each_stored_once(service, name):
    def send(k):
        url = service.url + service.path(f"{name}-{k % 4}", "/samples")
        return requests.post(url, json={"values": [k] if k % 4 else [[k, k]]}, timeout=60).json()["accepted"]

    with ThreadPoolExecutor(16) as pool:
        assert sum(pool.map(send, range(200))) == 200
    for k in range(4):
        assert np.unique(service.logged(f"{name}-{k}")[0]).tolist() == list(range(k, 200, 4))


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://example.com"}, {"Origin": "null"}, {"Host": "example.com"}]
)
def test_a_page_from_elsewhere_can_neither_read_nor_write(service, name, headers):
    assert service.request("GET", "/v1/streams", headers=headers).status_code == 403
    written = service.request("POST", service.path(name, "/samples"), headers=headers, json={"values": [1]})
    assert written.status_code == 403
    assert service.request("GET", service.path(name), headers={"Origin": service.url}).status_code == 404


def test_probes_answer_and_unknown_routes_are_json_errors(service):
    assert service.get("/healthz") == service.get("/readyz") == {"status": "ok"}
    assert "error" in service.request("GET", "/v2/streams").json()
    assert service.request("PATCH", "/v1/streams").status_code == 405
