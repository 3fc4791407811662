"""OpenTelemetry's own exporter writes unchanged, and its series are named as a real Prometheus names them."""

import time

import pytest
import requests
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.sdk.metrics import Counter, MeterProvider
from opentelemetry.sdk.metrics.export import AggregationTemporality, InMemoryMetricReader, MetricExportResult
from opentelemetry.sdk.resources import Resource

from monitor.engine.names import series_name
from tests import programs
from tests.ingest.test_otlp import metric, protobuf, request
from tests.serving import Served

TOKEN = "s3cret"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("otlp"), "--detector", "spc", "--token", TOKEN) as served:
        served.session.headers["Authorization"] = f"Bearer {TOKEN}"
        yield served


def instrumented(instance, **options):
    reader = InMemoryMetricReader(**options)
    resource = Resource(
        {"service.namespace": "shop", "service.name": "cart", "service.instance.id": instance}
    )
    return MeterProvider([reader], resource, shutdown_on_exit=False).get_meter("test"), reader


def export(data, url):
    exporter = OTLPMetricExporter(
        url, headers={"Authorization": f"Bearer {TOKEN}"}, compression=Compression.Gzip
    )
    assert exporter.export(data) == MetricExportResult.SUCCESS
    exporter.shutdown()


def test_the_streams_are_the_series_that_prometheus_makes_of_the_same_export(service, tmp_path, program):
    program("prometheus3")
    meter, reader = instrumented("one")
    labels = {
        "http.route": "/a",
        "http_route": "b",
        "2xx": True,
        "port": 80,
        "share": 0.5,
        "tags": ["x", "y"],
    }
    meter.create_counter("orders.total.placed", "{order}").add(3, labels)
    meter.create_counter("net.io", "By").add(4)
    meter.create_up_down_counter("queue.size", "1").add(-2)
    meter.create_histogram("request.duration", "ms").record(30)
    for unit in ("1", "%", "Cel", "m/s", "{row}/s", "1/min", "TiBy", "kW.h", "seconds"):
        meter.create_gauge(f"wait-seconds/k{len(unit)}{ord(unit[0])}", unit).set(1.5)
    data = reader.get_metrics_data()

    (config := tmp_path / "prometheus.yml").write_text("")
    with programs.prometheus(tmp_path, config, "--web.enable-otlp-receiver", name="prometheus3") as url:
        export(data, f"{url}/api/v1/otlp/v1/metrics")
        query = {"query": '{instance="one",__name__!="target_info"}'}
        stored = requests.get(f"{url}/api/v1/query", query, timeout=30).json()["data"]["result"]
    export(data, f"{service.url}/v1/metrics")

    theirs = {
        series_name(one["metric"].pop("__name__"), one["metric"].items()): one["value"] for one in stored
    }
    assert {one["id"] for one in service.get("/v1/streams", search='"one"')["streams"]} == theirs.keys()
    for name, (_, value) in theirs.items():
        service.settled(name)
        page = service.get(service.path(name, "/scores"))
        assert (page.get("readings") or page["values"]) == [float(value)]


@pytest.mark.parametrize("temporality", [AggregationTemporality.CUMULATIVE, AggregationTemporality.DELTA])
def test_a_counter_is_scored_as_its_rate_in_either_temporality(service, name, temporality):
    meter, reader = instrumented(name, preferred_temporality={Counter: temporality})
    counter, times = meter.create_counter("jobs"), []
    for _ in range(2):
        counter.add(5)
        time.sleep(0.01)
        export(data := reader.get_metrics_data(), f"{service.url}/v1/metrics")
        times.append(data.resource_metrics[0].scope_metrics[0].metrics[0].data.data_points[0].time_unix_nano)
    rates, _ = service.logged(f'jobs_total{{instance="{name}",job="shop/cart"}}')
    assert rates[1] == pytest.approx(5e9 / (times[1] - times[0]), rel=1e-3)


def post(service, data, kind):
    return service.request("POST", "/v1/metrics", data=data, headers={"Content-Type": f"application/{kind}"})


def test_refused_points_are_a_partial_success_in_the_requests_encoding(service):
    text = request(metric("gauge", {"asInt": "1"}, {"timeUnixNano": "0"}))
    answer = post(service, text, "json").json()["partialSuccess"]
    assert (answer["rejectedDataPoints"], "time_unix_nano" in answer["errorMessage"]) == ("1", True)
    reply = post(service, protobuf(text), "x-protobuf")
    assert ExportMetricsServiceResponse.FromString(reply.content).partial_success.rejected_data_points == 1
    assert (reply.status_code, service.stream("m")["samples"]) == (200, 1)
    assert post(service, request(), "json").json() == {}


def test_a_body_that_cannot_be_taken_gets_a_status(service):
    reply = post(service, b"\xff", "x-protobuf")
    assert (reply.status_code, reply.headers["Content-Type"]) == (400, "application/x-protobuf")
    assert "no OTLP request" in Status.FromString(reply.content).message
    assert "no OTLP request" in post(service, b"{", "json").json()["message"]
    assert post(service, b"", "xml").status_code == 415
