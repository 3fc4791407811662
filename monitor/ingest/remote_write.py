"""Prometheus remote write, versions 1.0 and 2.0: Protobuf in a Snappy block."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import cramjam
import numpy as np
import pyarrow as pa
from google.protobuf.message import DecodeError

from monitor.engine.catalog import Catalog
from monitor.engine.names import MAX_NAME
from monitor.ingest import prometheus_schema as schema
from monitor.ingest.keys import Keys
from monitor.ingest.prometheus_series import describe, is_counter
from monitor.ingest.series import MAX_SAMPLES, Decoded, SeriesTable, TooLargeError
from monitor.kernels.arrays import Floats, Ints

STALE = 0x7FF0000000000002  # the NaN that ends a series
MILLISECOND = 1_000_000
LATEST = np.iinfo(np.int64).max // MILLISECOND
MAX_ENTRIES = 200_000  # series and metadata in one request
MAX_COUNTERS = 10_000  # metrics that only their metadata shows to be counters
MAX_LABEL_BYTES = 8 * MAX_NAME
COUNTER_TYPE = 1
VALUE_TAG, VALUE_BYTES = 9, 9  # field 1, of 64 bits after its tag

# The key of a series of version 2.0 is its symbols, each after this byte, which is in no UTF-8 text.
SYMBOL = b"\xff"
FRAME = 2  # bytes before a sample: its tag and its length
LONGEST_SAMPLE = 20  # bytes of a value and a timestamp
CHUNK = 1000  # keys of version 2.0 in memory at a time


class RemoteWrite:
    """Decodes requests, on one thread, and remembers their series and metadata."""

    def __init__(self, max_bytes: int, catalog: Catalog | None = None) -> None:
        self._max_bytes = max_bytes
        self._counters: set[str] = set()
        self._tables = {1: SeriesTable(self._describe, catalog), 2: SeriesTable(_describe_symbols, catalog)}

    def decode(self, body: bytes, version: int = 1) -> Decoded:
        try:
            return self._decode(self._decompress(body), version)
        except DecodeError as error:
            raise ValueError(f"the body is no remote write {version}.0 request: {error}") from error

    def _decompress(self, body: bytes) -> bytes:
        try:
            if cramjam.snappy.decompress_raw_len(body) > self._max_bytes:
                raise TooLargeError(f"{self._max_bytes:,} bytes after decompression")
            return bytes(cramjam.snappy.decompress_raw(body))
        except cramjam.DecompressionError as error:
            raise ValueError(f"the body is not in Snappy's block format: {error}") from error

    def _decode(self, request: bytes, version: int) -> Decoded:
        outline, table = schema.Outline.FromString(request), self._tables[version]
        if len(outline.v1) + len(outline.v2) + len(outline.metadata) > MAX_ENTRIES:
            raise TooLargeError(f"{MAX_ENTRIES:,} series")
        if outline.v2 if version == 1 else outline.v1:
            raise ValueError(f"the body is of another version than {version}.0, which Content-Type names")
        keys, counts, milliseconds, values = _split_plain(outline.v1[:]) or _split(request, version)
        table.begin(afresh=self._learn_counters(outline.metadata))
        # A time that nanoseconds cannot hold is still too early or too late, and is judged as such.
        times = np.clip(milliseconds, -LATEST, LATEST) * MILLISECOND
        return table.gather(np.repeat(table.numbers(keys), counts), times, values, values.view("u8") == STALE)

    def _learn_counters(self, metadata: list[bytes]) -> bool:
        """Whether the metadata makes a counter of a metric that was not known as one."""
        known = len(self._counters)
        for entry in map(schema.Metadata.FromString, metadata):
            metric = entry.family[:MAX_NAME].decode(errors="replace")
            if entry.type == COUNTER_TYPE and not is_counter(metric) and len(self._counters) < MAX_COUNTERS:
                self._counters.add(metric)
        return len(self._counters) > known

    def _describe(self, key: bytes) -> tuple[str, int]:
        if len(key) > MAX_LABEL_BYTES:
            raise ValueError(f"a series has at most {MAX_LABEL_BYTES:,} bytes of labels")
        try:
            pairs = [(label.name, label.value) for label in schema.Series.FromString(key).labels]
        except DecodeError:
            raise ValueError("a series has labels that are not UTF-8 text") from None
        return describe(_distinct(pairs), self._counters)


def _distinct(pairs: list[tuple[str, str]]) -> dict[str, str]:
    labels = dict(pairs)
    if len(labels) < len(pairs):
        raise ValueError(f"a series of {labels.get('__name__', '')[:100]!r} has the same label twice")
    return labels


def _kept(view: Any, request: bytes) -> list[bytes]:
    """Each series with only the fields of a view, encoded as the library does."""
    message = view.FromString(request)
    message.DiscardUnknownFields()
    outline = schema.Outline.FromString(message.SerializeToString())
    return outline.v1[:] or outline.v2[:]


class _Samples(NamedTuple):
    framed: bytes  # as one series that has nothing else
    sizes: Ints  # of each, with its frame


Split = tuple[Iterable[Keys], Ints | int, Ints, Floats]  # series' keys, their numbers of samples, and those


def _samples(series: Keys) -> _Samples:
    """The library reads series that follow one another as one, with all their samples."""
    merged = schema.RawSamples.FromString(series.text.data)
    if len(merged.samples) > MAX_SAMPLES:
        raise TooLargeError(f"{MAX_SAMPLES:,} samples")
    merged.DiscardUnknownFields()
    sizes = np.fromiter(map(len, merged.samples[:]), np.int64, len(merged.samples))
    return _Samples(merged.SerializeToString(), FRAME + sizes)


def _split(request: bytes, version: int) -> Split:
    series = Keys.of(_kept(schema.OnlySamples, request))
    samples = _samples(series)
    counts = np.diff(np.searchsorted(np.cumsum(samples.sizes), series.stops, "right"), prepend=0)
    keys = iter(_kept(schema.OnlyLabels, request)) if version == 1 else _symbol_keys(request)
    columns = _columns(samples)
    assert columns, "the library writes a sample's fields once, and in order"
    return map(Keys.of, iter(lambda: list(islice(keys, CHUNK)), [])), counts, *columns


def _split_plain(each: list[bytes]) -> Split | None:
    """The usual request, in which each series ends with its one sample, needs no parse for its keys."""
    series = Keys.of(each)
    samples = _samples(series)
    if not each or len(samples.sizes) != len(each) or samples.sizes.max() > FRAME + LONGEST_SAMPLE:
        return None
    cuts = series.stops - samples.sizes
    if (cuts < series.starts).any() or _joined(series._replace(starts=cuts)) != samples.framed:
        return None
    columns = _columns(samples)
    return columns and ([series._replace(stops=cuts)], 1, *columns)


def _joined(keys: Keys) -> bytes:
    """Strings that lie in order, without what is between them."""
    bounds = np.column_stack([keys.starts, keys.stops])
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(keys.text)]
    pieces = pa.Array.from_buffers(pa.large_binary(), bounds.size - 1, buffers)
    return pieces.take(np.arange(0, bounds.size, 2)).buffers()[2].to_pybytes()


def _columns(samples: _Samples) -> tuple[Ints, Floats] | None:
    """All timestamps and values, unless a sample has its fields out of order.

    A field that is zero is not sent, so the merged columns lack the zeros.
    """
    columns = schema.MergedSamples.FromString(samples.framed).samples
    firsts = np.cumsum(samples.sizes) - samples.sizes + FRAME
    has_value = np.frombuffer(samples.framed + b"\0", np.uint8)[firsts] == VALUE_TAG
    has_time = samples.sizes > FRAME + VALUE_BYTES * has_value
    if (has_value.sum(), has_time.sum()) != (len(columns.values), len(columns.timestamps)):
        return None
    values, times = np.zeros(len(firsts)), np.zeros(len(firsts), np.int64)
    values[has_value], times[has_time] = columns.values, columns.timestamps
    return times, values


def _symbol_keys(request: bytes) -> Iterator[bytes]:
    """The keys of version 2.0, each led by whether it is a counter; one that cannot be had is empty."""
    message = schema.Request2.FromString(request)
    if len(message.symbols) > 5 * MAX_ENTRIES:
        raise TooLargeError(f"{5 * MAX_ENTRIES:,} symbols")
    symbols = list(map(str.encode, message.symbols))
    for series in message.v2:
        try:
            words = [symbols[reference] for reference in series.references[:MAX_LABEL_BYTES]]
        except IndexError:
            words = []
        sound = words and len(words) % 2 == 0 and len(words) + sum(map(len, words)) < MAX_LABEL_BYTES
        yield SYMBOL.join([b"1" if series.metadata.type == COUNTER_TYPE else b"0", *words]) if sound else b""


def _describe_symbols(key: bytes) -> tuple[str, int]:
    if not key:
        raise ValueError(f"a series' labels are pairs of known symbols, of at most {MAX_LABEL_BYTES:,} bytes")
    counter, *words = map(bytes.decode, key.split(SYMBOL))
    labels = _distinct(list(zip(words[::2], words[1::2], strict=True)))
    return describe(labels, [labels.get("__name__", "")] if counter == "1" else [])
