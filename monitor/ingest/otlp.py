"""OpenTelemetry's metrics over HTTP, in Protobuf or JSON. Series get the names that Prometheus gives them."""

import base64
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

import msgspec
import numpy as np
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as service
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue, KeyValueList
from opentelemetry.proto.metrics.v1 import metrics_pb2 as metrics

from monitor.detectors.times import SECOND
from monitor.engine.admission_state import COUNTER, GAUGE, SUFFIX, TIMED
from monitor.engine.names import MAX_NAME
from monitor.ingest.decoded import Decoded, check_size, gather
from monitor.ingest.grouping import OWN, STALE
from monitor.ingest.prometheus_series import stream_name
from monitor.ingest.series import Catalog, IsOwn, Series, SeriesTable, chunks, never

PROTOBUF, JSON = "application/x-protobuf", "application/json"
MAX_KEY = 8 * MAX_NAME  # bytes of a point's attributes, with the name and labels of its metric
LATEST = np.iinfo(np.int64).max
ENDS = np.int64(STALE).view(np.float64)

_UNITS = (
    {"d": "days", "h": "hours", "min": "minutes", "s": "seconds", "By": "bytes", "%": "percent", "1": ""}
    | {"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds", "Hz": "hertz", "Cel": "celsius"}
    | {"KBy": "kilobytes", "MBy": "megabytes", "GBy": "gigabytes", "TBy": "terabytes"}
    | {"KiBy": "kibibytes", "MiBy": "mebibytes", "GiBy": "gibibytes", "TiBy": "tibibytes"}
    | {"m": "meters", "V": "volts", "A": "amperes", "J": "joules", "W": "watts", "g": "grams"}
)
_PER = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
_WORDS = re.compile(r"[A-Za-z0-9:]+").findall
# These tell resources apart that have no `service.instance.id`, as those of the Collector's receivers.
_IDENTITY = re.compile(r"(host|container|k8s\.(namespace|pod|container|node))\.name|process\.pid")

# A sample of a point: what its series adds to the metric's name and labels, its flag, and its value.
Part = tuple[str, dict[str, str], int, float]


class Otlp:
    """Decodes requests, on one thread, and remembers their series."""

    def __init__(self, catalog: Catalog | None = None, is_own: IsOwn = never) -> None:
        self._table, self._is_own = SeriesTable(catalog, self._describe), is_own

    def decode(self, body: bytes, content_type: str = PROTOBUF) -> Decoded:
        request = service.ExportMetricsServiceRequest()
        try:
            if content_type == JSON:
                json_format.Parse(body, request, ignore_unknown_fields=True)
            else:
                request.ParseFromString(body)
        except (DecodeError, json_format.ParseError, UnicodeDecodeError) as error:
            raise ValueError(f"the body is no OTLP request of metrics: {error!s:.300}") from error
        points, times, values = array("q"), array("q"), array("d")

        def keys() -> Iterator[bytes]:
            for number, (time, samples) in enumerate(_points(request)):
                for key, value in samples:
                    check_size(len(points) + 1)
                    points.append(number)
                    times.append(min(time, LATEST))
                    values.append(value)
                    yield key

        self._table.begin()
        decoded = gather(self._table, self._table.rows(chunks(keys())), np.array(times), np.array(values))
        decoded.points = np.array(points)
        return decoded

    def _describe(self, key: bytes) -> Series:
        if isinstance(fields := msgspec.msgpack.decode(key), str):
            raise ValueError(fields)
        head, attributes, suffix, added, flag = fields
        metric, resource = msgspec.msgpack.decode(head)
        labels = _labels(KeyValueList.FromString(attributes).values) | resource | added
        if self._is_own(metric + suffix, labels):
            return Series(metric, OWN)
        return Series(stream_name(labels | {"__name__": metric and metric + suffix}), TIMED | flag)


def response(content_type: str, refused: int, reasons: str) -> bytes:
    partial = {"rejected_data_points": refused, "error_message": reasons} if reasons else None
    message = service.ExportMetricsServiceResponse(partial_success=partial)  # type: ignore[arg-type]
    return (
        json_format.MessageToJson(message).encode() if content_type == JSON else message.SerializeToString()
    )


def status(content_type: str, message: str) -> bytes:
    """A `google.rpc.Status`, whose message is the same field on the wire as that of a partial success."""
    if content_type == JSON:
        return msgspec.json.encode({"message": message})
    return service.ExportMetricsPartialSuccess(error_message=message).SerializeToString()


def _points(request: Any) -> Iterator[tuple[int, Iterator[tuple[bytes, float]]]]:
    """Each data point's time, and the key and value of each of its samples."""
    for group in request.resource_metrics:
        resource = _resource_labels(group.resource.attributes)
        for metric in (metric for scope in group.scope_metrics for metric in scope.metrics):
            if kind := metric.WhichOneof("data"):
                data = getattr(metric, kind)
                head = msgspec.msgpack.encode((_metric_name(metric, kind), resource))
                for point in data.data_points:
                    yield point.time_unix_nano, _samples(head, kind, data, point)


def _samples(head: bytes, kind: str, data: Any, point: Any) -> Iterator[tuple[bytes, float]]:
    """A delta becomes its rate, which is what is scored of a counter. A faulty point's key is its fault."""
    attributes = KeyValueList(values=point.attributes).SerializeToString()
    delta = getattr(data, "aggregation_temporality", None) == metrics.AGGREGATION_TEMPORALITY_DELTA
    seconds = (point.time_unix_nano - point.start_time_unix_nano) / SECOND
    ended = point.flags & metrics.DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK
    if len(head) + len(attributes) > MAX_KEY:
        fault = f"a point has at most {MAX_KEY:,} bytes of name and attributes"
    elif not point.time_unix_nano:
        fault = "a point has no `time_unix_nano`"
    elif delta and not ended and not (point.start_time_unix_nano and seconds > 0):
        fault = "a delta has no `start_time_unix_nano` before its time"
    elif kind == "histogram" and len(point.bucket_counts) not in (0, len(point.explicit_bounds) + 1):
        fault = "a histogram has not one bucket more than it has bounds"
    else:
        for suffix, added, flag, value in _parts(kind, data, point):
            key = msgspec.msgpack.encode((head, attributes, suffix, added, GAUGE if delta else flag))
            yield key, ENDS if ended else value / seconds if delta else value
        return
    yield msgspec.msgpack.encode(f"{msgspec.msgpack.decode(head)[0][:100]}: {fault}"), 0.0


def _parts(kind: str, data: Any, point: Any) -> Iterator[Part]:
    if kind in ("gauge", "sum"):
        value = getattr(point, field) if (field := point.WhichOneof("value")) else np.nan
        yield "", {}, COUNTER if kind == "sum" and data.is_monotonic else GAUGE, value
        return
    yield "_count", {}, COUNTER, point.count
    if kind == "summary" or point.HasField("sum") or point.flags:
        yield "_sum", {}, SUFFIX, point.sum
    if kind == "summary":
        for one in point.quantile_values:
            yield "", {"quantile": _decimal(one.quantile)}, GAUGE, one.value
    elif kind == "histogram":  # the buckets of an exponential one come and go with its scale
        for bound, count in zip(point.explicit_bounds, accumulate(point.bucket_counts), strict=False):
            yield "_bucket", {"le": _decimal(bound)}, COUNTER, count
        yield "_bucket", {"le": "+Inf"}, COUNTER, point.count


def _decimal(number: float) -> str:
    return np.format_float_positional(number, trim="-")


def _metric_name(metric: Any, kind: str) -> str:
    """Its words, then its unit unless that is among them, then what it is."""
    if not (words := _WORDS(metric.name)):
        return ""
    unit, _, per = ("" if "{" in part else part.strip() for part in metric.unit.partition("/"))
    if (unit := "_".join(_WORDS(_UNITS.get(unit, unit)))) and unit not in words:
        words.append(unit)
    if per:
        words += ["per", *_WORDS(_PER.get(per, per))]
    last = "total" if metric.sum.is_monotonic else "ratio" if (kind, metric.unit) == ("gauge", "1") else None
    name = "_".join([word for word in words if word != last] + ([last] if last else []))
    return f"_{name}" if name[0].isdigit() else name


def _resource_labels(attributes: Iterable[KeyValue]) -> dict[str, str]:
    given = {pair.key: _text(pair.value) for pair in attributes}
    labels = {}
    if name := given.get("service.name"):
        labels["job"] = f"{space}/{name}" if (space := given.get("service.namespace")) else name
    if instance := given.get("service.instance.id"):
        return labels | {"instance": instance}
    return labels | _labels(pair for pair in attributes if _IDENTITY.fullmatch(pair.key))


def _labels(attributes: Iterable[KeyValue]) -> dict[str, str]:
    """Attributes whose keys come out the same share a label."""
    labels: dict[str, list[str]] = {}
    for pair in sorted(attributes, key=lambda pair: pair.key):
        name = re.sub(r"[^A-Za-z0-9]", "_", pair.key)
        labels.setdefault(f"key_{name}" if name[:1].isdigit() else name, []).append(_text(pair.value))
    return {name: ";".join(values) for name, values in labels.items()}


def _text(value: AnyValue) -> str:
    match plain := _plain(value):
        case str() | None:
            return plain or ""
        case float():
            return _decimal(plain)
    return msgspec.json.encode(plain, order="sorted").decode()


def _plain(value: AnyValue) -> Any:
    match kind := value.WhichOneof("value"):
        case "array_value":
            return list(map(_plain, value.array_value.values))
        case "kvlist_value":
            return {pair.key: _plain(pair.value) for pair in value.kvlist_value.values}
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
    return kind and getattr(value, kind)
