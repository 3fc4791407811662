import gzip
import time

import numpy as np
import pytest
from influxdb_client import InfluxDBClient, Point, WritePrecision
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException
from numpy.testing import assert_array_equal
from prometheus_client.parser import text_string_to_metric_families

from tests.remote_writing import HEADERS, HEADERS_2, STALE, body, encode, histogram, snappy
from tests.serving import Served

TOKEN = "s3cret"


@pytest.fixture(scope="module")
def service(serve):
    config = 'max_body = "1MiB"\n[[rules]]\nmatch = "unwanted*"\nignore = true'
    return serve("--detector", "spc", token=TOKEN, config=config)


def write(service, series, version=1):
    headers = HEADERS if version == 1 else HEADERS_2
    return service.request("POST", "/api/v1/write", data=body(series, version=version), headers=headers)


@pytest.mark.parametrize("version", [1, 2])
def test_a_batch_sent_twice_is_stored_once_and_in_order(service, name, version):
    for _ in range(2):
        reply = write(service, [(name, [(2000, 20)]), (name, [(1000, 0), (3000, 30)])], version)
        assert (reply.status_code, reply.headers["X-Prometheus-Remote-Write-Samples-Written"]) == (204, "3")
    assert_array_equal(service.logged(name)[0], [0, 20, 30])


def test_a_counter_is_scored_as_its_rate_across_a_reset(service, name):
    write(service, [(f"{name}_total", [(0, 100), (2000, 110), (4000, 6)])])
    assert_array_equal(service.logged(f"{name}_total")[0], [np.nan, 5, 3])


def test_a_stale_marker_ends_a_stream_and_creates_none(service, name):
    write(service, [(name, [(1000, 1)])])
    reply = write(service, [(name, [(2000, STALE)]), (f"{name}-new", [(2000, STALE)])])
    assert (reply.status_code, reply.headers["X-Prometheus-Remote-Write-Samples-Written"]) == (204, "2")
    (stream,) = service.get("/v1/streams", search=name)["streams"]
    assert (stream["ended"], stream["samples"]) == (True, 1)


def test_refused_series_get_400_and_the_others_are_stored(service, name):
    reply = write(service, [({"job": "x"}, [(1, 1)]), ("ahead", [(time.time_ns(), 1)]), (name, [(1, 1)])], 2)
    assert (reply.status_code, reply.headers["X-Prometheus-Remote-Write-Samples-Written"]) == (400, "1")
    assert all(part in reply.json()["error"] for part in ("2 refused", "__name__", "ahead: the timestamp"))
    assert service.stream(name)["samples"] == 1


def test_a_refusal_names_a_series_that_is_long_known(service, name):
    service.post(name, [[1, 2]])
    for step in range(3):
        assert f"{name}: the stream has 2 channels" in write(service, [(name, [(step, 1)])]).json()["error"]


@pytest.mark.parametrize(("version", "headers", "status"), [(1, HEADERS, 204), (2, HEADERS_2, 400)])
def test_a_native_histogram_is_not_called_written(service, name, version, headers, status):
    data = snappy(encode([(name, [(1, 1)])], version=version) + histogram(version))
    reply = service.request("POST", "/api/v1/write", data=data, headers=headers)
    written = [
        reply.headers[f"X-Prometheus-Remote-Write-{what}-Written"] for what in ("Samples", "Histograms")
    ]
    assert (reply.status_code, written, service.stream(name)["samples"]) == (status, ["1", "0"], 1)


def test_all_that_the_service_exposes_is_ignored_when_it_comes_back(service, name):
    service.post(name, [1])
    service.settled(name)
    families = text_string_to_metric_families(service.request("GET", "/metrics").text)
    own = [one for family in families for one in family.samples if one.name.startswith("monitor_")]
    series = [({"__name__": one.name} | one.labels, [(1, 1)]) for one in own]
    assert write(service, [*series, ("monitor_status", [(1, 1)])]).status_code == 204
    assert [one["id"] for one in service.get("/v1/streams", search="monitor_")["streams"]] == [
        "monitor_status"
    ]


def test_ignored_series_and_empty_requests_get_204(service):
    before = service.metric("monitor_samples_skipped_total", reason="ignored")
    for series in ([], [("unwanted", [(1, 1)]), ("monitor_streams", [(1, 1)]), ("unwanted_histogram", [])]):
        assert write(service, series).status_code == 204
    assert service.metric("monitor_samples_skipped_total", reason="ignored") == before + 2
    assert service.get("/v1/streams", search="unwanted")["total"] == 0


ZSTD_OF_NOTHING = bytes.fromhex("28b52ffd2000010000")


@pytest.mark.parametrize(
    ("data", "headers", "statuses"),
    [
        (snappy(b""), {"Content-Type": "application/json"}, [415]),
        (snappy(b""), {"Content-Type": "application/x-protobuf;proto=other"}, [415]),
        (ZSTD_OF_NOTHING, {"Content-Encoding": "zstd"}, [400, 415]),  # 400 if aiohttp has no zstd
        (b"\xff\x06\x00\x00sNaPpY", {}, [400]),
        (snappy(b"\x0a\x05ab"), {}, [400]),
        (snappy(bytes(2 << 20)), {}, [413]),
    ],
    ids=["json", "schema", "zstd", "framed", "cut short", "large"],
)
def test_a_body_that_cannot_be_taken_is_refused(service, data, headers, statuses):
    assert (
        service.request("POST", "/api/v1/write", data=data, headers=HEADERS | headers).status_code in statuses
    )


@pytest.mark.parametrize("compressed", [False, True])
def test_the_official_influxdb_client_writes_unchanged(service, name, compressed):
    point = Point(name).tag("room", "a b,c=d").field("heat", 21.5).field("on", True).field("note", 'x"\ny')
    before = service.metric("monitor_samples_skipped_total", reason="text")
    with InfluxDBClient(service.url, TOKEN, org="o", enable_gzip=compressed) as client:
        assert client.ping()
        assert client.version()
        point.time(1_700_000_000_500, WritePrecision.MS)
        client.write_api(SYNCHRONOUS).write("bucket", record=point)
        with pytest.raises(ApiException, match="line 1, 'oops', has no fields"):
            client.write_api(SYNCHRONOUS).write("bucket", record="oops")
    service.settled(heat := f'{name}_heat{{room="a b,c=d"}}')
    page = service.get(service.path(heat, "/scores"))
    assert (page["values"], page["timestamps"]) == ([21.5], [1_700_000_000.5])
    assert service.metric("monitor_samples_skipped_total", reason="text") == before + 1


def test_the_influxdb_client_needs_the_right_token(service):
    with InfluxDBClient(service.url, "wrong", org="o") as client, pytest.raises(ApiException, match="401"):
        client.write_api(SYNCHRONOUS).write("bucket", record="m v=1")


def test_a_version_1_writer_creates_its_database_and_writes(service, name):
    login = {"auth": ("telegraf", TOKEN)}
    for where in ("data", "params"):
        created = service.request("POST", "/query", **{where: {"q": 'CREATE DATABASE "telegraf"'}}, **login)
        assert (created.status_code, created.json()) == (200, {"results": []})
    for _ in range(2):
        assert service.request("POST", "/write?db=telegraf", data=f"{name} v=1i", **login).status_code == 204
    assert service.stream(f"{name}_v")["samples"] == 2  # lines without a time are never repeats
    assert service.request("GET", "/query", params={"q": "SELECT * FROM cpu"}).status_code == 400


def test_each_source_of_one_name_has_its_own_stream(service, name):
    sent = {
        f"{name}_io_time": ("/write?db=a", f"{name}_io time"),
        f'{name}_io_time{{_bucket="a",_measurement="{name}"}}': ("/write?db=a&rp=autogen", f"{name} io_time"),
        f'{name}_io_time{{_bucket="a/week",_measurement="{name}_io"}}': (
            "/write?db=a&rp=week",
            f"{name}_io time",
        ),
        f'{name}_io_time{{_bucket="b",_measurement="{name}_io",_org="o"}}': (
            "/api/v2/write?org=o&bucket=b",
            f"{name}_io time",
        ),
    }
    for second in (1, 2, 2, 3):
        for value, (route, series) in enumerate(sent.values()):
            assert service.request("POST", f"{route}&precision=s", data=f"{series}={value} {second}").ok
    assert [service.logged(stream)[0].tolist() for stream in sent] == [[value] * 3 for value in range(4)]


def test_a_name_stays_with_its_first_source_through_a_restart(tmp_path):
    for buckets in ("ab", "ba"):
        with Served(tmp_path, "--detector", "spc") as service:
            for bucket in buckets:
                assert service.request("POST", f"/write?db={bucket}", data=f"m,k=1 v={ord(bucket)}").ok
            names = 'm_v{k="1"}', 'm_v{_bucket="b",_measurement="m",k="1"}'
            logged = [service.logged(name)[0].tolist() for name in names]
    assert logged == [[97, 97], [98, 98]]


def test_several_points_without_timestamps_are_all_scored_in_order(service, name):
    assert service.request("POST", "/write", data="\n".join(f"{name} v={v}" for v in (3, 1, 1, 2))).ok
    assert_array_equal(service.logged(f"{name}_v")[0], [3, 1, 1, 2])


def test_seconds_without_a_precision_get_400(service, name):
    reply = service.request("POST", "/write", data=f"{name} v=1 1700000000")
    assert (reply.status_code, "`precision=s`" in reply.json()["error"]) == (400, True)
    assert service.get("/v1/streams", search=name)["total"] == 0


def test_a_pair_of_replicas_is_one_stream_that_follows_one_at_a_time(service, name):
    def send(replica, second, value):
        labels = {"__name__": name, "prometheus_replica": replica}
        assert write(service, [(labels, [(1000 * second, value)])]).status_code == 204

    for second in range(0, 150, 15):
        send("a", second, 1)
        send("b", second + 3, 2)
    send("b", 140, STALE)
    assert not service.stream(name)["ended"]
    for second in range(150, 225, 15):  # a is away, and comes back for the last
        send("b", second + 3, 2)
    send("a", 225, 1)
    send("b", 228, STALE)
    send("a", 240, 1)
    assert service.logged(name)[0].tolist() == [1] * 10 + [2] * 3 + [1]
    assert service.get("/v1/streams", search=name)["total"] == 1


def test_late_samples_are_kept_once_and_told_from_repeats(service, name):
    def counts():
        repeats = service.metric("monitor_samples_skipped_total", reason="repeat")
        return np.array([service.metric("monitor_samples_late_total"), repeats])

    before = counts()
    for samples in (
        [(7000, 7), (8000, 8), (9000, 9)],
        [(1000, 1), (2000, 2), (9000, 8)],
        [(1000, 1), (9000, 9)],
    ):
        reply = write(service, [(name, samples)])
        assert reply.headers["X-Prometheus-Remote-Write-Samples-Written"] == str(len(samples))
    assert_array_equal(counts() - before, [3, 2])


def test_a_declared_gauge_stays_one_where_its_metadata_is_not_known(service, name):
    metric = f"{name}_count"
    declared = body([(metric, [(1000, 40)])], [(metric, "gauge")], version=2)
    assert service.request("POST", "/api/v1/write", data=declared, headers=HEADERS_2).ok
    write(service, [(metric, [(2000, 42), (3000, 43)])])
    assert_array_equal(service.logged(metric)[0], [40, 42, 43])


def test_the_limit_on_a_body_holds_after_gzip(service):
    data = gzip.compress(b"large v=1\n" * 200_000)
    reply = service.request("POST", "/api/v2/write", data=data, headers={"Content-Encoding": "gzip"})
    assert reply.status_code == 413
    assert service.get("/v1/streams", search="large")["total"] == 0
