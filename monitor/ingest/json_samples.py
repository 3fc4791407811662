"""The JSON body of `POST /v1/streams/{id}/samples`."""

import contextlib
import struct
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from monitor.detectors.base import MAX_CHANNELS
from monitor.engine.admission_state import SECOND
from monitor.engine.batch import Run
from monitor.engine.names import MAX_NAME
from monitor.jit.arrays import Floats, Ints

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = 9e9  # seconds either side of 1970 that int64 nanoseconds can hold

Value = float | bool | None


class Samples(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    values: list[Value | list[Value]]
    timestamps: list[float | Annotated[datetime, Meta(tz=True)]] | None = None
    offset: Annotated[int, Meta(ge=0, le=1 << 62)] | None = None
    channels: list[Annotated[str, Meta(max_length=MAX_NAME)]] | None = None


_DECODER = msgspec.json.Decoder(Samples)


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
    times = None if samples.timestamps is None else _times(samples.timestamps)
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


def _times(timestamps: list[Any]) -> Ints:
    try:
        seconds = np.fromiter(timestamps, np.float64, len(timestamps))
    except TypeError:
        seconds = np.array(
            [(t - EPOCH) / timedelta(seconds=1) if type(t) is datetime else t for t in timestamps]
        )
    beyond = np.flatnonzero(np.abs(seconds) > LATEST)
    if len(beyond):
        raise ValueError(
            f"`timestamps[{beyond[0]}]` is {timestamps[beyond[0]]}, centuries away:"
            " timestamps are Unix seconds, not milliseconds or nanoseconds"
        )
    # Today's Unix seconds as floats are exact to the microsecond and no further.
    return np.rint(seconds * 1e6).astype(np.int64) * (SECOND // 1_000_000)
