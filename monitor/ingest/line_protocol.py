"""InfluxDB line protocol. Each numeric or boolean field is the stream `measurement_field{tags}`."""

import functools
import re
import time
import zlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from monitor.detectors.times import SECOND
from monitor.engine.admission_state import CLOCKED, TIMED
from monitor.engine.batch import Names
from monitor.engine.counters import NEVER
from monitor.engine.names import MAX_NAME, series_name
from monitor.ingest import line_scanner as lines
from monitor.ingest.decoded import MAX_SAMPLES, Decoded, check_size, gather
from monitor.ingest.grouping import OWN
from monitor.ingest.quality import bad_rows, is_grade
from monitor.ingest.series import Catalog, IsOwn, Series, SeriesTable, TooLargeError, never
from monitor.jit.arrays import Bytes, Flags, Floats, Ints

UNITS = {
    "ns": 1,
    "n": 1,
    "us": 1000,
    "u": 1000,
    "ms": 10**6,
    "s": SECOND,
    "m": 60 * SECOND,
    "h": 3600 * SECOND,
}
MAX_KEYS = 256 << 20  # bytes of series and field names in one request, spelled out for each value
CHUNK = 1 << 20  # of those in memory at a time
SHOWN = 3  # faulty lines
MEASUREMENT = 0x7FF  # the bits of a source with the length of its measurement; the others hash its bucket
YEAR = 365 * 86_400  # seconds

FAULTS = {
    lines.NO_FIELDS: "has no fields",
    lines.NO_VALUE: "has a field that is not `name=value`",
    lines.BAD_VALUE: "has a value that is no number, boolean or quoted string",
    lines.OPEN_STRING: "has a string that is never closed",
    lines.BAD_TIME: "has a timestamp that is no integer",
    lines.FAR_TIME: "has a timestamp that is centuries away: check `precision`",
}

_SPACE, _COMMA, _EQUALS = (re.compile(rf"{mark}(?<!\\.)") for mark in " ,=")
_ESCAPE = re.compile(r"\\([ ,=])")


class LineProtocol:
    """Decodes requests, on one thread, and remembers their series.

    >>> LineProtocol().decode(b"cpu,host=a idle=97.5,busy=false 1700000000", "s").batch.names
    ['cpu_idle{host="a"}', 'cpu_busy{host="a"}']
    """

    def __init__(self, catalog: Catalog | None = None, is_own: IsOwn = never) -> None:
        self._table, self._is_own = SeriesTable(catalog, self._describe), is_own
        self._quality_key, self._graded = "", False  # whether any series has had its quality as a tag

    def decode(
        self,
        body: bytes,
        precision: str | None = None,
        bucket: str = "",
        org: str = "",
        quality_key: str = "quality",
    ) -> Decoded:
        """`quality_key` names the field or tag that tells which lines' values are bad, and so missing."""
        if precision not in (None, *UNITS):
            raise ValueError(f"`precision` is one of {', '.join(UNITS)}, not {precision!r:.20}")
        body = body.removeprefix(b"\xef\xbb\xbf")  # a byte order mark
        text, digits = np.frombuffer(body, np.uint8), np.empty(len(body), np.uint8)
        most = int(np.count_nonzero(text == ord("=")))  # fields; a larger table is fresh memory each time
        rows = np.empty((min(most, MAX_SAMPLES), lines.WIDTH), np.int64)
        faults = np.empty((SHOWN, 2), np.int64)
        count, strings, faulty = lines.scan(text, UNITS[precision or "ns"], rows, digits, faults)
        check_size(count)
        rows, values = rows[:count], _values(digits, rows[:count, lines.DIGITS_END])
        problems = [_explain(body, at, FAULTS[fault]) for fault, at in faults[:faulty].tolist()]
        for meant, wrong in _misdated(rows[:, lines.TIME], precision):
            fault = f"is dated 1970: if its timestamp is in {meant}, send `precision={meant}`"
            problems.append(_explain(body, rows[wrong.argmax(), lines.SERIES_START], fault))
            faulty += int(wrong.sum())
            rows, values = rows[~wrong], values[~wrong]
        self._table.begin(afresh=quality_key != self._quality_key)
        self._quality_key = quality_key
        series = self._table.rows(_keys(text, rows))
        if quality_key and (strings or self._graded):
            values = np.where(bad_rows(body, rows[:, lines.SERIES_START], quality_key), np.nan, values)
        times = np.where(rows[:, lines.TIME] == NEVER, 0, rows[:, lines.TIME])
        decoded = gather(self._table, series, times, values)
        origin = zlib.crc32(ascii((bucket, org)).encode()) >> 1  # streams store it, so it must not change
        decoded.batch.sources = decoded.batch.sources | origin & ~MEASUREMENT
        decoded.other_name, decoded.unread = functools.partial(_other_name, bucket, org), faulty
        decoded.skipped.update(text=strings, invalid=faulty)
        decoded.problems[:0] = problems
        return decoded

    def _describe(self, key: bytes) -> Series:
        if len(key) > 8 * MAX_NAME:
            raise ValueError(f"{_excerpt(key)}: a stream's name has at most {MAX_NAME:,} characters")
        try:
            series, field = _SPACE.split(key[:-1].decode(), maxsplit=1)
        except UnicodeDecodeError:
            raise ValueError(f"{_excerpt(key[:-1])} is not UTF-8 text") from None
        parts = _split(series, self._quality_key)
        if parts is None:
            raise ValueError(f"{series[:100]!r} is not a measurement with distinct tags, each `name=value`")
        (measurement, braces, tags, graded), field = parts, _unescape(field)
        self._graded |= graded
        # Telegraf gives a scraped metric's name to the field, or else to the measurement.
        if self._is_own(measurement if field in ("gauge", "counter", "value") else field, tags):
            return Series(field, OWN)
        flags = TIMED if key[-1] == lines.TIMED_MARK else CLOCKED
        return Series(f"{measurement}_{field}{braces}", flags, len(measurement))


def _other_name(bucket: str, org: str, name: str, source: int) -> str:
    """The name with labels that say where it comes from."""
    metric, _, tags = name.partition("{")
    labels = _source_labels(bucket, name[: source & MEASUREMENT], org)
    return f"{metric}{labels[:-1]},{tags}" if tags else metric + labels


@functools.lru_cache(256)
def _source_labels(bucket: str, measurement: str, org: str) -> str:
    """InfluxDB reserves tags that begin with an underscore."""
    labels = {"_bucket": bucket, "_measurement": measurement, "_org": org}
    return series_name("", (label for label in labels.items() if label[1]))


def _misdated(times: Ints, precision: str | None) -> Iterator[tuple[str, Flags]]:
    """Each coarser unit that some rows were meant in, and which those are, of the rows not given before.

    Without a precision, any date from 1973 on shows it. With one, only a date within a year of today does.
    """
    if not ((times > 0) & (times < 10**16)).any():
        return
    unit, now = UNITS[precision or "ns"], time.time()
    earliest, latest = (now - YEAR, now + YEAR) if precision else (1e8, 1e10)
    for meant in ("s", "ms", "us"):
        seconds = times / unit * (UNITS[meant] / SECOND)
        if UNITS[meant] > unit and (wrong := (earliest <= seconds) & (seconds < latest)).any():
            yield meant, wrong
            times = times[~wrong]


def _keys(text: Bytes, rows: Ints) -> Iterator[Names]:
    series = rows[:, lines.SERIES_END] - rows[:, lines.SERIES_START]
    sizes = series + rows[:, lines.FIELD_END] - rows[:, lines.FIELD_START] + len(" t")
    ends = np.concatenate([[0], np.cumsum(sizes)])
    if ends[-1] > MAX_KEYS:
        raise TooLargeError(f"{MAX_KEYS >> 20} MiB of names, counted for each value")
    start = 0
    while start < len(rows):
        stop = min(int(np.searchsorted(ends, ends[start] + CHUNK)), len(rows))
        keys = np.empty(ends[stop] - ends[start], np.uint8)
        lines.spell(text, rows[start:stop], keys)
        yield Names(keys, sizes[start:stop].astype(np.int32))
        start = stop


def _values(digits: Bytes, ends: Ints) -> Floats:
    """Arrow reads decimals correctly rounded, and several times as fast as Python."""
    offsets = np.concatenate([[0], ends])
    strings = pa.LargeStringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(digits))
    return np.frombuffer(strings.cast(pa.float64()).buffers()[1], np.float64, len(ends))


def _excerpt(raw: bytes) -> str:
    return repr(raw[:100].decode(errors="replace"))


def _explain(body: bytes, at: int, fault: str) -> str:
    number, line = body.count(b"\n", 0, at) + 1, body[at : at + 100].partition(b"\n")[0]
    return f"line {number}, {_excerpt(line)}, {fault}"


@functools.lru_cache(1)  # for the other fields of the line
def _split(series: str, quality_key: str) -> tuple[str, str, dict[str, str], bool] | None:
    """A sound series' measurement, its tags as they stand in a name and by name, and if it is graded."""
    measurement, *tags = _COMMA.split(series)
    pairs = [_EQUALS.split(tag, maxsplit=1) for tag in tags]
    labels = {_unescape(pair[0]): _unescape(pair[1]) for pair in pairs if len(pair) == 2 and all(pair)}
    if not measurement or len(labels) < len(tags):
        return None
    kept = {tag: value for tag, value in labels.items() if not is_grade(tag, value, quality_key)}
    return _unescape(measurement), series_name("", kept.items()), kept, len(kept) < len(labels)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text
