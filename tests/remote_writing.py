"""Remote write requests, as a sender makes them."""

import struct

import cramjam

from monitor.ingest import prometheus_schema as schema
from monitor.ingest.prometheus_series import Type

HEADERS = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
HEADERS_2 = HEADERS | {"Content-Type": "application/x-protobuf;proto=io.prometheus.write.v2.Request"}
STALE = struct.unpack(">d", bytes.fromhex("7ff0000000000002"))[0]


def snappy(raw):
    return bytes(cramjam.snappy.compress_raw(raw))


def encode(series, types=(), version=1):
    """`series` are pairs of labels (or a metric's name) and samples; a sample is (milliseconds, value).

    `types` are pairs of a family and its type. In version 2.0 a series has that of the first that begins it.
    """
    request, symbols = (schema.Request if version == 1 else schema.Request2)(), {"": 0}
    for labels, samples in series:
        labels = {"__name__": labels} if isinstance(labels, str) else labels
        samples = [{"timestamp": time, "value": value} for time, value in samples]
        if version == 1:
            request.v1.add(labels=[{"name": k, "value": v} for k, v in labels.items()], samples=samples)
        else:
            references = [symbols.setdefault(word, len(symbols)) for pair in labels.items() for word in pair]
            kinds = (kind for family, kind in types if labels.get("__name__", "").startswith(family))
            kind = Type.named(next(kinds, ""))
            request.v2.add(references=references, samples=samples, metadata={"type": kind})
    if version == 1:
        request.metadata.extend(
            schema.Metadata(type=Type.named(kind), family=family.encode()) for family, kind in types
        )
    else:
        request.symbols.extend(symbols)
    return request.SerializeToString()


def body(series, types=(), version=1):
    return snappy(encode(series, types, version))


def histogram(version):
    """To be appended to a request: a series with one native histogram and nothing else."""
    return b"\x0a\x04\x22\x02\x78\x05" if version == 1 else b"\x2a\x04\x1a\x02\x78\x05"
