import json
import random

import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from monitor.engine.admission_state import COUNTER, ENDED, GAUGE, SUFFIX, TIMED
from monitor.ingest.otlp import JSON, Otlp
from tests.ingest.batches import mutated, runs

S = 10**9


def attributes(given):
    return [{"key": key, "value": {"stringValue": value}} for key, value in given.items()]


def request(*metrics, resource=()):
    group = {"resource": {"attributes": attributes(dict(resource))}, "scopeMetrics": [{"metrics": metrics}]}
    return json.dumps({"resourceMetrics": [group]}).encode()


def protobuf(text):
    return json_format.Parse(text, ExportMetricsServiceRequest()).SerializeToString()


def metric(kind, *points, temporality=2, monotonic=None):
    data = {"dataPoints": [{"startTimeUnixNano": str(S), "timeUnixNano": str(5 * S)} | one for one in points]}
    if kind not in ("gauge", "summary"):
        data["aggregationTemporality"] = temporality
    return {"name": "m", kind: data | ({"isMonotonic": monotonic} if monotonic else {})}


def decode(*metrics, resource=()):
    """JSON and Protobuf must come out the same."""
    text = request(*metrics, resource=resource)
    decoded = Otlp().decode(text, JSON)
    assert repr(runs(Otlp().decode(protobuf(text)))) == repr(runs(decoded))
    return decoded


def found(*metrics, **options):
    decoded = decode(*metrics, **options)
    return {name: (flags & ~TIMED, *(value for _, value in rows)) for name, flags, rows in runs(decoded)}


HISTOGRAM = {"count": "8", "sum": 20, "explicitBounds": [0.005, 10], "bucketCounts": ["2", "4", "2"]}


def test_gauges_and_sums_keep_their_time_and_say_what_they_are():
    assert runs(decode(metric("gauge", {"asDouble": 1.5}))) == [("m", TIMED | GAUGE, [(5 * S, 1.5)])]
    assert found(metric("sum", {"asInt": "-3"})) == {"m": (GAUGE, -3)}
    assert found(metric("sum", {"asInt": "3"}, monotonic=True)) == {"m_total": (COUNTER, 3)}


def test_histograms_and_summaries_become_the_series_of_prometheus():
    totals = {"m_count": (COUNTER, 8), "m_sum": (SUFFIX, 20)}
    buckets = {f'm_bucket{{le="{le}"}}': (COUNTER, n) for le, n in (("0.005", 2), ("10", 6), ("+Inf", 8))}
    assert found(metric("histogram", HISTOGRAM)) == totals | buckets
    assert found(metric("exponentialHistogram", {"count": "8", "sum": 20})) == totals
    summary = {"count": "8", "sum": 20, "quantileValues": [{"quantile": 0.99, "value": 7}]}
    assert found(metric("summary", summary)) == totals | {'m{quantile="0.99"}': (GAUGE, 7)}


def test_a_delta_becomes_its_rate():
    assert found(metric("sum", {"asInt": "10"}, temporality=1, monotonic=True)) == {"m_total": (GAUGE, 2.5)}
    assert found(metric("histogram", HISTOGRAM, temporality=1))['m_bucket{le="10"}'] == (GAUGE, 1.5)


def test_a_point_without_a_value_ends_its_series():
    assert found(metric("gauge", {"flags": 1})) == {"m": (GAUGE | ENDED,)}


def test_resources_without_an_instance_stay_apart_by_their_host():
    gauge, host = metric("gauge", {"asInt": "1"}), {"host.name": "a", "os.type": "linux"}
    assert list(found(gauge, resource=host)) == ['m{host_name="a"}']
    assert list(found(gauge, resource=host | {"service.instance.id": "7"})) == ['m{instance="7"}']


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (metric("gauge", {"timeUnixNano": "0"}), "time_unix_nano"),
        (metric("sum", {"startTimeUnixNano": "0"}, temporality=1), "start_time_unix_nano"),
        (metric("histogram", HISTOGRAM | {"bucketCounts": ["1"]}), "bucket"),
        (metric("histogram", HISTOGRAM | {"timeUnixNano": str(2**64 - 1)}), "ahead"),
        (metric("histogram", HISTOGRAM | {"attributes": attributes({"k": "x" * 2000})}), "1,024"),
        (metric("histogram", HISTOGRAM | {"attributes": attributes({"k": "x" * 9000})}), "8,192"),
        (metric("histogram", HISTOGRAM) | {"name": "..."}, "__name__"),
    ],
)
def test_a_bad_point_counts_once_and_does_not_cost_the_others(bad, cause):
    decoded = decode(bad, metric("gauge", {"asInt": "1"}))
    assert (decoded.batch.names, decoded.tally([])) == (["m"], (1, 1))
    assert cause in decoded.problems[0]


def test_the_streams_of_one_point_are_one_refusal():
    assert decode(metric("histogram", HISTOGRAM), metric("gauge", {})).tally([0, 3]) == (1, 1)


@pytest.mark.parametrize("text", [b"", b"5", b"\xff", b'{"resourceMetrics": 5}', b"[" * 100_000])
def test_json_of_another_shape_is_refused(text):
    with pytest.raises(ValueError, match="no OTLP request"):
        Otlp().decode(text, JSON)


def test_fuzzed_requests_are_refused_or_accounted_for():
    point = HISTOGRAM | {"attributes": attributes({"a.b": "c"})}
    original = protobuf(request(metric("histogram", point, temporality=1), resource={"service.name": "s"}))
    rng, decoder, decoded = random.Random(0), Otlp(), 0
    for _ in range(3000):
        raw = bytearray(original)
        raw[rng.randrange(len(raw))] = rng.randrange(256)
        try:
            result = decoder.decode(bytes(raw) if rng.random() < 0.8 else mutated(rng, original, range(256)))
        except ValueError as error:
            assert "no OTLP request" in str(error)
        else:
            assert bool(result.problems) == bool(result.tally([])[1])
            decoded += 1
    assert decoded > 1000
