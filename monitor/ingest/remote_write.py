"""Prometheus remote write, versions 1.0 and 2.0: Protobuf in a Snappy block."""

import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import cramjam
import numpy as np
from google.protobuf.message import DecodeError

from monitor.engine.admission_state import TIMED
from monitor.engine.batch import Names
from monitor.engine.names import MAX_NAME
from monitor.ingest import prometheus_schema as schema
from monitor.ingest.decoded import Decoded, check_size, gather
from monitor.ingest.grouping import FRAME, LONGEST_SAMPLE, OWN, guess_cuts, restore_zeros
from monitor.ingest.prometheus_series import Type, Types, stream_name
from monitor.ingest.series import Catalog, IsOwn, Series, SeriesTable, TooLargeError, chunks, never
from monitor.jit.arrays import Bytes, Floats, Ints
from monitor.jit.strings import join

MILLISECOND = 1_000_000
LATEST = np.iinfo(np.int64).max // MILLISECOND
MAX_ENTRIES = 200_000  # series and metadata in one request
MAX_LABEL_BYTES = 8 * MAX_NAME

# The key of a series of version 2.0 is its symbols, each after this byte, which is in no UTF-8 text.
SYMBOL = b"\xff"


class RemoteWrite:
    """Decodes requests, on one thread, and remembers their series and metadata."""

    def __init__(self, catalog: Catalog | None = None, is_own: IsOwn = never) -> None:
        self._is_own, self._types = is_own, Types()
        self._tables = {
            1: SeriesTable(catalog, self._from_labels),
            2: SeriesTable(catalog, self._from_symbols),
        }
        self._revision = 0  # of the types in the first table
        self._replica_labels: tuple[str, ...] = ()

    def decode(
        self, body: bytes, version: int = 1, max_bytes: int = 16 << 20, replica_labels: tuple[str, ...] = ()
    ) -> Decoded:
        """`replica_labels` tell the servers of an HA pair apart, and are no part of a stream's name."""
        if replica_labels != self._replica_labels:
            self._replica_labels = replica_labels
            for table in self._tables.values():
                table.begin(afresh=True)
        try:
            return self._decode(_decompress(body, max_bytes), version)
        except DecodeError as error:
            raise ValueError(f"the body is no remote write {version}.0 request: {error}") from error

    def _decode(self, request: bytes, version: int) -> Decoded:
        outline, table = schema.Outline.FromString(request), self._tables[version]
        if len(outline.v1) + len(outline.v2) + len(outline.metadata) > MAX_ENTRIES:
            raise TooLargeError(f"{MAX_ENTRIES:,} series")
        if outline.v2 if version == 1 else outline.v1:
            raise ValueError(f"the body is of another version than {version}.0, which Content-Type names")
        for entry in map(schema.Metadata.FromString, outline.metadata):
            self._types.declare(entry.family.decode(errors="replace"), entry.type)
        if version == 1:
            samples = self._read_typed(outline.v1[:])
        else:
            table.begin()
            samples = _read(table, request, version)
        check_size(len(samples.values))
        # A time that nanoseconds cannot hold is still too early or too late, and is judged as such.
        times = samples.milliseconds.clip(-LATEST, LATEST) * MILLISECOND
        decoded = gather(table, samples.series, times, samples.values)
        decoded.skipped["histogram"] = samples.histograms
        if samples.histograms and version == 2:  # which forbids a success for what was not written
            decoded.problems.append(f"{samples.histograms:,} native histograms: send classic ones instead")
        return decoded

    def _read_typed(self, each: list[bytes]) -> "_Samples":
        """Series are described anew when types change, as they may with the series of this very request."""
        while True:
            revision = self._types.revision
            self._tables[1].begin(afresh=revision != self._revision)
            self._revision, samples = revision, _read_v1(self._tables[1], each)
            if revision == self._types.revision:
                return samples

    def _from_labels(self, key: bytes) -> Series:
        if len(key) > MAX_LABEL_BYTES:
            raise ValueError(f"a series has at most {MAX_LABEL_BYTES:,} bytes of labels")
        try:
            pairs = [(label.name, label.value) for label in schema.Series.FromString(key).labels]
        except DecodeError:
            raise ValueError("a series has labels that are not UTF-8 text") from None
        return self._describe(pairs, Type.UNKNOWN)

    def _from_symbols(self, key: bytes) -> Series:
        if not key:
            raise ValueError(f"labels are pairs of known symbols, of at most {MAX_LABEL_BYTES:,} bytes")
        kind, *words = map(bytes.decode, key.split(SYMBOL))
        return self._describe(list(zip(words[::2], words[1::2], strict=True)), int(kind))

    def _describe(self, pairs: list[tuple[str, str]], kind: int) -> Series:
        labels = dict(pairs)
        if len(labels) < len(pairs):
            raise ValueError(f"a series of {labels.get('__name__', '')[:100]!r} has the same label twice")
        replica = "".join(labels.pop(label, "") for label in self._replica_labels)
        name, metric = stream_name(labels), labels["__name__"]
        if self._is_own(metric, labels):
            return Series(metric, OWN)
        if "__type__" in labels:
            kind = Type.named(labels["__type__"])
        if kind == Type.SUMMARY and "quantile" in labels:
            kind = Type.GAUGE
        source = ~(zlib.crc32(replica.encode()) >> 1) if replica else 0
        return Series(name, TIMED | self._types.flag(metric, kind), source)


def _decompress(body: bytes, max_bytes: int) -> bytes:
    try:
        if cramjam.snappy.decompress_raw_len(body) > max_bytes:
            raise TooLargeError(f"{max_bytes:,} bytes after decompression")
        return bytes(cramjam.snappy.decompress_raw(body))
    except cramjam.DecompressionError as error:
        raise ValueError(f"the body is not in Snappy's block format: {error}") from error


def _kept(view: Any, request: bytes) -> list[bytes]:
    """Each series with only the fields of a view, encoded as the library does."""
    message = view.FromString(request)
    message.DiscardUnknownFields()
    outline = schema.Outline.FromString(message.SerializeToString())
    return outline.v1[:] or outline.v2[:]


class _Samples(NamedTuple):
    series: Ints  # rows of a table
    milliseconds: Ints
    values: Floats
    entries: Ints  # where in the request each one's series stands
    histograms: int = 0  # how many native ones were passed over


def _read_v1(table: SeriesTable, each: list[bytes]) -> _Samples:
    """Nearly every series is a known key and then one sample, and its labels need no parse.

    A key is whole labels and nothing else, so finding it proves that the guess of where it ends was right.
    """
    series = Names.joined(each)
    text, (starts, stops) = series.text, series.spans()
    cuts = np.empty_like(stops)
    guess_cuts(text, starts, stops, cuts)
    numbers = table.keys.find(series, cuts)
    usual = (numbers >= 0) & (cuts < stops)
    entries = np.flatnonzero(usual)
    if len(entries) < len(each):
        numbers, cuts, stops = numbers[entries], cuts[entries], stops[entries]
    framed = np.empty(len(entries) * (FRAME + LONGEST_SAMPLE), np.uint8)
    columns = _columns(framed[: join(text, cuts, stops, framed)], stops - cuts)
    if columns is None:
        return _read(table, schema.Outline(v1=each).SerializeToString(), 1)
    samples = _Samples(numbers, *columns, entries)
    if len(entries) == len(each):
        return samples
    others = np.flatnonzero(~usual)
    rest = _read(table, schema.Outline(v1=[each[k] for k in others.tolist()]).SerializeToString(), 1)
    rest = rest._replace(entries=others[rest.entries])
    order = np.argsort(np.concatenate([entries, rest.entries]), kind="stable")
    joined = (np.concatenate(pair)[order] for pair in zip(samples[:-1], rest[:-1], strict=True))
    return _Samples._make([*joined, rest.histograms])


def _read(table: SeriesTable, request: bytes, version: int) -> _Samples:
    """The library reads series that follow one another as one, with all their samples."""
    series = Names.joined(_kept(schema.OnlySamples, request))
    samples = schema.RawSamples.FromString(series.text.data).samples
    check_size(len(samples))
    sizes = FRAME + np.fromiter(map(len, samples[:]), np.int64, len(samples))
    columns = _columns(series.text, sizes)
    assert columns, "the library writes a sample's fields once, and in order"
    keys = iter(_kept(schema.OnlyLabels, request)) if version == 1 else _symbol_keys(request)
    numbers = table.rows(chunks(keys))
    entries = np.searchsorted(series.spans()[1], np.cumsum(sizes))
    merged = schema.MergedHistograms.FromString(request)
    histograms = len(merged.v1.histograms) + len(merged.v2.histograms)
    return _Samples(numbers[entries], *columns, entries, histograms)


def _columns(framed: Bytes, sizes: Ints) -> tuple[Ints, Floats] | None:
    """Timestamps and values of samples that follow one another, unless one has its fields out of order."""
    sent = schema.MergedSamples.FromString(framed.data).samples
    sent_columns = np.array(sent.timestamps, np.int64), np.array(sent.values, np.float64)
    columns = np.empty(len(sizes), np.int64), np.empty(len(sizes))
    return columns if restore_zeros(framed, sizes, *sent_columns, *columns) else None


def _symbol_keys(request: bytes) -> Iterator[bytes]:
    """The keys of version 2.0, each led by its type; one that cannot be had is empty."""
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
        yield SYMBOL.join([b"%d" % series.metadata.type, *words]) if sound else b""
