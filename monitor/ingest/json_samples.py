"""The JSON body of `POST /v1/streams/{id}/samples`."""

import contextlib
import re
import struct
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, starmap
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from monitor.detectors.inputs import MAX_CHANNELS
from monitor.detectors.times import LATEST, SECOND
from monitor.engine.batch import Run
from monitor.engine.names import MAX_NAME
from monitor.ingest.json_times import read_seconds
from monitor.jit.arrays import Floats, Ints

EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
FINE = 1e6  # seconds up to which a float holds nanoseconds; today's are exact to the microsecond

MAX_VALUES = 8_000_000  # once the channels that were left out are filled in: what a body of 16 MB can hold

Value = float | bool | None
Channel = Annotated[str, Meta(max_length=MAX_NAME)]


class Samples(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    values: list[Value | list[Value] | dict[Channel, Value]]
    timestamps: msgspec.Raw = msgspec.Raw()  # as text, since a float would lose digits
    offset: Annotated[int, Meta(ge=0, le=1 << 62)] | None = None
    channels: list[Channel] | None = None


_DECODER = msgspec.json.Decoder(Samples)
_STAMPS = msgspec.json.Decoder(list[float | Annotated[datetime, Meta(tz=True)]] | None)
_NANOSECONDS = re.compile(rb"(:\d\d\.\d{6})(\d{1,3})\d*")  # the digits that a datetime cannot hold


def decode_json(body: bytes, decoder: msgspec.json.Decoder[Any]) -> Any:
    """Any JSON body, with errors that say what to change."""
    try:
        return decoder.decode(body)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from error
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        hint = "; JSON has no NaN or Infinity: send null" if b"NaN" in body or b"Infinity" in body else ""
        raise ValueError(f"the body is not JSON: {error}{hint}") from error


def decode(name: str, body: bytes) -> Run:
    """One stream's samples.

    >>> decode("pump", b'{"values": [1.5, null], "timestamps": [1, "1970-01-01T01:00:02+01:00"]}').times
    array([1000000000, 2000000000])
    """
    samples: Samples = decode_json(body, _DECODER)
    if samples.values and type(samples.values[0]) is dict:
        _from_objects(samples)
    values = _values(samples.values)
    times = _times(samples.timestamps) if samples.timestamps else None
    if times is not None and len(times) != len(values):
        raise ValueError(f"there are {len(values)} values but {len(times)} timestamps")
    names = samples.channels
    if names is not None and len(values) and (len(names) != values.shape[1] or len(set(names)) != len(names)):
        raise ValueError(f"`channels` must be {values.shape[1]} different names, one for each value of a row")
    return Run(name, values, times, samples.offset, names)


def widened(run: Run, channels: Sequence[str] | None) -> Run:
    """A run that names some of its stream's `channels`, in any order, as whole rows; any other as it is.

    >>> widened(decode("pump", b'{"values": [{"flow": 2}]}'), ["speed", "flow"]).values
    array([[nan,  2.]])
    """
    given, places = run.channel_names, {name: place for place, name in enumerate(channels or ())}
    if not given or not len(run.values) or given == list(places) or not places.keys() >= set(given):
        return run
    _check_size(len(run.values), len(places))
    values = np.full((len(run.values), len(places)), np.nan)
    values[:, [places[name] for name in given]] = run.values
    return msgspec.structs.replace(run, values=values, channel_names=list(places))


def _check_size(rows: int, channels: int) -> None:
    if rows * channels > MAX_VALUES:
        raise ValueError(f"a request has at most {MAX_VALUES:,} values, counting every channel of each row")


def _from_objects(samples: Samples) -> None:
    """Rows that name their channels become plain ones."""
    rows: list[Any] = samples.values
    if samples.channels is not None or set(map(type, rows)) != {dict}:
        raise ValueError("if a row is an object, all are, and there is no `channels`")
    samples.channels = names = list(dict.fromkeys(chain.from_iterable(rows)))
    _check_size(len(rows), len(names))
    samples.values = [list(map(row.get, names)) for row in rows]


def _values(values: list[Any]) -> Floats:
    with contextlib.suppress(struct.error):  # plain numbers, which `struct` converts three times as fast
        return np.ndarray((len(values), 1), np.float64, struct.pack(f"{len(values)}d", *values))
    if {list, dict}.isdisjoint(map(type, values)):
        return np.array(values, np.float64).reshape(-1, 1)
    widths = [len(row) if type(row) is list else None for row in values]
    width = next((width for width in widths if width is not None), 1)
    if not 1 <= width <= MAX_CHANNELS:
        raise ValueError(f"a row has 1 to {MAX_CHANNELS} channels, not {width}")
    if widths.count(width) < len(widths):
        row = next(row for row, other in enumerate(widths) if other != width)
        found = "no row" if widths[row] is None else f"a row of {widths[row]}"
        raise ValueError(f"`values[{row}]` is {found}, among rows of {width} channels")
    return np.array(values, np.float64)


def _times(timestamps: msgspec.Raw) -> Ints | None:
    text = np.frombuffer(bytearray(timestamps), np.uint8)
    times = np.empty(len(text) // 2, np.int64)
    if (count := read_seconds(text, times)) >= 0:
        return times[:count]
    sent = bytes(timestamps)
    try:
        stamps = _STAMPS.decode(cut := _NANOSECONDS.sub(rb"\1", sent))
    except msgspec.ValidationError as error:
        raise ValueError(f"`timestamps`: {error}") from error
    if stamps is None:
        return None
    times = np.fromiter(starmap(_time, enumerate(stamps)), np.int64, len(stamps))
    if cut != sent:
        times += [
            int(found[2].ljust(3, b"0")) if found else 0
            for found in map(_NANOSECONDS.search, sent.split(b","))
        ]
    return times


def _time(row: int, stamp: float | datetime) -> int:
    if isinstance(stamp, datetime):
        if abs(microseconds := (stamp - EPOCH) // MICROSECOND) <= LATEST * 1e6:
            return microseconds * 1000
    elif abs(stamp) <= LATEST:
        return round(stamp * SECOND) if abs(stamp) < FINE else round(stamp * 1e6) * 1000
    raise ValueError(
        f"`timestamps[{row}]` is {stamp}, centuries away:"
        " timestamps are Unix seconds, not milliseconds or nanoseconds"
    )
