"""The JSON body of `POST /v1/streams/{id}/samples`."""

import contextlib
import re
import struct
from datetime import datetime
from itertools import starmap
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from monitor.detectors.base import MAX_CHANNELS
from monitor.detectors.times import LATEST, SECOND
from monitor.engine.batch import Run
from monitor.engine.names import MAX_NAME
from monitor.ingest.json_times import read_seconds
from monitor.jit.arrays import Floats, Ints

FINE = 1e6  # seconds up to which a float holds nanoseconds; today's are exact to the microsecond

Value = float | bool | None


class Samples(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    values: list[Value | list[Value]]
    timestamps: msgspec.Raw = msgspec.Raw()  # as text, since a float would lose digits
    offset: Annotated[int, Meta(ge=0, le=1 << 62)] | None = None
    channels: list[Annotated[str, Meta(max_length=MAX_NAME)]] | None = None


_DECODER = msgspec.json.Decoder(Samples)
_STAMPS = msgspec.json.Decoder(list[float | str] | None)
_Zoned = Annotated[datetime, Meta(tz=True)]
_FRACTION = re.compile(r"(?<=:\d\d)\.(\d{1,9})\d*", re.ASCII)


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
    values = _values(samples.values)
    times = _times(samples.timestamps) if samples.timestamps else None
    if times is not None and len(times) != len(values):
        raise ValueError(f"there are {len(values)} values but {len(times)} timestamps")
    names = samples.channels
    if names is not None and len(values) and (len(names) != values.shape[1] or len(set(names)) != len(names)):
        raise ValueError(f"`channels` must be {values.shape[1]} different names, one for each value of a row")
    return Run(name, values, times, samples.offset, names)


def _values(values: list[Any]) -> Floats:
    with contextlib.suppress(struct.error):  # plain numbers, which `struct` converts three times as fast
        return np.ndarray((len(values), 1), np.float64, struct.pack(f"{len(values)}d", *values))
    if list not in set(map(type, values)):
        return np.array(values, np.float64).reshape(-1, 1)
    widths = [len(row) if type(row) is list else None for row in values]
    width = next(width for width in widths if width is not None)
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
    try:
        stamps = _STAMPS.decode(timestamps)
    except msgspec.ValidationError as error:
        raise ValueError(f"`timestamps`: {error}") from error
    return None if stamps is None else np.fromiter(starmap(_time, enumerate(stamps)), np.int64, len(stamps))


def _time(row: int, stamp: float | str) -> int:
    fraction = 0
    if isinstance(stamp, str):
        parts = _FRACTION.split(stamp, maxsplit=1)  # a datetime would round it to microseconds
        try:
            seconds = msgspec.convert("".join(parts[::2]), _Zoned).timestamp()
        except msgspec.ValidationError as error:
            raise ValueError(f"`timestamps[{row}]` is {stamp!r:.50}: {error}") from error
        fraction = int(parts[1].ljust(9, "0")) if parts[1:] else 0
    else:
        seconds = stamp
    if abs(seconds) > LATEST:
        raise ValueError(
            f"`timestamps[{row}]` is {stamp}, centuries away:"
            " timestamps are Unix seconds, not milliseconds or nanoseconds"
        )
    whole, part = divmod(seconds, 1)
    return int(whole) * SECOND + round(round(part, 6 if abs(whole) > FINE else 9) * SECOND) + fraction
